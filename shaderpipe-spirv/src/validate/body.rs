//! Functions and their blocks: what stands where.

use spirv::{Capability, Op, StorageClass as Class};

use super::annotations::mark;
use super::checker::{Checker, home};
use super::fault::Check;
use super::sections::Section;
use super::types::{Type, any, holds, kind};
use crate::grammar::{ExtSet, OperandKind};
use crate::module::{Block, Function, Id, Inst};

/// The `Slot::data` of an `OpUndef`.
pub(super) const UNDEFINED_VALUE: u32 = u32::MAX;

impl Checker<'_> {
    pub(super) fn functions(&mut self) -> Check {
        let module = self.module;
        for (place, function) in module.functions.iter().enumerate() {
            self.define(function.id, home::FUNCTION, 0, place as u32);
        }
        let (mut next, mut past_declarations) = (module.globals().len(), false);
        for (place, function) in module.functions.iter().enumerate() {
            self.between(next, function.first as usize, Section::Functions)?;
            (self.function, self.at) = (place, function.first as usize);
            let is_declaration = function.blocks.is_empty();
            ensure!(
                self,
                !(is_declaration && past_declarations),
                "functions with no body must come first"
            );
            past_declarations = !is_declaration;
            self.function(function)?;
            self.entries.close_function();
            next = function.last as usize + 1;
        }
        self.between(next, module.graphs_start, Section::Functions)
    }

    /// Checks instructions that lie outside any block.
    #[inline(always)]
    fn between(&mut self, first: usize, end: usize, section: Section) -> Check {
        for at in first..end {
            self.at = at;
            let inst = &self.module.insts[at];
            match inst.op {
                Op::Line => self.line(self.module.operands(inst))?,
                Op::NoLine => {}
                Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                    self.extended_outside_block(inst, section)?
                }
                Op::FunctionParameter => {
                    return Err(self.fault(format_args!("parameters must follow OpFunction")));
                }
                _ => {
                    return Err(self.fault(format_args!(
                        "this instruction cannot lie between blocks or functions"
                    )));
                }
            }
        }
        Ok(())
    }

    fn function(&mut self, function: &Function) -> Check {
        let module = self.module;
        let (inst, blocks) = (
            &module.insts[function.first as usize],
            &module.blocks[function.blocks.clone()],
        );
        let operands = module.operands(inst);
        if operands[0] > 0xf {
            self.mask_enabled(OperandKind::FunctionControl, operands[0])?;
        }
        let signature = *self.declares(operands[1], any(kind::FUNCTION))?;
        self.gives_type(self.ty(inst.ty)?, self.element(&signature))?;
        self.may_vary(self.element(&signature))?;
        let imported = self.marks(function.id) & mark::IMPORT != 0;
        ensure!(
            self,
            imported || !blocks.is_empty() || self.skeleton_only,
            "a function with no body needs Import linkage"
        );
        ensure!(
            self,
            !imported || blocks.is_empty(),
            "an imported function cannot have a body"
        );

        self.entry_block = home::FIRST_BLOCK + function.blocks.start as u32;
        self.block = self.entry_block;
        let mut next = self.parameters(function, &signature)?;
        for (number, block) in blocks.iter().enumerate() {
            self.define(
                block.label,
                home::LABEL,
                0,
                self.entry_block + number as u32,
            );
        }
        self.flow.phis.clear();
        self.cfg = None;
        let straight = |block: &Block| {
            let branches = matches!(
                module.insts[block.last as usize].op,
                Op::Branch | Op::BranchConditional | Op::Switch
            );
            !branches && module.merge_of(block).is_none()
        };
        if !blocks.is_empty() && (blocks.len() > 1 || !straight(&blocks[0])) {
            self.control_flow(blocks)?;
        }
        for (number, block) in blocks.iter().enumerate() {
            self.between(next, block.first as usize, Section::Functions)?;
            self.block = self.entry_block + number as u32;
            self.block(block, signature.element)?;
            next = block.last as usize + 1;
        }
        self.between(next, function.last as usize, Section::Functions)?;
        self.phi_values()
    }

    /// Checks the parameters, and gives the place after the last.
    fn parameters(&mut self, function: &Function, signature: &Type) -> Check<usize> {
        let (mut count, mut next) = (0, function.first as usize + 1);
        for at in function.first as usize + 1..function.last as usize {
            let inst = &self.module.insts[at];
            match inst.op {
                Op::Label => break,
                Op::FunctionParameter => self.between(next, at, Section::Functions)?,
                _ => continue,
            }
            self.at = at;
            count += 1;
            ensure!(
                self,
                count <= signature.count,
                "the function's type has only {} parameters",
                signature.count
            );
            let result = self.ty(inst.ty)?;
            self.gives_type(result, self.member(signature, count as usize - 1))?;
            if self.marks(inst.id) != 0 {
                self.memory_decorations(inst.id, result, false)?;
            }
            if !function.blocks.is_empty() {
                self.define_local(inst, result)?;
            }
            next = at + 1;
        }
        Ok(next)
    }

    #[inline(always)]
    fn block(&mut self, block: &Block, returns: u32) -> Check {
        let module = self.module;
        let (insts, words): (&[Inst], &[u32]) = (&module.insts, &module.words);
        let end = block.last as usize - module.merge_of(block).is_some() as usize;
        let (mut at, body) = (self.block_start(block.first as usize + 1)?, &insts[..end]);
        while at < body.len() {
            self.at = at;
            self.body_instruction(&body[at], words)?;
            at += 1;
        }
        self.at = block.last as usize;
        self.terminator(&insts[block.last as usize], returns)
    }

    /// Checks the variables or phis that open a block, and gives the place after them.
    #[inline(always)]
    fn block_start(&mut self, mut at: usize) -> Check<usize> {
        let module = self.module;
        loop {
            self.at = at;
            let inst = &module.insts[at];
            match inst.op {
                Op::Variable | Op::UntypedVariableKHR if self.block == self.entry_block => {
                    self.local_variable(inst)?
                }
                Op::Phi if self.block != self.entry_block => {
                    let result = self.ty(inst.ty)?;
                    self.phi(result)?;
                    self.define_local(inst, result)?;
                    self.flow.phis.push((at, self.block - self.entry_block));
                }
                Op::Line | Op::NoLine => self.instruction(inst)?,
                Op::ExtInst
                    if matches!(
                        self.set_of(inst),
                        Some(ExtSet::OpenClDebugInfo | ExtSet::PlainDebugInfo)
                    ) =>
                {
                    self.instruction(inst)?;
                }
                _ => return Ok(at),
            }
            at += 1;
        }
    }

    /// Like `instruction`. For the commonest opcodes it knows which operands are ids, and so takes no loop to find them.
    #[inline(always)]
    fn body_instruction(&mut self, inst: &Inst, words: &[u32]) -> Check {
        use Op::*;
        let (start, types) = (inst.start as usize, self.types);
        let (operands, slot) = (
            &words[start..start + inst.len as usize],
            &self.slots[inst.ty as usize],
        );
        if self.has_untyped_pointers || slot.home != home::TYPE && inst.ty != 0 {
            return self.instruction(inst);
        }
        let result = &types[slot.data as usize];
        macro_rules! reach {
            ($($id:ident),*) => {$(self.operand(inst, $id)?;)*};
        }
        let outcome = match (inst.op, operands) {
            (Load, &[pointer]) => {
                reach!(pointer);
                self.load(result, operands)
            }
            (Store, &[pointer, object]) => {
                reach!(pointer, object);
                return self.store(operands);
            }
            (AccessChain, &[base, ref indices @ ..]) => {
                let mut rest = operands;
                while let &[id, ref later @ ..] = rest {
                    reach!(id);
                    rest = later;
                }
                self.access_chain(result, base, indices)
            }
            (CompositeExtract, &[composite, _]) => {
                reach!(composite);
                self.extract(result, operands)
            }
            (FAdd | FSub | FMul | FDiv, &[left, right]) => {
                reach!(left, right);
                self.float_arithmetic(result, operands)
            }
            (IAdd | ISub | IMul, &[left, right]) => {
                reach!(left, right);
                self.signless_arithmetic(result, operands)
            }
            (FunctionCall | ExtInst | ExtInstWithForwardRefsKHR | Line | Phi, _) => {
                return self.instruction(inst);
            }
            _ => {
                self.operands(inst, operands)?;
                self.operation(inst, result, operands)
            }
        };
        if let Err(fault) = outcome {
            self.broken_operation(inst, Err(fault))?;
        }
        if inst.id != 0 {
            self.define_local(inst, result)
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    pub(super) fn instruction(&mut self, inst: &Inst) -> Check {
        let operands = self.module.operands(inst);
        let result = if inst.ty == 0 {
            0
        } else {
            self.type_place(inst.ty)?
        };
        match inst.op {
            Op::FunctionCall => self.call(inst, result, operands)?,
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                return self.extended(inst, result, operands);
            }
            Op::Line => self.line(operands)?,
            Op::Phi => self.is_not_misplaced(inst)?,
            _ => {
                self.operands(inst, operands)?;
                if let Err(fault) = self.operation(inst, &self.types[result as usize], operands) {
                    self.broken_operation(inst, Err(fault))?;
                }
            }
        }
        if self.has_untyped_pointers {
            self.laid_out_as_used(inst, operands)?;
        }
        if inst.id != 0 {
            self.define_local(inst, &self.types[result as usize])
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    pub(super) fn define_local(&mut self, inst: &Inst, result: &Type) -> Check {
        self.define(
            inst.id,
            self.block,
            result.place,
            if matches!(inst.op, Op::Undef) {
                UNDEFINED_VALUE
            } else {
                0
            },
        );
        if result.holds(self.storage_only | holds::PHYSICAL_POINTER)
            || matches!(inst.op, Op::SampledImage | Op::FConvert)
        {
            return self.unusual_result(inst.id, result);
        }
        Ok(())
    }

    fn unusual_result(&mut self, id: Id, result: &Type) -> Check {
        if result.is(kind::POINTER) {
            return self.laid_out_behind_address(result.element);
        }
        let rounded = self.marks(id) & mark::ROUNDING != 0 && self.has(Capability::Shader);
        if result.holds(self.storage_only) || result.is(kind::SAMPLED_IMAGE) || rounded {
            self.slots[id as usize].home |= home::RESTRICTED;
        }
        Ok(())
    }

    fn call(&mut self, inst: &Inst, result: u32, operands: &[u32]) -> Check {
        let (callee, arguments) = (operands[0], &operands[1..]);
        self.defined_anywhere(callee)?;
        ensure!(
            self,
            self.home(callee) == home::FUNCTION,
            "%{callee} is not a function"
        );
        self.entries.uses.push(callee);
        for &argument in arguments {
            self.operand(inst, argument)?;
        }
        let signature = self.declares(self.operands_of(callee)[1], any(kind::FUNCTION))?;
        self.gives_type(&self.types[result as usize], self.element(signature))?;
        let count = signature.count as usize;
        ensure!(
            self,
            arguments.len() == count,
            "%{callee} takes {count} arguments, not {}",
            arguments.len()
        );
        for (index, &argument) in arguments.iter().enumerate() {
            let (parameter, given) = (self.member(signature, index), self.of(argument));
            let pointers = parameter.kind & given.kind == kind::TYPED_POINTER
                && self.options.before_legalization;
            if !(pointers && self.alike(self.element(given), self.element(parameter), false)) {
                self.has_type(argument, parameter)?;
            }
            if parameter.holds(self.fixed_pointers) && parameter.is(kind::POINTER) {
                self.pointer_argument(argument, parameter)?;
            }
        }
        Ok(())
    }

    fn pointer_argument(&self, argument: Id, parameter: &Type) -> Check {
        let class = Class::from_u32(parameter.count).unwrap_or(Class::Generic);
        let passable = matches!(
            class,
            Class::Function | Class::Private | Class::Workgroup | Class::UniformConstant
        ) || matches!(
            class,
            Class::AtomicCounter | Class::TileImageEXT | Class::ShaderRecordBufferKHR
        );
        ensure!(
            self,
            passable,
            "a pointer into {class:?} cannot be passed to a function"
        );
        let whole = matches!(
            self.op_of(argument),
            Op::Variable | Op::UntypedVariableKHR | Op::FunctionParameter
        );
        let is_descriptor = matches!(class, Class::UniformConstant);
        ensure!(
            self,
            whole || is_descriptor,
            "the pointer argument %{argument} must be a variable or a parameter"
        );
        Ok(())
    }
}
