//! A loaded source: its language, its files, and whether it is a shader or only for others to include.

use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::graph::{File, Syntax, folder_place};
use super::includes::{Closure, Includes};
use super::message::Message;
use super::scan::Signs;
use super::{Language, Settings, Stage, Variant, entry_points, language, paths, variants};
use crate::error::{Error, ErrorKind, Result};

/// A source with everything that it can include.
#[derive(Clone)]
pub(crate) struct Source {
    pub(super) language: Language,
    pub(super) settings: Arc<Settings>,
    /// The shader folder, absolute. Compilers and debug information name files from here.
    pub(super) root: PathBuf,
    pub(super) closure: Arc<Closure>,
    /// Those of the further sources that `compiler-args` names.
    pub(super) extras: Vec<Closure>,
    path: PathBuf,
    named_stage: Option<Stage>,
}

impl Source {
    pub(super) fn load(includes: &Includes, path: &Path, root: &Path, settings: &Settings) -> Self {
        let (named_language, named_stage) = language::parse_name(path);
        let mut language = named_language.or(settings.language);
        let is_wesl = || includes.text(path).is_ok_and(|it| it.imports().is_wesl);
        if language == Some(Language::Wgsl) && is_wesl() {
            language = Some(Language::Wesl);
        }
        let syntax = match language {
            Some(Language::Slang) => Syntax::Slang,
            Some(Language::Wgsl) => Syntax::Wgsl,
            Some(Language::Wesl) => Syntax::Wesl,
            _ => Syntax::C,
        };
        let closure = includes.closure(path, root, syntax, settings);
        let extras = settings.file_arguments.iter().map(|it| &it.path);
        let extras = extras.filter(|path| language::is_source_name(path));
        Self {
            language: language.unwrap_or_else(|| guess_language(&closure.files)),
            settings: Arc::new(settings.clone()),
            root: folder_place(root),
            closure: Arc::new(closure),
            extras: Vec::from_iter(extras.map(|it| includes.closure(it, root, syntax, settings))),
            path: path.to_owned(),
            named_stage,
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

    /// Whether naga compiles it.
    pub fn is_wgsl(&self) -> bool {
        self.language.is_wgsl()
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
        if self.language == Language::Glsl
            && let Some(file) = self.closure.endless_cycle()
        {
            let message = format!(
                "{} includes itself in an endless cycle; guard it with `#ifndef`",
                self.name_of(file)
            );
            return Err(Error::new(ErrorKind::Compile, message));
        }
        let by_stem = || language::stage_of_stem(&self.path);
        let stage = match self.language {
            Language::Glsl => self.named_stage.or(self.settings.stage).or_else(by_stem),
            _ => self.named_stage,
        };
        let modules = entry_points::modules(self.language, stage, self.files(), &self.settings)?;
        let mut variants = variants::expand(&self.settings, &modules)?;
        if self.is_wgsl() {
            let has_conditions = |file: &Arc<File>| file.text.imports().has_conditions();
            let is_plain =
                self.language == Language::Wgsl && !self.files().iter().any(has_conditions);
            if is_plain && !self.settings.variants.defines().is_empty() {
                let message = "this WGSL has no defines to vary; test one with `#ifdef`, or declare an `override` \
                               and vary it under `constants`";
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

    pub(super) fn files(&self) -> &[Arc<File>] {
        &self.closure.files
    }

    /// A file's path from the shader folder.
    pub(super) fn name_of(&self, file: &File) -> String {
        paths::relative(&file.place, &self.root)
    }

    /// The same source, to be compiled to SPIR-V that has its lines.
    pub fn with_lines(&self) -> Self {
        let mut source = self.clone();
        let settings = Arc::make_mut(&mut source.settings);
        (settings.debug_info, settings.emit, settings.targets) =
            (true, Default::default(), Vec::new());
        source
    }

    /// A warning about a line of the file that a module's debug information calls `name`, if that is one of its own.
    pub fn warning_at(&self, name: &str, line: u32, text: &str) -> Option<Message> {
        let file = self
            .files()
            .iter()
            .position(|file| self.name_of(file) == name.trim_start_matches("./"))?;
        Some(Message {
            file,
            line: line as usize,
            ..Message::warning(text)
        })
    }

    /// Whether it is compiled, and not only for including. Ask once all of the build's sources are loaded.
    pub fn is_shader(&self) -> bool {
        let Some(own) = self.files().first() else {
            return true;
        };
        let included = own.text.is_included.load(Ordering::Relaxed);
        if self.closure.fault.is_some() {
            return !included;
        }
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
                promised || own.text.directives().stage.is_some() || has_main()
            }
            Language::Glsl => {
                let has_stage = self.named_stage.or(settings.stage).is_some()
                    || own.text.directives().stage.is_some();
                has_stage && own.text.directives().version.is_some() && has_main()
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
            Language::Wgsl | Language::Wesl => {
                let is_wgsl = self.language == Language::Wgsl;
                let imports_one = || files.iter().any(|it| it.text.imports().has_entry_point);
                let hides_one =
                    || own.text.imports().has_odd_function || is_wgsl && is_broken_wgsl(own);
                promised
                    || own.text.imports().has_entry_point
                    || !included && is_wgsl && (imports_one() || own.text.text.trim().is_empty())
                    || !included && hides_one()
            }
        }
    }
}

/// Some projects keep HLSL under GLSL's extensions. GLSL for Vulkan always has a `#version`.
fn guess_language(files: &[Arc<File>]) -> Language {
    let is_hlsl = !files
        .iter()
        .any(|file| file.text.directives().version.is_some())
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
    file.text.imports().commands.is_empty() && super::wgsl::is_broken(file)
}

#[cfg(not(feature = "wgsl"))]
fn is_broken_wgsl(_: &File) -> bool {
    false
}
