//! The decorations of each id: as marks that evaluation asks about, and in full, as terms.

use spirv::{BuiltIn, Decoration, Op};

use super::{Declarations, part_of};
use crate::module::{Id, Inst, Module};
use crate::prove::terms::{Kind, NONE, Term, Terms, relaxed};

/// What an id's decorations say, as far as evaluation asks.
pub mod mark {
    pub const RELAXED: u32 = 1;
    pub const PRECISE: u32 = 1 << 1;
    pub const NON_UNIFORM: u32 = 1 << 2;
    /// Volatile or coherent. Of a type: some member is, at any depth.
    pub const ORDERED: u32 = 1 << 3;
    pub const ALIASED: u32 = 1 << 4;
    pub const RESTRICT: u32 = 1 << 5;
    /// Of a type: it is a block, or an array of them.
    pub const BLOCK: u32 = 1 << 6;
    pub const BUFFER_BLOCK: u32 = 1 << 7;
    pub const INVARIANT: u32 = 1 << 8;
    /// A built-in that an effect may change.
    pub const CHANGES: u32 = 1 << 9;
    /// A built-in that may change when a ray tracing stage is resumed in another subgroup.
    pub const MIGRATES: u32 = 1 << 10;
    /// Any decoration that the other marks do not tell in full.
    pub const OTHER: u32 = 1 << 11;
    /// An input that neighbouring invocations may well share.
    pub const UNIFORM: u32 = 1 << 12;
    /// An input that acts by being there: it turns sample shading on, or is passed through.
    pub const ACTS_UNREAD: u32 = 1 << 13;
    /// With `RELAXED`: what is relaxed is signed integers.
    pub const SIGNED: u32 = 1 << 14;
    /// Of a type: some member has relaxed precision, at any depth.
    pub const RELAXED_MEMBER: u32 = 1 << 15;
    /// An `OpUndef`, or a constant that is made of one, so that each use may find another value.
    pub const UNDEFINED: u32 = 1 << 16;
    /// A promise that a value does not wrap or is uniform, which need not hold on another path.
    pub const PROMISE: u32 = 1 << 17;
    /// It is imported or exported.
    pub const LINKED: u32 = 1 << 18;
}

/// How an id with these marks, `RELAXED` among them, holds its value.
pub fn held(marks: u32) -> u32 {
    if marks & mark::SIGNED != 0 {
        relaxed::SIGNED
    } else {
        0
    }
}

/// And how it computes it.
pub fn computed(marks: u32) -> u32 {
    held(marks) | relaxed::COMPUTED
}

/// `mark::SIGNED` if the type `ty` is made of signed integers or points to them, and otherwise zero.
fn sign_of(module: &Module, mut ty: Id) -> u32 {
    let mut is_behind_pointer = false;
    while let Some(def) = module.def(ty) {
        ty = match (def.op, module.operands(def)) {
            (Op::TypeInt, &[_, 1]) => return mark::SIGNED,
            (Op::TypeVector | Op::TypeVectorIdEXT | Op::TypeArray, &[element, _]) => element,
            (Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV, &[element, ..]) => element,
            (Op::TypePointer, &[_, pointee]) if !is_behind_pointer => {
                is_behind_pointer = true;
                pointee
            }
            _ => break,
        };
    }
    0
}

/// The type of what `RelaxedPrecision` on `id` relaxes. For a comparison, that is its operands.
fn relaxed_type(module: &Module, id: Id) -> Id {
    let comparisons = Op::IEqual as u16..=Op::SLessThanEqual as u16;
    match module.def(id) {
        Some(def) if comparisons.contains(&def.opcode) => module.type_of(module.operands(def)[0]),
        def => def.map_or(0, |def| def.ty),
    }
}

/// The member of a decoration that is on the id itself.
pub const WHOLE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct Decorated {
    member: u32,
    /// The decoration and its operands, among the module's words.
    start: u32,
    len: u16,
    has_ids: bool,
    next: u32,
}

impl Decorated {
    fn words(self, module: &[u32]) -> &[u32] {
        &module[self.start as usize..][..self.len as usize]
    }
}

