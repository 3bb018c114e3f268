//! Pairs the entry points and the exported functions.

use spirv::{Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

use super::{Pairing, Side, acts_unread, enumerant, find_missing, gap, is_internal};
use crate::binary;
use crate::grammar::OperandKind;
use crate::module::{Id, Inst};
use crate::prove::Gap;
use crate::prove::declarations::mark;
use crate::prove::terms::{Kind, NONE, POINTER, Term, Terms};
use crate::table::{List, Span};

/// A function that the outside can call.
#[derive(Clone, Copy)]
pub struct Root {
    /// Words that start with its name.
    name: Term,
    /// `None` for an exported function.
    pub model: Option<ExecutionModel>,
    pub functions: [Id; 2],
}

impl Root {
    pub fn name(&self, terms: &Terms) -> String {
        binary::read_string(&terms.spelling(self.name)).0
    }
}

/// An `OpEntryPoint`, taken apart.
struct Entry<'a> {
    model: u32,
    function: Id,
    name: Term,
    interface: &'a [Id],
}

fn entry<'a>(terms: &mut Terms, (module, _): Side<'a>, at: u32) -> Entry<'a> {
    let operands = module.operands(&module.insts[at as usize]);
    let (name, interface) = operands[2..].split_at(binary::string_words(&operands[2..]));
    Entry {
        model: operands[0],
        function: operands[1],
        name: terms.words(name),
        interface,
    }
}

fn unpaired() -> Gap {
    let detail = "the modules have different entry points or exported functions";
    gap("different interface", detail.into())
}

/// Lists the execution modes of `function`, with its workgroup size however that is given.
fn list_modes(terms: &mut Terms, (module, declared): Side, function: Id, modes: &mut List<Term>) {
    const SIZE: u32 = ExecutionMode::LocalSize as u32;
    modes.clear();
    let size = match declared.workgroup_size {
        0 => NONE,
        id => declared.known(terms, id),
    };
    let has_size = size != NONE && terms.ty(size) != POINTER;
    if has_size {
        let lanes = [
            terms.part(size, 0).0,
            terms.part(size, 1).0,
            terms.part(size, 2).0,
        ];
        modes.push(terms.words(&[SIZE, lanes[0], lanes[1], lanes[2]]));
    }
    terms.spend(declared.modes.len() as usize / 8);
    for at in declared.modes.iter() {
        let inst: &Inst = &module.insts[at as usize];
        let words = module.operands(inst);
        let is_size = words[1] == SIZE || words[1] == ExecutionMode::LocalSizeId as u32;
        if words[0] != function || (is_size && has_size) {
            continue;
        }
        let mark = terms.mark();
        terms.push(Term(if is_size { SIZE } else { words[1] }));
        for at in Span::new(2, words.len() as u32) {
            let operand = match words[at as usize] {
                id if matches!(inst.op, Op::ExecutionModeId) => declared.known(terms, id),
                width if is_size => terms.integer(width),
                word => Term(word),
            };
            terms.push(operand);
        }
        modes.push(terms.finish(Kind::Words, 0, NONE, mark));
    }
}

/// The name and linkage type of each function that is exported.
fn exports(terms: &mut Terms, (module, declared): Side) -> Vec<(Term, Id)> {
    let defined = module.functions.iter().filter(|it| !it.blocks.is_empty());
    let linkage = |id: Id| declared.find(module, id, Decoration::LinkageAttributes);
    let mut exports: Vec<_> = defined
        .filter_map(|function| Some((terms.words(linkage(function.id)?), function.id)))
        .collect();
    exports.sort_unstable();
    exports
}

impl Pairing {
    /// Fills `roots`. The variables must have been paired.
    pub fn pair_roots(
        &mut self,
        terms: &mut Terms,
        [old, new]: [Side; 2],
        may_drop: bool,
    ) -> Result<(), Gap> {
        self.roots.clear();
        self.taken.clear();
        if old.1.entry_points.len() != new.1.entry_points.len() {
            return Err(unpaired());
        }
        for number in old.1.entry_points.keys() {
            let before = entry(terms, old, old.1.entry_points[number]);
            let (count, mut found) = (new.1.entry_points.len(), None);
            for step in Span::new(0, count) {
                let other = (number + step) % count;
                let now = entry(terms, new, new.1.entry_points[other]);
                if now.model == before.model && now.name == before.name && !self.taken.has(other) {
                    self.taken.set(other, 0);
                    found = Some(now);
                    break;
                }
            }
            let (Some(now), Some(model)) = (found, ExecutionModel::from_u32(before.model)) else {
                return Err(unpaired());
            };
            let root = Root {
                name: before.name,
                model: Some(model),
                functions: [before.function, now.function],
            };
            if let Err(gap) = self.compare_entries(terms, [old, new], [&before, &now], may_drop) {
                return Err(Gap {
                    entry: Some(root.name(terms)),
                    ..gap
                });
            }
            self.roots.push(root);
            if terms.has_failed() {
                return Ok(());
            }
        }
        if (old.1.all_marks | new.1.all_marks) & mark::LINKED == 0 {
            return Ok(());
        }
        let (before, now) = (exports(terms, old), exports(terms, new));
        if !before.iter().map(|it| it.0).eq(now.iter().map(|it| it.0)) {
            return Err(unpaired());
        }
        for (before, now) in before.iter().zip(&now) {
            self.roots.push(Root {
                name: before.0,
                model: None,
                functions: [before.1, now.1],
            });
        }
        Ok(())
    }

    fn compare_entries(
        &mut self,
        terms: &mut Terms,
        sides: [Side; 2],
        entries: [&Entry; 2],
        may_drop: bool,
    ) -> Result<(), Gap> {
        let Self {
            globals,
            sets: [before, now],
            seen,
            ..
        } = self;
        list_modes(terms, sides[0], entries[0].function, before);
        list_modes(terms, sides[1], entries[1].function, now);
        let lost = find_missing(seen, [now, before], |_| true);
        if let Some(mode) = lost.or(find_missing(seen, [before, now], |_| true)) {
            let name = enumerant(OperandKind::ExecutionMode, terms.arg(mode, 0).0);
            return Err(gap(
                "different execution modes",
                format!("the execution mode {name} differs"),
            ));
        }
        for (listed, side) in [(&mut *before, 0), (&mut *now, 1)] {
            listed.clear();
            for at in Span::new(0, entries[side].interface.len() as u32) {
                listed.push(sides[side].1.term(entries[side].interface[at as usize]));
            }
        }
        let global = |pointer: Term| &globals[terms.tag(pointer)];
        let is_staged = |it: Term| {
            matches!(
                global(it).class,
                Some(StorageClass::Input | StorageClass::Output)
            )
        };
        let is_needed =
            |it: Term| is_staged(it) && (!may_drop || acts_unread(sides[0], global(it).ids[0]));
        let added = find_missing(seen, [before, now], |it| !is_internal(global(it)));
        let detail = match added.or(find_missing(seen, [now, before], is_needed)) {
            Some(variable) if is_staged(variable) => {
                "the entry point lists other inputs or outputs"
            }
            Some(_) => "only the new entry point lists a resource",
            None => return Ok(()),
        };
        Err(gap("different interface", detail.into()))
    }
}
