//! The one table of settings. A row gives a setting its TOML key, its flag, its part of a cache key and its line in
//! docs/settings.md.
//!
//! To add a setting:
//! 1. Give it a field, in `Options` or below `ShaderOptions`.
//! 2. Add its row to `build.rs`, `shader.rs` or `compile.rs` here.
//! 3. Give it a typed method, in `builder.rs` or `settings.rs`, named as the key is or with the key as its doc alias.
//! 4. Run `SHADERPIPE_BLESS=1 cargo test -p shaderpipe --lib config`, which checks all that and rewrites the page.

/// The row of a `true` or `false` in a field of `ShaderOptions`, which is part of this stage's cache key.
macro_rules! switch {
    ($key:literal, $($field:ident).+, $stage:ident) => {
        Setting::shader($key, "true", Cached::$stage(|shader| &shader.$($field).+), |settings, node| {
            Ok(settings.set(node.boolean()?, |shader| &mut shader.$($field).+))
        })
        .by_default("`false`")
    };
}

mod build;
mod compile;
mod shader;
#[cfg(test)]
mod tests;
mod values;

use std::fmt::{self, Debug};

use super::document::Node;
use super::{Options, Settings, ShaderOptions};
use crate::cache::Recipe;
use crate::error::Result;

/// The rows, under the headings that they have in docs/settings.md.
const SECTIONS: [(&str, &[Setting]); 5] = [
    ("For the whole build", build::BUILD),
    ("Optimizing", shader::OPTIMIZING),
    ("Specializing and editing", shader::EDITING),
    ("Validating", shader::VALIDATING),
    ("Compiling", compile::COMPILING),
];

/// A key of `[package.metadata.shaderpipe]`, described for tools that offer the settings in their own interface.
///
/// ```
/// let preset = shaderpipe::Setting::all().find(|setting| setting.key() == "preset").unwrap();
/// assert_eq!(preset.flag(), Some(shaderpipe::Flag::Value("PRESET")));
/// let builder = shaderpipe::Builder::new().assign(format!("{} = {}", preset.key(), preset.example()));
/// ```
#[derive(Clone, Copy)]
pub struct Setting {
    key: &'static str,
    example: &'static str,
    default: &'static str,
    doc: &'static str,
    flag: Option<Flag>,
    is_for_check: bool,
    is_local: bool,
    pub(super) reader: Reader,
}

/// How `cargo shaderpipe` takes a [`Setting`]. All but `Other` are named `--KEY`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flag {
    /// Takes no value, and means `true`.
    Switch,
    /// Takes one value, which the help calls this.
    Value(&'static str),
    /// Takes values with commas between them, and may be repeated.
    List(&'static str),
    /// A flag of this name that has a syntax of its own, as `--define NAME=VALUE` has.
    Other(&'static str),
}

#[derive(Clone, Copy)]
pub(super) enum Reader {
    /// For a setting that holds for the whole build. It cannot change a cached result.
    Build(fn(&mut Options, Node) -> Result<()>),
    /// For a setting that can differ from shader to shader.
    Shader(fn(Settings, Node) -> Result<Settings>, Cached),
}

type Part = fn(&ShaderOptions) -> &dyn Debug;

/// How a setting reaches the cache's keys. A part may hold no absolute path, or other checkouts would miss.
#[derive(Clone, Copy)]
pub(super) enum Cached {
    /// This value is part of the compile stage's key.
    Compile(Part),
    /// This value is part of the optimize stage's key.
    Optimize(Part),
    /// The key holds what comes of it, such as a file's content or a compiler's arguments. `Job::key_parts`,
    /// `Profile::new` or `Stages::refine` adds that.
    ByEffect,
    /// It changes no module, warning or verdict.
    Never,
}

impl Setting {
    /// Every setting, in the order of the reference page.
    pub fn all() -> impl Iterator<Item = &'static Self> + Clone {
        SECTIONS.into_iter().flat_map(|section| section.1)
    }

    /// Its key, as in `strip-debug`.
    pub fn key(&self) -> &'static str {
        self.key
    }

    /// A value other than the default, in TOML.
    pub fn example(&self) -> &'static str {
        self.example
    }

    /// What it does, in one sentence.
    pub fn summary(&self) -> &'static str {
        self.doc.split_once(". ").map_or(self.doc, |parts| parts.0)
    }

    /// What holds without it, in words or in TOML, if anything does.
    pub fn default(&self) -> Option<&'static str> {
        Some(self.default).filter(|default| !default.is_empty())
    }

    /// Its flag. With none, `--set KEY=VALUE` gives it.
    pub fn flag(&self) -> Option<Flag> {
        self.flag
    }

    /// Whether only [`Builder::check`](crate::Builder::check) heeds it.
    pub fn is_for_check(&self) -> bool {
        self.is_for_check
    }
}

