//! The decorations of each id and each member, with groups applied.

use spirv::{Decoration as Dec, Op};

use super::ModuleInfo;
use crate::module::{Id, Inst, Module};

/// One bit for each decoration that is often asked about, so that one test covers a set of them.
pub mod mark {
    use spirv::Decoration as Dec;

    use crate::grammar::{OperandKind, newer_enumerant};

    /// The core's decorations use their own numbers, and a few others follow them. The rest have no bit.
    #[inline(always)]
    pub const fn of(decoration: u32) -> u64 {
        if decoration < 48 {
            return 1 << decoration;
        }
        let mut place = 0;
        while place < OTHERS.len() && OTHERS[place] != decoration {
            place += 1;
        }
        if place < OTHERS.len() {
            1 << (48 + place)
        } else {
            0
        }
    }

    const TRANSPOSE_NUMBER: u32 =
        newer_enumerant(OperandKind::Decoration, "CooperativeMatrixTransposeEXT");
    const OTHERS: [u32; 8] = [
        Dec::NonUniform as u32,
        Dec::PerVertexKHR as u32,
        Dec::PerPrimitiveEXT as u32,
        Dec::RestrictPointer as u32,
        Dec::AliasedPointer as u32,
        Dec::ArrayStrideIdEXT as u32,
        Dec::OffsetIdEXT as u32,
        TRANSPOSE_NUMBER,
    ];

    pub const BLOCK: u64 = of(Dec::Block as u32);
    pub const BUFFER_BLOCK: u64 = of(Dec::BufferBlock as u32);
    pub const ANY_BLOCK: u64 = BLOCK | BUFFER_BLOCK;
    pub const ROW_MAJOR: u64 = of(Dec::RowMajor as u32);
    pub const MAJORNESS: u64 = ROW_MAJOR | of(Dec::ColMajor as u32);
    pub const ARRAY_STRIDE: u64 = of(Dec::ArrayStride as u32);
    pub const ANY_ARRAY_STRIDE: u64 = ARRAY_STRIDE | of(Dec::ArrayStrideIdEXT as u32);
    pub const MATRIX_STRIDE: u64 = of(Dec::MatrixStride as u32);
    pub const OFFSET: u64 = of(Dec::Offset as u32);
    pub const OFFSET_ID: u64 = of(Dec::OffsetIdEXT as u32);
    pub const MEMBER_LAYOUT: u64 = OFFSET | OFFSET_ID | MAJORNESS | MATRIX_STRIDE;
    pub const BUILT_IN: u64 = of(Dec::BuiltIn as u32);
    pub const FLAT: u64 = of(Dec::Flat as u32);
    pub const INTERPOLATION: u64 =
        FLAT | of(Dec::NoPerspective as u32) | of(Dec::Centroid as u32) | of(Dec::Sample as u32);
    pub const PATCH: u64 = of(Dec::Patch as u32);
    pub const INVARIANT: u64 = of(Dec::Invariant as u32);
    pub const ALIASED: u64 = of(Dec::Aliased as u32);
    pub const NON_WRITABLE: u64 = of(Dec::NonWritable as u32);
    pub const NON_READABLE: u64 = of(Dec::NonReadable as u32);
    pub const LOCATION: u64 = of(Dec::Location as u32);
    pub const COMPONENT: u64 = of(Dec::Component as u32);
    pub const INDEX: u64 = of(Dec::Index as u32);
    pub const BINDING: u64 = of(Dec::Binding as u32);
    pub const DESCRIPTOR_SET: u64 = of(Dec::DescriptorSet as u32);
    pub const INPUT_ATTACHMENT_INDEX: u64 = of(Dec::InputAttachmentIndex as u32);
    pub const ROUNDING: u64 = of(Dec::FPRoundingMode as u32);
    pub const LINKAGE: u64 = of(Dec::LinkageAttributes as u32);
    pub const PER_VERTEX: u64 = of(Dec::PerVertexKHR as u32);
    pub const PER_PRIMITIVE: u64 = of(Dec::PerPrimitiveEXT as u32);
    pub const TRANSPOSE: u64 = of(TRANSPOSE_NUMBER);
    /// Some decoration that has no bit of its own.
    pub const OTHER: u64 = 1 << 61;
    /// Some decoration that has a bit and may not repeat is given twice, not counting groups.
    pub const REPEATED: u64 = 1 << 62;
    /// Linkage of the type Import.
    pub const IMPORT: u64 = 1 << 63;
}

