//! Commands to the pipeline around a shader, and the outputs at its end. A command is recorded with its operands, and
//! what it gives back is an input.

use spirv::{Op, StorageClass as Class};

use super::access::WILD_STORE;
use super::{Read, Record, Run};
use crate::interp::code::{Halt, Outcome, Output, Space, Special, Val, slots_at};
use crate::interp::inputs::key;
use crate::interp::interface::{Leaf, Place};
use crate::interp::number::{Num, mix};
use crate::interp::registers::each_lane;

impl Run<'_> {
    pub(super) fn stage(&mut self, special: &Special) -> Outcome {
        let active = self.wave.registers.active;
        match special.op {
            Op::MemoryBarrier | Op::ControlBarrier => self.machine.memory.publish(),
            Op::DemoteToHelperInvocation => self.wave.discarded |= active,
            Op::Kill | Op::TerminateInvocation => {
                self.wave.discarded |= active;
                self.wave.alive &= !active;
            }
            _ => each_lane!(lane in active => { self.stage_lane(special, lane)? }),
        }
        Ok(())
    }

    fn stage_lane(&mut self, special: &Special, lane: usize) -> Outcome {
        let (args, inputs) = (special.args.as_slice(), self.setting.inputs);
        let result = match special.op {
            Op::IsHelperInvocationEXT => Some(self.wave.discarded >> lane & 1),
            // The clock stands still, since the number of reads may change.
            Op::ReadClockKHR => Some(inputs.word(34)),
            Op::ArrayLength => self.array_length(special, lane),
            Op::ExtInst if self.wave.discarded >> lane & 1 != 0 => None,
            Op::EmitVertex | Op::EmitStreamVertex => return self.emit_vertex(special.arg(0), lane),
            Op::EndPrimitive => {
                return self
                    .command(
                        Op::EndStreamPrimitive,
                        &[Val {
                            count: 1,
                            ..Val::default()
                        }],
                        lane,
                    )
                    .map(drop);
            }
            Op::TraceRayKHR | Op::TraceNV => return self.trace(Op::TraceRayKHR, args, lane),
            Op::TraceRayMotionNV | Op::TraceMotionNV => {
                return self.trace(Op::TraceRayMotionNV, args, lane);
            }
            Op::ExecuteCallableKHR | Op::ExecuteCallableNV => {
                return self.trace(Op::ExecuteCallableKHR, args, lane);
            }
            Op::ReportIntersectionKHR => {
                let event = self.command(special.op, args, lane)?;
                self.record_outputs(lane, event, |output| output.class == Class::HitAttributeKHR)?;
                Some(inputs.word(mix(35, event as u64)))
            }
            Op::IgnoreIntersectionKHR | Op::IgnoreIntersectionNV => {
                return self.end(Op::IgnoreIntersectionKHR, &[], lane);
            }
            Op::TerminateRayKHR | Op::TerminateRayNV => {
                return self.end(Op::TerminateRayKHR, &[], lane);
            }
            // The payload is among the workgroup's outputs.
            Op::EmitMeshTasksEXT => return self.end(special.op, &args[..3], lane),
            op => return self.command(op, args, lane).map(drop),
        };
        for index in 0..special.result.count {
            self.wave.registers.put(special.result, index, lane, result);
        }
        Ok(())
    }

    /// Accesses are not held to a seeded length, so that shaders which take sizes from elsewhere still run.
    fn array_length(&self, special: &Special, lane: usize) -> Option<u64> {
        let block = self.wave.registers.component(special.arg(0), 0, lane)?;
        let seeded = |word: u64| 1 + word % if word >> 63 == 0 { 8 } else { 80 };
        let length = key::array_length(self.resources.key(block).0);
        Some(self.setting.inputs.chosen(length, seeded))
    }

    /// Records a command and its operands, and gives its number.
    fn command(&mut self, op: Op, args: &[Val], lane: usize) -> Outcome<u32> {
        let event = self.wave.events[lane];
        self.wave.events[lane] += 1;
        self.record(
            lane,
            event,
            Leaf::unnamed(Place::Command, Num::U32),
            Some(op as u64),
        )?;
        for (operand, &arg) in (0..).zip(args) {
            for component in 0..arg.count {
                let value = self.wave.registers.component(arg, component, lane);
                self.record(
                    lane,
                    event,
                    Leaf::unnamed(Place::Operand { operand, component }, arg.num),
                    value,
                )?;
            }
        }
        Ok(event)
    }

    fn end(&mut self, op: Op, args: &[Val], lane: usize) -> Outcome {
        self.wave.alive &= !(1 << lane);
        self.command(op, args, lane).map(drop)
    }

    fn emit_vertex(&mut self, stream: Val, lane: usize) -> Outcome {
        // The first slot holds zero, which is the stream that `OpEmitVertex` means.
        let stream = Val { count: 1, ..stream };
        let number = self.wave.registers.component(stream, 0, lane);
        let event = self.command(Op::EmitStreamVertex, &[stream], lane)?;
        self.record_outputs(lane, event, |output| Some(output.stream as u64) == number)?;
        for output in self
            .program
            .outputs
            .iter()
            .filter(|output| output.space == Space::Registers)
        {
            (0..output.leaves.len() as u32)
                .for_each(|index| self.wave.registers.set(output.first + index, lane, None));
        }
        Ok(())
    }

    /// Calls another shader with a payload, which is the last operand. What comes back in it is seeded.
    fn trace(&mut self, op: Op, args: &[Val], lane: usize) -> Outcome {
        let (&pointer, args) = args.split_last().ok_or(Halt::Invalid)?;
        let event = self.command(op, args, lane)?;
        let types = &self.program.types;
        let (ty, registers) = (types.get(pointer.ty).element, &self.wave.registers);
        let address = registers.component(pointer, 0, lane).ok_or(WILD_STORE)?;
        let first =
            slots_at(address, types.get(ty).slots, registers.slots.len()).ok_or(WILD_STORE)?;
        let mut fields = Vec::new();
        types.fields(ty, 0, Default::default(), &mut fields);
        for (index, (_, num)) in (0..).zip(fields) {
            let place = Place::Payload {
                class: Class::RayPayloadKHR as u32,
                index,
            };
            let leaf = Leaf {
                ty,
                offset: index,
                ..Leaf::unnamed(place, num)
            };
            self.record(
                lane,
                event,
                leaf,
                self.wave.registers.get(first + index, lane),
            )?;
            let value = self
                .setting
                .inputs
                .value(mix(place.key(), event as u64), num, false);
            self.note(Read::Stage {
                leaf,
                invocation: self.invocation(lane),
                value,
            });
            self.wave.registers.set(first + index, lane, Some(value));
        }
        Ok(())
    }

    fn record_outputs(
        &mut self,
        lane: usize,
        event: u32,
        wanted: impl Fn(&Output) -> bool,
    ) -> Outcome {
        for output in self
            .program
            .outputs
            .iter()
            .filter(|output| output.space == Space::Registers && wanted(output))
        {
            for (slot, &leaf) in (output.first..).zip(&output.leaves) {
                let value = self.wave.registers.get(slot, lane);
                if value.is_none() && self.machine.checker.is_some() {
                    self.watch_output(output, slot, leaf, lane);
                }
                self.record(lane, event, leaf, value)?;
            }
        }
        Ok(())
    }

    /// Records what each lane leaves behind.
    pub(super) fn finish(&mut self) -> Outcome {
        let emits = self.program.model == spirv::ExecutionModel::Geometry;
        each_lane!(lane in self.wave.registers.all() & !self.wave.lost => {
            if self.wave.discarded >> lane & 1 != 0 {
                self.record(lane, Record::END, Leaf::unnamed(Place::Command, Num::U32), Some(Op::Kill as u64))?;
            } else if !emits {
                self.record_outputs(lane, Record::END, |output| output.class != Class::HitAttributeKHR)?;
            }
        });
        Ok(())
    }
}
