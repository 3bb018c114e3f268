//! The kinds of scalar, and the conversions between their bits and the host's numbers.

/// What a scalar's bits mean. The bits are kept zero-extended in a `u64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Num {
    Bool,
    U8,
    U16,
    #[default]
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    BF16,
    E4M3,
    E5M2,
    /// A pointer.
    Address,
    /// An image, a sampler or an acceleration structure.
    Handle,
}

use Num::*;

impl Num {
    /// Every kind, at the place of its number.
    pub const ALL: [Num; 17] = [
        Bool, U8, U16, U32, U64, I8, I16, I32, I64, F16, F32, F64, BF16, E4M3, E5M2, Address,
        Handle,
    ];

    pub fn integer(bits: u32, signed: bool) -> Option<Self> {
        let pair = match bits {
            8 => [U8, I8],
            16 => [U16, I16],
            32 => [U32, I32],
            64 => [U64, I64],
            _ => return None,
        };
        Some(pair[signed as usize])
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        const BITS: &[u8] = &[
            1, 8, 16, 32, 64, 8, 16, 32, 64, 16, 32, 64, 16, 8, 8, 64, 64,
        ];
        BITS[self as usize] as u32
    }

    /// Its size in a buffer, where a boolean takes a word.
    #[inline(always)]
    pub fn bytes(self) -> u32 {
        if matches!(self, Bool) {
            4
        } else {
            self.bits() / 8
        }
    }

    #[inline(always)]
    pub fn mask(self) -> u64 {
        !0 >> (64 - self.bits())
    }

    #[inline(always)]
    pub fn is_float(self) -> bool {
        matches!(self, F16 | F32 | F64 | BF16 | E4M3 | E5M2)
    }

    #[inline(always)]
    pub fn is_signed(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64)
    }

    /// The bits as a two's complement number, whatever the kind's own sign.
    #[inline(always)]
    pub fn signed(self, bits: u64) -> i64 {
        let spare = 64 - self.bits();
        (bits << spare) as i64 >> spare
    }

    #[inline(always)]
    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The value of a float's bits, which is exact. Integers give the nearest value.
    #[inline(always)]
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            F32 => f32::from_bits(bits as u32) as f64,
            F16 => widen::<5, 10>(bits),
            _ => self.decode_rare(bits),
        }
    }

    fn decode_rare(self, bits: u64) -> f64 {
        match self {
            F64 => f64::from_bits(bits),
            BF16 => widen::<8, 7>(bits),
            E5M2 => widen::<5, 2>(bits),
            // This format has no infinity: its top exponent holds numbers, and one NaN.
            E4M3 if bits & 0x7F == 0x7F => f64::NAN,
            E4M3 if bits & 0x78 == 0x78 => 2.0 * widen::<4, 3>(bits - 8),
            E4M3 => widen::<4, 3>(bits),
            _ if self.is_signed() => self.signed(bits) as f64,
            _ => bits as f64,
        }
    }

    /// The bits of the nearest float, ties to even. Integers truncate.
    #[inline(always)]
    pub fn encode(self, value: f64) -> u64 {
        match self {
            F32 => (value as f32).to_bits() as u64,
            F16 => narrow::<5, 10>(value, 0x7C00),
            _ => self.encode_rare(value),
        }
    }

    fn encode_rare(self, value: f64) -> u64 {
        match self {
            F64 => value.to_bits(),
            BF16 => narrow::<8, 7>(value, 0x7F80),
            E5M2 => narrow::<5, 2>(value, 0x7C),
            E4M3 => narrow::<4, 3>(value, 0x7F),
            _ => value as i64 as u64 & self.mask(),
        }
    }

    /// The gap between 1 and the next float.
    pub fn epsilon(self) -> f64 {
        self.decode(self.encode(1.0) + 1) - 1.0
    }

    /// The value as a person would write it.
    pub fn show(self, bits: u64) -> String {
        match self {
            Bool => (bits != 0).to_string(),
            F64 => format!("{:?}", self.decode(bits)),
            Address | Handle => format!("{bits:#x}"),
            _ if self.is_float() => format!("{:?}", self.decode(bits) as f32),
            _ if self.is_signed() => self.signed(bits).to_string(),
            _ => bits.to_string(),
        }
    }
}