/// The decorations of one id or one member. A value is zero where its decoration is absent.
#[derive(Clone, Copy, Debug)]
pub struct Decorated {
    /// Bits from [`mark`].
    pub marks: u64,
    /// The marks of all members together.
    pub member_marks: u64,
    pub location: u32,
    pub component: u32,
    pub built_in: u32,
    /// An array's or a pointer's `ArrayStride`, or a member's `MatrixStride`.
    pub stride: u32,
    pub offset: u32,
    pub index: u32,
    pub stream: u32,
    pub binding: u32,
    pub set: u32,
    pub spec_id: u32,
    /// The place of the first member's entry, and how many have one.
    members: u32,
    member_count: u32,
    /// The head of its list in `Table::links`.
    last: u32,
}

impl Decorated {
    const NONE: Self = Self {
        marks: 0,
        member_marks: 0,
        location: 0,
        component: 0,
        built_in: 0,
        stride: 0,
        offset: 0,
        index: 0,
        stream: 0,
        binding: 0,
        set: 0,
        spec_id: 0,
        members: 0,
        member_count: 0,
        last: 0,
    };

    /// Where the value of a decoration is kept, if it has a field.
    #[inline(always)]
    fn field(&mut self, decoration: u32) -> Option<&mut u32> {
        const LOCATION: u32 = Dec::Location as u32;
        const COMPONENT: u32 = Dec::Component as u32;
        const BUILT_IN: u32 = Dec::BuiltIn as u32;
        const ARRAY_STRIDE: u32 = Dec::ArrayStride as u32;
        const MATRIX_STRIDE: u32 = Dec::MatrixStride as u32;
        const OFFSET: u32 = Dec::Offset as u32;
        const INDEX: u32 = Dec::Index as u32;
        const STREAM: u32 = Dec::Stream as u32;
        const BINDING: u32 = Dec::Binding as u32;
        const SET: u32 = Dec::DescriptorSet as u32;
        const SPEC_ID: u32 = Dec::SpecId as u32;
        Some(match decoration {
            LOCATION => &mut self.location,
            COMPONENT => &mut self.component,
            BUILT_IN => &mut self.built_in,
            ARRAY_STRIDE | MATRIX_STRIDE => &mut self.stride,
            OFFSET => &mut self.offset,
            INDEX => &mut self.index,
            STREAM => &mut self.stream,
            BINDING => &mut self.binding,
            SET => &mut self.set,
            SPEC_ID => &mut self.spec_id,
            _ => return None,
        })
    }
}

/// One decoration, from any of the instructions that give one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoration<'m> {
    /// Its number in the grammar, which may be newer than `spirv::Decoration`.
    pub number: u32,
    pub parameters: &'m [u32],
    /// The instruction, as a place in `Module::insts`.
    pub at: u32,
}

/// An instruction that decorates an entry or applies a group to it, and the link before it.
type Link = [u32; 2];

#[derive(Clone, Debug, Default)]
pub(super) struct Table {
    pub entries: Vec<Decorated>,
    pub places: Vec<u32>,
    /// The first ends each list. A group is one link, so that many targets of a large group cost no more than their words.
    links: Vec<Link>,
}

