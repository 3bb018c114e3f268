//! The graph of terms that both modules are evaluated into. It is hash-consed, so equal terms are one node, and its
//! constructors apply the identities that give terms a normal form.

mod aggregates;
mod constants;
mod floats;
mod integers;
mod logic;
mod scalars;
#[cfg(test)]
mod tests;
mod types;

pub use aggregates::relaxed;
pub use scalars::tag;

use crate::table::Key;

/// A node of the graph. Its operands are older than it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term(pub u32);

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
    /// value is such a diagram; a boolean node of any other kind is an atom.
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

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub kind: Kind,
    pub flags: u8,
    pub len: u16,
    pub tag: u32,
    pub ty: Term,
    /// Where the operands start. A node without any keeps a second word of its own here.
    pub start: u32,
}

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
    nodes: Vec<Node>,
    operands: Vec<Term>,
    /// For an integer, the bits that may be set. For a type, how many parts it has, or zero if that is not known.
    facts: Vec<u64>,
    /// Open addressing. An entry has a hash in its upper half and a term in its lower.
    table: Vec<u64>,
    /// Recent operations on decision diagrams: three operands and the result.
    computed: Vec<[u32; 4]>,
    small_integers: Vec<Term>,
    /// Operands that are being gathered. Each user leaves it as it found it.
    stack: Vec<Term>,
    monomials: Vec<(Term, u64)>,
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
}

