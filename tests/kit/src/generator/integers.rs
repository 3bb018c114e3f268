//! Integer expressions, guarded against division by zero, wide shifts and negative remainders.

use super::places::Access;
use super::types::{INT, Scalar, UINT};
use super::writer::Writer;
use super::{CELL_WORDS, Stage};

/// Rewrites that an optimizer makes, and near misses that it must not. `X`, `Y` and `C` stand for operands, `K` and
/// `L` for literals, and `T` for the type.
const IDENTITIES: &[&str] = &[
    "X + T(0)",
    "T(0) - X",
    "X - T(0)",
    "X * T(1)",
    "X * T(0)",
    "X * T(-1)",
    "X / T(1)",
    "X - X",
    "X ^ X",
    "X & X",
    "X | X",
    "X & ~X",
    "X | ~X",
    "X & T(0)",
    "X | T(-1)",
    "X & T(-1)",
    "X ^ T(-1)",
    "X << T(0)",
    "X >> T(0)",
    "T(0) >> (X & T(7))",
    "T(-1) >> (X & T(7))",
    "~(~X)",
    "-(-X)",
    "-(X - Y)",
    "~X + T(1)",
    "X + (-Y)",
    "X - (-Y)",
    "(-X) * (-Y)",
    "(X + Y) - Y",
    "(X - Y) + Y",
    "(X + Y) - X",
    "X - (X - Y)",
    "X - (X + Y)",
    "(X ^ Y) ^ Y",
    "(X & Y) | X",
    "(X | Y) & X",
    "(X + Y) - (Y + X)",
    "(X - Y) - (Y - X)",
    "X * Y + Y * X",
    "X * K + X * L",
    "X * K + X",
    "(X + K) + L",
    "(X + K) - L",
    "(K - X) + L",
    "K - (X + L)",
    "K - (L - X)",
    "K - (X - L)",
    "(X - K) - L",
    "(X * K) * L",
    "(X + K) * L",
    "(-X) * K",
    "-(X * K)",
    "-(X + K)",
    "(X & K) & L",
    "(X | K) | L",
    "(X ^ K) ^ L",
    "(X & K) | L",
    "(X | K) & L",
    "X * T(8)",
    "X * T(-4)",
    "X / T(4)",
    "(X / T(3)) / T(5)",
    "(X / T(100)) / T(100)",
    "(X * T(6)) / T(3)",
    "(X / T(4)) * T(4)",
    "(-X) / T(2)",
    "-(X / T(2))",
    "(X & T(127)) % T(8)",
    "(X & T(127)) % T(1)",
    "(X << T(3)) >> T(3)",
    "(X >> T(2)) << T(2)",
    "(X << T(5)) << T(6)",
    "(X >> T(7)) >> T(7)",
    "((X >> T(7)) >> T(7)) >> T(7)",
    "min(X, X)",
    "max(min(X, K), L)",
    "min(X, Y) + max(Y, X)",
    "C ? X : X",
    "C ? T(1) : T(0)",
    "C ? T(0) : T(1)",
    "!C ? X : Y",
    "C ? (C ? X : K) : Y",
    "C ? X : (C ? K : Y)",
    "X == Y ? X : Y",
    "X != K ? K : X",
    "(C ? K : L) + K",
];

impl Writer {
    pub fn integer_literal(&mut self, bits: u32, signed: bool) -> String {
        let top = 1u64 << (bits - 1);
        let value = match self.rng.below(12) {
            0..7 => self.rng.below(5) as u64,
            7 => (self.rng.between(1, 3) as u64).wrapping_neg(),
            8 => 1 << self.rng.below(bits as usize),
            9 => self.rng.pick(&[top, top - 1, top + 1, 31, 32, 255]),
            _ => self.rng.bits(),
        } & (top | (top - 1));
        let ty = Scalar::Int { bits, signed }.one();
        match (bits, signed) {
            (32, true) if value < top => value.to_string(),
            (32, false) => format!("{value}u"),
            (64, _) => format!("{ty}({value}ul)"),
            _ => format!("{ty}({value}u)"),
        }
    }

    /// Fills in one of `patterns`, whose letters are as in `IDENTITIES`.
    pub fn fill(&mut self, patterns: &[&str], scalar: Scalar, count: usize) -> String {
        let (pattern, ty) = (self.rng.pick(patterns), scalar.times(count));
        let mut chosen: Vec<(char, String)> = vec![('T', ty.to_string())];
        let mut filled = String::new();
        for letter in pattern.chars() {
            if !chosen.iter().any(|known| known.0 == letter) {
                let text = match letter {
                    'X' | 'Y' => self.value(&ty, 0),
                    'C' | 'D' => self.value(&Scalar::Bool.one(), 0),
                    'K' | 'L' => self.literal(&ty),
                    _ => letter.to_string(),
                };
                chosen.push((letter, text));
            }
            filled.extend(
                chosen
                    .iter()
                    .find(|known| known.0 == letter)
                    .map(|known| known.1.as_str()),
            );
        }
        format!("({filled})")
    }

