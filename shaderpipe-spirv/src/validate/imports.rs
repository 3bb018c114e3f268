//! Imported instruction sets: their revisions, how many operands each instruction takes, and clspv's reflection.

use spirv::{ExecutionModel, Op};

use super::checker::{Checker, home};
use super::fault::Check;
use super::types::Want;
use crate::grammar::{ExtTable, OperandQuantifier};
use crate::module::{Id, Inst};

const CLSPV: &str = "NonSemantic.ClspvReflection.";
/// Sets whose names end in a revision, and the first revision of each.
const REVISED: [(&str, u32); 2] = [(CLSPV, 1), ("NonSemantic.Shader.DebugInfo.", 100)];

impl Checker<'_> {
    pub(super) fn import(&mut self, inst: &Inst) -> Check {
        // The parser lists the imports in the same order, so they are sorted by place.
        let (imports, defs) = (&self.module.imports, &self.module.defs);
        let place = imports.partition_point(|import| (defs[import.0 as usize] as usize) < self.at);
        self.define(inst.id, home::IMPORT, 0, place as u32);
        if !imports[place].1.is_non_semantic() || self.skeleton_only {
            return Ok(());
        }
        let known = self.version >= 6 || self.has_extension("SPV_KHR_non_semantic_info");
        ensure!(
            self,
            known,
            "a non-semantic set needs SPIR-V 1.6 or the extension SPV_KHR_non_semantic_info"
        );
        let name = self.module.string(inst, 0);
        for (stem, first) in REVISED {
            let revision = name.strip_prefix(stem).map(str::parse::<u32>);
            ensure!(
                self,
                revision.is_none_or(|revision| revision.is_ok_and(|revision| revision >= first)),
                "this set's name must end in a revision, {first} or later"
            );
        }
        Ok(())
    }

    /// An instruction of a set that has no rules of its own is in the set's grammar, with as many operands.
    pub(super) fn takes_its_operands(&self, inst: &Inst) -> Check {
        let ops = self.module.operands(inst);
        let Some(table) = self.set_of(inst).and_then(|set| set.table()) else {
            return Ok(());
        };
        let Some(row) = table.get(ops[1]) else {
            return Err(self.fault(format_args!("{} has no instruction {}", table.name, ops[1])));
        };
        let count = |quantifier| {
            row.parameters
                .iter()
                .filter(|one| one.quantifier == quantifier)
                .count()
        };
        let (given, least) = (ops.len() - 2, count(OperandQuantifier::One));
        let fits = given >= least
            && (given <= row.parameters.len() || count(OperandQuantifier::ZeroOrMore) > 0);
        ensure!(self, fits, "{} does not take {given} operands", row.name);
        Ok(())
    }

    /// An instruction of a non-semantic set that `ExtSet` has no name for.
    pub(super) fn other_non_semantic(&self, ops: &[Id]) -> Check {
        let name = self.module.string(self.defined_anywhere(ops[0])?, 0);
        let known = ExtTable::of(&name).and_then(|table| table.get(ops[1]));
        let (Some(revision), Some("Kernel"), &[_, _, function, title, ref rest @ ..]) =
            (name.strip_prefix(CLSPV), known.map(|row| row.name), ops)
        else {
            return Ok(());
        };
        ensure!(
            self,
            self.op_of(title) == Op::String,
            "%{title} must be an OpString"
        );
        let title = self.module.string(self.defined_anywhere(title)?, 0);
        let exists = self.module.entry_points().any(|entry| {
            (entry.model, entry.function) == (ExecutionModel::GLCompute, function)
                && entry.name == title
        });
        ensure!(
            self,
            exists,
            "%{function} must be a compute entry point of this name"
        );
        ensure!(
            self,
            rest.is_empty() || revision.parse().is_ok_and(|revision: u32| revision >= 5),
            "a kernel's further operands need revision 5"
        );
        for (at, &id) in rest.iter().enumerate() {
            let is_number = self.op_of(id) == Op::Constant && self.of(id).fits(Want::UINT32);
            ensure!(
                self,
                if at < 2 {
                    is_number
                } else {
                    self.op_of(id) == Op::String
                },
                "a kernel's further operands are two unsigned 32-bit constants and a string"
            );
        }
        Ok(())
    }
}