#[inline(always)]
fn mix(hash: u64, word: u32) -> u64 {
    (hash ^ (hash >> 29) ^ word as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

impl Terms {
    /// Empties the graph, makes room for about `size` nodes, and allows `fuel` steps of work.
    pub fn reset(&mut self, size: usize, fuel: i64) {
        let size = size.next_power_of_two().max(256);
        self.nodes.clear();
        self.operands.clear();
        self.facts.clear();
        self.stack.clear();
        self.table.clear();
        self.table.resize(size * 2, 0);
        self.computed.clear();
        self.computed.resize((size / 2).min(1 << 14), [0; 4]);
        self.small_integers.clear();
        self.small_integers.resize(64, NONE);
        (self.fuel, self.depth, self.failure) = (fuel, 0, None);
        self.nodes.push(Node {
            kind: Kind::Words,
            flags: 0,
            len: 0,
            tag: 0,
            ty: NONE,
            start: 0,
        });
        self.facts.push(0);
        self.leaf(Kind::Constant, 0, 0, BOOL);
        self.leaf(Kind::Constant, 1, 0, BOOL);
        self.leaf(Kind::Null, 0, 0, STATE);
        for ty in BOOL.0..=STATE.0 {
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

    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.nodes.len() as u32
    }

    #[inline(always)]
    pub fn node(&self, term: Term) -> Node {
        let nodes: &[Node] = &self.nodes;
        nodes[term.0 as usize]
    }

    #[inline(always)]
    pub fn kind(&self, term: Term) -> Kind {
        self.node(term).kind
    }

    #[inline(always)]
    pub fn ty(&self, term: Term) -> Term {
        self.node(term).ty
    }

    #[inline(always)]
    pub fn has(&self, term: Term, flags: u8) -> bool {
        self.node(term).flags & flags != 0
    }

    #[inline(always)]
    pub fn operand(&self, node: &Node, at: usize) -> Term {
        let operands: &[Term] = &self.operands;
        operands[node.start as usize + at]
    }

    #[inline(always)]
    pub fn arg(&self, term: Term, at: usize) -> Term {
        self.operand(&self.node(term), at)
    }

    /// The operands that are terms.
    pub fn args(&self, term: Term) -> &[Term] {
        let node = self.node(term);
        match node.kind {
            Kind::Words | Kind::Type => &[],
            _ if node.len == 0 => &[],
            _ => &self.operands[node.start as usize..][..node.len as usize],
        }
    }

    /// Whether `term` applies the function `tag`, precisely or not.
    #[inline(always)]
    pub fn is_op(&self, term: Term, tag: u32) -> bool {
        let node = self.node(term);
        matches!(node.kind, Kind::Op) && node.tag & !tag::PRECISE == tag
    }

    /// The node without operands that has these two words.
    pub fn leaf(&mut self, kind: Kind, tag: u32, word: u32, ty: Term) -> Term {
        self.intern(kind, tag, word, ty, &[])
    }

    /// The node with these operands, as it is.
    #[inline(always)]
    pub fn make(&mut self, kind: Kind, tag: u32, ty: Term, args: &[Term]) -> Term {
        self.intern(kind, tag, 0, ty, args)
    }

    /// Like `make`, for a node that stands for a value, and so may be a boolean.
    #[inline(always)]
    pub fn value(&mut self, kind: Kind, tag: u32, ty: Term, args: &[Term]) -> Term {
        let term = self.intern(kind, tag, 0, ty, args);
        self.as_value(term)
    }

    /// Turns an atom into its diagram, and leaves other nodes alone.
    #[inline(always)]
    pub fn as_value(&mut self, term: Term) -> Term {
        if self.ty(term) == BOOL {
            self.branch(term, TRUE, FALSE)
        } else {
            term
        }
    }

    pub fn words(&mut self, words: &[u32]) -> Term {
        let mark = self.mark();
        self.stack.extend(words.iter().map(|&word| Term(word)));
        self.gathered(mark, |terms, words| terms.make(Kind::Words, 0, NONE, words))
    }

    /// Starts a list of operands, which `push` adds to and `gathered` ends. Lists may nest.
    #[inline(always)]
    pub fn mark(&self) -> usize {
        self.stack.len()
    }

    #[inline(always)]
    pub fn push(&mut self, term: Term) {
        self.stack.push(term);
    }

    /// Ends the list that began at `mark`, and hands it to `finish`.
    #[inline(always)]
    pub fn gathered(
        &mut self,
        mark: usize,
        finish: impl FnOnce(&mut Self, &[Term]) -> Term,
    ) -> Term {
        let mut stack = std::mem::take(&mut self.stack);
        let term = finish(self, &stack[mark..]);
        stack.truncate(mark);
        self.stack = stack;
        term
    }

    fn intern(&mut self, kind: Kind, tag: u32, word: u32, ty: Term, args: &[Term]) -> Term {
        let len = args.len();
        if len > u16::MAX as usize {
            return self.give_up(OVER_BUDGET);
        }
        self.fuel -= 1 + (len >> 3) as i64;
        let mut hash = mix((tag as u64) << 32 | word as u64, ty.0 << 5 | kind as u32);
        let mut at = 0;
        while at < len {
            hash = mix(hash, args[at].0);
            at += 1;
        }
        let hash = hash >> 32;
        let (table, nodes, operands): (&[u64], &[Node], &[Term]) =
            (&self.table, &self.nodes, &self.operands);
        let mask = table.len() - 1;
        let mut slot = hash as usize & mask;
        while table[slot] != 0 {
            if table[slot] >> 32 == hash {
                let node = &nodes[table[slot] as u32 as usize];
                if node.kind as u8 == kind as u8
                    && node.tag == tag
                    && node.ty == ty
                    && node.len as usize == len
                    && (len != 0 || node.start == word)
                {
                    at = 0;
                    while at < len && operands[node.start as usize + at] == args[at] {
                        at += 1;
                    }
                    if at == len {
                        return Term(table[slot] as u32);
                    }
                }
            }
            slot = (slot + 1) & mask;
        }
        let term = Term(nodes.len() as u32);
        let node = Node {
            kind,
            flags: self.flags_of(kind, ty, args),
            len: len as u16,
            tag,
            ty,
            start: if len == 0 {
                word
            } else {
                operands.len() as u32
            },
        };
        self.operands.extend_from_slice(args);
        self.nodes.push(node);
        let fact = if ty.is_integer() {
            self.bits_of(&node)
        } else {
            0
        };
        self.facts.push(fact);
        self.table[slot] = hash << 32 | term.0 as u64;
        if term.0 as usize * 2 > mask {
            self.grow();
        }
        term
    }

    #[inline(always)]
    fn flags_of(&self, kind: Kind, ty: Term, args: &[Term]) -> u8 {
        let inherited = match kind {
            Kind::Undef => return UNDEFINED,
            Kind::Local => return LOCAL,
            // What a loop will put in it is not known yet.
            Kind::Carried if ty == POINTER => return LOCAL,
            Kind::Op | Kind::Sum | Kind::Product | Kind::Relaxed => UNDEFINED | LOCAL | VAGUE,
            Kind::Branch => UNDEFINED | VAGUE,
            Kind::Tuple => PARTIAL | LOCAL | VAGUE,
            Kind::Gate => UNDEFINED | PARTIAL | LOCAL | VAGUE,
            Kind::At | Kind::Index | Kind::Update => LOCAL,
            _ => return 0,
        };
        let (mut flags, mut at) = (0, 0);
        while at < args.len() {
            flags |= self.node(args[at]).flags & inherited;
            at += 1;
        }
        match kind {
            Kind::Gate if flags & UNDEFINED != 0 => flags & !UNDEFINED | PARTIAL,
            Kind::Branch if flags != 0 => VAGUE,
            _ => flags,
        }
    }

    #[cold]
    fn grow(&mut self) {
        let mut table = vec![0; self.table.len() * 4];
        let mask = table.len() - 1;
        for &entry in self.table.iter().filter(|&&entry| entry != 0) {
            let mut slot = (entry >> 32) as usize & mask;
            while table[slot] != 0 {
                slot = (slot + 1) & mask;
            }
            table[slot] = entry;
        }
        self.table = table;
    }
}
