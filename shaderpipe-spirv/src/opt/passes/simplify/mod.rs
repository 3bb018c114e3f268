//! Folds constants and branches, applies algebra, numbers values and forwards loads, in one walk over a function.

mod branches;
mod casts;
mod composite;
mod floats;
mod hoist;
mod integers;
mod logic;
mod matrices;
mod memory;
mod offsets;
mod vectors;

use spirv::Op;

use super::{Context, FunctionPass, Outcome, Pass};
use crate::opt::analysis::{Cfg, Settled};
use crate::opt::fold;
use crate::opt::ir::views::{Binary, Unary};
use crate::opt::ir::{
    Cursor, Form, Func, HashIndex, List, Marks, Position, Scan, Shader, Slot, SparseMap, Table,
    Type, Value, flag,
};
use crate::opt::semantics::{Effect, Rewrites};
use memory::Memory;

/// How often one instruction may be rewritten, and how deeply the instructions that rules make may nest.
const MAX_REWRITES: u32 = 8;

/// What the walk knows of a block.
#[derive(Clone, Copy, Debug, Default)]
struct Visit {
    is_live: bool,
    /// Whether its values may be used by the block being walked.
    is_open: bool,
    /// The one successor that its folded branch has left, or `NONE`.
    only: Position,
    /// The value of the condition that `Simplify::conditions` says is known here.
    truth: bool,
}

#[derive(Debug, Default)]
pub(super) struct Simplify {
    values: HashIndex,
    /// For a numbered value that reads images, the version of memory that it saw.
    versions: Marks<Value>,
    /// For a condition, the block in which it is known.
    conditions: SparseMap<Value, Position>,
    visits: Table<Position, Visit>,
    open: List<Position>,
    memory: Memory,
    parts: List<Value>,
}

/// What a rule made of an instruction.
#[derive(Clone, Copy)]
enum Rule {
    Keep,
    /// It equals this value, of the same type.
    Same(Value),
    /// It was rewritten in place.
    Changed,
}

struct Walk<'a> {
    s: &'a mut Shader,
    cfg: &'a Cfg,
    state: &'a mut Simplify,
    settled: &'a mut Settled,
    inexact_floats: bool,
    reduces_strength: bool,
    hoists: bool,
    position: Position,
    /// At the instruction being simplified.
    cursor: Cursor,
    depth: u32,
}

impl FunctionPass for Simplify {
    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome {
        self.values.reset(cx.s[function].size);
        self.versions.clear();
        self.conditions.reset(cx.cfg.len() / 2);
        self.visits.reset(cx.cfg.len(), Visit::default());
        self.open.clear();
        cx.settled.reset();
        self.memory.reset(cx.cfg.len(), cx.s[function].size);
        let mut walk = Walk {
            inexact_floats: cx.inexact_floats && cx.s.allows(Rewrites::INEXACT),
            reduces_strength: cx.runs(Pass::ReduceStrength),
            hoists: cx.runs(Pass::Hoist) && cx.s.allows(Rewrites::CONTEXT),
            cursor: Cursor::over(cx.s[function].entry),
            s: &mut cx.s,
            cfg: &cx.cfg,
            state: self,
            settled: &mut cx.settled,
            position: Position::ENTRY,
            depth: 0,
        };
        let mut folded = false;
        for position in walk.cfg.positions() {
            if walk.enter(position) {
                walk.body();
                folded |= walk.branch();
            }
        }
        let again = walk.revisit_loop_phis();
        cx.s[function].has_idle_constructs |= folded;
        if again {
            Outcome::Again
        } else {
            Outcome::Changed
        }
    }
}

