//! The stated limits, and input that would take forever if some walk were not linear.

use shaderpipe_spirv::{ErrorKind, Result, assemble, validate};

use crate::rules::edited;

fn check(edits: &[&str]) -> Result<Vec<String>> {
    let (text, options) = edited(edits);
    validate(&assemble(&text).unwrap(), &options)
}

fn repeat(count: usize, piece: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|n| piece(n, n + 1) + "\n").collect()
}

/// The edit is accepted with `limit` of something, and refused with one more.
fn assert_limit(limit: usize, edit: impl Fn(usize) -> String) {
    check(&[&edit(limit)]).unwrap();
    let error = check(&[&edit(limit + 1)]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
    assert!(
        error
            .message()
            .contains(&format!("is past the limit of {limit}")),
        "{error}"
    );
}

#[test]
fn control_flow_has_limits() {
    assert_limit(1023, |depth| {
        let open = repeat(depth, |n, _| {
            format!(
                "OpSelectionMerge %merge{n} None OpBranchConditional %true %b{n} %merge{n} %b{n} = OpLabel"
            )
        });
        format!(
            "body: {open} {}",
            repeat(depth, |n, _| format!(
                "OpBranch %merge{0} %merge{0} = OpLabel",
                depth - 1 - n
            ))
        )
    });
    assert_limit(16_383, |count| {
        let cases = repeat(count, |n, _| format!("{n} %c{n}"));
        let blocks = repeat(count, |n, next| {
            format!("%c{n} = OpLabel OpBranch %c{next}")
        });
        format!(
            "body: OpSelectionMerge %c{count} None OpSwitch %n %c{count} {cases} {blocks} %c{count} = OpLabel"
        )
    });
}

#[test]
fn types_have_limits() {
    assert_limit(16_383, |count| {
        format!("types: %t = OpTypeStruct {}", "%int ".repeat(count))
    });
    assert_limit(255, |count| {
        format!("types: %t = OpTypeFunction %void {}", "%int ".repeat(count))
    });
    let nested = |op: &str, rest: &str, depth: usize| {
        format!(
            "types: %t0 = {op} %int {rest} {}",
            repeat(depth - 1, |n, next| format!("%t{next} = {op} %t{n} {rest}"))
        )
    };
    assert_limit(255, |depth| nested("OpTypeStruct", "", depth));
    assert_limit(512, |depth| nested("OpTypeArray", "%u1", depth));
    assert_limit(255, |depth| {
        let chain = format!(
            "%p = OpSpecConstantOp %int CompositeExtract %c {}",
            "0 ".repeat(depth)
        );
        format!(
            "{} %c = OpConstantNull %t{} {chain}",
            nested("OpTypeArray", "%u1", depth),
            depth - 1
        )
    });
}

#[test]
fn modules_have_limits() {
    // The base has one entry point and one global variable.
    assert_limit(4096, |count| {
        format!(
            "list: {}",
            repeat(count - 1, |n, _| format!(
                "OpEntryPoint GLCompute %main \"m{n}\""
            ))
        )
    });
    assert_limit(1024, |count| {
        format!(
            "head: {}",
            "OpExtension \"SPV_KHR_multiview\" ".repeat(count)
        )
    });
    assert_limit(65_535, |count| {
        format!(
            "types: {}",
            repeat(count - 1, |n, _| format!(
                "%g{n} = OpVariable %in_vec4 Input"
            ))
        )
    });
}

#[test]
fn long_functions_and_deep_calls_are_accepted() {
    let branches = repeat(30_000, |n, _| {
        format!(
            "OpSelectionMerge %merge{n} None OpBranchConditional %true %r{n} %merge{n} %r{n} = OpLabel OpReturn %merge{n} = OpLabel"
        )
    });
    let calls = repeat(30_000, |n, next| {
        let call =
            format!("%x{n} = OpFunctionCall %void %g{next} %y{n} = OpFunctionCall %void %g{next}");
        format!(
            "%g{n} = OpFunction %void None %main_type %l{n} = OpLabel {call} OpReturn OpFunctionEnd"
        )
    });
    let last = "%g30000 = OpFunction %void None %main_type %last = OpLabel OpReturn OpFunctionEnd";
    check(&[
        &format!("body: {branches} %call = OpFunctionCall %void %g0"),
        &format!("functions: {calls} {last}"),
    ])
    .unwrap();
}

#[test]
fn types_that_double_at_each_level_are_walked_once() {
    let tower = |name: &str, height: usize| {
        let floors = repeat(height, |n, next| {
            format!("%{name}{next} = OpTypeStruct %{name}{n} %{name}{n}")
        });
        format!("types: %{name}0 = OpTypeStruct {floors}")
    };
    let copy = "body: %from = OpUndef %a200 %to = OpCopyLogical %b200 %from";
    check(&["version 4", &tower("a", 200), &tower("b", 200), copy]).unwrap();

    let offsets = repeat(200, |_, n| {
        format!("OpMemberDecorate %a{n} 0 Offset 0 OpMemberDecorate %a{n} 1 Offset 0")
    });
    let push = "types: %t = OpTypePointer PushConstant %a200 %v = OpVariable %t PushConstant";
    check(&[
        "--vulkan1.1",
        &format!("notes: OpDecorate %a200 Block {offsets}"),
        &tower("a", 200),
        push,
    ])
    .unwrap();
}

#[test]
fn the_deepest_type_is_laid_out_without_overflowing_the_stack() {
    let strides = repeat(510, |_, n| format!("OpDecorate %t{n} ArrayStride 4"));
    let arrays = repeat(510, |n, next| format!("%t{next} = OpTypeArray %t{n} %u1"))
        .replacen("%t0", "%int", 1);
    let push = "%B = OpTypeStruct %t510 %t = OpTypePointer PushConstant %B %v = OpVariable %t PushConstant";
    let notes = format!("notes: OpDecorate %B Block OpMemberDecorate %B 0 Offset 0 {strides}");
    check(&[&notes, &format!("types: {arrays} {push}")]).unwrap();
}
