//! What is undefined behaviour for some operands, noted wherever it happens, whether its result is used or not.

use spirv::{Decoration, FunctionControl, LoopControl, Op, StorageClass};

use super::Evaluator;
use super::memory::{EPOCH, WORLD};
use crate::module::{Id, Inst};
use crate::prove::declarations::{self, mark};
use crate::prove::terms::{FALSE, Kind, NONE, POINTER, Term, tag};
use crate::table::Span;

/// How much an access says of a descriptor's index. The more it says, the less it asks of that index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Uniformity {
    /// The index must be dynamically uniform, as it must in any array of push constants too.
    Required,
    /// `NonUniform` is on something that the resource came from, which most drivers accept.
    Inherited,
    /// `NonUniform` is on the resource, or no descriptor is indexed.
    Free,
}

/// Something that is undefined behaviour for some values, so that the new module may do it only where the old one does.
#[derive(Clone, Copy, Debug)]
pub struct Hazard {
    /// An index, a divisor, an address, a descriptor, or a promise to the driver.
    pub subject: Term,
    /// What bounds the subject.
    pub limit: Term,
    pub scope: u32,
    pub guard: Term,
    pub uniformity: Uniformity,
    /// How many loops had begun.
    pub time: u32,
    /// The result, or else the block.
    pub id: Id,
}

/// A branch, which is undefined behaviour if its condition is undefined.
#[derive(Clone, Copy)]
pub struct Decision {
    pub condition: Term,
    pub guard: Term,
    pub scope: u32,
    /// How many loops had begun.
    pub time: u32,
    pub label: Id,
}

