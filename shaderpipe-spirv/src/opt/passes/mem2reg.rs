//! Turns variables into SSA values.
//!
//! One walk settles every load that follows a store in its block. For the rest, each variable's stores and their
//! iterated dominance frontier are sorted by dominator preorder, so that a binary search finds the definition that
//! reaches a block. A phi is made only when a load asks for it, so no liveness analysis is needed.

use super::{Context, FunctionPass, Outcome, Pass};
use crate::opt::analysis::{Cfg, Local, User, VariableUses};
use crate::opt::ir::debug::Debug;
use crate::opt::ir::views::{Access, Chain, Store, Variable};
use crate::opt::ir::{
    Block, Cursor, Form, Func, List, Marks, Position, Shader, Span, Table, Type, Value, flag,
};
use crate::opt::semantics::Effect;

/// Ends a list of `Link`s, and stands for no `Definition`.
const END: u32 = u32::MAX;

#[derive(Debug, Default)]
pub(super) struct Mem2Reg;

impl FunctionPass for Mem2Reg {
    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome {
        Outcome::again_if(promote(cx, function))
    }
}

/// Promotes every variable that can be. Says whether there was any.
pub(super) fn promote(cx: &mut Context, function: Func) -> bool {
    cx.s[function].has_spills = false;
    cx.variables.refresh(&mut cx.s, &cx.cfg, function);
    let legalizes = cx.runs(Pass::Legalize);
    cx.ssa.run(&mut cx.s, &cx.cfg, &cx.variables, legalizes)
}

fn can_promote(s: &Shader, local: &Local, legalizes: bool) -> bool {
    // Insertions into a whole array would each copy it.
    let is_simple = !(local.escapes
        || local.has_dynamic_index
        || local.has_partial_store && s.is_aggregate(local.ty));
    // An HLSL front end gives a variable the image format that its type implies, whatever is stored in it.
    let is_typed = !local.has_mistyped_store || (legalizes && s.has(local.ty, flag::OPAQUE));
    is_simple
        && is_typed
        && (s.is_plain_data(local.ty) || (legalizes && !s.has(local.ty, flag::STORAGE_ONLY)))
}

#[derive(Clone, Copy, Debug)]
struct State {
    is_promoted: bool,
    /// Its value in `position`, the last block to touch it.
    value: Value,
    position: Position,
    /// The heads of its lists of `Link`s: what each storing block leaves, and what each reading block starts with.
    exits: u32,
    entries: u32,
    /// Its DebugDeclare, or `NONE`.
    declare: Value,
}

/// An entry in one of many lists of a block and a value.
#[derive(Clone, Copy, Debug)]
struct Link {
    position: Position,
    value: Value,
    next: u32,
}

/// A block that stores the variable at hand, or where its values meet.
#[derive(Clone, Copy, Debug)]
struct Definition {
    position: Position,
    preorder: u32,
    /// What it stores last, or `NONE`.
    exit: Value,
    is_join: bool,
    phi: Value,
    /// The nearest definition that dominates it.
    above: u32,
}

#[derive(Debug, Default)]
pub(in crate::opt) struct SsaBuilder {
    /// One for each of `VariableUses::locals`.
    states: List<State>,
    links: List<Link>,
    /// The head of each block's list of the blocks in its dominance frontier. Empty until it is needed.
    frontiers: Table<Position, u32>,
    definitions: List<Definition>,
    /// Each block's place in `definitions`, before they are sorted.
    places: Marks<Position>,
    unfilled: List<u32>,
    /// Block, phi and DebugDeclare.
    declared_phis: Vec<(Position, Value, Value)>,
    path: List<u32>,
    incoming: List<(Value, Block)>,
}

impl SsaBuilder {
    fn run(&mut self, s: &mut Shader, cfg: &Cfg, uses: &VariableUses, legalizes: bool) -> bool {
        self.states.clear();
        self.links.clear();
        self.frontiers.clear();
        let mut any = false;
        for local in uses.locals.iter() {
            let is_promoted = !s[local.variable].is_removed() && can_promote(s, &local, legalizes);
            let state = State {
                is_promoted,
                value: Value::NONE,
                position: Position::NONE,
                exits: END,
                entries: END,
                declare: Value::NONE,
            };
            let place = self.states.push(state);
            if is_promoted && let Some(initializer) = Variable(local.variable).initializer(s) {
                self.write(place, Position::ENTRY, initializer);
            }
            any |= is_promoted;
        }
        if !any {
            return false;
        }
        self.rename(s, cfg, uses);
        for place in self.states.keys() {
            if self.states[place].entries != END {
                self.connect(s, cfg, self.states[place], &uses.locals[place]);
            }
            if self.states[place].is_promoted {
                s.remove(uses.locals[place].variable);
            }
        }
        self.declare_phis(s, cfg);
        true
    }

    #[inline(always)]
    fn write(&mut self, place: u32, position: Position, value: Value) {
        let state = &mut self.states[place];
        (state.value, state.position) = (value, position);
        if state.exits != END && self.links[state.exits].position == position {
            self.links[state.exits].value = value;
        } else {
            state.exits = self.links.push(Link {
                position,
                value,
                next: state.exits,
            });
        }
    }

