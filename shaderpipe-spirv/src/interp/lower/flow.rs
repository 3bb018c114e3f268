//! Functions, calls, phis and branches.

use spirv::{Decoration, FunctionParameterAttribute, Op};

use super::Lowering;
use crate::interp::code::{Halt, NO_ORIGIN, Outcome, Step, Val};
use crate::module::{Block, Function, Id, Inst, Module};

const NONE: u32 = u32::MAX;

/// A value that a block hands to a phi.
#[derive(Clone, Copy)]
struct Handover {
    value: Id,
    to: Val,
    /// The same block's next one, or `NONE`.
    next: u32,
}

pub(super) struct Flow {
    /// For a label or a function, its place in the module's list.
    numbers: Vec<u32>,
    /// For each function that is called, where it leaves its result.
    results: Vec<Option<Val>>,
    /// The functions that are called and not yet lowered.
    queue: Vec<usize>,
    /// For each block, the first of its `handovers`.
    first_handover: Vec<u32>,
    handovers: Vec<Handover>,
    /// The place of the instruction that is being lowered.
    origin: u32,
}

impl Flow {
    pub fn new(module: &Module) -> Self {
        let mut numbers = vec![NONE; module.bound() as usize];
        for (number, block) in module.blocks.iter().enumerate() {
            numbers[block.label as usize] = number as u32;
        }
        for (number, function) in module.functions.iter().enumerate() {
            numbers[function.id as usize] = number as u32;
        }
        let (results, first_handover) = (
            vec![None; module.functions.len()],
            vec![NONE; module.blocks.len()],
        );
        Self {
            numbers,
            results,
            queue: Vec::new(),
            first_handover,
            handovers: Vec::new(),
            origin: NO_ORIGIN,
        }
    }
}

impl<'a> Lowering<'a> {
    /// Ends the prologue with a jump to `entry`, and lowers all that it calls.
    pub(super) fn functions(&mut self, entry: Id) -> Outcome {
        let (function, result) = self.callee(entry)?;
        match self.purpose.is_call {
            true => self.call_arguments(function, result)?,
            false => self.kernel_arguments(function)?,
        }
        self.emit(Step::Jump(function.blocks.start as u32));
        self.attribute(NO_ORIGIN);
        while let Some(number) = self.flow.queue.pop() {
            let function = &self.module.functions[number];
            self.plan_phis(function)?;
            for block in function.blocks.clone() {
                self.program.starts[block] = self.program.steps.len() as u32;
                if self.module.insts[self.module.blocks[block].last as usize].op != Op::Unreachable
                {
                    self.program.runnable.push(block as u32);
                }
                if let Err(halt) = self.block(block, self.flow.results[number].unwrap_or_default())
                {
                    // What could not be lowered may have been an output.
                    self.program.may_output |= !matches!(halt, Halt::Undefined(_));
                    self.halt(halt);
                }
                self.attribute(self.flow.origin);
            }
        }
        Ok(())
    }

    /// A function and its result's slots. On its first call it gets those and its parameters', and joins the queue.
    fn callee(&mut self, id: Id) -> Outcome<(&'a Function, Val)> {
        let number = self.flow.numbers[id as usize] as usize;
        let function = self
            .module
            .functions
            .get(number)
            .filter(|function| function.id == id)
            .ok_or(Halt::Invalid)?;
        if let Some(result) = self.flow.results[number] {
            return Ok((function, result));
        }
        if function.blocks.is_empty() {
            return Err(Halt::unsupported("call to an imported function"));
        }
        for parameter in self.parameters(function) {
            self.values[parameter.id as usize].val = self.allocate(parameter.ty)?;
        }
        let result = self.allocate(self.module.insts[function.first as usize].ty)?;
        self.flow.results[number] = Some(result);
        self.flow.queue.push(number);
        Ok((function, result))
    }

    pub(super) fn parameters(
        &self,
        function: &Function,
    ) -> impl Iterator<Item = &'a Inst> + use<'a> {
        let end = self.module.blocks[function.blocks.start].first;
        let header = &self.module.insts[function.first as usize..end as usize];
        header
            .iter()
            .filter(|inst| matches!(inst.op, Op::FunctionParameter))
    }

    pub(super) fn call(&mut self, inst: &Inst, operands: &[Id]) -> Outcome {
        let (function, returned) = self.callee(operands[0])?;
        for (index, parameter) in self.parameters(function).enumerate() {
            let mut argument = self.operand(operands, index + 1)?;
            let by_value = FunctionParameterAttribute::ByVal as u32;
            let info = &self.survey.info;
            let is_by_value = |found: crate::module::Decoration| {
                found.number == Decoration::FuncParamAttr as u32 && found.parameters == [by_value]
            };
            if info.has(parameter.id, Decoration::FuncParamAttr)
                && info.all_of(info.decorated(parameter.id)).any(is_by_value)
            {
                let pointee = self.pointer(argument)?.1.element;
                let copy = self.load(pointee, operands[index + 1])?;
                argument = self.address_of(copy);
            }
            self.copy(self.value(parameter.id)?, argument)?;
        }
        self.emit(Step::Call {
            entry: function.blocks.start as u32,
            resume: self.program.starts.len() as u32,
        });
        self.new_block();
        let result = self.allocate(inst.ty)?;
        if result.count > 0 {
            self.copy(result, returned)?;
        }
        self.define(inst.id, inst.ty, result)
    }

