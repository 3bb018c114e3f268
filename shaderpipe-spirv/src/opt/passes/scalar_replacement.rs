//! Scalar replacement: a struct or array that is only indexed by constants becomes one variable for each member.

use spirv::Op;

use super::{Context, FunctionPass, Outcome, Pass};
use crate::opt::analysis::{Local, User};
use crate::opt::fold;
use crate::opt::ir::debug::Debug;
use crate::opt::ir::views::{Access, Chain, Store, Variable};
use crate::opt::ir::{Cursor, Form, Func, List, Shader, Span, Value, flag};
use crate::opt::plan::DEFAULT_SPLIT_LIMIT;

/// The most members of an aggregate that is split although it is never copied whole, so that only the members in
/// use cost anything. No setting goes past it.
const MAX_MEMBERS: u32 = 16_384;
/// The most phi operands that the members of one aggregate may need in one block.
const MAX_PHI_OPERANDS: u32 = 65_536;

#[derive(Debug, Default)]
pub(super) struct ScalarReplacement {
    /// For each of `VariableUses::locals`, where its pieces start, if it is split.
    starts: List<Option<u32>>,
    /// Each member's variable, or `NONE` until it is needed.
    pieces: List<Value>,
    parts: List<Value>,
    /// What `VariableUses::users` was, while it is made anew.
    users: List<User>,
}

/// A variable that is being split.
#[derive(Clone, Copy)]
struct Split {
    function: Func,
    local: Local,
    start: u32,
}

impl FunctionPass for ScalarReplacement {
    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome {
        let mut changed = false;
        cx.variables.refresh(&mut cx.s, &cx.cfg, function);
        while self.split_one_level(cx, function) {
            // The pieces' debug instructions are made out of order.
            if cx.s.features.has_debug_info {
                cx.variables.forget();
                cx.variables.refresh(&mut cx.s, &cx.cfg, function);
            }
            changed = true;
        }
        Outcome::again_if(changed)
    }
}

fn is_illegal(cx: &Context, local: &Local) -> bool {
    cx.runs(Pass::Legalize) && cx.s.has(local.ty, flag::OPAQUE)
}

/// Takes what splitting `local` adds from the budget, if there is enough. `widest_join` is found once it is needed.
fn pay_for(cx: &mut Context, local: &Local, widest_join: &mut Option<u32>) -> bool {
    let members = cx.s.member_count(local.ty).unwrap_or(0);
    let edges = *widest_join.get_or_insert_with(|| {
        let edges = |position| cx.cfg.predecessors(position).len();
        cx.cfg.positions().map(edges).max().unwrap_or(0)
    });
    let cost = members.saturating_mul(local.whole_accesses);
    let fits = cost <= cx.splitting_budget && members.saturating_mul(edges) <= MAX_PHI_OPERANDS;
    if fits {
        cx.splitting_budget -= cost;
    }
    fits
}

fn is_worth_splitting(cx: &Context, local: &Local) -> bool {
    let s = &cx.s;
    if local.escapes
        || s[local.variable].is_removed()
        || local.has_dynamic_member
        || !s.is_aggregate(local.ty)
        || s.has(local.ty, flag::STORAGE_ONLY)
    {
        return false;
    }
    let has_known_start = Variable(local.variable)
        .initializer(s)
        .is_none_or(|start| s.has(start, flag::CONSTANT));
    let is_illegal = is_illegal(cx, local);
    // One that is only ever written whole makes a single SSA value, which takes fewer phis.
    let is_needed = local.has_partial_store || local.has_dynamic_index || !cx.runs(Pass::Mem2Reg);
    let default = if local.whole_accesses > 0 && !is_illegal {
        DEFAULT_SPLIT_LIMIT
    } else {
        MAX_MEMBERS
    };
    let limit = cx.split_limit.unwrap_or(default).min(MAX_MEMBERS);
    has_known_start
        && (is_illegal || (is_needed && !local.has_mistyped_store))
        && s.member_count(local.ty)
            .is_some_and(|count| (1..=limit).contains(&count))
}

