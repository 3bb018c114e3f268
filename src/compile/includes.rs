//! Reads a source and every file that it can include.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use sha2::{Digest, Sha256};

use super::paths::{absolute, folder_of, normalize};
use super::scan::{self, Directive, Directives, Form, Signs};
use super::{Settings, Value};
use crate::error::{Error, ErrorKind, Result};
use crate::files;

/// The most files that one source may include, directly or not.
const MAX_INCLUDED_FILES: usize = 10_000;

/// A file's text as compilers get it: UTF-8, with no byte order mark and with LF line endings.
pub(super) struct Text {
    pub text: String,
    pub digest: [u8; 32],
    pub directives: Directives,
    code: Vec<u8>,
    signs: OnceLock<Signs>,
    modules: OnceLock<Vec<Directive>>,
}

impl Text {
    fn read(path: &Path) -> Result<Self> {
        let text = decode(files::read_file(path)?).map_err(|error| error.in_file(path))?;
        let code = scan::blank_comments(&text);
        let (digest, directives) = (Sha256::digest(&text).into(), scan::directives(&code));
        Ok(Self {
            text,
            digest,
            directives,
            code,
            signs: OnceLock::new(),
            modules: OnceLock::new(),
        })
    }

    /// Looks at every token, so ask only where the name and the directives leave doubt.
    pub fn signs(&self) -> &Signs {
        self.signs.get_or_init(|| scan::signs(&self.code))
    }

    fn modules(&self) -> &[Directive] {
        self.modules.get_or_init(|| scan::modules(&self.code))
    }
}

fn decode(bytes: Vec<u8>) -> Result<String> {
    let refuse = |cause: &str| Err(Error::new(ErrorKind::Malformed, cause));
    let text = match bytes.as_slice() {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => files::decode_text(&bytes)?,
        [0x03, 0x02, 0x23, 0x07, ..] => {
            return refuse("this is a SPIR-V binary, not a source; name it .spv");
        }
        // Old sources have comments in legacy encodings. Anywhere else the compiler refuses the stray character.
        _ => files::decode_text(String::from_utf8_lossy(&bytes).as_bytes())?,
    };
    if text.contains('\0') {
        return refuse(
            "the source holds a zero byte: it is binary, or UTF-16 with no byte order mark; save it as UTF-8",
        );
    }
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text
    })
}

/// The files that one build has read. Many sources share their includes.
#[derive(Default)]
pub(super) struct Texts(Mutex<HashMap<PathBuf, Option<Result<Arc<Text>>>>>);

impl Texts {
    /// `None` if there is no file at `path`.
    fn get(&self, path: &Path) -> Option<Result<Arc<Text>>> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(text) = known().get(path) {
            return text.clone();
        }
        let text = path.is_file().then(|| Text::read(path).map(Arc::new));
        known().insert(path.to_owned(), text.clone());
        text
    }
}

/// A source or one of its includes.
pub(super) struct File {
    /// Where it was read from. A `..` after a link leads elsewhere than `place` suggests.
    pub path: PathBuf,
    /// Its absolute, normalized path, which identifies it.
    pub place: PathBuf,
    pub text: Arc<Text>,
    /// Each directive that leads to a file, with that file's index.
    pub links: Vec<(Directive, usize)>,
}

/// A source, which is the first file, and all that it can include.
#[derive(Default)]
pub(super) struct Closure {
    pub files: Vec<File>,
    /// Paths where a new file would change what is included.
    pub absent: Vec<PathBuf>,
    /// The first file that could not be read.
    pub fault: Option<Error>,
}

/// A folder to look in, as it is read and as it is identified.
type Folder = (PathBuf, PathBuf);

struct Reader<'a> {
    texts: &'a Texts,
    include_dirs: Vec<Folder>,
    closure: Closure,
    indices: HashMap<PathBuf, usize>,
}

impl Closure {
    /// `with_modules` follows Slang's imports too.
    pub fn read(texts: &Texts, path: &Path, settings: &Settings, with_modules: bool) -> Self {
        let include_dirs = settings
            .include_dirs
            .iter()
            .map(|folder| (folder.clone(), absolute(folder)))
            .collect();
        let mut reader = Reader {
            texts,
            include_dirs,
            closure: Self::default(),
            indices: HashMap::new(),
        };
        let text = texts
            .get(path)
            .unwrap_or_else(|| Text::read(path).map(Arc::new));
        let read = text.and_then(|text| reader.add(path.to_owned(), absolute(path), text));
        reader.closure.fault = read
            .and_then(|_| reader.follow_all(settings, with_modules))
            .err();
        reader.closure.absent.sort();
        reader.closure.absent.dedup();
        reader.closure
    }

