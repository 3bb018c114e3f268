//! When each part of SPIR-V and each capability became core. rspirv's tables leave this out.

use spirv::Op;

use crate::grammar::OperandKind as Kind;

/// The `x` of the SPIR-V 1.x that first has this enumerant without an extension, if that is not 1.0 and not never.
pub(super) fn enumerant_since(kind: Kind, value: u32) -> Option<u32> {
    Some(match (kind, value) {
        (Kind::Capability, 58..=60) | (Kind::ExecutionMode, 33..=36) => 1,
        (Kind::Decoration, 45) | (Kind::LoopControl, 0x4 | 0x8) => 1,
        (Kind::ExecutionMode, 37..=39) | (Kind::Decoration, 46 | 47) => 2,
        (Kind::Capability, 61..=68 | 4427 | 4433..=4437 | 4439 | 4441 | 4442) => 3,
        (Kind::BuiltIn, 4416..=4420 | 4424..=4426 | 4438 | 4440) => 3,
        (Kind::StorageClass, 12) | (Kind::GroupOperation, 3) => 3,
        (Kind::Capability, 4464..=4468) | (Kind::ExecutionMode, 4459..=4463) => 4,
        (Kind::Decoration, 27 | 4469 | 4470 | 5634 | 5635) | (Kind::StorageClass, 5402) => 4,
        (Kind::ImageOperands, 0x1000 | 0x2000) | (Kind::LoopControl, 0x10..=0x100) => 4,
        (Kind::Capability, 69 | 70 | 4448..=4450 | 5301..=5312 | 5345..=5347) => 5,
        (Kind::Decoration, 5300 | 5355 | 5356) | (Kind::StorageClass, 5349) => 5,
        (Kind::AddressingModel, 5348) | (Kind::MemoryModel, 3) => 5,
        (Kind::ImageOperands, 0x100..=0x800) | (Kind::MemoryAccess, 0x8..=0x20) => 5,
        (Kind::Capability, 71 | 5379 | 6016..=6019) | (Kind::ImageOperands, 0x4000) => 6,
        (Kind::PackedVectorFormat, 0) => 6,
        _ => return None,
    })
}

/// The same for the opcodes that no capability guards.
pub(super) fn op_since(op: Op) -> Option<u32> {
    Some(match op {
        Op::ModuleProcessed => 1,
        Op::ExecutionModeId | Op::DecorateId => 2,
        Op::CopyLogical
        | Op::PtrEqual
        | Op::PtrNotEqual
        | Op::DecorateString
        | Op::MemberDecorateString => 4,
        Op::TerminateInvocation => 6,
        _ => return None,
    })
}

/// The last version that has this opcode, if it was removed.
pub(super) fn op_until(op: Op) -> Option<u32> {
    match op {
        Op::AtomicCompareExchangeWeak => Some(3),
        Op::LessOrGreater => Some(5),
        _ => None,
    }
}

/// The version that an extension is written against.
pub(super) fn extension_since(name: &[u8]) -> u32 {
    match name {
        b"SPV_KHR_vulkan_memory_model" | b"SPV_QCOM_cooperative_matrix_conversion" => 3,
        b"SPV_KHR_workgroup_memory_explicit_layout"
        | b"SPV_KHR_opacity_micromap"
        | b"SPV_EXT_mesh_shader"
        | b"SPV_EXT_shader_invocation_reorder"
        | b"SPV_NV_shader_invocation_reorder"
        | b"SPV_NV_cluster_acceleration_structure"
        | b"SPV_NV_linear_swept_spheres"
        | b"SPV_QCOM_image_processing"
        | b"SPV_QCOM_image_processing2" => 4,
        _ => 0,
    }
}

/// The `x` of the Vulkan 1.x that first takes this capability without an extension.
pub(super) fn vulkan_since(capability: u32) -> Option<u32> {
    Some(match capability {
        0..=3 | 9..=12 | 22..=25 | 27..=35 | 39..=57 => 0,
        // Number formats, and banks of push constants.
        4212 | 4228..=4232 | 5116 | 5423 => 0,
        61..=68 | 4427 | 4433..=4437 | 4439 | 4441 | 4442 => 1,
        69 | 70 | 4448..=4450 | 4464..=4468 | 5301..=5312 | 5345..=5347 => 2,
        5379 | 6016..=6019 => 3,
        6029 => 4,
        _ => return None,
    })
}

/// What a capability brings beyond rspirv's tables: `Int64ImageEXT` implies `Int64`, and
/// `CooperativeMatrixConversionsEXT` enables what its NV forerunner does.
pub(super) fn also_implied(capability: u32) -> Option<u32> {
    match capability {
        5016 => Some(11),
        5429 => Some(5431),
        _ => None,
    }
}
