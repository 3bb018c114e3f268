//! A private copy of a source and its includes, for an outside compiler to read.
//!
//! The copy has the same layout as the originals, clean text, and each `#include` spelled so that every compiler
//! finds the file that we found.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use spirv::Op;

use super::Source;
use super::graph::folder_place;
use super::includes::Closure;
use super::paths::{folder_of, normalize, relative};
use super::scan::Form;
use crate::binary;
use crate::error::{Error, Result};

/// The copies that no job is using. The next job changes one into its own, and so writes only what differs.
pub(super) struct Copies {
    scratch: PathBuf,
    spare: Mutex<Vec<Tree>>,
}

/// A private folder, which is deleted on drop.
struct Tree {
    folder: PathBuf,
    /// The folder that it is a copy of.
    top: PathBuf,
    written: HashMap<PathBuf, String>,
}

impl Copies {
    pub fn new(scratch: PathBuf) -> Self {
        let spare = Mutex::default();
        Self { scratch, spare }
    }

    fn take(&self, top: &Path) -> Result<Tree> {
        let mut spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(at) = spare.iter().position(|tree| tree.top == top) {
            return Ok(spare.swap_remove(at));
        }
        let folder = private_folder(&self.scratch)
            .map_err(|cause| Error::io("make a folder in it", &self.scratch, &cause))?;
        Ok(Tree {
            folder,
            top: top.to_owned(),
            written: HashMap::new(),
        })
    }

    /// Takes back a copy in which a compiler has succeeded.
    pub fn put_back(&self, staged: Staged) {
        if fs::remove_file(&staged.output).is_ok() {
            let mut spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner);
            spare.push(staged.tree);
        }
    }
}

/// The copy of one source and its includes.
pub(super) struct Staged {
    tree: Tree,
    /// The copy of the shader folder, where the compiler runs.
    pub root: PathBuf,
    /// The source, as an argument.
    pub input: String,
    pub output: PathBuf,
    /// For the directives that cannot be respelled: imports, and includes through macros.
    pub include_dirs: Vec<String>,
    indices: HashMap<PathBuf, usize>,
}

impl Staged {
    pub fn new(spare: &Copies, source: &Source, preamble: &str) -> Result<Self> {
        let include_dirs = source.settings.include_dirs.iter();
        let include_dirs: Vec<PathBuf> = include_dirs.map(|dir| folder_place(dir)).collect();
        let top = top_folder(source, &include_dirs);
        let mut tree = spare.take(top)?;
        let copy_of = |place: &Path| {
            let below = place.strip_prefix(top).unwrap_or(place).components();
            // Where the files lie on several drives, each drive becomes a folder.
            below.fold(tree.folder.join("in"), |path, part| match part {
                Component::Normal(name) => path.join(name),
                Component::Prefix(drive) => path.join(
                    drive
                        .as_os_str()
                        .to_string_lossy()
                        .replace([':', '\\', '?'], ""),
                ),
                _ => path,
            })
        };
        let (root, files) = (copy_of(&source.root), source.files());
        let copies: Vec<PathBuf> = files.iter().map(|file| copy_of(&file.place)).collect();
        // The `./` keeps a name that starts with `-` or `@` from being read as an option.
        let argument = |path: &Path| format!("./{}", relative(path, &root));
        let searched = include_dirs
            .iter()
            .map(PathBuf::as_path)
            .chain([folder_of(&files[0].place)]);
        let include_dirs = searched.map(|dir| argument(&copy_of(dir))).collect();
        let indices: HashMap<_, _> = copies.iter().cloned().zip(0..).collect();

        fs::create_dir_all(&root).map_err(|cause| Error::io("create", &root, &cause))?;
        // The compiler must find nothing that is not in this job's key.
        for (stale, _) in tree
            .written
            .extract_if(|copy, _| !indices.contains_key(copy))
        {
            fs::remove_file(&stale).map_err(|cause| Error::io("remove", &stale, &cause))?;
        }
        for (own, copy) in copies.iter().enumerate() {
            let preamble = if own == 0 { preamble } else { "" };
            let text = respell(&source.closure, own, preamble, |index| {
                relative(&copies[index], folder_of(copy))
            });
            if tree.written.get(copy) != Some(&text) {
                let written =
                    fs::create_dir_all(folder_of(copy)).and_then(|()| fs::write(copy, &text));
                written.map_err(|cause| Error::io("write", copy, &cause))?;
                tree.written.insert(copy.clone(), text);
            }
        }
        Ok(Self {
            input: argument(&copies[0]),
            output: tree.folder.join("out.spv"),
            include_dirs,
            indices,
            root,
            tree,
        })
    }

