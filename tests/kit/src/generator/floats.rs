//! Float expressions whose every step is exact, whether or not a driver fuses or reorders them.

use super::types::{FLOAT, Scalar, Type};
use super::writer::Writer;

/// No float value is further from zero, and each is a whole number. So a sum of four products fits 16 bits exactly.
pub(super) const SMALL: u32 = 15;

/// Written as the identities of integers are.
const PATTERNS: &[&str] = &[
    "X + T(0)",
    "X - T(0)",
    "T(0) - X",
    "X * T(1)",
    "X * T(0)",
    "X * T(-1)",
    "X * T(2)",
    "X / T(1)",
    "X / T(-1)",
    "X / T(0.5)",
    "X - X",
    "-(-X)",
    "X + (-Y)",
    "(-X) * (-Y)",
    "-(X - Y)",
    "(X + K) + L",
    "(X * K) * L",
    "K - (X - L)",
    "(X + Y) - Y",
    "X * Y + K",
    "fma(X, Y, K)",
    "fma(X, T(1), Y)",
    "fma(X, T(0), Y)",
    "abs(-X)",
    "abs(abs(X))",
    "floor(X / T(4))",
    "ceil(X * T(0.25))",
    "trunc(X * T(0.5))",
    "roundEven(X * T(0.5))",
    "floor(floor(X))",
    "fract(X * T(0.25)) * T(4)",
    "mod(X, T(4))",
    "mod(X, T(-4))",
    "mix(X, Y, T(0))",
    "mix(X, Y, T(1))",
    "mix(X, Y, T(0.5)) * T(2)",
    "step(X, Y)",
    "sign(X)",
    "min(X, X)",
    "max(min(X, K), L)",
    "clamp(X, T(0), T(1))",
    "min(max(X, T(-2)), T(3))",
    "faceforward(X, Y, K)",
];

impl Writer {
    pub fn float(&mut self, bits: u32, count: usize, depth: usize) -> String {
        let scalar = Scalar::Float { bits };
        let (ty, one, length) = (scalar.times(count), scalar.one(), self.rng.between(2, 4));
        let wide = match self.rng.below(12) {
            // Lavapipe rounds the ties of doubles wrongly.
            0..4 if bits == 64 => self
                .fill(PATTERNS, scalar, count)
                .replace("roundEven", "floor"),
            0..4 => self.fill(PATTERNS, scalar, count),
            4 => {
                return format!(
                    "{}({}, {})",
                    self.rng.pick(&["min", "max"]),
                    self.value(&ty, depth),
                    self.value(&ty, 0)
                );
            }
            5 => {
                return format!(
                    "{}({})",
                    self.rng.pick(&["abs", "sign", "floor"]),
                    self.value(&ty, depth)
                );
            }
            6 | 7 if count == 1 => {
                format!(
                    "dot({}, {})",
                    self.value(&scalar.times(length), depth),
                    self.value(&scalar.times(length), 0)
                )
            }
            6 if count == 3 => format!("cross({}, {})", self.value(&ty, depth), self.value(&ty, 0)),
            7 if bits == 32 => {
                format!(
                    "{} * {}",
                    self.value(&Type::Matrix(length, count), depth),
                    self.value(&FLOAT.times(length), 0)
                )
            }
            8 if bits == 32 && count > 1 => {
                format!(
                    "{} * {}",
                    self.value(&FLOAT.times(length), 0),
                    self.value(&Type::Matrix(count, length), depth)
                )
            }
            8 if bits == 32 => format!("determinant({})", self.value(&Type::Matrix(2, 2), depth)),
            9 => format!("{} * {}", self.value(&ty, depth), self.value(&one, 0)),
            _ => format!(
                "{} {} {}",
                self.value(&ty, depth),
                self.rng.pick(&["+", "-", "*"]),
                self.value(&ty, depth)
            ),
        };
        if self.rng.percent(50) {
            format!("clamp({wide}, {one}(-{SMALL}), {one}({SMALL}))")
        } else {
            format!("mod({wide}, {one}({}))", SMALL + 1)
        }
    }

    /// A matrix. One factor of each product holds only zeros and ones, which keeps the result small.
    pub fn matrix(&mut self, columns: usize, rows: usize, depth: usize) -> String {
        let (ty, inner) = (Type::Matrix(columns, rows), self.rng.between(2, 4));
        let unit = format!("float({})", self.value(&Scalar::Bool.one(), 0));
        match self.rng.below(7) {
            0 => format!(
                "transpose({})",
                self.value(&Type::Matrix(rows, columns), depth)
            ),
            1 => format!("{ty}({})", self.value(&FLOAT.one(), depth)),
            2 => format!("{ty}({})", self.value(&Type::Matrix(inner, inner), depth)),
            3 => format!(
                "({} * {})",
                self.value(&ty, depth),
                self.rng.pick(&[unit.as_str(), "1.0", "-1.0", "0.0"])
            ),
            4 => format!(
                "({} * mat{columns}x{inner}({unit}))",
                self.value(&Type::Matrix(inner, rows), depth)
            ),
            5 => format!("(-{})", self.value(&ty, depth)),
            _ => {
                let (column, row) = (
                    self.value(&FLOAT.times(rows), depth),
                    self.value(&FLOAT.times(columns), 0),
                );
                format!("outerProduct({column}, sign({row}))")
            }
        }
    }
}
