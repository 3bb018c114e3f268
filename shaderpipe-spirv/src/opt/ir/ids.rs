//! A type for each kind of id, so that a mix-up does not compile.
//!
//! Comparisons are written out because derived ones are calls at opt-level 0.

use std::cmp::Ordering;

use crate::table::Key;

/// An id that SPIR-V has too, and so names a node.
pub(in crate::opt) trait NodeId: Key {}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident, none = $none:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Eq)]
        pub(in crate::opt) struct $name(pub(super) u32);

        #[allow(dead_code, reason = "not every kind of id needs every method")]
        impl $name {
            /// Stands for no id, where an `Option` would double a record's size.
            pub const NONE: Self = Self($none);

            #[inline(always)]
            pub fn is_none(self) -> bool {
                self.0 == $none
            }

            #[inline(always)]
            pub fn is_some(self) -> bool {
                self.0 != $none
            }

            #[inline(always)]
            pub fn expand(self) -> Option<Self> {
                if self.0 == $none { None } else { Some(self) }
            }
        }

        impl Default for $name {
            #[inline(always)]
            fn default() -> Self {
                Self::NONE
            }
        }

        impl Key for $name {
            #[inline(always)]
            fn raw(self) -> u32 {
                self.0
            }

            #[inline(always)]
            fn from_raw(raw: u32) -> Self {
                Self(raw)
            }
        }

        #[allow(clippy::partialeq_ne_impl)]
        impl PartialEq for $name {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }

            #[inline(always)]
            fn ne(&self, other: &Self) -> bool {
                self.0 != other.0
            }
        }

        impl Ord for $name {
            fn cmp(&self, other: &Self) -> Ordering {
                self.0.cmp(&other.0)
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }

            #[inline(always)]
            fn lt(&self, other: &Self) -> bool {
                self.0 < other.0
            }

            #[inline(always)]
            fn le(&self, other: &Self) -> bool {
                self.0 <= other.0
            }

            #[inline(always)]
            fn gt(&self, other: &Self) -> bool {
                self.0 > other.0
            }

            #[inline(always)]
            fn ge(&self, other: &Self) -> bool {
                self.0 >= other.0
            }
        }
    )*};
}

ids! {
    /// An instruction, and the value that it defines if it has a result. Constants and variables are values too.
    Value, none = 0;
    /// A type. Equal undecorated types are one.
    Type, none = 0;
    /// A basic block.
    Block, none = 0;
    /// A function.
    Func, none = u32::MAX;
    /// A block's number in structured order. It holds until the function's control flow is analysed again.
    Position, none = u32::MAX;
    /// A line and scope in the source.
    Location, none = 0;
}

impl NodeId for Value {}
impl NodeId for Type {}
impl NodeId for Block {}

impl Position {
    pub const ENTRY: Self = Self(0);

    /// The position `count` blocks on.
    #[inline(always)]
    pub fn plus(self, count: u32) -> Self {
        Self(self.0 + count)
    }
}
