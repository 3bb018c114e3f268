//! The assembler and disassembler, for the text that spirv-as reads and spirv-dis writes.

mod assembler;
mod facts;
mod friendly;
mod header;
mod lexer;
mod number;
mod printer;
mod spelling;
mod words;

use crate::binary;
use crate::error::Result;
use crate::module::Module;
use crate::target::TargetEnv;

pub use header::declared_version;
pub use number::number_words;
pub use printer::Printer;
pub use spelling::enumerant_name;
pub use words::{Parts, instructions};

/// How [`assemble_with`] reads text.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AssembleOptions {
    /// The target whose SPIR-V version the module gets. Without one it gets that of a leading `; Version: 1.3`
    /// comment, or else 1.6.
    pub target: Option<TargetEnv>,
    /// Numbers all ids in the order they appear, as spirv-as does. Otherwise `%7` is id 7, and names fill the gaps.
    pub renumber_ids: bool,
}

/// How [`disassemble_with`] writes text.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DisassembleOptions {
    /// Shows ids as numbers, not as names. Such text assembles back to the very same words.
    pub raw_ids: bool,
    /// Leaves out the comments that give the version, generator and id bound.
    pub no_header: bool,
    /// Starts each instruction in the first column.
    pub no_indent: bool,
}

/// Assembles the text that spirv-as reads. It does not validate.
///
/// ```
/// let words = shaderpipe_spirv::assemble("OpCapability Shader")?;
/// assert_eq!(words[5..], [0x0002_0011, 1]);
/// # Ok::<(), shaderpipe_spirv::Error>(())
/// ```
pub fn assemble(text: &str) -> Result<Vec<u32>> {
    assemble_with(text, &AssembleOptions::default())
}

/// [`assemble`], with options.
///
/// ```
/// let mut options = shaderpipe_spirv::AssembleOptions::default();
/// options.target = Some(shaderpipe_spirv::TargetEnv::Vulkan1_1);
/// assert_eq!(shaderpipe_spirv::assemble_with("OpCapability Shader", &options)?[1], 0x0001_0300);
/// # Ok::<(), shaderpipe_spirv::Error>(())
/// ```
pub fn assemble_with(text: &str, options: &AssembleOptions) -> Result<Vec<u32>> {
    assembler::assemble(text, options)
}

/// Disassembles a module, in either byte order. The module need not be valid.
///
/// ```
/// let words = shaderpipe_spirv::assemble("%1 = OpTypeFloat 32")?;
/// assert!(shaderpipe_spirv::disassemble(&words)?.contains("%float = OpTypeFloat 32"));
/// # Ok::<(), shaderpipe_spirv::Error>(())
/// ```
pub fn disassemble(words: &[u32]) -> Result<String> {
    disassemble_with(words, &DisassembleOptions::default())
}

/// [`disassemble`], with options.
///
/// ```
/// let words = shaderpipe_spirv::assemble("%9 = OpTypeBool")?;
/// let mut options = shaderpipe_spirv::DisassembleOptions::default();
/// options.raw_ids = true;
/// assert_eq!(shaderpipe_spirv::assemble(&shaderpipe_spirv::disassemble_with(&words, &options)?)?, words);
/// # Ok::<(), shaderpipe_spirv::Error>(())
/// ```
pub fn disassemble_with(words: &[u32], options: &DisassembleOptions) -> Result<String> {
    if words.first() == Some(&binary::MAGIC.swap_bytes()) {
        return disassemble_with(
            &words
                .iter()
                .map(|word| word.swap_bytes())
                .collect::<Vec<_>>(),
            options,
        );
    }
    if !words::is_framed(words) {
        // The reader says best what is wrong.
        Module::parse(words.to_vec())?;
    }
    Ok(printer::listing(words, options))
}

/// The text of a parsed module.
pub fn listing(module: &Module, options: &DisassembleOptions) -> String {
    printer::listing(&module.words, options)
}
