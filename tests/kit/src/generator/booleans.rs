//! Conditions.

use super::template::reducible;
use super::types::{Scalar, UINT};
use super::writer::Writer;

/// Written as the identities of integers are.
const COMPARISONS: &[&str] = &[
    "X == X",
    "X != X",
    "X < X",
    "X >= X",
    "X < T(0)",
    "X >= T(0)",
    "X <= T(-1)",
    "X > T(-1)",
    "!(X < Y)",
    "!(X >= Y)",
    "!(X == Y)",
    "(X < Y) == (Y > X)",
    "X < Y && Y < X",
    "X < Y || X >= Y",
    "X + T(1) > X",
    "-X < -Y",
    "X - Y < T(0)",
    "X + K == L",
    "X + K < L",
    "X - Y == T(0)",
    "(C ? K : L) == K",
    "(C ? K : L) != L",
    "T(C) != T(0)",
    "T(C) == T(0)",
];
const LOGIC: &[&str] = &[
    "C && true",
    "C && false",
    "C || true",
    "C || false",
    "C == true",
    "C != true",
    "C == false",
    "C && !C",
    "C || !C",
    "C ^^ C",
    "!(!C)",
    "!(C && D)",
    "!(C == D)",
    "C ? true : false",
    "C ? false : true",
    "C ? D : false",
    "C ? true : D",
    "C ? D : C",
    "C && (C || D)",
];

impl Writer {
    /// A condition that is usually hard to predict and about as often true as false.
    pub fn condition(&mut self) -> String {
        let bool = Scalar::Bool.one();
        match self.rng.below(10) {
            0..3 => {
                let test = format!(
                    "(({} & {}u) == 0u)",
                    self.value(&UINT.one(), 0),
                    self.rng.pick(&[1, 1, 2, 4])
                );
                reducible(&test, &self.literal(&bool))
            }
            3 => self.value(&bool, 0),
            4 | 5 => self.value(&bool, 2),
            _ => self.value(&bool, 1),
        }
    }

    pub fn boolean(&mut self, count: usize, depth: usize) -> String {
        let ty = Scalar::Bool.times(count);
        let number = match self.any_scalar() {
            Scalar::Bool => UINT,
            number => number,
        };
        if count > 1 {
            if self.rng.percent(20) {
                return format!("not({})", self.value(&ty, depth));
            }
            let compare = self.rng.pick(&[
                "lessThan",
                "lessThanEqual",
                "greaterThan",
                "equal",
                "notEqual",
            ]);
            let operands = number.times(count);
            return format!(
                "{compare}({}, {})",
                self.value(&operands, depth),
                self.value(&operands, depth)
            );
        }
        match self.rng.below(16) {
            0..4 => {
                let operator = self.rng.pick(&["&&", "&&", "||", "||", "^^", "=="]);
                format!(
                    "({} {operator} {})",
                    self.value(&ty, depth),
                    self.value(&ty, depth.max(1))
                )
            }
            4 => format!("(!{})", self.value(&ty, depth)),
            5 => {
                let vector = Scalar::Bool.times(self.rng.between(2, 4));
                format!(
                    "{}({})",
                    self.rng.pick(&["any", "all"]),
                    self.value(&vector, depth.max(1))
                )
            }
            6 => self.fill(LOGIC, number, 1),
            7 | 8 => self.fill(COMPARISONS, number, 1),
            9 => {
                let whole = self.any_type();
                format!(
                    "({} {} {})",
                    self.value(&whole, 0),
                    self.rng.pick(&["==", "!="]),
                    self.value(&whole, 0)
                )
            }
            _ => {
                let operator = self.rng.pick(&["<", "<=", ">", ">=", "==", "!="]);
                format!(
                    "({} {operator} {})",
                    self.value(&number.one(), depth),
                    self.value(&number.one(), depth)
                )
            }
        }
    }
}