    /// The index of the file that the compiler calls `name`.
    pub fn file_named(&self, name: &str) -> Option<usize> {
        self.indices.get(&normalize(&self.root.join(name))).copied()
    }

    /// `text` without the paths of the copy.
    pub fn hide_in(&self, text: &str) -> String {
        let root = format!("{}{}", self.root.display(), std::path::MAIN_SEPARATOR);
        text.replace(&root, "")
            .replace(&*self.tree.folder.to_string_lossy(), ".")
    }

    /// Names files in debug information from the shader folder, so that a module is the same on every machine.
    pub fn hide_in_module(&self, words: Vec<u32>, source: &Source, program: &Path) -> Vec<u32> {
        let installed = fs::canonicalize(program).unwrap_or_else(|_| program.to_owned());
        let mut at = binary::HEADER_WORDS.min(words.len());
        let mut result = words[..at].to_vec();
        while let Some(inst) = words
            .get(at)
            .and_then(|first| words.get(at..at + (first >> 16) as usize))
        {
            let fixed = match inst.first().and_then(|first| Op::from_u32(first & 0xFFFF)) {
                Some(Op::String) if inst.len() > 2 => 2,
                Some(Op::ModuleProcessed) if inst.len() > 1 => 1,
                None | Some(Op::Function) => break,
                Some(_) => inst.len(),
            };
            let start = result.len();
            result.extend_from_slice(&inst[..fixed]);
            if fixed < inst.len() {
                let text = binary::read_string(&inst[fixed..]).0;
                let hidden = match self.file_named(&text) {
                    Some(index) => source.name_of(&source.files()[index]),
                    // slangc records its command line, which has its own folder in it.
                    None => self
                        .hide_in(&text)
                        .replace(&format!("-I \"{}\"", folder_of(&installed).display()), ""),
                };
                match hidden == text {
                    true => result.extend_from_slice(&inst[fixed..]),
                    false => binary::push_string(&mut result, hidden.as_bytes()),
                }
                result[start] = binary::first_word(inst[0] as u16, result.len() - start);
            }
            at += inst.len();
        }
        result.extend_from_slice(&words[at..]);
        result
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// A new, empty folder, by the name that a program running in it sees.
fn private_folder(scratch: &Path) -> io::Result<PathBuf> {
    static MADE: AtomicU64 = AtomicU64::new(0);
    fs::create_dir_all(scratch)?;
    // On Windows the canonical form is one that compilers do not accept.
    let scratch = if cfg!(windows) {
        scratch.to_owned()
    } else {
        fs::canonicalize(scratch)?
    };
    let builder = &mut fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
    loop {
        let folder = scratch.join(format!(
            "shaderpipe-{}-{}",
            std::process::id(),
            MADE.fetch_add(1, Ordering::Relaxed)
        ));
        match builder.create(&folder) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
            made => return made.map(|()| folder),
        }
    }
}

/// The deepest folder that holds every file, and that no directive climbs out of.
fn top_folder<'a>(source: &'a Source, include_dirs: &[PathBuf]) -> &'a Path {
    let places = || {
        source
            .files()
            .iter()
            .map(|file| folder_of(&file.place))
            .chain(include_dirs.iter().map(PathBuf::as_path))
    };
    let mut common = source
        .root
        .ancestors()
        .filter(|folder| places().all(|place| place.starts_with(folder)));
    common.nth(source.closure.climb).unwrap_or(Path::new(""))
}

/// The file's text, with `preamble` after its `#version` and `spell(index)` as the name in each plain `#include`.
pub(super) fn respell(
    closure: &Closure,
    own: usize,
    preamble: &str,
    spell: impl Fn(usize) -> String,
) -> String {
    let file = &closure.files[own];
    let (original, mut text, mut copied) = (&file.text.text, String::new(), 0);
    if !preamble.is_empty() {
        text = match file.text.directives().version {
            Some((version, end)) => {
                copied = end;
                // Before GLSL 3.00, `#line` gives the number of its own line, and not the next one's.
                let line =
                    original[..end].matches('\n').count() + if version < 300 { 1 } else { 2 };
                format!("{}\n{preamble}#line {line}", &original[..end])
            }
            None => format!("{preamble}#line 0\n"),
        };
    }
    for (directive, index) in closure.links(own) {
        if matches!(directive.form, Form::Quoted | Form::Angled) && directive.span.start >= copied {
            text += &original[copied..directive.span.start];
            text += &format!("\"{}\"", spell(index));
            copied = directive.span.end;
        }
    }
    text + &original[copied..]
}
