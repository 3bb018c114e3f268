//! How a function uses each of its variables.

use spirv::{Op, StorageClass};

use super::Cfg;
use crate::opt::ir::debug::Debug;
use crate::opt::ir::views::{Access, Chain, Store, Unary, Variable};
use crate::opt::ir::{Func, List, Marks, Position, Scan, Shader, Type, Value, flag};
use crate::opt::semantics::Effect;

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::opt) struct Local {
    pub variable: Value,
    /// The type that it holds.
    pub ty: Type,
    /// Something other than a load, a store or an access chain takes its address.
    pub escapes: bool,
    /// Some store's object has another type, as `--relax-struct-store` and raw HLSL allow.
    pub has_mistyped_store: bool,
    /// Some chain's first index is not a constant in range.
    pub has_dynamic_member: bool,
    /// Some chain has such an index anywhere but at a vector's components.
    pub has_dynamic_index: bool,
    /// How many loads and stores take all of it.
    pub whole_accesses: u32,
    pub has_partial_store: bool,
    pub has_aggregate_load: bool,
    pub stores: u32,
    /// The last store met, and its block.
    pub store: Value,
    pub store_position: Position,
    /// Some use may come before that store.
    pub has_early_use: bool,
}

/// An instruction that names a variable, or a chain into one.
#[derive(Clone, Copy, Debug)]
pub(in crate::opt) struct User {
    pub inst: Value,
    pub position: Position,
    /// The variable's place in `VariableUses::locals`.
    pub place: u32,
}

#[derive(Debug, Default)]
pub(in crate::opt) struct VariableUses {
    pub locals: List<Local>,
    /// For each variable and each chain into one, the variable's place in `locals`.
    pub places: Marks<Value>,
    /// Each load, store, chain and debug instruction that names one of those, in order.
    pub users: List<User>,
    is_fresh: bool,
}

impl VariableUses {
    #[inline(always)]
    pub fn forget(&mut self) {
        self.is_fresh = false;
    }

    /// Brings the analysis up to date. This makes each chain into a variable start at the variable itself.
    pub fn refresh(&mut self, s: &mut Shader, cfg: &Cfg, function: Func) {
        if !self.is_fresh {
            self.analyse(s, cfg, function, &[]);
        }
    }

    /// Analyses the function afresh, with the uses of some global variables too. These come first in `locals`, and must
    /// be given to `rename` or marked as escaping before another pass reads the analysis.
    pub fn analyse(&mut self, s: &mut Shader, cfg: &Cfg, function: Func, globals: &[Value]) {
        self.is_fresh = true;
        self.places.clear();
        self.locals.clear();
        self.users.clear();
        globals.iter().for_each(|&variable| self.add(s, variable));
        let mut variables = std::mem::take(&mut s[function].locals);
        variables.retain(|variable| !s[variable].is_removed());
        for variable in variables.iter() {
            if s.is(variable, Op::Variable) {
                self.add(s, variable);
            }
        }
        for variable in variables.iter() {
            if !s.is(variable, Op::Variable) || Variable(variable).initializer(s).is_some() {
                self.escape_operands(s, variable);
            }
        }
        s[function].locals = variables;
        if self.locals.is_empty() {
            return;
        }
        for position in cfg.positions() {
            let mut scan = Scan::over(s, cfg.block(position));
            while let Some(inst) = scan.next(s) {
                self.visit(s, cfg, inst, position);
            }
            if cfg.successors(position).len() == 0 {
                self.escape_operands(s, s.terminator(cfg.block(position)));
            }
        }
    }

    /// Takes in a variable, none of whose uses has been visited.
    #[inline]
    pub fn add(&mut self, s: &Shader, variable: Value) {
        let local = Local {
            variable,
            ty: s.pointee(variable),
            escapes: s.has(variable, flag::VOLATILE),
            ..Local::default()
        };
        self.places.set(variable, self.locals.push(local));
    }

    /// Notes that `variable` has taken over every use of the one at `place`.
    pub fn rename(&mut self, place: u32, variable: Value) {
        self.locals[place].variable = variable;
        self.places.set(variable, place);
    }

