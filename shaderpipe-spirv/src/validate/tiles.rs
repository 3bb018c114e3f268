//! Extensions of tiling GPUs: tile images and attachments, and Qualcomm's image processing.

use spirv::{Decoration as Dec, Dim, Op, StorageClass as Class};

use super::annotations::mark;
use super::checker::Checker;
use super::fault::Check;
use super::types::{Type, kind};
use crate::module::{Id, Inst};

impl Checker<'_> {
    /// A variable in `TileImageEXT` or `TileAttachmentQCOM`.
    pub(super) fn tile_variable(&self, id: Id, class: Class, data: &Type) -> Check {
        let (marks, inner) = (self.marks(id), self.info.innermost(data));
        if class == Class::TileImageEXT {
            let is_tile =
                inner.is(kind::IMAGE) && self.image(inner).dim == Dim::DimTileImageDataEXT;
            ensure!(
                self,
                is_tile,
                "TileImageEXT holds only images of the Dim TileImageDataEXT"
            );
            vulkan!(
                self,
                marks & mark::LOCATION != 0,
                "a tile image needs a Location"
            );
            return Ok(());
        }
        if data.is(kind::IMAGE) {
            let image = self.image(data);
            ensure!(
                self,
                image.dim == Dim::Dim2D && image.sampled != 0,
                "a tile attachment is a 2D image, either sampled or for storage"
            );
        }
        ensure!(
            self,
            marks & mark::BINDING != 0 && marks & mark::DESCRIPTOR_SET != 0,
            "a tile attachment needs both a DescriptorSet and a Binding"
        );
        Ok(())
    }

    /// The pointer that the image or the sampler in `handle` was loaded through.
    fn loaded_through(&self, handle: Id, is_sampler: bool) -> Option<Id> {
        let load = match self.op_of(handle) {
            Op::SampledImage => self.operands_of(handle)[is_sampler as usize],
            _ => handle,
        };
        (self.op_of(load) == Op::Load).then(|| self.operands_of(load)[0])
    }

    /// Textures that are marked for image processing are for that alone, and attachments cannot be queried.
    pub(super) fn on_special_textures(&self, inst: &Inst) -> Check {
        let ops = self.module.operands(inst);
        let is = |at: usize, is_sampler: bool, decoration: Dec| {
            self.loaded_through(ops[at], is_sampler)
                .is_some_and(|pointer| self.info.has(pointer, decoration))
        };
        let (places, decoration): (&[usize], _) = match inst.op {
            Op::ImageSampleWeightedQCOM => (&[2], Dec::WeightTextureQCOM),
            Op::ImageBlockMatchSSDQCOM
            | Op::ImageBlockMatchSADQCOM
            | Op::ImageBlockMatchGatherSSDQCOM
            | Op::ImageBlockMatchGatherSADQCOM => (&[0, 2], Dec::BlockMatchTextureQCOM),
            Op::ImageBlockMatchWindowSSDQCOM | Op::ImageBlockMatchWindowSADQCOM => {
                let marked = [0, 2]
                    .iter()
                    .all(|&at| is(at, true, Dec::BlockMatchSamplerQCOM));
                ensure!(
                    self,
                    marked,
                    "both samplers must be loaded from variables with BlockMatchSamplerQCOM"
                );
                (&[0, 2], Dec::BlockMatchTextureQCOM)
            }
            Op::ImageBoxFilterQCOM | Op::ImageTexelPointer | Op::ImageSparseTexelsResident => {
                return Ok(());
            }
            _ if inst.info().name.starts_with("Image") => {
                let marked = is(0, false, Dec::WeightTextureQCOM)
                    || is(0, false, Dec::BlockMatchTextureQCOM)
                    || is(0, true, Dec::BlockMatchSamplerQCOM);
                ensure!(
                    self,
                    !marked,
                    "%{} is marked for image processing, which this is not",
                    ops[0]
                );
                let in_tile = self
                    .loaded_through(ops[0], false)
                    .is_some_and(|pointer| self.of(pointer).points_into(Class::TileAttachmentQCOM));
                ensure!(
                    self,
                    !(in_tile && inst.info().name.starts_with("ImageQuery")),
                    "a tile attachment cannot be queried"
                );
                return Ok(());
            }
            _ => return Ok(()),
        };
        for &at in places {
            ensure!(
                self,
                is(at, false, decoration),
                "%{} must be loaded from a variable with {decoration:?}",
                ops[at]
            );
        }
        Ok(())
    }
}
