//! What one module declares, as terms: its types, constants, decorations and global variables.

use spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::terms::{BOOL, FALSE, Kind, NONE, POINTER, TRUE, Term, Terms, relaxed};
use crate::module::{Id, Inst, Module};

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
    /// An input that turns sample shading on by being there.
    pub const PER_SAMPLE: u32 = 1 << 13;
    /// With `RELAXED`: what is relaxed is signed integers.
    pub const SIGNED: u32 = 1 << 14;
    /// Of a type: some member has relaxed precision, at any depth.
    pub const RELAXED_MEMBER: u32 = 1 << 15;
    /// An `OpUndef`, or a constant that is made of one, so that each use may find another value.
    pub const UNDEFINED: u32 = 1 << 16;
    /// A promise that a value does not wrap or is uniform, which need not hold on another path.
    pub const PROMISE: u32 = 1 << 17;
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
pub fn sign_of(module: &Module, mut ty: Id) -> u32 {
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

pub const UNKNOWN_DECLARATION: &str = "unsupported declaration";

/// The member of a decoration that is on the id itself.
pub const WHOLE: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
pub struct Entry {
    /// A value's term, or a type's.
    pub term: Term,
    /// A type exactly as it is declared, with its signedness and decorations.
    pub layout: Term,
    /// One more than the place of its first decoration.
    first: u32,
    pub marks: u32,
}

#[derive(Clone, Copy)]
struct Decorated {
    member: u32,
    /// The decoration and its operands, among the module's words.
    start: u32,
    len: u16,
    has_ids: bool,
    next: u32,
}

#[derive(Clone, Copy)]
pub struct Variable {
    pub id: Id,
    pub class: u32,
    /// The type that it holds, or zero if it is untyped.
    pub pointee: Id,
    pub initializer: Term,
    /// All that the outside can tell of it.
    pub key: Term,
}

#[derive(Default)]
pub struct Declarations {
    entries: Vec<Entry>,
    decorations: Vec<Decorated>,
    pub variables: Vec<Variable>,
    /// Each specialization constant's id and default.
    pub defaults: Vec<(Term, Term)>,
    /// The constant that is the `WorkgroupSize`, or zero.
    pub workgroup_size: Id,
    /// The marks of all ids together.
    pub all_marks: u32,
    sorted: Vec<Decorated>,
    words: Vec<u32>,
}

impl Declarations {
    #[inline(always)]
    pub fn entry(&self, id: Id) -> Entry {
        let entries: &[Entry] = &self.entries;
        entries[id as usize]
    }

    #[inline(always)]
    pub fn term(&self, id: Id) -> Term {
        self.entry(id).term
    }

    #[inline(always)]
    pub fn set(&mut self, id: Id, term: Term) {
        let entries: &mut [Entry] = &mut self.entries;
        entries[id as usize].term = term;
    }

    pub fn mark(&mut self, id: Id, marks: u32) {
        self.entries[id as usize].marks |= marks;
    }

    /// Reads the decorations, which say how the rest must be read.
    pub fn read_decorations(&mut self, module: &Module) {
        self.entries.clear();
        self.entries
            .resize(module.bound() as usize, Entry::default());
        self.decorations.clear();
        (self.workgroup_size, self.all_marks) = (0, 0);
        for inst in module.globals() {
            let skipped = match inst.op {
                Op::Decorate | Op::DecorateId | Op::DecorateString => 1,
                Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT => 2,
                Op::GroupDecorate | Op::GroupMemberDecorate => {
                    self.apply_group(module, inst);
                    continue;
                }
                _ => continue,
            };
            let operands = module.operands(inst);
            let decoration = Decorated {
                member: if skipped == 2 { operands[1] } else { WHOLE },
                start: inst.start + skipped as u32,
                len: inst.len - skipped,
                has_ids: matches!(inst.op, Op::DecorateId | Op::MemberDecorateIdEXT),
                next: 0,
            };
            self.decorate(module, operands[0], decoration);
        }
    }

    fn apply_group(&mut self, module: &Module, inst: &Inst) {
        let operands = module.operands(inst);
        let group: Vec<Decorated> = self.list(operands[0]).collect();
        for target in operands[1..].chunks(1 + (inst.op == Op::GroupMemberDecorate) as usize) {
            for &decoration in &group {
                let member = target.get(1).copied().unwrap_or(decoration.member);
                let decoration = Decorated {
                    member,
                    ..decoration
                };
                self.decorate(module, target[0], decoration);
            }
        }
    }

    fn decorate(&mut self, module: &Module, target: Id, decoration: Decorated) {
        use Decoration::*;
        let words = &module.words[decoration.start as usize..];
        let marks = match Decoration::from_u32(words[0]) {
            // Only reflection reads these.
            Some(UserSemantic | UserTypeGOOGLE | CounterBuffer) => return,
            Some(Volatile | Coherent) => mark::ORDERED | mark::OTHER,
            Some(Invariant) => mark::INVARIANT | mark::OTHER,
            Some(RelaxedPrecision) if decoration.member == WHOLE => {
                mark::RELAXED | sign_of(module, relaxed_type(module, target))
            }
            Some(RelaxedPrecision) => mark::RELAXED_MEMBER | mark::OTHER,
            Some(Sample) => mark::PER_SAMPLE | mark::OTHER,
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
            Some(BuiltIn) => self.built_in(target, words[1]) | mark::OTHER,
            _ => mark::OTHER,
        };
        let entry = &mut self.entries[target as usize];
        self.decorations.push(Decorated {
            next: entry.first,
            ..decoration
        });
        entry.first = self.decorations.len() as u32;
        entry.marks |= marks;
        self.all_marks |= marks;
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
            Some(SampleId | SamplePosition) => mark::PER_SAMPLE,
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
        let at = |link: u32| link.checked_sub(1).map(|at| self.decorations[at as usize]);
        std::iter::successors(at(self.entry(id).first), move |found| at(found.next))
    }

    /// Each decoration of `id`: its member or `WHOLE`, and its words.
    pub fn decorations<'a>(
        &'a self,
        module: &'a Module,
        id: Id,
    ) -> impl Iterator<Item = (u32, &'a [u32])> {
        self.list(id).map(|found| {
            let words = &module.words[found.start as usize..][..found.len as usize];
            (found.member, words)
        })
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

    /// The words gathered so far and the decorations of `id`, in one order, as a term.
    fn with_decorations(&mut self, terms: &mut Terms, module: &Module, id: Id) -> Term {
        let mut sorted = std::mem::take(&mut self.sorted);
        sorted.extend(self.list(id));
        let key = |found: &Decorated| {
            let words = &module.words[found.start as usize..][..found.len as usize];
            (found.member, words)
        };
        if sorted.len() > 1 {
            // Front ends write them nearly in order, and the list has them backwards.
            sorted.reverse();
            sorted.sort_by(|a, b| key(a).cmp(&key(b)));
            sorted.dedup_by(|a, b| key(a) == key(b));
        }
        self.words.push(self.words.len() as u32);
        self.words.rotate_right(1);
        for found in &sorted {
            let (member, words) = key(found);
            self.words.extend([member, words.len() as u32, words[0]]);
            for &word in &words[1..] {
                let word = if found.has_ids {
                    self.known(terms, word).0
                } else {
                    word
                };
                self.words.push(word);
            }
        }
        let term = terms.words(&self.words);
        sorted.clear();
        self.sorted = sorted;
        self.words.clear();
        term
    }

    /// All the decorations of `id`, as a term.
    pub fn decoration_term(&mut self, terms: &mut Terms, module: &Module, id: Id) -> Term {
        self.with_decorations(terms, module, id)
    }

    /// The term of an operand, or a type's layout.
    #[inline(always)]
    pub fn known(&self, terms: &mut Terms, id: Id) -> Term {
        let entry = self.entry(id);
        if entry.layout != NONE {
            entry.layout
        } else if entry.term != NONE {
            entry.term
        } else {
            terms.give_up("unsupported operand")
        }
    }

    /// Reads the types, constants and variables.
    pub fn read(&mut self, terms: &mut Terms, module: &Module) {
        self.variables.clear();
        self.defaults.clear();
        // Graphs come after the functions.
        let end = module
            .functions
            .last()
            .map_or(module.insts.len(), |it| it.last as usize + 1);
        if !module.insts[end..]
            .iter()
            .all(|it| it.op == Op::ExtInst || is_known_statement(it.op))
        {
            terms.give_up(UNKNOWN_DECLARATION);
        }
        for inst in module.globals() {
            match inst.op {
                Op::TypeForwardPointer => {
                    let operands = module.operands(inst);
                    let layout = terms.words(&[Op::TypePointer as u32, operands[1]]);
                    let entry = &mut self.entries[operands[0] as usize];
                    (entry.term, entry.layout) = (POINTER, layout);
                }
                _ if inst.id == 0 && is_known_statement(inst.op) => {}
                _ if inst.id == 0 => _ = terms.give_up(UNKNOWN_DECLARATION),
                Op::String | Op::ExtInstImport => {}
                Op::ExtInst | Op::ExtInstWithForwardRefsKHR | Op::DecorationGroup => {}
                Op::Variable | Op::UntypedVariableKHR => self.variable(terms, module, inst),
                _ if inst.ty == 0 => self.declare_type(terms, module, inst),
                _ => {
                    let term = self.constant(terms, module, inst);
                    self.set(inst.id, term);
                }
            }
            if terms.has_failed() {
                return;
            }
        }
    }

    fn declare_type(&mut self, terms: &mut Terms, module: &Module, inst: &Inst) {
        let operands = module.operands(inst);
        let mut inherited = 0;
        self.words.push(inst.opcode as u32);
        // What a pointer leads to is compared where it is read. Leaving it out keeps recursive types finite.
        let count = if inst.op == Op::TypePointer {
            1
        } else {
            operands.len()
        };
        for (at, &word) in operands[..count].iter().enumerate() {
            let word = if inst.ids.has(at) {
                inherited |= self.entry(word).marks;
                self.known(terms, word).0
            } else {
                word
            };
            self.words.push(word);
        }
        let layout = self.with_decorations(terms, module, inst.id);
        let scalar = match (inst.op, operands) {
            (Op::TypeBool, _) => Some(BOOL),
            (Op::TypeInt, &[width, _]) => Term::integer_type(width),
            (Op::TypeFloat, &[width]) => Term::float_type(width),
            (Op::TypePointer | Op::TypeUntypedPointerKHR, _) => Some(POINTER),
            _ => None,
        };
        let term = match (scalar, inst.op) {
            (Some(scalar), _) => scalar,
            (_, Op::TypeVector | Op::TypeMatrix) => {
                let count = terms.integer(operands[1]);
                terms.make_type(inst.op, &[self.term(operands[0]), count])
            }
            (_, Op::TypeArray | Op::TypeVectorIdEXT) => {
                let length = terms.as_index(self.term(operands[1]));
                let is_vector = inst.op != Op::TypeArray && terms.bits(length).is_some();
                let op = if is_vector { Op::TypeVector } else { inst.op };
                terms.make_type(op, &[self.term(operands[0]), length])
            }
            (_, Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV) => {
                terms.make_type(inst.op, &[self.term(operands[0]), layout])
            }
            (_, Op::TypeStruct | Op::TypeRuntimeArray) => {
                let mark = terms.mark();
                operands.iter().for_each(|&id| terms.push(self.term(id)));
                terms.gathered(mark, |terms, parts| terms.make_type(inst.op, parts))
            }
            _ => terms.make_type(inst.op, &[NONE, layout]),
        };
        let entry = &mut self.entries[inst.id as usize];
        (entry.term, entry.layout) = (term, layout);
        entry.marks |= inherited & (mark::PER_SAMPLE | mark::RELAXED_MEMBER);
        entry.marks |= inherited
            & match inst.op {
                Op::TypeStruct => mark::ORDERED | mark::INVARIANT,
                _ => mark::ORDERED | mark::INVARIANT | mark::BLOCK | mark::BUFFER_BLOCK,
            };
    }

    fn constant(&mut self, terms: &mut Terms, module: &Module, inst: &Inst) -> Term {
        let (ty, operands) = (self.term(inst.ty), module.operands(inst));
        let term = match (inst.op, operands) {
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => TRUE,
            (Op::ConstantFalse | Op::SpecConstantFalse, _) => FALSE,
            (Op::Constant | Op::SpecConstant, &[low]) => terms.constant(ty, low as u64),
            (Op::Constant | Op::SpecConstant, &[low, high]) => {
                terms.constant(ty, low as u64 | (high as u64) << 32)
            }
            (Op::ConstantNull, _) => terms.null(ty),
            (Op::Undef, _) => {
                self.mark(inst.id, mark::UNDEFINED);
                terms.undef(ty)
            }
            _ => {
                let (op, operands) = match inst.op {
                    Op::ConstantComposite | Op::SpecConstantComposite => {
                        (Op::CompositeConstruct, operands)
                    }
                    Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                        (Op::CompositeConstructReplicateEXT, operands)
                    }
                    Op::SpecConstantOp => {
                        (Op::from_u32(operands[0]).unwrap_or(Op::Nop), &operands[1..])
                    }
                    _ => (Op::Nop, operands),
                };
                // What is not known is left without a term, which matters only if it is used.
                let is_known =
                    |at: usize| !inst.ids.has(at) || self.term(module.operands(inst)[at]) != NONE;
                let is_plain = match inst.op {
                    Op::SpecConstantOp => self.entry(inst.id).marks & mark::OTHER == 0,
                    _ => inst.is_constant(),
                };
                if !is_plain || !(0..inst.len as usize).all(is_known) {
                    return NONE;
                }
                for at in (0..inst.len as usize).filter(|&at| inst.ids.has(at)) {
                    self.mark(
                        inst.id,
                        self.entry(module.operands(inst)[at]).marks & mark::UNDEFINED,
                    );
                }
                let marks = match inst.op {
                    Op::SpecConstantOp => {
                        self.entry(inst.id).marks & (mark::RELAXED | mark::SIGNED)
                    }
                    _ => 0,
                };
                match self.compute(terms, TRUE, op, ty, operands, marks) {
                    Some(term) => self.relax_members(terms, module, inst.ty, term),
                    None if inst.op == Op::SpecConstantOp => NONE,
                    None => self.opaque_constant(terms, module, inst),
                }
            }
        };
        if self.entry(inst.id).first == 0 {
            return term;
        }
        let term = match self.find(module, inst.id, Decoration::SpecId) {
            Some(&[number]) => {
                self.defaults.push((terms.literal(number), term));
                // Two constants with one id differ while they are not specialized, if their defaults do.
                let symbol = terms.leaf(Kind::Symbol, number, !term.0, ty);
                terms.as_value(symbol)
            }
            _ => term,
        };
        match self.entry(inst.id).marks {
            marks if marks & mark::RELAXED != 0 => terms.relax(term, held(marks)),
            _ => term,
        }
    }

    fn opaque_constant(&mut self, terms: &mut Terms, module: &Module, inst: &Inst) -> Term {
        let mut args = vec![self.entry(inst.ty).layout];
        for (at, &word) in module.operands(inst).iter().enumerate() {
            args.push(if inst.ids.has(at) {
                self.known(terms, word)
            } else {
                terms.literal(word)
            });
        }
        terms.value(Kind::Op, inst.opcode as u32, self.term(inst.ty), &args)
    }

    fn variable(&mut self, terms: &mut Terms, module: &Module, inst: &Inst) {
        let operands = module.operands(inst);
        let (pointee, initializer) = match inst.op {
            Op::Variable => (pointee(module, inst.ty), operands.get(1)),
            _ => {
                // Each access brings a layout of its own.
                self.mark(inst.id, mark::ORDERED);
                (operands.get(1).copied().unwrap_or(0), operands.get(2))
            }
        };
        let initializer = initializer.map_or(NONE, |&id| self.known(terms, id));
        let (class, layout) = (operands[0], self.entry(pointee).layout);
        self.words
            .extend([class, layout.0, self.entry(inst.ty).layout.0, initializer.0]);
        let key = self.with_decorations(terms, module, inst.id);
        self.variables.push(Variable {
            id: inst.id,
            class,
            pointee,
            initializer,
            key,
        });
    }
}