impl Declarations {
    /// Reads an instruction whose decoration follows `skipped` operands. `words` are the module's.
    #[inline(always)]
    pub(super) fn read_decoration(
        &mut self,
        module: &Module,
        words: &[u32],
        inst: &Inst,
        skipped: u16,
    ) {
        let start = inst.start as usize;
        let decoration = Decorated {
            member: if skipped == 2 {
                words[start + 1]
            } else {
                WHOLE
            },
            start: inst.start + skipped as u32,
            len: inst.len - skipped,
            has_ids: matches!(inst.op, Op::DecorateId | Op::MemberDecorateIdEXT),
            next: 0,
        };
        self.decorate(module, words, words[start], decoration);
    }

    pub(super) fn apply_group(&mut self, module: &Module, inst: &Inst) {
        let operands = module.operands(inst);
        let group: Vec<Decorated> = self.list(operands[0]).collect();
        for target in operands[1..].chunks(1 + (inst.op == Op::GroupMemberDecorate) as usize) {
            for &decoration in &group {
                let member = target.get(1).copied().unwrap_or(decoration.member);
                let decoration = Decorated {
                    member,
                    ..decoration
                };
                self.decorate(module, &module.words, target[0], decoration);
            }
        }
    }

    fn decorate(&mut self, module: &Module, words: &[u32], target: Id, decoration: Decorated) {
        let (start, entry) = (decoration.start as usize, &self.entries[target]);
        let decoration = Decorated {
            next: entry.first,
            ..decoration
        };
        // Most decorations only give a place.
        let is_place = words[start] >= Decoration::Location as u32
            && words[start] <= Decoration::Offset as u32;
        let marks = if is_place {
            Some(mark::OTHER)
        } else {
            self.marks_of(module, target, decoration)
        };
        if let Some(marks) = marks {
            let link = self.decorations.push(decoration) + 1;
            let entry = &mut self.entries[target];
            (entry.first, entry.marks) = (link, entry.marks | marks);
            self.all_marks |= marks;
        }
    }

    /// `None` for a decoration that means nothing.
    fn marks_of(&mut self, module: &Module, target: Id, decoration: Decorated) -> Option<u32> {
        use Decoration::*;
        let (words, start): (&[u32], _) = (&module.words, decoration.start as usize);
        Some(match Decoration::from_u32(words[start]) {
            // Only reflection reads these.
            Some(UserSemantic | UserTypeGOOGLE | CounterBuffer) => return None,
            Some(LinkageAttributes) => mark::LINKED | mark::OTHER,
            Some(Volatile | Coherent) => mark::ORDERED | mark::OTHER,
            Some(Invariant) => mark::INVARIANT | mark::OTHER,
            Some(RelaxedPrecision) if decoration.member == WHOLE => {
                mark::RELAXED | sign_of(module, relaxed_type(module, target))
            }
            Some(RelaxedPrecision) => mark::RELAXED_MEMBER | mark::OTHER,
            Some(Sample | PassthroughNV) => mark::ACTS_UNREAD | mark::OTHER,
            Some(NoContraction) => mark::PRECISE,
            Some(Flat | Patch) => mark::UNIFORM | mark::OTHER,
            Some(NoSignedWrap | NoUnsignedWrap | Uniform | UniformId) => {
                mark::PROMISE | mark::OTHER
            }
            Some(NonUniform) => mark::NON_UNIFORM,
            Some(Aliased | AliasedPointer) => mark::ALIASED,
            Some(Restrict | RestrictPointer) => mark::RESTRICT,
            Some(Block) => mark::BLOCK,
            Some(BufferBlock) => mark::BLOCK | mark::BUFFER_BLOCK,
            Some(BuiltIn) => self.built_in(target, words[start + 1]) | mark::OTHER,
            _ => mark::OTHER,
        })
    }

    fn built_in(&mut self, target: Id, built_in: u32) -> u32 {
        use BuiltIn::*;
        match BuiltIn::from_u32(built_in) {
            Some(WorkgroupSize) => {
                self.workgroup_size = target;
                0
            }
            Some(
                WorkgroupId | NumWorkgroups | NumSubgroups | SubgroupId | FrontFacing | DrawIndex
                | BaseVertex | BaseInstance | ViewIndex | DeviceIndex,
            ) => mark::UNIFORM,
            Some(SampleId | SamplePosition) => mark::ACTS_UNREAD,
            Some(SubgroupSize) => mark::UNIFORM | mark::MIGRATES,
            Some(HelperInvocation | RayTmaxKHR) => mark::CHANGES,
            Some(
                SubgroupLocalInvocationId
                | SubgroupEqMask
                | SubgroupGeMask
                | SubgroupGtMask
                | SubgroupLeMask
                | SubgroupLtMask
                | SMIDNV
                | WarpIDNV,
            ) => mark::MIGRATES,
            _ => 0,
        }
    }

