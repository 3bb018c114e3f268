//! Opcodes and enumerants that are newer than rspirv's grammar.
//!
//! An opcode listed here is assumed to have effects unless `effects` says otherwise. Extensions that add
//! terminators, kinds of constant or linkage, or that change what an undefined value means (SPV_KHR_abort,
//! SPV_KHR_constant_data, SPV_KHR_poison_freeze) need more than a row, so their modules are passed through.

use super::{LogicalOperand, OperandKind as Kind, OperandQuantifier as Quantifier};

/// The newer opcodes that other code needs to tell apart.
pub mod opcode {
    pub const F_DOT2_MIX_ACC32: u16 = 6916;
    pub const F_DOT2_MIX_ACC16: u16 = 6917;
    pub const F_DOT4_MIX_ACC32: u16 = 6918;
}

type Operands = &'static [LogicalOperand];
type Capabilities = &'static [u32];
type Extensions = &'static [&'static str];

const TYPE: LogicalOperand = LogicalOperand {
    kind: Kind::IdResultType,
    quantifier: Quantifier::One,
};
const RESULT: LogicalOperand = LogicalOperand {
    kind: Kind::IdResult,
    quantifier: Quantifier::One,
};
const ID: LogicalOperand = LogicalOperand {
    kind: Kind::IdRef,
    quantifier: Quantifier::One,
};
const NUMBER: LogicalOperand = LogicalOperand {
    kind: Kind::LiteralInteger,
    quantifier: Quantifier::One,
};
const IMAGE_OPERANDS: LogicalOperand = LogicalOperand {
    kind: Kind::ImageOperands,
    quantifier: Quantifier::ZeroOrOne,
};
const MEMORY_ACCESS: LogicalOperand = LogicalOperand {
    kind: Kind::MemoryAccess,
    quantifier: Quantifier::ZeroOrOne,
};

/// Name, opcode, operands, and the capabilities that enable it.
pub(super) const NEWER_OPS: &[(&str, u16, Operands, Capabilities)] = &[
    ("BitcastExtractEXT", 4195, &[TYPE, RESULT, ID, ID], &[4232]),
    (
        "ImageGatherQCOM",
        4545,
        &[TYPE, RESULT, ID, ID, ID, ID, IMAGE_OPERANDS],
        &[4543, 4544],
    ),
    (
        "CooperativeMatrixGetCoordinateEXT",
        5363,
        &[TYPE, RESULT, ID, ID],
        &[5438],
    ),
    (
        "PredicatedLoadINTEL",
        6258,
        &[TYPE, RESULT, ID, ID, ID, MEMORY_ACCESS],
        &[6257],
    ),
    (
        "PredicatedStoreINTEL",
        6259,
        &[ID, ID, ID, MEMORY_ACCESS],
        &[6257],
    ),
    (
        "FDot2MixAcc32VALVE",
        opcode::F_DOT2_MIX_ACC32,
        &[TYPE, RESULT, ID, ID, ID],
        &[6912, 6914],
    ),
    (
        "FDot2MixAcc16VALVE",
        opcode::F_DOT2_MIX_ACC16,
        &[TYPE, RESULT, ID, ID, ID],
        &[6913, 6914],
    ),
    (
        "FDot4MixAcc32VALVE",
        opcode::F_DOT4_MIX_ACC32,
        &[TYPE, RESULT, ID, ID, ID],
        &[6915],
    ),
];

