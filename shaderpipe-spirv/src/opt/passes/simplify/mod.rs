//! Folds constants and branches, applies algebra, numbers values and forwards loads, in one walk over a function.

mod algebra;
mod composite;
mod floats;
mod hoist;
mod memory;
mod offsets;
mod vectors;

use spirv::Op;

use crate::analysis::NONE;
use crate::grammar::Effect;
use crate::module::Id;
use crate::opt::fold;
use crate::opt::ir::{Cfg, Construct, HashIndex, Marks, Node, Shader, Table, flag, mix};
use memory::Memory;

/// How often one instruction may be rewritten, and how deeply the instructions that rules make may nest.
const MAX_REWRITES: u32 = 8;

/// The rewrites that are off unless asked for.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::opt) struct Extras {
    pub inexact_floats: bool,
    pub reduce_strength: bool,
    pub hoist: bool,
}

/// What the walk knows of a block.
#[derive(Clone, Copy, Debug)]
struct Visit {
    is_live: bool,
    /// Whether its values may be used by the block being walked.
    is_open: bool,
    /// The one successor that its folded branch has left, or `NONE`.
    only: u32,
    /// Its last node, once it has been walked.
    tail: Id,
}

#[derive(Debug, Default)]
pub(in crate::opt) struct Simplifier {
    values: HashIndex,
    /// For a numbered value that reads images, the version of memory that it saw.
    versions: Marks,
    /// For a condition, the block in which it is known, doubled, plus its value.
    conditions: Marks,
    /// The node before each one that has been kept.
    previous: Marks,
    visits: Table<Visit>,
    open: Vec<u32>,
    memory: Memory,
    words: Vec<u32>,
}

/// What a rule made of an instruction.
#[derive(Clone, Copy)]
enum Rule {
    Keep,
    /// It equals this value, of the same type.
    Same(Id),
    /// It was rewritten in place.
    Changed,
}

struct Walk<'a> {
    s: &'a mut Shader,
    cfg: &'a Cfg,
    state: &'a mut Simplifier,
    extras: Extras,
    block: u32,
    /// The last node kept in the block.
    tail: Id,
    depth: u32,
}

impl Simplifier {
    /// Says whether another walk would find more.
    pub fn run(&mut self, s: &mut Shader, cfg: &Cfg, function: u32, extras: Extras) -> bool {
        self.values.reset(s.functions[function].size / 2);
        self.versions.clear();
        self.conditions.clear();
        self.visits.reset(
            cfg.count(),
            Visit {
                is_live: false,
                is_open: false,
                only: NONE,
                tail: 0,
            },
        );
        self.open.clear();
        self.memory.reset(cfg.count());
        let mut walk = Walk {
            s,
            cfg,
            state: self,
            extras,
            block: 0,
            tail: 0,
            depth: 0,
        };
        let mut folded = false;
        for block in 0..cfg.count() {
            if walk.enter(block) {
                walk.body();
                folded |= walk.branch();
            }
        }
        let again = walk.revisit_loop_phis();
        s.functions[function].is_stale |= folded;
        again
    }
}

