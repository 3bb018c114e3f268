//! Calls with nothing between them, to each kind of callee.

use shaderpipe_spirv::optimize;
use shaderpipe_testkit::tools::require;

use crate::{compile, count, judge};

const BODIES: [&str; 4] = [
    "",
    "seen += u[1];",
    "if (u[2] > 1) kept ^= seen;",
    "if (u[3] > 1) return; u[4] += kept;",
];

#[test]
fn adjacent_calls_are_all_inlined() {
    if !require(&["glslangValidator", "spirv-val"]) {
        return;
    }
    // A body stands in the function itself, or in one that it calls.
    let kinds: Vec<_> = BODIES
        .iter()
        .flat_map(|body| [(body, false), (body, true)])
        .collect();
    // A function is moved if it is called once, copied as it is if twice, and simplified first if more often.
    for times in 1..=3 {
        let (mut functions, mut calls) = (String::new(), String::new());
        let pairs = kinds
            .iter()
            .flat_map(|first| kinds.iter().flat_map(move |second| [first, second]));
        for (at, (body, is_nested)) in pairs.enumerate() {
            functions += &match is_nested {
                true => format!("void inner{at}() {{ {body} }} void f{at}() {{ inner{at}(); }}\n"),
                false => format!("void f{at}() {{ {body} }}\n"),
            };
            calls += &format!("f{at}();");
        }
        let source = format!(
            "#version 460\nlayout(binding = 0) buffer Data {{ uint u[8]; }}; shared uint seen; uint kept;
            {functions} void main() {{ seen = u[5]; kept = u[6]; {} }}",
            calls.repeat(times)
        );
        let input = compile("calls.comp", &source, &[]);
        let output = optimize(&input, &["-O"]).unwrap();
        assert_eq!(count("OpFunctionCall", &output), 0);
        judge(&input, &output).unwrap();
    }
}
