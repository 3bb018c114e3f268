//! Chooses how each instruction is lowered, and lowers those that only move or combine values.

use spirv::{Decoration, FPRoundingMode, MemorySemantics, Op, Scope, StorageClass};

use super::{Lowering, ZERO};
use crate::grammar::newer_opcode;
use crate::interp::code::{Family, Halt, Outcome, Special, Step, Val};
use crate::interp::number::Num;
use crate::interp::scalar::{self, ScalarFn};
use crate::interp::survey::family;
use crate::interp::types::{MatrixLayout, Shape};
use crate::module::{Id, Inst};

const FINITE: ScalarFn = |n, a, _, _| n.from.decode(a).is_finite().then_some(a);

impl Lowering<'_> {
    pub(super) fn instruction(&mut self, inst: &Inst) -> Outcome {
        let operands = self.module.operands(inst);
        let result = match inst.op {
            Op::Load => self.load(inst.ty, operands[0])?,
            Op::Store => return self.store(operands[0], self.value(operands[1])?),
            Op::Variable => self.local_variable(inst, operands)?,
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain
            | Op::UntypedAccessChainKHR
            | Op::UntypedInBoundsAccessChainKHR
            | Op::UntypedPtrAccessChainKHR
            | Op::UntypedInBoundsPtrAccessChainKHR => self.access_chain(inst, operands)?,
            Op::CopyMemory => return self.copy_memory(operands[0], operands[1]),
            Op::FunctionCall => return self.call(inst, operands),
            Op::ControlBarrier => return self.barrier(operands[0], operands[2]),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => match self.extended(inst, operands)? {
                Some(result) => self.finite(result)?,
                None => return Ok(()),
            },
            Op::Nop if inst.opcode != 0 => match inst.opcode {
                newer_opcode::F_DOT2_MIX_ACC32
                | newer_opcode::F_DOT2_MIX_ACC16
                | newer_opcode::F_DOT4_MIX_ACC32 => {
                    self.mixed_dot(self.ty(inst.ty)?.num, operands)?
                }
                _ => return Err(Halt::unsupported(format_args!("Op{}", inst.info().name))),
            },
            Op::Nop
            | Op::SelectionMerge
            | Op::LoopMerge
            | Op::Line
            | Op::NoLine
            | Op::AssumeTrueKHR
            | Op::BeginInvocationInterlockEXT
            | Op::EndInvocationInterlockEXT => return Ok(()),
            Op::ArrayLength | Op::UntypedArrayLengthKHR => self.array_length(inst, operands)?,
            op => match family(op) {
                Some(family) => return self.special(family, inst, operands),
                None => self.pure(op, inst, operands)?,
            },
        };
        self.define(inst.id, inst.ty, result)
    }

    /// Lowers `op`, which has no effects, with the result and type of `inst`.
    pub(super) fn pure(&mut self, op: Op, inst: &Inst, operands: &[u32]) -> Outcome<Val> {
        if let Some(function) = scalar::componentwise(op) {
            let mode = match op {
                Op::FConvert => self
                    .survey
                    .info
                    .decoration(inst.id, Decoration::FPRoundingMode)
                    .and_then(FPRoundingMode::from_u32),
                _ => None,
            };
            let result = self.apply(
                mode.map_or(function, scalar::rounding_conversion),
                inst.ty,
                operands,
            )?;
            if mode.is_none() {
                self.quicken(op);
            }
            return self.finite(result);
        }
        let unsupported = || Halt::unsupported(format_args!("Op{op:?}"));
        if inst.ty == 0 {
            return Err(unsupported());
        }
        let ty = self.ty(inst.ty)?;
        let arg = |own: &Self, index| own.operand(operands, index);
        match op {
            Op::Undef => self.allocate(inst.ty),
            Op::CopyObject
            | Op::CopyLogical
            | Op::ExpectKHR
            | Op::ArithmeticFenceEXT
            | Op::BufferPointerEXT => {
                let value = arg(self, 0)?;
                self.values[inst.id as usize].layout = self.values[operands[0] as usize].layout;
                Ok(value)
            }
            Op::CompositeExtract => self.locate(arg(self, 0)?, &operands[1..]),
            Op::CompositeInsert => {
                let (object, whole) = (arg(self, 0)?, arg(self, 1)?);
                let hole = self.locate(whole, &operands[2..])?;
                let (start, end) = (hole.slot - whole.slot, hole.slot - whole.slot + hole.count);
                self.join(&[
                    whole.part(0, start)?,
                    object,
                    whole.part(end, whole.count - end)?,
                ])
            }
            Op::CompositeConstruct if !matches!(ty.shape, Shape::CooperativeMatrix { .. }) => {
                let mut parts = Vec::with_capacity(operands.len());
                for &id in operands {
                    parts.push(self.value(id)?);
                }
                self.join(&parts)
            }
            Op::CompositeConstruct | Op::CompositeConstructReplicateEXT => {
                self.repeat(arg(self, 0)?, ty.slots)
            }
            Op::VectorShuffle => self.shuffle(arg(self, 0)?, arg(self, 1)?, &operands[2..]),
            Op::VectorExtractDynamic => self.extract_dynamic(arg(self, 0)?, arg(self, 1)?),
            Op::VectorInsertDynamic => {
                self.insert_dynamic(arg(self, 0)?, arg(self, 1)?, arg(self, 2)?)
            }
            Op::Select => self.select(arg(self, 0)?, arg(self, 1)?, arg(self, 2)?),
            Op::LogicalAnd => self.logical(false, arg(self, 0)?, arg(self, 1)?),
            Op::LogicalOr => self.logical(true, arg(self, 0)?, arg(self, 1)?),
            Op::All | Op::Any => {
                let vector = arg(self, 0)?;
                (1..vector.count).try_fold(vector.at(0)?, |so_far, at| {
                    self.logical(op == Op::Any, so_far, vector.at(at)?)
                })
            }
            Op::SampledImage => self.apply(
                |_, image, sampler, _| Some(image >> 32 << 32 | sampler >> 32),
                inst.ty,
                operands,
            ),
            Op::Image => self.apply(
                |_, sampled, _, _| Some(sampled >> 32 << 32),
                inst.ty,
                operands,
            ),
            Op::ImageSparseTexelsResident => {
                self.apply(|_, code, _, _| Some((code == 0) as u64), inst.ty, operands)
            }
            Op::ConvertUToAccelerationStructureKHR | Op::Bitcast => {
                self.bitcast(arg(self, 0)?, ty.num)
            }
            Op::CooperativeMatrixLengthKHR => {
                Ok(self.constant(ty.num, self.ty(operands[0])?.slots as u64))
            }
            _ => match (
                self.linear(op, operands)?,
                self.integer(op, ty.num, operands)?,
            ) {
                (Some(result), _) => self.finite(result),
                (_, result) => result.ok_or_else(unsupported),
            },
        }
    }

    /// Applies `function` to each component of the operands.
    pub(super) fn apply(&mut self, function: ScalarFn, ty: Id, operands: &[Id]) -> Outcome<Val> {
        let (result, mut args) = (self.allocate(ty)?, [ZERO; 3]);
        let mut count = 0;
        while count < operands.len() && count < args.len() {
            args[count] = self.value(operands[count])?;
            count += 1;
        }
        self.map_into(result, function, &args[..count])?;
        Ok(result)
    }

    /// The result of arithmetic, undefined where it is not finite if the settings ask for that.
    #[inline]
    fn finite(&mut self, result: Val) -> Outcome<Val> {
        if self.settings.finite && result.num.is_float() {
            self.map(FINITE, &[result])
        } else {
            Ok(result)
        }
    }

    /// The part of a composite at literal indices.
    fn locate(&self, mut val: Val, indices: &[u32]) -> Outcome<Val> {
        for &index in indices {
            let part =
                self.program
                    .types
                    .part(&self.ty(val.ty)?, index, MatrixLayout::default())?;
            val = Val {
                ty: part.ty,
                ..val.part(part.slot, self.ty(part.ty)?.slots)?
            };
        }
        Ok(val)
    }

    fn shuffle(&mut self, first: Val, second: Val, components: &[u32]) -> Outcome<Val> {
        let mut parts = Vec::with_capacity(components.len());
        for &component in components {
            parts.push(match component {
                u32::MAX => self.fresh(first.num, 1)?,
                _ if component < first.count => first.at(component)?,
                _ => second.at(component - first.count)?,
            });
        }
        self.join(&parts)
    }

    fn insert_dynamic(&mut self, vector: Val, object: Val, index: Val) -> Outcome<Val> {
        let is_here: ScalarFn =
            |_, index, here, count| (index < count).then_some((index == here) as u64);
        let count = self.constant(Num::U32, vector.count as u64);
        let positions: Vec<Val> = (0..vector.count)
            .map(|at| self.constant(Num::U32, at as u64))
            .collect();
        let positions = self.join(&positions)?;
        let (chosen, objects) = (
            self.map_to(Num::Bool, is_here, &[index, positions, count])?,
            self.repeat(object, vector.count)?,
        );
        self.select(chosen, objects, vector)
    }

    /// `a || b` or `a && b`. As a selection, it is defined whenever one operand decides it.
    fn logical(&mut self, is_or: bool, a: Val, b: Val) -> Outcome<Val> {
        let decided = self.constant(Num::Bool, is_or as u64);
        let decided = if b.count == 1 {
            decided
        } else {
            self.repeat(decided, b.count)?
        };
        if is_or {
            self.select(a, decided, b)
        } else {
            self.select(a, b, decided)
        }
    }

    fn barrier(&mut self, scope: Id, semantics: Id) -> Outcome {
        let buffers = MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
        self.program.has_fences |= self.has_any(self.value(semantics)?, buffers);
        if self.known(self.value(scope)?) == Some(Scope::Subgroup as u64) {
            self.push_special(
                Family::Stage,
                Op::ControlBarrier,
                Val::default(),
                Vec::new(),
            );
        } else {
            self.emit(Step::Barrier {
                resume: self.program.starts.len() as u32,
            });
            self.new_block();
        }
        Ok(())
    }

    fn has_any(&self, semantics: Val, wanted: MemorySemantics) -> bool {
        self.known(semantics)
            .is_none_or(|bits| bits as u32 & wanted.bits() != 0)
    }

    /// Its operands become the pointer to the block, and the array's offset and stride.
    fn array_length(&mut self, inst: &Inst, operands: &[u32]) -> Outcome<Val> {
        let untyped = matches!(inst.op, Op::UntypedArrayLengthKHR) as usize;
        let pointer = self.value(operands[untyped])?;
        let block = self.ty(if untyped == 1 {
            operands[0]
        } else {
            self.pointer(pointer)?.1.element
        })?;
        let array =
            self.program
                .types
                .part(&block, operands[untyped + 1], MatrixLayout::default())?;
        let (args, result) = (
            vec![
                pointer,
                literal(array.byte),
                literal(self.ty(array.ty)?.stride),
            ],
            self.allocate(inst.ty)?,
        );
        self.push_special(Family::Stage, Op::ArrayLength, result, args);
        Ok(result)
    }

    fn special(&mut self, family: Family, inst: &Inst, operands: &[u32]) -> Outcome {
        let mut args = Vec::with_capacity(operands.len());
        for (at, &word) in operands.iter().enumerate() {
            args.push(if inst.ids.has(at) {
                self.value(word)?
            } else {
                literal(word)
            });
        }
        // These name their payload by its location.
        let by_location = match inst.op {
            Op::TraceNV | Op::TraceMotionNV => Some(StorageClass::RayPayloadKHR),
            Op::ExecuteCallableNV => Some(StorageClass::CallableDataKHR),
            _ => None,
        };
        if let (Some(class), Some(last)) = (by_location, args.last_mut()) {
            let location = self.known(*last).ok_or(Halt::Invalid)? as u32;
            let payload = self
                .payloads
                .iter()
                .find(|payload| (payload.0, payload.1) == (class, location));
            *last = self.value(
                payload
                    .ok_or(Halt::Undefined("named a payload that it lacks"))?
                    .2,
            )?;
        }
        // An atomic or a matrix access needs to know its pointer's space, which it gets as a first operand.
        if matches!(family, Family::Atomic | Family::Matrix)
            && inst.op != Op::CooperativeMatrixMulAddKHR
        {
            args.insert(0, literal(self.pointer(args[0])?.0 as u32));
        }
        let result = if inst.ty == 0 {
            Val::default()
        } else {
            self.allocate(inst.ty)?
        };
        self.push_special(family, inst.op, result, args);
        if family == Family::Atomic && !self.is_used(inst.id) {
            self.program
                .specials
                .last_mut()
                .ok_or(Halt::Invalid)?
                .is_used = false;
        }
        if inst.ty == 0 {
            Ok(())
        } else {
            self.define(inst.id, inst.ty, result)
        }
    }

    /// Whether any instruction in a function reads `id`.
    fn is_used(&mut self, id: Id) -> bool {
        let module = self.module;
        if self.used.is_empty() {
            self.used.resize(module.bound() as usize, false);
            for inst in &module.insts[module.globals().len()..] {
                let (operands, mut at) = (module.operands(inst), 0);
                while at < operands.len() {
                    if inst.ids.has(at) {
                        self.used[operands[at] as usize] = true;
                    }
                    at += 1;
                }
            }
        }
        self.used[id as usize]
    }

    pub(super) fn push_special(&mut self, family: Family, op: Op, result: Val, args: Vec<Val>) {
        let ordered = MemorySemantics::ACQUIRE
            | MemorySemantics::RELEASE
            | MemorySemantics::ACQUIRE_RELEASE
            | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        self.program.has_fences |= op == Op::MemoryBarrier
            || family == Family::Atomic
                && args
                    .get(3)
                    .is_some_and(|&semantics| self.has_any(semantics, ordered));
        self.program.may_output |= match family {
            Family::Stage => !matches!(
                op,
                Op::MemoryBarrier
                    | Op::ControlBarrier
                    | Op::ArrayLength
                    | Op::IsHelperInvocationEXT
                    | Op::ReadClockKHR
            ),
            _ => {
                family == Family::Atomic
                    || matches!(op, Op::ImageWrite | Op::CooperativeMatrixStoreKHR)
            }
        };
        self.emit(Step::Special(self.program.specials.len() as u32));
        self.program.specials.push(Special {
            family,
            op,
            result,
            args,
            is_used: true,
        });
    }
}

/// A literal, as an operand of a `Special`.
pub(super) fn literal(word: u32) -> Val {
    Val {
        slot: word,
        ..Val::default()
    }
}
