//! What follows from a module's declarations and branches, worked out once and shared by all who hold the module.
//!
//! Parsing decodes types and decorations, into the memory of the module parsed before. Names, the defaults of spec
//! constants and graphs each wait for their first use. Nothing here needs a valid module: what makes no sense is absent.

mod constants;
mod decorations;
mod graphs;
mod names;
mod types;

use std::collections::HashMap;
use std::sync::OnceLock;

use super::{Id, Module};

pub use decorations::{Decorated, Decoration, mark};
pub use graphs::Cfg;
pub use types::{Type, holds, kind};

/// The tables behind a module's [`ModuleInfo`].
#[derive(Clone, Debug, Default)]
pub(super) struct Tables {
    decorations: decorations::Table,
    types: types::Table,
    names: OnceLock<names::Table>,
    defaults: OnceLock<HashMap<Id, u64>>,
    graphs: OnceLock<graphs::Table>,
}

/// A module's types, decorations, constants, names and graphs. Methods that take an id take any number.
///
/// It holds slices, since an unoptimized build would pay a call for each use of a `Vec`. In a loop, get it once.
#[derive(Clone, Copy)]
pub struct ModuleInfo<'m> {
    pub module: &'m Module,
    /// Every type, in the order of declaration, after `Type::NOTHING`.
    pub types: &'m [Type],
    /// For each id, its place in `types`.
    type_places: &'m [u32],
    /// The first is empty.
    decorated: &'m [Decorated],
    /// For each id, its place in `decorated`.
    decorated_places: &'m [u32],
    words: &'m [u32],
    tables: &'m Tables,
}

impl Module {
    pub(super) fn decode_declarations(&mut self) {
        let Tables {
            mut decorations,
            mut types,
            ..
        } = std::mem::take(&mut self.tables);
        decorations.decode(self);
        types.decode(self, &decorations);
        (self.tables.decorations, self.tables.types) = (decorations, types);
    }

    /// What is known of this module, until it is parsed again.
    pub fn info(&self) -> ModuleInfo<'_> {
        let tables = &self.tables;
        ModuleInfo {
            module: self,
            types: &tables.types.all,
            type_places: &tables.types.places,
            decorated: &tables.decorations.entries,
            decorated_places: &tables.decorations.places,
            words: &self.words,
            tables,
        }
    }
}

/// Makes `places` hold a zero for each id of `module`. Unoptimized, `resize` would write them one by one.
fn zero_for_each_id(places: &mut Vec<u32>, module: &Module) {
    static ZEROS: [u32; 1024] = [0; 1024];
    places.clear();
    while let missing @ 1.. = module.defs.len() - places.len() {
        places.extend_from_slice(&ZEROS[..missing.min(ZEROS.len())]);
    }
}

#[cfg(test)]
mod tests;
