//! The files that one build has read. Each is read, hashed and scanned once, however many sources include it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use sha2::{Digest, Sha256};

use super::imports::Imports;
use super::scan::{self, Directives, Signs};
use crate::error::{Error, ErrorKind, Result};
use crate::files;

/// A file's text as compilers get it: UTF-8, with no byte order mark and with LF line endings.
pub(super) struct Text {
    pub text: String,
    pub digest: [u8; 32],
    /// Whether some other source includes it.
    pub is_included: AtomicBool,
    code: OnceLock<Vec<u8>>,
    directives: OnceLock<Directives>,
    signs: OnceLock<Signs>,
    imports: OnceLock<Imports>,
}

impl Text {
    pub fn read(path: &Path) -> Result<Self> {
        let text = decode(&files::read_file(path)?).map_err(|error| error.in_file(path))?;
        Ok(Self {
            digest: Sha256::digest(&text).into(),
            text,
            is_included: AtomicBool::new(false),
            code: OnceLock::new(),
            directives: OnceLock::new(),
            signs: OnceLock::new(),
            imports: OnceLock::new(),
        })
    }

    /// The text of a language with C's comments, with spaces in their place.
    pub fn code(&self) -> &[u8] {
        self.code.get_or_init(|| scan::blank_comments(&self.text))
    }

    pub fn directives(&self) -> &Directives {
        self.directives
            .get_or_init(|| scan::directives(self.code()))
    }

    /// Looks at every token, so ask only where the name and the directives leave doubt.
    pub fn signs(&self) -> &Signs {
        self.signs.get_or_init(|| scan::signs(self.code()))
    }

    /// For WGSL and WESL.
    pub fn imports(&self) -> &Imports {
        self.imports.get_or_init(|| Imports::of(&self.text))
    }
}

fn decode(bytes: &[u8]) -> Result<String> {
    let refuse = |cause: &str| Err(Error::new(ErrorKind::Malformed, cause));
    if bytes.starts_with(&crate::binary::MAGIC.to_le_bytes()) {
        return refuse("this is a SPIR-V binary, not a source; name it .spv");
    }
    // Old sources have comments in legacy encodings. Anywhere else the compiler refuses the stray character.
    let text = files::decode_text(files::decode_lossy(bytes).as_bytes())?;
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

type Slot = Arc<OnceLock<Option<Result<Arc<Text>>>>>;

#[derive(Default)]
pub(super) struct Texts {
    by_real_path: Mutex<HashMap<PathBuf, Slot>>,
    real_folders: Mutex<HashMap<PathBuf, Option<PathBuf>>>,
}

impl Texts {
    /// `path` with no link among its folders, if they exist. Two paths that agree in this name the same file, and
    /// find the same files beside it.
    pub fn identify(&self, path: &Path) -> Option<PathBuf> {
        let (folder, name) = (path.parent()?, path.file_name()?);
        let mut known = self
            .real_folders
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(folder) {
            let real = fs::canonicalize(Path::new(".").join(folder)).ok();
            known.insert(folder.to_owned(), real);
        }
        known[folder].as_ref().map(|real| real.join(name))
    }

    /// `None` if there is no file at `path`.
    pub fn get(&self, path: &Path) -> Option<Result<Arc<Text>>> {
        let mut real = self.identify(path)?;
        if real.is_symlink() {
            real = fs::canonicalize(real).ok()?;
        }
        let slot = Arc::clone(
            self.by_real_path
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(real)
                .or_default(),
        );
        slot.get_or_init(|| path.is_file().then(|| Text::read(path).map(Arc::new)))
            .clone()
    }
}
