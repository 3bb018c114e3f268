//! The names of opcodes and enumerants, in both directions.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use super::masks;
use crate::grammar::{self, NEWER_ENUMERANTS, OpInfo, OperandKind as Kind};

/// Other names of opcodes, and the names that our grammar has for them.
const OP_ALIASES: [(&str, &str); 19] = [
    ("SDotKHR", "SDot"),
    ("UDotKHR", "UDot"),
    ("SUDotKHR", "SUDot"),
    ("SDotAccSatKHR", "SDotAccSat"),
    ("UDotAccSatKHR", "UDotAccSat"),
    ("SUDotAccSatKHR", "SUDotAccSat"),
    ("TypeCooperativeVectorNV", "TypeVectorIdEXT"),
    (
        "CooperativeMatrixConvertUseEXT",
        "CooperativeMatrixConvertNV",
    ),
    ("CooperativeMatrixReduceEXT", "CooperativeMatrixReduceNV"),
    (
        "CooperativeMatrixPerElementOpEXT",
        "CooperativeMatrixPerElementOpNV",
    ),
    ("GroupNonUniformPartitionNV", "GroupNonUniformPartitionEXT"),
    ("ReportIntersectionNV", "ReportIntersectionKHR"),
    (
        "TypeAccelerationStructureNV",
        "TypeAccelerationStructureKHR",
    ),
    (
        "RayQueryGetClusterIdNV",
        "RayQueryGetIntersectionClusterIdNV",
    ),
    ("DemoteToHelperInvocationEXT", "DemoteToHelperInvocation"),
    ("DecorateStringGOOGLE", "DecorateString"),
    ("MemberDecorateStringGOOGLE", "MemberDecorateString"),
    ("ControlBarrierArriveEXT", "ControlBarrierArriveINTEL"),
    ("ControlBarrierWaitEXT", "ControlBarrierWaitINTEL"),
];

/// Names that enumerants gained after our grammar was made.
const ENUMERANT_ALIASES: &[(Kind, &str, u32)] = &[];

/// Intel's FPGA extensions passed to Altera, and both spellings are in use.
fn altera(name: &str) -> Option<String> {
    name.strip_suffix("INTEL")
        .map(|stem| format!("{stem}ALTERA"))
}

/// The opcode with this name, which lacks its `Op`.
pub(super) fn opcode(name: &str) -> Option<&'static OpInfo> {
    static BY_NAME: LazyLock<HashMap<&str, &OpInfo>> = LazyLock::new(|| {
        grammar::ops()
            .all()
            .iter()
            .map(|info| (info.name, info))
            .collect()
    });
    let aliased = || BY_NAME.get(OP_ALIASES.iter().find(|row| row.0 == name)?.1);
    BY_NAME
        .get(name)
        .or_else(aliased)
        .or_else(|| BY_NAME.get(altera(name)?.as_str()))
        .copied()
}

/// The value of one enumerant or mask bit.
pub(super) fn enumerant_value(kind: Kind, name: &str) -> Option<u32> {
    macro_rules! parsed {
        ($($kind:ident)*) => {
            match kind {
                $(Kind::$kind => name.parse::<spirv::$kind>().ok().map(|value| value as u32),)*
                _ => None,
            }
        };
    }
    // These kinds have aliases, which only the spirv crate lists.
    parsed!(ExecutionModel AddressingModel MemoryModel ExecutionMode StorageClass Decoration BuiltIn Scope
        GroupOperation Capability PackedVectorFormat InitializationModeQualifier ImageChannelDataType
        FunctionParameterAttribute ComponentType)
    .or_else(|| enumerant_names(kind).find(|row| row.1 == name).map(|row| row.0))
    .or_else(|| ENUMERANT_ALIASES.iter().find(|row| row.0 == kind && row.1 == name).map(|row| row.2))
    .or_else(|| enumerant_value(kind, &altera(name)?))
}

/// Every value of `kind` with its name.
pub(super) fn enumerant_names(kind: Kind) -> impl Iterator<Item = (u32, Cow<'static, str>)> {
    let listed = masks::names(kind)
        .iter()
        .map(|&(value, name)| (value, name.into()));
    let known = grammar::enumerants(kind).map_or(&[][..], |table| &table.all);
    listed.chain(
        known
            .iter()
            .filter_map(move |known| Some((known.value, enumerant_name(kind, known.value)?))),
    )
}

/// The name of one enumerant or mask bit.
pub fn enumerant_name(kind: Kind, value: u32) -> Option<Cow<'static, str>> {
    if let Some(row) = masks::names(kind).iter().find(|row| row.0 == value) {
        return Some(row.1.into());
    }
    let table = grammar::enumerants(kind)?;
    match table.get(value).and_then(|known| known.operand.as_ref()) {
        Some(operand) if !table.is_mask => Some(operand.to_string().into()),
        _ => NEWER_ENUMERANTS
            .iter()
            .find(|row| row.0 == kind && row.2 == value)
            .map(|row| row.1.into()),
    }
}

/// An enumerant's name, or the names of a mask's bits.
pub(super) fn operand_name(kind: Kind, value: u32) -> Option<Cow<'static, str>> {
    if value.count_ones() < 2 || !masks::is_mask(kind) {
        return enumerant_name(kind, value);
    }
    let bits = (0..32).map(|bit| 1 << bit).filter(|bit| value & bit != 0);
    Some(
        bits.map(|bit| enumerant_name(kind, bit))
            .collect::<Option<Vec<_>>>()?
            .join("|")
            .into(),
    )
}
