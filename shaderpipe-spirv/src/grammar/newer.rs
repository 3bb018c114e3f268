//! Names for what the grammar has and the `spirv` crate does not have yet, where code needs to tell it apart.
//!
//! Each is looked up while compiling, so a name that the grammar lacks does not build.

use super::OperandKind as Kind;
use super::tables::{ENUMERANTS, OPCODES, Row};

const fn value_of(rows: &[Row], name: &str) -> u32 {
    let mut place = 0;
    while !rows[place].name.eq_ignore_ascii_case(name) {
        place += 1;
    }
    rows[place].value
}

/// The value of the enumerant `name`, for a constant.
pub const fn enumerant(kind: Kind, name: &str) -> u32 {
    value_of(ENUMERANTS[kind as usize].all, name)
}

/// Opcodes whose `Inst::op` is `NEWER_OP`.
pub mod opcode {
    const fn named(name: &str) -> u16 {
        super::value_of(super::OPCODES, name) as u16
    }

    /// A terminator.
    pub const ABORT: u16 = named("AbortKHR");
    pub const CONSTANT_DATA: u16 = named("ConstantDataKHR");
    pub const SPEC_CONSTANT_DATA: u16 = named("SpecConstantDataKHR");
    /// It stands where an `OpUndef` may.
    pub const POISON: u16 = named("PoisonKHR");
    pub const FREEZE: u16 = named("FreezeKHR");
    pub const MATRIX_COORDINATE: u16 = named("CooperativeMatrixGetCoordinateEXT");
    pub const F_DOT2_MIX_ACC32: u16 = named("FDot2MixAcc32VALVE");
    pub const F_DOT2_MIX_ACC16: u16 = named("FDot2MixAcc16VALVE");
    pub const F_DOT4_MIX_ACC32: u16 = named("FDot4MixAcc32VALVE");
}
