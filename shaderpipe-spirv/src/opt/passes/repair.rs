//! Carries values to uses that they can no longer reach directly.

use spirv::{Op, StorageClass};

use crate::grammar::Effect;
use crate::module::Id;
use crate::opt::ir::{Cfg, Marks, Node, Shader, flag};

/// How deep a chain of pointers and handles is computed again.
const MAX_DEPTH: u32 = 64;

#[derive(Debug, Default)]
pub(in crate::opt) struct Repairer {
    /// The variable that holds each carried value.
    homes: Marks,
    carried: Vec<Id>,
}

struct Repair<'a> {
    s: &'a mut Shader,
    state: &'a mut Repairer,
    function: u32,
    is_cut_off: &'a dyn Fn(&Shader, Id, u32) -> bool,
}

impl Repairer {
    /// Wherever `is_cut_off(value, block of its use)`, sends the value through a new variable. Pointers and handles
    /// cannot be stored, so they are computed again. Says whether it made any variable.
    pub fn run(
        &mut self,
        s: &mut Shader,
        cfg: &Cfg,
        function: u32,
        is_cut_off: &dyn Fn(&Shader, Id, u32) -> bool,
    ) -> bool {
        self.homes.clear();
        self.carried.clear();
        for block in 0..cfg.count() {
            let mut id = s.next(cfg.label(block));
            while id != 0 {
                s.nodes[id].block = block;
                id = s.next(id);
            }
        }
        let mut repair = Repair {
            s,
            state: self,
            function,
            is_cut_off,
        };
        for block in 0..cfg.count() {
            repair.block(cfg, block);
        }
        for &value in &self.carried {
            let is_phi = matches!(s.op(value), Op::Phi);
            let before = if is_phi {
                s.last_phi(cfg.label(s.nodes[value].block))
            } else {
                value
            };
            s.make_after(before, Op::Store, 0, &[self.homes.get_or(value, 0), value]);
        }
        !self.carried.is_empty()
    }

    /// An `OpSampledImage` may only be used in its own block, which inlining can split.
    pub fn localize_sampled_images(&mut self, s: &mut Shader, cfg: &Cfg, function: u32) {
        let is_elsewhere = |s: &Shader, mut value: Id, block: u32| {
            let is_away = s.nodes[value].block != block;
            while matches!(s.op(value), Op::CopyObject) {
                value = s.value(value, 0);
            }
            is_away && matches!(s.op(value), Op::SampledImage)
        };
        self.run(s, cfg, function, &is_elsewhere);
    }
}

impl Repair<'_> {
    fn block(&mut self, cfg: &Cfg, block: u32) {
        let label = cfg.label(block);
        let mut before = label;
        while let id @ 1.. = self.s.next(before) {
            match self.s.nodes[id].effect {
                Effect::Phi => self.phi(id),
                // It is not worth a variable.
                Effect::Debug
                    if (2..self.s.arg_count(id)).any(|at| self.needs_carrying(id, at, block)) =>
                {
                    self.s.remove(id)
                }
                _ => _ = self.operands(before, id, block, 0),
            }
            before = id;
        }
        self.operands(before, self.s.terminator(label), block, 0);
    }

    fn phi(&mut self, phi: Id) {
        for at in (0..self.s.arg_count(phi)).step_by(2) {
            let parent = self.s.value(phi, at + 1);
            let block = self.s.block(parent).position;
            if self.needs_carrying(phi, at, block) {
                let value = self.carry(self.s.last_node(parent), self.s.value(phi, at), block, 0);
                self.s.set_arg(phi, at, value);
            }
        }
    }

    #[inline(always)]
    fn needs_carrying(&self, user: Id, at: u32, block: u32) -> bool {
        if !self.s.nodes[user].ids.has(at as usize) {
            return false;
        }
        let value = self.s.value(user, at);
        let Node { op, ty, flags, .. } = self.s.nodes[value];
        let is_everywhere = flags & flag::GLOBAL != 0
            || ty == 0
            || matches!(
                op,
                Op::Variable | Op::UntypedVariableKHR | Op::FunctionParameter | Op::Function
            );
        !is_everywhere && (self.is_cut_off)(self.s, value, block)
    }

    /// Repairs the operands of `user` with instructions after `before`. Gives the last of those.
    fn operands(&mut self, mut before: Id, user: Id, block: u32, depth: u32) -> Id {
        for at in 0..self.s.arg_count(user) {
            if self.needs_carrying(user, at, block) {
                before = self.carry(before, self.s.value(user, at), block, depth);
                self.s.set_arg(user, at, before);
            }
        }
        before
    }

    /// Makes `value` again after `before`, and gives the last node made, which is that value.
    fn carry(&mut self, before: Id, value: Id, block: u32, depth: u32) -> Id {
        let Node {
            ty, effect, flags, ..
        } = self.s.nodes[value];
        let is_handle = self.s.has(ty, flag::OPAQUE) || self.s.is_logical_pointer(ty);
        // Any other memory may hold another handle by now. Where it can hold one at all, so can our variable.
        let reads_descriptor = matches!(self.s.op(value), Op::Load)
            && self.s.class_of(self.s.value(value, 0)) == StorageClass::UniformConstant as u32;
        let can_repeat =
            matches!(effect, Effect::Cheap | Effect::Pure | Effect::Pinned) || reads_descriptor;
        let is_narrowed = self.s.has(ty, flag::STORAGE_ONLY);
        let carried = if (is_handle || is_narrowed) && can_repeat && depth < MAX_DEPTH {
            let copy = self.s.copy_node(value);
            let before = self.operands(before, copy, block, depth + 1);
            self.s.link_after(before, copy);
            copy
        } else {
            if !self.state.homes.has(value) {
                self.state
                    .homes
                    .set(value, self.s.make_local(self.function, ty));
                self.state.carried.push(value);
            }
            let load =
                self.s
                    .make_after(before, Op::Load, ty, &[self.state.homes.get_or(value, 0)]);
            self.s.nodes[load].flags |= flags & flag::NON_UNIFORM;
            load
        };
        self.s.nodes[carried].block = block;
        carried
    }
}

/// Whether a repair might meet a loaded value that the module may only store, which no variable can carry.
pub(in crate::opt) fn has_narrow_value_across_blocks(s: &mut Shader, function: u32) -> bool {
    let (mut block, mut found) = (0, false);
    if !s.features.has_storage_only {
        return false;
    }
    s.each_node(function, |s, id| {
        s.nodes[id].block = block;
        let node = &s.nodes[id];
        for value in (0..node.len as u32)
            .filter(|&at| node.ids.has(at as usize))
            .map(|at| s.value(id, at))
        {
            found |= matches!(s.op(value), Op::Load)
                && s.has(s.ty(value), flag::STORAGE_ONLY)
                && s.nodes[value].block != block;
        }
        block += crate::module::is_terminator(node.op) as u32;
    });
    found
}
