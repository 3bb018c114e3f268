//! The graph of terms that both modules are evaluated into. It is hash-consed, so equal terms are one node, and its
//! constructors apply the identities that give terms a normal form.

mod aggregates;
mod constants;
mod floats;
mod graph;
mod integers;
mod logic;
mod losses;
mod polynomials;
mod precision;
mod scalars;
#[cfg(test)]
mod tests;
mod types;

pub use graph::Node;
pub use losses::{ELSEWHERE, Loss, Lost};
pub use precision::relaxed;
pub use scalars::{Operator, tag};

use crate::table::{Key, List, Span};
use graph::Graph;

/// A node of the graph. Its operands are older than it is.
#[derive(Clone, Copy, Debug, Default, Eq, PartialOrd, Ord)]
pub struct Term(pub u32);

// A derived comparison is a call at opt-level 0.
#[allow(clippy::partialeq_ne_impl)]
impl PartialEq for Term {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    #[inline(always)]
    fn ne(&self, other: &Self) -> bool {
        self.0 != other.0
    }
}

impl Key for Term {
    #[inline(always)]
    fn raw(self) -> u32 {
        self.0
    }

    #[inline(always)]
    fn from_raw(raw: u32) -> Self {
        Self(raw)
    }
}

pub const NONE: Term = Term(0);
pub const FALSE: Term = Term(1);
pub const TRUE: Term = Term(2);
/// The state in which nothing has happened yet.
pub const EMPTY: Term = Term(3);
pub const BOOL: Term = Term(4);
pub const I8: Term = Term(5);
pub const I16: Term = Term(6);
pub const I32: Term = Term(7);
pub const I64: Term = Term(8);
pub const F16: Term = Term(9);
pub const F32: Term = Term(10);
pub const F64: Term = Term(11);
/// The type of every pointer.
pub const POINTER: Term = Term(12);
/// The type of a history of effects.
pub const STATE: Term = Term(13);

/// What a node is. The kinds up to `Variable` have no terms as operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Plain words, such as a string or a type with its decorations.
    Words,
    /// A type without layout or signedness. Its tag is its opcode.
    Type,
    /// A scalar, or with the type `NONE` a literal operand.
    Constant,
    Undef,
    /// The zero of a type that cannot be spelled out.
    Null,
    /// A specialization constant, or a parameter of the function that is proved.
    Symbol,
    /// The loop that its tag numbers, as the place of an instruction.
    Scope,
    /// A pointer to the slot of the evaluator's state that its tag numbers.
    Local,
    /// A pointer to the global variable that its tag numbers.
    Variable,
    /// A node of a decision diagram: an atom, and the diagrams for when it holds and when it does not. Every boolean
    /// value is such a diagram; a boolean node of any other kind is an atom. Its tag, like that of a constant, is its value
    /// when no atom holds.
    Branch,
    /// A condition and the two values that it chooses between.
    Gate,
    /// A function of its operands, which its tag names.
    Op,
    /// A constant, then pairs of a constant factor and a term.
    Sum,
    Product,
    /// Its operand at relaxed precision. Its tag has the bits of `relaxed`.
    Relaxed,
    Tuple,
    /// An aggregate and an index.
    Index,
    /// An aggregate, an index and the new part.
    Update,
    /// What the loop that its tag numbers carries, on the current trip or else on its last. Without operands it is a
    /// slot; with them, a part of another such node.
    Carried,
    /// An instruction that depends on where it runs: a guard, a scope, and then its operands.
    Placed,
    /// A pointer of unknown origin, and the layout that it is read with.
    Deref,
    /// A pointer and an index.
    At,
    /// Earlier writes, a pointer, a value and the memory operands.
    Write,
}

/// The value is computed from an undefined one.
pub const UNDEFINED: u8 = 1;
/// A gate in the value chooses an undefined one.
pub const PARTIAL: u8 = 2;
/// The value holds a pointer into the evaluator's state.
pub const LOCAL: u8 = 4;
/// A condition in the value is computed from an undefined one.
const VAGUE: u8 = 8;

