//! Image instructions on given images. An image has one sample, and is all resident.

use spirv::{Dim, ImageOperands as Operands, Op};

use super::Worker;
use crate::grammar::compares_depth;
use crate::interp::Num;
use crate::interp::check::{Bounds, Cause, Sink, Spot, Touch};
use crate::interp::code::{Outcome, Special, Val};
use crate::interp::exec::{Lookup, Run, axes};
use crate::interp::registers::{Registers, each_lane};
use crate::interp::survey::has_implicit_lod;
use crate::run::format::Encoding;
use crate::run::image::index;
use crate::run::memory::Memory;
use crate::run::sampler::{Point, Texture, cube_face, cube_gradient};
use crate::run::{Image, Sampler};

const DEFAULT_SAMPLER: Sampler = Sampler::new();

/// The operands of a lookup, as one lane has them.
struct Lane<'a> {
    lookup: &'a Lookup<'a>,
    registers: &'a Registers,
    lane: usize,
}

impl Lane<'_> {
    /// Integer operands are signed, whatever their type says.
    #[inline(always)]
    fn number_in(&self, val: Val, index: u32, lane: usize) -> Option<f64> {
        let bits = self.registers.component(val, index, lane)?;
        let number = if val.num.is_float() {
            val.num.decode(bits)
        } else {
            val.num.signed(bits) as f64
        };
        (!number.is_nan()).then_some(number)
    }

    fn vector(&self, val: Val, first: u32, count: u32) -> Option<[f64; 3]> {
        let mut vector = [0.0; 3];
        for index in 0..count.min(3) {
            vector[index as usize] = self.number_in(val, first + index, self.lane)?;
        }
        Some(vector)
    }

    fn optional(&self, bit: Operands) -> impl Iterator<Item = Val> {
        let found = self
            .lookup
            .optional
            .iter()
            .filter(move |found| found.0 == bit);
        found.map(|found| found.1)
    }

    /// An optional scalar, or `absent`.
    fn scalar(&self, bit: Operands, absent: f64) -> Option<f64> {
        self.optional(bit)
            .next()
            .map_or(Some(absent), |val| self.number_in(val, 0, self.lane))
    }

    fn offset(&self) -> Option<[i64; 3]> {
        let offset = self.optional(Operands::OFFSET).next();
        let offset = offset.map_or(Some([0.0; 3]), |val| self.vector(val, 0, val.count))?;
        Some(offset.map(|offset| (offset as i32).into()))
    }

    fn divisor(&self, lane: usize) -> Option<f64> {
        match self.lookup.projects {
            true => self.number_in(self.lookup.special.arg(1), self.lookup.coordinates, lane),
            false => Some(1.0),
        }
    }

    /// Any lane's coordinate, without its layer.
    #[inline(always)]
    fn coordinate(&self, lane: usize) -> Option<[f64; 3]> {
        (self.registers.active >> lane & 1 != 0).then_some(())?;
        let (mut at, divisor) = ([0.0; 3], self.divisor(lane)?);
        for axis in 0..axes(self.lookup.dim) {
            at[axis as usize] = self.number_in(self.lookup.special.arg(1), axis, lane)? / divisor;
        }
        at.iter().all(|at| at.is_finite()).then_some(at)
    }

    fn point(&self, image: &Image) -> Option<Point> {
        let (lookup, axes) = (self.lookup, axes(self.lookup.dim));
        let (is_cube, coordinate) = (lookup.dim == Dim::DimCube, self.coordinate(self.lane)?);
        let (faces, (face, at)) = if is_cube {
            (6, cube_face(coordinate))
        } else {
            (1, (0, coordinate))
        };
        let layer = match lookup.coordinates > axes {
            true => self
                .number_in(lookup.special.arg(1), axes, self.lane)?
                .round_ties_even() as u32,
            false => 0,
        };
        let reference = match compares_depth(lookup.special.op) {
            true => Some(self.number_in(lookup.third, 0, self.lane)? / self.divisor(self.lane)?),
            false => None,
        };
        at[0].is_finite().then_some(Point {
            at,
            axes: axes as usize - usize::from(is_cube),
            layer: layer.min(image.size[2] / faces - 1) * faces + face,
            is_cube,
            offset: self.offset()?,
            reference,
        })
    }

    /// The level of detail before and after clamping.
    fn lod(&self, texture: &Texture, point: &Point) -> Option<[f64; 2]> {
        let mut given = self
            .optional(Operands::GRAD)
            .map(|val| self.vector(val, 0, val.count));
        let gradients = if has_implicit_lod(self.lookup.special.op) {
            let corner = self.lane & !3;
            let start = self.coordinate(corner)?;
            let toward = |lane| {
                self.coordinate(lane)
                    .map(|end| [0, 1, 2].map(|at| end[at] - start[at]))
            };
            Some([toward(corner + 1)?, toward(corner + 2)?])
        } else if let (Some(x), Some(y)) = (given.next(), given.next()) {
            Some([x?, y?])
        } else {
            None
        };
        let base = match gradients {
            Some(gradients) if point.is_cube => {
                let direction = self.coordinate(self.lane)?;
                texture.lod(
                    gradients.map(|by| cube_gradient(point.layer % 6, direction, by)),
                    2,
                )
            }
            Some(gradients) => texture.lod(gradients, point.axes),
            None => self.scalar(Operands::LOD, 0.0)?,
        };
        let least = self.scalar(Operands::MIN_LOD, f64::NEG_INFINITY)?;
        Some(texture.adjust(base + self.scalar(Operands::BIAS, 0.0)?, least))
    }

    fn filter(&self, texture: &Texture) -> Option<[f64; 4]> {
        let point = self.point(texture.image)?;
        Some(match self.lookup.special.op {
            Op::ImageQueryLod => {
                let [biased, clamped] = self.lod(texture, &point)?;
                [texture.level(clamped), biased, 0.0, 0.0]
            }
            Op::ImageGather
            | Op::ImageSparseGather
            | Op::ImageDrefGather
            | Op::ImageSparseDrefGather => {
                let channel = match point.reference {
                    Some(_) => 0.0,
                    None => self
                        .number_in(self.lookup.third, 0, self.lane)
                        .filter(|it| (0.0..4.0).contains(it))?,
                };
                let mut offsets = None;
                if let Some(val) = self.optional(Operands::OFFSETS).next() {
                    for (at, offset) in (0..).zip(offsets.insert([[0; 2]; 4])) {
                        let [x, y, _] = self.vector(val, 2 * at, 2)?;
                        *offset = [(x as i32).into(), (y as i32).into()];
                    }
                }
                texture.gather(&point, channel as usize, offsets)
            }
            _ if texture.ignores_lod() => texture.sample(&point, 0.0),
            _ => texture.sample(&point, self.lod(texture, &point)?[1]),
        })
    }

    /// A texel's x, y, layer or slice, and level.
    fn position(&self, pixel: [u32; 2]) -> Option<[i32; 4]> {
        let (lookup, offset) = (self.lookup, self.offset()?);
        let mut at = self.vector(lookup.special.arg(1), 0, lookup.coordinates)?;
        match lookup.dim {
            Dim::Dim1D => at.swap(1, 2),
            Dim::DimSubpassData => {
                at = [
                    at[0] + f64::from(pixel[0]),
                    at[1] + f64::from(pixel[1]),
                    0.0,
                ]
            }
            _ => {}
        }
        let [x, y, z] = [0, 1, 2].map(|axis| (at[axis] + offset[axis] as f64) as i32);
        Some([x, y, z, self.scalar(Operands::LOD, 0.0)? as i32])
    }
}