/// Kind, name, value, parameters, and the capabilities and extensions that enable it.
#[rustfmt::skip]
pub const NEWER_ENUMERANTS: &[(Kind, &str, u32, Operands, Capabilities, Extensions)] = &[
    (Kind::LoopControl, "MultipleWaitQueuesQCOM", 0x10000000, &[NUMBER], &[], &[]),
    (Kind::SourceLanguage, "Pred", 14, &[], &[], &[]),
    (Kind::SourceLanguage, "ApilaJai", 15, &[], &[], &[]),
    (Kind::Decoration, "CooperativeMatrixTransposeEXT", 5440, &[], &[5429], &[]),
    (Kind::Capability, "Float6EXT", 4228, &[], &[], &["SPV_EXT_ocp_microscaling_types"]),
    (Kind::Capability, "Float4EXT", 4229, &[], &[], &["SPV_EXT_ocp_microscaling_types"]),
    (Kind::Capability, "Float8UnsignedE8M0EXT", 4230, &[], &[], &["SPV_EXT_ocp_microscaling_types"]),
    (Kind::Capability, "MXInt8EXT", 4231, &[], &[], &["SPV_EXT_ocp_microscaling_types"]),
    (Kind::Capability, "BitcastExtractEXT", 4232, &[], &[], &["SPV_EXT_ocp_microscaling_types"]),
    (Kind::Capability, "MultipleWaitQueuesQCOM", 4539, &[], &[], &["SPV_QCOM_multiple_wait_queues"]),
    (Kind::Capability, "ImageGatherLinearQCOM", 4543, &[], &[], &["SPV_QCOM_image_processing3"]),
    (Kind::Capability, "ImageGatherExtendedModesQCOM", 4544, &[], &[], &["SPV_QCOM_image_processing3"]),
    (Kind::Capability, "CooperativeMatrixConversionsEXT", 5429, &[], &[], &["SPV_EXT_cooperative_matrix_maintenance1"]),
    (Kind::Capability, "CooperativeMatrixGetCoordinateEXT", 5438, &[], &[], &["SPV_EXT_cooperative_matrix_maintenance1"]),
    (Kind::Capability, "CooperativeMatrixDecodeVectorNV", 5447, &[], &[5434], &["SPV_NV_cooperative_matrix_decode_vector"]),
    (Kind::Capability, "PredicatedIOINTEL", 6257, &[], &[], &["SPV_INTEL_predicated_io"]),
    (Kind::Capability, "RoundedDivideSqrtINTEL", 6265, &[], &[], &["SPV_INTEL_rounded_divide_sqrt"]),
    (Kind::Capability, "DotProductFloat16AccFloat32VALVE", 6912, &[], &[9], &["SPV_VALVE_mixed_float_dot_product"]),
    (Kind::Capability, "DotProductFloat16AccFloat16VALVE", 6913, &[], &[9], &["SPV_VALVE_mixed_float_dot_product"]),
    (Kind::Capability, "DotProductBFloat16AccVALVE", 6914, &[], &[5116], &["SPV_VALVE_mixed_float_dot_product"]),
    (Kind::Capability, "DotProductFloat8AccFloat32VALVE", 6915, &[], &[4212], &["SPV_VALVE_mixed_float_dot_product"]),
    (Kind::TensorAddressingOperands, "DecodeVectorFunc", 4, &[ID], &[5447], &[]),
    (Kind::FPEncoding, "Float6E2M3EXT", 4223, &[], &[4228], &[]),
    (Kind::FPEncoding, "Float6E3M2EXT", 4224, &[], &[4228], &[]),
    (Kind::FPEncoding, "Float4E2M1EXT", 4225, &[], &[4229], &[]),
    (Kind::FPEncoding, "Float8UnsignedE8M0EXT", 4226, &[], &[4230], &[]),
    (Kind::FPEncoding, "MXInt8EXT", 4227, &[], &[4231], &[]),
];

/// Extensions that bring what rspirv lists under an older name, and that name.
pub const SUCCESSORS: [(&str, &str); 3] = [
    ("SPV_KHR_opacity_micromap", "SPV_EXT_opacity_micromap"),
    ("SPV_EXT_split_barrier", "SPV_INTEL_split_barrier"),
    (
        "SPV_EXT_cooperative_matrix_maintenance1",
        "SPV_NV_cooperative_matrix2",
    ),
];
