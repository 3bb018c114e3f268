//! Finds the sizes that rest on an override with no value. Only a pipeline settles those, so no limit holds them.

use std::collections::{HashMap, HashSet};

use super::outline::{Outline, Role};
use super::overrides::Values;
use super::text;
use crate::compile::tokens::text_at;

#[derive(Default)]
pub(super) struct Unsettled<'a> {
    /// Each such override, and each declaration that leads to one.
    names: HashSet<&'a str>,
    /// For each kernel, the axes of its workgroup that do.
    axes: HashMap<&'a str, [bool; 3]>,
}

impl<'a> Unsettled<'a> {
    pub fn of(outline: &Outline<'a>, values: &Values) -> Self {
        let unset = values.0.iter().filter(|it| it.is_unset());
        let unset: HashSet<&str> = unset.map(|it| it.name.as_str()).collect();
        let (items, tokens, mut found) = (&outline.items, &outline.tokens, Self::default());
        if unset.is_empty() {
            return found;
        }
        let (mut users, mut waiting) = (vec![Vec::new(); items.len()], Vec::new());
        for (at, item) in items.iter().enumerate() {
            outline.uses(item).for_each(|used| users[used].push(at));
            waiting.extend(unset.contains(item.name).then_some(at));
        }
        while let Some(at) = waiting.pop() {
            found.names.insert(items[at].name);
            waiting.append(&mut users[at]);
        }
        let is_open = |at: usize| matches!(outline.roles[at], Role::Global(it) if found.names.contains(items[it].name));
        for item in items {
            let mut attributes = item.tokens.start..item.keyword_at;
            let is_size =
                |&at: &usize| tokens[at].text == "@" && text_at(tokens, at + 1) == "workgroup_size";
            if let Some(at) = attributes.find(is_size) {
                let sizes = text::arguments(tokens, at + 2);
                let axes =
                    [0, 1, 2].map(|axis| sizes.get(axis).is_some_and(|it| it.clone().any(is_open)));
                found.axes.insert(item.name, axes);
            }
        }
        found
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub fn axes_of(&self, kernel: &str) -> [bool; 3] {
        self.axes.get(kernel).copied().unwrap_or_default()
    }
}
