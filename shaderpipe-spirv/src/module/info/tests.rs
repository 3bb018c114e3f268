use spirv::{Decoration as Dec, StorageClass};

use super::{holds, kind, mark};
use crate::module::Module;

fn parse(text: &str) -> Module {
    Module::parse(crate::assemble(text).unwrap()).unwrap()
}

#[test]
fn groups_reach_ids_and_members() {
    let module = parse(
        r#"OpDecorate %1 Binding 3  OpDecorate %1 XfbStride 16  %1 = OpDecorationGroup
        OpDecorate %2 Offset 8  %2 = OpDecorationGroup
        OpDecorate %6 DescriptorSet 2  OpDecorateString %6 UserSemantic "a"
        OpGroupDecorate %1 %6  OpGroupMemberDecorate %2 %4 1 %4 9
        OpMemberDecorate %4 0 RowMajor
        %3 = OpTypeFloat 32  %4 = OpTypeStruct %3 %3  %5 = OpTypePointer Uniform %4  %6 = OpVariable %5 Uniform"#,
    );
    let info = module.info();
    assert_eq!(info.decoration(6, Dec::Binding), Some(3));
    assert_eq!(info.decoration(6, Dec::XfbStride), Some(16));
    assert_eq!(info.decoration(6, Dec::Location), None);
    assert!(info.has(6, Dec::UserSemantic) && !info.has(6, Dec::UserTypeGOOGLE));
    assert_eq!(info.all_of(info.decorated(6)).count(), 4);
    assert_eq!(info.member_decoration(4, 1, Dec::Offset), Some(8));
    assert_eq!(info.member_decoration(4, 0, Dec::Offset), None);
    assert_eq!(info.member_decoration(4, 9, Dec::Offset), None);
    assert_eq!(
        info.decorated(4).member_marks,
        mark::OFFSET | mark::ROW_MAJOR
    );
    assert_eq!(info.decorated(u32::MAX).marks, 0);
}

#[test]
fn types_are_decoded_and_cannot_contain_themselves() {
    let module = parse(
        "OpTypeForwardPointer %5 PhysicalStorageBuffer
        %1 = OpTypeInt 16 1  %2 = OpConstant %1 3  %3 = OpTypeArray %1 %2  %4 = OpTypeStruct %3 %5 %4
        %5 = OpTypePointer PhysicalStorageBuffer %4  %6 = OpTypeArray %6 %2",
    );
    let info = module.info();
    let (array, structure) = (info.ty(3), info.ty(4));
    assert_eq!((array.count, info.scalar(array).kind), (3, kind::SINT));
    assert!(structure.holds(holds::INT16) && structure.holds(holds::PHYSICAL_POINTER));
    let pointer = info.member(structure, 1);
    assert_eq!(pointer.class(), Some(StorageClass::PhysicalStorageBuffer));
    assert_eq!(info.element(pointer).id, 4);
    assert_eq!(info.member(structure, 2).kind, 0);
    assert_eq!(info.innermost(info.ty(6)).kind, 0);
    assert_eq!((info.ty(2).kind, info.type_of(2).id), (0, 1));
}

#[test]
fn spec_constants_have_defaults_but_no_values() {
    let module = parse(
        r#"OpName %3 "n"  %1 = OpTypeInt 16 1  %2 = OpConstant %1 -2  %3 = OpSpecConstant %1 6
        %4 = OpSpecConstantOp %1 SDiv %3 %2"#,
    );
    let info = module.info();
    assert_eq!(
        (info.constant(2), info.integer(2)),
        (Some(0xfffe), Some(-2))
    );
    assert_eq!((info.constant(3), info.default_value(3)), (None, Some(6)));
    assert_eq!(info.default_value(4), Some(0xfffd));
    assert_eq!((info.name(3).as_deref(), info.name(2)), (Some("n"), None));
}

#[test]
fn graphs_follow_branches_and_calls() {
    let mut module = parse(
        "%1 = OpTypeVoid  %2 = OpTypeFunction %1  %3 = OpTypeBool  %4 = OpUndef %3
        %5 = OpFunction %1 None %2  %6 = OpLabel  OpBranch %11  OpFunctionEnd
        %7 = OpFunction %1 None %2  %8 = OpLabel  OpBranchConditional %4 %9 %11
        %9 = OpLabel  %10 = OpFunctionCall %1 %5  OpBranchConditional %4 %11 %11
        %11 = OpLabel  OpReturn  OpFunctionEnd",
    );
    let info = module.info();
    assert_eq!((info.function(7), info.block(9)), (Some(1), Some(2)));
    assert_eq!(info.cfg(0).stray, Some((0, 11)));
    assert_eq!(info.cfg(1).predecessors.edges(2), [0, 1]);
    assert_eq!(info.cfg(1).dominators().idom(2), 0);
    assert_eq!(info.reachable_functions(1), [1, 0]);

    module.words = crate::assemble("%1 = OpTypeBool").unwrap();
    module.reparse().unwrap();
    assert_eq!(module.info().ty(1).kind, kind::BOOL);
}