    pub fn integer(&mut self, bits: u32, signed: bool, count: usize, depth: usize) -> String {
        let scalar = Scalar::Int { bits, signed };
        let (ty, one) = (scalar.times(count), scalar.one());
        let kind = self.rng.below(32);
        match kind {
            0..7 => return self.fill(IDENTITIES, scalar, count),
            7 | 8 => {
                if let Some(update) = self.update(scalar, count, depth) {
                    return format!("({update})");
                }
            }
            9 if scalar == UINT && count == 1 && self.stage == Stage::Compute => {
                return self.own_atomic(depth);
            }
            _ => {}
        }
        let a = self.value(&ty, depth);
        match kind {
            10 => format!("({}{a})", self.rng.pick(&["-", "~"])),
            11 | 12 => {
                let amount = self
                    .any_integer()
                    .times(if self.rng.percent(50) { 1 } else { count });
                let shift = self.rng.pick(&["<<", ">>"]);
                format!(
                    "({a} {shift} ({} & {amount}({})))",
                    self.value(&amount, depth),
                    bits - 1
                )
            }
            13 => format!(
                "({a} / (({} & {one}(15)) + {one}(1)))",
                self.value(&ty, depth)
            ),
            14 if signed => format!("({a} / {one}({}))", self.rng.pick(&[-2, -3, -8, 2, 7, 16])),
            14 => format!(
                "({a} {} ({} | {one}(1)))",
                self.rng.pick(&["/", "%"]),
                self.value(&ty, depth)
            ),
            15 if signed => format!("(({a} & {one}(127)) % {one}({}))", self.rng.between(1, 9)),
            15 => format!(
                "({a} {} {one}({}))",
                self.rng.pick(&["/", "%"]),
                self.rng.pick(&[1, 2, 3, 8, 10, 128, 255])
            ),
            16 => format!(
                "{}({a}, {})",
                self.rng.pick(&["min", "max"]),
                self.value(&ty, depth)
            ),
            17 if signed => format!("{}({a})", self.rng.pick(&["abs", "sign"])),
            18 => format!(
                "clamp({a}, {one}({}), {one}({}))",
                self.rng.below(4),
                self.rng.between(3, 99)
            ),
            19 => format!(
                "mix({a}, {}, {})",
                self.value(&ty, depth),
                self.value(&Scalar::Bool.times(count), depth)
            ),
            20 | 21 if bits == 32 => self.bit_operation(&a, scalar, count),
            22 => {
                let (first, second) = (
                    self.any_integer().times(count),
                    self.any_integer().times(count),
                );
                format!("{ty}({second}({first}({a})))")
            }
            23 if count == 1
                && !signed
                && bits > 8
                && self.scalars.contains(&Scalar::Int {
                    bits: bits / 2,
                    signed,
                }) =>
            {
                format!(
                    "pack{bits}(unpack{}({a}).{})",
                    bits / 2,
                    self.rng.pick(&["xy", "yx", "xx"])
                )
            }
            _ => {
                let other = if self.rng.percent(15) { &one } else { &ty };
                format!(
                    "({a} {} {})",
                    self.rng.pick(&["+", "+", "-", "*", "&", "|", "^"]),
                    self.value(other, depth)
                )
            }
        }
    }

    fn bit_operation(&mut self, a: &str, scalar: Scalar, count: usize) -> String {
        let ty = scalar.times(count);
        let field = if self.rng.percent(50) {
            let offset = self.rng.pick(&[0, 0, 1, 8, 31]);
            format!(
                "{offset}, {}",
                self.rng.pick(&[0, 1, 32 - offset, (32 - offset) / 2])
            )
        } else {
            format!(
                "{} & 15, {} & 15",
                self.value(&INT.one(), 0),
                self.value(&INT.one(), 0)
            )
        };
        match self.rng.below(4) {
            0 => format!("bitfieldExtract({a}, {field})"),
            1 => format!("bitfieldInsert({a}, {}, {field})", self.value(&ty, 0)),
            _ => format!(
                "{ty}({}({a}))",
                self.rng
                    .pick(&["bitCount", "findLSB", "findMSB", "bitfieldReverse"])
            ),
        }
    }

    /// An increment or a compound assignment.
    pub fn update(&mut self, scalar: Scalar, count: usize, depth: usize) -> Option<String> {
        let ty = scalar.times(count);
        let place = self.place(&ty, Access::Write)?;
        Some(match self.rng.below(8) {
            0 => format!("{place}{}", self.rng.pick(&["++", "--"])),
            1 => format!("{}{place}", self.rng.pick(&["++", "--"])),
            _ => format!(
                "{place} {}= {}",
                self.rng.pick(&["+", "+", "-", "*", "^", "|"]),
                self.value(&ty, depth)
            ),
        })
    }

    /// An atomic on a word that no other invocation touches, so that its result is known.
    fn own_atomic(&mut self, depth: usize) -> String {
        let word = self.rng.below(4);
        let place = match self.rng.below(3) {
            0 => format!("cells[me].m0[{word}]"),
            1 => format!("words[me * {CELL_WORDS}u + {word}u]"),
            _ => format!("slots[me][{}]", word % 2),
        };
        let value = self.value(&UINT.one(), depth);
        match self
            .rng
            .pick(&["Add", "Xor", "Max", "Exchange", "CompSwap"])
        {
            "CompSwap" => format!(
                "atomicCompSwap({place}, {}, {value})",
                self.value(&UINT.one(), 0)
            ),
            name => format!("atomic{name}({place}, {value})"),
        }
    }
}
