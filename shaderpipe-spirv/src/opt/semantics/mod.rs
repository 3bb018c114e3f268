//! What each instruction, decoration and capability means for the optimizer.
//!
//! Nothing is harmless by default. An instruction that is not listed may do anything, and a decoration or a
//! capability that is not listed rules out every change to the module's code.

mod capabilities;
mod decorations;
mod instructions;

pub(super) use capabilities::{of_capability, of_execution_mode};
pub(super) use decorations::of_decoration;
pub(super) use instructions::{CORE_EFFECTS, Effect, effect, ext_effect, has_limited_operands};

/// A set of kinds of rewrite. Each decoration and capability names those that it rules out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Rewrites(u16);

impl Rewrites {
    pub const NONE: Self = Self(0);

    // These concern what is decorated.

    /// Folding it, looking through it, moving it, or merging it with one that is decorated otherwise.
    pub const FOLDING: Self = Self(1 << 0);
    /// Handing its value to a load of the memory that it is stored in.
    pub const FORWARDING: Self = Self(1 << 1);
    /// Merging, moving or removing accesses to its memory.
    pub const ACCESSES: Self = Self(1 << 2);
    /// Taking its memory to be read-only because it cannot be written through this variable.
    pub const READ_ONLY: Self = Self(1 << 3);
    /// Inlining its function, or changing that function's signature.
    pub const INLINING: Self = Self(1 << 4);
    /// Removing it because nothing in this module uses it.
    pub const REMOVAL: Self = Self(1 << 5);

    // These concern the whole module.

    /// Folding floats and applying their identities, even the exact ones.
    pub const FLOATS: Self = Self(1 << 6);
    /// The rewrites that `inexact-floats` allows.
    pub const INEXACT: Self = Self(1 << 7);
    /// Rewrites whose result depends on code that does not feed the value: ordering operands by age, reusing part of
    /// another expression, and speculating within a budget.
    pub const CONTEXT: Self = Self(1 << 8);
    /// Any change to functions, types or constants. Stripping and specializing still happen.
    pub const CODE: Self = Self(1 << 9);

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether any of `wanted` is here.
    #[inline(always)]
    pub fn has(self, wanted: Self) -> bool {
        self.0 & wanted.0 != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grammar::{self, OperandKind};

    fn unstated(kind: OperandKind, is_stated: impl Fn(u32) -> bool) -> Vec<&'static str> {
        let all = grammar::enumerants(kind).unwrap().all;
        assert!(all.len() > 90);
        all.iter()
            .filter(|row| !is_stated(row.value))
            .map(|row| row.name)
            .collect()
    }

    #[test]
    fn every_decoration_has_a_stated_effect() {
        assert_eq!(
            unstated(OperandKind::Decoration, |value| of_decoration(value, 0)
                .is_some()),
            [""; 0]
        );
        assert_eq!(of_decoration(0xFFFF, 0), None);
    }

    #[test]
    fn every_capability_has_a_stated_effect() {
        assert_eq!(
            unstated(OperandKind::Capability, |value| of_capability(value)
                .is_some()),
            [""; 0]
        );
        assert_eq!(of_capability(0xFFFF), None);
    }

    #[test]
    fn every_execution_mode_has_a_stated_effect() {
        assert_eq!(
            unstated(OperandKind::ExecutionMode, |value| of_execution_mode(value)
                .is_some()),
            [""; 0]
        );
        assert_eq!(of_execution_mode(0xFFFF), None);
    }
}
