//! Links WESL through the `wesl` crate, which sees only the files that were read for the cache key.
//!
//! The crate takes one module for two if they are reached through different packages. So it is shown a single package,
//! with each real one as a module `p0`, `p1` and so on, and the first word of every path is respelled to match.

mod blocks;
mod faults;
mod names;
mod spelling;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use wesl::syntax::{PathOrigin, TranslationUnit};
use wesl::{CompileOptions, ModulePath, ResolveError};

use super::linked::Linked;
use super::outline::Outline;
use super::text;
use crate::compile::imports::Command;
use crate::compile::includes::Closure;
use crate::compile::packages::Module;
use crate::compile::{Message, Value};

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
    /// The defines that `@if` takes for true.
    flags: HashSet<String>,
    /// For each file, how the crate's text differs from the user's.
    edits: Vec<OnceCell<Edits>>,
}

type Edits = Vec<(Range<usize>, String)>;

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
    let root = sources.text(0);
    let root = Outline::of(&root);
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
    let flags = sources.flags.iter().map(|name| (name.clone(), true.into()));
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
            .map(|(name, value)| format!("const {name} = {value};\n"))
            .map(|text| text::replace(&text, spelling::disguises(&text)));
        let is_on =
            |define: &&(String, Value)| !matches!(define.1.to_string().as_str(), "false" | "0");
        let mut sources = Self {
            flags: defines
                .iter()
                .filter(is_on)
                .map(|it| it.0.clone())
                .collect(),
            edits: vec![OnceCell::new(); closure.files.len()],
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

    fn edits(&self, file: usize) -> &Edits {
        self.edits[file].get_or_init(|| {
            let text = &self.closure.files[file].text;
            let mut edits =
                blocks::flatten(&text.text, &|name| self.flags.contains(name)).unwrap_or_default();
            let mut others = spelling::disguises(&text.text);
            for head in &text.imports().heads {
                let new = match &text.text[head.span.clone()] {
                    "" => " package::".into(),
                    word if head.is_listed => self.head(file, word),
                    word => format!("package::{}", self.head(file, word)),
                };
                others.push((head.span.clone(), new));
            }
            // Those in a block that is left out go with it.
            others.retain(|(span, _)| {
                let next = edits.partition_point(|edit| edit.0.end <= span.start);
                edits.get(next).is_none_or(|edit| edit.0.start > span.start)
            });
            edits.append(&mut others);
            edits.sort_by_key(|edit| edit.0.start);
            edits
        })
    }

    /// A file as the crate gets it.
    fn text(&self, file: usize) -> String {
        let edits = self
            .edits(file)
            .iter()
            .map(|(span, new)| (span.clone(), new));
        text::replace(&self.closure.files[file].text.text, edits)
    }

    /// A span of that text, in the written one.
    fn written(&self, file: usize, span: Range<usize>) -> Range<usize> {
        let back = |mut offset: usize| {
            for (old, new) in self.edits(file) {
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
}

impl wesl::Resolver for Sources<'_> {
    fn resolve_source<'a>(&'a self, path: &ModulePath) -> Result<Cow<'a, str>, ResolveError> {
        match self.indices.get(&path.components) {
            Some(&file) => Ok(self.text(file).into()),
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
