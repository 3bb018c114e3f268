//! Reads a module's interface. It takes modules that were never validated.

use std::collections::{HashMap, HashSet};

use spirv::{
    BuiltIn, Decoration, Dim, ExecutionMode, ExecutionModel, FPEncoding, ImageFormat, Op,
    StorageClass,
};

use super::facts::{Facts, Target};
use super::*;
use crate::error::{Error, ErrorKind, Result};
use crate::module::{self, Id, Inst};

/// SPIR-V's own limit on nested structs, which arrays count toward here.
const MAX_DEPTH: usize = 255;
/// The most types and variables that one module's interface may expand to.
const MAX_PARTS: usize = 1 << 18;

pub fn reflect(module: &Module) -> Result<Reflection> {
    let facts = &Facts::new(module);
    let mut reader = Reader {
        module,
        facts,
        parts: 0,
        pointees: Vec::new(),
        seen_pointees: HashSet::new(),
    };
    let mut found = Reflection::default();
    let (mut sizes, mut size_override) = (HashMap::new(), None);
    for inst in module.globals() {
        let lengths = |ids: [Id; 3]| ids.map(|id| facts.length(id));
        match (inst.op, module.operands(inst)) {
            (Op::Variable | Op::UntypedVariableKHR, _) => reader.resource(inst, &mut found)?,
            (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, _) => {
                found.spec_constants.extend(reader.spec_constant(inst));
            }
            (Op::ExecutionMode, &[function, mode, x, y, z])
                if mode == ExecutionMode::LocalSize as u32 =>
            {
                sizes.insert(function, [x, y, z].map(Length::Fixed));
            }
            (Op::ExecutionModeId, &[function, mode, x, y, z])
                if mode == ExecutionMode::LocalSizeId as u32 =>
            {
                sizes.insert(function, lengths([x, y, z]));
            }
            (Op::ConstantComposite | Op::SpecConstantComposite, &[x, y, z])
                if facts.decoration((inst.id, None), Decoration::BuiltIn)
                    == Some(BuiltIn::WorkgroupSize as u32) =>
            {
                size_override = Some(lengths([x, y, z]));
            }
            _ => {}
        }
    }
    // Reading one pointee may find more.
    let mut next = 0;
    while let Some(&pointee) = reader.pointees.get(next) {
        found
            .referenced
            .extend(reader.block(String::new(), pointee)?);
        next += 1;
    }
    for entry in module.entry_points() {
        use ExecutionModel::{GLCompute, Kernel, MeshEXT, MeshNV, TaskEXT, TaskNV};
        let has_workgroups = matches!(
            entry.model,
            GLCompute | Kernel | MeshEXT | MeshNV | TaskEXT | TaskNV
        );
        found.entry_points.push(EntryPoint {
            workgroup_size: size_override
                .or(sizes.get(&entry.function).copied())
                .filter(|_| has_workgroups),
            inputs: reader.stage_variables(&entry, StorageClass::Input)?,
            outputs: reader.stage_variables(&entry, StorageClass::Output)?,
            name: entry.name,
            model: entry.model,
        });
    }
    found
        .bindings
        .sort_by_key(|binding| (binding.set, binding.binding));
    found.spec_constants.sort_by_key(|constant| constant.id);
    Ok(found)
}

struct Reader<'a> {
    module: &'a Module,
    facts: &'a Facts<'a>,
    parts: usize,
    pointees: Vec<Id>,
    seen_pointees: HashSet<Id>,
}

