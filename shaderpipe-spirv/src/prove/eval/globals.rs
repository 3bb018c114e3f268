//! Where the state keeps each global variable.

use spirv::{Capability, ExecutionModel, StorageClass};

use super::Evaluator;
use super::memory::{Home, WORLD};
use crate::prove::declarations::mark;
use crate::prove::interface::has_capability;
use crate::prove::terms::{EMPTY, Kind, NONE, POINTER, STATE, Term, tag};

impl Evaluator<'_> {
    /// Lays out the state that a root of this model starts with. Both modules get the same layout.
    pub(super) fn place_globals(&mut self, model: Option<ExecutionModel>) {
        use ExecutionModel::*;
        use StorageClass::*;
        let is_linked = model.is_none() || has_capability(self.module, Capability::Linkage);
        let owns_outputs =
            !is_linked && matches!(model, Some(Vertex | Fragment | TessellationEvaluation));
        let migrates = model.is_none_or(|model| {
            (RayGenerationKHR as u32..=CallableKHR as u32).contains(&(model as u32))
        });
        let changes = mark::CHANGES | mark::ALIASED | if migrates { mark::MIGRATES } else { 0 };
        let start = self.terms.leaf(Kind::Symbol, 0, 2, STATE);
        self.state.extend([start, EMPTY, EMPTY]);
        self.scratch.homes.clear();
        self.scratch.unread.clear();
        self.terms
            .spend(self.globals.len() + self.module.functions.len() / 16);
        for (global, number) in self.globals.iter().zip(0..) {
            let is_own = match global.class {
                Some(Private) => !is_linked,
                Some(Output) => owns_outputs,
                _ => false,
            };
            let home = match global.class {
                Some(UniformConstant) => Home::Fixed(self.contents_at_start(number)),
                _ if global.marks & mark::ORDERED != 0 || global.ty == NONE => Home::Ordered,
                _ if is_own => Home::Own(0),
                Some(Input | PushConstant | ShaderRecordBufferKHR | Uniform)
                    if global.marks & (changes | mark::BUFFER_BLOCK) == 0 =>
                {
                    Home::Fixed(self.contents_at_start(number))
                }
                // Blocks of workgroup memory overlap.
                Some(Workgroup) if global.marks & (mark::ALIASED | mark::BLOCK) != 0 => {
                    Home::Shared(WORLD)
                }
                Some(Workgroup | Output | Private) => {
                    // The new module cannot read what it lacks. If the old one does, that read matches nothing.
                    if global.class == Some(Workgroup) && global.ids[1] == 0 {
                        self.scratch.unread.push(self.state.len());
                    }
                    self.state.push(EMPTY);
                    Home::Shared(self.state.len() - 1)
                }
                Some(Input | PushConstant | ShaderRecordBufferKHR | Uniform | StorageBuffer)
                | Some(CrossWorkgroup | TaskPayloadWorkgroupEXT | HitAttributeKHR)
                | Some(RayPayloadKHR | IncomingRayPayloadKHR)
                | Some(CallableDataKHR | IncomingCallableDataKHR) => Home::Shared(WORLD),
                _ => Home::Ordered,
            };
            self.scratch.homes.push(home);
        }
        self.histories = self.state.len();
        for (global, number) in self.globals.iter().zip(0..) {
            if self.scratch.homes[number as usize] == Home::Own(0) {
                self.scratch.homes[number as usize] = Home::Own(self.state.len());
                let value = match global.class {
                    _ if global.initializer != NONE => global.initializer,
                    // Whether an output is written at all can matter, as for the depth.
                    Some(Output) => self.contents_at_start(number),
                    _ => self.terms.undef(global.ty),
                };
                self.state.push(value);
            }
        }
    }

    fn contents_at_start(&mut self, number: u32) -> Term {
        let variable = self.terms.leaf(Kind::Variable, number, 0, POINTER);
        let ty = self.globals[number as usize].ty;
        self.terms.value(Kind::Op, tag::CONTENTS, ty, &[variable])
    }

    /// Adds each output that is a value to the list being gathered, after its variable.
    pub(super) fn push_outputs(&mut self) {
        for (global, number) in self.globals.iter().zip(0..) {
            if let Home::Own(slot) = self.scratch.homes[number as usize]
                && global.class == Some(StorageClass::Output)
            {
                let variable = self.terms.leaf(Kind::Variable, number, 0, POINTER);
                self.terms.push(variable);
                self.terms.push(self.state[slot]);
            }
        }
    }

    /// Adds the histories to the list being gathered, the oldest part last.
    pub(super) fn push_histories(&mut self) {
        for slot in (0..self.histories).rev() {
            if self.scratch.unread.binary_search(&slot).is_err() {
                let history = self.terms.peel(self.state[slot], self.guard);
                self.terms.push(history);
            }
        }
    }
}
