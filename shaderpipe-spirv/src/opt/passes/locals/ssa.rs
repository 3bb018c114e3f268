//! Turns variables into SSA values.
//!
//! One walk settles every load that follows a store in its block. For the rest, each variable's stores and their
//! iterated dominance frontier are sorted by dominator preorder, so that a binary search finds the definition that
//! reaches a block. A phi is made only when a load asks for it, so no liveness analysis is needed.

use spirv::Op;

use super::survey::{Local, Survey};
use crate::analysis::NONE;
use crate::grammar::Effect;
use crate::module::Id;
use crate::opt::ir::{Cfg, Marks, Node, Shader, Table, debug, flag};

#[derive(Clone, Copy, Debug)]
struct Variable {
    is_promoted: bool,
    /// Its value in `block`, the last block to touch it.
    value: Id,
    block: u32,
    /// The heads of its lists of `Link`s: what each storing block leaves, and what each reading block starts with.
    exits: u32,
    entries: u32,
    /// Its DebugDeclare, or zero.
    declare: Id,
}

/// An entry in one of many lists of a block and a number.
#[derive(Clone, Copy, Debug)]
struct Link {
    block: u32,
    value: Id,
    next: u32,
}

/// A block that stores the variable at hand, or where its values meet.
#[derive(Clone, Copy, Debug)]
struct Definition {
    block: u32,
    enter: u32,
    /// What it stores last, or zero.
    exit: Id,
    is_join: bool,
    phi: Id,
    /// The nearest definition that dominates it.
    above: u32,
}

#[derive(Debug, Default)]
pub(super) struct Promoter {
    variables: Table<Variable>,
    links: Table<Link>,
    /// The head of each block's list of the blocks in its dominance frontier. Empty until it is needed.
    frontiers: Table<u32>,
    definitions: Table<Definition>,
    /// Each block's place in `definitions`, before they are sorted.
    places: Marks,
    unfilled: Vec<u32>,
    /// Block, phi and DebugDeclare.
    declared_phis: Vec<(u32, Id, Id)>,
    words: Vec<u32>,
}

fn can_promote(s: &Shader, local: &Local, legalize: bool) -> bool {
    // Insertions into a whole array would each copy it.
    !(local.escapes
        || local.has_dynamic_index
        || local.has_partial_store && s.is_aggregate(local.ty))
        && (s.is_plain_data(local.ty) || (legalize && !s.has(local.ty, flag::STORAGE_ONLY)))
}

impl Promoter {
    /// Says whether any variable was promoted.
    pub fn run(&mut self, s: &mut Shader, cfg: &Cfg, survey: &Survey, legalize: bool) -> bool {
        self.variables.clear();
        self.links.clear();
        self.frontiers.clear();
        let mut any = false;
        for local in survey.locals.iter() {
            let is_promoted = can_promote(s, local, legalize);
            let place = self.variables.add(Variable {
                is_promoted,
                value: 0,
                block: NONE,
                exits: NONE,
                entries: NONE,
                declare: 0,
            });
            if is_promoted && s.arg_count(local.id) > 1 {
                self.write(place, 0, s.value(local.id, 1));
            }
            any |= is_promoted;
        }
        if !any {
            return false;
        }
        for block in 0..cfg.count() {
            self.rename(s, cfg, survey, block);
        }
        for place in 0..self.variables.count() {
            if self.variables[place].entries != NONE {
                self.connect(s, cfg, self.variables[place], &survey.locals[place]);
            }
            if self.variables[place].is_promoted {
                s.remove(survey.locals[place].id);
            }
        }
        self.declare_phis(s, cfg);
        true
    }

    #[inline(always)]
    fn write(&mut self, place: u32, block: u32, value: Id) {
        let variable = &mut self.variables[place];
        (variable.value, variable.block) = (value, block);
        if variable.exits != NONE && self.links[variable.exits].block == block {
            self.links[variable.exits].value = value;
        } else {
            variable.exits = self.links.add(Link {
                block,
                value,
                next: variable.exits,
            });
        }
    }

    /// The variable's value here, which may be a placeholder for what it has on entering the block.
    #[inline(always)]
    fn read(&mut self, s: &mut Shader, cfg: &Cfg, local: &Local, place: u32, block: u32) -> Id {
        let variable = &mut self.variables[place];
        if variable.block == block {
            return variable.value;
        }
        let is_written_once = local.stores + s.arg_count(local.id) == 2;
        if is_written_once
            && variable.exits != NONE
            && cfg.dominates(self.links[variable.exits].block, block)
        {
            return self.links[variable.exits].value;
        }
        let value = s.push_node(Node {
            ty: local.ty,
            ..Node::EMPTY
        });
        (variable.value, variable.block) = (value, block);
        variable.entries = self.links.add(Link {
            block,
            value,
            next: variable.entries,
        });
        value
    }

