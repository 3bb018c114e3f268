//! Images: textures, storage images and pictures.

use std::fmt;
use std::sync::Arc;

use bytemuck::NoUninit;

use super::format::Encoding;
use super::memory::check_size;
use super::{Format, bad_input};
use crate::error::Result;

/// Texels in rows from the top, then in layers or slices, with any mip levels. Cloning is cheap.
///
/// ```
/// use shaderpipe_spirv::run::{Format, Image};
/// let image = Image::new(Format::R8, 2, 1, &[0u8, 255])?.with_mipmaps();
/// assert_eq!(image.texel(1, 0), Some([1.0, 0.0, 0.0, 1.0]));
/// # Ok::<(), shaderpipe_spirv::Error>(())
/// ```
#[derive(Clone)]
pub struct Image {
    pub(super) format: Format,
    /// The width, the height, and the layers or slices.
    pub(super) size: [u32; 3],
    /// Whether it has slices, which shrink from level to level.
    pub(super) is_volume: bool,
    pub(super) levels: Vec<Arc<[u8]>>,
    /// For each texel of the first level, a bit for each undefined channel. Empty if there is none.
    pub(super) undefined: Arc<[u8]>,
}

impl Image {
    /// An image with these texels, which must fill it exactly.
    pub fn new<T: NoUninit>(format: Format, width: u32, height: u32, texels: &[T]) -> Result<Self> {
        let (bytes, needed): (&[u8], _) = (
            bytemuck::cast_slice(texels),
            byte_count(format, [width, height, 1])?,
        );
        if bytes.len() != needed {
            let given = bytes.len();
            return Err(bad_input(format!(
                "a {width}x{height} {format} image takes {needed} bytes, and has {given}"
            )));
        }
        Ok(Self {
            format,
            size: [width, height, 1],
            is_volume: false,
            levels: vec![bytes.into()],
            undefined: Arc::default(),
        })
    }

    /// An image of zeros.
    pub fn blank(format: Format, width: u32, height: u32) -> Result<Self> {
        let bytes = vec![0u8; byte_count(format, [width, height, 1])?];
        Self::new(format, width, height, &bytes)
    }

    /// Cuts it from top to bottom into the layers of an array. A cube has six: +x, -x, +y, -y, +z and -z.
    pub fn into_layers(mut self, layers: u32) -> Result<Self> {
        let rows = self.size[1] * self.size[2];
        if layers == 0 || !rows.is_multiple_of(layers) {
            return Err(bad_input(format!(
                "{rows} rows do not make {layers} equal parts"
            )));
        }
        (self.size[1], self.size[2], self.is_volume) = (rows / layers, layers, false);
        self.levels.truncate(1);
        Ok(self)
    }

    /// Cuts it from top to bottom into the slices of a 3D image.
    pub fn into_slices(self, slices: u32) -> Result<Self> {
        Ok(Self {
            is_volume: true,
            ..self.into_layers(slices)?
        })
    }

    /// Adds the next mip level, with these texels.
    pub fn with_level<T: NoUninit>(mut self, texels: &[T]) -> Result<Self> {
        let (level, bytes): (_, &[u8]) = (self.levels.len(), bytemuck::cast_slice(texels));
        if level == self.most_levels() {
            return Err(bad_input(format!("the image has all its {level} levels")));
        }
        let (needed, given) = (byte_count(self.format, self.size_at(level))?, bytes.len());
        if given != needed {
            return Err(bad_input(format!(
                "level {level} takes {needed} bytes, and has {given}"
            )));
        }
        self.levels.push(bytes.into());
        Ok(self)
    }

