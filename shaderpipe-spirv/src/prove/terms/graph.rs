//! Where the nodes are kept, and how an equal one is found.
//!
//! Every step of a proof comes through here, also at opt-level 0. So the nodes lie in a boxed slice, which the compiler
//! indexes itself, and a node with few operands holds them in place.

use super::{
    BOOL, Kind, LOCAL, NONE, OVER_BUDGET, PARTIAL, POINTER, Term, Terms, UNDEFINED, VAGUE,
};
use crate::table::{List, Span};

/// The most operands that a node holds in place.
const SHORT: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub kind: Kind,
    pub flags: u8,
    pub len: u16,
    pub tag: u32,
    pub ty: Term,
    /// The operands. A node without any keeps a word of its own in the first, and one with too many keeps their place
    /// in the pool in the last.
    held: [Term; SHORT],
    /// The node before it in its bucket.
    next: Term,
}

impl Node {
    const BLANK: Self = Self {
        kind: Kind::Words,
        flags: 0,
        len: 0,
        tag: 0,
        ty: NONE,
        held: [NONE; SHORT],
        next: NONE,
    };

    /// The second word of a node without operands.
    #[inline(always)]
    pub fn word(&self) -> u32 {
        self.held[0].0
    }
}

#[derive(Default)]
pub(super) struct Graph {
    /// Past `count` lies spare room.
    nodes: Box<[Node]>,
    /// For an integer, the bits that may be set. For a type, how many parts it has, or zero if that is not known.
    facts: Box<[u64]>,
    count: u32,
    /// The operands of the nodes that do not hold them in place.
    pool: List<Term>,
    /// The newest node of each bucket. A bucket is named by the top bits of a hash.
    buckets: List<u32>,
    shift: u32,
    /// Recent operations: three words that name one, and its result.
    recent: List<[u32; 4]>,
    recent_shift: u32,
    /// Operands that are being gathered. Each user leaves it as it found it.
    stack: List<Term>,
}

/// A hash of three pairs of words, of which only the top bits are good.
#[inline(always)]
fn hash(a: u64, b: u64, c: u64) -> u64 {
    a.wrapping_mul(0x9E37_79B9_7F4A_7C15)
        ^ b.wrapping_mul(0xC2B2_AE3D_27D4_EB4F)
        ^ c.wrapping_mul(0xD6E8_FEB8_6659_FD93)
}

#[inline(always)]
fn hash_node(kind: Kind, tag: u32, ty: Term, held: &[Term; SHORT]) -> u64 {
    hash(
        (ty.0 as u64) << 37 | (kind as u64) << 32 | tag as u64,
        (held[1].0 as u64) << 32 | held[0].0 as u64,
        (held[3].0 as u64) << 32 | held[2].0 as u64,
    )
}