    /// The variable's value here, which may be a placeholder for what it has on entering the block.
    #[inline]
    fn read(
        &mut self,
        s: &mut Shader,
        cfg: &Cfg,
        local: &Local,
        place: u32,
        position: Position,
    ) -> Value {
        let state = &mut self.states[place];
        if state.position == position {
            return state.value;
        }
        let is_written_once =
            local.stores + Variable(local.variable).initializer(s).is_some() as u32 == 1;
        if is_written_once
            && state.exits != END
            && cfg.dominates(self.links[state.exits].position, position)
        {
            return self.links[state.exits].value;
        }
        let value = s.placeholder(local.ty);
        (state.value, state.position) = (value, position);
        state.entries = self.links.push(Link {
            position,
            value,
            next: state.entries,
        });
        value
    }

    fn rename(&mut self, s: &mut Shader, cfg: &Cfg, uses: &VariableUses) {
        for User {
            inst,
            position,
            place,
        } in uses.users.iter()
        {
            if !self.states[place].is_promoted {
                continue;
            }
            let (cursor, effect) = (Cursor::before(inst), s[inst].effect);
            let pointer = match effect {
                Effect::Load | Effect::Store => Access(inst).pointer(s),
                Effect::Debug => Debug(inst).subject(s).unwrap_or(inst),
                _ => inst,
            };
            let local = &uses.locals[place];
            match effect {
                Effect::Load => {
                    let mut value = self.read(s, cfg, local, place, position);
                    if pointer != local.variable {
                        value = self.extract(
                            s,
                            cursor,
                            value,
                            Chain(pointer),
                            Chain(pointer).indices(s).len(),
                        );
                        s[value].location = s[inst].location;
                    }
                    s.forward(inst, value);
                }
                Effect::Store => {
                    let mut value = Store(inst).object(s);
                    if pointer != local.variable {
                        let whole = self.read(s, cfg, local, place, position);
                        value = self.insert(s, cursor, whole, Chain(pointer), value);
                    }
                    self.write(place, position, value);
                    declare(s, cursor, self.states[place].declare, value);
                    s.remove(inst);
                }
                Effect::Debug => {
                    if Debug(inst).is_declare(s) && pointer == local.variable {
                        // The declaration is needed as a pattern, but must leave the block.
                        self.states[place].declare = s.duplicate(inst);
                        if self.states[place].exits != END {
                            let value = self.read(s, cfg, local, place, position);
                            declare(s, cursor, inst, value);
                        }
                    }
                    s.remove(inst);
                }
                // A chain. Its users still read its operands.
                _ => s.detach(inst),
            }
        }
    }

    /// Puts in `path` the constants that start the first `count` indices of `chain`. Gives the type that they reach.
    fn constant_path(&mut self, s: &Shader, mut ty: Type, chain: Chain, count: u32) -> Type {
        self.path.clear();
        while self.path.len() < count
            && let Some(index) = s.index_value(s.get(chain.indices(s).at(self.path.len())))
        {
            self.path.push(index);
            ty = s.member_type(ty, index);
        }
        ty
    }

    /// Takes from `whole` what the first `count` indices of `chain` lead to.
    fn extract(
        &mut self,
        s: &mut Shader,
        at: Cursor,
        whole: Value,
        chain: Chain,
        count: u32,
    ) -> Value {
        let (ty, mut part) = (
            self.constant_path(s, s.pointee(chain.base(s)), chain, count),
            whole,
        );
        if !self.path.is_empty() {
            part = at.insert(
                s,
                ty,
                Form::Extract {
                    composite: whole,
                    path: self.path.as_slice(),
                },
            );
        }
        if self.path.len() < count {
            let index = s.get(chain.indices(s).at(count - 1));
            part = at.insert(
                s,
                s.lane_type(ty),
                Form::ExtractDynamic {
                    vector: part,
                    index,
                },
            );
        }
        part
    }

    /// Puts `object` into `whole` where `chain` leads, and gives the new whole.
    fn insert(
        &mut self,
        s: &mut Shader,
        at: Cursor,
        whole: Value,
        chain: Chain,
        mut object: Value,
    ) -> Value {
        let (count, ty) = (chain.indices(s).len(), s.pointee(chain.base(s)));
        let index = s.get(chain.indices(s).at(count - 1));
        if s.index_value(index).is_none() {
            let vector = self.extract(s, at, whole, chain, count - 1);
            object = at.insert(
                s,
                s.ty(vector),
                Form::InsertDynamic {
                    vector,
                    object,
                    index,
                },
            );
        }
        self.constant_path(s, ty, chain, count);
        if self.path.is_empty() {
            object
        } else {
            at.insert(
                s,
                ty,
                Form::Insert {
                    object,
                    composite: whole,
                    path: self.path.as_slice(),
                },
            )
        }
    }

