//! Reads a module's interface. It takes modules that were never validated.

use std::collections::{HashMap, HashSet};

use spirv::{BuiltIn, FPEncoding, Op, StorageClass};

use super::usage::Usage;
use super::*;
use crate::error::Error;
use crate::module::{self, kind};
use crate::module::{Id, Inst, ModuleInfo};

/// An id, or one member of it.
pub(super) type Target = (Id, Option<u32>);

/// SPIR-V's own limit on nested structs, which arrays count toward here.
const MAX_DEPTH: u16 = 255;
/// The most types and variables that one module's interface may expand to.
const MAX_PARTS: usize = 1 << 18;

/// naga's number among Khronos's generators. It writes that in the header's low half, where others put a version.
const NAGA: u32 = 28;

/// The text of an `OpSourceExtension` that gives a struct's size. WGSL's `@size` and `@align` can make a struct longer
/// than its members show, and SPIR-V has no decoration for that.
pub fn size_note(name: &str, size: u32) -> String {
    format!("sizeof({name})={size}")
}

fn read_size_note(text: &str) -> Option<(String, u64)> {
    let (name, size) = text.strip_prefix("sizeof(")?.rsplit_once(")=")?;
    Some((name.into(), size.parse::<u32>().ok()?.into()))
}

pub(super) fn read(module: &Module, usage: Option<&Usage>) -> Result<Reflection> {
    let mut reader = Reader {
        module,
        info: module.info(),
        usage,
        entry_count: module.entry_points().count(),
        is_wgsl: module.words[2] == NAGA || module.words[2] >> 16 == NAGA,
        noted_sizes: HashMap::new(),
        parts: 0,
        pointees: Vec::new(),
        seen_pointees: HashSet::new(),
    };
    let mut found = Reflection::default();
    let (mut modes, mut size_override) = (HashMap::<Id, Vec<Mode>>::new(), None);
    for inst in module.globals() {
        match (inst.op, module.operands(inst)) {
            (Op::SourceExtension, _) => reader
                .noted_sizes
                .extend(read_size_note(&module.string(inst, 0))),
            (Op::Variable | Op::UntypedVariableKHR, _) => reader.resource(inst, &mut found)?,
            (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, _) => {
                found.spec_constants.extend(reader.spec_constant(inst));
            }
            (Op::ExecutionMode | Op::ExecutionModeId, &[function, ..]) => {
                modes.entry(function).or_default().extend(reader.mode(inst));
            }
            (Op::ConstantComposite | Op::SpecConstantComposite, &[x, y, z])
                if reader.decoration((inst.id, None), Decoration::BuiltIn)
                    == Some(BuiltIn::WorkgroupSize as u32) =>
            {
                size_override = Some([x, y, z].map(|id| reader.length(id)));
            }
            _ => {}
        }
    }
    // Reading one pointee may find more.
    let mut next = 0;
    while let Some(&(pointee, stride)) = reader.pointees.get(next) {
        found.referenced.extend(reader.pointee(pointee, stride)?);
        next += 1;
    }
    for entry in module.entry_points() {
        let modes = modes.get(&entry.function).map_or(&[][..], Vec::as_slice);
        found
            .entry_points
            .push(reader.entry_point(entry, modes, size_override)?);
    }
    found
        .bindings
        .sort_by_key(|binding| (binding.set, binding.binding));
    // WGSL has no combined descriptors. Its entry points may use one slot for different things.
    if !reader.is_wgsl {
        found.combine_shared_slots();
    }
    found.spec_constants.sort_by_key(|constant| constant.id);
    Ok(found)
}

pub(super) struct Reader<'a> {
    pub module: &'a Module,
    pub info: ModuleInfo<'a>,
    pub usage: Option<&'a Usage>,
    entry_count: usize,
    is_wgsl: bool,
    /// By the struct's name.
    noted_sizes: HashMap<String, u64>,
    parts: usize,
    /// Each type that an address leads to, with that pointer's stride.
    pointees: Vec<(Id, u64)>,
    seen_pointees: HashSet<(Id, u64)>,
}

