//! The names of opcodes and enumerants, in both directions.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use crate::grammar::{self, OpInfo, OperandKind as Kind};

/// The opcode with this name, which lacks its `Op`.
pub(super) fn opcode(name: &str) -> Option<&'static OpInfo> {
    static BY_NAME: LazyLock<HashMap<&str, &OpInfo>> = LazyLock::new(|| {
        let named = |info: &'static OpInfo| {
            let names = info.row.aliases.iter().chain([&info.name]);
            names.map(move |&name| (name, info))
        };
        grammar::ops().all().iter().flat_map(named).collect()
    });
    BY_NAME.get(name).copied()
}

/// The value of one enumerant or mask bit.
pub(super) fn enumerant_value(kind: Kind, name: &str) -> Option<u32> {
    let mut all = grammar::enumerants(kind)?.named();
    all.find(|row| row.is_named(name)).map(|row| row.value)
}

/// The name of one enumerant or mask bit.
pub fn enumerant_name(kind: Kind, value: u32) -> Option<Cow<'static, str>> {
    let table = grammar::enumerants(kind)?;
    let compound = || table.compounds.iter().find(|row| row.value == value);
    Some(table.get(value).or_else(compound)?.name.into())
}

/// An enumerant's name, or the names of a mask's bits.
pub(super) fn operand_name(kind: Kind, value: u32) -> Option<Cow<'static, str>> {
    if value.count_ones() < 2 || !grammar::enumerants(kind)?.is_mask {
        return enumerant_name(kind, value);
    }
    let bits = (0..32).map(|bit| 1 << bit).filter(|bit| value & bit != 0);
    let names: Option<Vec<_>> = bits.map(|bit| enumerant_name(kind, bit)).collect();
    Some(names?.join("|").into())
}