impl Walk<'_> {
    /// Whether control may pass from `from` to `to`. A back edge is not walked yet, so it may.
    #[inline(always)]
    fn is_edge_live(&self, from: u32, to: u32) -> bool {
        let visit = &self.state.visits[from];
        (from >= to && from >= self.block)
            || (visit.is_live && (visit.only == NONE || visit.only == to))
    }

    /// Whether the value of a node that the walk has kept may be used here.
    #[inline(always)]
    fn is_available(&self, id: Id) -> bool {
        self.state.visits[self.s.nodes[id].block].is_open
    }

    /// Moves to a block. Says whether anything still reaches it.
    fn enter(&mut self, block: u32) -> bool {
        self.block = block;
        let (cfg, from) = (self.cfg, self.cfg.predecessors(block));
        if block != 0
            && !from
                .iter()
                .any(|&from| from < block && self.is_edge_live(from, block))
        {
            return false;
        }
        // Values are not reused past the end of their construct, even where they dominate what follows. That would
        // keep them alive across a loop's exits, and naga cannot follow a handle out of a construct.
        while let Some(&top) = self.state.open.last() {
            let place = &cfg.places[top];
            let owner = if matches!(place.kind, Construct::Loop) {
                top
            } else {
                place.parent
            };
            if cfg.dominates(top, block) && (owner == NONE || block < cfg.places[owner].merge) {
                break;
            }
            self.state.visits[top].is_open = false;
            self.state.open.pop();
        }
        self.state.open.push(block);
        self.state.visits[block] = Visit {
            is_live: true,
            is_open: true,
            only: NONE,
            tail: 0,
        };
        self.enter_memory();
        if let &[from] = from {
            self.learn_condition(from);
        }
        true
    }

    /// The only way into this block is a branch, so the branch's condition is known here.
    fn learn_condition(&mut self, from: u32) {
        let branch = self.s.terminator(self.cfg.label(from));
        if matches!(self.s.op(branch), Op::BranchConditional) {
            let value = self.s.arg(branch, 1) == self.cfg.label(self.block);
            self.state
                .conditions
                .set(self.s.arg(branch, 0), self.block * 2 + value as u32);
        }
    }

    /// The value of a condition, if it is constant or known here.
    fn truth(&self, condition: Id) -> Option<bool> {
        match self.state.conditions.get(condition) {
            Some(known) if self.state.visits[known / 2].is_open => Some(known & 1 != 0),
            _ => self.s.splat_bits(condition).map(|bit| bit != 0),
        }
    }

    fn body(&mut self) {
        self.tail = self.cfg.label(self.block);
        let mut id = self.s.next(self.tail);
        while id != 0 {
            let next = self.s.next(id);
            if !self.s.nodes[id].is_removed() {
                self.s.resolve_args(id);
                self.visit(id);
            }
            id = next;
        }
        self.s.nodes[self.tail].next = 0;
        self.state.visits[self.block].tail = self.tail;
        self.leave_memory();
    }

    /// Simplifies a node, and appends it to the block unless something stands for it. Gives what does.
    #[inline(always)]
    fn visit(&mut self, id: Id) -> Id {
        self.s.nodes[id].block = self.block;
        let same = match self.s.nodes[id].effect {
            Effect::Cheap | Effect::Pure => self.compute(id),
            Effect::Load => self.load(id),
            Effect::Store => self.store(id),
            Effect::Phi => self.phi(id),
            Effect::Samples | Effect::Pinned => self.number(id),
            Effect::Opaque => self.clobber(id),
            Effect::Observes | Effect::Variable | Effect::Debug | Effect::Reports => id,
        };
        if same == 0 || (same != id && self.s.forward(id, same)) {
            return same;
        }
        self.s.nodes[self.tail].next = id;
        self.state.previous.set(id, self.tail);
        self.tail = id;
        id
    }

    /// Makes an instruction ahead of `user`, with its location and precision, and gives its simplest form.
    fn emit(&mut self, user: Id, op: Op, ty: Id, args: &[u32]) -> Id {
        let id = self.s.make(op, ty, args);
        self.s.nodes[id].location = self.s.nodes[user].location;
        if !matches!(op, Op::Load | Op::AccessChain) {
            self.s.nodes[id].flags |= self.s.nodes[user].flags & flag::RELAXED;
        }
        self.depth += 1;
        let same = self.visit(id);
        self.depth -= 1;
        same
    }

    fn rewrite(&mut self, id: Id, op: Op, args: &[u32]) -> Rule {
        self.s.rewrite(id, op, args);
        Rule::Changed
    }

    fn compute(&mut self, id: Id) -> Id {
        let node = &self.s.nodes[id];
        if !node.has(flag::DECORATED) && !self.s.has(node.ty, flag::STORAGE_ONLY) {
            for _ in self.depth..MAX_REWRITES {
                match self.apply_rules(id) {
                    Rule::Keep => break,
                    Rule::Same(other) => return other,
                    Rule::Changed => {}
                }
            }
        }
        self.number(id)
    }

    #[inline(always)]
    fn apply_rules(&mut self, id: Id) -> Rule {
        match self.s.op(id) {
            Op::AccessChain | Op::InBoundsAccessChain => self.access_chain(id),
            Op::CompositeExtract => self.extract(id),
            Op::CompositeConstruct => self.construct(id),
            Op::CompositeInsert => self.insert(id),
            Op::VectorShuffle => self.rebuild_vector(id),
            Op::CopyObject => Rule::Same(self.s.arg(id, 0)),
            Op::CopyLogical => self.copy_logical(id),
            _ => match self.fold(id) {
                Some(constant) => Rule::Same(constant),
                None => self.algebra(id),
            },
        }
    }

    #[inline(always)]
    fn fold(&mut self, id: Id) -> Option<Id> {
        let Node {
            op, ty, len, ids, ..
        } = self.s.nodes[id];
        let mut args = [0; 8];
        let mut at = len as usize;
        while at > 0 {
            at -= 1;
            let word = self.s.arg(id, at as u32);
            let is_set = at == 0 && matches!(op, Op::ExtInst);
            if at >= args.len() || (ids.has(at) && !is_set && !self.s.has(word, flag::CONSTANT)) {
                return None;
            }
            args[at] = word;
        }
        if ids.0 & 1 == 0 {
            None
        } else {
            fold::constant(self.s, op, ty, &args[..len as usize])
        }
    }

    /// An earlier instruction that computes the same, or `id`.
    fn number(&mut self, id: Id) -> Id {
        let node = &self.s.nodes[id];
        let is_local = matches!(node.effect, Effect::Pinned | Effect::Phi)
            || self.s.has(node.ty, flag::STORAGE_ONLY);
        let reads_images = matches!(node.effect, Effect::Pinned | Effect::Samples);
        let version = if reads_images {
            self.state.memory.image_version() + 1
        } else {
            0
        };
        let (found, slot, hash) = self.find_equal(id, version);
        let is_usable = match found {
            0 => false,
            _ if is_local => self.s.nodes[found].block == self.block,
            _ => self.is_available(found) || self.hoist(found),
        };
        if is_usable {
            return found;
        }
        self.state.values.put(slot, hash, id);
        if reads_images {
            self.state.versions.set(id, version);
        }
        id
    }

    /// The last numbered instruction that equals `id`, or zero; with its slot and hash. A `version` other than zero
    /// must be equal too.
    #[inline(always)]
    fn find_equal(&self, id: Id, version: u32) -> (Id, u32, u32) {
        let s = &*self.s;
        let (node, args) = (&s.nodes[id], s.args(id));
        let (mut hash, mut at) = (mix(node.opcode as u32 ^ version << 16, node.ty), 0);
        while at < args.len() {
            hash = mix(hash, args[at]);
            at += 1;
        }
        let (found, slot) = self.state.values.find(hash, |other| {
            let earlier = &s.nodes[other];
            earlier.opcode == node.opcode
                && earlier.ty == node.ty
                && (earlier.flags ^ node.flags) & flag::DECORATIONS == 0
                && (earlier.notes == node.notes || !node.has(flag::DECORATED))
                && s.args(other) == args
                && (version == 0 || self.state.versions.get(other) == Some(version))
        });
        (found, slot, hash)
    }

    fn phi(&mut self, id: Id) -> Id {
        match self.sole_value(id, self.block) {
            // A copy cannot stand among the phis.
            Some(value)
                if !self.s.has(id, flag::NON_UNIFORM) || self.s.has(value, flag::NON_UNIFORM) =>
            {
                value
            }
            _ => self.number(id),
        }
    }

    /// The one value that a phi of `block` can have.
    fn sole_value(&self, phi: Id, block: u32) -> Option<Id> {
        let s = &*self.s;
        let (mut sole, mut undefined, mut is_from_ahead) = (0, 0, false);
        for &[value, parent] in s.args(phi).as_chunks::<2>().0 {
            let from = s.block(parent).position;
            if value == phi || !self.is_edge_live(from, block) {
            } else if matches!(s.op(value), Op::Undef) {
                undefined = value;
            } else if sole == 0 || sole == value {
                (sole, is_from_ahead) = (value, is_from_ahead || from < block);
            } else {
                return None;
            }
        }
        if sole == 0 {
            return Some(undefined).filter(|&value| value != 0);
        }
        // An undefined operand may as well be the other one, if that is defined on every path here.
        let is_defined = s.has(sole, flag::GLOBAL)
            || matches!(s.op(sole), Op::FunctionParameter)
            || (is_from_ahead
                && s.nodes[sole].block != block
                && self.cfg.dominates(s.nodes[sole].block, block));
        (undefined == 0 || is_defined).then_some(sole)
    }

    /// Looks again at each loop's phis, now that what comes round the loop is known.
    fn revisit_loop_phis(&mut self) -> bool {
        let mut changed = false;
        self.block = NONE;
        for block in (0..self.cfg.count()).rev() {
            if self.cfg.places[block].is_cycle && self.state.visits[block].is_live {
                let mut phi = self.s.next_phi(self.cfg.label(block));
                while phi != 0 {
                    self.s.resolve_args(phi);
                    if let Some(value) = self
                        .sole_value(phi, block)
                        .filter(|_| !self.s.has(phi, flag::NON_UNIFORM))
                    {
                        self.s.replace(phi, value);
                        changed = true;
                    }
                    phi = self.s.next_phi(phi);
                }
            }
        }
        changed
    }

    /// Simplifies the block's terminator. Says whether an edge is gone.
    fn branch(&mut self) -> bool {
        let label = self.cfg.label(self.block);
        let id = self.s.terminator(label);
        self.s.resolve_args(id);
        let target = match self.s.op(id) {
            Op::BranchConditional => self.conditional_target(id),
            Op::Switch if self.s.arg_count(id) > 2 => self.switch_target(id),
            _ => None,
        };
        let Some(target) = target else { return false };
        let position = self.s.block(target).position;
        // A loop must keep its back edge for as long as it is a loop. The unroller takes such a loop apart.
        if position > self.block
            && self
                .cfg
                .successors(self.block)
                .iter()
                .any(|&to| to <= self.block)
        {
            return false;
        }
        if matches!(self.s.op(id), Op::Switch) {
            self.s.set_args(id, &[self.s.arg(id, 0), target]);
        } else {
            self.s.set_branch(label, target);
        }
        self.state.visits[self.block].only = position;
        true
    }

    fn conditional_target(&mut self, id: Id) -> Option<Id> {
        while let &[condition, yes, no] = self.s.args(id)
            && matches!(self.s.op(condition), Op::LogicalNot)
        {
            self.s.set_args(id, &[self.s.arg(condition, 0), no, yes]);
        }
        let (condition, yes, no) = (self.s.arg(id, 0), self.s.arg(id, 1), self.s.arg(id, 2));
        if yes == no {
            Some(yes)
        } else {
            self.truth(condition)
                .map(|truth| if truth { yes } else { no })
        }
    }

    fn switch_target(&self, id: Id) -> Option<Id> {
        let args = self.s.args(id);
        let (value, scalar) = (
            self.s.constant_bits(args[0], 0)?,
            self.s.scalar(self.s.ty(args[0]))?,
        );
        let literal = |case: &[u32]| {
            if scalar.width > 32 {
                case[0] as u64 | (case[1] as u64) << 32
            } else {
                case[0] as u64
            }
        };
        let mut cases = args[2..].chunks(if scalar.width > 32 { 3 } else { 2 });
        Some(
            cases
                .find(|case| literal(case) & scalar.ones() == value)
                .map_or(args[1], |case| case[case.len() - 1]),
        )
    }
}
