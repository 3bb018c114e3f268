//! Removes the exported wrappers that make dxc emit each overload of an HLSL library, and gives the functions that
//! they call their source names back.

mod stats;
mod survey;
mod table;

use std::fmt;
use std::str::FromStr;

use spirv::{Capability, Decoration, Op};

use super::needs::Needs;
use super::{Editor, Id, refused};
use crate::error::{Error, ErrorKind, Result, did_you_mean};
use crate::module::Module;
pub use stats::{Stats, stats};
use survey::Survey;
pub use table::Table;

/// What becomes of a wrapper's export.
///
/// ```
/// use shaderpipe_spirv::edit::WrapperMode;
/// assert_eq!("export".parse::<WrapperMode>()?, WrapperMode::Export);
/// # Ok::<(), shaderpipe_spirv::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WrapperMode {
    /// It goes with the wrapper.
    #[default]
    Drop,
    /// It moves to the function that the wrapper calls, under the same linkage name.
    Export,
}

impl fmt::Display for WrapperMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Drop {
            "drop"
        } else {
            "export"
        })
    }
}

impl FromStr for WrapperMode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "drop" => Ok(Self::Drop),
            "export" => Ok(Self::Export),
            _ => {
                let hint = did_you_mean(name, ["drop", "export"]);
                Err(Error::new(
                    ErrorKind::Settings,
                    format!("unknown wrapper mode `{name}` (known: drop, export){hint}"),
                ))
            }
        }
    }
}

/// How `Builder::wrappers` removes a library's wrappers.
///
/// ```
/// use shaderpipe_spirv::edit::{WrapperMode, WrapperOptions};
/// assert!(WrapperOptions::new(WrapperMode::Export).strip_all(true).strip_all);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WrapperOptions {
    /// What becomes of each export.
    pub mode: WrapperMode,
    /// Removes even the extensions and capabilities that the code needs, for a consumer that declares them itself.
    pub strip_all: bool,
}

impl WrapperOptions {
    /// Options that keep the extensions and capabilities that the code needs.
    pub fn new(mode: WrapperMode) -> Self {
        Self {
            mode,
            strip_all: false,
        }
    }

    /// Sets the field of this name.
    #[must_use]
    pub fn strip_all(self, on: bool) -> Self {
        Self {
            strip_all: on,
            ..self
        }
    }
}

/// A module without its wrappers.
#[derive(Clone, Debug)]
pub struct Edited {
    /// The module.
    pub words: Vec<u32>,
    /// The renamed functions, which the optimizer must keep although nothing may call or export them.
    pub keep: Vec<Id>,
}

/// Removes the table's wrappers. If any cannot be removed, the error names them all.
pub fn edit(words: &[u32], table: &Table, options: &WrapperOptions) -> Result<Edited> {
    let mut editor = Editor::new(words)?;
    let survey = Survey::of(&editor, table)?;
    let refusals = survey.refusals(options.mode);
    if !refusals.is_empty() {
        return Err(refused(format!(
            "the wrappers cannot be removed:\n  {}",
            refusals.join("\n  ")
        )));
    }
    for (&callee, wrappers) in &survey.callees {
        editor.set_name(callee, &wrappers[0].row.source)?;
        let linkage = wrappers
            .iter()
            .find_map(|wrapper| survey.linkage.get(&wrapper.id));
        if let Some(linkage) = linkage.filter(|_| options.mode == WrapperMode::Export) {
            editor.decorate(callee, Decoration::LinkageAttributes, linkage)?;
        }
    }
    for wrapper in &survey.found {
        // Two rows may name one function, by its name and by its export.
        if editor.find(wrapper.id).is_some() {
            editor.remove_function(wrapper.id)?;
        }
    }
    let module = Module::parse(editor.into_words()?)?;
    let needs = if options.strip_all {
        Needs::default()
    } else {
        Needs::of(&module)
    };
    Ok(Edited {
        words: with_only(&module, &needs),
        keep: survey.callees.into_keys().collect(),
    })
}

/// Removes every extension, and every capability but `Shader` and `Linkage`. The result need not be valid, so a
/// build does this last.
pub fn strip_all(words: &[u32]) -> Result<Vec<u32>> {
    Ok(with_only(
        &Module::parse(words.to_vec())?,
        &Needs::default(),
    ))
}

fn with_only(module: &Module, needs: &Needs) -> Vec<u32> {
    let mut words = module.words[..crate::binary::HEADER_WORDS].to_vec();
    for inst in &module.insts {
        let is_kept = match (inst.op, module.operands(inst)) {
            (Op::Capability, &[one]) => {
                one == Capability::Shader as u32
                    || one == Capability::Linkage as u32
                    || needs.capability(one)
            }
            (Op::Extension, _) => needs.extension(&module.string(inst, 0)),
            _ => true,
        };
        if is_kept {
            words.extend_from_slice(
                &module.words[inst.offset()..inst.start as usize + inst.len as usize],
            );
        }
    }
    words
}
