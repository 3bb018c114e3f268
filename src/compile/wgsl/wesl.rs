//! Links WESL through the `wesl` crate, which sees only the files that were read for the cache key.
//!
//! The crate takes one module for two if they are reached through different packages. So it is shown a single package,
//! with each real one as a module `p0`, `p1` and so on, and the first word of every path is respelled to match.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use wesl::syntax::{PathOrigin, TranslationUnit};
use wesl::{CompileOptions, Diagnostic, Error, ImportError, ModulePath, ResolveError};

use super::linked::{Linked, Part};
use super::outline::{Outline, Role};
use super::text;
use crate::compile::imports::{Command, ItemPath};
use crate::compile::includes::Closure;
use crate::compile::packages::Module;
use crate::compile::settings::is_identifier;
use crate::compile::tokens::tokens;
use crate::compile::{Message, Value};
use crate::error::did_you_mean;

/// The package whose items are the defines.
const CONSTANTS: &str = "constants";
/// Between an item's name and its file's index, until `restore_names` has run.
const MARK: &str = "__in";

struct Sources<'a> {
    closure: &'a Closure,
    /// Each package's root.
    roots: Vec<&'a Path>,
    /// Each file's index, by the path that the crate knows it by.
    indices: HashMap<Vec<String>, usize>,
    /// The text of the package `constants`.
    constants: String,
}

pub(super) fn link<'a>(
    closure: &'a Closure,
    defines: &[(String, Value)],
) -> Result<Linked<'a>, Message> {
    // The crate's lexer passes over a `#`.
    for (index, file) in closure.files.iter().enumerate() {
        let mut commands = file.text.imports().commands.iter();
        if let Some((span, _)) = commands.find(|it| !matches!(it.1, Command::Hoist)) {
            let note = "in place of naga_oil's, write `import package::a::b;` and `@if(NAME)`";
            let message = Message::error("WESL has no `#` directives").with_note(note);
            return Err(message.at(index, &file.text.text, span.clone()));
        }
    }
    let sources = Sources::new(closure, defines);
    let is_on = |value: &Value| !matches!(value.to_string().as_str(), "false" | "0");
    let root = Outline::of(&closure.files[0].text.text);
    let kept = root
        .items
        .iter()
        .filter(|it| it.keyword == "const" || root.is_interface(it));
    let mut options = CompileOptions {
        keep: Some(kept.map(|item| item.name.to_owned()).collect()),
        // Or a name that an imported module lacks would find the shader's own.
        mangle_root: true,
        // naga validates, and knows built-in functions that are newer than the crate.
        validate: false,
        ..CompileOptions::default()
    };
    let flags = defines
        .iter()
        .map(|(name, value)| (name.clone(), is_on(value).into()));
    options.features.flags.extend(flags);
    let root = ModulePath::new(PathOrigin::Absolute, sources.path_of(0));
    let compiled = wesl::compile(&root, &sources, &sources, &options);
    Ok(sources.print(
        compiled
            .map_err(|error| sources.explain(error.into()))?
            .syntax,
    ))
}

impl<'a> Sources<'a> {
    fn new(closure: &'a Closure, defines: &[(String, Value)]) -> Self {
        // A define that is meant for another language may be no expression in this one.
        let declarations = defines
            .iter()
            .map(|(name, value)| format!("const {name} = {value};\n"));
        let mut sources = Self {
            closure,
            roots: Vec::new(),
            indices: HashMap::new(),
            constants: declarations
                .filter(|it| it.parse::<TranslationUnit>().is_ok())
                .collect(),
        };
        for file in 0..closure.files.len() {
            let root = sources.module(file).package.root.as_path();
            if !sources.roots.contains(&root) {
                sources.roots.push(root);
            }
            sources.indices.entry(sources.path_of(file)).or_insert(file);
        }
        sources
    }

