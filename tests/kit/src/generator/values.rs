//! Expressions of any type.

use super::floats::SMALL;
use super::places::Access;
use super::template::reducible;
use super::types::{INT, Scalar, Type};
use super::writer::{Cost, Function, Passing, Writer};

/// Converts `value`, which has `count` components, in a way that is defined and exact for whatever it holds.
pub(super) fn convert(value: &str, from: Scalar, to: Scalar, count: usize) -> String {
    let (ty, whole) = (to.times(count), INT.times(count));
    match (from, to) {
        _ if from == to => value.into(),
        (Scalar::Int { .. }, Scalar::Float { .. }) => {
            format!("{ty}(({whole}({value}) & {SMALL}) - 8)")
        }
        (Scalar::Float { .. }, Scalar::Int { signed: false, .. }) => {
            format!("{ty}({whole}({value}))")
        }
        _ => format!("{ty}({value})"),
    }
}

impl Writer {
    /// A value of type `ty`, with operators nested at most `depth` deep. It can stand as any operand.
    pub fn value(&mut self, ty: &Type, depth: usize) -> String {
        self.spend(Cost { steps: 1, size: 1 });
        if depth == 0 && self.rng.percent(self.literals) {
            return self.literal(ty);
        }
        let value = if depth == 0 || self.rng.percent(15) {
            self.leaf(ty)
        } else {
            self.compound(ty, depth - 1)
        };
        reducible(&value, &self.literal(ty))
    }

    /// A value of a depth that suits a statement.
    pub fn expression(&mut self, ty: &Type) -> String {
        let depth = self.rng.weighted(&[(3, 0), (5, 1), (3, 2), (1, 3)]);
        self.value(
            ty,
            if ty.scalars() > 4 {
                depth.min(1)
            } else {
                depth
            },
        )
    }

    pub fn literal(&mut self, ty: &Type) -> String {
        match *ty {
            Type::Vector(Scalar::Bool, 1) => self.rng.percent(50).to_string(),
            Type::Vector(Scalar::Int { bits, signed }, 1) => self.integer_literal(bits, signed),
            Type::Vector(Scalar::Float { .. }, 1) => {
                format!(
                    "{ty}({})",
                    self.rng.pick(&[0, 0, 1, 1, -1, 2, -2, 3, 7, -12])
                )
            }
            Type::Vector(scalar, _) if self.rng.percent(40) => {
                format!("{ty}({})", self.literal(&scalar.one()))
            }
            _ => format!(
                "{ty}({})",
                ty.parts()
                    .iter()
                    .map(|part| self.literal(part))
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
        }
    }

    fn leaf(&mut self, ty: &Type) -> String {
        if self.rng.percent(80)
            && let Some(place) = self.place(ty, Access::Read)
        {
            return place;
        }
        match *ty {
            Type::Vector(scalar, 1) => {
                let (place, from) = self.any_scalar_place();
                convert(&place, from, scalar, 1)
            }
            Type::Vector(scalar, _) if self.rng.percent(30) => {
                format!("{ty}({})", self.value(&scalar.one(), 0))
            }
            _ => self.construct(ty, 0),
        }
    }

    fn construct(&mut self, ty: &Type, depth: usize) -> String {
        let mut parts = ty.parts();
        if let Type::Vector(scalar, count @ 3..) = *ty
            && self.rng.percent(50)
        {
            let first = self.rng.between(1, count - 1);
            parts = vec![scalar.times(first), scalar.times(count - first)];
        }
        let many = ty.scalars() > 4;
        let mut part = |part| {
            if many && self.rng.percent(50) {
                self.literal(part)
            } else {
                self.value(part, depth)
            }
        };
        format!(
            "{ty}({})",
            parts.iter().map(&mut part).collect::<Vec<_>>().join(", ")
        )
    }

    fn compound(&mut self, ty: &Type, depth: usize) -> String {
        let found = match self.rng.below(24) {
            0 | 1 => Some(format!(
                "({} ? {} : {})",
                self.condition(),
                self.value(ty, depth),
                self.value(ty, depth)
            )),
            2..6 => self.call_for(ty),
            6 => self
                .place(ty, Access::Write)
                .map(|place| format!("({place} = {})", self.value(ty, depth))),
            7 | 8 => self.extract(ty, depth),
            9..12 if ty.scalars() > 1 => Some(self.construct(ty, 0)),
            _ => None,
        };
        found.unwrap_or_else(|| match *ty {
            Type::Vector(to, count) if self.rng.percent(12) => {
                let from = self.any_scalar();
                convert(&self.value(&from.times(count), depth), from, to, count)
            }
            Type::Vector(Scalar::Bool, count) => self.boolean(count, depth),
            Type::Vector(Scalar::Int { bits, signed }, count) => {
                self.integer(bits, signed, count, depth)
            }
            Type::Vector(Scalar::Float { bits }, count) => self.float(bits, count, depth),
            Type::Matrix(columns, rows) => self.matrix(columns, rows, depth),
            _ => self.leaf(ty),
        })
    }

    /// A part of a larger value that lies in no variable.
    fn extract(&mut self, ty: &Type, depth: usize) -> Option<String> {
        let mut wholes: Vec<_> = self
            .favourites
            .iter()
            .filter(|whole| *whole != ty && whole.holds(ty))
            .cloned()
            .collect();
        if let Type::Vector(scalar, count) = *ty {
            let length = self.rng.between(2, 4);
            if count > 1 && self.rng.percent(40) {
                let letters: String = (0..count)
                    .map(|_| self.rng.pick(&['x', 'y', 'z', 'w'][..length]))
                    .collect();
                return Some(format!(
                    "{}.{letters}",
                    self.value(&scalar.times(length), depth)
                ));
            }
            wholes.push(scalar.times(length.max(count)));
        }
        let whole = (!wholes.is_empty()).then(|| self.rng.pick(&wholes))?;
        Some(self.value(&whole, depth.max(1)) + &self.path(&whole, ty))
    }

    /// An affordable function that `fits`.
    pub fn function(&mut self, fits: impl Fn(&Function) -> bool) -> Option<Function> {
        let found: Vec<_> = self
            .functions
            .iter()
            .filter(|it| fits(it) && self.can_afford(it.cost))
            .collect();
        (!found.is_empty()).then(|| self.rng.pick(&found).clone())
    }

    /// A call that gives `ty`, or a scalar that converts to it.
    pub fn call_for(&mut self, ty: &Type) -> Option<String> {
        let function = self.function(|function| match (&function.result, ty) {
            (Some(Type::Vector(..)), Type::Vector(_, 1)) => true,
            (result, _) => result.as_ref().is_some_and(|result| result.holds(ty)),
        })?;
        let call = self.call(&function)?;
        Some(match (function.result?, ty) {
            (result @ Type::Vector(from, _), &Type::Vector(to, 1)) => {
                convert(&(call + &self.path(&result, &from.one())), from, to, 1)
            }
            (result, _) => call + &self.path(&result, ty),
        })
    }

    /// A call, unless an `out` parameter finds no place.
    pub fn call(&mut self, function: &Function) -> Option<String> {
        self.spend(function.cost);
        let argument = |(passing, ty): &(Passing, Type)| match passing {
            Passing::In => Some(self.value(ty, 0)),
            Passing::Out | Passing::InOut => self.place(ty, Access::Write),
        };
        let arguments: Option<Vec<_>> = function.parameters.iter().map(argument).collect();
        Some(format!("{}({})", function.name, arguments?.join(", ")))
    }
}