    /// A file that includes itself, directly or not, with no `#if` on the way.
    pub fn endless_cycle(&self) -> Option<&File> {
        let links = |index: usize| {
            self.files[index]
                .links
                .iter()
                .filter(|link| link.0.is_unconditional)
                .map(|link| link.1)
        };
        // A depth-first walk, with the files on the current path open.
        let (mut seen, mut open) = (vec![false; self.files.len()], vec![false; self.files.len()]);
        let mut path: Vec<(Option<usize>, Vec<usize>)> =
            vec![(None, (0..self.files.len()).rev().collect())];
        while let Some((file, waiting)) = path.last_mut() {
            match waiting.pop() {
                Some(next) if open[next] => return Some(&self.files[next]),
                Some(next) if seen[next] => {}
                Some(next) => {
                    (seen[next], open[next]) = (true, true);
                    path.push((Some(next), links(next).collect()));
                }
                None => {
                    open[(*file)?] = false;
                    path.pop();
                }
            }
        }
        None
    }
}

impl Reader<'_> {
    fn add(&mut self, path: PathBuf, place: PathBuf, text: Arc<Text>) -> Result<usize> {
        let files = &mut self.closure.files;
        if files.len() > MAX_INCLUDED_FILES {
            let message = format!("it includes more than the limit of {MAX_INCLUDED_FILES} files");
            return Err(Error::new(ErrorKind::Limit, message).in_file(&files[0].path));
        }
        self.indices.insert(place.clone(), files.len());
        files.push(File {
            path,
            place,
            text,
            links: Vec::new(),
        });
        Ok(files.len() - 1)
    }

    fn follow_all(&mut self, settings: &Settings, with_modules: bool) -> Result<()> {
        let (mut next, mut through_macros, mut followed) = (0, Vec::new(), HashSet::new());
        while next < self.closure.files.len() {
            let text = Arc::clone(&self.closure.files[next].text);
            for directive in text.directives.includes.iter().chain(if with_modules {
                text.modules()
            } else {
                &[]
            }) {
                match directive.form {
                    Form::Macro => through_macros.push((next, directive.name.clone())),
                    _ => self.follow(next, directive, directive.form)?,
                }
            }
            next += 1;
            // A macro can be defined in any file, so these wait until the others are read.
            if next == self.closure.files.len() {
                for (includer, name) in &through_macros {
                    for value in self.values_of(name, settings) {
                        if followed.insert((*includer, value.name.clone())) {
                            self.follow(
                                *includer,
                                &Directive {
                                    form: Form::Macro,
                                    ..value.clone()
                                },
                                value.form,
                            )?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Every file name that the macro `name` can stand for, in any variant.
    fn values_of(&self, name: &str, settings: &Settings) -> Vec<Directive> {
        let given = settings
            .defines
            .iter()
            .map(|(name, value)| (name, value))
            .chain(settings.variants.defines());
        let given = given.filter_map(|(name, value)| match value {
            Value::Text(text) => Some((name.clone(), scan::alias(text)?)),
            Value::Bool(_) => None,
        });
        let written = self
            .closure
            .files
            .iter()
            .flat_map(|file| file.text.directives.aliases.iter().cloned());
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

    /// Links `directive` to the first file that it names. One that names none may be in a branch that is not taken.
    fn follow(&mut self, includer: usize, directive: &Directive, form: Form) -> Result<()> {
        let beside = |index: usize| {
            let file = &self.closure.files[index];
            (form != Form::Angled).then(|| {
                (
                    folder_of(&file.path).to_owned(),
                    folder_of(&file.place).to_owned(),
                )
            })
        };
        let folders: Vec<Folder> = beside(includer)
            .into_iter()
            .chain(self.include_dirs.clone())
            .chain(beside(0))
            .collect();
        for name in spellings(&directive.name, form) {
            for (folder, folder_place) in &folders {
                let (path, place) = (folder.join(&name), normalize(&folder_place.join(&name)));
                let index = match self.indices.get(&place) {
                    Some(&index) => index,
                    None => match self.texts.get(&path) {
                        Some(text) => self.add(path, place, text?)?,
                        None => {
                            self.closure.absent.push(path);
                            continue;
                        }
                    },
                };
                self.closure.files[includer]
                    .links
                    .push((directive.clone(), index));
                return Ok(());
            }
        }
        Ok(())
    }
}

/// The file names to try for a directive.
fn spellings(name: &str, form: Form) -> Vec<String> {
    let name = name.replace('\\', "/");
    match form {
        Form::Module if !name.ends_with(".slang") => {
            vec![format!("{name}.slang"), name.replace('_', "-") + ".slang"]
        }
        _ => vec![name],
    }
}
