//! A loaded source: its language, its files, and whether it is a shader or only for others to include.

use std::collections::HashSet;
use std::mem;
use std::path::{Path, PathBuf};

use super::includes::{Closure, File, Texts};
use super::scan::Signs;
use super::{Language, Settings, Stage, Variant, entry_points, language, paths, variants};
use crate::error::{Error, ErrorKind, Result};

/// A source with everything that it can include.
pub(crate) struct Source {
    pub(super) language: Language,
    pub(super) settings: Settings,
    /// The shader folder, absolute. Compilers and debug information name files from here.
    pub(super) root: PathBuf,
    path: PathBuf,
    named_stage: Option<Stage>,
    closure: Closure,
}

impl Source {
    pub(super) fn load(texts: &Texts, path: &Path, root: &Path, settings: &Settings) -> Self {
        let (named_language, named_stage) = language::parse_name(path);
        let language = named_language.or(settings.language);
        let closure = Closure::read(texts, path, settings, language == Some(Language::Slang));
        let language = language.unwrap_or_else(|| guess_language(&closure.files));
        Self {
            language,
            settings: settings.clone(),
            root: paths::absolute(root),
            path: path.to_owned(),
            named_stage,
            closure,
        }
    }

    /// The source and the includes that exist.
    pub fn dependencies(&self) -> impl Iterator<Item = &Path> {
        let unreadable = self.closure.fault.as_ref().and_then(Error::path);
        self.files()
            .iter()
            .map(|file| file.path.as_path())
            .chain(unreadable)
    }

    /// The paths where a new file would shadow an include, or supply a missing one.
    pub fn absent(&self) -> &[PathBuf] {
        &self.closure.absent
    }

    /// The modules to build.
    pub fn variants(&self) -> Result<Vec<Variant>> {
        self.expand().map_err(|error| error.in_file(&self.path))
    }

    fn expand(&self) -> Result<Vec<Variant>> {
        if let Some(fault) = &self.closure.fault {
            return Err(fault.clone());
        }
        if self.files()[0].text.text.trim().is_empty() {
            return Err(Error::new(ErrorKind::Compile, "the source is empty"));
        }
        // glslang has no `#pragma once` and no limit on nesting, so it would fill the memory.
        if let Some(file) = self
            .closure
            .endless_cycle()
            .filter(|_| self.language == Language::Glsl)
        {
            let message = format!(
                "{} includes itself in an endless cycle; guard it with `#ifndef`",
                self.name_of(file)
            );
            return Err(Error::new(ErrorKind::Compile, message));
        }
        let modules = entry_points::modules(
            self.language,
            self.named_stage,
            self.files(),
            &self.settings,
        )?;
        let mut variants = variants::expand(&self.settings, &modules)?;
        if self.language == Language::Wgsl {
            if !self.settings.variants.defines().is_empty() {
                let message =
                    "WGSL has no defines; declare an `override` and vary it under `constants`";
                return Err(Error::new(ErrorKind::Settings, message));
            }
            variants
                .iter_mut()
                .for_each(|variant| variant.overrides = mem::take(&mut variant.constants));
        }
        Ok(variants)
    }

    /// Where a variant's module goes, given the source's path below its folder.
    pub fn output_name(&self, relative: &str, variant: &Variant) -> String {
        match variant.name.as_str() {
            "" => format!("{relative}.spv"),
            name => format!("{relative}.{name}.spv"),
        }
    }

    pub(super) fn files(&self) -> &[File] {
        &self.closure.files
    }

    /// A file's path from the shader folder.
    pub(super) fn name_of(&self, file: &File) -> String {
        paths::relative(&file.place, &self.root)
    }

    /// `included` says whether another source includes this one.
    fn is_shader(&self, included: bool) -> bool {
        let Some(own) = self
            .files()
            .first()
            .filter(|_| self.closure.fault.is_none())
        else {
            return !included;
        };
        let (settings, files) = (&self.settings, self.files());
        let anywhere =
            |test: &dyn Fn(&Signs) -> bool| files.iter().any(|file| test(file.text.signs()));
        let has_main = || anywhere(&|signs| signs.has_main);
        let has_attribute = || anywhere(&|signs| !signs.marked.is_empty());
        // A name that gives a stage promises a shader, so one that lacks `main` is an error and is not skipped.
        let promised = self.named_stage.is_some() && !included;
        let asked_for =
            !included && (!settings.entry_points.is_empty() || settings.profile.is_some());
        match self.language {
            Language::Glsl if !included => {
                promised || own.text.directives.stage.is_some() || has_main()
            }
            Language::Glsl => {
                let has_stage = self.named_stage.or(settings.stage).is_some()
                    || own.text.directives.stage.is_some();
                has_stage && own.text.directives.version.is_some() && has_main()
            }
            Language::Hlsl => {
                let has_entry = || {
                    anywhere(&|signs| signs.has_main || !signs.conventional.is_empty())
                        || has_attribute()
                };
                promised || asked_for || (self.named_stage.is_some() || !included) && has_entry()
            }
            Language::Slang => {
                let has_stage = self.named_stage.or(settings.stage).is_some();
                promised
                    || asked_for
                    || !own.text.signs().marked.is_empty()
                    || has_stage && has_main()
                    || !included && has_attribute()
            }
            Language::Wgsl => {
                promised
                    || own.text.signs().has_wgsl_entry_point
                    || own.text.text.trim().is_empty()
                    || is_broken_wgsl(own)
            }
        }
    }
}

/// Some projects keep HLSL under GLSL's extensions. GLSL for Vulkan always has a `#version`.
fn guess_language(files: &[File]) -> Language {
    let is_hlsl = !files
        .iter()
        .any(|file| file.text.directives.version.is_some())
        && files.iter().any(|file| file.text.signs().looks_like_hlsl);
    if is_hlsl {
        Language::Hlsl
    } else {
        Language::Glsl
    }
}

/// A WGSL file with no entry point is a library of functions, unless a typo hides the entry point.
#[cfg(feature = "wgsl")]
fn is_broken_wgsl(file: &File) -> bool {
    !super::wgsl::parses(&file.text)
}

#[cfg(not(feature = "wgsl"))]
fn is_broken_wgsl(_: &File) -> bool {
    false
}

/// For each source, whether it is compiled. The others are only for including.
pub(crate) fn choose_shaders(sources: &[&Source]) -> Vec<bool> {
    let included: HashSet<&Path> = sources
        .iter()
        .flat_map(|source| source.files().iter().skip(1))
        .map(|file| file.place.as_path())
        .collect();
    let is_included = |source: &Source| {
        !included.is_empty() && included.contains(paths::absolute(&source.path).as_path())
    };
    sources
        .iter()
        .map(|source| source.is_shader(is_included(source)))
        .collect()
}