impl ScalarReplacement {
    /// Says whether there was any aggregate to split.
    fn split_one_level(&mut self, cx: &mut Context, function: Func) -> bool {
        self.starts.clear();
        self.pieces.clear();
        let mut widest_join = None;
        for place in cx.variables.locals.keys() {
            let (start, local) = (self.pieces.len(), cx.variables.locals[place]);
            let splits = is_worth_splitting(cx, &local)
                && (is_illegal(cx, &local) || pay_for(cx, &local, &mut widest_join));
            self.starts.push(if splits { Some(start) } else { None });
            if splits {
                self.pieces.grow_to(
                    start + cx.s.member_count(local.ty).unwrap_or(0),
                    Value::NONE,
                );
            }
        }
        if self.pieces.is_empty() {
            return false;
        }
        let mut declares = Vec::new();
        std::mem::swap(&mut self.users, &mut cx.variables.users);
        cx.variables.users.clear();
        for at in self.users.keys() {
            let user = self.users[at];
            let Some(start) = self.starts[user.place] else {
                cx.variables.users.push(user);
                continue;
            };
            let (local, inst) = (cx.variables.locals[user.place], user.inst);
            let split = Split {
                function,
                local,
                start,
            };
            if cx.s[inst].is_debug() {
                if Debug(inst).subject(&cx.s) == Some(local.variable) {
                    declares.push((inst, split));
                }
            } else if cx.s[inst].is_chain() || Access(inst).pointer(&cx.s) == local.variable {
                self.rewrite_use(cx, split, user);
            } else {
                cx.variables
                    .add_use(&mut cx.s, &cx.cfg, inst, user.position);
            }
        }
        let Context { s, variables, .. } = cx;
        for (declare, split) in declares {
            self.declare_pieces(s, split, declare);
        }
        for place in self
            .starts
            .keys()
            .filter(|&place| self.starts[place].is_some())
        {
            s.remove(variables.locals[place].variable);
        }
        true
    }

    fn piece(
        &mut self,
        Context { s, variables, .. }: &mut Context,
        Split {
            function,
            local,
            start,
        }: Split,
        index: u32,
    ) -> Value {
        if self.pieces[start + index].is_none() {
            let piece = s.make_local(function, s.member_type(local.ty, index));
            s.inherit(piece, local.variable, flag::RELAXED);
            let initializer = Variable(local.variable)
                .initializer(s)
                .and_then(|whole| fold::part(s, whole, index));
            Variable(piece).set_initializer(s, initializer);
            variables.add(s, piece);
            self.pieces[start + index] = piece;
        }
        self.pieces[start + index]
    }

    fn rewrite_use(&mut self, cx: &mut Context, split: Split, User { inst, position, .. }: User) {
        if cx.s[inst].is_chain() {
            let indices = Chain(inst).indices(&cx.s);
            let piece = self.piece(
                cx,
                split,
                cx.s.index_value(cx.s.get(indices.at(0))).unwrap_or(0),
            );
            if indices.len() == 1 {
                return cx.s.replace(inst, piece);
            }
            Chain(inst).skip_index(&mut cx.s, piece);
            return cx.variables.add_use(&mut cx.s, &cx.cfg, inst, position);
        }
        let (is_load, at) = (cx.s.is(inst, Op::Load), Cursor::before(inst));
        self.parts.clear();
        for index in Span::new(0, cx.s.member_count(split.local.ty).unwrap_or(0)) {
            let (pointer, s) = (self.piece(cx, split, index), &mut cx.s);
            let part = if is_load {
                at.insert(s, s.pointee(pointer), Form::Load { pointer })
            } else {
                let composite = Store(inst).object(s);
                at.insert(
                    s,
                    s.member_type(s.ty(composite), index),
                    Form::Extract {
                        composite,
                        path: &[index],
                    },
                )
            };
            s[part].location = s[inst].location;
            self.parts.push(part);
            let access = if is_load {
                part
            } else {
                at.store(s, pointer, part)
            };
            cx.variables.add_use(s, &cx.cfg, access, position);
        }
        if is_load {
            cx.s.rewrite(inst, Form::Construct(self.parts.as_slice()))
        } else {
            cx.s.remove(inst)
        }
    }

    /// Tells the debugger which part of the source's variable each piece is.
    fn declare_pieces(&self, s: &mut Shader, split: Split, declare: Value) {
        for index in (0..s.member_count(split.local.ty).unwrap_or(0)).rev() {
            if let Some(piece) = self.pieces[split.start + index].expand()
                && let Some(copy) = Debug(declare).with_piece(s, piece, index)
            {
                Cursor::after(s, declare).place(s, copy);
            }
        }
        s.remove(declare);
    }
}
