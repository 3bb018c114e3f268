//! Turns an edited module back into words.

use std::collections::{HashMap, HashSet};

use spirv::{Op, StorageClass};

use super::list::Section;
use super::{Editor, Id, Instruction, Place, refused};
use crate::binary;
use crate::error::Result;
use crate::grammar::ExtSet;
use crate::module::Module;

/// The number of `DebugInfoNone` in every set of debug instructions.
const DEBUG_INFO_NONE: u32 = 0;

impl Editor {
    /// The edited module. This fails if an id is used but not defined, or if blocks and functions are not well
    /// nested. It does not validate: a build does that next.
    pub fn into_words(mut self) -> Result<Vec<u32>> {
        let orphans = self
            .list
            .all()
            .filter(|(_, inst)| inst.annotated().is_some_and(|id| self.find(id).is_none()));
        self.remove_all(orphans.map(|(place, _)| place).collect());
        self.detach_debug_info()?;
        let references = self.references()?;
        self.complete_interfaces(&references)?;
        let mut words = self.header.to_vec();
        self.list.all().for_each(|(_, inst)| inst.write(&mut words));
        let parsed = Module::parse(words)
            .map_err(|error| refused(format!("after the edit, {}", error.message())))?;
        Ok(parsed.words)
    }

    /// Where debug information describes a function or a variable that is gone, has it describe nothing.
    fn detach_debug_info(&mut self) -> Result<()> {
        let is_debug_set = |id: Id| {
            self.definition(id)
                .and_then(|set| ExtSet::from_name(&set.string(0)))
                .is_some_and(ExtSet::is_debug_info)
        };
        let mut stale = Vec::new();
        for (place, inst) in self.list.in_section(Section::Declarations) {
            if inst.is(Op::ExtInst) && is_debug_set(inst.operands[0]) {
                let mut gone = self.id_operands(inst)?;
                gone.retain(|&at| self.find(inst.operands[at]).is_none());
                stale.extend((!gone.is_empty()).then(|| (place, inst.clone(), gone)));
            }
        }
        for (place, mut inst, gone) in stale {
            let none = Instruction::new(Op::ExtInst, [inst.operands[0], DEBUG_INFO_NONE])
                .with_type(inst.ty);
            let id = self.new_id();
            self.insert(place, none.with_result(id))?;
            gone.into_iter().for_each(|at| inst.operands[at] = id);
            self.list.replace(place, inst);
        }
        Ok(())
    }

    /// Checks that every id is defined, and gives the functions and global variables that each function names.
    fn references(&self) -> Result<HashMap<Id, Vec<Id>>> {
        let (mut references, mut function) = (HashMap::<Id, Vec<Id>>::new(), None);
        for (_, inst) in self.list.all() {
            function = if inst.is(Op::Function) {
                inst.result()
            } else {
                function.filter(|_| !inst.is(Op::FunctionEnd))
            };
            let operands = self
                .id_operands(inst)?
                .into_iter()
                .filter(|&at| at < 2 || !inst.is(Op::EntryPoint));
            for id in operands
                .map(|at| inst.operands[at])
                .chain(inst.result_type())
            {
                let Some(used) = self.definition(id) else {
                    let shown = |id: Id| {
                        self.name(id)
                            .map_or_else(|| format!("%{id}"), |name| format!("`{name}`"))
                    };
                    let within = function
                        .map(|function| format!(" in function {}", shown(function)))
                        .unwrap_or_default();
                    return Err(refused(format!(
                        "Op{}{within} uses %{id}, which nothing defines",
                        inst.info().name
                    )));
                };
                if let Some(function) =
                    function.filter(|_| used.is(Op::Function) || global_class(used).is_some())
                {
                    references.entry(function).or_default().push(id);
                }
            }
        }
        Ok(references)
    }

    /// Has each entry point list the variables that it uses, and none that is gone.
    fn complete_interfaces(&mut self, references: &HashMap<Id, Vec<Id>>) -> Result<()> {
        let entries = self
            .list
            .in_section(Section::EntryPoints)
            .filter(|(_, inst)| inst.is(Op::EntryPoint));
        let entries: Vec<(Place, Instruction)> =
            entries.map(|(place, inst)| (place, inst.clone())).collect();
        let stage_classes = [StorageClass::Input as u32, StorageClass::Output as u32];
        for (place, mut entry) in entries {
            let mut interface = entry
                .operands
                .split_off(2 + binary::string_words(&entry.operands[2..]));
            interface.retain(|&id| self.find(id).is_some());
            let (mut seen, mut pending) = (
                interface.iter().copied().collect::<HashSet<_>>(),
                vec![entry.operands[1]],
            );
            while let Some(function) = pending.pop() {
                for &id in references
                    .get(&function)
                    .into_iter()
                    .flatten()
                    .filter(|&&id| seen.insert(id))
                {
                    match self.definition(id).and_then(global_class) {
                        Some(class)
                            if self.version() >= (1, 4) || stage_classes.contains(&class) =>
                        {
                            interface.push(id)
                        }
                        Some(_) => {}
                        None => pending.push(id),
                    }
                }
            }
            self.replace(place, entry.with_operands(interface))?;
        }
        Ok(())
    }
}

/// The storage class, if this is a global variable.
fn global_class(inst: &Instruction) -> Option<u32> {
    let is_variable = inst.is(Op::Variable) || inst.is(Op::UntypedVariableKHR);
    inst.operands
        .first()
        .copied()
        .filter(|&class| is_variable && class != StorageClass::Function as u32)
}
