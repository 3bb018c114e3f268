//! The values of each enum and mask operand, with their parameters and requirements.

use std::ops::Range;
use std::sync::OnceLock;

use rspirv::dr::Operand;

use super::{LogicalOperand, NEWER_ENUMERANTS, OperandKind};

/// Where an enum's values lie: the core's, then the blocks that Khronos hands out to vendors.
const VALUES: [Range<u32>; 2] = [0..256, 4096..8192];

/// One value of an enum, or one bit of a mask.
#[derive(Debug)]
pub struct Enumerant {
    pub value: u32,
    /// The operands that follow it.
    pub parameters: Vec<LogicalOperand>,
    /// A module must declare one of these to use it. For a capability: those that it implies.
    pub capabilities: Vec<u32>,
    pub extensions: Vec<&'static str>,
    /// rspirv's form, which knows the name. `None` for one of `NEWER_ENUMERANTS`.
    pub operand: Option<Operand>,
}

/// The enumerants of one kind of operand.
#[derive(Debug)]
pub struct EnumerantTable {
    pub is_mask: bool,
    /// Sorted by value. A mask's table holds single bits, and not zero.
    pub all: Vec<Enumerant>,
    /// For an enum, one more than each value's place in `all`, or zero.
    index: Vec<u16>,
}

impl EnumerantTable {
    fn build(kind: OperandKind, is_mask: bool, lookup: fn(u32) -> Option<Operand>) -> Self {
        let mut all = Vec::new();
        let [core, vendors] = if is_mask { [0..32, 0..0] } else { VALUES };
        for step in core.chain(vendors) {
            let value = if is_mask { 1 << step } else { step };
            if let Some(operand) = lookup(value) {
                all.push(Enumerant {
                    value,
                    parameters: operand.additional_operands(),
                    capabilities: operand
                        .required_capabilities()
                        .into_iter()
                        .map(|c| c as u32)
                        .collect(),
                    extensions: operand.required_extensions(),
                    operand: Some(operand),
                });
            }
        }
        for &(_, _, value, parameters, capabilities, extensions) in
            NEWER_ENUMERANTS.iter().filter(|row| row.0 == kind)
        {
            let (parameters, capabilities, extensions) =
                (parameters.into(), capabilities.into(), extensions.into());
            all.push(Enumerant {
                value,
                parameters,
                capabilities,
                extensions,
                operand: None,
            });
        }
        all.sort_by_key(|enumerant| enumerant.value);
        let slot = |value: u32| if is_mask { value.trailing_zeros() } else { value } as usize;
        let mut index = vec![0; all.last().map_or(0, |last| slot(last.value) + 1)];
        for (place, enumerant) in all.iter().enumerate() {
            index[slot(enumerant.value)] = place as u16 + 1;
        }
        Self {
            is_mask,
            all,
            index,
        }
    }

    /// The enumerant with this value. For a mask, `value` is a single bit.
    #[inline(always)]
    pub fn get(&self, value: u32) -> Option<&Enumerant> {
        let slot = if self.is_mask {
            value.trailing_zeros()
        } else {
            value
        } as usize;
        let (index, all): (&[u16], &[Enumerant]) = (&self.index, &self.all);
        if slot >= index.len() || index[slot] == 0 {
            None
        } else {
            Some(&all[index[slot] as usize - 1])
        }
    }
}

macro_rules! tables {
    (masks { $($mask:ident)* } enums { $($plain:ident)* }) => {
        /// The enumerants of `kind`, or `None` if it is not an enum or a mask of the core grammar.
        pub fn enumerants(kind: OperandKind) -> Option<&'static EnumerantTable> {
            match kind {
                $(OperandKind::$mask => tables!(@one kind, true, $mask, from_bits),)*
                $(OperandKind::$plain => tables!(@one kind, false, $plain, from_u32),)*
                _ => None,
            }
        }
    };
    (@one $kind:ident, $is_mask:literal, $name:ident, $from:ident) => {{
        static TABLE: OnceLock<EnumerantTable> = OnceLock::new();
        let lookup = |value: u32| spirv::$name::$from(value).map(Operand::$name);
        Some(TABLE.get_or_init(|| EnumerantTable::build($kind, $is_mask, lookup)))
    }};
}

tables! {
    masks {
        ImageOperands FPFastMathMode SelectionControl LoopControl FunctionControl MemorySemantics MemoryAccess
        KernelProfilingInfo RayFlags FragmentShadingRate RawAccessChainOperands CooperativeMatrixOperands
        CooperativeMatrixReduce TensorAddressingOperands MatrixMultiplyAccumulateOperands TensorOperands
    }
    enums {
        SourceLanguage ExecutionModel AddressingModel MemoryModel ExecutionMode StorageClass Dim
        SamplerAddressingMode SamplerFilterMode ImageFormat ImageChannelOrder ImageChannelDataType
        FPRoundingMode FPDenormMode QuantizationModes FPOperationMode OverflowModes LinkageType
        AccessQualifier HostAccessQualifier FunctionParameterAttribute Decoration BuiltIn Scope GroupOperation
        KernelEnqueueFlags Capability RayQueryIntersection RayQueryCommittedIntersectionType
        RayQueryCandidateIntersectionType PackedVectorFormat CooperativeMatrixLayout CooperativeMatrixUse
        TensorClampMode InitializationModeQualifier LoadCacheControl StoreCacheControl
        NamedMaximumNumberOfRegisters FPEncoding CooperativeVectorMatrixLayout ComponentType
    }
}
