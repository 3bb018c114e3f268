//! A source with every file that it can include.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sha2::{Digest, Sha256};

use super::graph::{File, Graph, Syntax};
use super::packages::Packages;
use super::scan::{self, Directive, Form};
use super::texts::{Text, Texts};
use super::{Settings, Value};
use crate::error::{Error, ErrorKind, Result};

/// The most files that one source may include, directly or not.
const MAX_INCLUDED_FILES: usize = 10_000;

type Links = Arc<[[u32; 3]]>;

/// A source, which is the first file, and all that it can include.
#[derive(Clone, Default)]
pub(super) struct Closure {
    pub files: Vec<Arc<File>>,
    /// Each directive that leads to a file, as the includer's index, the directive's and the file's. Sorted.
    links: Links,
    /// Stands for the included files and the links, and holds no path.
    pub digest: [u8; 32],
    /// The most `..` in a name that the compiler follows as it is written.
    pub climb: usize,
    /// The first file that could not be read.
    pub fault: Option<Error>,
}

impl Closure {
    /// Each directive of this file that leads to a file, with that file's index.
    pub fn links(&self, file: usize) -> impl Iterator<Item = (&Directive, usize)> {
        self.links[self.first_link(file)..]
            .iter()
            .take_while(move |link| link[0] as usize == file)
            .map(move |link| {
                let directive = &self.files[file].directives[link[1] as usize];
                (directive, link[2] as usize)
            })
    }

    fn first_link(&self, file: usize) -> usize {
        self.links.partition_point(|link| (link[0] as usize) < file)
    }

    /// The first file to include this one, with its directive. It comes before this one.
    pub fn includer(&self, file: usize) -> Option<(usize, &Directive)> {
        let &[from, directive, _] = self.links.iter().find(|link| link[2] as usize == file)?;
        let from = from as usize;
        Some((from, &self.files[from].directives[directive as usize]))
    }

    /// A file that includes itself, directly or not, with no `#if` on the way.
    pub fn endless_cycle(&self) -> Option<&File> {
        let is_certain = |link: &&[u32; 3]| {
            self.files[link[0] as usize].directives[link[1] as usize].is_unconditional
        };
        // Every cycle has a link that leads back.
        let backward = self.links.iter().filter(|link| link[2] <= link[0]);
        let starts: Vec<usize> = backward.filter(is_certain).map(|it| it[2] as _).collect();
        // A depth-first walk, with the files on the current path open.
        let (mut seen, mut open) = (vec![false; self.files.len()], vec![false; self.files.len()]);
        for start in starts {
            if std::mem::replace(&mut seen[start], true) {
                continue;
            }
            open[start] = true;
            let mut path = vec![(start, self.first_link(start))];
            while let Some((file, at)) = path.last_mut() {
                let Some(link) = self.links.get(*at).filter(|it| it[0] as usize == *file) else {
                    open[*file] = false;
                    path.pop();
                    continue;
                };
                *at += 1;
                let next = link[2] as usize;
                if is_certain(&link) && open[next] {
                    return Some(&self.files[next]);
                } else if is_certain(&link) && !seen[next] {
                    (seen[next], open[next]) = (true, true);
                    path.push((next, self.first_link(next)));
                }
            }
        }
        None
    }
}

/// All that decides where a directive leads, other than the source that it starts from.
type Search = (Syntax, Vec<PathBuf>, Vec<(String, PathBuf)>);

struct Shared {
    search: Search,
    graph: Graph,
    /// For each node, the number of the last walk that reached it, and its index in that closure.
    reached: Vec<(usize, usize)>,
    walks: usize,
    /// By the included nodes and the links. Sources tend to include the same files.
    digests: HashMap<Vec<u32>, ([u8; 32], Links)>,
}

/// The includes of all of a build's sources.
#[derive(Default)]
pub(super) struct Includes {
    texts: Arc<Texts>,
    graphs: Mutex<Vec<Shared>>,
}

impl Includes {
    /// The text of a source.
    pub fn text(&self, path: &Path) -> Result<Arc<Text>> {
        let found = self.texts.get(path);
        found.unwrap_or_else(|| Text::read(path).map(Arc::new))
    }