impl Table {
    pub fn decode(&mut self, module: &Module) {
        let (globals, words): (&[Inst], &[u32]) = (module.globals(), &module.words);
        super::zero_for_each_id(&mut self.places, module);
        self.entries.clear();
        self.links.clear();
        self.entries.push(Decorated::NONE);
        self.links.push([0, 0]);
        let (mut at, mut has_groups) = (0, false);
        while at < globals.len() {
            let inst = &globals[at];
            let (start, end) = (inst.start as usize, inst.start as usize + inst.len as usize);
            match inst.op {
                Op::Decorate | Op::DecorateId | Op::DecorateString => {
                    let entry = self.entry(words[start]);
                    self.add(entry, at, words[start + 1], words[end - 1]);
                }
                Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT => {
                    let (id, member, number) = (words[start], words[start + 1], words[start + 2]);
                    if let Some(entry) = self.member_entry(module, id, member, mark::of(number)) {
                        self.add(entry, at, number, words[end - 1]);
                    }
                }
                Op::GroupDecorate | Op::GroupMemberDecorate => has_groups = true,
                _ => {}
            }
            at += 1;
        }
        if has_groups {
            self.apply_groups(module);
        }
    }

    #[inline(always)]
    fn entry(&mut self, id: Id) -> usize {
        let places: &mut [u32] = &mut self.places;
        if places[id as usize] == 0 {
            places[id as usize] = self.entries.len() as u32;
            self.entries.push(Decorated::NONE);
        }
        places[id as usize] as usize
    }

    /// The entry of a member that is about to get `marks`, if there is such a member.
    #[inline(always)]
    fn member_entry(&mut self, module: &Module, id: Id, member: u32, marks: u64) -> Option<usize> {
        let count = match module.def(id) {
            Some(inst) if matches!(inst.op, Op::TypeStruct) && member < inst.len as u32 => inst.len,
            _ => return None,
        };
        let (place, end) = (self.entry(id), self.entries.len());
        let entries: &mut [Decorated] = &mut self.entries;
        let own = &mut entries[place];
        own.member_marks |= marks;
        if own.members != 0 {
            return Some((own.members + member) as usize);
        }
        (own.members, own.member_count) = (end as u32, count as u32);
        // Unoptimized, `resize` would clone them one by one.
        static BLANKS: [Decorated; 16] = [Decorated::NONE; 16];
        let mut missing = count as usize;
        while missing > 0 {
            let more = if missing < BLANKS.len() {
                missing
            } else {
                BLANKS.len()
            };
            self.entries.extend_from_slice(&BLANKS[..more]);
            missing -= more;
        }
        Some(end + member as usize)
    }

    /// Adds the decoration `number`, whose instruction ends with the word `value`.
    #[inline(always)]
    fn add(&mut self, entry: usize, at: usize, number: u32, value: u32) {
        let entries: &mut [Decorated] = &mut self.entries;
        let (entry, new) = (&mut entries[entry], mark::of(number));
        if entry.marks & new != 0 && number != Dec::FuncParamAttr as u32 {
            entry.marks |= mark::REPEATED;
        }
        entry.marks |= if new == 0 { mark::OTHER } else { new };
        if let Some(field) = entry.field(number) {
            *field = value;
        } else if new == mark::LINKAGE && value == spirv::LinkageType::Import as u32 {
            entry.marks |= mark::IMPORT;
        }
        self.links.push([at as u32, entry.last]);
        entry.last = self.links.len() as u32 - 1;
    }

    #[cold]
    fn apply_groups(&mut self, module: &Module) {
        let is_group = |id: Id| {
            module
                .def(id)
                .is_some_and(|inst| inst.op == Op::DecorationGroup)
        };
        for (at, inst) in module.globals().iter().enumerate() {
            let (width, group, targets) = match (inst.op, module.operands(inst)) {
                (Op::GroupDecorate, [group, targets @ ..]) => (1, *group, targets),
                (Op::GroupMemberDecorate, [group, targets @ ..]) => (2, *group, targets),
                _ => continue,
            };
            let given = self.entries[self.places[group as usize] as usize];
            for target in targets.chunks_exact(width) {
                let entry = match *target {
                    _ if !is_group(group) || is_group(target[0]) => None,
                    [id, member] => self.member_entry(module, id, member, given.marks),
                    _ => Some(self.entry(target[0])),
                };
                if let Some(entry) = entry {
                    self.add_group(entry, at, given);
                }
            }
        }
    }