impl<'a> Reader<'a> {
    pub fn count_part(&mut self) -> Result<()> {
        self.parts += 1;
        if self.parts > MAX_PARTS {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("the interface has more than {MAX_PARTS} parts"),
            ));
        }
        Ok(())
    }

    pub fn name(&self, (id, member): Target) -> String {
        let name = member.map_or_else(
            || self.info.name(id),
            |member| self.info.member_name(id, member),
        );
        name.unwrap_or_default()
    }

    pub fn decoration(&self, (id, member): Target, decoration: Decoration) -> Option<u32> {
        match member {
            Some(member) => self.info.member_decoration(id, member, decoration),
            None => self.info.decoration(id, decoration),
        }
    }

    pub fn has(&self, target: Target, decoration: Decoration) -> bool {
        self.decoration(target, decoration).is_some()
    }

    fn bytes(&self, target: Target, decoration: Decoration) -> u64 {
        self.decoration(target, decoration).unwrap_or(0).into()
    }

    /// The constant `id` as a length.
    pub fn length(&self, id: Id) -> Length {
        let default = self
            .info
            .default_value(id)
            .and_then(|value| u32::try_from(value).ok());
        match (default, self.info.constant(id)) {
            (Some(length), Some(_)) => Length::Fixed(length),
            _ => Length::Specialized {
                default,
                id: self.info.decoration(id, Decoration::SpecId),
            },
        }
    }

    /// A variable's storage class and the type that it holds.
    pub fn variable(&self, id: Id) -> Option<(StorageClass, &'a module::Type)> {
        let (inst, pointer) = (self.module.def(id)?, self.info.type_of(id));
        let (class, held) = match (inst.op, self.module.operands(inst)) {
            (Op::Variable, &[class, ..]) if pointer.is(kind::TYPED_POINTER) => {
                (class, self.info.element(pointer))
            }
            (Op::UntypedVariableKHR, &[class, ty, ..]) => (class, self.info.ty(ty)),
            _ => return None,
        };
        Some((StorageClass::from_u32(class)?, held))
    }

    pub fn scalar(&self, ty: &module::Type) -> Option<Scalar> {
        let kind = match (ty.kind, self.info.encoding(ty).map(FPEncoding::from_u32)) {
            (kind::BOOL, _) => {
                return Some(Scalar {
                    kind: ScalarKind::Bool,
                    bits: 32,
                });
            }
            (kind::UINT, _) => ScalarKind::Unsigned,
            (kind::SINT, _) => ScalarKind::Signed,
            (kind::FLOAT, None) => ScalarKind::Float,
            (kind::FLOAT, Some(encoding)) => ScalarKind::Encoded(match encoding {
                Some(FPEncoding::BFloat16KHR) => "bf16",
                Some(FPEncoding::Float8E4M3EXT) => "f8e4m3",
                Some(FPEncoding::Float8E5M2EXT) => "f8e5m2",
                _ => "minifloat",
            }),
            _ => return None,
        };
        (1..=64).contains(&ty.bits).then_some(Scalar {
            kind,
            bits: ty.bits,
        })
    }

    fn vector(&self, ty: &module::Type) -> Option<(Scalar, u32)> {
        let count = match (ty.op, self.info.operands(ty)) {
            (Op::TypeVector, _) => ty.lanes,
            (Op::TypeVectorIdEXT, &[_, count]) => self.length(count).value()?,
            _ => return None,
        };
        Some((self.scalar(self.info.element(ty))?, count))
    }

    /// A type with its names and layout. A matrix has its layout from `owner`, the member that holds it.
    pub fn ty(&mut self, ty: &module::Type, owner: Target) -> Result<Type> {
        self.count_part()?;
        if ty.depth > MAX_DEPTH {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("a type nests more than {MAX_DEPTH} deep"),
            ));
        }
        let (info, own) = (self.info, (ty.id, None));
        let not_a_type = || {
            Error::new(
                ErrorKind::Invalid,
                format!("%{} has a type that is not well formed", owner.0),
            )
        };
        Ok(match ty.op {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat => {
                Type::Scalar(self.scalar(ty).ok_or_else(not_a_type)?)
            }
            Op::TypeVector | Op::TypeVectorIdEXT => {
                let (scalar, count) = self.vector(ty).ok_or_else(not_a_type)?;
                Type::Vector(scalar, count)
            }
            Op::TypeMatrix => {
                let (scalar, rows) = self.vector(info.element(ty)).ok_or_else(not_a_type)?;
                Type::Matrix {
                    scalar,
                    columns: ty.count,
                    rows,
                    stride: self.bytes(owner, Decoration::MatrixStride),
                    row_major: self.has(owner, Decoration::RowMajor),
                }
            }
            Op::TypeArray | Op::TypeRuntimeArray => Type::Array {
                element: Box::new(self.ty(info.element(ty), owner)?),
                length: info
                    .operands(ty)
                    .get(1)
                    .map_or(Length::Runtime, |&length| self.length(length)),
                stride: self.bytes(own, Decoration::ArrayStride),
            },
            Op::TypeStruct => Type::Struct(self.structure(ty)?),
            Op::TypePointer | Op::TypeUntypedPointerKHR => {
                let pointee = (
                    info.element(ty).id,
                    self.bytes(own, Decoration::ArrayStride),
                );
                if pointee.0 != 0 && self.seen_pointees.insert(pointee) {
                    self.pointees.push(pointee);
                }
                Type::Address
            }
            Op::TypeImage | Op::TypeSampledImage => {
                Type::Opaque(self.image(ty).ok_or_else(not_a_type)?.to_string())
            }
            Op::Nop => return Err(not_a_type()),
            op => Type::Opaque(format!("{op:?}").trim_start_matches("Type").to_lowercase()),
        })
    }

    fn structure(&mut self, ty: &module::Type) -> Result<Struct> {
        let mut layout = Struct {
            id: ty.id,
            name: self.name((ty.id, None)),
            ..Struct::default()
        };
        for index in 0..ty.count {
            let member = (ty.id, Some(index));
            layout.members.push(Member {
                name: self.name(member),
                offset: self.bytes(member, Decoration::Offset),
                ty: self.ty(self.info.member(ty, index as usize), member)?,
            });
        }
        if self.is_wgsl {
            // naga's twin of a struct with two-row matrices has this prefix.
            let twin_of = layout.name.strip_prefix("std140_").unwrap_or_default();
            let noted = self
                .noted_sizes
                .get(&layout.name)
                .or(self.noted_sizes.get(twin_of));
            layout.padded_size = noted.copied().unwrap_or_else(|| layout.aligned_size());
        }
        Ok(layout)
    }

    /// The image that `ty` is, alone or with a sampler.
    pub fn image(&self, ty: &module::Type) -> Option<Image> {
        let image = if ty.is(kind::SAMPLED_IMAGE) {
            self.info.element(ty)
        } else {
            ty
        };
        let (kind::IMAGE, &[_, dim, depth, arrayed, multisampled, _, format, ..]) =
            (image.kind, self.info.operands(image))
        else {
            return None;
        };
        Some(Image {
            dim: Dim::from_u32(dim)?,
            is_arrayed: arrayed == 1,
            is_multisampled: multisampled == 1,
            is_depth: depth == 1,
            texel: self.scalar(self.info.element(image)),
            format: ImageFormat::from_u32(format)?,
        })
    }

    /// The type of a variable. The block that naga puts around a variable adds nothing to its size.
    pub fn held(&mut self, variable: Id, ty: &module::Type) -> Result<Type> {
        let mut ty = self.ty(ty, (variable, None))?;
        if let Type::Struct(layout) = &mut ty
            && layout.members.len() == 1
            && layout.name.is_empty()
        {
            layout.padded_size = 0;
        }
        Ok(ty)
    }

    /// The entry points that use a variable. Where the code was not read, all may.
    pub fn users(&self, variable: Id) -> Vec<usize> {
        match self.usage {
            Some(usage) => usage.users(variable).to_vec(),
            None => (0..self.entry_count).collect(),
        }
    }

    fn block(&mut self, variable: Id, ty: &module::Type) -> Result<Option<Block>> {
        let Type::Struct(layout) = self.held(variable, ty)? else {
            return Ok(None);
        };
        let name = Some(self.name((variable, None))).filter(|name| !name.is_empty());
        Ok(Some(Block {
            name: name.unwrap_or_else(|| layout.name.clone()),
            layout,
            used_by: self.users(variable),
        }))
    }

    fn pointee(&mut self, ty: Id, stride: u64) -> Result<Option<Block>> {
        let mut layout = match self.ty(self.info.ty(ty), (ty, None))? {
            Type::Struct(layout) => layout,
            Type::Opaque(_) => return Ok(None),
            other => Struct::around("", other),
        };
        layout.padded_size = layout.padded_size.max(stride);
        Ok(Some(Block {
            name: layout.name.clone(),
            layout,
            used_by: Vec::new(),
        }))
    }

    fn spec_constant(&self, inst: &Inst) -> Option<SpecConstant> {
        let (id, name) = (
            self.decoration((inst.id, None), Decoration::SpecId)?,
            self.name((inst.id, None)),
        );
        Some(SpecConstant {
            name,
            id,
            scalar: self.scalar(self.info.ty(inst.ty))?,
            default: self.info.default_value(inst.id)?,
        })
    }

    fn resource(&mut self, inst: &Inst, found: &mut Reflection) -> Result<()> {
        let Some((class, ty)) = self.variable(inst.id) else {
            return Ok(());
        };
        let variable = (inst.id, None);
        match class {
            StorageClass::PushConstant => found.push_constants.extend(self.block(inst.id, ty)?),
            StorageClass::ShaderRecordBufferKHR => {
                found.shader_records.extend(self.block(inst.id, ty)?);
            }
            _ if self.has(variable, Decoration::Binding) => {
                found.bindings.push(self.binding(inst.id, class, ty)?)
            }
            _ => {}
        }
        Ok(())
    }
}