impl Walk<'_> {
    /// Whether the value of an instruction that the walk has kept may be used here.
    #[inline(always)]
    fn is_available(&self, value: Value) -> bool {
        self.state.visits[self.s[value].position].is_open
    }

    /// Moves to a block. Says whether anything still reaches it.
    fn enter(&mut self, position: Position) -> bool {
        self.position = position;
        let (cfg, mut is_reached) = (self.cfg, position == Position::ENTRY);
        for from in cfg.predecessors(position) {
            is_reached |= from < position && self.is_edge_live(from, position);
        }
        if !is_reached {
            return false;
        }
        // Values are not reused past the end of their construct, even where they dominate what follows. That would
        // keep them alive across a loop's exits, and naga cannot follow a handle out of a construct.
        while let Some(top) = self.state.open.last() {
            let owner = if cfg[top].kind.is_loop() {
                top
            } else {
                cfg[top].parent
            };
            if cfg.dominates(top, position) && (owner.is_none() || position < cfg[owner].merge) {
                break;
            }
            self.state.visits[top].is_open = false;
            self.state.open.pop();
        }
        self.state.open.push(position);
        self.state.visits[position] = Visit {
            is_live: true,
            is_open: true,
            only: Position::NONE,
            truth: false,
        };
        self.enter_memory();
        self.learn_condition();
        true
    }

    fn body(&mut self) {
        let mut scan = Scan::over(self.s, self.cfg.block(self.position));
        while let Some(inst) = scan.next(self.s) {
            self.cursor = Cursor::before(inst);
            self.s.resolve_operands(inst);
            self.visit(inst);
        }
        self.leave_memory();
    }

    /// Simplifies an instruction, and gives what stands for it: itself, unless it is gone.
    #[inline(always)]
    fn visit(&mut self, inst: Value) -> Value {
        let node = &mut self.s[inst];
        node.position = self.position;
        let same = match node.effect {
            Effect::Cheap | Effect::Pure => self.compute(inst),
            Effect::Load => self.load(inst),
            Effect::Phi => self.phi(inst),
            Effect::Samples | Effect::Pinned => self.number(inst),
            Effect::Store => {
                self.store(inst);
                inst
            }
            Effect::Opaque => {
                self.state.memory.clobber();
                inst
            }
            Effect::Observes | Effect::Variable | Effect::Debug | Effect::Reports => inst,
        };
        if same != inst && self.s.forward(inst, same) {
            same
        } else {
            inst
        }
    }

    /// Makes an instruction ahead of `user`, with its location and precision, and gives its simplest form.
    fn emit(&mut self, user: Value, ty: Type, form: Form) -> Value {
        let inst = self.s.make(ty, form);
        self.s[inst].location = self.s[user].location;
        if !matches!(form, Form::Load { .. } | Form::Chain { .. }) {
            self.s.inherit(inst, user, flag::RELAXED);
        }
        self.depth += 1;
        let same = self.visit(inst);
        self.depth -= 1;
        if same == inst {
            self.cursor.place(self.s, inst);
        }
        same
    }

    fn rewrite(&mut self, inst: Value, form: Form) -> Rule {
        self.s.rewrite(inst, form);
        Rule::Changed
    }

    fn compute(&mut self, inst: Value) -> Value {
        let node = &self.s[inst];
        let mut rewrites = self.depth;
        if !node.has(flag::SEALED) && !self.s.has(node.ty, flag::STORAGE_ONLY | flag::FOREIGN) {
            while rewrites < MAX_REWRITES {
                match self.apply_rules(inst) {
                    Rule::Keep => break,
                    Rule::Same(other) => return other,
                    Rule::Changed => rewrites += 1,
                }
            }
        }
        self.number_under(inst, 0)
    }

    /// Finds the family of rules for an instruction with no effect.
    #[inline(always)]
    fn apply_rules(&mut self, inst: Value) -> Rule {
        use Op::*;
        match self.s.op(inst) {
            IAdd | IMul | BitwiseAnd | BitwiseOr | BitwiseXor | IEqual | INotEqual | ISub
            | ULessThan | ULessThanEqual | UGreaterThan | UGreaterThanEqual | SLessThan
            | SLessThanEqual | SGreaterThan | SGreaterThanEqual | ShiftLeftLogical
            | ShiftRightLogical | ShiftRightArithmetic | UDiv | SDiv | UMod => self.integers(inst),
            AccessChain | InBoundsAccessChain => self.access_chain(inst),
            _ => self.apply_other_rules(inst),
        }
    }

    /// Kept out of line, so that the commonest instructions do not pay for its registers.
    #[inline(never)]
    fn apply_other_rules(&mut self, inst: Value) -> Rule {
        use Op::*;
        match self.s.op(inst) {
            CompositeExtract => self.extract(inst),
            CompositeConstruct => self.construct(inst),
            CompositeInsert => self.insert(inst),
            VectorShuffle => self.rebuild_vector(inst),
            CopyObject => Rule::Same(Unary(inst).operand(self.s)),
            CopyLogical => self.copy_logical(inst),
            _ if let Some(constant) = fold::if_constant(self.s, inst) => Rule::Same(constant),
            LogicalAnd | LogicalOr | LogicalEqual | LogicalNotEqual => self.logic(inst),
            LogicalNot | Not | SNegate | Transpose | Bitcast | UConvert | SConvert | Image
            | ConvertUToF | ConvertSToF => self.unary(inst),
            Select => self.select(inst),
            VectorExtractDynamic | VectorInsertDynamic => self.dynamic_component(inst),
            _ => self.floats(inst),
        }
    }

    /// Gives a commutative instruction's operands one order: a constant last, and otherwise the older first.
    #[inline(always)]
    fn order_operands(&mut self, inst: Value) {
        let (a, b) = Binary(inst).operands(self.s);
        if self.are_out_of_order(a, b) {
            Binary(inst).set_operands(self.s, b, a);
        }
    }

    #[inline(always)]
    fn are_out_of_order(&self, a: Value, b: Value) -> bool {
        let s = &*self.s;
        let (a_is_constant, b_is_constant) = (s.has(a, flag::CONSTANT), s.has(b, flag::CONSTANT));
        if a_is_constant == b_is_constant {
            a > b && s.allows(Rewrites::CONTEXT)
        } else {
            a_is_constant
        }
    }

    /// `inst` is the constant with `bits` in every component.
    fn constant(&mut self, inst: Value, bits: u64) -> Rule {
        Rule::Same(self.s.splat_constant(self.s.ty(inst), bits))
    }

    /// Whether `inner` is `op`, and `outer` may be computed from its operands instead.
    #[inline(always)]
    fn sees_through(&self, inner: Value, op: Op, outer: Value) -> bool {
        let node = &self.s[inner];
        node.is(op) && (node.flags ^ self.s[outer].flags) & flag::DECORATIONS == 0
    }

    /// The operands of `inner`, if `outer` sees through it.
    #[inline(always)]
    fn operands_of(&self, inner: Value, op: Op, outer: Value) -> Option<(Value, Value)> {
        if self.sees_through(inner, op, outer) {
            Some(Binary(inner).operands(self.s))
        } else {
            None
        }
    }

    /// The one operand of `inner`, if `outer` sees through it.
    #[inline(always)]
    fn operand_of(&self, inner: Value, op: Op, outer: Value) -> Option<Value> {
        if self.sees_through(inner, op, outer) {
            Some(Unary(inner).operand(self.s))
        } else {
            None
        }
    }

    /// An earlier instruction that computes the same, or `inst`.
    fn number(&mut self, inst: Value) -> Value {
        if !matches!(self.s[inst].effect, Effect::Pinned | Effect::Samples) {
            return self.number_under(inst, 0);
        }
        let version = self.state.memory.image_version() + 1;
        self.state.versions.set(inst, version);
        self.number_under(inst, version)
    }

    /// The same, given the version of image memory that it reads, or zero.
    #[inline(always)]
    fn number_under(&mut self, inst: Value, version: u32) -> Value {
        let (found, slot) = self.find_equal(inst, version);
        if found.is_some() && self.can_reuse(found, inst) {
            return found;
        }
        self.state.values.put(slot, inst);
        inst
    }

    #[inline(never)]
    fn can_reuse(&mut self, found: Value, inst: Value) -> bool {
        let node = &self.s[inst];
        if matches!(node.effect, Effect::Pinned | Effect::Phi)
            || self.s.has(node.ty, flag::STORAGE_ONLY)
        {
            self.s[found].position == self.position
        } else {
            self.is_available(found) || self.hoist(found)
        }
    }

    /// The last numbered instruction that equals `inst`, or `NONE`. A `version` other than zero must be equal too.
    #[inline(always)]
    fn find_equal(&self, inst: Value, version: u32) -> (Value, Slot) {
        let hash = self.s.hash(inst, version);
        self.state
            .values
            .find(hash, move |other| self.are_equal(inst, other, version))
    }

    #[inline(never)]
    fn are_equal(&self, inst: Value, other: Value, version: u32) -> bool {
        self.s.are_identical(inst, other)
            && (version == 0 || self.state.versions.get_or(other, 0) == version)
    }
}
