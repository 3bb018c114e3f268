//! A module's names, decorations and constant values, found by id.

use std::collections::HashMap;

use spirv::{Decoration, Op};

use super::Length;
use crate::module::{Id, Inst, Module};

/// An id, or one member of it.
pub(super) type Target = (Id, Option<u32>);

pub(super) struct Facts<'a> {
    pub module: &'a Module,
    names: HashMap<Target, &'a [u32]>,
    /// Each decoration with its first operand, or zero.
    decorations: HashMap<(Target, u32), u32>,
    groups: HashMap<Target, Vec<Id>>,
    /// The scalar constants, and the defaults of spec constants.
    values: HashMap<Id, u64>,
}

impl<'a> Facts<'a> {
    pub fn new(module: &'a Module) -> Self {
        let (names, decorations, groups, values) = Default::default();
        let mut facts = Self {
            module,
            names,
            decorations,
            groups,
            values,
        };
        for inst in module.globals() {
            match (inst.op, module.operands(inst)) {
                (Op::Name, &[id, ref name @ ..]) => _ = facts.names.insert((id, None), name),
                (Op::MemberName, &[id, member, ref name @ ..]) => {
                    _ = facts.names.insert((id, Some(member)), name)
                }
                (Op::Decorate, &[id, ref rest @ ..]) => facts.decorate((id, None), rest),
                (Op::MemberDecorate, &[id, member, ref rest @ ..]) => {
                    facts.decorate((id, Some(member)), rest)
                }
                (Op::GroupDecorate, &[group, ref ids @ ..]) => {
                    ids.iter()
                        .for_each(|&id| facts.groups.entry((id, None)).or_default().push(group));
                }
                (Op::GroupMemberDecorate, &[group, ref pairs @ ..]) => {
                    for &[id, member] in pairs.as_chunks().0 {
                        facts
                            .groups
                            .entry((id, Some(member)))
                            .or_default()
                            .push(group);
                    }
                }
                _ => {
                    if let Some(value) = facts.evaluate(inst) {
                        facts
                            .values
                            .insert(inst.id, value & u64::MAX >> facts.spare_bits(inst.ty));
                    }
                }
            }
        }
        facts
    }

    fn decorate(&mut self, target: Target, words: &[u32]) {
        self.decorations
            .insert((target, words[0]), words.get(1).copied().unwrap_or(0));
    }

    pub fn name(&self, target: Target) -> String {
        self.names
            .get(&target)
            .map(|words| crate::binary::read_string(words).0)
            .unwrap_or_default()
    }

    pub fn decoration(&self, target: Target, decoration: Decoration) -> Option<u32> {
        let own = |target: Target| self.decorations.get(&(target, decoration as u32)).copied();
        own(target).or_else(|| {
            self.groups
                .get(&target)?
                .iter()
                .find_map(|&group| own((group, None)))
        })
    }

    pub fn has(&self, target: Target, decoration: Decoration) -> bool {
        self.decoration(target, decoration).is_some()
    }

    pub fn value(&self, id: Id) -> Option<u64> {
        self.values.get(&id).copied()
    }

    /// The constant `id` as a length.
    pub fn length(&self, id: Id) -> Length {
        let default = self.value(id).and_then(|value| u32::try_from(value).ok());
        match (default, self.module.def(id).map(|inst| inst.op)) {
            (Some(length), Some(Op::Constant | Op::ConstantNull)) => Length::Fixed(length),
            _ => Length::Specialized {
                default,
                id: self.decoration((id, None), Decoration::SpecId),
            },
        }
    }

    /// How many of 64 bits a value of the scalar type `ty` leaves unused.
    fn spare_bits(&self, ty: Id) -> u32 {
        let number = self
            .module
            .def(ty)
            .filter(|ty| matches!(ty.op, Op::TypeInt | Op::TypeFloat));
        64 - number
            .map_or(1, |ty| self.module.operands(ty)[0])
            .clamp(1, 64)
    }

    fn evaluate(&self, inst: &Inst) -> Option<u64> {
        match (inst.op, self.module.operands(inst)) {
            (Op::Constant | Op::SpecConstant, &[low]) => Some(low.into()),
            (Op::Constant | Op::SpecConstant, &[low, high]) => {
                Some(u64::from(high) << 32 | u64::from(low))
            }
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => Some(1),
            (Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull, _) => Some(0),
            (Op::SpecConstantOp, &[op, ref operands @ ..]) => {
                self.operation(Op::from_u32(op)?, operands)
            }
            _ => None,
        }
    }

    /// The default of an `OpSpecConstantOp` on integers and booleans.
    fn operation(&self, op: Op, operands: &[u32]) -> Option<u64> {
        let unsigned = |at: usize| self.value(*operands.get(at)?);
        let signed = |at: usize| {
            let spare = self.spare_bits(self.module.type_of(*operands.get(at)?));
            Some((unsigned(at)? << spare) as i64 >> spare)
        };
        let shift = || u32::try_from(unsigned(1)?).ok();
        Some(match op {
            Op::CompositeExtract => {
                let part = |whole: Id, &index: &u32| {
                    let is_composite = |inst: &&Inst| {
                        matches!(inst.op, Op::ConstantComposite | Op::SpecConstantComposite)
                    };
                    self.module
                        .operands(self.module.def(whole).filter(is_composite)?)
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
