//! Words the crate's errors in the user's own paths, at the user's own lines.

use wesl::{Diagnostic, Error, ImportError, ResolveError};

use super::Sources;
use crate::compile::Message;
use crate::compile::imports::ItemPath;
use crate::compile::packages::Module;
use crate::compile::tokens::{Token, tokens};
use crate::error::did_you_mean;

impl Sources<'_> {
    pub fn explain(&self, fault: Diagnostic<Error>) -> Message {
        let file = fault
            .detail
            .module_path
            .as_ref()
            .and_then(|it| self.indices.get(&it.components).copied());
        let (module, item) = match &*fault.error {
            Error::ResolveError(ResolveError::ModuleNotFound(module, _)) => (module, None),
            Error::ImportError(
                ImportError::MissingDecl(module, item) | ImportError::Private(item, module),
            ) => (module, Some(item.as_str())),
            other => {
                let (file, message) = (
                    file.unwrap_or(0),
                    Message::error(match other {
                        Error::ParseError(fault) => fault.error.to_string(),
                        _ => other.to_string(),
                    }),
                );
                let text = &self.closure.files[file].text;
                let span = fault
                    .detail
                    .span
                    .map(|span| self.written(file, span.range()));
                return match span {
                    Some(span) if is_wildcard(&text.text, span.start) => Message::error("wildcard imports are not supported")
                        .with_note("name the items, as in `import package::lib::{a, b};`, or import the module")
                        .at(file, &text.text, span),
                    Some(span) => message.at(file, &text.text, span),
                    None => Message { file, ..message },
                };
            }
        };
        // The crate does not say which path it was following.
        let leads_there = |from: usize, path: &ItemPath| {
            let (head, rest) = path.module.split_once("::").unwrap_or((&path.module, ""));
            let components: Vec<String> = match self.module(from).follow(&path.module) {
                Some((root, place)) if self.roots.contains(&root) => {
                    self.package_name(root).into_iter().chain(place).collect()
                }
                _ => std::iter::once(self.head(from, head))
                    .chain(rest.split_terminator("::").map(String::from))
                    .collect(),
            };
            components == module.components && item.is_none_or(|item| item == path.item)
        };
        let found = file
            .into_iter()
            .chain(0..self.closure.files.len())
            .find_map(|from| {
                let mut paths = self.closure.files[from].text.imports().paths.iter();
                Some((from, paths.find(|path| leads_there(from, path))?))
            });
        let Some((from, path)) = found else {
            return self
                .path_above_root()
                .unwrap_or_else(|| Message::error(fault.error.to_string()));
        };
        let message = match item {
            None => self.missing_module(from, path),
            Some(_) if matches!(*fault.error, Error::ImportError(ImportError::Private(..))) => {
                Message::error(format!(
                    "`{}` imports `{}` without `@publish`",
                    path.module, path.item
                ))
            }
            Some(item) => self.missing_item(
                self.indices.get(&module.components).copied(),
                &path.module,
                item,
            ),
        };
        message.at(from, &self.closure.files[from].text.text, path.span.clone())
    }

    fn path_above_root(&self) -> Option<Message> {
        self.closure
            .files
            .iter()
            .enumerate()
            .find_map(|(from, file)| {
                let steps = |path: &ItemPath| {
                    path.module
                        .split("::")
                        .take_while(|&it| it == "super")
                        .count()
                };
                let mut paths = file.text.imports().paths.iter();
                let path = paths.find(|path| steps(path) > self.module(from).path.len())?;
                let message = Message::error(format!(
                    "`{}` leads above the root of its package",
                    path.module
                ));
                let message = message.with_note(
                    "`super::` is the folder of this file; name another package in `packages`",
                );
                Some(message.at(from, &file.text.text, path.span.clone()))
            })
    }

    fn missing_module(&self, from: usize, path: &ItemPath) -> Message {
        let Some((_, place)) = self.module(from).follow(&path.module) else {
            let head = path.module.split("::").next().unwrap_or_default();
            return Message::error(format!("unknown package `{head}`")).with_note(format!(
                "give its folder in the settings: `packages = {{ {head} = \"FOLDER\" }}`"
            ));
        };
        let package = self.module(from).package.clone();
        let names = Module {
            package,
            path: place,
        }
        .file_names()
        .join(" or ");
        Message::error(format!("cannot find the module `{}`", path.module))
            .with_note(format!("its package has no {names}"))
    }

    fn missing_item(&self, file: Option<usize>, module: &str, item: &str) -> Message {
        let Some(file) = file else {
            return Message::error(format!("`{module}::{item}` has no value"))
                .with_note(format!("give `{item}` one in `defines` or `variants`"));
        };
        let text = &self.closure.files[file].text.text;
        let words = tokens(text);
        let declares = |pair: &&[Token]| {
            matches!(
                pair[0].text,
                "fn" | "struct" | "alias" | "const" | "override" | "var" | ">"
            )
        };
        let mut names = words.windows(2).filter(declares).map(|pair| pair[1].text);
        let hint = did_you_mean(item, names.clone().filter(|name| *name != item));
        let message = format!("the module `{module}` has no `{item}`");
        match names.any(|name| name == item) {
            true => Message::error(message)
                .with_note("it is declared under an `@if` that `defines` leaves off"),
            false => Message::error(message + &hint),
        }
    }
}

fn is_wildcard(text: &str, at: usize) -> bool {
    text.split_at_checked(at)
        .is_some_and(|(before, rest)| rest.starts_with('*') && before.trim_end().ends_with("::"))
}
