//! Decorations: what each may be put on, and the table that later rules read.

use spirv::{BuiltIn, Capability, Decoration as Dec, MemoryModel, Op, StorageClass as Class};

use super::checker::{Checker, home};
use super::fault::Check;
use super::features;
use super::types::{Type, kind};
use crate::grammar::OperandKind;
use crate::module::{Id, Inst};

/// One bit for each decoration that some rule asks about.
pub(super) mod mark {
    use spirv::Decoration as Dec;

    /// The core's decorations use their own numbers, and a few others follow them.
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

    /// `CooperativeMatrixTransposeEXT`, which is newer than `spirv`'s names.
    const TRANSPOSE_NUMBER: u32 = 5440;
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
    pub const OFFSET: u64 = of(Dec::Offset as u32);
    pub const OFFSET_ID: u64 = of(Dec::OffsetIdEXT as u32);
    pub const MEMBER_LAYOUT: u64 = OFFSET | OFFSET_ID | MAJORNESS | of(Dec::MatrixStride as u32);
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
    /// Linkage of the type Import.
    pub const IMPORT: u64 = 1 << 63;
}

/// Nothing has more than one of each set.
const EXCLUSIVE: [u64; 5] = [
    mark::ANY_BLOCK,
    mark::MAJORNESS,
    mark::ALIASED | mark::of(Dec::Restrict as u32),
    mark::of(Dec::RestrictPointer as u32) | mark::of(Dec::AliasedPointer as u32),
    mark::of(Dec::NoContraction as u32) | mark::of(Dec::FPFastMathMode as u32),
];

/// The decorations of one id or one member.
#[derive(Clone, Copy, Default)]
pub(super) struct Decorated {
    pub marks: u64,
    /// The marks of all members together.
    pub member_marks: u64,
    /// The place of the first member's entry, or zero.
    members: u32,
    pub location: u32,
    pub component: u32,
    pub built_in: u32,
    /// An array's or a matrix's.
    pub stride: u32,
    pub offset: u32,
    pub index: u32,
    pub stream: u32,
}

/// The first entry stays empty.
#[derive(Default)]
pub(super) struct Decorations {
    entries: Vec<Decorated>,
    /// Whether some constant is the built-in `WorkgroupSize`.
    pub has_workgroup_size: bool,
    /// Whether a group has been applied. What it gave may be given again.
    has_groups: bool,
}

impl Decorations {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.entries.push(Decorated::default());
        (self.has_workgroup_size, self.has_groups) = (false, false);
    }

    #[inline(always)]
    pub fn member(&self, structure: &Decorated, index: usize) -> &Decorated {
        &self.entries[if structure.members == 0 {
            0
        } else {
            structure.members as usize + index
        }]
    }
}

impl Decorated {
    /// Where the value of `decoration` is kept, if a rule needs it.
    #[inline(always)]
    fn value(&mut self, decoration: Dec) -> Option<&mut u32> {
        match decoration {
            Dec::Location => Some(&mut self.location),
            Dec::Component => Some(&mut self.component),
            Dec::BuiltIn => Some(&mut self.built_in),
            Dec::ArrayStride | Dec::MatrixStride => Some(&mut self.stride),
            Dec::Offset => Some(&mut self.offset),
            Dec::Index => Some(&mut self.index),
            Dec::Stream => Some(&mut self.stream),
            _ => None,
        }
    }

    fn add_group(&mut self, mut group: Decorated) {
        self.marks |= group.marks;
        let marks = group.marks;
        for decoration in (0..48)
            .filter(|&number| marks >> number & 1 != 0)
            .filter_map(Dec::from_u32)
        {
            if let (Some(own), Some(given)) = (self.value(decoration), group.value(decoration)) {
                *own = *given;
            }
        }
    }
}

/// A decoration that `spirv` has no name for stands in as one that has no rules.
#[inline(always)]
fn named(decoration: u32) -> Dec {
    Dec::from_u32(decoration).unwrap_or(Dec::UserTypeGOOGLE)
}