    /// Takes in a load, a store or a chain that has been made or changed. Each variable's must come in order.
    pub fn add_use(&mut self, s: &mut Shader, cfg: &Cfg, inst: Value, position: Position) {
        if s[inst].is_chain() {
            self.chain(s, cfg, Chain(inst), position)
        } else {
            self.access(s, cfg, inst, position)
        }
    }

    #[inline(always)]
    fn visit(&mut self, s: &mut Shader, cfg: &Cfg, inst: Value, position: Position) {
        match (s[inst].effect, s.op(inst)) {
            (Effect::Load | Effect::Store, _) => self.access(s, cfg, inst, position),
            (_, Op::AccessChain | Op::InBoundsAccessChain) => {
                self.chain(s, cfg, Chain(inst), position)
            }
            (_, Op::CopyObject) if self.places.has(Unary(inst).operand(s)) => {
                s.replace(inst, Unary(inst).operand(s))
            }
            // Its operands may not have been met yet.
            (Effect::Phi, _)
                if s.is_logical_pointer(s.ty(inst))
                    && matches!(
                        s.class_of(inst),
                        StorageClass::Function | StorageClass::Private
                    ) =>
            {
                self.locals
                    .as_mut_slice()
                    .iter_mut()
                    .for_each(|local| local.escapes = true);
            }
            (_, Op::Select | Op::Bitcast | Op::CompositeConstruct | Op::CompositeInsert) => {
                self.escape_operands(s, inst)
            }
            (Effect::Debug, _)
                if let Some(place) = Debug(inst)
                    .subject(s)
                    .and_then(|subject| self.places.get(subject)) =>
            {
                self.users.push(User {
                    inst,
                    position,
                    place,
                });
            }
            (Effect::Cheap | Effect::Debug | Effect::Phi, _) => {}
            _ => self.escape_operands(s, inst),
        }
    }

    #[inline(always)]
    fn escape_operands(&mut self, s: &Shader, inst: Value) {
        s.for_each_operand(inst, |operand| {
            if let Some(place) = self.places.get(operand) {
                self.locals[place].escapes = true;
            }
        });
    }

    #[inline(always)]
    fn access(&mut self, s: &Shader, cfg: &Cfg, inst: Value, position: Position) {
        let (pointer, is_store) = (Access(inst).pointer(s), s.is(inst, Op::Store));
        if is_store && let Some(place) = self.places.get(Store(inst).object(s)) {
            self.locals[place].escapes = true;
        }
        let Some(place) = self.places.get(pointer) else {
            return;
        };
        self.users.push(User {
            inst,
            position,
            place,
        });
        let local = &mut self.locals[place];
        local.whole_accesses += (pointer == local.variable) as u32;
        if is_store {
            local.has_mistyped_store |= s.ty(Store(inst).object(s)) != s.pointee(pointer);
            local.has_partial_store |= pointer != local.variable;
            (local.stores, local.store, local.store_position) = (local.stores + 1, inst, position);
        } else {
            local.has_aggregate_load |= s.is_aggregate(s.ty(inst));
            local.has_early_use |=
                local.stores == 0 || !cfg.dominates(local.store_position, position);
        }
    }

    fn chain(&mut self, s: &mut Shader, cfg: &Cfg, chain: Chain, position: Position) {
        let base = chain.base(s);
        let Some(place) = self.places.get(base) else {
            return;
        };
        if chain.indices(s).is_empty() {
            return s.replace(chain.0, base);
        }
        let local = &mut self.locals[place];
        if base != local.variable {
            chain.join_base(s);
            s.set_op(chain.0, Op::AccessChain);
        }
        self.places.set(chain.0, place);
        self.users.push(User {
            inst: chain.0,
            position,
            place,
        });
        local.has_early_use |= local.stores == 0 || !cfg.dominates(local.store_position, position);
        let (mut ty, mut is_first) = (local.ty, true);
        for index in chain.indices(s).values(s) {
            let known = s.index_value(index);
            if !matches!((known, s.member_count(ty)), (Some(known), Some(count)) if known < count) {
                local.has_dynamic_member |= is_first;
                local.has_dynamic_index |= !s.is_vector(ty) || s.has(index, flag::CONSTANT);
            }
            (ty, is_first) = (s.member_type(ty, known.unwrap_or(0)), false);
        }
    }
}
