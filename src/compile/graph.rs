//! Which file each directive leads to. Sources that search alike share one graph, so each directive is followed once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::packages::{Module, Packages};
use super::paths::{absolute, folder_of, normalize};
use super::scan::{self, Directive, Form};
use super::texts::{Text, Texts};
use crate::error::{Error, ErrorKind, Result};

/// How a source names other files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Syntax {
    /// `#include`, as in GLSL and HLSL.
    C,
    Slang,
    /// `#import` and `#include`.
    Wgsl,
    Wesl,
}

/// A source or one of its includes.
#[derive(Clone)]
pub(super) struct File {
    /// Where it was read from.
    pub path: PathBuf,
    /// An absolute path to it, with no `..`. It keeps the links that the includes went through where it can, so
    /// that it is the same in every checkout.
    pub place: PathBuf,
    pub text: Arc<Text>,
    /// All that may lead to other files, in every branch of its conditionals.
    pub directives: Vec<Directive>,
    /// Where WESL finds it.
    pub module: Option<Module>,
}

pub(super) struct Node {
    pub file: Arc<File>,
    /// Nodes that are one file, reached by different links, share this number.
    pub identity: usize,
    pub folder: usize,
    /// For each directive, the node that it leads to whichever source asks.
    targets: Option<Arc<[Option<usize>]>>,
}

struct Folder {
    path: PathBuf,
    place: PathBuf,
    /// By name, and by whether it was sought as a package's own module: `lib.wesl` is that and `package::lib` too.
    found: HashMap<(String, bool), Option<Found>>,
}

#[derive(Clone, Copy)]
struct Found {
    node: usize,
    /// Whether the name has a `..` that leads elsewhere than it seems to, because it follows a link.
    is_misleading: bool,
}

/// A WESL package's root, and a path in the package.
type ModuleKey = (PathBuf, Vec<String>);

pub(super) struct Graph {
    pub nodes: Vec<Node>,
    /// Files that could not be read, and paths where a new file would change what is included.
    pub unread: Vec<PathBuf>,
    pub packages: Packages,
    syntax: Syntax,
    texts: Arc<Texts>,
    include_dirs: Vec<usize>,
    folders: Vec<Folder>,
    folder_at: HashMap<PathBuf, usize>,
    /// By place, and by the WESL module that it was found as.
    node_at: HashMap<(PathBuf, Option<ModuleKey>), usize>,
    identities: HashMap<(usize, PathBuf), usize>,
}

impl Graph {
    pub fn new(
        texts: Arc<Texts>,
        syntax: Syntax,
        include_dirs: &[PathBuf],
        packages: Packages,
    ) -> Self {
        let mut graph = Self {
            nodes: Vec::new(),
            unread: Vec::new(),
            packages,
            syntax,
            texts,
            include_dirs: Vec::new(),
            folders: Vec::new(),
            folder_at: HashMap::new(),
            node_at: HashMap::new(),
            identities: HashMap::new(),
        };
        graph.include_dirs = include_dirs.iter().map(|it| graph.folder(it)).collect();
        graph
    }

    /// The node of a source in the shader folder `root`.
    pub fn add_source(&mut self, path: &Path, root: &Path, text: Arc<Text>) -> Result<usize> {
        let module = match self.syntax {
            Syntax::Wesl => Some(self.packages.module_of(path, root)?),
            _ => None,
        };
        Ok(self.add(path, text, module).node)
    }

    /// For each of the node's directives, the file that it finds beside the node or in the include folders.
    pub fn targets(&mut self, node: usize) -> Result<Arc<[Option<usize>]>> {
        if let Some(known) = &self.nodes[node].targets {
            return Ok(Arc::clone(known));
        }
        let file = Arc::clone(&self.nodes[node].file);
        let follow = |directive: &Directive| match (directive.form, &file.module) {
            (Form::Macro, _) => Ok(None),
            (_, Some(module)) => self.follow_path(module, &directive.name),
            (form, None) => self.follow(node, &directive.name, form, form == Form::Module),
        };
        let targets: Arc<[_]> = file.directives.iter().map(follow).collect::<Result<_>>()?;
        self.nodes[node].targets = Some(Arc::clone(&targets));
        Ok(targets)
    }

    /// Looks beside the node, and then in the include folders. `is_verbatim` says that the compiler will follow the
    /// name as it is written.
    pub fn follow(
        &mut self,
        node: usize,
        name: &str,
        form: Form,
        is_verbatim: bool,
    ) -> Result<Option<usize>> {
        let beside = (form != Form::Angled).then_some(self.nodes[node].folder);
        let folders: Vec<usize> = beside.iter().chain(&self.include_dirs).copied().collect();
        self.search(&folders, name, form, is_verbatim)
    }

