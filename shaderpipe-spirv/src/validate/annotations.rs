//! Decorations: what each may be put on.

use spirv::{BuiltIn, Capability, Decoration as Dec, MemoryModel, Op, StorageClass as Class};

use super::checker::{Checker, home};
use super::fault::Check;
use super::features;
use super::types::{Type, kind};
use crate::grammar::{OperandKind, newer_opcode};
use crate::module::{Id, Inst};

pub(super) use crate::module::{Decorated, mark};

/// Nothing has more than one of each set.
const EXCLUSIVE: [u64; 7] = [
    mark::ANY_BLOCK,
    mark::MAJORNESS,
    mark::ALIASED | mark::of(Dec::Restrict as u32),
    mark::of(Dec::RestrictPointer as u32) | mark::of(Dec::AliasedPointer as u32),
    mark::of(Dec::NoContraction as u32) | mark::of(Dec::FPFastMathMode as u32),
    mark::OFFSET | mark::OFFSET_ID,
    mark::ANY_ARRAY_STRIDE,
];

const ANY_EXCLUSIVE: u64 = {
    let (mut all, mut place) = (0, 0);
    while place < EXCLUSIVE.len() {
        (all, place) = (all | EXCLUSIVE[place], place + 1);
    }
    // Most members have an offset, and its rival is enough to prompt a closer look.
    all & !(mark::OFFSET | mark::ARRAY_STRIDE)
};

/// A decoration that `spirv` has no name for stands in as one that has no rules.
#[inline(always)]
fn named(decoration: u32) -> Dec {
    Dec::from_u32(decoration).unwrap_or(Dec::UserTypeGOOGLE)
}

impl<'a> Checker<'a> {
    #[inline(always)]
    pub(super) fn decorated(&self, id: Id) -> &'a Decorated {
        self.info.decorated(id)
    }

    #[inline(always)]
    pub(super) fn marks(&self, id: Id) -> u64 {
        self.info.decorated(id).marks
    }

    /// A decoration, given as its number and parameters, may be one of `all`.
    #[inline(always)]
    fn is_given(&mut self, all: &Decorated, decoration: Dec, words: &[u32]) -> Check {
        let number = words[0];
        if number >= 64 || self.features.decorations >> number & 1 == 0 {
            self.decoration_enabled(decoration, number)?;
        }
        if matches!(decoration, Dec::BuiltIn) {
            self.enabled(OperandKind::BuiltIn, words[1])?;
        }
        let rivals = all.marks & ANY_EXCLUSIVE;
        if all.marks
            & (mark::REPEATED | mark::OFFSET_ID | mark::ANY_ARRAY_STRIDE & !mark::ARRAY_STRIDE)
            != 0
            || rivals != 0 && rivals & (rivals - 1) != 0
        {
            return self.do_not_clash(all);
        }
        Ok(())
    }

    #[cold]
    fn do_not_clash(&mut self, all: &Decorated) -> Check {
        let repeats = all.marks & mark::REPEATED != 0;
        if !repeats
            && EXCLUSIVE
                .iter()
                .all(|set| (all.marks & set).count_ones() < 2)
        {
            return Ok(());
        }
        let (mut given, mut earlier) = (Vec::from_iter(self.info.all_of(all)), 0);
        given.sort_by_key(|one| one.at);
        for one in given {
            let (new, decoration) = (mark::of(one.number), named(one.number));
            self.at = one.at as usize;
            let may_repeat = !repeats || matches!(decoration, Dec::FuncParamAttr);
            ensure!(
                self,
                earlier & new == 0 || may_repeat,
                "{decoration:?} is given twice"
            );
            let contradicts = EXCLUSIVE
                .iter()
                .any(|set| set & new != 0 && set & earlier & !new != 0);
            ensure!(
                self,
                !contradicts,
                "{decoration:?} contradicts an earlier decoration"
            );
            earlier |= new;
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
        self.is_given(self.decorated(id), decoration, &operands[1..])?;
        match decoration {
            Dec::LinkageAttributes => {
                self.enabled(OperandKind::LinkageType, operands[operands.len() - 1])
            }
            Dec::ArrayStrideIdEXT => self.stride_by_id(id, operands[2]),
            Dec::BuiltIn if operands[2] == BuiltIn::WorkgroupSize as u32 => {
                self.entries.workgroup_size = id;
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
                ) || target.opcode == newer_opcode::SPEC_CONSTANT_DATA,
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
                    matches!(op, Op::FConvert)
                        || !self.has(Capability::Shader) && self.rounds_in_kernel(target),
                    "an OpFConvert",
                )
            }
            Dec::FPFastMathMode => return self.fast_math_flags(parameters[0]),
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
        self.has_member(operands[0], operands[1])?;
        let all = self
            .info
            .member_decorated(self.decorated(operands[0]), operands[1] as usize);
        self.is_given(all, decoration, &operands[2..])?;
        if matches!(decoration, Dec::BuiltIn) {
            self.built_in_member(operands[3])?;
        }
        if inst.ids.0 > 1 {
            self.defined_anywhere(operands[3])?;
            if decoration == Dec::OffsetIdEXT {
                self.bytes_operand(operands[3])
            } else {
                Ok(())
            }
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

    fn apply_group(&self, op: Op, group: Id, targets: &[u32]) -> Check {
        self.defined_before(group)?;
        ensure!(
            self,
            matches!(self.op_of(group), Op::DecorationGroup),
            "%{group} is not a decoration group"
        );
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
            if let Some(&member) = target.get(1) {
                self.has_member(target[0], member)?;
            }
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
            | mark::COMPONENT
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
        let ty = self.info.innermost(ty);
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
