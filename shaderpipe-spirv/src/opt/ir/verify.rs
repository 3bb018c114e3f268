//! Checks what must hold of a function between any two passes.

use std::collections::{BTreeMap, BTreeSet};

use spirv::Op;

use super::print::{instruction, operand};
use super::views::{Access, Call, Composite, Conditional, Phi, Select, Unary};
use super::{Block, Func, Position, Shader, Value, flag};
use crate::opt::analysis::Cfg;

/// Gives the first broken rule. `checks_types` is off for code that is not legal yet.
pub(in crate::opt) fn verify(
    s: &mut Shader,
    function: Func,
    checks_types: bool,
) -> Result<(), String> {
    if s[function].entry.is_none() {
        return Ok(());
    }
    // The analysis numbers the blocks, perhaps not as the one that the passes are using did.
    let positions: Vec<_> = s[function]
        .order
        .iter()
        .map(|block| (block, s.position(block)))
        .collect();
    let outcome = verify_afresh(s, function, checks_types);
    positions
        .into_iter()
        .for_each(|(block, position)| s.set_position(block, position));
    outcome
}

fn verify_afresh(s: &mut Shader, function: Func, checks_types: bool) -> Result<(), String> {
    let mut cfg = Cfg::default();
    if !cfg.is_reducible(s, function) {
        return if s.features.structured {
            Err("a cycle has more than one entry".into())
        } else {
            Ok(())
        };
    }
    let mut verifier = Verifier {
        s,
        cfg: &cfg,
        function,
        places: BTreeMap::new(),
    };
    let reachable = || {
        cfg.positions()
            .filter(|&position| cfg[position].is_reachable)
    };
    reachable().try_for_each(|position| verifier.links(position))?;
    for position in reachable() {
        let block = cfg.block(position);
        for inst in verifier
            .s
            .insts(block)
            .chain([verifier.s.terminator(block)])
        {
            let types = if checks_types {
                verifier.types(inst)
            } else {
                Ok(())
            };
            verifier
                .operands(inst, position)
                .and(types)
                .map_err(|fault| {
                    format!(
                        "`{}` in block{} {fault}",
                        instruction(verifier.s, inst),
                        block.0
                    )
                })?;
        }
    }
    Ok(())
}

struct Verifier<'a> {
    s: &'a Shader,
    cfg: &'a Cfg,
    function: Func,
    /// Each value's block, and its place there. Parameters and variables come first in the entry block.
    places: BTreeMap<Value, (Position, usize)>,
}

fn require(holds: bool, fault: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.into()) }
}

impl Verifier<'_> {
    fn links(&mut self, position: Position) -> Result<(), String> {
        let (s, block) = (self.s, self.cfg.block(position));
        let check = |holds: bool, fault: &str| require(holds, &format!("block{} {fault}", block.0));
        if position == Position::ENTRY {
            let found = &s[self.function];
            self.places.extend(
                found
                    .parameters
                    .iter()
                    .chain(found.locals.iter())
                    .map(|id| (id, (position, 0))),
            );
        }
        check(
            s.block(block).function == self.function,
            "belongs to another function",
        )?;
        let terminator = &s[s.terminator(block)];
        check(
            crate::module::is_terminator(terminator.op)
                || terminator.opcode == crate::grammar::newer_opcode::ABORT,
            "has no terminator",
        )?;
        let (label, mut is_past_phis) = (Value(block.0), false);
        let mut last = label;
        for place in 1.. {
            let inst = s[last].next;
            check(
                inst.is_some() && s[inst].previous == last,
                "has a broken link",
            )?;
            if inst == label {
                self.places.insert(s.terminator(block), (position, place));
                break;
            }
            check(
                !s[inst].is_removed(),
                "holds an instruction that was removed",
            )?;
            check(
                self.places.insert(inst, (position, place)).is_none(),
                "shares an instruction with another",
            )?;
            check(
                !(is_past_phis && s.is(inst, Op::Phi)),
                "has a phi after another instruction",
            )?;
            (last, is_past_phis) = (
                inst,
                !s.is(inst, Op::Phi) && (is_past_phis || !s[inst].is_debug()),
            );
        }
        Ok(())
    }

    fn operands(&self, inst: Value, position: Position) -> Result<(), String> {
        let s = self.s;
        // What a debug instruction names may be gone. The writer sees to that. The other may name what follows.
        if s[inst].is_debug() || s.is(inst, Op::ExtInstWithForwardRefsKHR) {
            return Ok(());
        }
        if !s.is(inst, Op::Phi) {
            return s
                .operands(inst)
                .try_for_each(|value| self.reaches(value, self.places[&inst]));
        }
        let predecessors: BTreeSet<Block> = self
            .cfg
            .predecessors(position)
            .map(|from| self.cfg.block(from))
            .collect();
        let mut parents = BTreeSet::new();
        for (value, parent) in Phi(inst).pairs(s) {
            require(parents.insert(parent), "names a block twice")?;
            if predecessors.contains(&parent) {
                self.reaches(value, (s.position(parent), usize::MAX))?;
            } else {
                require(
                    s[self.function].is_stale,
                    "names a block that is no predecessor",
                )?;
            }
        }
        require(
            parents.is_superset(&predecessors),
            "lacks a value for a predecessor",
        )
    }

    fn reaches(&self, value: Value, (position, place): (Position, usize)) -> Result<(), String> {
        let node = &self.s[value];
        let fault = match self.places.get(&value) {
            _ if node.is_removed() => "which was removed",
            _ if node.has(flag::GLOBAL) || node.ty.is_none() || node.is(Op::Function) => {
                return Ok(());
            }
            None => "which is not in this function",
            Some(&(from, at))
                if if from == position {
                    at < place
                } else {
                    self.cfg.dominates(from, position)
                } =>
            {
                return Ok(());
            }
            Some(_) => "which does not dominate it",
        };
        Err(format!("uses {}, {fault}", operand(self.s, value)))
    }

    fn types(&self, inst: Value) -> Result<(), String> {
        let (s, ty) = (self.s, self.s.ty(inst));
        let agrees = match s.op(inst) {
            Op::Phi => Phi(inst)
                .pairs(s)
                .all(|(value, _)| s.ty(value) == ty || s[self.function].is_stale),
            Op::Select => s.ty(Select(inst).yes(s)) == ty && s.ty(Select(inst).no(s)) == ty,
            Op::CopyObject => s.ty(Unary(inst).operand(s)) == ty,
            Op::Load if s.is_typed_pointer(Access(inst).pointer(s)) => {
                s.pointee(Access(inst).pointer(s)) == ty
            }
            Op::CompositeConstruct if s.is_aggregate(ty) => Composite(inst)
                .parts(s)
                .values(s)
                .zip(0..)
                .all(|(part, at)| s.ty(part) == s.member_type(ty, at)),
            Op::BranchConditional => s.is(s.ty(Conditional(inst).condition(s)), Op::TypeBool),
            Op::ReturnValue => s.ty(Unary(inst).operand(s)) == s.return_type(self.function),
            Op::FunctionCall => {
                let parameters = s[Call(inst).callee(s)]
                    .parameters
                    .iter()
                    .map(|parameter| s.ty(parameter));
                Call(inst)
                    .arguments(s)
                    .values(s)
                    .map(|argument| s.ty(argument))
                    .eq(parameters)
            }
            _ => true,
        };
        require(agrees, "has an operand of the wrong type")
    }
}

#[cfg(test)]
mod tests;
