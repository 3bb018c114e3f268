//! Prints the linked declarations under the names that the user wrote, wherever those are free.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use wesl::syntax::TranslationUnit;

use super::{MARK, Sources, spelling};
use crate::compile::imports::Command;
use crate::compile::settings::is_identifier;
use crate::compile::wgsl::linked::{Linked, Part};
use crate::compile::wgsl::outline::{Item, Outline, Role};
use crate::compile::wgsl::text;

impl<'a> Sources<'a> {
    /// The item's name and its file, which is none for a define.
    fn unmangle(name: &str) -> Option<(&str, Option<usize>)> {
        name.rsplit_once(MARK)
            .map(|(item, file)| (item, file.parse().ok()))
    }

    pub fn print(&self, unit: TranslationUnit) -> Linked<'a> {
        let mut seen = HashSet::new();
        let directives = unit.global_directives.iter().map(|it| format!("{it}\n"));
        let mut mangled: String = directives.filter(|it| seen.insert(it.clone())).collect();
        let mut starts = Vec::new();
        for declaration in &unit.global_declarations {
            starts.push((mangled.len(), declaration.span().range()));
            mangled += &spelling::restore(&format!("{}\n\n", declaration.node()));
        }
        let outline = Outline::of(&mangled);
        let (names, text, new_starts) = self.restore_names(&outline);
        let mut linked = Linked {
            text,
            closure: self.closure,
            parts: Vec::new(),
            is_reprinted: true,
            written_names: HashMap::new(),
        };
        for ((old, start), name) in outline.items.iter().zip(new_starts).zip(&names) {
            let declared = starts
                .partition_point(|it| it.0 <= outline.span(old).start)
                .checked_sub(1);
            let (item, file) = Self::unmangle(old.name).unwrap_or((name, None));
            let (file, span) = match (file, declared) {
                (Some(file), Some(at)) => (file, self.written(file, starts[at].1.clone())),
                _ => self.find_unnamed(&outline, old, declared.map(|at| starts[at].1.clone())),
            };
            linked.parts.push(Part { start, file, span });
            if item != name {
                linked.written_names.insert(name.clone(), item.to_owned());
            }
        }
        linked
    }

    /// The file and span of a directive or a `const_assert`, which has no name to carry its file.
    fn find_unnamed(
        &self,
        outline: &Outline,
        item: &Item,
        span: Option<Range<usize>>,
    ) -> (usize, Range<usize>) {
        let first_argument = outline.tokens[item.keyword_at + 1].text;
        let in_file = |file: usize| {
            let text = &self.closure.files[file].text;
            let starts_so = |span: &Range<usize>| {
                text.text
                    .get(span.clone())
                    .is_some_and(|it| it.contains(item.keyword))
            };
            let found = match &span {
                Some(span) => Some(self.written(file, span.clone())).filter(|span| {
                    starts_so(span)
                        && text.text[span.clone()].starts_with(['c', '@'])
                        && item.name.is_empty()
                }),
                None => {
                    let hoisted = text
                        .imports()
                        .commands
                        .iter()
                        .filter(|it| matches!(it.1, Command::Hoist));
                    hoisted
                        .map(|it| it.0.clone())
                        .find(|it| text.text[it.clone()].contains(first_argument))
                }
            };
            Some((file, found?))
        };
        (0..self.closure.files.len())
            .find_map(in_file)
            .unwrap_or((0, 0..0))
    }

    /// Each item's final name, the text with those names, and where each item starts in it.
    fn restore_names(&self, outline: &Outline) -> (Vec<String>, String, Vec<usize>) {
        let mut captured = HashSet::new();
        loop {
            let names = self.choose_names(outline, &captured);
            let words = || outline.tokens.iter().zip(&outline.roles);
            let renames = words().filter_map(|(token, role)| match role {
                Role::Global(item) => Some((token.span(), &names[*item])),
                _ => None,
            });
            let text = text::replace(outline.text, renames);
            // An item that was imported under another name may now be hidden by a local that has its own.
            let (count, renamed) = (captured.len(), Outline::of(&text));
            for ((_, old), &new) in words().zip(&renamed.roles) {
                if let (Role::Global(item), Role::Local) = (*old, new) {
                    captured.insert((item, names[item].clone()));
                }
            }
            if captured.len() == count {
                let starts = renamed
                    .items
                    .iter()
                    .map(|it| renamed.span(it).start)
                    .collect();
                return (names, text, starts);
            }
        }
    }

    /// For each item, the name that the user wrote if nothing else needs it, and else that with its module's.
    fn choose_names(&self, outline: &Outline, captured: &HashSet<(usize, String)>) -> Vec<String> {
        let predeclared = outline
            .tokens
            .iter()
            .zip(&outline.roles)
            .filter(|it| *it.1 == Role::Predeclared);
        let mut taken: HashSet<Cow<str>> = predeclared.map(|it| it.0.text.into()).collect();
        let mut order: Vec<usize> = (0..outline.items.len()).collect();
        order.sort_by_key(|&at| !outline.is_interface(&outline.items[at]));
        let mut names: Vec<String> = outline
            .items
            .iter()
            .map(|item| item.name.to_owned())
            .collect();
        for at in order {
            let Some((item, file)) = Self::unmangle(outline.items[at].name) else {
                continue;
            };
            let module = file
                .filter(|&file| file > 0)
                .and_then(|file| self.module(file).path.last());
            let qualified = module
                .map(|module| format!("{module}_{item}"))
                .filter(|it| is_identifier(it));
            let is_free = |name: &String| {
                !taken.contains(name.as_str()) && !captured.contains(&(at, name.clone()))
            };
            if let Some(name) = std::iter::once(item.to_owned())
                .chain(qualified)
                .find(is_free)
            {
                taken.insert(Cow::Owned(name.clone()));
                names[at] = name;
            }
        }
        names
    }
}
