//! Textures and storage images.
//!
//! A texture is a wave: each operand of a lookup adds a smooth function of itself to a phase, and each channel is a
//! sine of that phase. So every operand matters, and operands that are close give results that are close. An offset,
//! level or bias of zero adds nothing, as if it were absent. A storage image is memory.

use spirv::{Dim, ImageOperands as Operands, Op};

use super::access::WILD_STORE;
use super::{Read, Run};
use crate::grammar::compares_depth;
use crate::interp::code::{Halt, Outcome, Program, Special, Val};
use crate::interp::number::{Num, fraction, mix};
use crate::interp::registers::each_lane;
use crate::interp::resources::Texel;
use crate::interp::survey::has_implicit_lod;
use crate::interp::terms::Variable;
use crate::interp::types::Shape;

/// The widest image and the longest array of images that a seed gives.
const MOST_TEXELS: u32 = 16_384;
const MOST_LAYERS: u32 = 2048;

/// What an operand is to a lookup. The optional operands count on from the last.
#[derive(Clone, Copy)]
enum Role {
    Coordinate,
    Reference,
    Gradient,
    Optional,
}

/// What a number adds to a phase: about proportional to it near zero and to its logarithm far out, so that a relative
/// error stays small.
pub(super) fn contribution(key: u64, value: f64) -> Option<f64> {
    value
        .is_finite()
        .then(|| (1.0 + 2.0 * fraction(mix(key, 0))) * value.abs().ln_1p().copysign(value))
}

/// An image instruction, taken apart.
pub(crate) struct Lookup<'s> {
    pub special: &'s Special,
    pub dim: Dim,
    /// How many components of the coordinate count, the layer included.
    pub coordinates: u32,
    pub projects: bool,
    pub sparse: bool,
    /// The depth reference, gathered component, sample index or written texel.
    pub third: Val,
    /// Each optional operand, with its bit.
    pub optional: Vec<(Operands, Val)>,
}

impl<'s> Lookup<'s> {
    /// An instruction taken apart, and the part of its result that is the texel.
    pub fn of(program: &Program, special: &'s Special) -> Outcome<(Self, Val)> {
        let (types, image, result) = (&program.types, special.arg(0), special.result);
        let ty = if special.op == Op::ImageTexelPointer {
            types.get(image.ty).element
        } else {
            image.ty
        };
        let Shape::Image { dim, arrayed } = types.get(ty).shape else {
            return Err(Halt::Invalid);
        };
        let lookup = Self::new(special, dim, arrayed);
        if !lookup.sparse {
            return Ok((lookup, result));
        }
        // A sparse lookup gives a residency code, and then the texel.
        let texel = types.part(types.get(result.ty), 1, Default::default())?.ty;
        let scalars = result.part(1, result.count.saturating_sub(1))?;
        Ok((lookup, scalars.read_as(types.get(texel).num)))
    }

    fn new(special: &'s Special, dim: Dim, arrayed: bool) -> Self {
        use Op::*;
        let op = special.op;
        let projects = (ImageSampleProjImplicitLod as u32..=ImageSampleProjDrefExplicitLod as u32)
            .contains(&(op as u32));
        let has_third = compares_depth(op)
            || matches!(
                op,
                ImageGather | ImageSparseGather | ImageWrite | ImageTexelPointer | FragmentFetchAMD
            );
        let sparse = is_sparse(op);
        let texel_of_cube = dim == Dim::DimCube
            && matches!(
                op,
                ImageRead | ImageSparseRead | ImageWrite | ImageTexelPointer
            );
        let layers = arrayed && !texel_of_cube && op != ImageQueryLod;

        let mut optional = Vec::new();
        let mut rest = special.args.iter().skip(2 + has_third as usize);
        for bit in Operands::from_bits_truncate(rest.next().map_or(0, |mask| mask.slot)).iter() {
            let (bit, count) = match bit {
                Operands::GRAD => (bit, 2),
                Operands::CONST_OFFSET => (Operands::OFFSET, 1),
                Operands::CONST_OFFSETS => (Operands::OFFSETS, 1),
                _ => (
                    bit,
                    (bit.bits() <= Operands::MAKE_TEXEL_VISIBLE.bits() || bit == Operands::OFFSETS)
                        as usize,
                ),
            };
            optional.extend(rest.by_ref().take(count).map(|&val| (bit, val)));
        }
        let third = if has_third {
            special.arg(2)
        } else {
            Val::default()
        };
        Self {
            special,
            dim,
            coordinates: axes(dim) + layers as u32,
            projects,
            sparse,
            third,
            optional,
        }
    }
}