    /// Adds the remaining mip levels. Each texel is the average of those that it covers in the level before.
    #[must_use]
    pub fn with_mipmaps(mut self) -> Self {
        for level in self.levels.len()..self.most_levels() {
            let (from, to) = (self.size_at(level - 1), self.size_at(level));
            let mut bytes = Vec::new();
            for position in positions([0; 3], to) {
                let edge = |axis: usize, step| {
                    (u64::from(position[axis] + step) * u64::from(from[axis]) / u64::from(to[axis]))
                        as u32
                };
                let (mut sum, mut count) = ([0.0; 4], 0.0);
                for source in positions(
                    [0, 1, 2].map(|it| edge(it, 0)),
                    [0, 1, 2].map(|it| edge(it, 1)),
                ) {
                    let texel = self
                        .format
                        .decode(self.bits(level - 1, index(from, source)));
                    (sum, count) = ([0, 1, 2, 3].map(|at| sum[at] + texel[at]), count + 1.0);
                }
                let texel = self.format.encode(sum.map(|sum| sum / count));
                bytes.extend_from_slice(&texel.to_le_bytes()[..self.format.size()]);
            }
            self.levels.push(bytes.into());
        }
        self
    }

    /// The same image in another format, in which a shader sees the nearest values.
    ///
    /// Between normalized and integer formats the stored integers are kept. So are the bytes between `Rgba8` and
    /// `Rgba8Srgb`, which makes a picture's colors linear when they are sampled.
    pub fn convert(&self, format: Format) -> Result<Self> {
        let has_bytes = |format| matches!(format, Format::Rgba8 | Format::Rgba8Srgb);
        let mut image = Self {
            format,
            ..self.clone()
        };
        if format == self.format || has_bytes(format) && has_bytes(self.format) {
            return Ok(image);
        }
        byte_count(format, self.size)?;
        let steps = |format: Format, channel: usize| match format.parts() {
            (Encoding::Unorm, widths) if channel < widths.len() => {
                ((1u32 << widths[channel]) - 1).into()
            }
            _ => 1.0,
        };
        let scales =
            [0, 1, 2, 3].map(
                |channel| match (self.format.is_integer(), format.is_integer()) {
                    (false, true) => steps(self.format, channel),
                    (true, false) => 1.0 / steps(format, channel),
                    _ => 1.0,
                },
            );
        for (level, bytes) in image.levels.iter_mut().enumerate() {
            let mut converted = Vec::new();
            for index in 0..bytes.len() / self.format.size() {
                let texel = self.format.decode(self.bits(level, index));
                let texel = [0, 1, 2, 3].map(|at| texel[at] * scales[at]);
                let texel = format.encode(if format.is_integer() {
                    texel.map(f64::round)
                } else {
                    texel
                });
                converted.extend_from_slice(&texel.to_le_bytes()[..format.size()]);
            }
            *bytes = converted.into();
        }
        Ok(image)
    }

    /// How it stores its texels.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Its width, its height, and its layers or slices.
    pub fn size(&self) -> [u32; 3] {
        self.size
    }

    /// The texels of its first level. Undefined ones are zeros here.
    pub fn bytes(&self) -> &[u8] {
        &self.levels[0]
    }

    /// A texel as a shader would read it, unless it is undefined or outside. Rows count on through the layers.
    pub fn texel(&self, x: u32, y: u32) -> Option<[f32; 4]> {
        let [width, height, depth] = self.size;
        let index = y as usize * width as usize + x as usize;
        (x < width && y < height * depth && self.undefined_channels(index) == 0)
            .then(|| self.format.decode(self.bits(0, index)).map(|x| x as f32))
    }

    /// Says how many texels are undefined and which is the first, if any is.
    pub fn undefined(&self) -> Option<String> {
        let first = self.undefined.iter().position(|&channels| channels != 0)?;
        let count = self
            .undefined
            .iter()
            .filter(|&&channels| channels != 0)
            .count();
        let (x, y) = (first % self.size[0] as usize, first / self.size[0] as usize);
        let all = self.undefined.len();
        Some(format!(
            "{count} of {all} texels are undefined, the first at ({x}, {y})"
        ))
    }

