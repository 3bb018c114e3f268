//! What is known while a program is being written.

use super::types::{Scalar, Type};
use super::{Resources, Stage};
use crate::random::Rng;

/// The most expressions that a function may run, its callees included.
const MAX_STEPS: usize = 2500;
/// The most expressions that a function may hold once its calls are inlined and its loops unrolled.
const MAX_SIZE: usize = 350;

#[derive(Clone, Debug)]
pub(super) struct Variable {
    /// Any expression that names memory or a constant.
    pub name: String,
    pub ty: Type,
    pub writable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Passing {
    In,
    Out,
    InOut,
}

/// Counts of expressions: as run, and as laid out after inlining and unrolling.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    pub steps: usize,
    pub size: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Function {
    pub name: String,
    pub parameters: Vec<(Passing, Type)>,
    pub result: Option<Type>,
    pub cost: Cost,
}

/// Where in a function the writer is.
#[derive(Clone, Debug)]
pub(super) struct Position {
    /// What one expression costs here.
    pub rate: Cost,
    pub depth: usize,
    pub can_break: bool,
    pub can_continue: bool,
    /// The function's result type, where it may return.
    pub can_return: Option<Option<Type>>,
    /// Whether every invocation gets here together.
    pub uniform: bool,
    pub in_main: bool,
}

impl Position {
    pub const START: Self = Self {
        rate: Cost { steps: 1, size: 1 },
        depth: 0,
        can_break: false,
        can_continue: false,
        can_return: None,
        uniform: false,
        in_main: false,
    };
}

pub(super) struct Writer {
    pub rng: Rng,
    pub stage: Stage,
    pub resources: Resources,
    pub spirv_minor: u32,
    /// The scalar types of this program, repeated by how common they are.
    pub scalars: Vec<Scalar>,
    /// A few types that come up again and again, so that whole values can be copied and passed.
    pub favourites: Vec<Type>,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    /// The `uint` that observed values are mixed into.
    pub hash: &'static str,
    /// Whether the program has a buffer of 8- and 16-bit integers.
    pub narrow_buffer: bool,
    /// How often an operand is a literal, in percent.
    pub literals: usize,
    pub at: Position,
    pub cost: Cost,
    pub statements_left: usize,
    pub names: usize,
}

impl Writer {
    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn declare(&mut self, name: &str, ty: &Type, writable: bool) {
        self.variables.push(Variable {
            name: name.into(),
            ty: ty.clone(),
            writable,
        });
    }

    pub fn can_afford(&self, cost: Cost) -> bool {
        self.cost.steps + self.at.rate.steps * cost.steps <= MAX_STEPS
            && self.cost.size + self.at.rate.size * cost.size <= MAX_SIZE
    }

    pub fn spend(&mut self, cost: Cost) {
        self.cost.steps += self.at.rate.steps * cost.steps;
        self.cost.size += self.at.rate.size * cost.size;
    }

    /// Writes something in a scope and at a position of its own.
    pub fn nested<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let (at, variables) = (self.at.clone(), self.variables.len());
        let written = write(self);
        self.at = at;
        self.variables.truncate(variables);
        written
    }

    pub fn any_scalar(&mut self) -> Scalar {
        self.rng.pick(&self.scalars)
    }

    pub fn any_integer(&mut self) -> Scalar {
        loop {
            if let scalar @ Scalar::Int { .. } = self.any_scalar() {
                return scalar;
            }
        }
    }

    pub fn any_type(&mut self) -> Type {
        match self.rng.below(10) {
            0..4 if !self.favourites.is_empty() => self.rng.pick(&self.favourites),
            4 => self.any_scalar().times(self.rng.between(2, 4)),
            _ => self.any_scalar().one(),
        }
    }
}
