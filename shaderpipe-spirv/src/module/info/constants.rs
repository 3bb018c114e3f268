//! The values of scalar constants, and the defaults of spec constants.

use std::collections::HashMap;

use spirv::Op;

use super::{ModuleInfo, Type, kind};
use crate::module::{Id, Inst};

impl ModuleInfo<'_> {
    /// The bits of a scalar constant that cannot be specialized, extended with zeros.
    #[inline]
    pub fn constant(&self, id: Id) -> Option<u64> {
        let inst = self.module.def(id)?;
        match inst.op {
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantNull => {
                self.bits_of(inst)
            }
            _ => None,
        }
    }

    /// The same for an integer, extended as its type says.
    pub fn integer(&self, id: Id) -> Option<i64> {
        let (bits, ty) = (self.constant(id)?, self.type_of(id));
        match ty.kind {
            kind::SINT => Some((bits << spare_bits(ty)) as i64 >> spare_bits(ty)),
            kind::UINT => Some(bits as i64),
            _ => None,
        }
    }

    /// The bits of a scalar constant or spec constant when nothing is specialized. An `OpSpecConstantOp` has them if it
    /// computes with integers and bools.
    pub fn default_value(&self, id: Id) -> Option<u64> {
        let inst = self.module.def(id)?;
        if !matches!(inst.op, Op::SpecConstantOp) {
            return self.bits_of(inst);
        }
        let defaults = self.tables.defaults.get_or_init(|| Defaults::of(*self));
        defaults.get(&id).copied()
    }

    fn bits_of(&self, inst: &Inst) -> Option<u64> {
        let ty = self.ty(inst.ty);
        let bits = match (inst.op, self.module.operands(inst)) {
            _ if !ty.is(kind::SCALAR) => return None,
            (Op::Constant | Op::SpecConstant, &[low]) => low as u64,
            (Op::Constant | Op::SpecConstant, &[low, high]) => (high as u64) << 32 | low as u64,
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => 1,
            (Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull, _) => 0,
            _ => return None,
        };
        Some(bits & u64::MAX >> spare_bits(ty))
    }
}

/// How many of 64 bits a value of the scalar type `ty` leaves unused.
#[inline(always)]
fn spare_bits(ty: &Type) -> u32 {
    match ty.bits {
        0 => 63,
        bits @ 1..64 => 64 - bits,
        _ => 0,
    }
}

/// The defaults of the `OpSpecConstantOp`s met so far.
struct Defaults<'m> {
    info: ModuleInfo<'m>,
    values: HashMap<Id, u64>,
}

impl<'m> Defaults<'m> {
    fn of(info: ModuleInfo<'m>) -> HashMap<Id, u64> {
        let mut defaults = Self {
            info,
            values: HashMap::new(),
        };
        for inst in info.module.globals() {
            if let (Op::SpecConstantOp, [op, operands @ ..]) = (inst.op, info.module.operands(inst))
                && let Some(value) =
                    Op::from_u32(*op).and_then(|op| defaults.operation(op, operands))
            {
                defaults
                    .values
                    .insert(inst.id, value & u64::MAX >> spare_bits(info.ty(inst.ty)));
            }
        }
        defaults.values
    }

    fn value(&self, id: Id) -> Option<u64> {
        let literal = || self.info.bits_of(self.info.module.def(id)?);
        self.values.get(&id).copied().or_else(literal)
    }

    fn operation(&self, op: Op, operands: &[u32]) -> Option<u64> {
        let module = self.info.module;
        let unsigned = |at: usize| self.value(*operands.get(at)?);
        let signed = |at: usize| {
            let spare = spare_bits(self.info.type_of(*operands.get(at)?));
            Some((unsigned(at)? << spare) as i64 >> spare)
        };
        let shift = || u32::try_from(unsigned(1)?).ok();
        Some(match op {
            Op::CompositeExtract => {
                let part = |whole: Id, &index: &u32| {
                    let is_composite = |inst: &&Inst| {
                        matches!(inst.op, Op::ConstantComposite | Op::SpecConstantComposite)
                    };
                    module
                        .operands(module.def(whole).filter(is_composite)?)
                        .get(index as usize)
                        .copied()
                };
                self.value(operands[1..].iter().try_fold(operands[0], part)?)?
            }
            Op::Select => unsigned(if unsigned(0)? != 0 { 1 } else { 2 })?,
            Op::UConvert => unsigned(0)?,
            Op::SConvert => signed(0)? as u64,
            Op::SNegate => unsigned(0)?.wrapping_neg(),
            Op::Not | Op::LogicalNot => !unsigned(0)?,
            Op::IAdd => unsigned(0)?.wrapping_add(unsigned(1)?),
            Op::ISub => unsigned(0)?.wrapping_sub(unsigned(1)?),
            Op::IMul => unsigned(0)?.wrapping_mul(unsigned(1)?),
            Op::UDiv => unsigned(0)?.checked_div(unsigned(1)?)?,
            Op::UMod => unsigned(0)?.checked_rem(unsigned(1)?)?,
            Op::SDiv => signed(0)?.checked_div(signed(1)?)? as u64,
            Op::SRem => signed(0)?.checked_rem(signed(1)?)? as u64,
            Op::SMod => signed(0)?
                .checked_rem(signed(1)?)?
                .checked_add(signed(1)?)?
                .checked_rem(signed(1)?)? as u64,
            Op::ShiftLeftLogical => unsigned(0)?.checked_shl(shift()?)?,
            Op::ShiftRightLogical => unsigned(0)?.checked_shr(shift()?)?,
            Op::ShiftRightArithmetic => signed(0)?.checked_shr(shift()?)? as u64,
            Op::BitwiseAnd | Op::LogicalAnd => unsigned(0)? & unsigned(1)?,
            Op::BitwiseOr | Op::LogicalOr => unsigned(0)? | unsigned(1)?,
            Op::BitwiseXor => unsigned(0)? ^ unsigned(1)?,
            Op::IEqual | Op::LogicalEqual => (unsigned(0)? == unsigned(1)?).into(),
            Op::INotEqual | Op::LogicalNotEqual => (unsigned(0)? != unsigned(1)?).into(),
            Op::ULessThan => (unsigned(0)? < unsigned(1)?).into(),
            Op::ULessThanEqual => (unsigned(0)? <= unsigned(1)?).into(),
            Op::UGreaterThan => (unsigned(0)? > unsigned(1)?).into(),
            Op::UGreaterThanEqual => (unsigned(0)? >= unsigned(1)?).into(),
            Op::SLessThan => (signed(0)? < signed(1)?).into(),
            Op::SLessThanEqual => (signed(0)? <= signed(1)?).into(),
            Op::SGreaterThan => (signed(0)? > signed(1)?).into(),
            Op::SGreaterThanEqual => (signed(0)? >= signed(1)?).into(),
            _ => return None,
        })
    }
}
