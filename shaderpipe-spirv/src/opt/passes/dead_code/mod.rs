//! Aggressive dead-code elimination. Nothing is live until an effect needs it: not a value, not one component of a
//! value, not a store to a variable, and not a branch or a whole loop.

mod parts;

use spirv::{Op, StorageClass};

use super::{Context, FunctionPass, Outcome, Pass};
use crate::opt::analysis::Cfg;
use crate::opt::analysis::alias::{self, Region};
use crate::opt::ir::debug::Debug;
use crate::opt::ir::views::{Composite, Conditional, Extract, Insert, Phi, Shuffle, Store};
use crate::opt::ir::{Construct, Cursor, Func, List, Marks, Position, Shader, Table, Value, flag};
use crate::opt::semantics::Effect;
use parts::{ALL, Parts, bit, is_separable};

/// Ends a list in `stores`.
const END: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default)]
struct Control {
    /// Whether it matters that the block runs when it does.
    block: bool,
    /// Whether it matters which edge leads to it.
    edges: bool,
    /// Whether the construct that it heads is needed.
    construct: bool,
}

#[derive(Debug, Default)]
pub(super) struct DeadCode {
    /// For each live value, the components or members that are needed.
    needed: Marks<Value, Parts>,
    values: List<Value>,
    control: Table<Position, Control>,
    constructs: List<Position>,
    /// For each variable, the head of its list in `stores`.
    first_store: Marks<Value>,
    stores: List<(Value, u32)>,
    /// Whether workgroup variables count as the function's own.
    owns_shared_memory: bool,
}

impl FunctionPass for DeadCode {
    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome {
        // Every invocation runs this same code, so if it is all that there is, it holds every read of shared memory.
        self.owns_shared_memory = cx.runs(Pass::DeadSharedStores)
            && cx.s[function].is_entry_point
            && cx.s[function].callees.is_empty()
            && !cx.s.features.has_callbacks;
        let Context { s, cfg, .. } = cx;
        self.needed.clear();
        self.first_store.clear();
        self.stores.clear();
        self.control.reset(cfg.len(), Control::default());
        for position in cfg.positions() {
            self.find_effects(s, cfg, position);
        }
        loop {
            if let Some(value) = self.values.pop() {
                self.follow(s, cfg, value);
            } else if let Some(header) = self.constructs.pop() {
                self.follow_construct(s, cfg, header);
            } else {
                return if self.sweep(s, cfg, function) {
                    Outcome::Again
                } else {
                    Outcome::Changed
                };
            }
        }
    }
}

impl DeadCode {
    fn find_effects(&mut self, s: &mut Shader, cfg: &Cfg, position: Position) {
        let info = &cfg[position];
        let mut cursor = Cursor::over(info.block);
        while let Some(inst) = cursor.next(s) {
            s[inst].position = position;
            match s[inst].effect {
                Effect::Store => match alias::root(s, Store(inst).pointer(s)) {
                    root if self.owns(s, root) => {
                        let link = self.stores.push((inst, self.first_store.get_or(root, END)));
                        self.first_store.set(root, link);
                    }
                    _ => self.need(s, inst, ALL),
                },
                Effect::Opaque | Effect::Reports => self.need(s, inst, ALL),
                _ => {}
            }
        }
        let terminator = s.terminator(info.block);
        s[terminator].position = position;
        if info.kind.is_none() {
            if info.is_reachable && (info.parent.is_none() || cfg.successors(position).len() == 0) {
                self.need_block(s, cfg, position);
            }
        } else if !cfg[info.merge].is_reachable {
            self.need_construct(position);
        }
    }

    /// Whether `root` is a variable that only this function can read.
    #[inline(always)]
    fn owns(&self, s: &Shader, root: Value) -> bool {
        s.is(root, Op::Variable)
            && (!s.has(root, flag::GLOBAL)
                || self.owns_shared_memory
                    && s.points_into(root, StorageClass::Workgroup)
                    && matches!(alias::region(s, root), Region::Variable(_)))
    }