    fn rename(&mut self, s: &mut Shader, cfg: &Cfg, survey: &Survey, block: u32) {
        let mut before = cfg.label(block);
        while let id @ 1.. = s.next(before) {
            let node = &s.nodes[id];
            let pointer = match node.effect {
                Effect::Load | Effect::Store => s.arg(id, 0),
                Effect::Debug if matches!(s.arg(id, 1), debug::DECLARE | debug::VALUE) => {
                    s.value(id, debug::SUBJECT)
                }
                _ => id,
            };
            if let Some(place) = survey.places.get(pointer)
                && self.variables[place].is_promoted
            {
                let local = &survey.locals[place];
                match node.effect {
                    Effect::Load if pointer == local.id => {
                        let value = self.read(s, cfg, local, place, block);
                        s.forward(id, value);
                    }
                    Effect::Load => {
                        let whole = self.read(s, cfg, local, place, block);
                        let part;
                        (before, part) =
                            self.extract(s, before, whole, pointer, s.arg_count(pointer));
                        s.nodes[part].location = s.nodes[id].location;
                        s.forward(id, part);
                    }
                    Effect::Store => {
                        let mut value = s.value(id, 1);
                        if pointer != local.id {
                            let whole = self.read(s, cfg, local, place, block);
                            (before, value) = self.insert(s, before, whole, pointer, value);
                        }
                        self.write(place, block, value);
                        before = self.declare(s, before, self.variables[place].declare, value);
                        s.remove(id);
                    }
                    Effect::Debug => {
                        if s.arg(id, 1) == debug::DECLARE && pointer == local.id {
                            // The declaration is needed as a pattern, but must leave the block.
                            self.variables[place].declare = s.copy_node(id);
                            if self.variables[place].exits != NONE {
                                let value = self.read(s, cfg, local, place, block);
                                before = self.declare(s, before, id, value);
                            }
                        }
                        s.remove(id);
                    }
                    // A chain. Its users still read its operands, so it is only unlinked.
                    _ => {
                        s.nodes[before].next = s.next(id);
                        continue;
                    }
                }
            }
            if s.nodes[id].is_removed() {
                s.nodes[before].next = s.next(id)
            } else {
                before = id
            }
        }
    }

    fn declare(&self, s: &mut Shader, before: Id, declare: Id, value: Id) -> Id {
        if declare == 0 {
            return before;
        }
        let id = s.debug_value(declare, value);
        s.link_after(before, id);
        id
    }

    /// Puts in `words` the constant indices that start `chain`, up to operand `end`. Gives the type that they reach.
    fn constant_path(&mut self, s: &Shader, mut ty: Id, chain: Id, end: u32) -> Id {
        for index in (1..end).map_while(|at| s.index_value(s.arg(chain, at))) {
            self.words.push(index);
            ty = s.member_type(ty, index);
        }
        ty
    }

    /// Takes from `whole` what the operands of `chain` before `end` lead to. Gives the last node, and that part.
    fn extract(
        &mut self,
        s: &mut Shader,
        mut before: Id,
        whole: Id,
        chain: Id,
        end: u32,
    ) -> (Id, Id) {
        self.words.clear();
        self.words.push(whole);
        let (ty, mut part) = (self.constant_path(s, s.ty(whole), chain, end), whole);
        if self.words.len() > 1 {
            part = s.make_after(before, Op::CompositeExtract, ty, &self.words);
            before = part;
        }
        if self.words.len() < end as usize {
            part = s.make_after(
                before,
                Op::VectorExtractDynamic,
                s.lane_type(ty),
                &[part, s.arg(chain, end - 1)],
            );
            before = part;
        }
        (before, part)
    }

    /// Puts `value` into `whole` where `chain` leads. Gives the last node, and the new whole.
    fn insert(
        &mut self,
        s: &mut Shader,
        mut before: Id,
        whole: Id,
        chain: Id,
        mut value: Id,
    ) -> (Id, Id) {
        let end = s.arg_count(chain);
        let last = s.arg(chain, end - 1);
        if s.index_value(last).is_none() {
            let (after, vector) = self.extract(s, before, whole, chain, end - 1);
            value = s.make_after(
                after,
                Op::VectorInsertDynamic,
                s.ty(vector),
                &[vector, value, last],
            );
            before = value;
        }
        self.words.clear();
        self.words.extend([value, whole]);
        self.constant_path(s, s.ty(whole), chain, end);
        if self.words.len() > 2 {
            value = s.make_after(before, Op::CompositeInsert, s.ty(whole), &self.words);
            before = value;
        }
        (before, value)
    }

