//! The edits that settings ask for.

use std::panic::{self, AssertUnwindSafe};

use spirv::Decoration;

use super::guard::panic_message;
use super::profile::Profile;
use crate::edit::{Editor, split_combined_image_samplers, wrappers};
use crate::error::{Error, ErrorKind, Result};
use crate::module::{Id, Module};
use crate::opt::SpecKey;

/// Removes wrappers. Gives the module, and the functions that the optimizer must keep in it.
pub(super) fn remove_wrappers(
    words: &[u32],
    profile: &Profile,
) -> Result<Option<(Vec<u32>, Vec<Id>)>> {
    let (Some(table), Some((_, options))) = (&profile.table, &profile.options.wrappers) else {
        return Ok(None);
    };
    // Without what it needs the module could be neither validated nor optimized, so that goes last.
    let options = options.strip_all(false);
    wrappers::edit(words, table, &options).map(|edited| Some((edited.words, edited.keep)))
}

/// Splits samplers, remaps bindings, then runs the build script's edits.
pub(super) fn apply(words: &[u32], profile: &Profile) -> Result<Option<Vec<u32>>> {
    let (remap, edits) = (&profile.options.remap, &profile.options.edits);
    let split = profile
        .options
        .split_samplers
        .then(|| split_combined_image_samplers(words));
    let split = split.transpose()?.filter(|split| split != words);
    if remap.is_empty() && edits.is_empty() {
        return Ok(split);
    }
    let mut editor = Editor::new(split.as_deref().unwrap_or(words))?;
    editor.remap_bindings(remap)?;
    for edit in edits {
        let fault = match panic::catch_unwind(AssertUnwindSafe(|| (edit.function)(&mut editor))) {
            Ok(Ok(())) => continue,
            Ok(Err(error)) => format!("failed: {error}"),
            Err(panic) => format!("panicked: {}", panic_message(&*panic)),
        };
        return Err(Error::new(
            ErrorKind::Edit,
            format!("the edit `{}` {fault}", edit.version),
        ));
    }
    editor.into_words().map(Some)
}

/// Whether `module` has this specialization constant.
pub(super) fn has_constant(module: &Module, key: &SpecKey) -> bool {
    let info = module.info();
    module.globals().iter().any(
        |inst| match (info.decoration(inst.id, Decoration::SpecId), key) {
            (None, _) => false,
            (Some(number), SpecKey::Id(wanted)) => number == *wanted,
            (Some(_), SpecKey::Name(name)) => info.name(inst.id).as_ref() == Some(name),
        },
    )
}
