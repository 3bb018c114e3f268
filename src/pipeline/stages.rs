//! The stages whose results are kept: compiling, optimizing and verifying.
//!
//! Each stage's key holds what the stage before it made, not how that was made. A new preset therefore compiles
//! nothing again, and an edit to a comment optimizes nothing again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::linked::{self, Linked, RoundTrip};
use super::profile::Profile;
use super::refine::{Refined, Refiner, Request};
use crate::cache::{Cache, Digest, Entry, Miss, Recipe};
use crate::compile::translate::Refusal;
use crate::compile::{Compiled, Job, Message};
use crate::error::{Error, ErrorKind, Result};
use crate::report::{ShaderReport, Status};

/// Results that this build works out, so that threads with the same key do the work once.
struct Shared<T>(Mutex<HashMap<Digest, Arc<OnceLock<T>>>>);

impl<T: Clone> Shared<T> {
    fn get_or_make(&self, key: Digest, make: impl FnOnce() -> T) -> T {
        let cell = Arc::clone(
            self.0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(key)
                .or_default(),
        );
        cell.get_or_init(make).clone()
    }

    fn has(&self, key: impl FnOnce() -> Digest) -> bool {
        let made = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        !made.is_empty() && made.contains_key(&key())
    }
}

pub(super) struct Stages {
    pub cache: Option<Cache>,
    explains: bool,
    compiled: Shared<Result<Entry, Vec<Message>>>,
    refined: Shared<Result<Entry>>,
    translated: Shared<Result<Entry, Vec<Refusal>>>,
}

impl Stages {
    pub fn new(cache: Option<Cache>, explains: bool) -> Self {
        Self {
            cache,
            explains,
            compiled: Shared(Mutex::default()),
            refined: Shared(Mutex::default()),
            translated: Shared(Mutex::default()),
        }
    }

    /// Compiles one variant. `has_siblings` says whether others may differ from it in constants alone.
    pub fn compile(
        &self,
        job: &Job,
        profile: &Profile,
        has_siblings: bool,
        shader: &mut ShaderReport,
    ) -> Result<Result<Compiled, Vec<Message>>> {
        if self.cache.is_none() && !has_siblings {
            return Ok(job.run());
        }
        let mut recipe = profile.compile_recipe.clone();
        for (name, value) in job.key_parts()? {
            recipe = recipe.content(&format!("the {name}"), &value);
        }
        let make = || {
            job.run().map(|compiled| {
                (
                    Entry {
                        bytes: compiled.to_bytes(),
                        ..Entry::default()
                    },
                    true,
                )
            })
        };
        match self.result(&self.compiled, &recipe, shader, make) {
            Ok(entry) => Compiled::from_bytes(&entry.bytes)
                .map(Ok)
                .ok_or_else(unusable),
            Err(messages) => Ok(Err(messages)),
        }
    }

