//! The optional operands of an image instruction.

use spirv::{Capability as Cap, Dim, ImageOperands as Mask};

use super::checker::Checker;
use super::fault::Check;
use super::features;
use super::images::{Image, Use};
use super::types::{Type, Want, any, kind};
use crate::grammar::OperandKind;
use crate::module::Id;

impl Checker<'_> {
    /// `words` start with the mask, if there is one. `texel` is a plain result's type.
    pub(super) fn image_operands(
        &self,
        image: &Image,
        usage: Use,
        texel: Option<&Type>,
        words: &[u32],
    ) -> Check {
        let mask = Mask::from_bits_retain(words.first().copied().unwrap_or(0));
        ensure!(
            self,
            image.multisampled == mask.contains(Mask::SAMPLE),
            "exactly the multisampled images take Sample"
        );
        if image.format_kind() & kind::INT != 0 {
            let signed = mask.contains(Mask::SIGN_EXTEND)
                || !mask.contains(Mask::ZERO_EXTEND) && image.texel.is(kind::SINT);
            vulkan!(
                self,
                signed == (image.format_kind() == kind::SINT),
                "the access must be signed as its format is"
            );
        }
        if mask.is_empty() {
            return Ok(());
        }
        self.mask_enabled(OperandKind::ImageOperands, mask.bits())?;
        let offsets =
            mask & (Mask::OFFSET | Mask::CONST_OFFSET | Mask::CONST_OFFSETS | Mask::OFFSETS);
        ensure!(
            self,
            offsets.bits().count_ones() <= 1,
            "there can be only one kind of offset"
        );
        ensure!(
            self,
            offsets.is_empty() || !matches!(image.dim, Dim::DimCube),
            "a Cube image takes no offset"
        );
        ensure!(
            self,
            !mask.contains(Mask::LOD | Mask::GRAD),
            "Lod and Grad exclude each other"
        );
        let levels = mask.intersects(Mask::BIAS | Mask::LOD | Mask::MIN_LOD);
        ensure!(
            self,
            !levels || image.has_levels() && !image.multisampled,
            "this image has no levels of detail"
        );
        if let Some(texel) =
            texel.filter(|_| mask.intersects(Mask::SIGN_EXTEND | Mask::ZERO_EXTEND))
        {
            self.gives(
                texel,
                any(if mask.contains(Mask::ZERO_EXTEND) {
                    kind::UINTS
                } else {
                    kind::INTS
                }),
            )?;
        }
        let (mut left, mut ids) = (mask.bits(), &words[1..]);
        while left != 0 {
            let flag = Mask::from_bits_retain(left & left.wrapping_neg());
            left &= left - 1;
            let name = || features::name(OperandKind::ImageOperands, flag.bits());
            ensure!(
                self,
                self.takes(usage, flag, mask),
                "this instruction does not take {}",
                name()
            );
            let count = self.image_operand(image, usage, flag, ids)?;
            ids = &ids[count..];
        }
        Ok(())
    }

    fn takes(&self, usage: Use, flag: Mask, all: Mask) -> bool {
        let shared = all.contains(Mask::NON_PRIVATE_TEXEL);
        match (flag, usage) {
            (Mask::BIAS | Mask::LOD, Use::Gather) => self.has(Cap::ImageGatherBiasLodAMD),
            (Mask::LOD, Use::Read | Use::Write) => self.has(Cap::ImageReadWriteLodAMD),
            (Mask::BIAS, _) => usage == Use::ImplicitLod,
            (Mask::LOD, _) => usage != Use::ImplicitLod,
            (Mask::GRAD, _) => usage == Use::ExplicitLod,
            (Mask::CONST_OFFSETS, _) => usage == Use::Gather,
            (Mask::MIN_LOD, _) => usage == Use::ImplicitLod || all.contains(Mask::GRAD),
            (Mask::MAKE_TEXEL_AVAILABLE, _) => usage == Use::Write && shared,
            (Mask::MAKE_TEXEL_VISIBLE, _) => usage == Use::Read && shared,
            _ => true,
        }
    }

    /// Checks the ids that belong to `flag`, which are first in `ids`, and gives their count.
    fn image_operand(&self, image: &Image, usage: Use, flag: Mask, ids: &[Id]) -> Check<usize> {
        let per_axis = |kinds: u32| any(kinds).bits(32).lanes(image.axes());
        let want = match flag {
            Mask::GRAD => return self.are(ids, &[per_axis(kind::FLOATS); 2]).map(|()| 2),
            Mask::LOD if matches!(usage, Use::Fetch | Use::Read | Use::Write) => Want::INT32,
            Mask::BIAS | Mask::LOD | Mask::MIN_LOD => Want::FLOAT32,
            Mask::SAMPLE => Want::INT32,
            Mask::CONST_OFFSET => self
                .must_be_constant(ids[0])
                .map(|()| per_axis(kind::INTS))?,
            Mask::OFFSET => {
                let allowed =
                    self.options.allow_offset_texture_operand || self.options.before_legalization;
                vulkan!(
                    self,
                    allowed || usage == Use::Gather,
                    "only a gather takes an Offset that is not constant"
                );
                per_axis(kind::INTS)
            }
            Mask::CONST_OFFSETS => {
                self.must_be_constant(ids[0])?;
                let array = self.of(ids[0]);
                let four = array.is(kind::ARRAY)
                    && array.count == 4
                    && self.element(array).fits(Want::ivec(2));
                ensure!(
                    self,
                    four,
                    "ConstOffsets must be an array of 4 vectors of 2 32-bit integers"
                );
                return Ok(1);
            }
            Mask::MAKE_TEXEL_AVAILABLE | Mask::MAKE_TEXEL_VISIBLE => {
                return self.memory_scope(ids[0]).map(|()| 1);
            }
            Mask::OFFSETS => return Ok(1),
            _ => return Ok(0),
        };
        self.is(ids[0], want).map(|_| 1)
    }
}