/// The same for a node with more operands than it holds.
#[inline(always)]
fn hash_long(kind: Kind, tag: u32, ty: Term, args: &[Term]) -> u64 {
    let (mut sum, mut at) = ((ty.0 as u64) << 37 | (kind as u64) << 32 | tag as u64, 0);
    while at < args.len() {
        sum = (sum ^ sum >> 29 ^ args[at].0 as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        at += 1;
    }
    sum
}

/// The flags that a node of this kind takes from its operands.
#[inline(always)]
fn inherited(kind: Kind) -> u8 {
    match kind {
        Kind::Op | Kind::Sum | Kind::Product | Kind::Relaxed => UNDEFINED | LOCAL | VAGUE,
        Kind::Branch => UNDEFINED | VAGUE,
        Kind::Tuple => PARTIAL | LOCAL | VAGUE,
        Kind::Gate => UNDEFINED | PARTIAL | LOCAL | VAGUE,
        Kind::At | Kind::Index | Kind::Update => LOCAL,
        _ => 0,
    }
}

/// The flags of a node that takes `taken` from its operands.
#[inline(always)]
fn flags_of(kind: Kind, ty: Term, taken: u8) -> u8 {
    match kind {
        Kind::Undef => UNDEFINED,
        Kind::Local => LOCAL,
        // What a loop will put in it is not known yet.
        Kind::Carried if ty.0 == POINTER.0 => LOCAL,
        Kind::Gate if taken & UNDEFINED != 0 => taken & !UNDEFINED | PARTIAL,
        Kind::Branch if taken != 0 => VAGUE,
        _ => taken,
    }
}

impl Graph {
    /// Leaves only `NONE`, and expects about `size` nodes.
    pub fn reset(&mut self, size: usize) {
        let bits = size.clamp(256, 1 << 24).next_power_of_two().ilog2();
        let recent_bits = (bits - 1).min(12);
        self.pool.clear();
        self.stack.clear();
        self.buckets.reset_to_zeros(2 << bits);
        self.recent.reset_to_zeros(1 << recent_bits);
        (self.count, self.shift, self.recent_shift) = (1, 63 - bits, 64 - recent_bits);
        self.reserve(1 << bits);
        self.facts[0] = 0;
    }

    /// There is always room for half as many nodes as there are buckets.
    fn reserve(&mut self, room: u32) {
        if self.nodes.len() < room as usize {
            let mut nodes = List::default();
            nodes.extend(&self.nodes);
            nodes.grow_to(room, Node::BLANK);
            let mut facts = vec![0; room as usize];
            facts[..self.facts.len()].copy_from_slice(&self.facts);
            (self.nodes, self.facts) = (nodes.into_boxed_slice(), facts.into());
        }
    }

    #[cold]
    fn grow(&mut self) {
        self.shift -= 1;
        self.buckets.reset_to_zeros(self.count * 4);
        self.reserve(self.count * 2);
        for term in Span::new(Term(1), Term(self.count)) {
            let node = &mut self.nodes[term.0 as usize];
            let (start, len) = (node.held[3].0, node.len as u32);
            let hash = match len as usize {
                ..=SHORT => hash_node(node.kind, node.tag, node.ty, &node.held),
                _ => hash_long(node.kind, node.tag, node.ty, self.pool.run(start, len)),
            };
            let bucket = &mut self.buckets[(hash >> self.shift) as u32];
            (node.next, *bucket) = (Term(*bucket), term.0);
        }
    }
}

impl Terms {
    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.graph.count
    }

    #[inline(always)]
    pub fn node(&self, term: Term) -> Node {
        self.graph.nodes[term.0 as usize]
    }

    #[inline(always)]
    pub fn kind(&self, term: Term) -> Kind {
        self.graph.nodes[term.0 as usize].kind
    }

    #[inline(always)]
    pub fn is(&self, term: Term, kind: Kind) -> bool {
        self.graph.nodes[term.0 as usize].kind as u8 == kind as u8
    }

    #[inline(always)]
    pub fn ty(&self, term: Term) -> Term {
        self.graph.nodes[term.0 as usize].ty
    }

    #[inline(always)]
    pub fn tag(&self, term: Term) -> u32 {
        self.graph.nodes[term.0 as usize].tag
    }

    /// How many operands it has.
    #[inline(always)]
    pub fn len(&self, term: Term) -> u32 {
        self.graph.nodes[term.0 as usize].len as u32
    }

    #[inline(always)]
    pub fn has(&self, term: Term, flags: u8) -> bool {
        self.graph.nodes[term.0 as usize].flags & flags != 0
    }

    #[inline(always)]
    pub(super) fn fact(&self, term: Term) -> u64 {
        self.graph.facts[term.0 as usize]
    }

    #[inline(always)]
    pub(super) fn set_fact(&mut self, term: Term, fact: u64) {
        self.graph.facts[term.0 as usize] = fact;
    }

    #[inline(always)]
    pub fn operand(&self, node: &Node, at: usize) -> Term {
        if at < SHORT - 1 || node.len as usize <= SHORT {
            node.held[at]
        } else {
            self.graph.pool[node.held[3].0 + at as u32]
        }
    }

    #[inline(always)]
    pub fn arg(&self, term: Term, at: usize) -> Term {
        self.operand(&self.graph.nodes[term.0 as usize], at)
    }

    /// The first three operands. Those that the node lacks mean nothing.
    #[inline(always)]
    pub fn first_args(&self, term: Term) -> [Term; 3] {
        let held = &self.graph.nodes[term.0 as usize].held;
        [held[0], held[1], held[2]]
    }

    /// The operands that are terms.
    pub fn args(&self, term: Term) -> &[Term] {
        let node = &self.graph.nodes[term.0 as usize];
        match node.kind {
            Kind::Words | Kind::Type => &[],
            _ if node.len as usize <= SHORT => &node.held[..node.len as usize],
            _ => self.graph.pool.run(node.held[3].0, node.len as u32),
        }
    }

    /// The node without operands that has these two words.
    #[inline(always)]
    pub fn leaf(&mut self, kind: Kind, tag: u32, word: u32, ty: Term) -> Term {
        self.intern(kind, tag, ty, 0, [Term(word), NONE, NONE, NONE])
    }

    /// The node with these operands, as it is.
    #[inline]
    pub fn make(&mut self, kind: Kind, tag: u32, ty: Term, args: &[Term]) -> Term {
        let held = match *args {
            [a, b] => [a, b, NONE, NONE],
            [a, b, c] => [a, b, c, NONE],
            [a] => [a, NONE, NONE, NONE],
            [a, b, c, d] => [a, b, c, d],
            _ => {
                let mark = self.mark();
                self.graph.stack.extend(args);
                return self.finish(kind, tag, ty, mark);
            }
        };
        self.intern(kind, tag, ty, args.len() as u16, held)
    }

    /// The same with two operands.
    #[inline(always)]
    pub fn pair(&mut self, kind: Kind, tag: u32, ty: Term, a: Term, b: Term) -> Term {
        self.intern(kind, tag, ty, 2, [a, b, NONE, NONE])
    }

    #[inline(always)]
    pub fn branch(&mut self, atom: Term, yes: Term, no: Term) -> Term {
        if yes.0 == no.0 {
            return yes;
        }
        let tag = self.is_negative(no) as u32;
        self.intern(Kind::Branch, tag, BOOL, 3, [atom, yes, no, NONE])
    }

    /// Starts a list of operands, which `push` adds to and `finish` or `abandon` ends. Lists may nest.
    #[inline(always)]
    pub fn mark(&self) -> u32 {
        self.graph.stack.len()
    }

    #[inline(always)]
    pub fn push(&mut self, term: Term) {
        self.graph.stack.push(term);
    }

    /// The operand that was pushed at the mark `at`.
    #[inline(always)]
    pub fn pushed(&self, at: u32) -> Term {
        self.graph.stack[at]
    }

    #[inline(always)]
    pub fn abandon(&mut self, mark: u32) {
        self.graph.stack.truncate(mark);
    }

    /// The node whose operands are the list that began at `mark`.
    pub fn finish(&mut self, kind: Kind, tag: u32, ty: Term, mark: u32) -> Term {
        let (stack, len) = (&self.graph.stack, self.graph.stack.len() - mark);
        let held = match len {
            0 => [NONE; SHORT],
            1 => [stack[mark], NONE, NONE, NONE],
            2 => [stack[mark], stack[mark + 1], NONE, NONE],
            3 => [stack[mark], stack[mark + 1], stack[mark + 2], NONE],
            _ => [
                stack[mark],
                stack[mark + 1],
                stack[mark + 2],
                stack[mark + 3],
            ],
        };
        let term = if len as usize <= SHORT {
            self.intern(kind, tag, ty, len as u16, held)
        } else {
            self.intern_long(kind, tag, ty, mark, held)
        };
        self.abandon(mark);
        term
    }

    fn intern(&mut self, kind: Kind, tag: u32, ty: Term, len: u16, held: [Term; SHORT]) -> Term {
        self.fuel -= 1;
        let bucket = (hash_node(kind, tag, ty, &held) >> self.graph.shift) as u32;
        let (nodes, next) = (&*self.graph.nodes, Term(self.graph.buckets[bucket]));
        let mut found = next;
        while found.0 != 0 {
            let node = &nodes[found.0 as usize];
            if node.held[0].0 == held[0].0
                && node.held[1].0 == held[1].0
                && node.held[2].0 == held[2].0
                && node.held[3].0 == held[3].0
                && node.tag == tag
                && node.ty.0 == ty.0
                && node.kind as u8 == kind as u8
                && node.len == len
            {
                return found;
            }
            found = node.next;
        }
        let (mask, mut flags) = (inherited(kind), 0);
        if mask != 0 && len != 0 {
            flags = nodes[held[0].0 as usize].flags
                | nodes[held[1].0 as usize].flags
                | nodes[held[2].0 as usize].flags
                | nodes[held[3].0 as usize].flags;
        }
        let flags = flags_of(kind, ty, flags & mask);
        self.append(
            Node {
                kind,
                flags,
                len,
                tag,
                ty,
                held,
                next,
            },
            bucket,
        )
    }

    #[inline(never)]
    fn intern_long(
        &mut self,
        kind: Kind,
        tag: u32,
        ty: Term,
        mark: u32,
        mut held: [Term; SHORT],
    ) -> Term {
        let graph = &mut self.graph;
        let len = graph.stack.len() - mark;
        if len > u16::MAX as u32 {
            return self.give_up(OVER_BUDGET);
        }
        self.fuel -= 1 + (len >> 3) as i64;
        let args = graph.stack.run(mark, len);
        let bucket = (hash_long(kind, tag, ty, args) >> graph.shift) as u32;
        let next = Term(graph.buckets[bucket]);
        let mut found = next;
        while found.0 != 0 {
            let node = &graph.nodes[found.0 as usize];
            if node.len as u32 == len
                && node.tag == tag
                && node.ty.0 == ty.0
                && node.kind as u8 == kind as u8
            {
                let (others, mut at) = (graph.pool.run(node.held[3].0, len), 0);
                while at < args.len() && others[at].0 == args[at].0 {
                    at += 1;
                }
                if at == args.len() {
                    return found;
                }
            }
            found = node.next;
        }
        held[3] = Term(graph.pool.len());
        graph.pool.extend(args);
        let (mask, mut flags, mut at) = (inherited(kind), 0, 0);
        while mask != 0 && at < args.len() {
            flags |= graph.nodes[args[at].0 as usize].flags;
            at += 1;
        }
        let (flags, len) = (flags_of(kind, ty, flags & mask), len as u16);
        self.append(
            Node {
                kind,
                flags,
                len,
                tag,
                ty,
                held,
                next,
            },
            bucket,
        )
    }

    #[inline(always)]
    fn append(&mut self, node: Node, bucket: u32) -> Term {
        let (term, graph) = (Term(self.graph.count), &mut self.graph);
        graph.nodes[term.0 as usize] = node;
        graph.facts[term.0 as usize] = 0;
        graph.buckets[bucket] = term.0;
        graph.count += 1;
        if graph.count * 2 == graph.buckets.len() {
            graph.grow();
        }
        if node.ty.is_integer() {
            self.graph.facts[term.0 as usize] = self.bits_of(term);
        }
        term
    }

    /// The result of the operation that `key` names, or `NONE` if it is not recent; and where to `remember` it.
    #[inline(always)]
    pub fn recall(&self, key: &[u32; 3]) -> (Term, u32) {
        let hash = hash((key[1] as u64) << 32 | key[0] as u64, key[2] as u64, 0);
        let slot = (hash >> self.graph.recent_shift) as u32;
        let entry = &self.graph.recent[slot];
        if entry[0] == key[0] && entry[1] == key[1] && entry[2] == key[2] {
            (Term(entry[3]), slot)
        } else {
            (NONE, slot)
        }
    }

    #[inline(always)]
    pub fn remember(&mut self, slot: u32, key: &[u32; 3], result: Term) {
        self.graph.recent[slot] = [key[0], key[1], key[2], result.0];
    }
}