impl<'a> Reader<'a> {
    fn count_part(&mut self) -> Result<()> {
        self.parts += 1;
        if self.parts > MAX_PARTS {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("the interface has more than {MAX_PARTS} parts"),
            ));
        }
        Ok(())
    }

    fn def(&self, id: Id) -> Option<(Op, &'a [u32])> {
        self.module
            .def(id)
            .map(|inst| (inst.op, self.module.operands(inst)))
    }

    /// A variable's storage class and the type that it holds.
    fn variable(&self, id: Id) -> Option<(StorageClass, Id)> {
        match (self.def(id)?, self.def(self.module.type_of(id))?) {
            ((Op::Variable, &[class, ..]), (Op::TypePointer, &[_, ty]))
            | ((Op::UntypedVariableKHR, &[class, ty, ..]), _) => {
                Some((StorageClass::from_u32(class)?, ty))
            }
            _ => None,
        }
    }

    fn scalar(&self, id: Id) -> Option<Scalar> {
        let (kind, bits) = match self.def(id)? {
            (Op::TypeBool, _) => (ScalarKind::Bool, 32),
            (Op::TypeInt, &[bits, 0]) => (ScalarKind::Unsigned, bits),
            (Op::TypeInt, &[bits, _]) => (ScalarKind::Signed, bits),
            (Op::TypeFloat, &[bits]) => (ScalarKind::Float, bits),
            (Op::TypeFloat, &[bits, encoding]) => match FPEncoding::from_u32(encoding) {
                Some(FPEncoding::BFloat16KHR) => (ScalarKind::Encoded("bf16"), bits),
                Some(FPEncoding::Float8E4M3EXT) => (ScalarKind::Encoded("f8e4m3"), bits),
                Some(FPEncoding::Float8E5M2EXT) => (ScalarKind::Encoded("f8e5m2"), bits),
                _ => (ScalarKind::Encoded("minifloat"), bits),
            },
            _ => return None,
        };
        (1..=64).contains(&bits).then_some(Scalar { kind, bits })
    }

    fn vector(&self, id: Id) -> Option<(Scalar, u32)> {
        match self.def(id)? {
            (Op::TypeVector, &[part, count]) => Some((self.scalar(part)?, count)),
            (Op::TypeVectorIdEXT, &[part, count]) => {
                Some((self.scalar(part)?, self.facts.length(count).value()?))
            }
            _ => None,
        }
    }

    /// The type `id`. A matrix has its layout from `owner`, the member that holds it.
    fn ty(&mut self, id: Id, owner: Target, depth: usize) -> Result<Type> {
        self.count_part()?;
        if depth > MAX_DEPTH {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("a type nests more than {MAX_DEPTH} deep"),
            ));
        }
        let facts = self.facts;
        let not_a_type = || {
            Error::new(
                ErrorKind::Invalid,
                format!("%{id} is not a well-formed type"),
            )
        };
        let number = |target: Target, decoration| {
            u64::from(facts.decoration(target, decoration).unwrap_or(0))
        };
        Ok(match self.def(id).ok_or_else(not_a_type)? {
            (Op::TypeBool | Op::TypeInt | Op::TypeFloat, _) => {
                Type::Scalar(self.scalar(id).ok_or_else(not_a_type)?)
            }
            (Op::TypeVector | Op::TypeVectorIdEXT, _) => self
                .vector(id)
                .map(|(scalar, count)| Type::Vector(scalar, count))
                .ok_or_else(not_a_type)?,
            (Op::TypeMatrix, &[column, columns]) => {
                let (scalar, rows) = self.vector(column).ok_or_else(not_a_type)?;
                let stride = number(owner, Decoration::MatrixStride);
                Type::Matrix {
                    scalar,
                    columns,
                    rows,
                    stride,
                    row_major: facts.has(owner, Decoration::RowMajor),
                }
            }
            (Op::TypeArray | Op::TypeRuntimeArray, &[element, ref length @ ..]) => Type::Array {
                element: Box::new(self.ty(element, owner, depth + 1)?),
                length: length
                    .first()
                    .map_or(Length::Runtime, |&length| facts.length(length)),
                stride: number((id, None), Decoration::ArrayStride),
            },
            (Op::TypeStruct, types) => {
                let mut members = Vec::with_capacity(types.len());
                for (index, &ty) in (0..).zip(types) {
                    let member = (id, Some(index));
                    let ty = self.ty(ty, member, depth + 1)?;
                    members.push(Member {
                        name: facts.name(member),
                        offset: number(member, Decoration::Offset),
                        ty,
                    });
                }
                Type::Struct(Struct {
                    id,
                    name: facts.name((id, None)),
                    members,
                })
            }
            (Op::TypePointer | Op::TypeUntypedPointerKHR, &[_, ref pointee @ ..]) => {
                self.pointees.extend(
                    pointee
                        .iter()
                        .filter(|&&pointee| self.seen_pointees.insert(pointee)),
                );
                Type::Address
            }
            (Op::TypeImage, operands) => Type::Opaque(self.image(operands).ok_or_else(not_a_type)?),
            (Op::TypeSampledImage, &[image]) => self.ty(image, owner, depth + 1)?,
            (op, _) => Type::Opaque(format!("{op:?}").trim_start_matches("Type").to_lowercase()),
        })
    }

    /// A description such as `2d-array-depth<f32>` or `3d<f32,rgba8>`.
    fn image(&self, operands: &[u32]) -> Option<String> {
        let &[texel, dim, depth, arrayed, multisampled, _, format, ..] = operands else {
            return None;
        };
        let mut text = format!("{:?}", Dim::from_u32(dim)?).replacen("Dim", "", 1);
        for (flag, word) in [
            (arrayed, "-array"),
            (multisampled, "-multisampled"),
            (depth, "-depth"),
        ] {
            text += if flag == 1 { word } else { "" };
        }
        let texel = self
            .scalar(texel)
            .map_or("void".into(), |scalar| scalar.to_string());
        text += &match ImageFormat::from_u32(format)? {
            ImageFormat::Unknown => format!("<{texel}>"),
            format => format!("<{texel},{format:?}>"),
        };
        Some(text.to_lowercase())
    }

    fn block(&mut self, name: String, ty: Id) -> Result<Option<Block>> {
        let Type::Struct(layout) = self.ty(ty, (ty, None), 0)? else {
            return Ok(None);
        };
        Ok(Some(Block {
            name: if name.is_empty() {
                layout.name.clone()
            } else {
                name
            },
            layout,
        }))
    }

    fn spec_constant(&self, inst: &Inst) -> Option<SpecConstant> {
        let (id, name) = (
            self.facts.decoration((inst.id, None), Decoration::SpecId)?,
            self.facts.name((inst.id, None)),
        );
        Some(SpecConstant {
            name,
            id,
            scalar: self.scalar(inst.ty)?,
            default: self.facts.value(inst.id)?,
        })
    }

    fn resource(&mut self, inst: &Inst, found: &mut Reflection) -> Result<()> {
        let Some((class, ty)) = self.variable(inst.id) else {
            return Ok(());
        };
        let variable = (inst.id, None);
        match class {
            StorageClass::PushConstant => found
                .push_constants
                .extend(self.block(self.facts.name(variable), ty)?),
            StorageClass::ShaderRecordBufferKHR => {
                found
                    .shader_records
                    .extend(self.block(self.facts.name(variable), ty)?);
            }
            _ if self.facts.has(variable, Decoration::Binding) => {
                found.bindings.push(self.binding(variable, class, ty)?)
            }
            _ => {}
        }
        Ok(())
    }

    fn binding(&mut self, variable: Target, class: StorageClass, mut id: Id) -> Result<Binding> {
        let facts = self.facts;
        let whole = self.ty(id, variable, 0)?;
        let (ty, arrays) = whole.peeled();
        while let Some((Op::TypeArray | Op::TypeRuntimeArray, &[element, ..])) = self.def(id) {
            id = element;
        }
        let kind = self.binding_kind(class, id);
        let (mut name, mut members) = (facts.name(variable), 0..0);
        if let Type::Struct(layout) = ty {
            name = if name.is_empty() {
                layout.name.clone()
            } else {
                name
            };
            members = 0..layout.members.len() as u32;
        }
        let wholly = |decoration| {
            facts.has(variable, decoration)
                || (!members.is_empty()
                    && members
                        .clone()
                        .all(|member| facts.has((id, Some(member)), decoration)))
        };
        let access = match () {
            () if !kind.is_storage() || wholly(Decoration::NonWritable) => Access::Read,
            () if wholly(Decoration::NonReadable) => Access::Write,
            () => Access::ReadWrite,
        };
        Ok(Binding {
            name,
            set: facts
                .decoration(variable, Decoration::DescriptorSet)
                .unwrap_or(0),
            binding: facts.decoration(variable, Decoration::Binding).unwrap_or(0),
            kind,
            count: arrays
                .iter()
                .map(|array| array.0)
                .reduce(product)
                .unwrap_or(Length::Fixed(1)),
            access,
            attachment: facts.decoration(variable, Decoration::InputAttachmentIndex),
            ty: ty.clone(),
        })
    }

    fn binding_kind(&self, class: StorageClass, ty: Id) -> BindingKind {
        let image_kind = |image: Id| match self.def(image) {
            Some((Op::TypeImage, &[_, dim, _, _, _, sampled, ..])) => {
                match (Dim::from_u32(dim), sampled) {
                    (Some(Dim::DimSubpassData), _) => BindingKind::InputAttachment,
                    (Some(Dim::DimBuffer), 2) => BindingKind::StorageTexelBuffer,
                    (Some(Dim::DimBuffer), _) => BindingKind::UniformTexelBuffer,
                    (_, 2) => BindingKind::StorageImage,
                    _ => BindingKind::SampledImage,
                }
            }
            _ => BindingKind::Other,
        };
        match (class, self.def(ty)) {
            (StorageClass::StorageBuffer, _) => BindingKind::StorageBuffer,
            (StorageClass::Uniform, _) if self.facts.has((ty, None), Decoration::BufferBlock) => {
                BindingKind::StorageBuffer
            }
            (StorageClass::Uniform, _) => BindingKind::UniformBuffer,
            (_, Some((Op::TypeSampler, _))) => BindingKind::Sampler,
            (_, Some((Op::TypeAccelerationStructureKHR, _))) => BindingKind::AccelerationStructure,
            (_, Some((Op::TypeSampledImage, &[image]))) => match image_kind(image) {
                BindingKind::UniformTexelBuffer => BindingKind::UniformTexelBuffer,
                _ => BindingKind::CombinedImageSampler,
            },
            _ => image_kind(ty),
        }
    }

    fn stage_variables(
        &mut self,
        entry: &module::EntryPoint,
        wanted: StorageClass,
    ) -> Result<Vec<StageVariable>> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        for &id in entry.interface {
            let Some((_, ty)) = self
                .variable(id)
                .filter(|&(class, _)| class == wanted && seen.insert(id))
            else {
                continue;
            };
            let ty = match self.ty(ty, (id, None), 0)? {
                Type::Array { element, .. }
                    if self.is_per_vertex(entry.model, wanted, id, &element) =>
                {
                    *element
                }
                ty => ty,
            };
            self.flatten(
                &ty,
                (id, None),
                self.facts.name((id, None)),
                &mut None,
                &mut found,
            )?;
        }
        found.sort_by_key(|variable| (variable.location, variable.component, variable.index));
        Ok(found)
    }

    /// Whether a variable's outer array is over vertices or primitives, and so takes no locations.
    fn is_per_vertex(
        &self,
        model: ExecutionModel,
        class: StorageClass,
        variable: Id,
        element: &Type,
    ) -> bool {
        let has = |decoration| {
            self.facts.has((variable, None), decoration)
                || matches!(element, Type::Struct(block) if self.facts.has((block.id, Some(0)), decoration))
        };
        match (model, class) {
            (ExecutionModel::TessellationControl, _)
            | (ExecutionModel::TessellationEvaluation, StorageClass::Input) => {
                !has(Decoration::Patch)
            }
            (ExecutionModel::Geometry, StorageClass::Input) => true,
            (ExecutionModel::MeshEXT | ExecutionModel::MeshNV, StorageClass::Output) => true,
            (ExecutionModel::Fragment, StorageClass::Input) => has(Decoration::PerVertexKHR),
            _ => false,
        }
    }

    /// Lists the parts of an input or output. One without a location of its own takes the `next`.
    fn flatten(
        &mut self,
        ty: &Type,
        owner: Target,
        name: String,
        next: &mut Option<u32>,
        found: &mut Vec<StageVariable>,
    ) -> Result<()> {
        self.count_part()?;
        let facts = self.facts;
        if facts.has(owner, Decoration::BuiltIn) {
            return Ok(());
        }
        *next = facts.decoration(owner, Decoration::Location).or(*next);
        match (ty, *next) {
            (Type::Struct(layout), _) => {
                for (index, member) in (0..).zip(&layout.members) {
                    let is_nested = !name.is_empty() && !member.name.is_empty();
                    let name = if is_nested {
                        format!("{name}.{}", member.name)
                    } else {
                        member.name.clone()
                    };
                    self.flatten(&member.ty, (layout.id, Some(index)), name, next, found)?;
                }
            }
            (
                Type::Array {
                    element, length, ..
                },
                _,
            ) if matches!(ty.peeled().0, Type::Struct(_)) => {
                for index in 0..length.value().unwrap_or(1) {
                    self.flatten(element, (0, None), format!("{name}[{index}]"), next, found)?;
                }
            }
            (_, Some(location)) => {
                let component = facts.decoration(owner, Decoration::Component).unwrap_or(0);
                let index = facts.decoration(owner, Decoration::Index).unwrap_or(0);
                found.push(StageVariable {
                    name,
                    location,
                    component,
                    index,
                    ty: ty.clone(),
                });
                *next = Some(location.saturating_add(ty.locations()));
            }
            (_, None) => {}
        }
        Ok(())
    }
}

/// The number of descriptors in an array of arrays.
fn product(outer: Length, inner: Length) -> Length {
    match (outer, inner) {
        (Length::Runtime, _) | (_, Length::Runtime) => Length::Runtime,
        (Length::Fixed(outer), Length::Fixed(inner)) => Length::Fixed(outer.saturating_mul(inner)),
        _ => Length::Specialized {
            default: outer
                .value()
                .zip(inner.value())
                .map(|(a, b)| a.saturating_mul(b)),
            id: None,
        },
    }
}
