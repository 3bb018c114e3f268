//! `optimize_with` and `Specializer`.

use std::thread;

use shaderpipe_spirv::{
    ErrorKind, OptimizeOptions, Preset, Specializer, Verdict, assemble, compare, optimize_with,
    validate,
};

use crate::{count, optimize};

fn ubershader() -> Vec<u32> {
    assemble(include_str!("../../examples/materials.spvasm")).unwrap()
}

#[test]
fn typed_options_strip_and_freeze() {
    let mut options = OptimizeOptions::default();
    let plain = optimize_with(&ubershader(), &options).unwrap();
    assert_eq!((count("SpecId", &plain), count("OpName", &plain)), (3, 3));
    (options.preset, options.strip_debug) = (Preset::Size, true);
    options.constants = vec![("FOG".into(), "false".into()), ("1".into(), "0".into())];
    let frozen = optimize_with(&ubershader(), &options).unwrap();
    assert_eq!(
        (count("SpecId", &frozen), count("OpName|OpBranch", &frozen)),
        (1, 0)
    );
    options.constants = vec![("FROG".into(), "true".into())];
    let error = optimize_with(&ubershader(), &options).unwrap_err();
    assert!(error.message().contains("did you mean `FOG`"), "{error}");
}

#[test]
fn threads_share_one_specializer() {
    let (words, uber) = (&ubershader(), &Specializer::new(&ubershader()).unwrap());
    thread::scope(|scope| {
        for (fog, lights) in [(false, 0u32), (true, 0), (true, 1), (false, 5)] {
            scope.spawn(move || {
                let constants = [
                    (0, fog.into()),
                    (1, lights.into()),
                    (2, 0.1f32.into()),
                    (99, 7.into()),
                ];
                let module = uber.specialize(&constants).unwrap();
                assert_eq!(uber.specialize(&constants).unwrap(), module);
                validate(&module, &Default::default()).unwrap();
                assert_eq!(count("SpecId|OpSelectionMerge", &module), 0);
                assert_eq!(count("OpLoopMerge", &module), (lights > 0) as usize);
                let defaults = format!("--set-spec-const-default-value=0:{fog} 1:{lights} 2:0.1");
                let reference = optimize(words, &[&defaults, "--freeze-spec-const"]).unwrap();
                assert_eq!(
                    compare(&reference, &module, &Default::default())
                        .unwrap()
                        .verdict,
                    Verdict::Same
                );
            });
        }
    });
}

/// A compute shader with `%k` as constant 0, and `%p` pointing into a buffer of eight integers.
fn with_constant(head: &str, globals: &str, body: &str) -> Specializer {
    let text = format!(
        r#"OpCapability Shader {head}
        OpEntryPoint GLCompute %main "main" %buffer OpExecutionMode %main LocalSize 32 1 1
        OpDecorate %k SpecId 0 OpDecorate %Eight ArrayStride 4 OpDecorate %Block Block OpMemberDecorate %Block 0 Offset 0
        OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 0
        %void = OpTypeVoid %fn = OpTypeFunction %void %bool = OpTypeBool %int = OpTypeInt 32 1
        %zero = OpConstant %int 0 %one = OpConstant %int 1 %eight = OpConstant %int 8 %k = OpSpecConstant %int 1
        %Eight = OpTypeArray %int %eight %Block = OpTypeStruct %Eight %block = OpTypePointer StorageBuffer %Block
        %pointer = OpTypePointer StorageBuffer %int %buffer = OpVariable %block StorageBuffer {globals}
        %main = OpFunction %void None %fn %entry = OpLabel
        %p = OpAccessChain %pointer %buffer %zero %zero %x = OpLoad %int %p {body} OpReturn OpFunctionEnd"#
    );
    Specializer::new(&assemble(&text).unwrap()).unwrap()
}

const LOGICAL: &str = "OpMemoryModel Logical GLSL450";

#[test]
fn a_guarded_index_may_become_negative() {
    let uber = with_constant(
        LOGICAL,
        "%last = OpSpecConstantOp %int ISub %k %one",
        "%c = OpSLessThan %bool %x %k OpSelectionMerge %end None OpBranchConditional %c %then %end
        %then = OpLabel %q = OpAccessChain %pointer %buffer %zero %last OpStore %q %one OpBranch %end %end = OpLabel",
    );
    for k in [0, 3] {
        let module = uber.specialize(&[(0, k.into())]).unwrap();
        validate(&module, &Default::default()).unwrap();
        assert_eq!(count("OpStore", &module), 1);
    }
}

#[test]
fn a_chosen_dimension_does_not_repeat_a_type() {
    let uber = with_constant(
        r#"OpCapability VulkanMemoryModel OpCapability CooperativeMatrixKHR
        OpExtension "SPV_KHR_cooperative_matrix" OpMemoryModel Logical Vulkan"#,
        "%two = OpConstant %int 2 %three = OpConstant %int 3 %sixteen = OpConstant %int 16
        %is_one = OpSpecConstantOp %bool IEqual %k %one %n = OpSpecConstantOp %int Select %is_one %sixteen %eight
        %A = OpTypeCooperativeMatrixKHR %int %three %sixteen %n %two
        %B = OpTypeCooperativeMatrixKHR %int %three %sixteen %sixteen %two",
        "%a = OpCompositeConstruct %A %x OpCooperativeMatrixStoreKHR %p %a %zero %sixteen
        %b = OpCompositeConstruct %B %x OpCooperativeMatrixStoreKHR %p %b %one %sixteen",
    );
    let module = uber.specialize(&[(0, 1.into())]).unwrap();
    validate(&module, &Default::default()).unwrap();
}

#[test]
fn a_conditional_fall_through_keeps_its_switch() {
    let uber = with_constant(
        LOGICAL,
        "",
        "%c = OpIEqual %bool %x %zero OpSelectionMerge %end None OpSwitch %k %end 0 %first 1 %second
        %first = OpLabel OpBranchConditional %c %second %rest
        %rest = OpLabel OpStore %p %one OpBranch %end
        %second = OpLabel OpStore %p %eight OpBranch %end %end = OpLabel",
    );
    let module = uber.specialize(&[(0, 0.into())]).unwrap();
    validate(&module, &Default::default()).unwrap();
}

#[test]
fn a_value_must_fit_its_constant() {
    let uber = Specializer::new(&ubershader()).unwrap();
    for constant in [
        (0, 2.5.into()),
        (1, (-1).into()),
        (1, true.into()),
        (2, f32::NAN.into()),
    ] {
        let error = uber.specialize(&[constant]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Settings, "{error}");
        assert!(
            error.message().contains(&format!("with id {}", constant.0)),
            "{error}"
        );
    }
}
