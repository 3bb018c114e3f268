//! Whether each operand of an instruction in a block is a value, and in reach.

use spirv::{Capability, Op, StorageClass as Class};

use super::annotations::mark;
use super::checker::{Checker, home};
use super::fault::Check;
use super::types::kind;
use crate::grammar::newer_opcode;
use crate::module::{Id, Inst};

impl Checker<'_> {
    /// Each id among `operands` is a value that `inst` may use.
    #[inline(always)]
    pub(super) fn operands(&mut self, inst: &Inst, operands: &[u32]) -> Check {
        if operands.len() > u32::BITS as usize {
            return self.many_operands(inst, operands);
        }
        let (mut ids, mut rest) = (inst.ids.0, operands);
        if let [first, second] = *operands
            && ids & 3 == 3
        {
            self.operand(inst, first)?;
            return self.operand(inst, second);
        }
        while let [id, later @ ..] = rest {
            if ids & 1 != 0 && !self.is_in_reach(*id) {
                self.distant_operand(inst, *id)?;
            }
            (ids, rest) = (ids >> 1, later);
        }
        Ok(())
    }

    #[cold]
    fn many_operands(&mut self, inst: &Inst, operands: &[u32]) -> Check {
        (0..operands.len())
            .filter(|&at| inst.ids.has(at))
            .try_for_each(|at| self.operand(inst, operands[at]))
    }

    /// `id` is a value that `inst` may use in the current block.
    #[inline(always)]
    pub(super) fn operand(&mut self, inst: &Inst, id: Id) -> Check {
        if self.is_in_reach(id) {
            Ok(())
        } else {
            self.distant_operand(inst, id)
        }
    }

    /// Whether `id` is one of the values that need no closer look.
    #[inline(always)]
    fn is_in_reach(&self, id: Id) -> bool {
        let slot = &self.slots[id as usize];
        slot.home == self.block
            || slot.home == self.entry_block
            || matches!(slot.home, home::CONSTANT..=home::GLOBAL)
            || slot.home == home::VARIABLE && slot.data as usize == self.function + 1
    }

    #[inline(never)]
    fn distant_operand(&mut self, inst: &Inst, id: Id) -> Check {
        let found = self.home(id);
        match found {
            home::VARIABLE => self.use_variable(id),
            home::FIRST_BLOCK..home::RESTRICTED => self.dominates_here(id, found),
            home::RESTRICTED.. => self.restricted_operand(inst, id, found - home::RESTRICTED),
            _ => self.operand_that_is_no_value(inst, id, found),
        }
    }

    /// The block `found`, which defines `id`, dominates the current one.
    #[inline(always)]
    pub(super) fn dominates_here(&mut self, id: Id, found: u32) -> Check {
        let here = self.block - self.entry_block;
        ensure!(
            self,
            found >= self.entry_block,
            "%{id} belongs to another function"
        );
        let dominates = found == self.block || self.dominates(found - self.entry_block, here);
        ensure!(
            self,
            dominates || !self.flow.reached[here as usize],
            "the definition of %{id} does not dominate this use"
        );
        Ok(())
    }

    fn restricted_operand(&mut self, inst: &Inst, id: Id, found: u32) -> Check {
        if self.of(id).is(kind::SAMPLED_IMAGE) {
            ensure!(
                self,
                found == self.block,
                "the sampled image %{id} is used outside the block that makes it"
            );
            let samples =
                inst.info().name.starts_with("Image") || matches!(inst.op, Op::CopyObject);
            let stores = matches!(inst.op, Op::Store) && self.has(Capability::BindlessTextureNV);
            ensure!(
                self,
                samples || stores,
                "only an image instruction may use the sampled image %{id}"
            );
            return Ok(());
        }
        if self.marks(id) & mark::ROUNDING != 0 {
            let stores_half = matches!(inst.op, Op::Store) && self.of(id).bits == 16 && {
                let pointer = self.of(self.module.operands(inst)[0]);
                ![Class::Function, Class::Private, Class::Workgroup]
                    .iter()
                    .any(|&class| pointer.points_into(class))
            };
            ensure!(
                self,
                stores_half || matches!(inst.op, Op::FConvert),
                "%{id} has a rounding mode, so it can only be converted, or stored as 16 bits outside the shader"
            );
        }
        let allowed = matches!(
            inst.op,
            Op::Store | Op::CopyObject | Op::FConvert | Op::UConvert | Op::SConvert
        );
        ensure!(
            self,
            allowed,
            "%{id} has an 8- or 16-bit type that this module may only store, copy or widen"
        );
        self.dominates_here(id, found)
    }

    #[cold]
    fn operand_that_is_no_value(&mut self, inst: &Inst, id: Id, found: u32) -> Check {
        self.is_not_misplaced(inst)?;
        self.defined_before(id)?;
        let name = inst.info().name;
        let allowed = match found {
            home::TYPE => {
                let sized = matches!(inst.op, Op::SizeOf | Op::BufferPointerEXT)
                    || inst.opcode == newer_opcode::ABORT;
                sized || name.starts_with("Untyped") || name.starts_with("CooperativeMatrixLength")
            }
            home::FUNCTION => {
                name.contains("Kernel")
                    || name.starts_with("CooperativeMatrix") && !name.contains("Store")
            }
            home::LABEL => false,
            // Such as the alias scopes of a memory access. A rule that wants a value finds that it has no type.
            _ => !matches!(
                self.op_of(id),
                Op::ExtInst | Op::ExtInstWithForwardRefsKHR | Op::DecorationGroup
            ),
        };
        ensure!(self, allowed, "%{id} is not a value");
        Ok(())
    }
}
