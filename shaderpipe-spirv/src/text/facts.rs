//! What earlier instructions say about how later ones are spelled.
//!
//! `ModuleInfo` cannot serve here: the assembler asks before there is a module, and the disassembler shows modules that
//! do not parse.

use std::collections::HashMap;

use spirv::Op;

use super::number::NumberType;
use super::words::Parts;
use crate::binary;
use crate::grammar::{Context, ExtSet, ExtTable};
use crate::module::Id;

/// An imported instruction set.
#[derive(Clone, Copy, Default)]
pub(super) struct Import {
    pub set: Option<ExtSet>,
    pub table: Option<&'static ExtTable>,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    is_defined: bool,
    number: Option<NumberType>,
}

#[derive(Default)]
pub(super) struct Facts {
    entries: Vec<Entry>,
    imports: HashMap<Id, Import>,
}

impl Facts {
    pub fn observe(&mut self, inst: &Parts) {
        if inst.id == 0 || self.is_defined(inst.id) {
            return;
        }
        let number = match (inst.info.op, inst.operands) {
            (op @ (Op::TypeInt | Op::TypeFloat), operands) => NumberType::declared(op, operands),
            (Op::ExtInstImport, name) => {
                self.imports
                    .insert(inst.id, import(&binary::read_string(name).0));
                None
            }
            _ => self.number(inst.ty),
        };
        if self.entries.len() <= inst.id as usize {
            self.entries.resize(inst.id as usize + 1, Entry::default());
        }
        self.entries[inst.id as usize] = Entry {
            is_defined: true,
            number,
        };
    }

    pub fn is_defined(&self, id: Id) -> bool {
        self.entries
            .get(id as usize)
            .is_some_and(|entry| entry.is_defined)
    }

    /// The scalar type that `id` is, or has.
    pub fn number(&self, id: Id) -> Option<NumberType> {
        self.entries.get(id as usize)?.number
    }

    /// The type of the literals in a constant or a switch.
    pub fn literal_type(&self, op: Op, ty: Id, operands: &[u32]) -> Option<NumberType> {
        self.number(if op == Op::Switch {
            *operands.first()?
        } else {
            ty
        })
    }

    pub fn import(&self, id: Id) -> Import {
        self.imports.get(&id).copied().unwrap_or_default()
    }

    pub fn context(&self, inst: &Parts) -> Context {
        match (inst.info.op, inst.operands.first()) {
            (Op::Switch, Some(&selector)) => Context {
                wide_selector: self.number(selector).is_some_and(|ty| ty.words() == 2),
                set: None,
            },
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, Some(&set)) => Context {
                wide_selector: false,
                set: self.import(set).set,
            },
            _ => Context::default(),
        }
    }
}

fn import(name: &str) -> Import {
    Import {
        set: ExtSet::from_name(name),
        table: ExtTable::of(name),
    }
}
