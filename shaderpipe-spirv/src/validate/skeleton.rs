//! The check that is left when validation is skipped: what the optimizer cannot do without.
//!
//! That is ids, the order of sections, control flow, and the types of what it folds or takes apart. The pass is the usual
//! one, over a module that is taken to have every capability and extension, and no decoration.

use spirv::{Capability, Op};

use super::checker::{Checker, home};
use super::fault::Check;
use super::sections::{Section, section_of};
use super::types::{any, kind};
use crate::module::Inst;

impl Checker<'_> {
    pub(super) fn skeleton(&mut self) -> Check {
        // The last version in which a branch may name one target twice.
        (self.skeleton_only, self.vulkan, self.version) = (true, None, 5);
        let declarations = self.bare_preamble()?;
        self.features
            .declare_all_but(&[Capability::Shader, Capability::Kernel]);
        self.declarations(declarations)?;
        self.functions()?;
        self.graphs()
    }

    /// Gives the place where the types start.
    fn bare_preamble(&mut self) -> Check<usize> {
        let (module, mut section) = (self.module, Section::Capabilities);
        for (at, inst) in module.globals().iter().enumerate() {
            if section_of(inst) as u8 >= Section::Declarations as u8 {
                return Ok(at);
            }
            self.at = at;
            self.is_in_order(inst, section)?;
            section = section_of(inst);
            let operands = module.operands(inst);
            for (_, &id) in operands
                .iter()
                .enumerate()
                .filter(|&(at, _)| inst.ids.has(at))
            {
                self.defined_anywhere(id)?;
            }
            match inst.op {
                Op::Capability => self.features.declare(operands[0]),
                Op::ExtInstImport => self.import(inst)?,
                Op::EntryPoint => self.bare_entry_point(operands)?,
                Op::MemberName | Op::MemberDecorate => {
                    _ = self.has_member(operands[0], operands[1])?
                }
                Op::GroupDecorate | Op::GroupMemberDecorate => {
                    self.rare_annotation(inst, operands)?
                }
                Op::String => self.define(inst.id, home::STRING, 0, 0),
                _ if inst.id != 0 => self.define(inst.id, home::OTHER, 0, 0),
                _ => {}
            }
        }
        Ok(module.globals().len())
    }

    fn bare_entry_point(&self, operands: &[u32]) -> Check {
        ensure!(
            self,
            matches!(self.op_of(operands[1]), Op::Function),
            "%{} is not a function",
            operands[1]
        );
        let first_function = self.module.globals().len() as u32;
        for &id in &operands[2 + crate::binary::string_words(&operands[2..])..] {
            let is_variable = matches!(self.op_of(id), Op::Variable | Op::UntypedVariableKHR);
            let is_global = is_variable && self.module.defs[id as usize] < first_function;
            ensure!(
                self,
                is_global,
                "the interface lists %{id}, which is not a global variable"
            );
        }
        Ok(())
    }

    /// The outcome of a rule that the optimizer does not rely on.
    #[inline(always)]
    pub(super) fn optional(&self, outcome: Check) -> Check {
        if self.skeleton_only { Ok(()) } else { outcome }
    }

    /// The outcome of `inst`, whose own rule is broken.
    #[cold]
    pub(super) fn broken_operation(&self, inst: &Inst, outcome: Check) -> Check {
        match inst.op {
            Op::Load | Op::Store | Op::CopyMemory | Op::AccessChain | Op::InBoundsAccessChain => {
                outcome
            }
            Op::CompositeConstruct
            | Op::CompositeExtract
            | Op::CompositeInsert
            | Op::VectorShuffle => outcome,
            Op::VectorExtractDynamic
            | Op::VectorInsertDynamic
            | Op::CopyObject
            | Op::CopyLogical => outcome,
            _ if is_folded(inst) && !self.is_all_of_one_shape(inst) => outcome,
            _ => self.is_not_misplaced(inst).and(self.optional(outcome)),
        }
    }

    /// Whether the operands and the result differ at most in being integers or floats, or in sign.
    fn is_all_of_one_shape(&self, inst: &Inst) -> bool {
        let Ok(result) = self.ty(inst.ty) else {
            return false;
        };
        let shape = any(kind::NUMBERS).bits(result.bits).lanes(result.lanes);
        let first = if matches!(inst.op, Op::ExtInst) { 2 } else { 0 };
        result.fits(shape)
            && self.module.operands(inst)[first..]
                .iter()
                .all(|&id| self.of(id).fits(shape))
    }
}

/// Conversions, arithmetic, comparisons, bit operations and GLSL.std.450.
fn is_folded(inst: &Inst) -> bool {
    (Op::ConvertFToU as u16..=Op::BitCount as u16).contains(&inst.opcode)
        || matches!(inst.op, Op::ExtInst)
}
