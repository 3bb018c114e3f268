//! Which parts of a slot a loop changes.

use crate::prove::terms::{FALSE, Kind, TRUE, Term, Terms};
use crate::table::Span;

/// `FALSE` for none, `TRUE` for all, or a tuple with a mask for each part.
pub(super) type Mask = Term;

/// `symbol` in the parts that `mask` has, and `first` in the others.
pub(super) fn masked(terms: &mut Terms, mask: Mask, symbol: Term, first: Term) -> Term {
    if mask.0 <= TRUE.0 {
        return if mask == TRUE { symbol } else { first };
    }
    terms.tabulate(terms.ty(first), |terms, at| {
        let (symbol, first) = (terms.part(symbol, at), terms.part(first, at));
        masked(terms, terms.arg(mask, at as usize), symbol, first)
    })
}

/// The mask of type `ty` whose parts `part` gives.
fn mask_of(terms: &mut Terms, ty: Term, mut part: impl FnMut(&mut Terms, u32) -> Mask) -> Mask {
    let (mark, mut is_even) = (terms.mark(), true);
    for at in Span::new(0, terms.part_count(ty)) {
        let mask = part(terms, at);
        terms.push(mask);
        is_even &= mask.0 <= TRUE.0 && mask == terms.pushed(mark);
    }
    if !is_even {
        return terms.finish(Kind::Tuple, 0, ty, mark);
    }
    let all = terms.pushed(mark);
    terms.abandon(mark);
    all
}

/// The parts in which the value that a trip leaves is neither the one that it found nor the first.
pub(super) fn changed(terms: &mut Terms, current: Term, first: Term, next: Term) -> Mask {
    let ty = terms.ty(next);
    if next == current || next == first {
        FALSE
    } else if !terms.is(next, Kind::Tuple) || terms.is(first, Kind::Undef) || !terms.is_small(ty) {
        TRUE
    } else {
        mask_of(terms, ty, |terms, at| {
            let (current, first, next) = (
                terms.part(current, at),
                terms.part(first, at),
                terms.part(next, at),
            );
            changed(terms, current, first, next)
        })
    }
}

pub(super) fn union(terms: &mut Terms, a: Mask, b: Mask) -> Mask {
    if a == TRUE || b == FALSE {
        a
    } else if b == TRUE || a == FALSE {
        b
    } else {
        mask_of(terms, terms.ty(a), |terms, at| {
            union(terms, terms.arg(a, at as usize), terms.arg(b, at as usize))
        })
    }
}
