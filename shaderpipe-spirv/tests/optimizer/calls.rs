//! Calls: with nothing between them, to each kind of callee, and with arguments that become constants.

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

#[test]
fn an_argument_that_would_be_invalid_as_a_constant_stays_behind_a_copy() {
    if !require(&["glslangValidator", "spirv-val"]) {
        return;
    }
    let mesh = "#extension GL_EXT_mesh_shader : require
        layout(triangles, max_vertices = 4, max_primitives = 2) out;
        layout(push_constant) uniform P { bool is_large; };
        void emit(uint v, uint p) { SetMeshOutputsEXT(v, p); }
        void main() { if (is_large) emit(6, 3); else emit(4, 2); }";
    let query = "#extension GL_EXT_ray_query : require
        layout(binding = 0) uniform accelerationStructureEXT scene;
        layout(push_constant) uniform P { bool is_fine; };
        void trace(uint flags) { rayQueryEXT q; rayQueryInitializeEXT(q, scene, flags, 255, vec3(0), 0, vec3(1), 1); }
        void main() { if (is_fine) trace(1024); else trace(1); }";
    for (name, source, copies) in [("a.mesh", mesh, 2), ("a.comp", query, 1)] {
        let source = format!("#version 460\n{source}");
        let input = compile(name, &source, &["--target-env", "vulkan1.3"]);
        let output = crate::optimize(&input, &["-O"]).unwrap();
        assert_eq!(count("OpCopyObject", &output), copies, "{name}");
        judge(&input, &output).unwrap();
    }
}
