//! Modules that are deep, or that grow as they are evaluated.

use std::fmt::Write;

use shaderpipe_spirv::assemble;

use crate::support::{COMPUTE, PROVED, check, prove, side, summary};

/// A library whose function `%f0` takes `%x` and is exported. `functions` are its functions.
fn modules(functions: &str) -> [Vec<u32>; 2] {
    let text = format!(
        "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450
        OpDecorate %f0 LinkageAttributes \"f\" Export
        %bool = OpTypeBool\n%int = OpTypeInt 32 0\n%one = OpConstant %int 1\n%none = OpUndef %int
        %unary = OpTypeFunction %int %int\n{functions}"
    );
    [0, 1].map(|which| assemble(&side(&text, which)).unwrap())
}

/// Each function calls the next `calls` times.
fn chain(depth: usize, calls: usize) -> [Vec<u32>; 2] {
    let mut text = String::new();
    for at in 0..=depth {
        writeln!(text, "%f{at} = OpFunction %int None %unary\n%v{at}_0 = OpFunctionParameter %int\n%l{at} = OpLabel").unwrap();
        for call in 0..calls {
            let operation = match at == depth {
                true => format!(
                    "OpUDiv %int %v{at}_{call} <<%one ~ %one\n%extra{call} = OpCopyObject %int %one>>"
                ),
                false => format!("OpFunctionCall %int %f{} %v{at}_{call}", at + 1),
            };
            writeln!(text, "%v{at}_{} = {operation}", call + 1).unwrap();
        }
        writeln!(text, "OpReturnValue %v{at}_{calls}\nOpFunctionEnd").unwrap();
    }
    modules(&text)
}

#[test]
fn calls_that_double_at_each_level_run_out_of_budget() {
    let [old, new] = chain(6, 2);
    assert_eq!(prove(&old, &new), PROVED);
    let [old, new] = chain(60, 2);
    assert_eq!(summary(&prove(&old, &new)), "unproved: over budget");
}

#[test]
fn a_deep_chain_of_calls_is_refused() {
    let [old, new] = chain(120, 1);
    assert_eq!(prove(&old, &new), PROVED);
    let [old, new] = chain(2000, 1);
    assert_eq!(summary(&prove(&old, &new)), "unproved: nested too deeply");
}

#[test]
fn a_long_chain_of_values_is_matched_without_deep_recursion() {
    let mut text = String::from(
        "%f0 = OpFunction %int None %unary\n%x = OpFunctionParameter %int\n%l = OpLabel\n",
    );
    // The chains differ at their far ends, so that no node is shared.
    text += "%v0 = OpCopyObject %int <<%none ~ %x>>\n";
    for at in 0..20_000 {
        writeln!(text, "%v{} = OpBitReverse %int %v{at}", at + 1).unwrap();
    }
    let [old, new] = modules(&(text + "OpReturnValue %v20000\nOpFunctionEnd"));
    assert_eq!(prove(&old, &new), PROVED);
    assert!(summary(&prove(&new, &old)).starts_with("unproved"));
}

#[test]
fn a_long_switch_stays_within_the_budget() {
    let cases: String = (0..1200)
        .map(|at| format!("case {at}: s = s * 3 + {at}; break; "))
        .collect();
    let line = |default: &str| {
        format!(
            "proved | uint s = b[0]; switch (n) {{ {cases}{default} }} a[0] = <<s + m ~ m + s>>;"
        )
    };
    check("comp", COMPUTE, &[&line(""), &line("default: s = 1;")]);
}

#[test]
fn a_long_chain_of_early_returns_stays_within_the_budget() {
    let function =
        "uint next(uint s) { <<if ((s & 1) == 0) return s / 2; if (s == 1) return 4; return s * 3 + 1;
        ~ return mix(mix(s * 3 + 1, 4u, s == 1), s / 2, (s & 1) == 0);>> }";
    let calls: String = (0..1500)
        .map(|at| format!("if (b[{at}] > 1) s = next(s); "))
        .collect();
    let line = format!("proved | {function} @ uint s = n; {calls} a[0] = s;");
    check("comp", COMPUTE, &[&line]);
}

#[test]
fn a_branch_changes_any_of_many_locals() {
    let each = |text: fn(u32) -> String| (0..400).map(text).collect::<String>();
    let locals = each(|at| format!("uint v{at} = {at}; "));
    let stores = each(|at| format!("a[{at}] = v{at}; "));
    let line = |expected: &str, changes: &str| {
        format!("{expected} | {locals} if (n > 0) {{ {changes} }} {stores}")
    };
    let mut lines: Vec<String> = (0..400)
        .step_by(21)
        .map(|at| line("unproved", &format!("<< ~ v{at} = m;>>")))
        .collect();
    lines.push(line("proved", "v200 = <<n + m ~ m + n>>;"));
    check(
        "comp",
        COMPUTE,
        &lines.iter().map(String::as_str).collect::<Vec<_>>(),
    );
}
