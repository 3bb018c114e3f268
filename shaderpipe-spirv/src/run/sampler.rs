//! Samplers, and how they filter a texture. The formulas are those of the Vulkan specification's "Image Operations".

use super::Image;
use super::format::Encoding;
use super::image::index;

/// How to blend texels, or mip levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Filter {
    /// Takes the nearest.
    Nearest,
    /// Blends the neighbours.
    Linear,
}

/// What lies beyond a texture's edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Address {
    /// The texture again.
    Repeat,
    /// The texture again, mirrored each time.
    Mirror,
    /// The edge's texels.
    Clamp,
    /// The sampler's border color.
    Border,
}

/// How a depth reference must relate to a texel for the result to be 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Compare {
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}

/// How a texture is sampled. The default blends texels and levels, repeats, and compares by `LessOrEqual`.
///
/// ```
/// use shaderpipe_spirv::run::{Address, Filter, Sampler};
/// let pixel_art = Sampler::new().filter(Filter::Nearest).address(Address::Clamp);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Sampler {
    magnify: Filter,
    minify: Filter,
    mipmaps: Filter,
    address: [Address; 3],
    border: [f32; 4],
    compare: Compare,
    lod_bias: f32,
    lod_range: [f32; 2],
}

impl Default for Sampler {
    fn default() -> Self {
        Self::new()
    }
}

impl Sampler {
    /// The default.
    pub const fn new() -> Self {
        Self {
            magnify: Filter::Linear,
            minify: Filter::Linear,
            mipmaps: Filter::Linear,
            address: [Address::Repeat; 3],
            border: [0.0; 4],
            compare: Compare::LessOrEqual,
            lod_bias: 0.0,
            lod_range: [0.0, 1000.0],
        }
    }

    /// Sets the filter for magnifying, for minifying and between levels.
    pub const fn filter(self, filter: Filter) -> Self {
        self.min_filter(filter)
            .mipmap_filter(filter)
            .mag_filter(filter)
    }

    /// Sets the filter for magnifying.
    pub const fn mag_filter(self, magnify: Filter) -> Self {
        Self { magnify, ..self }
    }

    /// Sets the filter for minifying.
    pub const fn min_filter(self, minify: Filter) -> Self {
        Self { minify, ..self }
    }

    /// Sets the filter between levels.
    pub const fn mipmap_filter(self, mipmaps: Filter) -> Self {
        Self { mipmaps, ..self }
    }

    /// Sets the addressing on every axis.
    pub const fn address(self, address: Address) -> Self {
        self.address_uvw([address; 3])
    }

    /// Sets the addressing on each axis.
    pub const fn address_uvw(self, address: [Address; 3]) -> Self {
        Self { address, ..self }
    }

    /// Sets the color for [`Address::Border`], which is otherwise transparent black.
    pub const fn border(self, border: [f32; 4]) -> Self {
        Self { border, ..self }
    }

    /// Sets the test for lookups that have a depth reference.
    pub const fn compare(self, compare: Compare) -> Self {
        Self { compare, ..self }
    }

    /// Adds to the level of detail.
    pub const fn lod_bias(self, lod_bias: f32) -> Self {
        Self { lod_bias, ..self }
    }

    /// Clamps the level of detail.
    pub const fn lod_range(self, min: f32, max: f32) -> Self {
        Self {
            lod_range: [min, max],
            ..self
        }
    }
}

/// A place in a texture.
#[derive(Clone, Copy)]
pub(super) struct Point {
    /// From 0 to 1 along each axis. On a cube, within the face.
    pub at: [f64; 3],
    pub axes: usize,
    /// On a cube, six times the array's layer plus the face.
    pub layer: u32,
    pub is_cube: bool,
    pub offset: [i64; 3],
    pub reference: Option<f64>,
}

/// For each face of a cube, the axis and the sign that give its s, its t and its distance.
const FACES: [[(usize, f64); 3]; 6] = [
    [(2, -1.0), (1, -1.0), (0, 1.0)],
    [(2, 1.0), (1, -1.0), (0, -1.0)],
    [(0, 1.0), (2, 1.0), (1, 1.0)],
    [(0, 1.0), (2, -1.0), (1, -1.0)],
    [(0, 1.0), (1, -1.0), (2, 1.0)],
    [(0, -1.0), (1, -1.0), (2, -1.0)],
];

