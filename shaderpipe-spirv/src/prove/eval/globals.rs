//! Where the state keeps each global variable.

use spirv::{ExecutionModel, StorageClass};

use super::Evaluator;
use super::memory::{EPOCH, Home, LOG, WORLD};
use crate::prove::declarations::{held, mark};
use crate::prove::terms::{EMPTY, Kind, NONE, STATE, Term};
use crate::table::Span;

impl Evaluator<'_> {
    /// Lays out the state that a root of this model starts with. Both modules get the same layout.
    pub(super) fn place_globals(&mut self, model: Option<ExecutionModel>) {
        use ExecutionModel::*;
        use StorageClass::*;
        let is_linked = model.is_none() || self.declared.is_linked;
        let owns_outputs =
            !is_linked && matches!(model, Some(Vertex | Fragment | TessellationEvaluation));
        let migrates = model.is_none_or(|model| {
            (RayGenerationKHR as u32..=CallableKHR as u32).contains(&(model as u32))
        });
        let changes = mark::CHANGES | mark::ALIASED | if migrates { mark::MIGRATES } else { 0 };
        let start = self.terms.leaf(Kind::Symbol, 0, 2, STATE);
        self.state.extend(&[start, EMPTY, EMPTY]);
        self.scratch.homes.clear();
        self.scratch.relaxed_slots.clear();
        self.scratch.histories.clear();
        self.scratch.histories.extend(&[EPOCH, WORLD, LOG]);
        self.terms
            .spend(self.globals.len() + self.module.functions.len() / 16);
        for number in Span::new(0, self.globals.len() as u32) {
            let global = &self.globals[number as usize];
            let is_own = match global.class {
                Some(Private) => !is_linked,
                Some(Output) => owns_outputs,
                _ => false,
            };
            let home = match global.class {
                Some(UniformConstant) => Home::Fixed(global.contents),
                _ if global.marks & mark::ORDERED != 0 || global.ty == NONE => Home::Ordered,
                _ if is_own => Home::Own(0),
                Some(Input | PushConstant | ShaderRecordBufferKHR | Uniform)
                    if global.marks & (changes | mark::BUFFER_BLOCK) == 0 =>
                {
                    Home::Fixed(global.contents)
                }
                // Blocks of workgroup memory overlap.
                Some(Workgroup) if global.marks & (mark::ALIASED | mark::BLOCK) != 0 => {
                    Home::Shared(WORLD)
                }
                Some(Workgroup | Output | Private) => {
                    // The new module cannot read what it lacks. If the old one does, that read matches nothing.
                    let slot = self.state.push(EMPTY);
                    if !matches!(global.class, Some(Workgroup)) || global.ids[1] != 0 {
                        self.scratch.histories.push(slot);
                    }
                    Home::Shared(slot)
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
        for number in Span::new(0, self.globals.len() as u32) {
            let global = &self.globals[number as usize];
            if matches!(self.scratch.homes[number], Home::Own(_)) {
                self.scratch.homes[number] = Home::Own(self.state.len());
                let (read, left) = if global.initializer == NONE {
                    (self.terms.undef(global.ty), global.contents)
                } else {
                    (global.initializer, global.initializer)
                };
                let slot = self.state.push(read);
                let marks = self.declared.entry(global.ids[self.side]).marks;
                if marks & mark::RELAXED != 0 {
                    self.scratch.relaxed_slots.push((slot, held(marks)));
                }
                if matches!(global.class, Some(Output)) {
                    self.state.push(left);
                }
            }
        }
    }

    /// Adds each output that is a value to the list being gathered, after its variable.
    pub(super) fn push_outputs(&mut self) {
        for number in Span::new(0, self.globals.len() as u32) {
            let global = &self.globals[number as usize];
            if let Home::Own(slot) = self.scratch.homes[number]
                && matches!(global.class, Some(StorageClass::Output))
            {
                self.terms.push(global.pointer);
                self.terms.push(self.state[slot + 1]);
            }
        }
    }

    /// Whether `root`, which has a slot, is an output. The next slot then holds what the invocation leaves in it. The two
    /// differ where it is unwritten: a read is undefined, but the next stage may get a default, as for a point's size.
    #[inline(always)]
    pub(super) fn is_output(&self, root: Term) -> bool {
        self.terms.is(root, Kind::Variable)
            && matches!(
                self.globals[self.terms.tag(root) as usize].class,
                Some(StorageClass::Output)
            )
    }

    /// Adds the histories to the list being gathered, the oldest part last.
    pub(super) fn push_histories(&mut self) {
        for slot in self.scratch.histories.iter().rev() {
            let history = self.terms.peel(self.state[slot], self.guard);
            self.terms.push(history);
        }
    }
}
