//! Single modules in files.

use std::path::{Path, PathBuf};

use crate::binary::{self, ByteOrder};
use crate::error::Result;
use crate::pipeline::module_files::{assemble, is_assembly, modules_in_folder};
use crate::{AssembleOptions, TargetEnv, ValidateOptions, files, memory, second_opinion};

/// A module, with the byte order of its file.
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// use shaderpipe::tools::{ModuleFile, read_file, write_atomically};
///
/// for path in ModuleFile::find("shaders".as_ref()) {
///     let path = path?;
///     let mut module = ModuleFile::parse(&path, &read_file(&path)?, None)?;
///     module.words = shaderpipe::optimize(&module.words, &["-Os"])?;
///     write_atomically(&path.with_extension("spv"), &module.to_bytes())?;
/// }
/// assert!(std::path::Path::new("shaders/scale.spv").exists());
/// # Ok::<(), shaderpipe::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModuleFile {
    /// The module, in this machine's byte order.
    pub words: Vec<u32>,
    /// Whether the file has each word's highest byte first.
    pub is_big_endian: bool,
}

impl ModuleFile {
    /// Reads a binary in either byte order. If it is not SPIR-V, the error says what it is.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        memory::check_room_for_module(bytes)?;
        let (words, order) = binary::decode(bytes)?;
        let is_big_endian = order == ByteOrder::Big;
        Ok(Self {
            words,
            is_big_endian,
        })
    }

    /// Assembles text as an editor saved it.
    pub fn assemble(bytes: &[u8], options: &AssembleOptions) -> Result<Self> {
        crate::assemble_with(&files::decode_text(bytes)?, options).map(Self::from)
    }

    /// Reads the content of the file at `path`: a binary, or if the name ends in `.spvasm`, assembly. That is for
    /// `target`, unless it declares a version.
    pub fn parse(path: &Path, bytes: &[u8], target: Option<TargetEnv>) -> Result<Self> {
        let parsed = match is_assembly(path) {
            true => assemble(bytes, target).map(Self::from),
            false => Self::decode(bytes),
        };
        parsed.map_err(|error| error.in_file(path))
    }

    /// The `.spv` and `.spvasm` files below a folder, sorted by name, and what could not be read among them.
    pub fn find(folder: &Path) -> Vec<Result<PathBuf>> {
        modules_in_folder(folder)
    }

    /// The content of its binary file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let order = if self.is_big_endian {
            ByteOrder::Big
        } else {
            ByteOrder::Little
        };
        binary::encode(&self.words, order)
    }

    /// Runs the `spirv-val` on `PATH`, with the flags that match `options`.
    pub fn ask_spirv_val(&self, options: &ValidateOptions) -> Result<()> {
        second_opinion::second_opinion(&self.words, options)
    }
}

/// Little-endian.
impl From<Vec<u32>> for ModuleFile {
    fn from(words: Vec<u32>) -> Self {
        Self {
            words,
            is_big_endian: false,
        }
    }
}
