//! Finds a table's wrappers in a module, and what stands in the way of removing them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use spirv::{Decoration, LinkageType, Op};

use super::WrapperMode;
use super::table::{Row, Table};
use crate::binary;
use crate::edit::{Editor, Id, refused};
use crate::error::Result;

#[derive(Clone, Copy)]
pub(super) struct Wrapper<'a> {
    pub row: &'a Row,
    pub id: Id,
}

#[derive(Default)]
pub(super) struct Survey<'a> {
    /// What each function calls, once for each call.
    pub calls: BTreeMap<Id, Vec<Id>>,
    pub names: HashMap<Id, String>,
    /// The operands of each function's `LinkageAttributes`.
    pub linkage: HashMap<Id, Vec<u32>>,
    entry_points: BTreeSet<Id>,
    pub found: Vec<Wrapper<'a>>,
    pub missing: Vec<&'a Row>,
    /// Rows whose name several functions have.
    pub ambiguous: Vec<&'a Row>,
    /// The functions that are called by wrappers of exactly one call, with those wrappers.
    pub callees: BTreeMap<Id, Vec<Wrapper<'a>>>,
}

impl<'a> Survey<'a> {
    pub fn of(editor: &Editor, table: &'a Table) -> Result<Self> {
        let mut survey = Self::default();
        let (mut by_name, mut by_export) =
            (HashMap::<_, Vec<Id>>::new(), HashMap::<_, Vec<Id>>::new());
        for function in editor.functions() {
            let calls = editor
                .body(function)?
                .filter(|(_, inst)| inst.is(Op::FunctionCall));
            survey
                .calls
                .insert(function, calls.map(|(_, inst)| inst.operands[0]).collect());
            if let Some(name) = editor.name(function) {
                by_name.entry(name.clone()).or_default().push(function);
                survey.names.insert(function, name);
            }
            if let Some(linkage) = editor.decoration(function, Decoration::LinkageAttributes) {
                if !is_import(linkage) {
                    by_export
                        .entry(binary::read_string(linkage).0)
                        .or_default()
                        .push(function);
                }
                survey.linkage.insert(function, linkage.to_vec());
            }
        }
        survey.entry_points = editor
            .entry_points()
            .iter()
            .map(|entry| entry.function)
            .collect();
        for row in &table.rows {
            let [named, exported] = [&by_name, &by_export]
                .map(|map| map.get(&row.wrapper).map_or(&[][..], Vec::as_slice));
            match (named, exported) {
                (&[id], _) | (_, &[id]) => survey.add(Wrapper { row, id }),
                ([], []) if row.may_be_header() => {}
                ([], []) => survey.missing.push(row),
                _ => survey.ambiguous.push(row),
            }
        }
        match survey.rows() {
            0 => Err(refused("the table has a header, but lists no wrappers")),
            _ => Ok(survey),
        }
    }

    fn add(&mut self, wrapper: Wrapper<'a>) {
        self.found.push(wrapper);
        if let [callee] = self.calls[&wrapper.id][..] {
            self.callees.entry(callee).or_default().push(wrapper);
        }
    }

    /// How many wrappers the table lists.
    pub fn rows(&self) -> usize {
        self.found.len() + self.missing.len() + self.ambiguous.len()
    }

    /// A function's name, or else its id.
    pub fn shown(&self, function: Id) -> String {
        self.names
            .get(&function)
            .filter(|name| !name.is_empty())
            .cloned()
            .unwrap_or_else(|| format!("%{function}"))
    }

    /// The wrappers that some function calls, with those functions.
    pub fn still_called(&self) -> Vec<(Wrapper<'a>, Vec<String>)> {
        let mut callers = HashMap::<Id, BTreeSet<Id>>::new();
        for (&caller, callees) in &self.calls {
            callees
                .iter()
                .for_each(|&callee| _ = callers.entry(callee).or_default().insert(caller));
        }
        let named = |ids: &BTreeSet<Id>| ids.iter().map(|&id| self.shown(id)).collect();
        self.found
            .iter()
            .filter_map(|wrapper| Some((*wrapper, named(callers.get(&wrapper.id)?))))
            .collect()
    }

    /// Every reason not to edit.
    pub fn refusals(&self, mode: WrapperMode) -> Vec<String> {
        let mut all = Vec::from_iter(
            self.missing
                .iter()
                .map(|row| format!("{row} is missing: no function has that name or export")),
        );
        all.extend(
            self.ambiguous
                .iter()
                .map(|row| format!("{row} is the name of several functions")),
        );
        for Wrapper { row, id } in &self.found {
            match self.calls[id].len() {
                0 => all.push(format!(
                    "{row} makes no call; was it inlined? Compile the library without optimization"
                )),
                1 => {}
                count => all.push(format!("{row} makes {count} calls, not one")),
            }
            all.extend(
                self.entry_points
                    .contains(id)
                    .then(|| format!("{row} is an entry point")),
            );
        }
        for (wrapper, callers) in self.still_called() {
            all.push(format!(
                "{} is still called by `{}`",
                wrapper.row,
                callers.join("`, `")
            ));
        }
        for (&callee, wrappers) in &self.callees {
            let rows = || {
                Vec::from_iter(wrappers.iter().map(|wrapper| wrapper.row.to_string())).join(" and ")
            };
            let conflict = |what: &str, names: BTreeSet<String>| {
                let (count, names) = (names.len(), Vec::from_iter(names).join("`, `"));
                (count > 1).then(|| {
                    format!(
                        "{} would leave `{}` with {count} {what}: `{names}`",
                        rows(),
                        self.shown(callee)
                    )
                })
            };
            all.extend(conflict(
                "names",
                wrappers
                    .iter()
                    .map(|wrapper| wrapper.row.source.clone())
                    .collect(),
            ));
            if mode == WrapperMode::Export {
                let linked = wrappers
                    .iter()
                    .map(|wrapper| wrapper.id)
                    .chain([callee])
                    .filter_map(|id| self.linkage.get(&id));
                match self.linkage.get(&callee) {
                    Some(linkage) if is_import(linkage) => all.push(format!(
                        "{} would export `{}`, which is an import",
                        rows(),
                        self.shown(callee)
                    )),
                    _ => all.extend(conflict(
                        "exports",
                        linked
                            .map(|linkage| binary::read_string(linkage).0)
                            .collect(),
                    )),
                }
            }
        }
        all
    }
}

fn is_import(linkage: &[u32]) -> bool {
    linkage.last() == Some(&(LinkageType::Import as u32))
}