    /// Gives each phi twice its slots. The blocks before it fill the second half, so that phis which read each other
    /// see the values from before the branch.
    fn plan_phis(&mut self, function: &Function) -> Outcome {
        for inst in &self.module.insts[function.first as usize..function.last as usize] {
            if !matches!(inst.op, Op::Phi) {
                continue;
            }
            self.values[inst.id as usize].val = self.allocate(inst.ty)?;
            let to = self.allocate(inst.ty)?;
            for &[value, parent] in self.module.operands(inst).as_chunks().0 {
                let parent = self.label(parent)? as usize;
                let next = std::mem::replace(
                    &mut self.flow.first_handover[parent],
                    self.flow.handovers.len() as u32,
                );
                self.flow.handovers.push(Handover { value, to, next });
            }
        }
        Ok(())
    }

    fn label(&self, id: Id) -> Outcome<u32> {
        let number = self.flow.numbers[id as usize];
        let found = (number as usize) < self.module.blocks.len()
            && self.module.blocks[number as usize].label == id;
        if found {
            Ok(number)
        } else {
            Err(Halt::Invalid)
        }
    }

    fn block(&mut self, number: usize, result: Val) -> Outcome {
        let module = self.module;
        let block = &module.blocks[number];
        self.flow.origin = block.first + 1;
        for inst in &module.insts[block.first as usize + 1..block.last as usize] {
            match inst.op {
                Op::Phi => {
                    let val = self.value(inst.id)?;
                    self.copy(
                        val,
                        Val {
                            slot: val.slot + val.count,
                            ..val
                        },
                    )?;
                }
                _ => self.instruction(inst)?,
            }
            if self.purpose.is_traced {
                self.mark(inst);
            }
            self.attribute(self.flow.origin);
            self.flow.origin += 1;
        }
        let mut link = self.flow.first_handover[number];
        while link != NONE {
            let Handover { value, to, next } = self.flow.handovers[link as usize];
            self.copy(to, self.value(value)?)?;
            link = next;
        }
        self.terminator(block, result)
    }

    fn terminator(&mut self, block: &Block, result: Val) -> Outcome {
        if let Some(merge) = self.module.merge_of(block) {
            let targets = self.module.operands(merge);
            self.emit(Step::Gather(self.label(targets[0])?));
            if matches!(merge.op, Op::LoopMerge) && targets[1] != block.label {
                self.emit(Step::Gather(self.label(targets[1])?));
            }
        }
        let inst = &self.module.insts[block.last as usize];
        let operands = self.module.operands(inst);
        let step = match inst.op {
            Op::Branch => Step::Jump(self.label(operands[0])?),
            Op::BranchConditional if operands[1] == operands[2] => {
                Step::Jump(self.label(operands[1])?)
            }
            Op::BranchConditional => {
                let condition = self.value(operands[0])?.at(0)?.slot;
                Step::Branch {
                    condition,
                    yes: self.label(operands[1])?,
                    no: self.label(operands[2])?,
                }
            }
            Op::Switch if operands.len() == 2 => Step::Jump(self.label(operands[1])?),
            Op::Switch => self.switch(inst, operands)?,
            Op::Return => Step::Return,
            Op::ReturnValue => self
                .copy(result, self.value(operands[0])?)
                .map(|()| Step::Return)?,
            Op::Unreachable => return Err(Halt::Undefined("reached OpUnreachable")),
            _ => self.instruction(inst).map(|()| Step::Return)?,
        };
        self.emit(step);
        Ok(())
    }

    fn switch(&mut self, inst: &Inst, operands: &[u32]) -> Outcome<Step> {
        let (selector, first) = (self.value(operands[0])?.at(0)?, self.program.cases.len());
        let words = if self.module.context(inst).wide_selector {
            2
        } else {
            1
        };
        for case in operands[2..].chunks_exact(words + 1) {
            let value = case[..words]
                .iter()
                .rev()
                .fold(0, |value, &word| value << 32 | word as u64);
            let target = if (case[words] as usize) < self.values.len() {
                self.label(case[words])
            } else {
                Err(Halt::Invalid)
            };
            self.program
                .cases
                .push((value & selector.num.mask(), target?));
        }
        self.program.cases[first..].sort_unstable();
        let (default, end) = (self.label(operands[1])?, self.program.cases.len() as u32);
        Ok(Step::Switch {
            selector: selector.slot,
            default,
            first: first as u32,
            end,
        })
    }
}
