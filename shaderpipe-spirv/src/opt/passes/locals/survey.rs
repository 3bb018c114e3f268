//! How a function uses each of its variables.

use spirv::{Op, StorageClass};

use crate::grammar::Effect;
use crate::module::Id;
use crate::opt::ir::{Cfg, Marks, Node, Shader, Table, flag};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Local {
    pub id: Id,
    /// The type that it holds.
    pub ty: Id,
    /// Something other than a load, a store or an access chain takes its address.
    pub escapes: bool,
    pub has_chain: bool,
    /// Some chain's first index is not a constant in range.
    pub has_dynamic_member: bool,
    /// Some chain has such an index anywhere but at a vector's components.
    pub has_dynamic_index: bool,
    pub has_whole_access: bool,
    pub has_partial_store: bool,
    pub has_aggregate_load: bool,
    pub stores: u32,
    /// The last store met, and its block.
    pub store: Id,
    pub store_block: u32,
    /// Some use may come before that store.
    pub has_early_use: bool,
}

#[derive(Debug, Default)]
pub(super) struct Survey {
    pub locals: Table<Local>,
    /// For each variable and each chain into one, the variable's place in `locals`.
    pub places: Marks,
    words: Vec<u32>,
}

impl Survey {
    /// Surveys a function, and makes each chain into a variable start at the variable itself.
    pub fn take(&mut self, s: &mut Shader, cfg: &Cfg, function: u32) {
        self.places.clear();
        self.locals.clear();
        let mut ids = std::mem::take(&mut s.functions[function].locals);
        ids.retain(|&id| !s.nodes[id].is_removed());
        for &id in ids.iter().filter(|&&id| matches!(s.op(id), Op::Variable)) {
            let local = Local {
                id,
                ty: s.pointee(id),
                escapes: s.has(id, flag::VOLATILE),
                ..Local::default()
            };
            self.places.set(id, self.locals.add(local));
        }
        for &id in &ids {
            self.escape_operands(s, id, 0);
        }
        s.functions[function].locals = ids;

        for block in 0..cfg.count() {
            let label = cfg.label(block);
            let mut id = s.next(label);
            while id != 0 {
                let Node {
                    op, effect, next, ..
                } = s.nodes[id];
                match (effect, op) {
                    (Effect::Load | Effect::Store, _) => self.access(s, cfg, id, block),
                    (_, Op::AccessChain | Op::InBoundsAccessChain) => self.chain(s, cfg, id, block),
                    (_, Op::CopyObject) if self.places.has(s.value(id, 0)) => {
                        s.replace(id, s.value(id, 0))
                    }
                    // Its operands may not have been met yet.
                    (Effect::Phi, _)
                        if s.is_logical_pointer(s.ty(id))
                            && s.class_of(id) == StorageClass::Function as u32 =>
                    {
                        self.locals
                            .iter_mut()
                            .for_each(|local| local.escapes = true);
                    }
                    (
                        _,
                        Op::Select | Op::Bitcast | Op::CompositeConstruct | Op::CompositeInsert,
                    ) => self.escape_operands(s, id, 0),
                    (Effect::Cheap | Effect::Debug | Effect::Phi, _) => {}
                    _ => self.escape_operands(s, id, 0),
                }
                id = next;
            }
            if matches!(s.op(s.terminator(label)), Op::ReturnValue) {
                self.escape_operands(s, s.terminator(label), 0);
            }
        }
    }

    #[inline(always)]
    fn escape_operands(&mut self, s: &Shader, id: Id, mut at: u32) {
        let node = &s.nodes[id];
        while at < node.len as u32 {
            if node.ids.has(at as usize)
                && let Some(place) = self.places.get(s.value(id, at))
            {
                self.locals[place].escapes = true;
            }
            at += 1;
        }
    }

    #[inline(always)]
    fn access(&mut self, s: &mut Shader, cfg: &Cfg, id: Id, block: u32) {
        let (pointer, is_store) = (s.value(id, 0), matches!(s.op(id), Op::Store));
        s.set_arg(id, 0, pointer);
        if is_store && let Some(place) = self.places.get(s.value(id, 1)) {
            self.locals[place].escapes = true;
        }
        let Some(place) = self.places.get(pointer) else {
            return;
        };
        let local = &mut self.locals[place];
        local.has_whole_access |= pointer == local.id;
        if is_store {
            // Only a relaxed rule lets these differ.
            local.escapes |= s.ty(s.value(id, 1)) != s.pointee(pointer);
            local.has_partial_store |= pointer != local.id;
            (local.stores, local.store, local.store_block) = (local.stores + 1, id, block);
        } else {
            local.has_aggregate_load |= s.is_aggregate(s.ty(id));
            local.has_early_use |= local.stores == 0 || !cfg.dominates(local.store_block, block);
        }
    }

    fn chain(&mut self, s: &mut Shader, cfg: &Cfg, id: Id, block: u32) {
        let base = s.value(id, 0);
        let Some(place) = self.places.get(base) else {
            return;
        };
        if s.arg_count(id) == 1 {
            return s.replace(id, base);
        }
        s.resolve_args(id);
        let local = &mut self.locals[place];
        if base != local.id {
            self.words.clear();
            self.words.extend_from_slice(s.args(base));
            self.words.extend_from_slice(&s.args(id)[1..]);
            s.rewrite(id, Op::AccessChain, &self.words);
        }
        self.places.set(id, place);
        local.has_chain = true;
        local.has_early_use |= local.stores == 0 || !cfg.dominates(local.store_block, block);
        let mut ty = local.ty;
        for at in 1..s.arg_count(id) {
            let (index, count) = (s.index_value(s.arg(id, at)), s.member_count(ty));
            if !matches!((index, count), (Some(index), Some(count)) if index < count) {
                local.has_dynamic_member |= at == 1;
                local.has_dynamic_index |= !s.is_vector(ty) || s.has(s.arg(id, at), flag::CONSTANT);
            }
            ty = s.member_type(ty, index.unwrap_or(0));
        }
    }
}
