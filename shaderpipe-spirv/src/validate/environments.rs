//! The rules of OpenGL and OpenCL. Shaders are not built for either, so only the validator knows them.

use spirv::{AddressingModel, Capability as Cap, Dim, MemoryModel, Op, StorageClass as Class};

use super::annotations::mark;
use super::checker::Checker;
use super::fault::Check;
use super::types::kind;
use crate::grammar::{OperandKind, enumerants};
use crate::module::Inst;
use crate::target::TargetEnv;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Environment {
    /// The `x` of OpenGL 4.x.
    OpenGl(u8),
    /// The version as two digits, as in 21 for OpenCL 2.1.
    OpenCl { version: u8, is_embedded: bool },
}

impl Environment {
    /// The one that spirv-val calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        let opencl = [12, 20, 21, 22].map(|version| {
            [false, true].map(|is_embedded| Self::OpenCl {
                version,
                is_embedded,
            })
        });
        let mut all = [0, 1, 2, 3, 5]
            .map(Self::OpenGl)
            .into_iter()
            .chain(opencl.into_iter().flatten());
        all.find(|one| one.name() == name)
    }

    pub fn name(self) -> String {
        match self {
            Self::OpenGl(minor) => format!("opengl4.{minor}"),
            Self::OpenCl {
                version,
                is_embedded,
            } => format!(
                "opencl{}.{}{}",
                version / 10,
                version % 10,
                if is_embedded { "embedded" } else { "" }
            ),
        }
    }

    /// The newest SPIR-V that it takes.
    pub fn target(self) -> TargetEnv {
        match self {
            Self::OpenCl { version: 22, .. } => TargetEnv::Spv1_2,
            _ => TargetEnv::Spv1_0,
        }
    }
}

impl Checker<'_> {
    pub(super) fn environment(&mut self, environment: Environment) -> Check {
        let module = self.module;
        for (at, inst) in module.insts.iter().enumerate() {
            self.at = at;
            match environment {
                Environment::OpenGl(_) => self.in_opengl(inst)?,
                Environment::OpenCl {
                    version,
                    is_embedded,
                } => self.in_opencl(inst, version, is_embedded)?,
            }
        }
        Ok(())
    }

    fn in_opengl(&self, inst: &Inst) -> Check {
        let pointer = self.of(inst.id);
        let in_buffer =
            pointer.points_into(Class::Uniform) || pointer.points_into(Class::StorageBuffer);
        // A variable's stamp says that something uses it or lists it.
        if inst.op == Op::Variable && in_buffer && self.slots[inst.id as usize].data != 0 {
            ensure!(
                self,
                self.marks(inst.id) & mark::BINDING != 0,
                "in OpenGL, a buffer needs a Binding"
            );
        }
        Ok(())
    }

    fn in_opencl(&self, inst: &Inst, version: u8, is_embedded: bool) -> Check {
        match (inst.op, self.module.operands(inst)) {
            (Op::Capability, &[value]) => {
                let in_core = match Cap::from_u32(value) {
                    Some(
                        Cap::Addresses
                        | Cap::Kernel
                        | Cap::Linkage
                        | Cap::Vector16
                        | Cap::ImageBasic,
                    ) => true,
                    Some(
                        Cap::Int8 | Cap::Int16 | Cap::Float16Buffer | Cap::Float16 | Cap::Float64,
                    ) => true,
                    Some(Cap::Int64) => !is_embedded,
                    Some(Cap::DeviceEnqueue | Cap::GenericPointer | Cap::Groups | Cap::Pipes) => {
                        version >= 20
                    }
                    Some(Cap::SubgroupDispatch | Cap::PipeStorage) => version >= 22,
                    Some(Cap::ImageReadWrite) => version >= 20,
                    Some(
                        Cap::LiteralSampler
                        | Cap::Sampled1D
                        | Cap::Image1D
                        | Cap::SampledBuffer
                        | Cap::ImageBuffer,
                    ) => self.has(Cap::ImageBasic),
                    _ => false,
                };
                if let Some(row) =
                    enumerants(OperandKind::Capability).and_then(|table| table.get(value))
                {
                    let by_extension = row.extensions.iter().any(|name| self.has_extension(name));
                    ensure!(
                        self,
                        in_core || by_extension,
                        "this profile of OpenCL has no capability {}",
                        row.name
                    );
                }
            }
            (Op::MemoryModel, _) => {
                let is_physical = matches!(
                    self.features.addressing,
                    AddressingModel::Physical32 | AddressingModel::Physical64
                );
                ensure!(
                    self,
                    is_physical && self.features.memory_model == MemoryModel::OpenCL,
                    "OpenCL needs physical addressing and its own memory model"
                );
            }
            (Op::TypeImage, ops) => {
                let image = self.image(self.info.ty(inst.id));
                let is_plain = image.texel.is(kind::VOID)
                    && !image.multisampled
                    && image.sampled == 0
                    && ops.len() > 7;
                ensure!(
                    self,
                    is_plain,
                    "in OpenCL, an image has an access qualifier, the sampled type void, and MS and Sampled of 0"
                );
                ensure!(
                    self,
                    !image.arrayed || matches!(image.dim, Dim::Dim1D | Dim::Dim2D),
                    "in OpenCL, only 1D and 2D images are arrayed"
                );
            }
            (Op::ImageWrite, ops) => ensure!(
                self,
                ops.len() == 3,
                "in OpenCL, a write has no image operands"
            ),
            (Op::ImageRead | Op::ImageSampleExplicitLod, &[_, _, mask, ..]) => {
                ensure!(
                    self,
                    mask & spirv::ImageOperands::CONST_OFFSET.bits() == 0,
                    "OpenCL has no ConstOffset"
                );
            }
            (_, &[pointer, ..]) if inst.info().name.starts_with("Atomic") => {
                let classes = [
                    Class::Function,
                    Class::Workgroup,
                    Class::CrossWorkgroup,
                    Class::Generic,
                ];
                self.pointer_into(pointer, &classes[..if version >= 20 { 4 } else { 3 }])?;
            }
            _ => {}
        }
        Ok(())
    }
}
