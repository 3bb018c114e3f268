//! Wrapper functions, outside a build.

use crate::edit::{WrapperOptions, wrappers};
use crate::error::Result;
use crate::files;

/// A table of wrapper functions, as the `wrappers` setting names one.
///
/// ```
/// let table = shaderpipe::tools::WrapperTable::parse(b"wrap_blur\tblur\n")?;
/// let empty = shaderpipe::assemble("OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450")?;
/// assert!(table.survey(&empty)?.contains("wrap_blur"));
/// # Ok::<(), shaderpipe::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct WrapperTable(wrappers::Table);

impl WrapperTable {
    /// Reads the content of a table's file.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        wrappers::Table::parse(&files::decode_text(bytes)?).map(Self)
    }

    /// Counts a module's wrappers and callees, and names those with a problem.
    pub fn survey(&self, words: &[u32]) -> Result<String> {
        wrappers::stats(words, &self.0).map(|stats| stats.to_string())
    }

    /// The same, as JSON.
    pub fn survey_json(&self, words: &[u32]) -> Result<String> {
        wrappers::stats(words, &self.0).map(|stats| stats.to_json())
    }

    /// Removes the wrappers, and names their callees. If any cannot be removed, the error names them all.
    pub fn remove_from(&self, words: &[u32], options: &WrapperOptions) -> Result<Vec<u32>> {
        wrappers::edit(words, &self.0, options).map(|edited| edited.words)
    }
}