impl Evaluator<'_> {
    #[inline(always)]
    pub(super) fn note_branch(&mut self, condition: Term, label: Id) {
        if matches!(self.terms.kind(condition), Kind::Branch) {
            self.out.branches.push(Decision {
                condition,
                guard: self.guard,
                scope: self.scope,
                time: self.loops.len(),
                label,
            });
        }
    }

    /// What an `OpLoopMerge` asserts of the trips of its loop, or `NONE`.
    pub(super) fn assertions(&mut self, merge: &Inst) -> Term {
        const HINTS: u32 = LoopControl::UNROLL.bits() | LoopControl::DONT_UNROLL.bits();
        match self.operands(merge) {
            [_, _, control, numbers @ ..] if control & !HINTS != 0 => {
                self.terms.words(&[&[control & !HINTS], numbers].concat())
            }
            _ => NONE,
        }
    }

    /// Notes the assertions of a loop that has no back edge. Those of any other are checked as loops are paired.
    pub(super) fn note_assertions(&mut self, merge: &Inst, label: Id) {
        let (assertions, order) = (self.assertions(merge), &self.scratch.order);
        if assertions != NONE && order.place(order.position(label)).merge == 0 {
            self.note_hazard(assertions, NONE, Uniformity::Free, label);
        }
    }

    /// The bits with which `function` promises not to write or read memory.
    pub(super) fn purity(&self, function: Id) -> u32 {
        const PURITY: u32 = FunctionControl::PURE.bits() | FunctionControl::CONST.bits();
        match self.module.def(function) {
            Some(def) => self.word(def, 0) & PURITY,
            None => 0,
        }
    }

    /// Notes that a call of `function` has returned `result`, if that function promises anything.
    pub(super) fn note_purity(&mut self, function: Id, result: Term, id: Id) {
        let purity = self.purity(function);
        if purity != 0 && self.guard != FALSE {
            let parts = [
                self.terms.literal(purity),
                result,
                self.state[EPOCH],
                self.state[WORLD],
            ];
            let promise = self.terms.make(Kind::Op, tag::PROMISE, NONE, &parts);
            self.note_hazard(promise, NONE, Uniformity::Free, id);
        }
    }

    /// Notes that a variable or a parameter promises that nothing else reaches the memory behind `pointer`.
    pub(super) fn note_restricted(&mut self, mut pointer: Term, id: Id) {
        if self.terms.kind(pointer) == Kind::Local {
            pointer = self.state[self.terms.tag(pointer)];
            if self.terms.ty(pointer) != POINTER {
                return;
            }
        }
        let limit = self.terms.literal(Decoration::Restrict as u32);
        self.note_hazard(pointer, limit, Uniformity::Free, id);
    }

    pub(super) fn note_hazard(
        &mut self,
        subject: Term,
        limit: Term,
        uniformity: Uniformity,
        id: Id,
    ) {
        let (guard, scope, time, hazards) = (
            self.guard,
            self.scope,
            self.loops.len(),
            &mut self.out.hazards,
        );
        let count = hazards.len();
        for at in Span::new(count.saturating_sub(4), count) {
            let other = &hazards[at];
            if other.subject.0 == subject.0
                && other.limit == limit
                && other.guard == guard
                && (other.scope, other.time, other.uniformity) == (scope, time, uniformity)
            {
                return;
            }
        }
        hazards.push(Hazard {
            subject,
            limit,
            scope,
            guard,
            uniformity,
            time,
            id,
        });
    }

    /// Notes the indices of the access at hand, through the pointer `operand`, that may be out of bounds or not uniform.
    pub(super) fn note_indices(&mut self, root: Term, operand: Id, id: Id) {
        use StorageClass::{PushConstant, StorageBuffer, Uniform, UniformConstant};
        let (node, mut ty) = (self.terms.node(root), self.root_type(root));
        if matches!(node.kind, Kind::Deref) {
            let uniformity = match declarations::class_of(self.module, operand) {
                Some(Uniform | StorageBuffer | UniformConstant) => self.uniformity(operand, 0),
                _ => Uniformity::Free,
            };
            self.note_hazard(root, NONE, uniformity, id);
        }
        let is_pushed = matches!(node.kind, Kind::Variable)
            && matches!(self.globals[node.tag as usize].class, Some(PushConstant));
        let mut at = 0;
        while at < self.scratch.path.len() {
            let index = self.scratch.path[at];
            let class = match node.kind {
                Kind::Variable if at == 0 && !self.terms.is_type(ty, Op::TypeStruct) => {
                    self.globals[node.tag as usize].class
                }
                _ => None,
            };
            if matches!(class, Some(Uniform | StorageBuffer | UniformConstant)) {
                // An image or a sampler is accessed where it is used, not where it is loaded.
                let uniformity = if matches!(class, Some(UniformConstant))
                    || self.terms.is(index, Kind::Constant)
                {
                    Uniformity::Free
                } else {
                    self.uniformity(operand, 0)
                };
                self.note_hazard(index, root, uniformity, id);
            } else if !self.terms.is_in_bounds(ty, index) {
                let mut limit = self.terms.length(ty);
                if limit == NONE {
                    limit = root;
                    for outer in self.scratch.path.iter_run(0, at) {
                        limit = self.terms.pair(Kind::At, 0, POINTER, limit, outer);
                    }
                }
                self.note_hazard(index, limit, Uniformity::Free, id);
            }
            if is_pushed
                && self.terms.is_type(ty, Op::TypeArray)
                && !self.terms.is(index, Kind::Constant)
            {
                self.note_hazard(index, root, Uniformity::Required, id);
            }
            at += 1;
            if at < self.scratch.path.len() {
                ty = self.terms.part_type(ty, index);
            }
        }
    }

    /// How `NonUniform` reaches the resource `id`. Of an `OpSampledImage`, only the operand `half` counts.
    pub(super) fn uniformity(&mut self, id: Id, half: usize) -> Uniformity {
        use Op::*;
        let is_marked = |id: Id| self.declared.entry(id).marks & mark::NON_UNIFORM != 0;
        if is_marked(id) {
            return Uniformity::Free;
        } else if self.declared.all_marks & mark::NON_UNIFORM == 0 {
            return Uniformity::Required;
        }
        let mut pending = vec![(id, half)];
        while let Some((id, half)) = pending.pop()
            && !self.terms.has_failed()
        {
            self.terms.spend(1);
            if is_marked(id) {
                return Uniformity::Inherited;
            }
            let Some(def) = self.module.def(id) else {
                continue;
            };
            let operands = self.module.operands(def);
            let sources = match def.op {
                AccessChain | InBoundsAccessChain => &operands[..operands.len().min(2)],
                SampledImage => &operands[half..=half],
                CopyObject | Load | Image | ImageTexelPointer | Bitcast => &operands[..1],
                FunctionParameter => match self
                    .scratch
                    .arguments
                    .as_slice()
                    .iter()
                    .rfind(|it| it.0 == id)
                {
                    Some(argument) => std::slice::from_ref(&argument.1),
                    None => &[],
                },
                _ => &[],
            };
            let half = if def.op == SampledImage { 0 } else { half };
            pending.extend(sources.iter().map(|&source| (source, half)));
        }
        Uniformity::Required
    }
}
