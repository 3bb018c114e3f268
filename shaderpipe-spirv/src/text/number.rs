//! Literal numbers, to and from text.

use spirv::Op;

/// A binary floating-point layout.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FloatFormat {
    exponent_bits: u8,
    fraction_bits: u8,
    /// Whether the largest exponent is kept for infinities and NaNs.
    has_infinity: bool,
}

const SINGLE: FloatFormat = FloatFormat {
    exponent_bits: 8,
    fraction_bits: 23,
    has_infinity: true,
};
const DOUBLE: FloatFormat = FloatFormat {
    exponent_bits: 11,
    fraction_bits: 52,
    has_infinity: true,
};

/// The type of a literal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NumberType {
    Int { width: u8, signed: bool },
    Float(FloatFormat),
}

impl NumberType {
    pub const WORD: Self = Self::Int {
        width: 32,
        signed: false,
    };
    pub const FLOAT: Self = Self::Float(SINGLE);

    /// The type that an `OpTypeInt` or `OpTypeFloat` declares.
    pub fn declared(op: Op, operands: &[u32]) -> Option<Self> {
        match (op, operands) {
            (Op::TypeInt, &[width @ 1..=64, signed]) => Some(Self::Int {
                width: width as u8,
                signed: signed != 0,
            }),
            (Op::TypeFloat, &[width, ref encoding @ ..]) => {
                Self::float(width, encoding.first().copied())
            }
            _ => None,
        }
    }

    fn float(width: u32, encoding: Option<u32>) -> Option<Self> {
        use spirv::FPEncoding as Encoding;
        let (exponent_bits, fraction_bits, has_infinity) =
            match (width, encoding.map(Encoding::from_u32)) {
                (16, None) => (5, 10, true),
                (32, None) => return Some(Self::FLOAT),
                (64, None) => return Some(Self::Float(DOUBLE)),
                (16, Some(Some(Encoding::BFloat16KHR))) => (8, 7, true),
                (8, Some(Some(Encoding::Float8E4M3EXT))) => (4, 3, false),
                (8, Some(Some(Encoding::Float8E5M2EXT))) => (5, 2, true),
                _ => return None,
            };
        Some(Self::Float(FloatFormat {
            exponent_bits,
            fraction_bits,
            has_infinity,
        }))
    }

    fn width(self) -> u32 {
        match self {
            Self::Int { width, .. } => width.into(),
            Self::Float(format) => format.sign_bit() + 1,
        }
    }

    /// How many words a literal takes.
    pub fn words(self) -> usize {
        self.width().div_ceil(32) as usize
    }

    /// Appends the words of the literal `text`, or says what it should have been.
    pub fn parse(self, text: &str, words: &mut Vec<u32>) -> Result<(), String> {
        let width = self.width();
        let bits = match self {
            Self::Int { signed, .. } => parse_int(text, width, signed).ok_or_else(|| {
                format!(
                    "{} integer that fits {width} bits",
                    if signed { "a signed" } else { "an unsigned" }
                )
            }),
            Self::Float(format) => format.parse(text).ok_or_else(|| {
                format!(
                    "a number that fits a {width}-bit float (infinity is 0x1p+{})",
                    format.bias() + 1
                )
            }),
        }?;
        words.extend_from_slice(&[bits as u32, (bits >> 32) as u32][..self.words()]);
        Ok(())
    }

    /// The text of a literal, or `None` if no text would give these very words.
    pub fn show(self, words: &[u32]) -> Option<String> {
        let bits = match (words, self.words()) {
            (&[low], 1) if matches!(self, Self::Int { signed: true, .. }) => low as i32 as u64,
            (&[low], 1) => low.into(),
            (&[low, high], 2) => u64::from(high) << 32 | u64::from(low),
            _ => return None,
        };
        let spare = 64 - self.width();
        match self {
            Self::Int { signed: true, .. } => {
                (sign_extend(bits, spare) == bits).then(|| (bits as i64).to_string())
            }
            _ if bits.leading_zeros() < spare => None,
            Self::Int { .. } => Some(bits.to_string()),
            Self::Float(format) => Some(format.show(bits)),
        }
    }
}

/// The words of a literal of the type that `op` and `operands` declare, or what the text should have been.
pub fn number_words(op: Op, operands: &[u32], text: &str) -> Result<Vec<u32>, String> {
    let mut words = Vec::new();
    NumberType::declared(op, operands)
        .ok_or("a value of a type that has literals")?
        .parse(text, &mut words)?;
    Ok(words)
}

fn sign_extend(bits: u64, spare: u32) -> u64 {
    ((bits << spare) as i64 >> spare) as u64
}

fn split_sign(text: &str) -> (bool, &str) {
    text.strip_prefix('-')
        .map_or((false, text.strip_prefix('+').unwrap_or(text)), |rest| {
            (true, rest)
        })
}

