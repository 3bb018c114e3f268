//! What is done with all of a build's modules together: generated Rust, and the caller's copy.

use std::collections::BTreeMap;
use std::path::Path;

use super::output::BuiltModule;
use super::task::Built;
use super::units::{Form, Unit, Units};
use crate::binary::{self, ByteOrder};
use crate::config::Options;
use crate::error::{Error, ErrorKind, Result};
use crate::report::Diagnostic;
use crate::{codegen, files};

/// A build's units, each with what came of it.
pub(super) struct Results<'a> {
    pub options: &'a Options,
    pub units: &'a Units,
    /// `Built::default()` for a unit that failed or was left to another build.
    pub built: &'a [Built],
}

impl<'a> Results<'a> {
    pub fn each(&self) -> impl Iterator<Item = (&'a Unit, &'a Built)> + use<'a> {
        self.units.list.iter().zip(self.built)
    }

    fn decoded(
        &self,
    ) -> impl Iterator<Item = (&'a Unit, &'a Built, Vec<u32>, ByteOrder)> + use<'a> {
        self.each().filter_map(|(unit, built)| {
            let (words, order) = binary::decode(built.bytes.as_ref()?).ok()?;
            Some((unit, built, words, order))
        })
    }

    /// Generates shaders.rs. A check only sees that it can be done.
    pub fn generate_code(&self, file: &Path) -> Result<()> {
        let beside = file.parent().unwrap_or(Path::new(""));
        let folder = match &self.options.out_dir {
            Some(out_dir) => files::relative(&files::real_path(beside), &files::real_path(out_dir)),
            None if self.options.checking.is_on => String::new(),
            None => {
                return Err(Error::new(
                    ErrorKind::Settings,
                    "generated Rust needs an output folder",
                )
                .in_file(file));
            }
        };
        let modules: Vec<_> = self.decoded().collect();
        let entries = modules
            .iter()
            .map(|(unit, built, words, order)| codegen::Entry {
                source: unit.path.clone(),
                variant: unit
                    .keys()
                    .iter()
                    .map(|(key, value)| (key.clone(), value.to_string()))
                    .collect(),
                output: unit.output.clone(),
                words,
                big_endian: *order == ByteOrder::Big,
                named: Some(&built.named[..]).filter(|named| !named.is_empty()),
                emits_spirv: true,
                wgsl: None,
                facts: None,
            });
        let options = codegen::Options {
            bytemuck: self.options.bytemuck,
            folder,
            ..Default::default()
        };
        let code = codegen::generate(&entries.collect::<Vec<_>>(), &options)?;
        if self.options.checking.is_on {
            Ok(())
        } else {
            files::update(file, code.as_bytes())
        }
    }

    pub fn modules(&self) -> Vec<BuiltModule> {
        let modules = self.decoded().map(|(unit, _, words, _)| {
            let mut sources = match &unit.form {
                Form::Source(source) => self.units.sources[*source]
                    .dependencies()
                    .map(Path::to_owned)
                    .collect(),
                _ => vec![unit.file.clone()],
            };
            let profile = self.units.profiles[unit.profile].as_ref().ok();
            sources.extend(
                profile.and_then(|profile| Some(profile.options.wrappers.as_ref()?.0.clone())),
            );
            BuiltModule {
                path: unit.path.clone(),
                output: unit.output.clone(),
                words,
                sources,
            }
        });
        modules.collect()
    }

    /// An error for each specialization constant that the settings name and no shader under them has.
    pub fn stray_constants(&self) -> Vec<Diagnostic> {
        let mut is_found: BTreeMap<String, bool> = BTreeMap::new();
        for (unit, built) in self.each() {
            let Ok(profile) = &self.units.profiles[unit.profile] else {
                continue;
            };
            let asked = &profile.options.specialization;
            for key in asked
                .defaults
                .iter()
                .map(|default| &default.0)
                .chain(&asked.freeze)
            {
                let key = key.to_string();
                *is_found.entry(key.clone()).or_default() |= !built.lacks.contains(&key);
            }
        }
        let strays = is_found.into_iter().filter(|(_, is_found)| !is_found);
        let message = |key| {
            format!(
                "the settings name a specialization constant {key}, which none of their shaders has"
            )
        };
        strays
            .map(|(key, _)| Diagnostic::error(message(key)))
            .collect()
    }
}
