//! The values of each enum and mask operand, with their parameters and requirements.

use super::OperandKind;
use super::tables::{ENUMERANTS, Row, find};

/// One value of an enum, or one bit of a mask.
pub type Enumerant = Row;

/// The enumerants of one kind of operand.
#[derive(Debug)]
pub struct EnumerantTable {
    pub is_mask: bool,
    /// Sorted by value. A mask's table holds single bits.
    pub all: &'static [Enumerant],
    /// A mask's names for no bits, and for several.
    pub compounds: &'static [Enumerant],
}

impl EnumerantTable {
    /// The enumerant with this value. For a mask, `value` is a single bit.
    #[inline(always)]
    pub fn get(&self, value: u32) -> Option<&'static Enumerant> {
        let place = if self.is_mask {
            value.trailing_zeros()
        } else {
            value
        };
        find(self.all, value, place as usize)
    }

    /// Everything that has a name.
    pub fn named(&self) -> impl Iterator<Item = &'static Enumerant> + use<> {
        self.all.iter().chain(self.compounds)
    }
}

/// The enumerants of `kind`, or `None` if it is not an enum or a mask.
#[inline(always)]
pub fn enumerants(kind: OperandKind) -> Option<&'static EnumerantTable> {
    if (kind as usize) < ENUMERANTS.len() {
        Some(&ENUMERANTS[kind as usize])
    } else {
        None
    }
}
