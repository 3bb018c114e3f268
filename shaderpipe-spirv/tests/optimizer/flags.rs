//! The flags that are not passes.

use shaderpipe_spirv::{ErrorKind, assemble, optimize};

fn module(declarations: &str, body: &str) -> Vec<u32> {
    let text = format!(
        r#"; Version: 1.5
        OpCapability Shader OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1 OpName %main "main"
        {declarations}
        %void = OpTypeVoid %signature = OpTypeFunction %void
        %main = OpFunction %void None %signature %entry = OpLabel {body} OpReturn OpFunctionEnd"#
    );
    assemble(&text).unwrap()
}

#[track_caller]
fn assert_refused(words: &[u32], flags: &[&str], phrase: &str) {
    let error = optimize(words, flags).unwrap_err();
    assert!(error.to_string().contains(phrase), "{error}");
}

#[test]
fn a_wrong_flag_is_named() {
    for (flag, phrase) in [
        ("--merge-block", "did you mean `--merge-blocks`"),
        ("--loop-fusion", "--loop-fusion is unsupported"),
        (
            "--loop-unroll-partial=2",
            "--loop-unroll-partial is unsupported",
        ),
        ("--ccp=3", "a value for --ccp"),
        ("--scalar-replacement=many", "whole number"),
        ("--target-env", "needs a value"),
        ("--target-env=vulkan9", "vulkan9"),
        ("--set-spec-const-default-value=7", "ID:VALUE"),
        ("--set-spec-const-default-value=1:2 1:3", "twice"),
    ] {
        assert_refused(&module("", ""), &[flag], phrase);
    }
}

#[test]
fn the_docs_list_each_unsupported_flag() {
    let docs = include_str!("../../../docs/migrating.md");
    let section = docs
        .split("### Unsupported flags")
        .nth(1)
        .unwrap()
        .split("\n#")
        .next()
        .unwrap();
    let listed: Vec<_> = section
        .split('`')
        .filter(|word| word.starts_with("--"))
        .collect();
    let source = include_str!("../../src/opt/flags.rs")
        .split("UNSUPPORTED_FLAGS: &str")
        .nth(1)
        .unwrap();
    assert_eq!(
        listed.len(),
        source.split(';').next().unwrap().matches(" --").count()
    );
    for flag in listed {
        assert_refused(&module("", ""), &[flag], &format!("{flag} is unsupported"));
    }
}

#[test]
fn the_docs_describe_each_pass() {
    let docs = include_str!("../../../docs/optimizer.md");
    let missing: Vec<_> = shaderpipe_spirv::opt::pass_names()
        .filter(|name| !docs.contains(&format!("`{name}`")))
        .collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn the_target_must_take_the_module() {
    assert_refused(&module("", ""), &["--target-env=vulkan1.0", "-O"], "1.5");
    optimize(&module("", ""), &["--target-env", "vulkan1.2", "-O"]).unwrap();
}

#[test]
fn each_relaxation_admits_what_is_otherwise_refused() {
    let packed = module(
        "OpDecorate %block Block OpMemberDecorate %block 0 Offset 0 OpMemberDecorate %block 1 Offset 4
         OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 0
         %float = OpTypeFloat 32 %vec4 = OpTypeVector %float 4 %block = OpTypeStruct %float %vec4
         %pointer = OpTypePointer StorageBuffer %block %buffer = OpVariable %pointer StorageBuffer",
        "",
    );
    let mismatched = module(
        "%float = OpTypeFloat 32 %a = OpTypeStruct %float %b = OpTypeStruct %float
         %pointer = OpTypePointer Function %a %zero = OpConstantNull %b",
        "%local = OpVariable %pointer Function OpStore %local %zero",
    );
    let undeclared = module("%double = OpTypeFloat 64", "");
    for (input, flag) in [
        (packed, "--scalar-block-layout"),
        (mismatched, "--relax-struct-store"),
        (undeclared, "--skip-validation"),
    ] {
        let flags = ["--target-env=vulkan1.2", "-O", flag];
        assert_eq!(
            optimize(&input, &flags[..2]).unwrap_err().kind(),
            ErrorKind::Invalid,
            "{flag}"
        );
        assert!(
            optimize(&input, &flags).unwrap().len() < input.len(),
            "{flag}"
        );
    }
}

#[test]
fn a_default_must_fit_its_constant() {
    let input = module(
        "OpDecorate %n SpecId 3 %uint = OpTypeInt 32 0 %n = OpSpecConstant %uint 1",
        "",
    );
    for value in ["1.5", "-1", "4294967296", "true"] {
        assert_refused(
            &input,
            &[&format!("--set-spec-const-default-value=3:{value}")],
            "with id 3",
        );
    }
}

#[test]
fn a_frozen_value_that_breaks_the_module_is_not_called_our_bug() {
    let input = module(
        "OpDecorate %n SpecId 0 %uint = OpTypeInt 32 0 %n = OpSpecConstant %uint 1
         %twice = OpSpecConstantOp %uint IAdd %n %n %array = OpTypeArray %uint %twice",
        "",
    );
    assert_refused(
        &input,
        &["--set-spec-const-default-value=0:0", "--freeze-spec-const"],
        "once it is specialized",
    );
}

#[test]
fn a_line_that_equal_constants_repeat_is_written_once() {
    let text = r#"OpCapability Shader OpExtension "SPV_KHR_non_semantic_info"
        %set = OpExtInstImport "NonSemantic.Shader.DebugInfo.100" OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %shared OpExecutionMode %main LocalSize 1 1 1 %name = OpString "a.comp"
        %void = OpTypeVoid %fn = OpTypeFunction %void %int = OpTypeInt 32 0 %pointer = OpTypePointer Workgroup %int
        %one = OpConstant %int 1 %twin = OpConstant %int 1 %shared = OpVariable %pointer Workgroup
        %source = OpExtInst %void %set DebugSource %name
        %main = OpFunction %void None %fn %entry = OpLabel
        %first = OpExtInst %void %set DebugLine %source %one %one %one %one OpStore %shared %one
        %second = OpExtInst %void %set DebugLine %source %twin %twin %one %one OpStore %shared %twin
        OpReturn OpFunctionEnd"#;
    let input = shaderpipe_spirv::assemble(text).unwrap();
    let output = shaderpipe_spirv::optimize(&input, &["--passes=rewrite"]).unwrap();
    assert_eq!(crate::count("DebugLine", &output), 1);
}