/// The face that a direction points at, and the place on it.
pub(super) fn cube_face(direction: [f64; 3]) -> (u32, [f64; 3]) {
    let [x, y, z] = direction.map(f64::abs);
    let axis = if z >= x && z >= y {
        2
    } else {
        (y >= x) as usize
    };
    let face = 2 * axis + (direction[axis] < 0.0) as usize;
    let [s, t, distance] = FACES[face].map(|(axis, sign)| sign * direction[axis]);
    (
        face as u32,
        [0.5 * s / distance + 0.5, 0.5 * t / distance + 0.5, 0.0],
    )
}

/// How the place on a face changes with the direction.
pub(super) fn cube_gradient(face: u32, direction: [f64; 3], change: [f64; 3]) -> [f64; 3] {
    let on_face = |vector: [f64; 3]| FACES[face as usize].map(|(axis, sign)| sign * vector[axis]);
    let (at, by) = (on_face(direction), on_face(change));
    let slope = |axis: usize| 0.5 * (by[axis] * at[2] - at[axis] * by[2]) / (at[2] * at[2]);
    [slope(0), slope(1), 0.0]
}

/// An image with its sampler.
pub(super) struct Texture<'a> {
    pub image: &'a Image,
    pub sampler: &'a Sampler,
}

impl Texture<'_> {
    /// Whether every level of detail gives the same result.
    pub fn ignores_lod(&self) -> bool {
        self.image.levels.len() == 1 && self.sampler.magnify == self.sampler.minify
    }

    /// The level of detail, from the coordinate's change along x and along y.
    pub fn lod(&self, gradients: [[f64; 3]; 2], axes: usize) -> f64 {
        let squared = |gradient: [f64; 3]| {
            let texels = (0..axes).map(|axis| gradient[axis] * self.image.size[axis] as f64);
            texels.map(|texels| texels * texels).sum::<f64>()
        };
        0.5 * squared(gradients[0]).max(squared(gradients[1])).log2()
    }

    /// A level of detail after the sampler's bias, and after its range and `least`.
    pub fn adjust(&self, lod: f64, least: f64) -> [f64; 2] {
        let ([min, max], biased) = (self.sampler.lod_range, lod + self.sampler.lod_bias as f64);
        [biased, biased.max(min.into()).max(least).min(max.into())]
    }

    /// The level that an adjusted level of detail reads, with a fraction if it blends two.
    pub fn level(&self, lod: f64) -> f64 {
        let level = lod.max(0.0).min(self.image.levels.len() as f64 - 1.0);
        match self.sampler.mipmaps == Filter::Nearest || self.image.format.is_integer() {
            true => (level + 0.5).ceil() - 1.0,
            false => level,
        }
    }

    pub fn sample(&self, point: &Point, lod: f64) -> [f64; 4] {
        let filter = match self.image.format.is_integer() {
            true => Filter::Nearest,
            false if lod <= 0.0 => self.sampler.magnify,
            false => self.sampler.minify,
        };
        let level = self.level(lod);
        let near = self.filter(point, level as usize, filter);
        let share = level - (level as usize) as f64;
        if share == 0.0 {
            return near;
        }
        let far = self.filter(point, level as usize + 1, filter);
        [0, 1, 2, 3].map(|at| near[at] + share * (far[at] - near[at]))
    }

    /// The first texel that a filter reads, and how far toward the next the point lies.
    #[inline(always)]
    fn corner(point: &Point, size: [u32; 3], shift: f64) -> ([i64; 3], [f64; 3]) {
        let (mut first, mut shares) = ([0; 3], [0.0; 3]);
        for axis in 0..point.axes {
            let texels = (point.at[axis] * size[axis] as f64 - shift).clamp(-1e15, 1e15);
            let whole = texels as i64 - ((texels as i64) as f64 > texels) as i64;
            (first[axis], shares[axis]) = (whole + point.offset[axis], texels - whole as f64);
        }
        (first, shares)
    }

    fn filter(&self, point: &Point, level: usize, filter: Filter) -> [f64; 4] {
        let size = self.image.size_at(level);
        if filter == Filter::Nearest {
            let mut position = Self::corner(point, size, 0.0).0;
            if point.is_cube {
                position = position.map(|at| at.clamp(0, size[0] as i64 - 1));
            }
            return self.texel(point, level, size, position);
        }
        let ((first, shares), mut sum) = (Self::corner(point, size, 0.5), [0.0; 4]);
        for corner in 0..1 << point.axes {
            let (mut position, mut weight) = (first, 1.0);
            for axis in 0..point.axes {
                let is_next = corner >> axis & 1 != 0;
                position[axis] += is_next as i64;
                weight *= if is_next {
                    shares[axis]
                } else {
                    1.0 - shares[axis]
                };
            }
            if weight != 0.0 {
                let texel = self.texel(point, level, size, position);
                sum = [0, 1, 2, 3].map(|at| sum[at] + weight * texel[at]);
            }
        }
        sum
    }

    /// One channel of the four texels that a linear filter would read, or of the first at each of four offsets.
    pub fn gather(
        &self,
        point: &Point,
        channel: usize,
        offsets: Option<[[i64; 2]; 4]>,
    ) -> [f64; 4] {
        let size = self.image.size;
        let [x, y, _] = Self::corner(point, size, 0.5).0;
        let steps = offsets.unwrap_or([[0, 1], [1, 1], [1, 0], [0, 0]]);
        steps.map(|[right, down]| self.texel(point, 0, size, [x + right, y + down, 0])[channel])
    }

    /// A texel after addressing and the depth test.
    #[inline(always)]
    fn texel(&self, point: &Point, level: usize, size: [u32; 3], position: [i64; 3]) -> [f64; 4] {
        let format = self.image.format;
        let fetch = |position| format.decode(self.image.bits(level, index(size, position)));
        let texel = if point.is_cube {
            across_faces(point.layer, size[0], position, &fetch)
        } else {
            let mut wrapped = Some([0, 0, point.layer]);
            for axis in 0..point.axes {
                match (
                    &mut wrapped,
                    wrap(position[axis], size[axis], self.sampler.address[axis]),
                ) {
                    (Some(wrapped), Some(at)) => wrapped[axis] = at,
                    _ => wrapped = None,
                }
            }
            match wrapped {
                Some(position) => fetch(position),
                // The border has only the channels that the format has.
                None => format.decode(format.encode(self.sampler.border.map(f64::from))),
            }
        };
        let Some(mut reference) = point.reference else {
            return texel;
        };
        if format.parts().0 == Encoding::Unorm {
            reference = reference.clamp(0.0, 1.0);
        }
        let (reference, depth) = (reference as f32, texel[0] as f32);
        let passes = match self.sampler.compare {
            Compare::Never => false,
            Compare::Less => reference < depth,
            Compare::Equal => reference == depth,
            Compare::LessOrEqual => reference <= depth,
            Compare::Greater => reference > depth,
            Compare::NotEqual => reference != depth,
            Compare::GreaterOrEqual => reference >= depth,
            Compare::Always => true,
        };
        [f64::from(passes as u8), 0.0, 0.0, 1.0]
    }
}

