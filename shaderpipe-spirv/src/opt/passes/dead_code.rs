//! Aggressive dead-code removal. Nothing is live until an effect needs it: not a value, not one component of a
//! value, not a store to a variable, and not a branch or a whole loop.

use spirv::Op;

use crate::analysis::NONE;
use crate::grammar::Effect;
use crate::module::Id;
use crate::opt::ir::{Cfg, Construct, Marks, Node, Shader, Table, debug, flag};

/// Every part of a value. Members past the thirty-first share the last bit.
const ALL: u32 = !0;

#[inline(always)]
fn bit(index: u32) -> u32 {
    1 << if index < 31 { index } else { 31 }
}

#[derive(Clone, Copy, Debug, Default)]
struct Control {
    /// Whether it matters that the block runs when it does.
    block: bool,
    /// Whether the construct that it heads is needed.
    construct: bool,
}

#[derive(Debug, Default)]
pub(in crate::opt) struct Sweeper {
    /// For each live value, the components or members that are needed.
    needed: Marks,
    values: Vec<Id>,
    control: Table<Control>,
    constructs: Vec<u32>,
    /// For each variable, the head of its list in `stores`.
    first_store: Marks,
    stores: Table<(Id, u32)>,
}

impl Sweeper {
    /// Says whether it left something for the simplifier.
    pub fn run(&mut self, s: &mut Shader, cfg: &Cfg, function: u32) -> bool {
        self.needed.clear();
        self.first_store.clear();
        self.stores.clear();
        self.control.reset(cfg.count(), Control::default());
        for block in 0..cfg.count() {
            self.find_effects(s, cfg, block);
        }
        loop {
            if let Some(id) = self.values.pop() {
                self.follow(s, cfg, id);
            } else if let Some(header) = self.constructs.pop() {
                self.follow_construct(s, cfg, header);
            } else {
                return self.sweep(s, cfg, function);
            }
        }
    }

    fn find_effects(&mut self, s: &mut Shader, cfg: &Cfg, block: u32) {
        let place = &cfg.places[block];
        let mut id = s.next(place.label);
        while id != 0 {
            s.nodes[id].block = block;
            match s.nodes[id].effect {
                Effect::Store => match s.root(s.value(id, 0)) {
                    root if matches!(s.op(root), Op::Variable) && !s.has(root, flag::GLOBAL) => {
                        let link = self.stores.add((id, self.first_store.get_or(root, NONE)));
                        self.first_store.set(root, link);
                    }
                    _ => self.need(s, id, ALL),
                },
                Effect::Opaque | Effect::Reports => self.need(s, id, ALL),
                _ => {}
            }
            id = s.next(id);
        }
        let terminator = s.terminator(place.label);
        s.nodes[terminator].block = block;
        if matches!(place.kind, Construct::None) {
            if place.is_reachable && (place.parent == NONE || cfg.successors(block).is_empty()) {
                self.need_block(s, cfg, block);
            }
        } else if !cfg.places[place.merge].is_reachable {
            self.need_construct(block);
        }
    }

    #[inline(always)]
    fn need(&mut self, s: &Shader, id: Id, parts: u32) {
        let known = self.needed.get_or(id, 0);
        if known | parts != known && !s.has(id, flag::GLOBAL) {
            self.needed.set(id, known | parts);
            self.values.push(id);
        }
    }

    #[inline(always)]
    fn need_construct(&mut self, header: u32) {
        if !self.control[header].construct {
            self.control[header].construct = true;
            self.constructs.push(header);
        }
    }

    #[inline(always)]
    fn need_block(&mut self, s: &Shader, cfg: &Cfg, block: u32) {
        if self.control[block].block {
            return;
        }
        self.control[block].block = true;
        let place = &cfg.places[block];
        match place.kind {
            Construct::Loop => self.need_construct(block),
            Construct::None => self.need(s, s.terminator(place.label), ALL),
            _ => {}
        }
        if place.parent != NONE {
            self.need_construct(place.parent);
        }
    }

    /// It matters which edge leads to `block`.
    fn need_edges(&mut self, s: &Shader, cfg: &Cfg, block: u32) {
        for &from in cfg.predecessors(block) {
            self.need_block(s, cfg, from);
            if !matches!(cfg.places[from].kind, Construct::None) {
                self.need_construct(from);
            }
        }
    }

    /// A construct that is needed needs its branch and every way out of it.
    fn follow_construct(&mut self, s: &Shader, cfg: &Cfg, header: u32) {
        let place = &cfg.places[header];
        self.need(s, s.terminator(place.label), ALL);
        self.need_block(s, cfg, header);
        self.need_edges(s, cfg, place.merge);
        match place.kind {
            Construct::Loop => [place.continue_target, header]
                .iter()
                .for_each(|&to| self.need_back_edges(s, cfg, header, to)),
            Construct::Switch => {
                for &case in cfg
                    .successors(header)
                    .iter()
                    .filter(|&&case| case < place.merge)
                {
                    self.need_edges(s, cfg, case);
                }
            }
            _ => {}
        }
    }

