//! Modules that are deep, or that grow as they are evaluated.

use std::fmt::Write;

use shaderpipe_spirv::assemble;

use crate::support::{PROVED, prove, side, summary};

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