/// Nothing for the border.
#[inline(always)]
fn wrap(at: i64, size: u32, address: Address) -> Option<u32> {
    let size = i64::from(size);
    Some(match address {
        _ if 0 <= at && at < size => at,
        Address::Repeat => at.rem_euclid(size),
        Address::Mirror => {
            let at = at.rem_euclid(2 * size);
            at.min(2 * size - 1 - at)
        }
        Address::Clamp => at.clamp(0, size - 1),
        Address::Border => return None,
    } as u32)
}

/// A cube's texel. One past an edge lies on the next face, and one past a corner is the average of the three there.
fn across_faces(
    layer: u32,
    size: u32,
    [x, y, _]: [i64; 3],
    fetch: &dyn Fn([u32; 3]) -> [f64; 4],
) -> [f64; 4] {
    let inside = |at: i64| at.clamp(0, i64::from(size) - 1);
    if (x, y) == (inside(x), inside(y)) {
        return fetch([x as u32, y as u32, layer]);
    }
    if x != inside(x) && y != inside(y) {
        let three = [
            [inside(x), inside(y), 0],
            [x, inside(y), 0],
            [inside(x), y, 0],
        ];
        let [a, b, c] = three.map(|position| across_faces(layer, size, position, fetch));
        return [0, 1, 2, 3].map(|at| (a[at] + b[at] + c[at]) / 3.0);
    }
    // The texel's centre, moved to just beyond the edge, points at its neighbour.
    let centre = |at: i64| ((2 * at + 1) as f64 / size as f64 - 1.0).clamp(-1.0 - 1e-9, 1.0 + 1e-9);
    let mut direction = [0.0; 3];
    for ((axis, sign), value) in
        FACES[layer as usize % 6]
            .into_iter()
            .zip([centre(x), centre(y), 1.0])
    {
        direction[axis] = sign * value;
    }
    let (face, at) = cube_face(direction);
    let [x, y, _] = at.map(|at| inside((at * size as f64) as i64) as u32);
    fetch([x, y, layer - layer % 6 + face])
}