    fn list(&self, id: Id) -> impl Iterator<Item = Decorated> {
        let at = |link: u32| link.checked_sub(1).map(|at| self.decorations[at]);
        std::iter::successors(at(self.entry(id).first), move |found| at(found.next))
    }

    /// Each decoration of `id`: its member or `WHOLE`, and its words.
    pub fn decorations<'a>(
        &'a self,
        module: &'a Module,
        id: Id,
    ) -> impl Iterator<Item = (u32, &'a [u32])> {
        self.list(id)
            .map(|found| (found.member, found.words(&module.words)))
    }

    /// The operands of a decoration of `id` itself.
    pub fn find<'a>(&'a self, module: &'a Module, id: Id, wanted: Decoration) -> Option<&'a [u32]> {
        self.decorations(module, id)
            .find(|&(member, words)| member == WHOLE && words[0] == wanted as u32)
            .map(|(_, words)| &words[1..])
    }

    /// How the member `at` of the struct `ty` holds its value, if that is at relaxed precision.
    pub fn relaxed_member(&self, module: &Module, ty: Id, at: u32) -> Option<u32> {
        let wanted = (at, &[Decoration::RelaxedPrecision as u32][..]);
        self.decorations(module, ty).find(|&it| it == wanted)?;
        Some(held(sign_of(module, part_of(module, ty, at))))
    }

    /// `value` as the members of its type `ty` hold it.
    pub fn relax_members(&self, terms: &mut Terms, module: &Module, ty: Id, value: Term) -> Term {
        if self.entry(ty).marks & mark::RELAXED_MEMBER == 0 || terms.kind(value) == Kind::Undef {
            return value;
        } else if !terms.is_small(terms.ty(value)) {
            return terms.give_up("unsupported decoration");
        }
        terms.tabulate(terms.ty(value), |terms, at| {
            let part = terms.part(value, at);
            match self.relaxed_member(module, ty, at) {
                Some(how) => terms.relax(part, how),
                None => self.relax_members(terms, module, part_of(module, ty, at), part),
            }
        })
    }

    /// The list that began at `mark` and the decorations of `id`, in one order, as a term.
    #[inline(always)]
    pub(super) fn with_decorations(
        &mut self,
        terms: &mut Terms,
        module: &Module,
        id: Id,
        mark: u32,
    ) -> Term {
        let before = terms.mark() - mark;
        if self.entry(id).first != 0 {
            self.push_decorations(terms, &module.words, id);
        }
        terms.finish(Kind::Words, before, NONE, mark)
    }

    fn push_decorations(&mut self, terms: &mut Terms, words: &[u32], id: Id) {
        self.sorted.clear();
        let mut link = self.entry(id).first;
        while link != 0 {
            let found = &self.decorations[link - 1];
            let key = found.member << 16 | words[found.start as usize] & 0xFFFF;
            // Front ends write them nearly in order, and the list has them backwards.
            self.sorted.push(!((key as u64) << 32 | link as u64));
            link = found.next;
        }
        self.sorted.sort();
        let mut previous = None;
        for entry in self.sorted.iter() {
            let (key, found) = (entry >> 32, self.decorations[!entry as u32 - 1]);
            if matches!(previous, Some((same, other)) if same == key && found.words(words) == Decorated::words(other, words))
            {
                continue;
            }
            previous = Some((key, found));
            terms.push(Term(found.member << 16 | found.len as u32));
            let (start, mut at) = (found.start as usize, 0);
            while at < found.len as usize {
                let word = words[start + at];
                let part = if found.has_ids && at != 0 {
                    self.known(terms, word)
                } else {
                    Term(word)
                };
                terms.push(part);
                at += 1;
            }
        }
    }

    /// All the decorations of `id`, as a term.
    pub fn decoration_term(&mut self, terms: &mut Terms, module: &Module, id: Id) -> Term {
        self.with_decorations(terms, module, id, terms.mark())
    }
}