/// Which float identities hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Floats {
    /// None, because the module chooses how to round or flush, or has an `Invariant` output.
    Opaque,
    #[default]
    Exact,
    Inexact,
}

/// The cause of giving up when the budget is spent.
pub const OVER_BUDGET: &str = "over budget";

#[derive(Default)]
pub struct Terms {
    graph: Graph,
    /// The small 32-bit integers that have been made, or zero.
    small_integers: List<u32>,
    monomials: List<(Term, u64)>,
    fuel: i64,
    depth: u32,
    failure: Option<&'static str>,
    pub floats: Floats,
    /// Whether float sums keep the order of their operands, which decides what a driver fuses.
    pub keeps_order: bool,
    /// Whether a result that is undefined for some operands may be given a value. Whoever sets this notes hazards.
    pub may_refine: bool,
    /// Whether undefined values are told apart. Those of the old module need not be, since they may be chosen equal.
    pub is_new: bool,
    /// The operands that identities have taken out of results.
    pub losses: List<Loss>,
    /// The sites at which those identities are left out, and whether the one at hand is among them.
    pub kept_sites: List<u32>,
    keeps_operands: bool,
}

impl Terms {
    /// Empties the graph, makes room for about `size` nodes, and allows `fuel` steps of work.
    pub fn reset(&mut self, size: usize, fuel: i64) {
        self.graph.reset(size);
        self.losses.clear();
        self.move_to(ELSEWHERE);
        self.small_integers.reset_to_zeros(256);
        (self.fuel, self.depth, self.failure) = (fuel, 0, None);
        self.leaf(Kind::Constant, 0, 0, BOOL);
        self.leaf(Kind::Constant, 1, 0, BOOL);
        self.leaf(Kind::Null, 0, 0, STATE);
        for ty in Span::new(BOOL.0, STATE.0 + 1) {
            self.leaf(Kind::Type, 0, ty, NONE);
        }
    }

    /// Stops the proof. Terms made from here on mean nothing, so whoever concludes anything checks `failure` first.
    pub fn give_up(&mut self, cause: &'static str) -> Term {
        self.failure = self.failure().or(Some(cause));
        self.fuel = -1;
        NONE
    }

    pub fn failure(&self) -> Option<&'static str> {
        self.failure.or((self.fuel < 0).then_some(OVER_BUDGET))
    }

    #[inline(always)]
    pub fn has_failed(&self) -> bool {
        self.fuel < 0
    }

    #[inline(always)]
    pub fn spend(&mut self, steps: usize) {
        self.fuel -= steps as i64;
    }

    /// Whether `term` applies the function `tag`, precisely or not.
    #[inline(always)]
    pub fn is_op(&self, term: Term, tag: u32) -> bool {
        self.is(term, Kind::Op) && self.tag(term) & !tag::PRECISE == tag
    }

    /// Like `make`, for a node that stands for a value, and so may be a boolean.
    #[inline(always)]
    pub fn value(&mut self, kind: Kind, tag: u32, ty: Term, args: &[Term]) -> Term {
        let term = self.make(kind, tag, ty, args);
        if ty.0 == BOOL.0 {
            self.as_value(term)
        } else {
            term
        }
    }

    /// Turns an atom into its diagram, and leaves other nodes alone.
    #[inline(always)]
    pub fn as_value(&mut self, term: Term) -> Term {
        if self.ty(term).0 == BOOL.0 {
            self.branch(term, TRUE, FALSE)
        } else {
            term
        }
    }

    pub fn words(&mut self, words: &[u32]) -> Term {
        let mark = self.mark();
        self.push_words(words);
        self.finish(Kind::Words, 0, NONE, mark)
    }

    #[inline(always)]
    pub fn push_words(&mut self, words: &[u32]) {
        let mut at = 0;
        while at < words.len() {
            self.push(Term(words[at]));
            at += 1;
        }
    }

    /// What `words` was given.
    pub fn spelling(&self, term: Term) -> Vec<u32> {
        (0..self.node(term).len as usize)
            .map(|at| self.arg(term, at).0)
            .collect()
    }
}
