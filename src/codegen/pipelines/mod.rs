//! Describes each shader's pipeline in the terms of wgpu, ash or vulkano.

mod fit;
mod groups;
mod program;
mod translate;
mod vertices;
mod vulkan;
mod wgpu;

use std::collections::{BTreeSet, HashMap, HashSet};

use super::code::{Code, emit};
use super::structs::Structs;
use super::{Api, BindingOptions, Entry, Options};
use crate::compile::needs::{LayoutLimits, Needs};
use crate::error::{Error, ErrorKind, Result, did_you_mean};
use crate::reflect::Reflection;
use groups::Groups;
use vertices::InBuffers;

/// Far more sets than any device has. A layout has a place for each, up to the last that is used.
const MAX_SETS: u32 = 256;

/// What a shader's module says of its pipeline.
#[derive(Default)]
pub(super) struct Pipeline {
    /// Items that are also in the source's module if every variant has them, each with its name if it is a module.
    common: Vec<(&'static str, Code)>,
    /// Items that name the shader's own module.
    own: Code,
    program: Option<program::Program>,
}

impl Pipeline {
    pub fn write(&self, code: &mut Code) {
        self.common.iter().for_each(|item| code.append(&item.1));
        code.append(&self.own);
        if let Some(program) = &self.program {
            program.write(code);
        }
    }

    /// Writes what the variants agree on. Each has the text of its `Key` and the name of its module.
    pub fn write_for_variants(
        variants: &[(&Self, String, &str)],
        has_every_key: bool,
        code: &mut Code,
    ) {
        for item in &variants[0].0.common {
            if variants
                .iter()
                .all(|(other, _, module)| other.common.contains(item) && *module != item.0)
            {
                code.append(&item.1);
            }
        }
        let programs = variants.iter().map(|(pipeline, key, module)| {
            Some((pipeline.program.as_ref()?, key.as_str(), *module))
        });
        if let Some(programs) = programs.collect::<Option<Vec<_>>>() {
            program::Program::write_for_variants(&programs, has_every_key, code);
        }
    }
}

/// What the pipelines of one `shaders.rs` share.
pub(super) struct Pipelines<'a> {
    options: &'a Options,
    /// The shaders of each source.
    by_source: HashMap<&'a str, Vec<&'a Entry<'a>>>,
    groups: Groups,
    /// Each layout of a shader with `targets`: its source, its limits, and its places in `groups`.
    limited: Vec<(String, LayoutLimits, Vec<usize>)>,
    in_buffers: InBuffers<'a>,
    /// The wgpu features that any shader needs, unless that is not known of some.
    features: Option<BTreeSet<String>>,
    /// The names of all bindings.
    names: HashSet<String>,
    faults: BTreeSet<String>,
}