    fn add_group(&mut self, entry: usize, at: usize, mut group: Decorated) {
        let entry = &mut self.entries[entry];
        let mut new = group.marks & !entry.marks;
        while new != 0 {
            let number = new.trailing_zeros();
            if let (Some(own), Some(given)) = (entry.field(number), group.field(number)) {
                *own = *given;
            }
            new &= new - 1;
        }
        entry.marks |= group.marks & !mark::REPEATED;
        self.links.push([at as u32, entry.last]);
        entry.last = self.links.len() as u32 - 1;
    }
}

impl<'m> ModuleInfo<'m> {
    /// The decorations of `id`.
    #[inline(always)]
    pub fn decorated(&self, id: Id) -> &'m Decorated {
        let known = (id as usize) < self.decorated_places.len();
        &self.decorated[if known {
            self.decorated_places[id as usize] as usize
        } else {
            0
        }]
    }

    /// The decorations of one member of the struct that has `structure`.
    #[inline(always)]
    pub fn member_decorated(&self, structure: &Decorated, member: usize) -> &'m Decorated {
        &self.decorated[if member < structure.member_count as usize {
            structure.members as usize + member
        } else {
            0
        }]
    }

    /// The first parameter of a decoration on `id`, or zero if it takes none.
    #[inline]
    pub fn decoration(&self, id: Id, decoration: Dec) -> Option<u32> {
        self.value_in(self.decorated(id), decoration)
    }

    /// The same for a member of the struct `id`.
    #[inline]
    pub fn member_decoration(&self, id: Id, member: u32, decoration: Dec) -> Option<u32> {
        let member = self.member_decorated(self.decorated(id), member as usize);
        self.value_in(member, decoration)
    }

    /// Whether `id` has `decoration`.
    #[inline]
    pub fn has(&self, id: Id, decoration: Dec) -> bool {
        match mark::of(decoration as u32) {
            0 => self.decoration(id, decoration).is_some(),
            mark => self.decorated(id).marks & mark != 0,
        }
    }

    /// The first parameter of one of `decorated`, or zero if it takes none.
    pub fn value_in(&self, decorated: &Decorated, decoration: Dec) -> Option<u32> {
        let (number, mark) = (decoration as u32, mark::of(decoration as u32));
        if decorated.marks & if mark == 0 { mark::OTHER } else { mark } == 0 {
            return None;
        }
        // The two strides share a field.
        let strides = mark::ARRAY_STRIDE | mark::MATRIX_STRIDE;
        if decorated.marks & strides != strides
            && let Some(value) = { *decorated }.field(number)
        {
            return Some(*value);
        }
        let found = self.all_of(decorated).find(|one| one.number == number)?;
        Some(found.parameters.first().copied().unwrap_or(0))
    }

    /// Each of `decorated`, with all its parameters: those from groups, then its own, latest first.
    pub fn all_of(&self, decorated: &Decorated) -> impl Iterator<Item = Decoration<'m>> + use<'m> {
        let (info, links) = (*self, &self.tables.decorations.links);
        let (mut next, mut after_group) = (decorated.last, 0);
        std::iter::from_fn(move || {
            loop {
                if next == 0 {
                    next = std::mem::take(&mut after_group);
                }
                let [at, earlier] = *links.get(next as usize).filter(|_| next != 0)?;
                let inst = &info.module.insts[at as usize];
                let operands = info.module.operands(inst);
                next = earlier;
                let words = match inst.op {
                    Op::GroupDecorate | Op::GroupMemberDecorate => {
                        (next, after_group) = (info.decorated(operands[0]).last, earlier);
                        continue;
                    }
                    Op::Decorate | Op::DecorateId | Op::DecorateString => &operands[1..],
                    _ => &operands[2..],
                };
                return Some(Decoration {
                    number: words[0],
                    parameters: &words[1..],
                    at,
                });
            }
        })
    }

    /// The same module as if no id were decorated. Its types keep what decorations told of them.
    pub(crate) fn without_decorations(self) -> Self {
        Self {
            decorated_places: &[],
            ..self
        }
    }
}