impl Worker<'_> {
    pub(super) fn image(&self, run: &mut Run, special: &Special) -> Outcome {
        let (lookup, texel) = Lookup::of(run.program, special)?;
        let (result, registers) = (special.result, &mut run.wave.registers);
        registers.forget(result.slot, result.count);
        registers.work += 32 * registers.active.count_ones() as u64;
        each_lane!(lane in registers.active => {
            let values = self.look_up(run, &lookup, texel.num, lane);
            for (index, bits) in (0..texel.count).zip(values.into_iter().flatten()) {
                run.wave.registers.put(texel, index, lane, Some(bits));
            }
            if lookup.sparse {
                run.wave.registers.put(result, 0, lane, Some(0));
            }
        });
        Ok(())
    }

    /// One lane's result, as scalars of kind `num`.
    fn look_up(&self, run: &mut Run, lookup: &Lookup, num: Num, lane: usize) -> Option<[u64; 4]> {
        let (special, bound) = (lookup.special, self.job.bound);
        let handle = run.wave.registers.component(special.arg(0), 0, lane)?;
        let found = self
            .device
            .find(handle)
            .and_then(|(at, _)| Some((at, bound[at].image.as_ref()?)));
        let Some((at, image)) = found else {
            self.outside(run, handle, 0, lane);
            return None;
        };
        let own = Lane {
            lookup,
            registers: &run.wave.registers,
            lane,
        };
        match special.op {
            Op::ImageQueryLevels => Some([image.levels.len() as u64; 4]),
            Op::ImageQuerySamples => Some([1; 4]),
            Op::FragmentMaskFetchAMD => Some([0; 4]),
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let level = if special.op == Op::ImageQuerySize {
                    0.0
                } else {
                    own.number_in(special.arg(1), 0, lane)?
                };
                (0.0..image.levels.len() as f64)
                    .contains(&level)
                    .then_some(())?;
                let [width, height, depth] = image.size_at(level as usize).map(u64::from);
                Some(match lookup.dim {
                    Dim::Dim1D => [width, depth, 0, 0],
                    Dim::DimCube => [width, height, depth / 6, 0],
                    _ => [width, height, depth, 0],
                })
            }
            Op::ImageFetch
            | Op::ImageSparseFetch
            | Op::FragmentFetchAMD
            | Op::ImageRead
            | Op::ImageSparseRead
            | Op::ImageWrite
            | Op::ImageTexelPointer => {
                let Some(position) = own.position(self.pixel(run, lane)) else {
                    let coordinate = special.arg(1);
                    if special.op == Op::ImageWrite && run.wave.discarded >> lane & 1 == 0 {
                        (0..coordinate.count).for_each(|at| {
                            run.sink(coordinate.slot + at, 1 << lane, Sink::Address)
                        });
                    }
                    return None;
                };
                self.access_texel(run, lookup, (at, image), position, num, lane)
            }
            _ => {
                let sampler = match handle as u32 {
                    0 => Some(at),
                    _ => self.device.find(handle << 32).map(|found| found.0),
                };
                let sampler = sampler.map_or(&DEFAULT_SAMPLER, |at| &bound[at].sampler);
                Some(
                    own.filter(&Texture { image, sampler })?
                        .map(|channel| num.encode(channel)),
                )
            }
        }
    }

    fn access_texel(
        &self,
        run: &mut Run,
        lookup: &Lookup,
        (at, image): (usize, &Image),
        position: [i32; 4],
        num: Num,
        lane: usize,
    ) -> Option<[u64; 4]> {
        let (op, format, is_helper) = (
            lookup.special.op,
            image.format,
            run.wave.discarded >> lane & 1 != 0,
        );
        let [x, y, z, level] = position.map(|at| at as u32);
        let (levels, size) = (image.levels.len() as u32, format.size() as u32);
        let [width, height, depth] = image.size_at(level.min(levels - 1) as usize);
        if x >= width || y >= height || z >= depth || level >= levels {
            // Vulkan drops a write outside, and shaders count on that. A read gives an undefined value.
            let size = [width, height, depth, levels];
            let bounds = Bounds::Image { position, size };
            run.known_cause = Some(Cause::Outside(bounds));
            return None;
        }
        let index = index([width, height, depth], [x, y, z]);
        let offset = index * size as usize;
        let address = self.job.bound[at].address + offset as u64;
        let words = (0..size).step_by(8).map(|start| (start, size.min(8)));
        let bits = match &self.device.memories[at] {
            _ if op == Op::ImageTexelPointer => return Some([address; 4]),
            Some(Memory::Mutable(memory)) if op == Op::ImageWrite && !is_helper => {
                for channel in 0..lookup.third.count.min(format.parts().1.len() as u32) {
                    run.sink(lookup.third.slot + channel, 1 << lane, Sink::Memory);
                }
                let texel = encode(&run.wave.registers, lookup.third, image, lane);
                run.touch(
                    Spot::Address(address),
                    Touch::Write,
                    texel.map(|bits| (bits ^ bits >> 61) as u64),
                    lane,
                );
                let visit = self.visit_of(run, Touch::Write);
                self.visit(
                    run,
                    (memory, offset, size),
                    visit,
                    Some(texel.is_some()),
                    lane,
                );
                let bits = texel.unwrap_or(0);
                words.for_each(|(start, size)| {
                    memory.set(offset + start as usize, size, (bits >> (8 * start)) as u64)
                });
                return None;
            }
            Some(Memory::Mutable(memory)) => {
                run.touch(Spot::Address(address), Touch::Read, Some(0), lane);
                let visit = self.visit_of(run, Touch::Read);
                if !self.visit(run, (memory, offset, size), visit, None, lane) {
                    run.known_cause = Some(Cause::Reported);
                    return None;
                }
                words
                    .map(|(start, size)| {
                        u128::from(memory.get(offset + start as usize, size)) << (8 * start)
                    })
                    .sum()
            }
            _ => image.bits(level as usize, index),
        };
        Some(match format.parts().1 {
            [64] => [bits as u64, 0, 0, 1],
            _ => format.decode(bits).map(|channel| num.encode(channel)),
        })
    }
}

/// A texel from the channels that the format has. Integers keep their low bits.
fn encode(registers: &Registers, texel: Val, image: &Image, lane: usize) -> Option<u128> {
    let (encoding, widths) = image.format.parts();
    let (mut channels, mut packed, mut shift) = ([0.0; 4], 0, 0);
    for (at, width) in widths.iter().enumerate() {
        let bits = registers.component(texel, at as u32, lane)?;
        let bits = if texel.num.is_signed() {
            texel.num.signed(bits) as u64
        } else {
            bits
        };
        channels[at] = texel.num.decode(bits);
        packed |= u128::from(bits & !0 >> (64 - width)) << shift;
        shift += width;
    }
    Some(match encoding {
        Encoding::Uint | Encoding::Sint => packed,
        _ => image.format.encode(channels),
    })
}