/// Decodes a float with `E` exponent bits and `M` fraction bits.
#[inline(always)]
fn widen<const E: u64, const M: u64>(bits: u64) -> f64 {
    let (bias, magnitude) = ((1 << (E - 1)) - 1, bits & ((1 << (E + M)) - 1));
    let wide = if magnitude >> M == 0 {
        (magnitude as f64 * f64::from_bits((1024 - bias - M) << 52)).to_bits()
    } else if magnitude >> M == (1 << E) - 1 {
        0x7FF << 52 | magnitude << (52 - M)
    } else {
        (magnitude << (52 - M)) + ((1023 - bias) << 52)
    };
    f64::from_bits(wide | (bits >> (E + M)) << 63)
}

/// Encodes a float with `E` exponent bits and `M` fraction bits. A number too large for it becomes `overflow`.
#[inline(always)]
fn narrow<const E: u64, const M: u64>(value: f64, overflow: u64) -> u64 {
    let (bias, bits) = ((1 << (E - 1)) - 1, value.to_bits());
    let (sign, magnitude) = (bits >> 63 << (E + M), bits << 1 >> 1);
    if magnitude > 0x7FF << 52 {
        return overflow | 1 << (M - 1);
    }
    if magnitude < (1024 - bias) << 52 {
        // Adding a number whose last place is the subnormal step makes the host do the rounding.
        let anchor = (1024 - bias - M + 52) << 52;
        return sign | ((f64::from_bits(magnitude) + f64::from_bits(anchor)).to_bits() - anchor);
    }
    let rebased = magnitude - ((1023 - bias) << 52);
    let rounded = (rebased + (1 << (51 - M)) - 1 + (rebased >> (52 - M) & 1)) >> (52 - M);
    sign | if rounded < overflow {
        rounded
    } else {
        overflow
    }
}

/// Spreads the bits of `a` and `b` over a word.
#[inline(always)]
pub(crate) fn mix(a: u64, b: u64) -> u64 {
    let first = (a ^ 0x9E37_79B9_7F4A_7C15) as u128 * 0xD6E8_FEB8_6659_FD93;
    let second = ((first >> 64) as u64 ^ first as u64 ^ b) as u128 * 0xA076_1D64_78BD_642F;
    (second >> 64) as u64 ^ second as u64
}

/// A number from 0 up to 1, from a mixed word's high bits.
#[inline(always)]
pub(crate) fn fraction(word: u64) -> f64 {
    (word >> 11) as f64 / (1u64 << 53) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrow_floats_round_trip_and_ties_go_to_even() {
        for num in [F16, BF16, E4M3, E5M2] {
            for bits in 0..=num.mask() {
                let (value, next) = (num.decode(bits), num.decode((bits + 1) & num.mask()));
                if value.is_nan() {
                    assert!(num.decode(num.encode(value)).is_nan());
                    continue;
                }
                assert_eq!(num.encode(value), bits, "{num:?} {value}");
                if next.is_finite() {
                    assert_eq!(
                        num.encode((value + next) / 2.0),
                        bits + (bits & 1),
                        "{num:?} {value}"
                    );
                }
            }
        }
    }

    #[test]
    fn narrow_floats_have_their_documented_ranges() {
        assert_eq!(
            [F16.decode(0x7BFF), F16.decode(1), F16.decode(0xC000)],
            [65504.0, 2f64.powi(-24), -2.0]
        );
        assert_eq!([F16.encode(65519.0), F16.encode(65520.0)], [0x7BFF, 0x7C00]);
        assert_eq!(
            [E4M3.decode(0x7E), E5M2.decode(0x7B), BF16.decode(0x3FC0)],
            [448.0, 57344.0, 1.5]
        );
    }
}