impl Setting {
    const fn new(key: &'static str, example: &'static str, reader: Reader) -> Self {
        Self {
            key,
            example,
            default: "",
            doc: "",
            flag: None,
            is_for_check: false,
            is_local: false,
            reader,
        }
    }

    const fn build(
        key: &'static str,
        example: &'static str,
        read: fn(&mut Options, Node) -> Result<()>,
    ) -> Self {
        Self::new(key, example, Reader::Build(read))
    }

    const fn shader(
        key: &'static str,
        example: &'static str,
        cached: Cached,
        read: fn(Settings, Node) -> Result<Settings>,
    ) -> Self {
        Self::new(key, example, Reader::Shader(read, cached))
    }

    /// Markdown for the reference page. The first sentence is the flag's help too, so it has no links.
    const fn doc(self, doc: &'static str) -> Self {
        Self { doc, ..self }
    }

    const fn by_default(self, default: &'static str) -> Self {
        Self { default, ..self }
    }

    const fn with_flag(self, flag: Flag) -> Self {
        Self {
            flag: Some(flag),
            ..self
        }
    }

    const fn for_check(self) -> Self {
        Self {
            is_for_check: true,
            ..self
        }
    }

    /// Says that it is about how a build is run or checked, so that a published package can do without it.
    const fn local(self) -> Self {
        Self {
            is_local: true,
            ..self
        }
    }

    pub(super) fn decides_output(&self) -> bool {
        !self.is_local
            && !self.is_for_check
            && !matches!(self.reader, Reader::Shader(_, Cached::Never))
    }

    pub(super) fn named(key: &str) -> Option<&'static Self> {
        Self::all().find(|setting| setting.key == key)
    }

    pub(super) fn is_per_shader(&self) -> bool {
        matches!(self.reader, Reader::Shader(..))
    }
}

impl Debug for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Setting").field(&self.key).finish()
    }
}

/// The start of each stage's cache key.
pub(crate) struct Recipes {
    pub compile: Recipe,
    pub optimize: Recipe,
}

impl Recipes {
    /// Leaves defaults out, since every shader's look-up hashes the parts.
    pub fn of(shader: &ShaderOptions) -> Self {
        let default = ShaderOptions::default();
        let add = |recipe: Recipe, key: &str, part: Part| {
            let value = format!("{:?}", part(shader));
            if value == format!("{:?}", part(&default)) {
                return recipe;
            }
            let bare = value
                .strip_prefix("Some(")
                .and_then(|it| it.strip_suffix(')'));
            recipe.setting(&format!("the setting `{key}`"), bare.unwrap_or(&value))
        };
        let (mut compile, mut optimize) = (Recipe::new("compile"), Recipe::new("optimize"));
        for setting in Setting::all() {
            match setting.reader {
                Reader::Shader(_, Cached::Compile(part)) => {
                    compile = add(compile, setting.key, part)
                }
                Reader::Shader(_, Cached::Optimize(part)) => {
                    optimize = add(optimize, setting.key, part)
                }
                _ => {}
            }
        }
        Self { compile, optimize }
    }
}
