//! The value of each input: a function of the seed and of the input's place, unless a search has pinned it.

use std::collections::HashMap;
use std::sync::Mutex;

use spirv::{Decoration, Op, StorageClass};

use super::number::{Num, fraction, mix};
use super::survey::Survey;
use super::terms::Variable;
use crate::module::{Module, kind};

/// A seed's low bits choose the mix of values. Each group of bits above them is a variation, which redraws some
/// of the places or changes a spec constant.
const BASE_BITS: u32 = 20;
const VARIATION_BITS: u32 = 11;
/// The variations from this one on change a spec constant.
const FIRST_SPEC_CHANGE: u64 = 1 << (VARIATION_BITS - 1);
/// As many as keep a seed exact in JSON.
const MAX_VARIATIONS: u32 = 3;
/// How many seeds there are that are no variation of another.
pub(crate) const BASE_SEEDS: u32 = 1 << BASE_BITS;

/// Whether a seed is the first with small counts or the first with whole tiles, one of which suits most kernels.
pub(crate) fn is_favourite(seed: u64) -> bool {
    seed == 0 || seed % BASE_SEEDS as u64 == 3
}

/// A seed that gives most places the same values as `seed` does.
pub(crate) fn vary(seed: u64, choice: u64) -> u64 {
    with_variation(seed, 1 + choice % (FIRST_SPEC_CHANGE - 1))
}

/// A seed that differs from `seed` by one of the numbered changes to a spec constant.
pub(crate) fn respecialize(seed: u64, change: u64) -> u64 {
    with_variation(seed, FIRST_SPEC_CHANGE + change % FIRST_SPEC_CHANGE)
}

/// Adds a variation, or replaces the last if there is no room.
fn with_variation(seed: u64, added: u64) -> u64 {
    let used = (0..MAX_VARIATIONS - 1)
        .take_while(|&level| variation(seed, level) != 0)
        .count() as u32;
    let shift = BASE_BITS + used * VARIATION_BITS;
    seed & ((1 << shift) - 1) | added << shift
}