    /// Fails unless the two look alike: at eight bits a channel, none is further apart than `tolerance`.
    pub fn compare(&self, expected: &Self, tolerance: u8) -> Result<()> {
        let sides = |image: &Self| (image.size[0], image.size[1] * image.size[2]);
        let ((width, height), wanted) = (sides(self), sides(expected));
        if (width, height) != wanted {
            let (expected_width, expected_height) = wanted;
            return Err(bad_input(format!(
                "the picture is {width}x{height}, and should be {expected_width}x{expected_height}"
            )));
        }
        if let Some(undefined) = self.undefined().or_else(|| expected.undefined()) {
            return Err(bad_input(undefined));
        }
        let (found, expected) = (self.to_rgba8(), expected.to_rgba8());
        let distance = |at: usize| {
            (0..4)
                .map(|it| found[at][it].abs_diff(expected[at][it]))
                .max()
        };
        let wrong = || (0..found.len()).filter(|&at| distance(at) > Some(tolerance));
        let Some(worst) = wrong().rev().max_by_key(|&at| distance(at)) else {
            return Ok(());
        };
        Err(bad_input(format!(
            "{} of {} pixels differ by more than {tolerance}; the worst, at ({}, {}), is {:?} and should be {:?}",
            wrong().count(),
            found.len(),
            worst % width as usize,
            worst / width as usize,
            found[worst],
            expected[worst]
        )))
    }

    /// The first level at eight bits a channel, with no change of curve. Integers are clamped to 255.
    pub(super) fn to_rgba8(&self) -> Vec<[u8; 4]> {
        let pixel = |index| {
            let bits = self.bits(0, index);
            let mut pixel = match self.format {
                Format::Rgba8 | Format::Rgba8Srgb => bits,
                format if format.is_integer() => Format::Rgba8ui.encode(format.decode(bits)),
                format => Format::Rgba8.encode(format.decode(bits)),
            } as u32;
            let undefined = self.undefined_channels(index);
            if undefined & 7 != 0 {
                return [255, 0, 255, 255];
            }
            if undefined != 0 || self.format.parts().1.len() < 4 {
                pixel |= 0xFF << 24;
            }
            pixel.to_le_bytes()
        };
        (0..self.levels[0].len() / self.format.size())
            .map(pixel)
            .collect()
    }

    fn undefined_channels(&self, index: usize) -> u8 {
        self.undefined.get(index).copied().unwrap_or(0)
    }

    fn most_levels(&self) -> usize {
        let depth = if self.is_volume { self.size[2] } else { 1 };
        self.size[0].max(self.size[1]).max(depth).ilog2() as usize + 1
    }

    #[inline(always)]
    pub(super) fn size_at(&self, level: usize) -> [u32; 3] {
        let [width, height, depth] = self.size;
        let depth = if self.is_volume {
            depth >> level
        } else {
            depth
        };
        [
            (width >> level).max(1),
            (height >> level).max(1),
            depth.max(1),
        ]
    }

    #[inline(always)]
    pub(super) fn bits(&self, level: usize, index: usize) -> u128 {
        let (size, mut texel) = (self.format.size(), [0; 16]);
        let bytes = &self.levels[level][index * size..][..size];
        match bytes.try_into() {
            Ok(word) => return u32::from_le_bytes(word).into(),
            Err(_) => texel[..size].copy_from_slice(bytes),
        }
        u128::from_le_bytes(texel)
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.size {
            [width, height, 1] => write!(f, "{width}x{height} {}", self.format),
            [width, height, depth] => write!(f, "{width}x{height}x{depth} {}", self.format),
        }
    }
}

#[inline(always)]
pub(super) fn index(size: [u32; 3], [x, y, z]: [u32; 3]) -> usize {
    (z as usize * size[1] as usize + y as usize) * size[0] as usize + x as usize
}

fn positions(from: [u32; 3], to: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    let rows = (from[2]..to[2]).flat_map(move |z| (from[1]..to[1]).map(move |y| (y, z)));
    rows.flat_map(move |(y, z)| (from[0]..to[0]).map(move |x| [x, y, z]))
}

pub(super) fn byte_count(format: Format, size: [u32; 3]) -> Result<usize> {
    let [width, height, _] = size;
    let bytes = size.iter().fold(format.size() as u64, |bytes, &side| {
        bytes.saturating_mul(side.into())
    });
    if bytes == 0 {
        return Err(bad_input(format!("a {width}x{height} image has no texels")));
    }
    check_size(bytes, &format!("a {width}x{height} {format} image"))?;
    Ok(bytes as usize)
}
