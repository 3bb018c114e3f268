//! Image types, and the instructions that sample, read, write and query them.

use spirv::{Capability as Cap, Dim, ImageFormat as Format, Op, StorageClass as Class};

use super::checker::Checker;
use super::fault::Check;
use super::stages::stage;
use super::types::{Type, Want, any, kind};
use crate::grammar::OperandKind;
use crate::module::{Id, Inst};

/// An `OpTypeImage`, taken apart.
#[derive(Clone, Copy)]
pub(super) struct Image<'t> {
    pub texel: &'t Type,
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    /// 1 for use with a sampler, 2 for storage, 0 for either.
    pub sampled: u32,
    pub format: Format,
}

impl Image<'_> {
    /// How many coordinates pick a texel of one layer.
    pub fn axes(&self) -> u32 {
        match self.dim {
            Dim::Dim1D | Dim::DimBuffer => 1,
            Dim::Dim3D | Dim::DimCube => 3,
            _ => 2,
        }
    }

    pub fn has_levels(&self) -> bool {
        matches!(
            self.dim,
            Dim::Dim1D | Dim::Dim2D | Dim::Dim3D | Dim::DimCube
        )
    }

    /// The kind of scalar that the format holds, or zero if it is unknown.
    pub fn format_kind(&self) -> u32 {
        match self.format as u32 {
            0 => 0,
            1..=20 => kind::FLOAT,
            21..=29 | 41 => kind::SINT,
            _ => kind::UINT,
        }
    }
}

/// What an instruction does with texels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    ImplicitLod,
    ExplicitLod,
    Fetch,
    Gather,
    Read,
    Write,
}

/// An opcode's use, and whether it takes a depth reference and is projective.
fn classify(op: Op) -> Option<(Use, bool, bool)> {
    Some(match op {
        Op::ImageSampleImplicitLod | Op::ImageSparseSampleImplicitLod => {
            (Use::ImplicitLod, false, false)
        }
        Op::ImageSampleExplicitLod | Op::ImageSparseSampleExplicitLod => {
            (Use::ExplicitLod, false, false)
        }
        Op::ImageSampleDrefImplicitLod | Op::ImageSparseSampleDrefImplicitLod => {
            (Use::ImplicitLod, true, false)
        }
        Op::ImageSampleDrefExplicitLod | Op::ImageSparseSampleDrefExplicitLod => {
            (Use::ExplicitLod, true, false)
        }
        Op::ImageSampleProjImplicitLod => (Use::ImplicitLod, false, true),
        Op::ImageSampleProjExplicitLod => (Use::ExplicitLod, false, true),
        Op::ImageSampleProjDrefImplicitLod => (Use::ImplicitLod, true, true),
        Op::ImageSampleProjDrefExplicitLod => (Use::ExplicitLod, true, true),
        Op::ImageFetch | Op::ImageSparseFetch => (Use::Fetch, false, false),
        Op::ImageGather | Op::ImageSparseGather => (Use::Gather, false, false),
        Op::ImageDrefGather | Op::ImageSparseDrefGather => (Use::Gather, true, false),
        Op::ImageRead | Op::ImageSparseRead => (Use::Read, false, false),
        Op::ImageWrite => (Use::Write, false, false),
        _ => return None,
    })
}