    /// Follows the directives of the source at `path`, in the shader folder `root`.
    pub fn closure(
        &self,
        path: &Path,
        root: &Path,
        syntax: Syntax,
        settings: &Settings,
    ) -> Closure {
        let text = self.text(path);
        // Scanning needs no lock.
        match (&text, syntax) {
            (Ok(text), Syntax::C | Syntax::Slang) => _ = text.directives(),
            (Ok(text), _) => _ = text.imports(),
            _ => {}
        }
        let search = (
            syntax,
            settings.include_dirs.clone(),
            settings.packages.clone(),
        );
        let mut graphs = self.graphs();
        let known = graphs.iter().position(|shared| shared.search == search);
        let at = known.unwrap_or_else(|| {
            let (texts, packages) = (Arc::clone(&self.texts), Packages::new(&search.2));
            graphs.push(Shared {
                graph: Graph::new(texts, syntax, &search.1, packages),
                search,
                reached: Vec::new(),
                walks: 0,
                digests: HashMap::new(),
            });
            graphs.len() - 1
        });
        let mut walk = Walk {
            shared: &mut graphs[at],
            nodes: Vec::new(),
            links: Vec::new(),
            closure: Closure::default(),
        };
        let walked = text.and_then(|text| walk.start(path, root, text));
        walk.closure.fault = walked.and_then(|()| walk.follow_all(settings)).err();
        walk.finish()
    }

    /// The files that were read, and the paths where a new file would change what is included.
    pub fn dependencies(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for Shared { graph, .. } in self.graphs().iter() {
            paths.extend(graph.nodes.iter().map(|node| node.file.path.clone()));
            paths.extend(graph.unread.iter().chain(&graph.packages.read).cloned());
        }
        paths
    }

    /// The places where a `wesl.toml` would count.
    pub fn awaited(&self) -> Vec<PathBuf> {
        let graphs = self.graphs();
        let awaited = graphs.iter().flat_map(|it| &it.graph.packages.awaited);
        awaited.cloned().collect()
    }

    fn graphs(&self) -> MutexGuard<'_, Vec<Shared>> {
        self.graphs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A breadth-first walk from one source.
struct Walk<'a> {
    shared: &'a mut Shared,
    /// The node of each file in the closure.
    nodes: Vec<u32>,
    links: Vec<[u32; 3]>,
    closure: Closure,
}