    fn need_back_edges(&mut self, s: &Shader, cfg: &Cfg, header: u32, to: u32) {
        match cfg.predecessors(to).last() {
            Some(&latch) if to == header => self.need_block(s, cfg, latch),
            _ => self.need_edges(s, cfg, to),
        }
    }

    /// Needs what the needed parts of `id` are made from.
    fn follow(&mut self, s: &mut Shader, cfg: &Cfg, id: Id) {
        use Op::*;
        s.resolve_args(id);
        let (s, parts) = (&*s, self.needed.get_or(id, ALL));
        let (node, args) = (&s.nodes[id], s.args(id));
        let mut passed = ALL;
        match node.op {
            FunctionParameter => return,
            Variable | UntypedVariableKHR => return self.follow_variable(s, id),
            Branch => return,
            BranchConditional | Switch => return self.need(s, args[0], ALL),
            _ => self.need_block(s, cfg, node.block),
        }
        match node.op {
            Phi => {
                self.need_edges_once(s, cfg, node.block);
                return args
                    .iter()
                    .step_by(2)
                    .for_each(|&value| self.need(s, value, parts));
            }
            CompositeExtract if args.len() > 1 => return self.need(s, args[0], bit(args[1])),
            _ if parts == ALL && !matches!(node.op, CompositeInsert | VectorShuffle) => {}
            CompositeInsert if is_separable(s, node) => {
                self.need(s, args[0], if parts & bit(args[2]) != 0 { ALL } else { 0 });
                let hidden = if args.len() == 3 && args[2] < 31 {
                    bit(args[2])
                } else {
                    0
                };
                return self.need(s, args[1], parts & !hidden & every_part(s, node.ty));
            }
            VectorShuffle if is_separable(s, node) => {
                let [first, second] = shuffled_parts(s, args, parts);
                self.need(s, args[0], first);
                return self.need(s, args[1], second);
            }
            CompositeConstruct if is_separable(s, node) => {
                let mut at = 0;
                for &part in args {
                    let (wanted, count) = constituent_parts(s, node.ty, part, at, parts);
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
        let mut at = if matches!(node.op, ExtInst) { 2 } else { 0 };
        while at < args.len() {
            if node.ids.has(at) && !matches!(s.op(args[at]), Function | String) {
                self.need(
                    s,
                    args[at],
                    if passed == ALL || s.is_vector(s.ty(args[at])) {
                        passed
                    } else {
                        ALL
                    },
                );
            }
            at += 1;
        }
    }

    fn need_edges_once(&mut self, s: &Shader, cfg: &Cfg, block: u32) {
        if !self.needed.has(cfg.label(block)) {
            self.needed.set(cfg.label(block), ALL);
            self.need_edges(s, cfg, block);
        }
    }

    fn follow_variable(&mut self, s: &Shader, variable: Id) {
        let mut link = self.first_store.get_or(variable, NONE);
        while link != NONE {
            let (store, next) = self.stores[link];
            self.need(s, store, ALL);
            link = next;
        }
    }

    #[inline(always)]
    fn is_live(&self, s: &Shader, id: Id) -> bool {
        self.needed.has(id) || s.has(id, flag::GLOBAL)
    }

    fn sweep(&mut self, s: &mut Shader, cfg: &Cfg, function: u32) -> bool {
        let (mut size, mut trimmed) = (0, false);
        for block in 0..cfg.count() {
            let place = &cfg.places[block];
            let (mut before, mut id) = (place.label, s.next(place.label));
            while id != 0 {
                match self.needed.get(id) {
                    Some(parts) => {
                        if matches!(
                            s.op(id),
                            Op::CompositeInsert
                                | Op::VectorShuffle
                                | Op::CompositeConstruct
                                | Op::Phi
                        ) {
                            trimmed |= self.trim(s, id, parts);
                        }
                    }
                    None if matches!(s.nodes[id].effect, Effect::Debug) => self.sweep_debug(s, id),
                    None => s.remove(id),
                }
                if !s.nodes[id].is_removed() {
                    (s.nodes[before].next, before) = (id, id);
                    size += !matches!(s.nodes[id].effect, Effect::Debug) as u32;
                }
                id = s.next(id);
            }
            s.nodes[before].next = 0;
            if !matches!(place.kind, Construct::None) && !self.control[block].construct {
                s.set_branch(place.label, cfg.label(place.merge));
                s.set_construct(place.label, Construct::None, 0);
                s.functions[function].is_stale = true;
            }
        }
        let mut locals = std::mem::take(&mut s.functions[function].locals);
        locals
            .iter()
            .filter(|&&local| !self.needed.has(local))
            .for_each(|&local| s.remove(local));
        locals.retain(|&local| self.needed.has(local));
        s.functions[function].size = size + 2 * cfg.count() + locals.len() as u32;
        s.functions[function].locals = locals;
        trimmed
    }

    /// Stops a live instruction from naming operands that are dead. Says whether it did.
    fn trim(&self, s: &mut Shader, id: Id, parts: u32) -> bool {
        let node = s.nodes[id];
        match node.op {
            Op::CompositeInsert
                if is_separable(s, &node)
                    && parts & bit(s.arg(id, 2)) == 0
                    && !s.has(id, flag::NON_UNIFORM) =>
            {
                s.replace(id, s.arg(id, 1));
                return true;
            }
            Op::VectorShuffle if is_separable(s, &node) => return trim_shuffle(s, id, parts),
            Op::Phi => return false,
            _ => {}
        }
        let mut trimmed = false;
        for at in (0..node.len as u32).filter(|&at| node.ids.has(at as usize)) {
            let operand = s.arg(id, at);
            if !self.is_live(s, operand) {
                let undef = s.undef(s.ty(operand));
                s.set_arg(id, at, undef);
                trimmed = true;
            }
        }
        trimmed
    }

    fn sweep_debug(&self, s: &mut Shader, id: Id) {
        let Some(kind @ (debug::DECLARE | debug::VALUE)) = s.debug_op(id) else {
            return;
        };
        let subject = s.value(id, debug::SUBJECT);
        let is_live = |at: u32| {
            self.is_live(s, s.value(id, at))
                || matches!(s.op(s.value(id, at)), Op::FunctionParameter)
        };
        if !(debug::SUBJECT + 1..s.arg_count(id)).all(is_live) {
            s.remove(id);
        } else if is_live(debug::SUBJECT) {
        } else if kind == debug::VALUE && s.ty(subject) != 0 && s.is_plain_data(s.ty(subject)) {
            // Without this the debugger would go on showing the value before.
            let undef = s.undef(s.ty(subject));
            s.set_arg(id, debug::SUBJECT, undef);
        } else {
            s.remove(id);
        }
    }
}

/// Whether the parts of a node's result can be dead one by one, which takes an undefined value to stand for them.
#[inline(always)]
fn is_separable(s: &Shader, node: &Node) -> bool {
    matches!(
        s.op(node.ty),
        Op::TypeVector | Op::TypeMatrix | Op::TypeStruct | Op::TypeArray
    ) && !s.has(node.ty, flag::STORAGE_ONLY | flag::ADDRESS)
        && (node.len > 2 || !matches!(node.op, Op::CompositeInsert))
}

fn every_part(s: &Shader, ty: Id) -> u32 {
    s.member_count(ty)
        .filter(|&count| count < 32)
        .map_or(ALL, |count| (1 << count) - 1)
}

/// The components of a shuffle's two operands that `parts` of its result come from.
fn shuffled_parts(s: &Shader, args: &[u32], parts: u32) -> [u32; 2] {
    let (split, mut wanted) = (s.lanes(s.ty(args[0])), [0; 2]);
    for (&pick, lane) in args[2..].iter().zip(0..) {
        if parts & bit(lane) != 0 && pick != u32::MAX {
            wanted[(pick >= split) as usize] |= bit(if pick < split { pick } else { pick - split });
        }
    }
    wanted
}

/// What is needed of the constituent that starts at part `at` of a composite, and how many parts it fills.
fn constituent_parts(
    s: &Shader,
    composite: Id,
    constituent: Id,
    at: u32,
    parts: u32,
) -> (u32, u32) {
    let ty = s.ty(constituent);
    match s.is_vector(composite) && s.is_vector(ty) {
        true => (parts >> at & every_part(s, ty), s.lanes(ty)),
        false => (if parts & bit(at) != 0 { ALL } else { 0 }, 1),
    }
}

/// Makes a shuffle that needs one operand only name that one twice, or replaces it by that one.
fn trim_shuffle(s: &mut Shader, id: Id, parts: u32) -> bool {
    let ([first, second], split) = (
        shuffled_parts(s, s.args(id), parts),
        s.lanes(s.ty(s.arg(id, 0))),
    );
    if first != 0 && second != 0 {
        return false;
    }
    if first == 0 && second == 0 {
        let undef = s.undef(s.ty(id));
        s.replace(id, undef);
        return true;
    }
    let (source, offset) = if first != 0 {
        (s.arg(id, 0), 0)
    } else {
        (s.arg(id, 1), split)
    };
    let (was_mixed, mut is_identity) = (s.arg(id, 0) != s.arg(id, 1), s.ty(source) == s.ty(id));
    for lane in 0..s.arg_count(id) - 2 {
        let pick = s.arg(id, 2 + lane);
        if parts & bit(lane) != 0 && pick != u32::MAX {
            s.set_arg(id, 2 + lane, pick - offset);
            is_identity &= pick - offset == lane;
        } else if pick >= split || offset != 0 {
            s.set_arg(id, 2 + lane, 0);
        }
    }
    s.set_arg(id, 0, source);
    s.set_arg(id, 1, source);
    (is_identity && s.forward(id, source)) || was_mixed
}
