//! Aggressive dead-code elimination. Nothing is live until an effect needs it: not a value, not one component of a
//! value, not a store to a variable, and not a branch or a whole loop.
//!
//! One walk from the end settles most instructions, since a value's users come after it. What that leaves in doubt may
//! yet be needed by a loop's next trip or a later branch, and a worklist finds out.

mod parts;

use spirv::{Op, StorageClass};

use super::{Context, FunctionPass, Outcome, Pass};
use crate::opt::analysis::Cfg;
use crate::opt::analysis::alias::{self, Region};
use crate::opt::ir::debug::Debug;
use crate::opt::ir::views::{Composite, Conditional, Extract, Insert, Phi, Shuffle, Store};
use crate::opt::ir::{
    Block, Construct, Func, List, Marks, Position, Scan, Shader, Table, Value, flag,
};
use crate::opt::semantics::Effect;
use parts::{ALL, Parts, bit, is_separable};

/// Ends a list in `stores`.
const END: u32 = u32::MAX;

// The values of `LISTS`, which says whether a value joins the worklist when more of it is needed.
const WALK: bool = false;
const WORKLIST: bool = true;

/// Whether a live instruction may name operands that are dead.
#[inline(always)]
fn may_be_trimmed(op: Op) -> bool {
    matches!(
        op,
        Op::CompositeInsert | Op::VectorShuffle | Op::CompositeConstruct
    )
}

/// Whether the terminator of a block that heads no construct is needed, whatever else is. A branch that leaves its
/// construct is needed only with that, but nothing else would ask for a fork between two blocks inside.
#[inline(always)]
fn is_always_needed(s: &Shader, cfg: &Cfg, position: Position) -> bool {
    let (parent, mut successors) = (cfg[position].parent, cfg.successors(position));
    if parent.is_none() || !s.features.structured {
        return true;
    }
    let around = &cfg[parent];
    successors.len() != 1
        && successors.all(|to| position < to && to < around.merge && to != around.continue_target)
}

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
    /// Last first, the instructions that the sweep must look at, each with the parts that the walk followed.
    doubtful: List<(Value, Parts)>,
    /// The worklist.
    values: List<Value>,
    control: Table<Position, Control>,
    constructs: List<Position>,
    /// For each variable, the head of its list in `stores`.
    first_store: Marks<Value>,
    stores: List<(Value, u32)>,
    /// The variables that have such a list.
    stored: List<Value>,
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
        self.stored.clear();
        self.doubtful.clear();
        self.control.reset(cfg.len(), Control::default());
        let (mut positions, mut size) = (cfg.positions(), 0);
        while let Some(position) = positions.next_back() {
            size += self.walk(s, cfg, position);
        }
        self.settle(s, cfg);
        if self.sweep(s, cfg, function, size) {
            Outcome::Again
        } else {
            Outcome::Changed
        }
    }
}

impl DeadCode {
    /// Follows what is known to be needed in a block, from its end. Gives how many instructions it has.
    #[inline(always)]
    fn walk(&mut self, s: &mut Shader, cfg: &Cfg, position: Position) -> u32 {
        let info = &cfg[position];
        if info.kind.is_none() {
            if info.is_reachable && is_always_needed(s, cfg, position) {
                self.need_block::<WALK>(s, cfg, position);
            }
        } else if !cfg[info.merge].is_reachable {
            self.need_construct(position);
        }
        if info.in_continue {
            self.follow_back_edge(s, cfg, position);
        }
        while let Some(header) = self.constructs.pop() {
            self.follow_construct::<WALK>(s, cfg, header);
        }
        let (mut scan, mut size, mut is_needed) = (Scan::backwards(s, info.block), 0, false);
        while let Some(inst) = scan.previous(s) {
            size += 1;
            let mut parts = self.needed.get_or(inst, 0);
            let node = &mut s[inst];
            node.position = position;
            let (effect, op) = (node.effect, node.op);
            if parts != ALL {
                let has_effect = match effect {
                    Effect::Store => !self.defers_store(s, inst),
                    effect => matches!(effect, Effect::Opaque | Effect::Reports),
                };
                if has_effect {
                    self.needed.set(inst, ALL);
                    parts = ALL;
                }
            }
            if parts != ALL || may_be_trimmed(op) {
                self.doubtful.push((inst, parts));
            }
            if parts != 0 {
                is_needed = true;
                self.follow::<WALK>(s, cfg, inst, parts);
            }
        }
        if is_needed {
            self.need_block::<WALK>(s, cfg, position);
        }
        size
    }