    fn module(&self, file: usize) -> &'a Module {
        self.closure.files[file]
            .module
            .as_ref()
            .expect("each file of a WESL source has a module")
    }

    fn package_name(&self, root: &Path) -> Option<String> {
        Some(format!(
            "p{}",
            self.roots.iter().position(|known| *known == root)?
        ))
    }

    fn path_of(&self, file: usize) -> Vec<String> {
        let module = self.module(file);
        self.package_name(&module.package.root)
            .into_iter()
            .chain(module.path.clone())
            .collect()
    }

    /// What the first word of a path in this file becomes.
    fn head(&self, file: usize, word: &str) -> String {
        match self.module(file).package.root_of(word) {
            None if word == CONSTANTS => CONSTANTS.into(),
            root => root
                .and_then(|root| self.package_name(root))
                .unwrap_or(format!("no_{word}")),
        }
    }

    fn respellings(&self, file: usize) -> impl Iterator<Item = (Range<usize>, String)> {
        let text = &self.closure.files[file].text;
        text.imports().heads.iter().map(move |head| {
            let new = match &text.text[head.span.clone()] {
                "" => " package::".into(),
                word if head.is_listed => self.head(file, word),
                word => format!("package::{}", self.head(file, word)),
            };
            (head.span.clone(), new)
        })
    }

    /// A span of the respelled text, in the written one.
    fn written(&self, file: usize, span: Range<usize>) -> Range<usize> {
        let back = |mut offset: usize| {
            for (old, new) in self.respellings(file) {
                if old.start < offset {
                    offset = (offset + old.len())
                        .saturating_sub(new.len())
                        .max(old.start);
                }
            }
            offset
        };
        back(span.start)..back(span.end)
    }

    /// The item's name and its file, which is none for a define.
    fn unmangle(name: &str) -> Option<(&str, Option<usize>)> {
        name.rsplit_once(MARK)
            .map(|(item, file)| (item, file.parse().ok()))
    }

    fn print(&self, unit: TranslationUnit) -> Linked<'a> {
        let mut seen = HashSet::new();
        let directives = unit.global_directives.iter().map(|it| format!("{it}\n"));
        let mut mangled: String = directives.filter(|it| seen.insert(it.clone())).collect();
        let mut starts = Vec::new();
        for declaration in &unit.global_declarations {
            starts.push((mangled.len(), declaration.span().range()));
            mangled += &format!("{}\n\n", declaration.node());
        }
        let outline = Outline::of(&mangled);
        let names = self.restore_names(&outline);
        let renames = outline
            .tokens
            .iter()
            .zip(&outline.roles)
            .filter_map(|(token, role)| match role {
                Role::Global(item) => Some((token.span(), &names[*item])),
                _ => None,
            });
        let mut linked = Linked {
            text: text::replace(&mangled, renames),
            closure: self.closure,
            parts: Vec::new(),
            is_reprinted: true,
            written_names: HashMap::new(),
        };
        let renamed = Outline::of(&linked.text);
        for ((old, new), name) in outline.items.iter().zip(&renamed.items).zip(&names) {
            let declared = starts
                .partition_point(|it| it.0 <= outline.span(old).start)
                .checked_sub(1);
            let (item, file) = Self::unmangle(old.name).unwrap_or((name, None));
            let (file, span) = match (file, declared) {
                (Some(file), Some(at)) => (file, self.written(file, starts[at].1.clone())),
                _ => self.find_unnamed(&outline, old, declared.map(|at| starts[at].1.clone())),
            };
            let start = renamed.span(new).start;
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
        item: &super::outline::Item,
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

    /// For each item, the name that the user wrote if nothing else needs it, and else that with its module's.
    fn restore_names(&self, outline: &Outline) -> Vec<String> {
        let mut taken = HashSet::new();
        // For each item, the functions that mention it, and for each function its local names.
        let mut users = vec![Vec::new(); outline.items.len()];
        let mut locals = vec![HashSet::new(); outline.items.len()];
        for (index, item) in outline.items.iter().enumerate() {
            for at in item.tokens.clone() {
                let word = outline.tokens[at].text;
                match outline.roles[at] {
                    Role::Predeclared => _ = taken.insert(Cow::Borrowed(word)),
                    Role::Local => _ = locals[index].insert(word),
                    Role::Global(used) if used != index => users[used].push(index),
                    _ => {}
                }
            }
        }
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
                !taken.contains(name.as_str())
                    && !users[at]
                        .iter()
                        .any(|&it| locals[it].contains(name.as_str()))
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

    fn explain(&self, fault: Diagnostic<Error>) -> Message {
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
            return Message::error(fault.error.to_string());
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
        let outline = Outline::of(text);
        let names = outline.items.iter().map(|item| item.name);
        let hint = did_you_mean(item, names.filter(|name| !name.is_empty() && *name != item));
        let message = format!("the module `{module}` has no `{item}`");
        match outline.items.iter().any(|it| it.name == item)
            && tokens(text).iter().any(|it| it.text == "if")
        {
            true => Message::error(message)
                .with_note("it is declared under an `@if` that `defines` leaves off"),
            false => Message::error(message + &hint),
        }
    }
}

impl wesl::Resolver for Sources<'_> {
    fn resolve_source<'a>(&'a self, path: &ModulePath) -> Result<Cow<'a, str>, ResolveError> {
        match self.indices.get(&path.components) {
            Some(&file) => Ok(text::replace(
                &self.closure.files[file].text.text,
                self.respellings(file),
            )
            .into()),
            None if path.components == [CONSTANTS] => Ok(Cow::Borrowed(&self.constants)),
            None => Err(ResolveError::ModuleNotFound(
                path.clone(),
                "no such file".into(),
            )),
        }
    }
}

impl wesl::Mangler for Sources<'_> {
    fn mangle(&self, path: &ModulePath, item: &str) -> String {
        match self.indices.get(&path.components) {
            Some(file) => format!("{item}{MARK}{file}"),
            None => format!("{item}{MARK}_defines"),
        }
    }
}