impl<'a> Pipelines<'a> {
    pub fn new(entries: &'a [Entry<'a>], options: &'a Options) -> Self {
        let mut by_source = HashMap::<_, Vec<_>>::new();
        for entry in entries.iter().filter(|_| options.api == Some(Api::Wgpu)) {
            by_source
                .entry(entry.source.as_str())
                .or_default()
                .push(entry);
        }
        Self {
            options,
            by_source,
            groups: Groups::default(),
            limited: Vec::new(),
            in_buffers: options
                .api
                .map(|_| InBuffers::of(entries))
                .unwrap_or_default(),
            features: Some(BTreeSet::new()),
            names: HashSet::new(),
            faults: BTreeSet::new(),
        }
    }

    /// Adds the shader's vertex structs to `structs`.
    pub fn describe(
        &mut self,
        entry: &Entry,
        found: Option<&Reflection>,
        structs: &mut Structs,
    ) -> Pipeline {
        let described = match (self.options.api, found) {
            (None, _) => Ok(Pipeline::default()),
            (Some(Api::Wgpu), _) => {
                needs(entry, found).and_then(|needs| self.for_wgpu(entry, found, needs, structs))
            }
            (Some(api), Some(found)) => self.for_vulkan(api, entry, found, structs),
            (Some(_), None) => Err("its interface cannot be read".into()),
        };
        described.unwrap_or_else(|fault| {
            self.faults.insert(undescribed(&entry.source, &fault));
            Pipeline::default()
        })
    }

    /// What the `bindings` setting says of a binding with any of these names.
    fn settings_of(&mut self, names: &[&str]) -> BindingOptions {
        self.names.extend(names.iter().map(|&name| name.into()));
        let known = self
            .options
            .bindings
            .iter()
            .rfind(|pair| names.contains(&pair.0.as_str()));
        known.map(|pair| pair.1).unwrap_or_default()
    }

    /// Writes the API's part of `_support`. `paths` lead from the top to the shaders' modules, in the order of `ALL`.
    pub fn write_support<'p>(&self, paths: impl Iterator<Item = &'p String>, code: &mut Code) {
        match self.options.api {
            None => {}
            Some(Api::Wgpu) => {
                emit!(code, "\n{}", include_str!("wgpu.rs.in"));
                if let Some(features) = &self.features {
                    wgpu::features("all the shaders need", features, code);
                }
                code.block("pub(super) mod _groups", |code| self.groups.write(code));
            }
            Some(api) => {
                let own = if api == Api::Ash {
                    include_str!("ash.rs.in")
                } else {
                    include_str!("vulkano.rs.in")
                };
                emit!(code, "\n{}\n{own}", include_str!("vulkan.rs.in"));
                code.list(
                    "static STAGES: &[&[PipelineStage]]",
                    paths.map(|path| format!("super::{path}::STAGES")),
                );
            }
        }
    }

    /// Fails if some shader could not be described, or a setting names no binding.
    pub fn finish(mut self) -> Result<()> {
        // Only now is it known which stages see each group.
        for (source, limits, places) in &self.limited {
            let fault = fit::fault(places.iter().flat_map(|&it| self.groups.slots(it)), limits);
            self.faults.extend(fault.map(|it| undescribed(source, &it)));
        }
        for (name, _) in self
            .options
            .bindings
            .iter()
            .filter(|_| self.faults.is_empty())
            .collect::<Vec<_>>()
        {
            if self.options.api.is_none() {
                self.faults
                    .insert("`bindings` describes pipelines, so it needs `api`".into());
            } else if !self.names.contains(name) && !self.options.is_partial {
                let hint = did_you_mean(name, self.names.iter().map(String::as_str));
                self.faults.insert(format!(
                    "`bindings` names `{name}`, which no shader has{hint}"
                ));
            }
        }
        match self.faults.is_empty() {
            true => Ok(()),
            false => Err(Error::new(
                ErrorKind::Build,
                Vec::from_iter(self.faults).join("\n"),
            )),
        }
    }
}

fn undescribed(source: &str, fault: &str) -> String {
    format!("cannot describe the pipeline of {source}: {fault}")
}

/// What wgpu will ask of the pipeline. It reads the WGSL if there is some, where no use has been optimized away.
fn needs(entry: &Entry, found: Option<&Reflection>) -> Result<Needs, String> {
    match (entry.facts, found) {
        (Some(facts), Some(found)) => Ok(translate::completed(facts.needs.clone(), found)),
        (Some(facts), None) => Ok(facts.needs.clone()),
        (None, Some(found)) => translate::needs(found),
        (None, None) => Err("its interface cannot be read".into()),
    }
}

/// The length of an array of descriptors: `own`, or if the shader gives none the one in the settings.
fn array_length(name: &str, own: Option<u32>, settings: BindingOptions) -> Result<u32, String> {
    own.or(settings.count).ok_or_else(|| {
        format!("the array `{name}` has no length; give it one with `bindings.{name}.count` in the settings")
    })
}

fn check_set(name: &str, set: u32) -> Result<(), String> {
    match set < MAX_SETS {
        true => Ok(()),
        false => Err(format!(
            "`{name}` is in set {set}, and the limit is {}",
            MAX_SETS - 1
        )),
    }
}

/// One of the API's own names. It may come from a shared cache, so nothing else in it may become code.
fn identifier(name: &str) -> String {
    name.replace(
        |character: char| !character.is_ascii_alphanumeric() && character != '_',
        "",
    )
}