fn strip_hex(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

/// Reads an integer as C does. In hexadecimal a signed one may be given as its bits.
pub(super) fn parse_int(text: &str, width: u32, signed: bool) -> Option<u64> {
    let (negative, rest) = split_sign(text);
    let (radix, digits) = strip_hex(rest)
        .map_or((if rest.starts_with('0') { 8 } else { 10 }, rest), |hex| {
            (16, hex)
        });
    let magnitude = u64::from_str_radix(digits, radix)
        .ok()
        .filter(|_| !digits.starts_with('+'))?;
    let (spare, half) = (64 - width, 1u64 << (width - 1));
    match (signed, negative) {
        (false, true) => None,
        (false, false) => (magnitude.leading_zeros() >= spare).then_some(magnitude),
        (true, true) => (magnitude <= half).then(|| magnitude.wrapping_neg()),
        (true, false) if radix == 16 => {
            (magnitude.leading_zeros() >= spare).then(|| sign_extend(magnitude, spare))
        }
        (true, false) => (magnitude < half).then_some(magnitude),
    }
}

impl FloatFormat {
    fn sign_bit(self) -> u32 {
        u32::from(self.exponent_bits + self.fraction_bits)
    }

    fn bias(self) -> i64 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    fn parse(self, text: &str) -> Option<u64> {
        let (negative, rest) = split_sign(text);
        let magnitude = match strip_hex(rest) {
            Some(hex) => self.parse_hex(hex)?,
            None if !rest.starts_with(|first: char| first.is_ascii_digit() || first == '.') => {
                return None;
            }
            None if self == DOUBLE => rest
                .parse::<f64>()
                .ok()
                .filter(|value| value.is_finite())?
                .to_bits(),
            None => {
                // spirv-as narrows by way of a 32-bit float, rounding toward zero, so the same text needs the same.
                let single = rest.parse::<f32>().ok().filter(|value| value.is_finite())?;
                let (significand, exponent) = SINGLE.unpack(single.to_bits().into());
                self.pack(significand, exponent)
                    .filter(|&bits| self.is_finite(bits))?
            }
        };
        Some(u64::from(negative) << self.sign_bit() | magnitude)
    }

    /// Reads the `1.8p+3` of `0x1.8p+3`. One past the largest exponent gives infinity or a NaN.
    fn parse_hex(self, text: &str) -> Option<u64> {
        let (digits, exponent) = text.split_once(['p', 'P'])?;
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
        let mut significand = 0u64;
        for digit in whole.chars().chain(fraction.chars()) {
            let digit = u64::from(digit.to_digit(16)?);
            if significand >> 60 == 0 {
                significand = significand << 4 | digit;
            } else {
                exponent += 4;
            }
        }
        self.pack(significand, exponent)
            .filter(|_| whole.len() + fraction.len() > 0)
    }

    fn is_finite(self, magnitude: u64) -> bool {
        let all = (1 << self.sign_bit()) - 1;
        if self.has_infinity {
            magnitude >> self.fraction_bits != all >> self.fraction_bits
        } else {
            magnitude != all
        }
    }

    /// The bits of `significand * 2^exponent`, rounded toward zero.
    fn pack(self, significand: u64, exponent: i64) -> Option<u64> {
        if significand == 0 {
            return Some(0);
        }
        let top = i64::from(significand.ilog2());
        let biased = (exponent + top + self.bias()).max(1);
        if biased >> self.exponent_bits != 0 {
            return None;
        }
        let shift = exponent - (biased - self.bias() - i64::from(self.fraction_bits));
        let scaled = if shift >= 0 {
            significand << shift
        } else {
            significand.unbounded_shr(-shift.max(-64) as u32)
        };
        // A normal number's leading one carries into the exponent.
        Some(((biased as u64 - 1) << self.fraction_bits) + scaled)
    }

    /// The inverse of `pack`.
    fn unpack(self, magnitude: u64) -> (u64, i64) {
        let (biased, one) = (
            (magnitude >> self.fraction_bits) as i64,
            1 << self.fraction_bits,
        );
        let significand = magnitude & (one - 1) | if biased == 0 { 0 } else { one };
        (
            significand,
            biased.max(1) - self.bias() - i64::from(self.fraction_bits),
        )
    }

    fn show(self, bits: u64) -> String {
        let sign = if bits >> self.sign_bit() != 0 {
            "-"
        } else {
            ""
        };
        let magnitude = bits & ((1 << self.sign_bit()) - 1);
        let is_ordinary =
            magnitude == 0 || (magnitude >> self.fraction_bits != 0 && self.is_finite(magnitude));
        let digits = match self {
            SINGLE if is_ordinary => decimal(f32::from_bits(magnitude as u32).into(), 9),
            DOUBLE if is_ordinary => decimal(f64::from_bits(magnitude), 17),
            _ => self.hex(magnitude),
        };
        format!("{sign}{digits}")
    }

    fn hex(self, magnitude: u64) -> String {
        let (significand, exponent) = self.unpack(magnitude);
        let Some(top) = significand.checked_ilog2() else {
            return "0x0p+0".into();
        };
        let fraction = format!(".{:016x}", significand.unbounded_shl(64 - top));
        format!(
            "0x1{}p{:+}",
            without_zeros(&fraction),
            exponent + i64::from(top)
        )
    }
}

/// What C's `%.*g` prints.
fn decimal(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.parse::<isize>().unwrap_or(0) {
        exponent if exponent < -4 || exponent >= digits as isize => {
            format!("{}e{exponent:+03}", without_zeros(mantissa))
        }
        exponent => without_zeros(&format!(
            "{value:.*}",
            (digits as isize - 1 - exponent) as usize
        ))
        .to_owned(),
    }
}

fn without_zeros(number: &str) -> &str {
    if number.contains('.') {
        number.trim_end_matches('0').trim_end_matches('.')
    } else {
        number
    }
}
