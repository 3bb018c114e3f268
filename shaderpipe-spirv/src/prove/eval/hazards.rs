//! What is undefined behaviour for some operands, noted wherever it happens, whether its result is used or not.

use spirv::{Op, StorageClass};

use super::Evaluator;
use crate::module::Id;
use crate::prove::declarations::{self, mark};
use crate::prove::terms::{Kind, NONE, POINTER, Term};

/// How much an access says of a descriptor's index. The more it says, the less it asks of that index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Uniformity {
    /// The index must be dynamically uniform.
    Required,
    /// `NonUniform` is on something that the resource came from, which most drivers accept.
    Inherited,
    /// `NonUniform` is on the resource, or no descriptor is indexed.
    Free,
}

/// Something that is undefined behaviour for some values, so that the new module may do it only where the old one does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hazard {
    /// An index, a divisor, an address or a descriptor.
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

impl Evaluator<'_> {
    #[inline(always)]
    pub(super) fn note_branch(&mut self, condition: Term, label: Id) {
        if matches!(self.terms.kind(condition), Kind::Branch) {
            self.out.branches.push((condition, self.guard, label));
        }
    }

    pub(super) fn note_hazard(
        &mut self,
        subject: Term,
        limit: Term,
        uniformity: Uniformity,
        id: Id,
    ) {
        let hazard = Hazard {
            subject,
            limit,
            scope: self.scope,
            guard: self.guard,
            uniformity,
            time: self.loops.len() as u32,
            id,
        };
        let is_repeat = |other: &Hazard| Hazard { id, ..*other } == hazard;
        if !self.out.hazards.iter().rev().take(4).any(is_repeat) {
            self.out.hazards.push(hazard);
        }
    }

    /// Notes the indices of an access, through the pointer `operand`, that may be out of bounds or not uniform.
    pub(super) fn note_indices(&mut self, root: Term, path: &[Term], operand: Id, id: Id) {
        use StorageClass::{StorageBuffer, Uniform, UniformConstant};
        let (node, mut ty) = (self.terms.node(root), self.root_type(root));
        if matches!(node.kind, Kind::Deref) {
            let uniformity = match declarations::class_of(self.module, operand) {
                Some(Uniform | StorageBuffer | UniformConstant) => self.uniformity(operand, 0),
                _ => Uniformity::Free,
            };
            self.note_hazard(root, NONE, uniformity, id);
        }
        let mut at = 0;
        while at < path.len() {
            let index = path[at];
            let class = match node.kind {
                Kind::Variable if at == 0 && !self.terms.is_type(ty, Op::TypeStruct) => {
                    self.globals[node.tag as usize].class
                }
                _ => None,
            };
            if matches!(class, Some(Uniform | StorageBuffer | UniformConstant)) {
                // An image or a sampler is accessed where it is used, not where it is loaded.
                let uniformity =
                    if class == Some(UniformConstant) || self.terms.bits(index).is_some() {
                        Uniformity::Free
                    } else {
                        self.uniformity(operand, 0)
                    };
                self.note_hazard(index, root, uniformity, id);
            } else if self.terms.position(ty, index).is_none() {
                let mut limit = self.terms.length(ty);
                if limit == NONE {
                    limit = root;
                    for &outer in &path[..at] {
                        limit = self.terms.make(Kind::At, 0, POINTER, &[limit, outer]);
                    }
                }
                self.note_hazard(index, limit, Uniformity::Free, id);
            }
            ty = self.terms.part_type(ty, index);
            at += 1;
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
                FunctionParameter => match self.scratch.arguments.iter().rfind(|it| it.0 == id) {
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