    #[inline(always)]
    fn need(&mut self, s: &Shader, value: Value, parts: Parts) {
        let known = self.needed.get_or(value, 0);
        if known | parts != known {
            self.needed.set(value, known | parts);
            if !s.has(value, flag::GLOBAL) || self.first_store.has(value) {
                self.values.push(value);
            }
        }
    }

    #[inline(always)]
    fn need_construct(&mut self, header: Position) {
        if !self.control[header].construct {
            self.control[header].construct = true;
            self.constructs.push(header);
        }
    }

    #[inline(always)]
    fn need_block(&mut self, s: &Shader, cfg: &Cfg, position: Position) {
        if !self.control[position].block {
            self.follow_block(s, cfg, position);
        }
    }

    fn follow_block(&mut self, s: &Shader, cfg: &Cfg, position: Position) {
        self.control[position].block = true;
        let info = &cfg[position];
        match info.kind {
            Construct::Loop => self.need_construct(position),
            Construct::None if !s.is(s.terminator(info.block), Op::Branch) => {
                self.need(s, s.terminator(info.block), ALL)
            }
            _ => {}
        }
        if info.parent.is_some() {
            self.need_construct(info.parent);
        }
    }

    /// It matters which edge leads to a block.
    fn need_edges(&mut self, s: &Shader, cfg: &Cfg, position: Position) {
        if self.control[position].edges {
            return;
        }
        self.control[position].edges = true;
        for from in cfg.predecessors(position) {
            self.need_block(s, cfg, from);
            if !cfg[from].kind.is_none() {
                self.need_construct(from);
            }
        }
    }

    /// A construct that is needed needs its branch and every way out of it.
    fn follow_construct(&mut self, s: &Shader, cfg: &Cfg, header: Position) {
        let info = &cfg[header];
        self.need(s, s.terminator(info.block), ALL);
        self.need_block(s, cfg, header);
        self.need_edges(s, cfg, info.merge);
        match info.kind {
            Construct::Loop => {
                if info.continue_target != header {
                    self.need_edges(s, cfg, info.continue_target);
                }
                if let Some(latch) = cfg.predecessors(header).next_back() {
                    self.need_block(s, cfg, latch);
                }
            }
            Construct::Switch => cfg
                .successors(header)
                .filter(|&case| case < info.merge)
                .for_each(|case| self.need_edges(s, cfg, case)),
            _ => {}
        }
    }

    /// Needs what the needed parts of `inst` are made from.
    fn follow(&mut self, s: &Shader, cfg: &Cfg, inst: Value) {
        use Op::*;
        let (node, parts) = (&s[inst], self.needed.get_or(inst, ALL));
        match node.op {
            FunctionParameter | Branch | Function | String | ExtInstImport => return,
            Variable | UntypedVariableKHR => return self.follow_variable(s, inst),
            BranchConditional | Switch => return self.need(s, Conditional(inst).condition(s), ALL),
            _ => self.need_block(s, cfg, node.position),
        }
        let mut passed = ALL;
        match node.op {
            Op::Phi => {
                self.need_edges(s, cfg, node.position);
                for incoming in self::Phi(inst).incoming(s) {
                    self.need(s, incoming.value(s), parts);
                }
                return;
            }
            CompositeExtract if Extract(inst).depth(s) > 0 => {
                return self.need(s, Extract(inst).composite(s), bit(Extract(inst).index(s)));
            }
            CompositeInsert if is_separable(s, inst) => {
                let [object, composite] = parts::of_insertion(s, Insert(inst), parts);
                self.need(s, Insert(inst).object(s), object);
                return self.need(s, Insert(inst).composite(s), composite);
            }
            VectorShuffle if is_separable(s, inst) => {
                let [first, second] = parts::of_shuffle(s, Shuffle(inst), parts);
                self.need(s, Shuffle(inst).first(s), first);
                return self.need(s, Shuffle(inst).second(s), second);
            }
            _ if parts == ALL => {}
            CompositeConstruct if is_separable(s, inst) => {
                let mut at = 0;
                for part in Composite(inst).parts(s).values(s) {
                    let (wanted, count) = parts::of_constituent(s, node.ty, part, at, parts);
                    self.need(s, part, wanted);
                    at += count;
                }
                return;
            }
            // Not integer division, where a divisor that is left undefined would be a fault.
            FAdd | FSub | FMul | FDiv | FNegate | IAdd | ISub | IMul | VectorTimesScalar
            | FConvert | ConvertSToF | ConvertUToF | BitwiseAnd | BitwiseOr | BitwiseXor
            | Select | CopyObject | ExtInst
                if matches!(node.effect, Effect::Cheap) && s.is_vector(node.ty) =>
            {
                passed = parts;
            }
            _ => {}
        }
        for operand in s.operands(inst) {
            let is_whole = passed == ALL || !s.is_vector(s.ty(operand));
            self.need(s, operand, if is_whole { ALL } else { passed });
        }
    }

