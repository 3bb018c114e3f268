//! Expressions that name a variable or a part of one.

use super::template::reducible;
use super::types::{Scalar, Type, UINT};
use super::writer::{Variable, Writer};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
}

impl Writer {
    /// A variable that `fits`. Those declared last are the likeliest, so that values flow through locals.
    fn variable(&mut self, access: Access, fits: impl Fn(&Type) -> bool) -> Option<Variable> {
        let usable = |variable: &&Variable| {
            (access == Access::Read || variable.writable) && fits(&variable.ty)
        };
        let found: Vec<_> = self.variables.iter().filter(usable).collect();
        let recent = if self.rng.percent(55) {
            found.len().min(3)
        } else {
            found.len()
        };
        (recent > 0).then(|| found[found.len() - 1 - self.rng.below(recent)].clone())
    }

    /// An index below `length`, in brackets.
    pub fn index(&mut self, length: usize) -> String {
        let constant = self.rng.below(length).to_string();
        let counters: Vec<_> = self
            .variables
            .iter()
            .filter(|variable| variable.name.starts_with("trip"))
            .collect();
        let dynamic = match self.rng.below(10) {
            0..4 if !counters.is_empty() => format!("uint(int({}))", self.rng.pick(&counters).name),
            4 | 5 => self.value(&UINT.one(), 0),
            6 if self.rng.percent(30) => self.value(&UINT.one(), 1),
            _ => return format!("[{constant}]"),
        };
        format!(
            "[{}]",
            reducible(&format!("{dynamic} % {length}u"), &constant)
        )
    }

    /// Picks `count` different components out of `length`.
    pub fn swizzle(&mut self, length: usize, count: usize) -> String {
        let mut letters = ['x', 'y', 'z', 'w'];
        self.rng.shuffle(&mut letters[..length]);
        format!(".{}", String::from_iter(&letters[..count]))
    }

    /// Selects a part of type `wanted` from a value of type `from`, which holds one.
    pub fn path(&mut self, from: &Type, wanted: &Type) -> String {
        match (from, wanted) {
            (&Type::Vector(_, length), &Type::Vector(_, count)) if length > 1 => match count {
                1 if self.rng.percent(30) => self.index(length),
                _ if count == length && self.rng.percent(70) => String::new(),
                _ => self.swizzle(length, count),
            },
            _ if from == wanted => String::new(),
            (Type::Struct(_, members), _) => {
                let fitting: Vec<_> = (0..members.len())
                    .filter(|&at| members[at].holds(wanted))
                    .collect();
                let member = self.rng.pick(&fitting);
                from.select(member) + &self.path(&members[member], wanted)
            }
            _ => {
                let parts = from.parts();
                self.index(parts.len()) + &self.path(&parts[0], wanted)
            }
        }
    }

    /// A place of type `ty`, if any is in scope.
    pub fn place(&mut self, ty: &Type, access: Access) -> Option<String> {
        let variable = self.variable(access, |held| held.holds(ty))?;
        Some(variable.name + &self.path(&variable.ty, ty))
    }

    /// The type of some part of `ty`. At each level it stops with the chance given, in percent.
    pub fn part_type(&mut self, ty: &Type, stop: usize) -> Type {
        match ty {
            Type::Vector(_, 1) => ty.clone(),
            _ if self.rng.percent(stop) => ty.clone(),
            &Type::Vector(scalar, count) if stop > 0 && self.rng.percent(30) => {
                scalar.times(self.rng.between(1, count))
            }
            _ => {
                let part = self.rng.pick(&ty.parts());
                self.part_type(&part, stop)
            }
        }
    }

    /// Any place, with its type. See `part_type` for `stop`.
    pub fn any_place(&mut self, access: Access, stop: usize) -> (String, Type) {
        let variable = self
            .variable(access, |_| true)
            .expect("the invocation's cell is always in scope");
        let ty = self.part_type(&variable.ty, stop);
        (variable.name + &self.path(&variable.ty, &ty), ty)
    }

    /// Any scalar that can be read.
    pub fn any_scalar_place(&mut self) -> (String, Scalar) {
        match self.any_place(Access::Read, 0) {
            (place, Type::Vector(scalar, _)) => (place, scalar),
            _ => unreachable!("the descent never stops early"),
        }
    }
}