    /// The first file of that name in `folders`.
    pub fn search(
        &mut self,
        folders: &[usize],
        name: &str,
        form: Form,
        is_verbatim: bool,
    ) -> Result<Option<usize>> {
        for spelling in spellings(name, form) {
            for &folder in folders {
                match self.look_up(folder, &spelling, None)? {
                    Some(found) if found.is_misleading && is_verbatim => {
                        let message = format!(
                            "the `..` in `{name}` follows a symbolic link, which only a plain `#include` can do; \
                             name the file from one of `include-dirs`"
                        );
                        return Err(Error::new(ErrorKind::Compile, message));
                    }
                    Some(found) => return Ok(Some(found.node)),
                    None => {}
                }
            }
        }
        Ok(None)
    }

    /// The file of the WESL module that `path` names from within `from`.
    fn follow_path(&mut self, from: &Module, path: &str) -> Result<Option<usize>> {
        let Some(module) = self.packages.resolve(from, path) else {
            return Ok(None);
        };
        let folder = self.folder(&module.package.folder);
        for name in module.file_names() {
            if let Some(found) = self.look_up(folder, &name, Some(&module))? {
                return Ok(Some(found.node));
            }
        }
        Ok(None)
    }

    fn look_up(
        &mut self,
        folder: usize,
        name: &str,
        module: Option<&Module>,
    ) -> Result<Option<Found>> {
        let key = (name.to_owned(), module.is_some_and(|it| it.path.is_empty()));
        if let Some(&known) = self.folders[folder].found.get(&key) {
            return Ok(known);
        }
        let path = self.folders[folder].path.join(name);
        let found = match self.texts.get(&path) {
            Some(Ok(text)) => {
                let seeming = normalize(&self.folders[folder].place.join(name));
                Some(self.add_at(&path, seeming, text, module.cloned()))
            }
            Some(Err(fault)) => {
                self.unread.push(path);
                return Err(fault);
            }
            None => {
                self.unread.push(path);
                None
            }
        };
        self.folders[folder].found.insert(key, found);
        Ok(found)
    }

    fn add(&mut self, path: &Path, text: Arc<Text>, module: Option<Module>) -> Found {
        self.add_at(path, absolute(path), text, module)
    }

    /// `seeming` is where the file would be if no `..` followed a link.
    fn add_at(
        &mut self,
        path: &Path,
        seeming: PathBuf,
        text: Arc<Text>,
        module: Option<Module>,
    ) -> Found {
        let real = self.texts.identify(path).unwrap_or_else(|| seeming.clone());
        let is_misleading = self.texts.identify(&seeming).as_ref() != Some(&real);
        let place = if is_misleading { real.clone() } else { seeming };
        let key = module
            .as_ref()
            .map(|it| (it.package.root.clone(), it.path.clone()));
        let next = self.nodes.len();
        let node = *self.node_at.entry((place.clone(), key)).or_insert(next);
        if node == next {
            let identity = match self.syntax {
                Syntax::C | Syntax::Slang => (0, real),
                // A file is taken once, even through a link to the file itself.
                Syntax::Wgsl => (Arc::as_ptr(&text).addr(), PathBuf::new()),
                Syntax::Wesl => (node, PathBuf::new()),
            };
            let tidy = normalize(path);
            let is_tidy = self.texts.identify(&tidy) == self.texts.identify(path);
            let path = if is_tidy { tidy } else { place.clone() };
            let folder = self.folder_with_place(folder_of(&path), folder_of(&place).to_owned());
            self.nodes.push(Node {
                identity: *self.identities.entry(identity).or_insert(node),
                folder,
                targets: None,
                file: Arc::new(File {
                    directives: self.syntax.directives(&text),
                    path,
                    place,
                    text,
                    module,
                }),
            });
        }
        Found {
            node,
            is_misleading,
        }
    }

    fn folder(&mut self, path: &Path) -> usize {
        self.folder_with_place(path, folder_place(path))
    }

    fn folder_with_place(&mut self, path: &Path, place: PathBuf) -> usize {
        let next = self.folders.len();
        let folder = *self.folder_at.entry(place.clone()).or_insert(next);
        if folder == next {
            self.folders.push(Folder {
                path: path.to_owned(),
                place,
                found: HashMap::new(),
            });
        }
        folder
    }
}

/// An absolute path to the folder, with no `..`.
pub(super) fn folder_place(path: &Path) -> PathBuf {
    let seeming = absolute(path);
    if !path.iter().any(|part| part == "..") {
        return seeming;
    }
    match crate::files::real_path(path) {
        real if real == crate::files::real_path(&seeming) => seeming,
        real => real,
    }
}

impl Syntax {
    fn directives(self, text: &Text) -> Vec<Directive> {
        match self {
            Self::C => text.directives().includes.clone(),
            Self::Slang => [&text.directives().includes[..], &scan::modules(text.code())].concat(),
            Self::Wgsl => text.imports().files(),
            Self::Wesl => text.imports().modules(),
        }
    }
}

/// The file names to try for a directive.
fn spellings(name: &str, form: Form) -> Vec<String> {
    let name = name.replace('\\', "/");
    match form {
        Form::Module if !name.ends_with(".slang") => {
            vec![format!("{name}.slang"), name.replace('_', "-") + ".slang"]
        }
        Form::Import if !name.ends_with(".wgsl") => vec![format!("{name}.wgsl"), name],
        _ => vec![name],
    }
}