    fn follow_variable(&mut self, s: &Shader, variable: Value) {
        let mut link = self.first_store.get_or(variable, END);
        while link != END {
            let (store, next) = self.stores[link];
            self.need(s, store, ALL);
            link = next;
        }
    }

    #[inline(always)]
    fn is_live(&self, s: &Shader, value: Value) -> bool {
        self.needed.has(value) || s.has(value, flag::GLOBAL)
    }

    /// Removes what is not needed. Says whether that left something to simplify.
    fn sweep(&mut self, s: &mut Shader, cfg: &Cfg, function: Func) -> bool {
        let (mut size, mut trimmed) = (0, false);
        for position in cfg.positions() {
            let info = &cfg[position];
            let mut cursor = Cursor::over(info.block);
            while let Some(inst) = cursor.next(s) {
                match self.needed.get(inst) {
                    Some(parts) => {
                        if matches!(
                            s.op(inst),
                            Op::CompositeInsert | Op::VectorShuffle | Op::CompositeConstruct
                        ) {
                            trimmed |= self.trim(s, inst, parts);
                        }
                        size += !s[inst].is_removed() as u32;
                    }
                    None if s[inst].is_debug() => self.sweep_debug(s, Debug(inst)),
                    None => s.remove(inst),
                }
            }
            if !info.kind.is_none() && !self.control[position].construct {
                s.set_branch(info.block, cfg.block(info.merge));
                s.clear_construct(info.block);
            }
        }
        let mut locals = std::mem::take(&mut s[function].locals);
        locals.retain(|local| {
            let is_needed = self.needed.has(local);
            if !is_needed {
                s.remove(local);
            }
            is_needed
        });
        s[function].size = size + 2 * cfg.len() + locals.len();
        s[function].locals = locals;
        trimmed
    }

    /// Stops a live instruction from naming operands that are dead. Says whether it did.
    fn trim(&self, s: &mut Shader, inst: Value, parts: Parts) -> bool {
        match s.op(inst) {
            Op::CompositeInsert
                if is_separable(s, inst)
                    && parts & bit(Insert(inst).index(s)) == 0
                    && !s.has(inst, flag::NON_UNIFORM) =>
            {
                s.replace(inst, Insert(inst).composite(s));
                return true;
            }
            Op::VectorShuffle if is_separable(s, inst) => {
                return parts::trim_shuffle(s, Shuffle(inst), parts);
            }
            _ => {}
        }
        let mut trimmed = false;
        for operand in s.uses(inst) {
            if !self.is_live(s, s.get(operand)) {
                let undef = s.undef(s.ty(s.get(operand)));
                s.set(operand, undef);
                trimmed = true;
            }
        }
        trimmed
    }

    fn sweep_debug(&self, s: &mut Shader, inst: Debug) {
        let Some(subject) = inst.subject(s) else {
            return;
        };
        let is_live = |value: Value| self.is_live(s, value) || s.is(value, Op::FunctionParameter);
        if !inst.qualifiers(s).values(s).all(is_live) {
            s.remove(inst.0);
        } else if is_live(subject) {
        } else if !inst.is_declare(s) && s.ty(subject).is_some() && s.is_plain_data(s.ty(subject)) {
            // Without this the debugger would go on showing the value before.
            let undef = s.undef(s.ty(subject));
            inst.set_subject(s, undef);
        } else {
            s.remove(inst.0);
        }
    }
}