/// Whether `op`, which has no result and stands outside the functions, is compared elsewhere or means nothing.
#[rustfmt::skip]
fn is_known_statement(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Name | MemberName | Decorate | MemberDecorate | Capability | Extension | MemoryModel | EntryPoint | ExecutionMode
        | ExecutionModeId | Source | SourceContinued | SourceExtension | ModuleProcessed | Line | NoLine | DecorateId
        | DecorateString | MemberDecorateString | MemberDecorateIdEXT | GroupDecorate | GroupMemberDecorate
    )
}

/// The type that the pointer type `ty` leads to, or zero.
pub fn pointee(module: &Module, ty: Id) -> Id {
    match module.def(ty) {
        Some(def) if def.op == Op::TypePointer => module.operands(def)[1],
        _ => 0,
    }
}

/// The type of the part `at` of the aggregate type `ty`, or zero.
pub fn part_of(module: &Module, ty: Id, at: u32) -> Id {
    let part = |def: &Inst| {
        let at = if def.op == Op::TypeStruct { at } else { 0 };
        module.operands(def).get(at as usize).copied()
    };
    module.def(ty).and_then(part).unwrap_or(0)
}

/// The storage class of the pointer `id`.
pub fn class_of(module: &Module, id: Id) -> Option<StorageClass> {
    let def = module.def(module.type_of(id))?;
    StorageClass::from_u32(*module.operands(def).first()?)
}