    /// Lists a store that is only needed once something reads its variable. Says whether it is one.
    #[inline(always)]
    fn defers_store(&mut self, s: &Shader, store: Value) -> bool {
        let root = alias::root(s, Store(store).pointer(s));
        if !self.owns(s, root) || self.needed.has(root) {
            return false;
        }
        let next = self.first_store.get_or(root, END);
        if next == END {
            self.stored.push(root);
        }
        self.first_store.set(root, self.stores.push((store, next)));
        true
    }

    /// Needs what comes round a loop to the phis that are used after it, which spares the worklist most loop bodies.
    fn follow_back_edge(&mut self, s: &Shader, cfg: &Cfg, latch: Position) {
        for header in cfg.successors(latch) {
            let mut phi = s.first(cfg.block(header));
            while header <= latch && s.is(phi, Op::Phi) {
                if let Some(parts) = self.needed.get(phi) {
                    for incoming in Phi(phi).incoming(s) {
                        self.need::<WALK>(s, incoming.value(s), parts);
                    }
                }
                phi = s.following(phi);
            }
        }
    }

    /// Follows what came to be needed after the walk had passed it.
    fn settle(&mut self, s: &Shader, cfg: &Cfg) {
        for (inst, followed) in self.doubtful.iter() {
            if self.needed.get_or(inst, 0) != followed {
                self.values.push(inst);
            }
        }
        for variable in self.stored.iter() {
            if self.needed.has(variable) {
                self.values.push(variable);
            }
        }
        loop {
            if let Some(value) = self.values.pop() {
                match s.op(value) {
                    Op::FunctionParameter
                    | Op::Label
                    | Op::Function
                    | Op::String
                    | Op::ExtInstImport => {}
                    Op::Variable | Op::UntypedVariableKHR => self.follow_variable(s, value),
                    _ => {
                        self.need_block::<WORKLIST>(s, cfg, s[value].position);
                        self.follow::<WORKLIST>(s, cfg, value, self.needed.get_or(value, ALL));
                    }
                }
            } else if let Some(header) = self.constructs.pop() {
                self.follow_construct::<WORKLIST>(s, cfg, header);
            } else {
                return;
            }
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
    fn need<const LISTS: bool>(&mut self, s: &Shader, value: Value, parts: Parts) {
        if !LISTS && parts == ALL {
            return self.needed.set(value, ALL);
        }
        let known = self.needed.get_or(value, 0);
        if known | parts != known {
            self.needed.set(value, known | parts);
            if LISTS && (!s.has(value, flag::GLOBAL) || self.first_store.has(value)) {
                self.values.push(value);
            }
        }
    }

    #[inline(always)]
    fn need_terminator<const LISTS: bool>(&mut self, s: &Shader, block: Block) {
        let terminator = s.terminator(block);
        match s.op(terminator) {
            Op::Branch => {}
            Op::BranchConditional | Op::Switch => {
                self.need::<LISTS>(s, Conditional(terminator).condition(s), ALL)
            }
            _ => {
                for operand in s.operands(terminator) {
                    self.need::<LISTS>(s, operand, ALL);
                }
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
    fn need_block<const LISTS: bool>(&mut self, s: &Shader, cfg: &Cfg, position: Position) {
        if !self.control[position].block {
            self.follow_block::<LISTS>(s, cfg, position);
        }
    }

    fn follow_block<const LISTS: bool>(&mut self, s: &Shader, cfg: &Cfg, position: Position) {
        self.control[position].block = true;
        let info = &cfg[position];
        match info.kind {
            Construct::Loop => self.need_construct(position),
            Construct::None => self.need_terminator::<LISTS>(s, info.block),
            _ => {}
        }
        if info.parent.is_some() {
            self.need_construct(info.parent);
        }
    }

    /// It matters which edge leads to a block.
    fn need_edges<const LISTS: bool>(&mut self, s: &Shader, cfg: &Cfg, position: Position) {
        if self.control[position].edges {
            return;
        }
        self.control[position].edges = true;
        for from in cfg.predecessors(position) {
            self.need_block::<LISTS>(s, cfg, from);
            if !cfg[from].kind.is_none() {
                self.need_construct(from);
            }
        }
    }

    /// A construct that is needed needs its branch and every way out of it.
    fn follow_construct<const LISTS: bool>(&mut self, s: &Shader, cfg: &Cfg, header: Position) {
        let info = &cfg[header];
        self.need_terminator::<LISTS>(s, info.block);
        self.need_block::<LISTS>(s, cfg, header);
        self.need_edges::<LISTS>(s, cfg, info.merge);
        match info.kind {
            Construct::Loop => {
                if info.continue_target != header {
                    self.need_edges::<LISTS>(s, cfg, info.continue_target);
                }
                if let Some(latch) = cfg.predecessors(header).next_back() {
                    self.need_block::<LISTS>(s, cfg, latch);
                }
            }
            Construct::Switch => cfg
                .successors(header)
                .filter(|&case| case < info.merge)
                .for_each(|case| self.need_edges::<LISTS>(s, cfg, case)),
            _ => {}
        }
    }

    /// Needs what the needed parts of `inst` are made from.
    #[inline(always)]
    fn follow<const LISTS: bool>(&mut self, s: &Shader, cfg: &Cfg, inst: Value, parts: Parts) {
        use Op::*;
        let node = &s[inst];
        let mut passed = ALL;
        match node.op {
            Op::Phi => {
                self.need_edges::<LISTS>(s, cfg, node.position);
                for incoming in self::Phi(inst).incoming(s) {
                    self.need::<LISTS>(s, incoming.value(s), parts);
                }
                return;
            }
            CompositeExtract if Extract(inst).depth(s) > 0 => {
                return self.need::<LISTS>(
                    s,
                    Extract(inst).composite(s),
                    bit(Extract(inst).index(s)),
                );
            }
            CompositeInsert if is_separable(s, inst) => {
                let [object, composite] = parts::of_insertion(s, Insert(inst), parts);
                self.need::<LISTS>(s, Insert(inst).object(s), object);
                return self.need::<LISTS>(s, Insert(inst).composite(s), composite);
            }
            VectorShuffle if is_separable(s, inst) => {
                let [first, second] = parts::of_shuffle(s, Shuffle(inst), parts);
                self.need::<LISTS>(s, Shuffle(inst).first(s), first);
                return self.need::<LISTS>(s, Shuffle(inst).second(s), second);
            }
            _ if parts == ALL => {}
            CompositeConstruct if is_separable(s, inst) => {
                let mut at = 0;
                for part in Composite(inst).parts(s).values(s) {
                    let (wanted, count) = parts::of_constituent(s, node.ty, part, at, parts);
                    self.need::<LISTS>(s, part, wanted);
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
        if passed == ALL {
            return s.for_each_operand(inst, |operand| self.need::<LISTS>(s, operand, ALL));
        }
        for operand in s.operands(inst) {
            self.need::<LISTS>(
                s,
                operand,
                if s.is_vector(s.ty(operand)) {
                    passed
                } else {
                    ALL
                },
            );
        }
    }

    fn follow_variable(&mut self, s: &Shader, variable: Value) {
        let mut link = self.first_store.get_or(variable, END);
        while link != END {
            let (store, next) = self.stores[link];
            self.need::<WORKLIST>(s, store, ALL);
            link = next;
        }
    }

    #[inline(always)]
    fn is_live(&self, s: &Shader, value: Value) -> bool {
        self.needed.has(value) || s.has(value, flag::GLOBAL)
    }

    /// Removes what is not needed. Says whether that left something to simplify.
    fn sweep(&mut self, s: &mut Shader, cfg: &mut Cfg, function: Func, mut size: u32) -> bool {
        let mut trimmed = false;
        while let Some((inst, _)) = self.doubtful.pop() {
            match self.needed.get(inst) {
                Some(parts) => {
                    trimmed |= may_be_trimmed(s.op(inst)) && self.trim(s, inst, parts);
                    size -= s[inst].is_removed() as u32;
                    continue;
                }
                None if s[inst].is_debug() => self.sweep_debug(s, Debug(inst)),
                None => s.remove(inst),
            }
            size -= 1;
        }
        for position in cfg.positions() {
            if !cfg[position].kind.is_none() && !self.control[position].construct {
                cfg.bypass(s, position);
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