impl Checker<'_> {
    fn decode_image<'t>(&self, texel: &'t Type, operands: &[u32]) -> Image<'t> {
        Image {
            texel,
            dim: Dim::from_u32(operands[1]).unwrap_or(Dim::Dim2D),
            arrayed: operands[3] != 0,
            multisampled: operands[4] != 0,
            sampled: operands[5],
            format: Format::from_u32(operands[6]).unwrap_or(Format::Unknown),
        }
    }

    /// The image of an image type or of a sampled image type.
    pub(super) fn image(&self, ty: &Type) -> Image<'_> {
        let image = if ty.is(kind::SAMPLED_IMAGE) {
            self.element(ty)
        } else {
            ty
        };
        self.decode_image(
            self.element(image),
            &self.module.words[image.start as usize..],
        )
    }

    pub(super) fn is_storage_image(&self, ty: &Type) -> bool {
        ty.is(kind::IMAGE) && self.image(ty).sampled == 2
    }

    pub(super) fn image_type(&self, operands: &[u32]) -> Check {
        let texel = self.declares(operands[0], any(kind::NUMBER | kind::VOID))?;
        self.enabled(OperandKind::Dim, operands[1])?;
        self.enabled(OperandKind::ImageFormat, operands[6])?;
        operands.get(7).map_or(Ok(()), |&access| {
            self.enabled(OperandKind::AccessQualifier, access)
        })?;
        let in_range = operands[2] <= 2 && operands[3] <= 1 && operands[4] <= 1 && operands[5] <= 2;
        ensure!(
            self,
            in_range,
            "Depth and Sampled are 0, 1 or 2, and Arrayed and MS are 0 or 1"
        );
        let image = self.decode_image(texel, operands);
        if matches!(image.dim, Dim::DimSubpassData | Dim::DimTileImageDataEXT) {
            ensure!(
                self,
                image.sampled == 2 && image.format_kind() == 0,
                "an attachment has Sampled 2 and no format"
            );
            vulkan!(self, !image.arrayed, "an attachment cannot be arrayed");
        } else if image.multisampled && image.sampled == 2 {
            self.needs(Cap::StorageImageMultisample, "a multisampled storage image")?;
        }
        let wide = texel.fits(Want::INT.bits(64));
        vulkan!(
            self,
            wide || texel.bits == 32,
            "an image's sampled type has 32 bits, or is a 64-bit integer"
        );
        vulkan!(self, image.sampled != 0, "an image has Sampled 1 or 2");
        vulkan!(
            self,
            !matches!(image.dim, Dim::DimRect),
            "there are no Rect images"
        );
        let suits = (image.format_kind() == kind::FLOAT) == texel.is(kind::FLOAT)
            && wide == matches!(image.format, Format::R64i | Format::R64ui);
        vulkan!(
            self,
            suits || image.format_kind() == 0,
            "the format {:?} does not suit the sampled type",
            image.format
        );
        Ok(())
    }

    pub(super) fn sampled_image_type(&self, id: Id) -> Check {
        let ty = self.declares(id, any(kind::IMAGE))?;
        let image = self.image(ty);
        ensure!(
            self,
            image.sampled != 2,
            "a storage image cannot be sampled"
        );
        ensure!(
            self,
            self.version < 6 || !matches!(image.dim, Dim::DimBuffer),
            "a Buffer image cannot be sampled"
        );
        Ok(())
    }

    pub(super) fn sampled_image(&self, result: &Type, ops: &[Id]) -> Check {
        self.signature(
            result,
            any(kind::SAMPLED_IMAGE),
            ops,
            &[any(kind::IMAGE), any(kind::SAMPLER)],
        )?;
        // The two may differ in Depth alone.
        let [wanted, given] =
            [self.element(result), self.of(ops[0])].map(|ty| self.info.operands(ty));
        let same = wanted[..2] == given[..2] && wanted[3..] == given[3..];
        if same {
            Ok(())
        } else {
            self.has_type(ops[0], self.element(result))
        }
    }

    fn coordinate(&self, id: Id, kinds: u32, least: u32) -> Check {
        let lanes = self.is(id, any(kinds).bits(32))?.lanes;
        ensure!(
            self,
            lanes >= least,
            "the coordinate %{id} needs {least} components, not {lanes}"
        );
        Ok(())
    }

    fn needs_derivatives(&self) -> Check {
        self.not_in(stage::WITHOUT_QUADS)?;
        self.only_in(stage::WITH_DERIVATIVES)
    }

    pub(super) fn texel_access(&self, inst: &Inst, result: &Type, ops: &[u32]) -> Check {
        let Some((usage, compares, projects)) = classify(inst.op) else {
            return Err(self.fault(format_args!("Op{:?} is reserved", inst.op)));
        };
        let with_sampler = matches!(usage, Use::ImplicitLod | Use::ExplicitLod | Use::Gather);
        let image = self.image(self.is(
            ops[0],
            any(if with_sampler {
                kind::SAMPLED_IMAGE
            } else {
                kind::IMAGE
            }),
        )?);
        let is_sparse = inst.opcode >= Op::ImageSparseSampleImplicitLod as u16;
        let texel = if usage == Use::Write {
            self.is(ops[2], any(kind::NUMBERS))?
        } else if is_sparse {
            let (residency, texel) = self.pair(result)?;
            ensure!(
                self,
                residency.is(kind::INT),
                "the first member of a sparse result must be an integer"
            );
            texel
        } else {
            result
        };
        match usage {
            Use::Write => {}
            Use::Read => {
                self.gives(texel, any(kind::NUMBERS))?;
                vulkan!(self, texel.lanes == 4, "an image read gives 4 components");
            }
            Use::ImplicitLod | Use::ExplicitLod if compares => {
                self.gives(texel, any(kind::NUMBER))?
            }
            _ => self.gives(texel, any(kind::vector(kind::NUMBER)).lanes(4))?,
        }
        let matching = texel.scalar == image.texel.place || image.texel.is(kind::VOID) && !compares;
        ensure!(
            self,
            matching,
            "the texel's components must have the image's sampled type, %{}",
            image.texel.id
        );

        let mut least = image.axes() + image.arrayed as u32 + projects as u32;
        let kinds = match usage {
            Use::Fetch => kind::INTS,
            Use::Read | Use::Write => kind::NUMBERS,
            Use::ExplicitLod if !compares && !projects => kind::NUMBERS,
            _ => kind::FLOATS,
        };
        ensure!(
            self,
            !(with_sampler && image.multisampled),
            "a multisampled image cannot be sampled"
        );
        let flat = matches!(
            image.dim,
            Dim::Dim1D | Dim::Dim2D | Dim::Dim3D | Dim::DimRect
        ) && !image.arrayed;
        ensure!(
            self,
            flat || !projects,
            "a projective sample needs a 1D, 2D, 3D or Rect image with no layers"
        );
        if compares {
            self.is(ops[2], Want::FLOAT32)?;
            vulkan!(
                self,
                !matches!(image.dim, Dim::Dim3D),
                "a 3D image has no depth comparison"
            );
        }
        match usage {
            Use::ImplicitLod => self.needs_derivatives()?,
            Use::ExplicitLod => {}
            Use::Fetch => {
                let fetchable = image.sampled == 1 && !matches!(image.dim, Dim::DimCube);
                ensure!(
                    self,
                    fetchable,
                    "a fetch needs an image with Sampled 1 that is not a Cube"
                );
            }
            Use::Gather => {
                let planar = matches!(image.dim, Dim::Dim2D | Dim::DimCube | Dim::DimRect);
                ensure!(self, planar, "a gather needs a 2D, Cube or Rect image");
                if !compares {
                    self.is(ops[2], Want::INT32)?;
                    vulkan!(
                        self,
                        self.is_constant(ops[2]),
                        "the component of a gather must be a constant"
                    );
                }
            }
            Use::Read | Use::Write => {
                least -= (image.arrayed && matches!(image.dim, Dim::DimCube)) as u32;
                self.storage_access(&image, usage, is_sparse, ops[1])?;
            }
        }
        self.coordinate(ops[1], kinds, least)?;
        let fixed = 2 + (compares || matches!(usage, Use::Gather | Use::Write)) as usize;
        self.image_operands(
            &image,
            usage,
            if is_sparse || usage == Use::Write {
                None
            } else {
                Some(texel)
            },
            &ops[fixed..],
        )
    }

    fn storage_access(&self, image: &Image, usage: Use, is_sparse: bool, coordinate: Id) -> Check {
        ensure!(
            self,
            image.sampled != 1,
            "an image with Sampled 1 cannot be read or written, only fetched"
        );
        let capability = match image.dim {
            Dim::DimSubpassData => {
                ensure!(
                    self,
                    usage == Use::Read && !is_sparse,
                    "an input attachment can only be read"
                );
                let zeros = matches!(
                    self.op_of(coordinate),
                    Op::ConstantNull | Op::ConstantComposite
                ) && self
                    .operands_of(coordinate)
                    .iter()
                    .all(|&part| self.integer(part) == Some(0));
                ensure!(
                    self,
                    zeros,
                    "an input attachment is read at the constant coordinate (0, 0)"
                );
                return self.only_in(stage::FRAGMENT);
            }
            Dim::DimTileImageDataEXT => {
                return Err(self.fault(format_args!("a tile image has its own instructions")));
            }
            Dim::Dim1D => Some(Cap::Image1D),
            Dim::DimRect => Some(Cap::ImageRect),
            Dim::DimBuffer => Some(Cap::ImageBuffer),
            Dim::DimCube if image.arrayed => Some(Cap::ImageCubeArray),
            _ => (image.multisampled && image.arrayed).then_some(Cap::ImageMSArray),
        };
        if let Some(capability) = capability.filter(|_| image.sampled == 2) {
            self.needs(capability, "access to this storage image")?;
        }
        let any_format = if usage == Use::Read {
            Cap::StorageImageReadWithoutFormat
        } else {
            Cap::StorageImageWriteWithoutFormat
        };
        vulkan!(
            self,
            image.format_kind() != 0 || self.has(any_format),
            "an image with no format needs {any_format:?}"
        );
        Ok(())
    }

    pub(super) fn texel_pointer(&self, result: &Type, pointee: &Type, ops: &[Id]) -> Check {
        ensure!(
            self,
            result.points_into(Class::Image),
            "the result must point into Image"
        );
        ensure!(
            self,
            pointee.is(kind::IMAGE),
            "%{} must point to an image",
            ops[0]
        );
        let (image, halves) = (self.image(pointee), self.has(Cap::AtomicFloat16VectorNV));
        let matching =
            result.element == image.texel.place || result.is(kind::UNTYPED_POINTER) || halves;
        ensure!(
            self,
            matching,
            "the result must point to the image's sampled type, %{}",
            image.texel.id
        );
        ensure!(
            self,
            !matches!(image.dim, Dim::DimSubpassData | Dim::DimTileImageDataEXT),
            "an attachment has no atomics"
        );
        self.is(
            ops[1],
            any(kind::INTS)
                .bits(32)
                .lanes((image.axes() + image.arrayed as u32).min(3)),
        )?;
        self.is(ops[2], Want::INT)?;
        ensure!(
            self,
            image.multisampled || self.integer(ops[2]) == Some(0),
            "the sample must be the constant 0"
        );
        let atomic = matches!(
            image.format,
            Format::R32f | Format::R32i | Format::R32ui | Format::R64i | Format::R64ui
        );
        vulkan!(
            self,
            atomic || halves,
            "the format {:?} has no atomics",
            image.format
        );
        Ok(())
    }

    pub(super) fn image_query(&self, op: Op, result: &Type, ops: &[Id]) -> Check {
        let wanted = if matches!(op, Op::ImageQueryLod) {
            kind::SAMPLED_IMAGE
        } else {
            kind::IMAGE
        };
        let image = self.image(self.is(ops[0], any(wanted))?);
        let size = any(kind::INTS)
            .lanes(image.axes() - matches!(image.dim, Dim::DimCube) as u32 + image.arrayed as u32);
        if matches!(op, Op::ImageQuerySizeLod | Op::ImageQueryLevels) {
            vulkan!(
                self,
                image.sampled == 1,
                "only an image with Sampled 1 has levels"
            );
        }
        let (gives, answerable) = match op {
            Op::ImageQuerySizeLod => {
                self.is(ops[1], Want::INT32)?;
                (size, image.has_levels() && !image.multisampled)
            }
            Op::ImageQuerySize => {
                let one_level = image.has_levels() && (image.multisampled || image.sampled != 1);
                (
                    size,
                    one_level || matches!(image.dim, Dim::DimBuffer | Dim::DimRect),
                )
            }
            Op::ImageQueryLod => {
                self.needs_derivatives()?;
                self.coordinate(ops[1], kind::FLOATS, image.axes())?;
                (any(kind::FLOATS).lanes(2), image.has_levels())
            }
            Op::ImageQueryLevels => (Want::INT, image.has_levels()),
            Op::ImageQuerySamples => (
                Want::INT,
                image.multisampled && matches!(image.dim, Dim::Dim2D),
            ),
            _ => (Want::INT, true),
        };
        ensure!(
            self,
            answerable,
            "this kind of image cannot answer Op{op:?}"
        );
        self.gives(result, gives)
    }
}