    fn find_frontiers(&mut self, cfg: &Cfg) {
        self.frontiers.reset(cfg.len(), END);
        for join in cfg.positions() {
            for mut at in cfg.predecessors(join) {
                while at != cfg[join].idom
                    && (self.frontiers[at] == END
                        || self.links[self.frontiers[at]].position != join)
                {
                    self.frontiers[at] = self.links.push(Link {
                        position: join,
                        value: Value::NONE,
                        next: self.frontiers[at],
                    });
                    at = cfg[at].idom;
                }
            }
        }
    }

    /// Gives each of a variable's placeholders its value.
    fn connect(&mut self, s: &mut Shader, cfg: &Cfg, state: State, local: &Local) {
        self.find_definitions(cfg, state.exits);
        let mut link = state.entries;
        while link != END {
            let Link {
                position,
                value: placeholder,
                next,
            } = self.links[link];
            let found = self.reaching(cfg, position);
            let value = match found != END && self.definitions[found].position == position {
                true if self.definitions[found].is_join => self.phi(s, cfg, local, found),
                true => self.value_after(s, cfg, local, self.definitions[found].above),
                false => self.value_after(s, cfg, local, found),
            };
            s.replace(placeholder, value);
            link = next;
        }
        while let Some(found) = self.unfilled.pop() {
            let Definition { position, phi, .. } = self.definitions[found];
            self.incoming.clear();
            for from in cfg.predecessors(position) {
                let value = self.value_after(s, cfg, local, self.reaching(cfg, from));
                self.incoming.push((value, cfg.block(from)));
            }
            s.rewrite(phi, Form::Phi(self.incoming.as_slice()));
            if state.declare.is_some() {
                self.declared_phis.push((position, phi, state.declare));
            }
        }
    }

    fn find_definitions(&mut self, cfg: &Cfg, mut link: u32) {
        if self.frontiers.is_empty() {
            self.find_frontiers(cfg);
        }
        let definition = |position: Position, exit: Value| Definition {
            position,
            preorder: cfg[position].preorder,
            exit,
            is_join: false,
            phi: Value::NONE,
            above: END,
        };
        self.definitions.clear();
        self.places.clear();
        while link != END {
            let Link {
                position,
                value,
                next,
            } = self.links[link];
            self.places
                .set(position, self.definitions.push(definition(position, value)));
            link = next;
        }
        let mut done = 0;
        while done < self.definitions.len() {
            let mut link = self.frontiers[self.definitions[done].position];
            while link != END {
                let Link { position, next, .. } = self.links[link];
                if !self.places.has(position) {
                    self.places.set(
                        position,
                        self.definitions.push(definition(position, Value::NONE)),
                    );
                }
                self.definitions[self.places.get_or(position, 0)].is_join = true;
                link = next;
            }
            done += 1;
        }
        self.definitions
            .as_mut_slice()
            .sort_unstable_by_key(|definition| definition.preorder);
        for at in Span::new(1, self.definitions.len()) {
            self.definitions[at].above = self.climb(cfg, at - 1, self.definitions[at].position);
        }
    }

    /// The first of `found` and the definitions above it that dominates `position`.
    #[inline(always)]
    fn climb(&self, cfg: &Cfg, mut found: u32, position: Position) -> u32 {
        while found != END && !cfg.dominates(self.definitions[found].position, position) {
            found = self.definitions[found].above;
        }
        found
    }

    /// The nearest definition that dominates `position`, which may be its own.
    fn reaching(&self, cfg: &Cfg, position: Position) -> u32 {
        let preorder = cfg[position].preorder;
        let after =
            self.definitions
                .as_slice()
                .partition_point(|definition| definition.preorder <= preorder) as u32;
        self.climb(cfg, if after == 0 { END } else { after - 1 }, position)
    }

    fn value_after(&mut self, s: &mut Shader, cfg: &Cfg, local: &Local, found: u32) -> Value {
        match found {
            END => s.undef(local.ty),
            _ if self.definitions[found].exit.is_some() => self.definitions[found].exit,
            _ => self.phi(s, cfg, local, found),
        }
    }

    fn phi(&mut self, s: &mut Shader, cfg: &Cfg, local: &Local, found: u32) -> Value {
        let definition = &mut self.definitions[found];
        if definition.phi.is_none() {
            definition.phi =
                Cursor::top(s, cfg.block(definition.position)).insert(s, local.ty, Form::Phi(&[]));
            s.inherit(definition.phi, local.variable, flag::RELAXED);
            self.unfilled.push(found);
        }
        definition.phi
    }

    fn declare_phis(&mut self, s: &mut Shader, cfg: &Cfg) {
        self.declared_phis.sort_unstable();
        for group in self.declared_phis.chunk_by(|a, b| a.0 == b.0) {
            let at = Cursor::after_phis(s, cfg.block(group[0].0));
            group
                .iter()
                .rev()
                .for_each(|&(_, phi, pattern)| declare(s, at, pattern, phi));
        }
        self.declared_phis.clear();
    }
}

/// Tells the debugger that the variable of the DebugDeclare `pattern`, if there is one, now has `value`.
#[inline(always)]
fn declare(s: &mut Shader, at: Cursor, pattern: Value, value: Value) {
    if pattern.is_some() {
        let inst = Debug(pattern).with_value(s, value);
        at.place(s, inst);
    }
}