    /// Optimizes and verifies. `has_siblings` says whether other variants may come to the same request.
    pub fn refine<'a>(
        &self,
        refiner: &'a mut Refiner,
        mut request: Request<'a>,
        has_siblings: bool,
        shader: &mut ShaderReport,
    ) -> Result<Refined<'a>> {
        if self.cache.is_none() && !has_siblings {
            return refiner.refine(request, shader);
        }
        let profile = request.profile;
        let mut recipe = profile.recipe.clone().content("the module", request.bytes);
        if let Some(target) = request.target {
            recipe = recipe.setting("the variant's target", &target.to_string());
        }
        if request.is_raw_hlsl {
            recipe = recipe.setting("legalization", "on");
        }
        let seeds = profile.seeds();
        if !request.constants.is_empty() {
            request.family = Some(recipe.clone().setting("seeds", &seeds.to_string()).key());
            recipe = recipe.setting(
                "the variant's constants",
                &format!("{:?}", request.constants),
            );
        }

        // The first verdict is stored with the module, so that a warm build reads one entry for each shader.
        let mut entry = self.result(&self.refined, &recipe, shader, || pack(refiner, request))?;
        let is_verified = entry.numbers.first() == Some(&seeds) || profile.plan.stages.is_empty();
        if !is_verified && seeds > 0 {
            let recipe = Recipe::new("verify").digest("the optimized module", &recipe.key());
            let recipe = recipe.setting("the number of seeds", &seeds.to_string());
            let is_as_optimized = !profile
                .options
                .wrappers
                .as_ref()
                .is_some_and(|wrappers| wrappers.1.strip_all);
            let request = Request {
                optimized: is_as_optimized.then_some(&entry.bytes),
                ..request
            };
            entry = self.result(&self.refined, &recipe, shader, || pack(refiner, request))?;
        }
        let refined = unpack(entry, shader).ok_or_else(unusable)?;
        if seeds == 0 {
            shader.verification = None;
        }
        Ok(refined)
    }

    /// Writes a finished module as WGSL, checks its targets, or both.
    pub fn translate(
        &self,
        module: &[u8],
        profile: &Profile,
        shader: &mut ShaderReport,
    ) -> Result<(Linked, Option<RoundTrip>), Vec<Refusal>> {
        let (recipe, name) = (linked::recipe(module, profile), shader.path.clone());
        let make = || linked::translate(module, profile, &name).map(|entry| (entry, true));
        let entry = self.result(&self.translated, &recipe, shader, make)?;
        Linked::unpack(entry).ok_or_else(|| vec![Refusal::new(unusable().to_string())])
    }

    /// What `lints::find` gives.
    pub fn lint(&self, module: &[u8], shader: &mut ShaderReport) -> Result<Entry> {
        let recipe = Recipe::new("lint").content("the module", module);
        self.result(&self.refined, &recipe, shader, || {
            Ok((super::lints::find(module), true))
        })
    }

    /// The result of `recipe`: from the cache, from another thread, or from `make`, which says if it is fit to store.
    fn result<E: Clone>(
        &self,
        shared: &Shared<Result<Entry, E>>,
        recipe: &Recipe,
        shader: &mut ShaderReport,
        make: impl FnOnce() -> Result<(Entry, bool), E>,
    ) -> Result<Entry, E> {
        if let Some(cache) = &self.cache {
            let miss = match cache.get(&shader.output, recipe) {
                // What this very build stored is no hit, or the report would depend on the order of the work.
                Ok(entry) if !shared.has(|| recipe.key()) => return Ok(entry),
                Ok(_) => Miss::Absent,
                Err(miss) => miss,
            };
            if self.explains && shader.cache_hit {
                shader.rebuilt_because = Some(cache.explain(&shader.output, recipe, miss));
            }
            shader.cache_hit = false;
        }
        shared.get_or_make(recipe.key(), || {
            let (entry, is_sound) = make()?;
            if let Some(cache) = self.cache.as_ref().filter(|_| is_sound) {
                cache.put(recipe, &entry);
            }
            Ok(entry)
        })
    }
}

/// Refines a module into an entry. A reverted one is not fit to store: other seeds may not show its fault.
fn pack(refiner: &mut Refiner, request: Request) -> Result<(Entry, bool)> {
    let mut shader = ShaderReport::new(String::new());
    let Refined {
        bytes,
        named,
        lacks,
    } = refiner.refine(request, &mut shader)?;
    let (numbers, texts) = shader.save(0);
    let counts = [
        request.profile.seeds(),
        named.len() as u32,
        lacks.len() as u32,
    ];
    let (numbers, texts) = (
        [&counts[..], &named, &numbers].concat(),
        [lacks, texts].concat(),
    );
    Ok((
        Entry {
            bytes: bytes.into_owned(),
            numbers,
            texts,
        },
        shader.status != Status::Reverted,
    ))
}

fn unpack(mut entry: Entry, shader: &mut ShaderReport) -> Option<Refined<'static>> {
    let (&[_, named, lacks], rest) = entry.numbers.split_first_chunk()?;
    let (named, numbers) = rest.split_at_checked(named as usize)?;
    let lacks = (lacks as usize <= entry.texts.len())
        .then(|| entry.texts.drain(..lacks as usize).collect())?;
    shader.restore(numbers, entry.texts).then(|| Refined {
        bytes: entry.bytes.into(),
        named: named.to_vec(),
        lacks,
    })
}

fn unusable() -> Error {
    Error::new(
        ErrorKind::Internal,
        "its cache entry has a sound checksum but makes no sense; clear the cache",
    )
}