    fn find_frontiers(&mut self, cfg: &Cfg) {
        self.frontiers.reset(cfg.count(), NONE);
        for join in 1..cfg.count() {
            for &from in cfg.predecessors(join) {
                let mut at = from;
                while at != cfg.places[join].idom
                    && (self.frontiers[at] == NONE || self.links[self.frontiers[at]].block != join)
                {
                    self.frontiers[at] = self.links.add(Link {
                        block: join,
                        value: 0,
                        next: self.frontiers[at],
                    });
                    at = cfg.places[at].idom;
                }
            }
        }
    }

    /// Gives each of a variable's placeholders its value.
    fn connect(&mut self, s: &mut Shader, cfg: &Cfg, variable: Variable, local: &Local) {
        self.find_definitions(cfg, variable.exits);
        let mut link = variable.entries;
        while link != NONE {
            let Link {
                block,
                value: placeholder,
                next,
            } = self.links[link];
            let mut found = self.reaching(cfg, block);
            let is_here = found != NONE && self.definitions[found].block == block;
            s.aliases[placeholder] = if is_here && self.definitions[found].is_join {
                self.phi(s, cfg, local, found)
            } else {
                found = if is_here {
                    self.definitions[found].above
                } else {
                    found
                };
                self.value_after(s, cfg, local, found)
            };
            link = next;
        }
        while let Some(found) = self.unfilled.pop() {
            let Definition { block, phi, .. } = self.definitions[found];
            self.words.clear();
            for &from in cfg.predecessors(block) {
                let value = self.value_after(s, cfg, local, self.reaching(cfg, from));
                self.words.extend([value, cfg.label(from)]);
            }
            s.set_args(phi, &self.words);
            if variable.declare != 0 {
                self.declared_phis.push((block, phi, variable.declare));
            }
        }
    }

    fn find_definitions(&mut self, cfg: &Cfg, mut link: u32) {
        if self.frontiers.is_empty() {
            self.find_frontiers(cfg);
        }
        let definition = |block: u32, exit: Id| Definition {
            block,
            enter: cfg.places[block].enter,
            exit,
            is_join: false,
            phi: 0,
            above: NONE,
        };
        self.definitions.clear();
        self.places.clear();
        while link != NONE {
            let Link { block, value, next } = self.links[link];
            self.places
                .set(block, self.definitions.add(definition(block, value)));
            link = next;
        }
        let mut done = 0;
        while done < self.definitions.count() {
            let mut link = self.frontiers[self.definitions[done].block];
            while link != NONE {
                let Link { block, next, .. } = self.links[link];
                if !self.places.has(block) {
                    self.places
                        .set(block, self.definitions.add(definition(block, 0)));
                }
                self.definitions[self.places.get_or(block, 0)].is_join = true;
                link = next;
            }
            done += 1;
        }
        self.definitions
            .sort_unstable_by_key(|definition| definition.enter);
        for at in 1..self.definitions.count() {
            self.definitions[at].above = self.climb(cfg, at - 1, self.definitions[at].block);
        }
    }

    /// The first of `found` and the definitions above it that dominates `block`.
    #[inline(always)]
    fn climb(&self, cfg: &Cfg, mut found: u32, block: u32) -> u32 {
        while found != NONE && !cfg.dominates(self.definitions[found].block, block) {
            found = self.definitions[found].above;
        }
        found
    }

    /// The nearest definition that dominates `block`, which may be its own.
    fn reaching(&self, cfg: &Cfg, block: u32) -> u32 {
        let enter = cfg.places[block].enter;
        let after = self
            .definitions
            .partition_point(|definition| definition.enter <= enter) as u32;
        self.climb(cfg, after.wrapping_sub(1), block)
    }

    fn value_after(&mut self, s: &mut Shader, cfg: &Cfg, local: &Local, found: u32) -> Id {
        match found {
            NONE => s.undef(local.ty),
            _ if self.definitions[found].exit != 0 => self.definitions[found].exit,
            _ => self.phi(s, cfg, local, found),
        }
    }

    fn phi(&mut self, s: &mut Shader, cfg: &Cfg, local: &Local, found: u32) -> Id {
        let definition = &mut self.definitions[found];
        if definition.phi == 0 {
            definition.phi = s.make_after(cfg.label(definition.block), Op::Phi, local.ty, &[]);
            s.nodes[definition.phi].flags |= s.nodes[local.id].flags & flag::RELAXED;
            self.unfilled.push(found);
        }
        definition.phi
    }

    fn declare_phis(&mut self, s: &mut Shader, cfg: &Cfg) {
        self.declared_phis.sort_unstable();
        for group in self.declared_phis.chunk_by(|a, b| a.0 == b.0) {
            let last = s.last_phi(cfg.label(group[0].0));
            group
                .iter()
                .for_each(|&(_, phi, declare)| _ = self.declare(s, last, declare, phi));
        }
        self.declared_phis.clear();
    }
}
