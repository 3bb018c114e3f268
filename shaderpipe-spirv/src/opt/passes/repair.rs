//! Carries values to uses that they can no longer reach directly. Several passes share it.

use std::collections::BTreeSet;

use spirv::{Op, StorageClass};

use crate::opt::analysis::Cfg;
use crate::opt::ir::views::{Access, Phi};
use crate::opt::ir::{Cursor, Form, Func, List, Marks, Position, Shader, Value, flag};
use crate::opt::semantics::Effect;

/// How deep a chain of pointers and handles is computed again.
const MAX_DEPTH: u32 = 64;

/// Whether a value cannot be used in the block at a position.
pub(super) type IsCutOff<'a> = &'a dyn Fn(&Shader, Value, Position) -> bool;

#[derive(Debug, Default)]
pub(in crate::opt) struct Repair {
    /// The variable that holds each spilled value.
    homes: Marks<Value, Value>,
    spilled: List<Value>,
    /// The last copy of each value that was computed again.
    copies: Marks<Value, Value>,
}

struct Walk<'a> {
    s: &'a mut Shader,
    state: &'a mut Repair,
    function: Func,
    is_cut_off: IsCutOff<'a>,
}

impl Repair {
    /// Wherever a value is cut off from its use, spills it to a new variable. Pointers and handles cannot be stored,
    /// so they are computed again.
    pub(super) fn run(&mut self, s: &mut Shader, cfg: &Cfg, function: Func, is_cut_off: IsCutOff) {
        self.homes.clear();
        self.spilled.clear();
        cfg.number_instructions(s);
        let mut walk = Walk {
            s,
            state: self,
            function,
            is_cut_off,
        };
        for position in cfg.positions() {
            walk.block(cfg, position);
        }
        for value in self.spilled.iter() {
            let at = if s.is(value, Op::Phi) {
                Cursor::after_phis(s, cfg.block(s[value].position))
            } else {
                Cursor::after(s, value)
            };
            at.store(s, self.homes.get_or(value, Value::NONE), value);
            s[function].has_spills = true;
        }
    }
}

/// Whether `value` is a load of an image, a sampler or another handle from its descriptor.
#[inline]
pub(super) fn reads_descriptor(s: &Shader, value: Value) -> bool {
    use StorageClass::{TileAttachmentQCOM, TileImageEXT, UniformConstant};
    s.is(value, Op::Load)
        && matches!(
            s.class_of(Access(value).pointer(s)),
            UniformConstant | TileImageEXT | TileAttachmentQCOM
        )
}

impl Walk<'_> {
    fn block(&mut self, cfg: &Cfg, position: Position) {
        let block = cfg.block(position);
        let mut cursor = Cursor::over(block);
        self.state.copies.clear();
        while let Some(inst) = cursor.next(self.s) {
            match self.s[inst].effect {
                Effect::Phi => self.phi(Phi(inst)),
                // It is not worth a variable.
                Effect::Debug
                    if self
                        .s
                        .operands(inst)
                        .any(|value| self.needs_carrying(value, position)) =>
                {
                    self.s.remove(inst)
                }
                _ => self.operands(cursor, inst, position, 0),
            }
        }
        self.operands(Cursor::bottom(block), self.s.terminator(block), position, 0);
    }

    fn phi(&mut self, phi: Phi) {
        for incoming in phi.incoming(self.s) {
            let (value, parent) = (incoming.value(self.s), incoming.parent(self.s));
            if self.needs_carrying(value, self.s.position(parent)) {
                let carried = self.carry(Cursor::bottom(parent), value, self.s.position(parent), 0);
                self.s.set(incoming.0, carried);
                // Those copies are in another block.
                self.state.copies.clear();
            }
        }
    }

    #[inline(always)]
    fn needs_carrying(&self, value: Value, position: Position) -> bool {
        let node = &self.s[value];
        let is_everywhere = node.has(flag::GLOBAL)
            || node.ty.is_none()
            || matches!(
                node.op,
                Op::Variable | Op::UntypedVariableKHR | Op::FunctionParameter | Op::Function
            );
        !is_everywhere && (self.is_cut_off)(self.s, value, position)
    }

    /// Repairs the operands of `user` with instructions at `at`.
    fn operands(&mut self, at: Cursor, user: Value, position: Position, depth: u32) {
        for operand in self.s.uses(user) {
            if self.needs_carrying(self.s.get(operand), position) {
                let carried = self.carry(at, self.s.get(operand), position, depth);
                self.s.set(operand, carried);
            }
        }
    }

    /// Makes `value` again at `at`.
    fn carry(&mut self, at: Cursor, value: Value, position: Position, depth: u32) -> Value {
        if let Some(copy) = self.state.copies.get(value) {
            return copy;
        }
        let ty = self.s.ty(value);
        let carried = if is_repeated(self.s, value) && depth < MAX_DEPTH {
            let copy = self.s.duplicate(value);
            self.operands(at, copy, position, depth + 1);
            at.place(self.s, copy);
            self.state.copies.set(value, copy);
            copy
        } else {
            if !self.state.homes.has(value) {
                self.state
                    .homes
                    .set(value, self.s.make_local(self.function, ty));
                self.state.spilled.push(value);
            }
            let load = at.insert(
                self.s,
                ty,
                Form::Load {
                    pointer: self.state.homes.get_or(value, Value::NONE),
                },
            );
            self.s.inherit(load, value, flag::NON_UNIFORM);
            load
        };
        self.s[carried].position = position;
        carried
    }
}

/// Whether a repair computes `value` again, since no variable may hold it.
fn is_repeated(s: &Shader, value: Value) -> bool {
    let is_unstorable = !s.is_plain_data(s.ty(value)) || s.has(value, flag::STORED_ONLY);
    // Any other memory may hold another handle by now. Where it can hold one at all, so can our variable.
    is_unstorable
        && (matches!(
            s[value].effect,
            Effect::Cheap | Effect::Pure | Effect::Pinned
        ) || reads_descriptor(s, value))
}

/// Whether a repair might meet a value that can be neither put in a variable nor computed again: a loaded one that the
/// module may only store, a pointer or handle from an instruction that we do not know, or one of their kind made from those.
pub(super) fn has_stranded_value(s: &mut Shader, cfg: &Cfg) -> bool {
    if !s.features.has_storage_only && !s.features.has_unknown_handles {
        return false;
    }
    cfg.number_instructions(s);
    let mut stranded = BTreeSet::new();
    for position in cfg.positions() {
        let block = cfg.block(position);
        for inst in s.insts(block).chain([s.terminator(block)]) {
            let mut takes_one = false;
            for value in s.operands(inst).filter(|value| stranded.contains(value)) {
                if s[value].position != position {
                    return true;
                }
                takes_one = true;
            }
            if (takes_one && is_repeated(s, inst))
                || (s.is(inst, Op::Load) && s.has(s.ty(inst), flag::STORAGE_ONLY))
                || s.is_unknown_handle(inst)
            {
                stranded.insert(inst);
            }
        }
    }
    false
}