fn is_sparse(op: Op) -> bool {
    (Op::ImageSparseSampleImplicitLod as u32..=Op::ImageSparseRead as u32).contains(&(op as u32))
}

pub(crate) fn axes(dim: Dim) -> u32 {
    match dim {
        Dim::Dim1D | Dim::DimBuffer => 1,
        Dim::Dim3D | Dim::DimCube => 3,
        _ => 2,
    }
}

impl Run<'_> {
    pub(super) fn image(&mut self, special: &Special) -> Outcome {
        let (lookup, texel) = Lookup::of(self.program, special)?;
        let (image, result) = (special.arg(0), special.result);
        self.wave.registers.forget(result.slot, result.count);
        self.wave.registers.work += 32 * self.wave.registers.active.count_ones() as u64;
        each_lane!(lane in self.wave.registers.active => {
            let handle = self.wave.registers.component(image, 0, lane);
            match (special.op, handle) {
                (Op::ImageWrite, _) => self.write_texel(&lookup, lane)?,
                (_, None) => {}
                (Op::ImageRead | Op::ImageSparseRead | Op::ImageTexelPointer, _) => self.read_texel(&lookup, texel, lane)?,
                (Op::ImageQuerySize | Op::ImageQuerySizeLod | Op::ImageQueryLevels | Op::ImageQuerySamples, Some(handle)) => {
                    for index in 0..result.count {
                        let value = self.query(special, handle, index, lane);
                        self.wave.registers.put(result, index, lane, value);
                    }
                }
                (_, Some(handle)) => self.sample(&lookup, handle, texel, lane),
            }
            if let (true, Some(handle)) = (lookup.sparse, handle) {
                let turn = 8.0 * fraction(self.setting.inputs.word(mix(self.image_key(handle), 37)));
                let code = self.phase(&lookup, lane).map(|phase| ((4.0 * phase + turn).sin() > 0.0) as u64);
                self.wave.registers.put(result, 0, lane, code);
            }
        });
        Ok(())
    }

    fn image_key(&self, handle: u64) -> u64 {
        self.resources.key(handle >> 32 << 32).0
    }

    /// The input that one scalar of a query or a lookup is, or is made from.
    pub(super) fn image_variable(
        &self,
        special: &Special,
        handle: u64,
        index: u32,
    ) -> Option<Variable> {
        let key = |what| mix(mix(self.image_key(handle), what), index as u64);
        Some(match special.op {
            Op::ImageQueryLevels => Variable::within(key(39), 1, 15),
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let shape = self.program.types.get(special.arg(0).ty).shape;
                let is_layers = matches!(shape, Shape::Image { arrayed: true, .. })
                    && index + 1 == special.result.count;
                Variable::within(
                    key(38),
                    1,
                    if is_layers { MOST_LAYERS } else { MOST_TEXELS },
                )
            }
            Op::ImageQuerySamples | Op::ImageTexelPointer | Op::ImageQueryLod => return None,
            op if is_sparse(op) => return None,
            _ => Variable::free(key(40), special.result.num),
        })
    }

    /// A width, a height, a depth or a number of layers.
    pub(super) fn seeded_size(&self, size: Variable) -> u64 {
        let inputs = self.setting.inputs;
        inputs.chosen(size, |word| match size.range {
            Some((_, MOST_LAYERS)) => 1 + word % 6,
            _ if inputs.base % 8 == 4 => 1 + word % MOST_TEXELS as u64,
            _ => 8 + word % 505,
        })
    }

    fn query(&self, special: &Special, handle: u64, index: u32, lane: usize) -> Option<u64> {
        let inputs = self.setting.inputs;
        let Some(variable) = self.image_variable(special, handle, index) else {
            return Some(1 << (inputs.word(mix(self.image_key(handle), 41)) % 4));
        };
        Some(match special.op {
            Op::ImageQueryLevels => inputs.chosen(variable, |word| 1 + word % 8),
            Op::ImageQuerySizeLod if variable.range == Some((1, MOST_TEXELS)) => {
                let level = self
                    .wave
                    .registers
                    .component(special.arg(1), 0, lane)
                    .filter(|&level| level < 32)?;
                (self.seeded_size(variable) >> level).max(1)
            }
            _ => self.seeded_size(variable),
        })
    }

    fn sample(&mut self, lookup: &Lookup, handle: u64, texel: Val, lane: usize) {
        let Some(phase) = self.phase(lookup, lane) else {
            return;
        };
        let (op, inputs) = (lookup.special.op, self.setting.inputs);
        let sampler = if handle as u32 == 0 {
            0
        } else {
            self.resources.key(handle << 32).0
        };
        let kind = match op {
            Op::ImageFetch | Op::ImageSparseFetch | Op::FragmentFetchAMD => 1,
            Op::ImageGather
            | Op::ImageSparseGather
            | Op::ImageDrefGather
            | Op::ImageSparseDrefGather => 2,
            Op::ImageQueryLod | Op::FragmentMaskFetchAMD => 3,
            _ => 0,
        };
        let key = mix(
            mix(self.image_key(handle), sampler),
            2 * kind + compares_depth(op) as u64,
        );
        // Some seeds flatten the peaks, so that texels are exactly 0 and 1 too.
        let swing = if inputs.base % 4 == 2 { 0.75 } else { 0.5 };
        for channel in 0..texel.count {
            let word = inputs.word(mix(key, channel as u64));
            let angle = phase * (0.75 + (word % 256) as f64 / 512.0)
                + std::f64::consts::TAU * fraction(word);
            let level = (0.5 + swing * angle.sin()).clamp(0.0, 1.0);
            // Some seeds give floats of a high dynamic range, or signed ones. A depth comparison has neither.
            let (least, scale) = match inputs.base % 8 {
                _ if !texel.num.is_float() => {
                    (0.0, [255.0, 3.5, 65535.0, 8.5][inputs.base as usize % 4])
                }
                3 if !compares_depth(op) => (0.0, 8.0),
                5 if !compares_depth(op) => (-2.0, 4.0),
                _ => (0.0, 1.0),
            };
            let variable = self.image_variable(lookup.special, handle, channel);
            let value = match variable.and_then(|variable| inputs.pinned(variable.key)) {
                Some(bits) if compares_depth(op) => {
                    texel.num.encode(texel.num.decode(bits).abs().min(1.0))
                }
                Some(bits) => bits & texel.num.mask(),
                None => texel.num.encode(least + level * scale),
            };
            self.note(Read::Sample {
                image: handle,
                channel,
                num: texel.num,
                value,
            });
            self.wave.registers.put(texel, channel, lane, Some(value));
        }
    }

    fn phase(&self, lookup: &Lookup, lane: usize) -> Option<f64> {
        let (registers, coordinate) = (&self.wave.registers, lookup.special.arg(1));
        let key = |role: Role, number: u32, index: u32| {
            (role as u64 + number as u64) << 32 | index as u64
        };
        // Integer operands are signed, whatever their type says.
        let number = |val: Val, index, lane| {
            let bits = registers.component(val, index, lane)?;
            Some(if val.num.is_float() {
                val.num.decode(bits)
            } else {
                val.num.signed(bits) as f64
            })
        };
        let divisor = |lane| {
            if lookup.projects {
                number(coordinate, lookup.coordinates, lane)
            } else {
                Some(1.0)
            }
        };
        let position = |index, lane| Some(number(coordinate, index, lane)? / divisor(lane)?);

        let mut phase = 0.0;
        for index in 0..lookup.coordinates {
            phase += contribution(key(Role::Coordinate, 0, index), position(index, lane)?)?;
        }
        if lookup.third.count > 0 {
            phase += contribution(
                key(Role::Reference, 0, 0),
                number(lookup.third, 0, lane)? / divisor(lane)?,
            )?;
        }
        if has_implicit_lod(lookup.special.op) {
            let corner = lane & !3;
            (registers.active >> corner & 0xF == 0xF).then_some(())?;
            phase += 1.0;
            for index in 0..2 * axes(lookup.dim) {
                let (start, end) = (
                    position(index / 2, corner)?,
                    position(index / 2, corner + 1 + index as usize % 2)?,
                );
                phase += contribution(
                    key(Role::Gradient, 0, index),
                    (end - start) / (1.0 + start.abs()),
                )? / 4.0;
            }
        }
        for (at, &(bit, val)) in lookup.optional.iter().enumerate() {
            if bit.intersects(Operands::MAKE_TEXEL_AVAILABLE | Operands::MAKE_TEXEL_VISIBLE) {
                continue;
            }
            let second = if at > 0 && lookup.optional[at - 1].0 == bit {
                val.count
            } else {
                0
            };
            for index in 0..val.count {
                let key = key(Role::Optional, bit.bits().trailing_zeros(), second + index);
                phase += contribution(key, number(val, index, lane)?)?;
            }
        }
        Some(phase)
    }

    /// The address of the texel that a lane names, unless that is undefined.
    fn texel_address(&mut self, lookup: &Lookup, lane: usize) -> Outcome<Option<u64>> {
        let (registers, special) = (&self.wave.registers, lookup.special);
        let integer =
            |val: Val, index| Some(val.num.signed(registers.component(val, index, lane)?) as i32);
        let texel = || {
            let mut position = [0; 4];
            for index in 0..lookup.coordinates.min(3) {
                position[index as usize] = integer(special.arg(1), index)?;
            }
            let layer = lookup
                .optional
                .iter()
                .find(|(bit, _)| bit.intersects(Operands::SAMPLE | Operands::LOD));
            if let Some(val) = if special.op == Op::ImageTexelPointer {
                Some(lookup.third)
            } else {
                layer.map(|found| found.1)
            } {
                position[3] = integer(val, 0)?;
            }
            Some(Texel {
                image: registers.component(special.arg(0), 0, lane)?,
                position,
            })
        };
        texel()
            .map(|texel| self.resources.texel_address(texel))
            .transpose()
    }

    fn read_texel(&mut self, lookup: &Lookup, texel: Val, lane: usize) -> Outcome {
        let Some(address) = self.texel_address(lookup, lane)? else {
            return Ok(());
        };
        for channel in 0..texel.count.min(4) {
            let value = match texel.num {
                Num::Address => Some(address),
                num => self.read_scalar(address + 8 * channel as u64, num, lane),
            };
            self.wave.registers.put(texel, channel, lane, value);
        }
        Ok(())
    }

    fn write_texel(&mut self, lookup: &Lookup, lane: usize) -> Outcome {
        if self.wave.discarded >> lane & 1 != 0 {
            return Ok(());
        }
        let (address, texel) = (
            self.texel_address(lookup, lane)?.ok_or(WILD_STORE)?,
            lookup.third,
        );
        for channel in 0..texel.count.min(4) {
            let value = self.wave.registers.component(texel, channel, lane);
            self.write_scalar(address + 8 * channel as u64, texel.num, lane, value)?;
        }
        Ok(())
    }
}