fn variation(seed: u64, level: u32) -> u64 {
    seed >> (BASE_BITS + level * VARIATION_BITS) & ((1 << VARIATION_BITS) - 1)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Integers {
    Zero,
    /// 0 to 3.
    Tiny,
    /// 1 or 2, which keeps loops short and divisors sound.
    Few,
    /// 1 to 8.
    Counts,
    /// Up to 64, and often a power of two.
    Sizes,
    /// The same power of two everywhere, for kernels that need whole tiles.
    Tile,
    /// Counts, and among them lengths of up to 8,192.
    Lengths,
    /// Up to 16 on either side of zero.
    Small,
    /// Any bits.
    Wide,
    Edges,
    Hints,
    Mixed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Floats {
    Zero,
    /// 0 to 1.
    Unit,
    /// -2 to 2.
    Ordinary,
    Halves,
    Whole,
    /// Across several powers of ten.
    Wide,
    Edges,
    /// Half NaN and a quarter infinite. The next such seed has NaN in the other half.
    NotFinite,
    Hints,
    Mixed,
}

/// For each seed in turn: integers among parameters, integers in bulk data, and floats. Builds run only the first
/// few, so those are the ones most likely to finish with defined results. Their number is prime, so that each meets
/// every choice of workgroup, subgroup size and spec constants.
const MIXES: [(Integers, Integers, Floats); 17] = {
    use {Floats as F, Integers as I};
    [
        (I::Counts, I::Counts, F::Unit),
        (I::Sizes, I::Wide, F::Ordinary),
        (I::Tiny, I::Mixed, F::Mixed),
        (I::Tile, I::Wide, F::Ordinary),
        (I::Hints, I::Hints, F::Hints),
        (I::Lengths, I::Wide, F::Unit),
        (I::Few, I::Tiny, F::Ordinary),
        (I::Counts, I::Wide, F::Halves),
        (I::Small, I::Small, F::Wide),
        (I::Mixed, I::Edges, F::Edges),
        (I::Zero, I::Zero, F::Zero),
        (I::Few, I::Mixed, F::Whole),
        (I::Wide, I::Wide, F::Ordinary),
        (I::Hints, I::Small, F::Unit),
        (I::Counts, I::Mixed, F::NotFinite),
        (I::Edges, I::Sizes, F::Mixed),
        (I::Tiny, I::Wide, F::Wide),
    ]
};

/// What the modules under comparison contribute to their inputs.
#[derive(Default)]
pub(crate) struct Hints {
    integers: Vec<u64>,
    floats: Vec<f64>,
    /// Whether 64-bit integers may be device addresses.
    addresses: bool,
    /// Whether to leave out infinities, NaN and the largest floats.
    finite: bool,
    /// The built-in inputs that either module declares as signed integers.
    signed_built_ins: Vec<u32>,
}

impl Hints {
    pub fn new(modules: [&Survey; 2], finite: bool) -> Self {
        let mut hints = Self {
            finite,
            ..Self::default()
        };
        for survey in modules {
            hints.addresses |= survey.uses_device_addresses;
            hints
                .signed_built_ins
                .extend(signed_built_ins(survey.module));
            for &(num, bits) in &survey.hints {
                match num.is_float() {
                    true => hints.floats.push(num.decode(bits)),
                    false => hints.integers.push(if num.is_signed() {
                        num.signed(bits) as u64
                    } else {
                        bits
                    }),
                }
            }
        }
        hints.floats.retain(|hint| hint.is_finite());
        hints.floats.sort_by(f64::total_cmp);
        hints.floats.dedup();
        hints.integers.sort_unstable();
        hints.integers.dedup();
        hints
    }
}

fn signed_built_ins(module: &Module) -> impl Iterator<Item = u32> {
    let info = module.info();
    let variables = module
        .globals()
        .iter()
        .filter(|inst| inst.op == Op::Variable);
    variables.filter_map(move |variable| {
        let (built_in, pointer) = (
            info.decoration(variable.id, Decoration::BuiltIn)?,
            info.ty(variable.ty),
        );
        let scalar = info.scalar(info.innermost(info.element(pointer)));
        (scalar.is(kind::SINT) && pointer.points_into(StorageClass::Input)).then_some(built_in)
    })
}

/// The places of the inputs that lie in no variable.
pub(super) mod key {
    use super::{Variable, mix};

    /// The invocation that a trace follows.
    pub const FOCUS: u64 = 0x3C6E_F372_FE94_F82B;
    /// The least that Vulkan allows as the limit on a dispatch.
    const MOST_WORKGROUPS: u32 = 65_535;

    pub fn workgroup(axis: usize) -> Variable {
        Variable::within(mix(32, axis as u64), 0, MOST_WORKGROUPS - 1)
    }

    /// How many workgroups the dispatch has from that one on.
    pub fn workgroups_left(axis: usize) -> Variable {
        Variable::within(mix(31, axis as u64), 1, MOST_WORKGROUPS)
    }

    pub fn array_length(block: u64) -> Variable {
        Variable::within(mix(36, block), 1, 1 << 27)
    }
}

/// The inputs that have another value than their seed gives them, by their places.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pins(Vec<(u64, u64)>);

impl Pins {
    #[inline(always)]
    pub fn get(&self, key: u64) -> Option<u64> {
        let (pins, mut at): (&[(u64, u64)], _) = (&self.0, 0);
        while at < pins.len() {
            if pins[at].0 == key {
                return Some(pins[at].1);
            }
            at += 1;
        }
        None
    }

    pub fn set(&mut self, key: u64, bits: u64) {
        match self.0.iter_mut().find(|pin| pin.0 == key) {
            Some(pin) => pin.1 = bits,
            None => self.0.push((key, bits)),
        }
    }

    /// These, overridden by `others`.
    pub fn with(&self, others: &Self) -> Self {
        let mut all = self.clone();
        others.0.iter().for_each(|&(key, bits)| all.set(key, bits));
        all
    }

    pub fn keys(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|pin| pin.0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The inputs of one seed.
pub(crate) struct Inputs<'h> {
    hints: &'h Hints,
    /// The seed without its variations.
    pub base: u64,
    salt: u64,
    seed: u64,
    /// The variations that redraw places, and then zeros.
    variations: [u64; MAX_VARIATIONS as usize],
    mix: (Integers, Integers, Floats),
    pins: Pins,
    /// Where modules read the same bytes as different types: each byte, as its first read decided it.
    bytes: Option<Mutex<HashMap<u64, u8>>>,
}

impl<'h> Inputs<'h> {
    pub fn new(seed: u64, hints: &'h Hints) -> Self {
        let base = seed % BASE_SEEDS as u64;
        let mut variations = [0; MAX_VARIATIONS as usize];
        let redraws = (0..MAX_VARIATIONS)
            .map(|level| variation(seed, level))
            .filter(|&it| it < FIRST_SPEC_CHANGE);
        variations
            .iter_mut()
            .zip(redraws)
            .for_each(|(place, redraw)| *place = redraw);
        Self {
            hints,
            seed,
            base,
            salt: mix(base, 0),
            variations,
            mix: MIXES[base as usize % MIXES.len()],
            pins: Pins::default(),
            bytes: None,
        }
    }

    /// With `shares_bytes`, reads of different types see the same bytes, at some cost in speed.
    pub fn adjusted(self, pins: Pins, shares_bytes: bool) -> Self {
        Self {
            pins,
            bytes: shares_bytes.then(Mutex::default),
            ..self
        }
    }

    #[inline(always)]
    pub fn pinned(&self, key: u64) -> Option<u64> {
        self.pins.get(key)
    }

    /// Whether either module declares this built-in as a signed integer.
    pub(super) fn is_signed(&self, built_in: u32) -> bool {
        self.hints.signed_built_ins.contains(&built_in)
    }

    /// The value of `variable`: its pin, or else what `seeded` makes of its random bits.
    pub(super) fn chosen(&self, variable: Variable, seeded: impl FnOnce(u64) -> u64) -> u64 {
        self.pinned(variable.key).map_or_else(
            || seeded(self.word(variable.key)),
            |bits| variable.clamp(bits),
        )
    }

    /// Whether infinities and NaN are left out.
    pub fn are_finite(&self) -> bool {
        self.hints.finite
    }

    /// A value for an input that is `now` something else: close to that, or of a size that seeds seldom draw. Only if
    /// it `is_wild` may a float be infinite or NaN.
    pub fn unusual(&self, word: u64, variable: Variable, now: u64, is_wild: bool) -> u64 {
        let (num, way, word) = (variable.num, word % 12, mix(word, 3));
        let (sign, size) = (if word & 1 == 0 { 1.0 } else { -1.0 }, fraction(word));
        if num.is_float() {
            let x = Some(num.decode(now))
                .filter(|x| x.is_finite())
                .unwrap_or(1.0);
            let widest = if num.bits() < 32 { 2.0 } else { 5.0 };
            return num.encode(match way {
                0..4 => x + sign * size * (x.abs() + 0.1) / (1 << (word >> 1 & 7)) as f64,
                4 | 5 => sign * 10f64.powf(widest * (2.0 * size - 1.0)),
                6 => [-x, x / 8.0, (x * 8.0).clamp(-1e4, 1e4), x.round()][word as usize % 4],
                7 => (word % 17) as f64 / 2.0 - 4.0,
                8 => return self.float(word, num, Floats::Hints),
                9 if is_wild => [f64::NAN, sign * f64::INFINITY][word as usize >> 1 & 1],
                _ => sign * size,
            });
        }
        let bit = 1 << ((word >> 8) % num.bits() as u64);
        variable.clamp(match way {
            0 => now.wrapping_add((word % 9).wrapping_sub(4)),
            1 => now ^ bit,
            2 | 3 => bit | (word % 4),
            4 => self.hint(word),
            5 => self.hint(word).wrapping_mul(2).wrapping_add(2),
            6 => word % 300,
            7 => word % 5000,
            8 => (word % 40).wrapping_neg(),
            9 => self.integer(word, num, Integers::Edges),
            10 => word % 17,
            _ => word,
        })
    }

    /// The numbers of the changes that its variations make to spec constants.
    pub fn spec_changes(&self) -> impl Iterator<Item = u64> {
        (0..MAX_VARIATIONS)
            .filter_map(|level| variation(self.seed, level).checked_sub(FIRST_SPEC_CHANGE))
    }

    /// Whether no variation redraws any place.
    pub fn is_plain(&self) -> bool {
        self.variations[0] == 0
    }

    /// Random bits for a place, and whether a variation redrew them.
    #[inline(always)]
    fn draw(&self, key: u64) -> (u64, bool) {
        let (mut word, mut redrawn, mut level) = (mix(self.salt, key), false, 0);
        while level < self.variations.len() && self.variations[level] != 0 {
            let again = mix(word, self.variations[level]);
            // A variation redraws a half, a quarter, an eighth or a sixteenth of the places.
            if again >> (63 - self.variations[level] % 4) == 0 {
                (word, redrawn) = (mix(again, 1), true);
            }
            level += 1;
        }
        (word, redrawn)
    }

    #[inline(always)]
    pub fn word(&self, key: u64) -> u64 {
        self.draw(key).0
    }

    /// The value at a place. `bulk` says that the place holds data rather than parameters.
    #[inline]
    pub fn value(&self, key: u64, num: Num, bulk: bool) -> u64 {
        let value = match self.pinned(key) {
            Some(bits) => bits & num.mask(),
            None => self.seeded(key, num, bulk),
        };
        match &self.bytes {
            None => value,
            Some(bytes) => share(bytes, key, num, value),
        }
    }

    #[inline(always)]
    fn seeded(&self, key: u64, num: Num, bulk: bool) -> u64 {
        let (word, redrawn) = self.draw(key);
        if num.is_float() {
            let style = if redrawn { Floats::Mixed } else { self.mix.2 };
            return self.float(word, num, style);
        }
        let style = match if bulk { self.mix.1 } else { self.mix.0 } {
            _ if redrawn => {
                use Integers::*;
                [Hints, Hints, Hints, Tiny, Tiny, Sizes, Lengths, Tile][(word >> 61) as usize]
            }
            // Narrow integers in bulk are packed data far more often than they are indices.
            Integers::Counts | Integers::Sizes if bulk && num.bits() < 32 => Integers::Wide,
            style => style,
        };
        match num {
            Num::Bool => (style != Integers::Zero) as u64 & word,
            Num::Address | Num::Handle => device_address(word),
            Num::U64 if self.hints.addresses => device_address(word),
            _ => self.integer(word, num, style) & num.mask(),
        }
    }

    /// One of the integers that the modules compare with, or a neighbour of one.
    fn hint(&self, word: u64) -> u64 {
        let hints = &self.hints.integers;
        match hints.get((word >> 8) as usize % (hints.len() + 1)) {
            Some(&hint) if word.is_multiple_of(8) => hint.wrapping_add(1),
            Some(&hint) if word % 8 == 1 && hint != 0 => hint - 1,
            Some(&hint) => hint,
            None => word % 4,
        }
    }

    fn integer(&self, word: u64, num: Num, style: Integers) -> u64 {
        match style {
            Integers::Zero => 0,
            Integers::Tiny => word % 4,
            Integers::Few => 1 + word % 2,
            Integers::Counts => 1 + word % 8,
            Integers::Sizes if word & 64 == 0 => 1 + word % 64,
            Integers::Sizes => 2 << (word % 6),
            Integers::Tile => [128, 32, 256, 64][self.base as usize / MIXES.len() % 4],
            Integers::Lengths if word & 3 == 0 => {
                (32 << ((word >> 8) % 8)) + 32 * ((word >> 16) % 129)
            }
            Integers::Lengths => 1 + (word >> 8) % 8,
            Integers::Small if num.is_signed() => (word % 33).wrapping_sub(16),
            Integers::Small => word % 17,
            Integers::Wide => word,
            Integers::Edges => {
                let (top, power) = (num.sign_bit(), 1u64 << ((word >> 8) % num.bits() as u64));
                [0, 1, !0, top, top - 1, power, power - 1, !1][word as usize % 8]
            }
            Integers::Hints => self.hint(word),
            Integers::Mixed => {
                use Integers::*;
                let style =
                    [Tiny, Counts, Sizes, Small, Small, Wide, Edges, Hints][word as usize % 8];
                self.integer(mix(word, 2), num, style)
            }
        }
    }

    fn float(&self, word: u64, num: Num, style: Floats) -> u64 {
        let sign = if word & 1 == 0 { 1.0 } else { -1.0 };
        let pick = (word >> 1) as usize;
        num.encode(match style {
            Floats::Zero => 0.0,
            Floats::Unit => fraction(word),
            Floats::Halves => [0.0, 0.5, 1.0, 1.0, -0.5, -1.0, 2.0, 0.25][pick % 8],
            Floats::Whole => (pick % 13) as f64 - 4.0,
            Floats::Wide => sign * (0.5 + fraction(word)) * 2f64.powi((pick % 13) as i32 - 6),
            Floats::Edges if pick.is_multiple_of(4) && !self.hints.finite => {
                let largest = num.decode(num.encode(f64::INFINITY) - 1);
                sign * [
                    0.0,
                    0.0,
                    f64::INFINITY,
                    f64::NAN,
                    f64::NAN,
                    largest,
                    4.0 / largest,
                    num.epsilon(),
                ][pick / 4 % 8]
            }
            Floats::NotFinite if !self.hints.finite => {
                match (pick + self.base as usize / MIXES.len()) % 4 {
                    0 | 2 => f64::NAN,
                    1 => sign * f64::INFINITY,
                    _ => sign * fraction(word),
                }
            }
            Floats::Hints if !self.hints.floats.is_empty() && !pick.is_multiple_of(4) => {
                let hint = self.hints.floats[pick / 4 % self.hints.floats.len()];
                if pick % 4 == 1 {
                    hint + sign * fraction(word) * hint.abs().max(0.25) / 2.0
                } else {
                    hint
                }
            }
            Floats::Ordinary | Floats::Edges | Floats::NotFinite | Floats::Hints => {
                sign * 2.0 * fraction(word)
            }
            Floats::Mixed => {
                use Floats::*;
                let style = [Unit, Unit, Ordinary, Halves, Whole, Wide, Hints, Hints][pick % 8];
                return self.float(mix(word, 2), num, style);
            }
        })
    }

    /// How much an interpolated input changes from one fragment to the next. Mostly so little that a quad's
    /// fragments take the same path, sometimes enough that they part, and on some seeds nothing, so that exact
    /// values reach every fragment.
    pub fn slope(&self) -> f64 {
        match self.mix.2 {
            Floats::Zero | Floats::Halves | Floats::Hints => 0.0,
            Floats::Mixed | Floats::Wide => 0.5,
            _ => 1.0 / 64.0,
        }
    }
}

/// An aligned address, far from any other.
fn device_address(word: u64) -> u64 {
    (word >> 44 | 1 << 20) << 24
}

/// `value`, except for the bytes that an earlier read has decided. The keys of a scalar's bytes differ in their low bits.
#[cold]
fn share(bytes: &Mutex<HashMap<u64, u8>>, key: u64, num: Num, value: u64) -> u64 {
    let Ok(mut bytes) = bytes.lock() else {
        return value;
    };
    let mut byte = |at: u64| *bytes.entry(key ^ at).or_insert((value >> (8 * at)) as u8);
    (0..num.bytes() as u64).fold(0, |bits, at| bits | (byte(at) as u64) << (8 * at))
}