impl Checker<'_> {
    #[inline(always)]
    pub(super) fn decorated(&self, id: Id) -> &Decorated {
        &self.decorations.entries[self.slots[id as usize].decorated as usize]
    }

    #[inline(always)]
    pub(super) fn marks(&self, id: Id) -> u64 {
        self.decorated(id).marks
    }

    #[inline(always)]
    fn entry(&mut self, id: Id) -> usize {
        let slot = &mut self.slots[id as usize];
        if slot.decorated == 0 {
            slot.decorated = self.decorations.entries.len() as u32;
            self.decorations.entries.push(Decorated::default());
        }
        slot.decorated as usize
    }

    /// The entry of a member that is about to get `marks`.
    #[inline(always)]
    fn member_entry(&mut self, structure: Id, member: u32, marks: u64) -> Check<usize> {
        let count = self.has_member(structure, member)?;
        let own = self.entry(structure);
        let entries = &mut self.decorations.entries;
        if entries[own].members == 0 {
            entries[own].members = entries.len() as u32;
            entries.resize(entries.len() + count as usize, Decorated::default());
        }
        entries[own].member_marks |= marks;
        Ok(entries[own].members as usize + member as usize)
    }

    /// Adds a decoration, given as its number and parameters, to an entry.
    #[inline(always)]
    fn record(&mut self, entry: usize, decoration: Dec, words: &[u32]) -> Check {
        let (number, new) = (words[0], mark::of(words[0]));
        if number >= 64 || self.features.decorations >> number & 1 == 0 {
            self.decoration_enabled(decoration, number)?;
        }
        if matches!(decoration, Dec::BuiltIn) {
            self.enabled(OperandKind::BuiltIn, words[1])?;
        }
        let entry = &mut self.decorations.entries[entry];
        let old = entry.marks;
        entry.marks |= new;
        if let Some(value) = entry.value(decoration) {
            *value = words[1];
        }
        if old != 0 {
            let may_repeat =
                matches!(decoration, Dec::FuncParamAttr) || self.decorations.has_groups;
            ensure!(
                self,
                old & new == 0 || may_repeat,
                "{decoration:?} is given twice"
            );
            let contradicts = EXCLUSIVE
                .iter()
                .any(|set| set & new != 0 && set & old & !new != 0);
            ensure!(
                self,
                !contradicts,
                "{decoration:?} contradicts an earlier decoration"
            );
        }
        Ok(())
    }

    fn decoration_enabled(&mut self, decoration: Dec, number: u32) -> Check {
        let removed = matches!(decoration, Dec::BufferBlock) && self.version > 3;
        ensure!(
            self,
            !removed,
            "BufferBlock was removed after SPIR-V 1.3; use StorageBuffer"
        );
        self.enabled(OperandKind::Decoration, number)?;
        match decoration {
            Dec::Coherent | Dec::Volatile => {
                let replaced = matches!(self.features.memory_model, MemoryModel::Vulkan);
                ensure!(
                    self,
                    !replaced,
                    "the Vulkan memory model has operands in place of {decoration:?}"
                );
            }
            Dec::GLSLShared | Dec::GLSLPacked => {
                vulkan!(self, false, "there is no {decoration:?} layout")
            }
            _ => {}
        }
        self.features.decorations |= 1u64.checked_shl(number).unwrap_or(0);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn decorate(&mut self, inst: &Inst, operands: &[u32]) -> Check {
        let (id, decoration) = (operands[0], named(operands[1]));
        let target = self.defined_anywhere(id)?;
        if !matches!(target.op, Op::DecorationGroup) {
            self.may_decorate(target, decoration, &operands[2..])?;
        }
        let by_id = matches!(inst.op, Op::DecorateId);
        ensure!(
            self,
            by_id == (inst.ids.0 > 1),
            "OpDecorateId is for exactly the decorations that take ids"
        );
        let entry = self.entry(id);
        self.record(entry, decoration, &operands[1..])?;
        match decoration {
            Dec::LinkageAttributes => {
                let linkage = operands[operands.len() - 1];
                self.decorations.entries[entry].marks |=
                    if linkage == 1 { mark::IMPORT } else { 0 };
                self.enabled(OperandKind::LinkageType, linkage)
            }
            Dec::BuiltIn => {
                self.decorations.has_workgroup_size |= operands[2] == BuiltIn::WorkgroupSize as u32;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn may_decorate(&self, target: &Inst, decoration: Dec, parameters: &[u32]) -> Check {
        let op = target.op;
        let variable = matches!(op, Op::Variable | Op::UntypedVariableKHR);
        let (fits, wanted) = match decoration {
            Dec::Location | Dec::Binding | Dec::DescriptorSet | Dec::Index => {
                (variable, "a variable")
            }
            Dec::Invariant | Dec::Constant | Dec::InputAttachmentIndex => (variable, "a variable"),
            Dec::Block | Dec::BufferBlock | Dec::GLSLShared | Dec::GLSLPacked | Dec::CPacked => {
                (matches!(op, Op::TypeStruct), "a struct type")
            }
            Dec::ArrayStride => {
                let pointer = matches!(op, Op::TypePointer | Op::TypeUntypedPointerKHR);
                (
                    pointer || matches!(op, Op::TypeArray | Op::TypeRuntimeArray),
                    "an array or pointer type",
                )
            }
            Dec::ArrayStrideIdEXT => (
                matches!(op, Op::TypeArray | Op::TypeRuntimeArray),
                "an array type",
            ),
            Dec::SpecId => (
                matches!(
                    op,
                    Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse
                ),
                "a scalar spec constant",
            ),
            Dec::BuiltIn
                if parameters[0] == BuiltIn::WorkgroupSize as u32
                    && self.has(Capability::Shader) =>
            {
                (target.is_constant(), "a constant, for WorkgroupSize")
            }
            Dec::BuiltIn => (variable, "a variable"),
            Dec::NoPerspective
            | Dec::Flat
            | Dec::Patch
            | Dec::Centroid
            | Dec::Sample
            | Dec::PerPrimitiveEXT => memory(op),
            Dec::Restrict | Dec::Aliased | Dec::RestrictPointer | Dec::AliasedPointer => memory(op),
            Dec::Volatile | Dec::Coherent | Dec::NonWritable | Dec::NonReadable => memory(op),
            Dec::XfbBuffer | Dec::XfbStride | Dec::Component | Dec::Stream => memory(op),
            Dec::RowMajor | Dec::ColMajor | Dec::MatrixStride | Dec::OffsetIdEXT => {
                (false, "a member of a struct")
            }
            Dec::RelaxedPrecision => (!target.is_type(), "a value or a member, not a type"),
            Dec::Uniform | Dec::UniformId => (
                target.ty != 0 && !matches!(self.op_of(target.ty), Op::TypeVoid),
                "a value",
            ),
            Dec::NoSignedWrap | Dec::NoUnsignedWrap => {
                let wraps = matches!(
                    op,
                    Op::IAdd
                        | Op::ISub
                        | Op::IMul
                        | Op::ShiftLeftLogical
                        | Op::SNegate
                        | Op::ExtInst
                );
                (wraps, "integer arithmetic that can wrap")
            }
            Dec::FPRoundingMode => {
                vulkan!(
                    self,
                    parameters[0] <= 1,
                    "the rounding mode must be RTE or RTZ"
                );
                (
                    matches!(op, Op::FConvert) || !self.has(Capability::Shader),
                    "an OpFConvert",
                )
            }
            _ => (true, ""),
        };
        ensure!(
            self,
            fits,
            "{decoration:?} belongs on {wanted}, which %{} is not",
            target.id
        );
        Ok(())
    }

    #[inline(always)]
    pub(super) fn decorate_member(&mut self, inst: &Inst, operands: &[u32]) -> Check {
        let decoration = named(operands[2]);
        let never_on_members = matches!(operands[2], 1..=3 | 6 | 8..=10 | 20 | 22 | 26..=28 | 32..=34 | 38..=47)
            || matches!(
                decoration,
                Dec::NoSignedWrap | Dec::NoUnsignedWrap | Dec::NonUniform | Dec::CounterBuffer
            )
            || matches!(
                decoration,
                Dec::RestrictPointer | Dec::AliasedPointer | Dec::ArrayStrideIdEXT
            );
        ensure!(
            self,
            !never_on_members,
            "{decoration:?} cannot be put on a member"
        );
        let entry = self.member_entry(operands[0], operands[1], mark::of(operands[2]))?;
        self.record(entry, decoration, &operands[2..])?;
        if inst.ids.0 > 1 {
            self.defined_anywhere(operands[3]).map(drop)
        } else {
            Ok(())
        }
    }

    pub(super) fn rare_annotation(&mut self, inst: &Inst, operands: &[u32]) -> Check {
        self.op_enabled(inst)?;
        for (at, &id) in operands.iter().enumerate() {
            if inst.ids.has(at) {
                self.defined_anywhere(id)?;
            }
        }
        match inst.op {
            Op::DecorateId => {
                let place = |id: Id| self.module.defs[id as usize];
                let early = operands[2..]
                    .iter()
                    .all(|&id| self.module.def(id).is_none() || place(id) < place(operands[0]));
                ensure!(
                    self,
                    early,
                    "a decoration's operand must be defined before its target"
                );
                self.decorate(inst, operands)
            }
            Op::MemberDecorateIdEXT => self.decorate_member(inst, operands),
            Op::DecorateString => self.enabled(OperandKind::Decoration, operands[1]),
            Op::MemberDecorateString => self.enabled(OperandKind::Decoration, operands[2]),
            Op::GroupDecorate | Op::GroupMemberDecorate => {
                self.apply_group(inst.op, operands[0], &operands[1..])
            }
            _ => {
                self.define(inst.id, home::OTHER, 0, 0);
                Ok(())
            }
        }
    }

    fn apply_group(&mut self, op: Op, group: Id, targets: &[u32]) -> Check {
        self.defined_before(group)?;
        ensure!(
            self,
            matches!(self.op_of(group), Op::DecorationGroup),
            "%{group} is not a decoration group"
        );
        let given = *self.decorated(group);
        self.decorations.has_groups = true;
        for target in targets.chunks_exact(if matches!(op, Op::GroupDecorate) {
            1
        } else {
            2
        }) {
            ensure!(
                self,
                !matches!(self.op_of(target[0]), Op::DecorationGroup),
                "a group cannot decorate a group"
            );
            let entry = match target.get(1) {
                Some(&member) => self.member_entry(target[0], member, given.marks)?,
                None => self.entry(target[0]),
            };
            self.decorations.entries[entry].add_group(given);
        }
        Ok(())
    }

    /// The decorations of a variable or a parameter that depend on its type.
    pub(super) fn memory_decorations(&self, id: Id, pointer: &Type, is_variable: bool) -> Check {
        let own = self.decorated(id);
        let (marks, data, into) = (own.marks, self.element(pointer), |class: Class| {
            pointer.points_into(class)
        });
        let on_memory = mark::INTERPOLATION
            | mark::NON_WRITABLE
            | mark::NON_READABLE
            | mark::ALIASED
            | EXCLUSIVE[2];
        ensure!(
            self,
            marks & on_memory == 0 || pointer.is(kind::POINTER),
            "%{id} is decorated as memory, but is no pointer"
        );
        if marks & (mark::NON_WRITABLE | mark::NON_READABLE) != 0 && pointer.is(kind::TYPED_POINTER)
        {
            let element = self.unarrayed(data);
            let constant = is_variable
                && (into(Class::Function) || into(Class::Private))
                && self.version >= 4
                && marks & mark::NON_READABLE == 0;
            let image = into(Class::UniformConstant)
                && (element.is(kind::OTHER) || self.is_storage_image(element));
            let buffer = into(Class::Uniform)
                || into(Class::StorageBuffer)
                || into(Class::TileAttachmentQCOM);
            ensure!(
                self,
                constant || image || buffer,
                "NonWritable and NonReadable are for buffers and storage images"
            );
        }
        let interface = into(Class::Input) || into(Class::Output);
        if marks & mark::COMPONENT != 0 {
            ensure!(
                self,
                interface || !is_variable,
                "only a stage's input or output has a Component"
            );
            self.component(data, own.component)?;
        }
        let misplaced = if interface {
            let one_way = if into(Class::Input) {
                mark::INDEX
            } else {
                mark::PER_VERTEX
            };
            one_way | mark::BINDING | mark::DESCRIPTOR_SET | mark::INPUT_ATTACHMENT_INDEX
        } else {
            let resource =
                into(Class::Uniform) || into(Class::StorageBuffer) || into(Class::UniformConstant);
            let bound = if resource || into(Class::TileAttachmentQCOM) {
                0
            } else {
                mark::BINDING | mark::DESCRIPTOR_SET
            };
            let attachment = if into(Class::UniformConstant) {
                0
            } else {
                mark::INPUT_ATTACHMENT_INDEX
            };
            // Ray payloads and tile images, whose classes are not in the core, have locations.
            let located = if pointer.count > Class::StorageBuffer as u32 {
                0
            } else {
                mark::LOCATION
            };
            bound | attachment | located | mark::INDEX | mark::INTERPOLATION | mark::PER_VERTEX
        };
        vulkan!(
            self,
            marks & misplaced == 0,
            "a variable in {} cannot have the decoration {}",
            self.class_name(pointer.count),
            match (marks & misplaced).trailing_zeros() {
                core @ 0..48 => features::name(OperandKind::Decoration, core),
                _ => "PerVertexKHR".into(),
            }
        );
        Ok(())
    }

    /// A value of the type `ty` fits in a location from this component on.
    pub(super) fn component(&self, ty: &Type, component: u32) -> Check {
        let ty = self.innermost(ty);
        let width = if ty.bits == 64 { 2 } else { 1 };
        let fits = component as u64 + ty.lanes as u64 * width as u64 <= 4
            && component.is_multiple_of(width);
        vulkan!(
            self,
            ty.is(kind::NUMBERS) && fits,
            "{} does not fit at Component {component}",
            self.describe(ty)
        );
        Ok(())
    }
}

fn memory(op: Op) -> (bool, &'static str) {
    let declares = matches!(
        op,
        Op::Variable | Op::UntypedVariableKHR | Op::FunctionParameter
    );
    (
        declares || matches!(op, Op::RawAccessChainNV | Op::BufferPointerEXT),
        "a variable or a parameter",
    )
}