impl Walk<'_> {
    fn start(&mut self, path: &Path, root: &Path, text: Arc<Text>) -> Result<()> {
        self.shared.walks += 1;
        let node = self.shared.graph.add_source(path, root, text)?;
        self.reach(node, false)?;
        // Messages name a source as the user did, though another may have reached it first by a longer way.
        if self.closure.files[0].path != path {
            Arc::make_mut(&mut self.closure.files[0]).path = path.to_owned();
        }
        Ok(())
    }

    /// The node's index in the closure. One file is there once, unless a compiler must find it by a second name.
    fn reach(&mut self, node: usize, is_verbatim: bool) -> Result<usize> {
        let Shared {
            graph,
            reached,
            walks,
            ..
        } = &mut *self.shared;
        if reached.len() < graph.nodes.len() {
            reached.resize(graph.nodes.len(), (0, 0));
        }
        let (identity, file) = (graph.nodes[node].identity, &graph.nodes[node].file);
        let (files, (walk, first)) = (&mut self.closure.files, reached[identity]);
        if walk == *walks {
            let is_this_name = |at: &usize| self.nodes[*at] as usize == node;
            let known = (first..files.len()).find(|at| !is_verbatim || is_this_name(at));
            if let Some(known) = known {
                return Ok(known);
            }
        } else {
            reached[identity] = (*walks, files.len());
        }
        if files.len() > MAX_INCLUDED_FILES {
            let message = format!("it includes more than the limit of {MAX_INCLUDED_FILES} files");
            return Err(Error::new(ErrorKind::Limit, message).in_file(&files[0].path));
        }
        if !files.is_empty() {
            file.text.is_included.store(true, Ordering::Relaxed);
        }
        files.push(Arc::clone(file));
        self.nodes.push(node as u32);
        Ok(files.len() - 1)
    }

    fn link(&mut self, from: usize, at: usize, node: usize, verbatim: Option<&str>) -> Result<()> {
        let to = self.reach(node, verbatim.is_some())?;
        self.links.push([from as u32, at as u32, to as u32]);
        if let Some(name) = verbatim {
            self.closure.climb = self.closure.climb.max(name.matches("..").count());
        }
        Ok(())
    }

    /// The last place to look. A name that leads nowhere may be in a branch that is not taken.
    fn beside_source(&mut self, name: &Directive, is_verbatim: bool) -> Result<Option<usize>> {
        let graph = &mut self.shared.graph;
        let folder = graph.nodes[self.nodes[0] as usize].folder;
        match name.form {
            Form::Angled | Form::Path => Ok(None),
            form => graph.search(&[folder], &name.name, form, is_verbatim),
        }
    }

    fn follow_all(&mut self, settings: &Settings) -> Result<()> {
        let (mut next, mut through_macros, mut followed) = (0, Vec::new(), HashSet::new());
        while next < self.nodes.len() {
            if !self.closure.files[next].directives.is_empty() {
                let file = Arc::clone(&self.closure.files[next]);
                let targets = self.shared.graph.targets(self.nodes[next] as usize)?;
                for (at, directive) in file.directives.iter().enumerate() {
                    let verbatim = (directive.form == Form::Module).then_some(&*directive.name);
                    let target = match targets[at] {
                        None if directive.form == Form::Macro => {
                            through_macros.push((next, at, directive.name.clone()));
                            None
                        }
                        None => self.beside_source(directive, verbatim.is_some())?,
                        target => target,
                    };
                    if let Some(target) = target {
                        self.link(next, at, target, verbatim)?;
                    }
                }
            }
            next += 1;
            // A macro can be defined in any file, so these wait until the others are read.
            if next < self.nodes.len() {
                continue;
            }
            for &(from, at, ref name) in &through_macros {
                for value in self.values_of(name, settings) {
                    if followed.insert((from, value.name.clone(), value.form == Form::Angled)) {
                        let (graph, node) = (&mut self.shared.graph, self.nodes[from] as usize);
                        let target = match graph.follow(node, &value.name, value.form, true)? {
                            None => self.beside_source(&value, true)?,
                            target => target,
                        };
                        if let Some(target) = target {
                            self.link(from, at, target, Some(&value.name))?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Every file name that the macro `name` can stand for, in any variant.
    fn values_of(&self, name: &str, settings: &Settings) -> Vec<Directive> {
        let defines = settings.defines.iter().map(|(name, value)| (name, value));
        let defines = defines.chain(settings.variants.defines());
        let defines = defines.filter_map(|(name, value)| match value {
            Value::Text(text) => Some((name.as_str(), text.as_str())),
            Value::Bool(_) => None,
        });
        let arguments = settings.compiler_args.iter();
        let arguments =
            arguments.filter_map(|it| it.strip_prefix("-D").unwrap_or(it).split_once('='));
        let given = defines.chain(arguments);
        let given = given.filter_map(|(name, text)| Some((name.to_owned(), scan::alias(text)?)));
        let files = self.closure.files.iter();
        let written = files.flat_map(|file| file.text.directives().aliases.iter().cloned());
        let mut aliases: HashMap<String, Vec<Directive>> = HashMap::new();
        given
            .chain(written)
            .for_each(|(name, value)| aliases.entry(name).or_default().push(value));
        let (mut names, mut values) = (vec![name.to_owned()], Vec::new());
        while let Some(name) = names.pop() {
            for value in aliases.remove(&name).unwrap_or_default() {
                if value.form == Form::Macro {
                    names.push(value.name)
                } else {
                    values.push(value)
                }
            }
        }
        values
    }

    fn finish(mut self) -> Closure {
        let closure = &mut self.closure;
        self.links.sort_by_key(|link| [link[0], link[1]]);
        let links: &[u32] = self.links.as_flattened();
        // The source is no part of the digest, so the number of files takes its place in the key.
        if let Some(first) = self.nodes.first_mut() {
            *first = closure.files.len() as u32;
        }
        self.nodes.extend_from_slice(links);
        let known = self.shared.digests.entry(self.nodes).or_insert_with(|| {
            let mut bytes = (closure.files.len() as u32).to_le_bytes().to_vec();
            for file in closure.files.iter().skip(1) {
                bytes.extend_from_slice(&file.text.digest);
            }
            bytes.extend(links.iter().flat_map(|number| number.to_le_bytes()));
            (Sha256::digest(bytes).into(), self.links[..].into())
        });
        (closure.digest, closure.links) = known.clone();
        closure.files.shrink_to_fit();
        self.closure
    }
}
