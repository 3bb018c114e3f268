//! Which entry points a source has, and which of them share a module.

use std::sync::Arc;

use super::graph::File;
use super::{EntryPoint, Language, Settings, Stage};
use crate::error::{Error, ErrorKind, Result};

/// The entry points of each module that the source gives. An empty list leaves the choice to the compiler.
pub(super) fn modules(
    language: Language,
    named: Option<Stage>,
    files: &[Arc<File>],
    settings: &Settings,
) -> Result<Vec<Vec<EntryPoint>>> {
    let asked = &settings.entry_points;
    match language {
        Language::Glsl => {
            let pragma = files
                .iter()
                .find_map(|file| file.text.directives().stage.as_deref());
            let pragma = pragma
                .map(str::parse)
                .transpose()
                .map_err(|error: Error| fault(error.message()))?;
            let stage = pragma.or(named).or(settings.stage).ok_or_else(|| {
                fault("its stage is unknown; name it like `x.frag.glsl`, add `#pragma shader_stage(fragment)`, or set `stage`")
            })?;
            Ok(vec![vec![main(Some(stage))]])
        }
        Language::Hlsl => hlsl(named, files, settings),
        Language::Slang => {
            let (stage, marked) = (named.or(settings.stage), marked(files));
            let mut entries = match (asked.as_slice(), stage) {
                ([], _) if marked.iter().any(|entry| entry.stage.is_some()) => {
                    return Ok(vec![Vec::new()]);
                }
                ([], Some(_)) if marked.is_empty() => vec![main(None)],
                ([], _) => marked.clone(),
                _ => asked.clone(),
            };
            entries
                .iter_mut()
                .for_each(|entry| entry.stage = stage_of(entry, &marked, stage));
            Ok(vec![entries])
        }
        Language::Wgsl | Language::Wesl => Ok(vec![asked.clone()]),
    }
}

fn hlsl(
    named: Option<Stage>,
    files: &[Arc<File>],
    settings: &Settings,
) -> Result<Vec<Vec<EntryPoint>>> {
    let profile = settings.profile.as_deref();
    if let Some(profile) = profile.filter(|profile| !is_profile(profile)) {
        let message = format!("`{profile}` is not an HLSL profile such as `ps_6_0` or `lib_6_3`");
        return Err(Error::new(ErrorKind::Settings, message));
    }
    let (stage, marked) = (
        profile
            .and_then(Stage::of_profile)
            .or(named)
            .or(settings.stage),
        marked(files),
    );
    let mut entries = settings.entry_points.clone();
    if entries.is_empty() {
        let conventional = distinct(
            files
                .iter()
                .flat_map(|file| &file.text.signs().conventional),
        );
        entries = match files.iter().any(|file| file.text.signs().has_main) {
            true if marked
                .iter()
                .all(|entry| entry.name == "main" || entry.stage.is_none()) =>
            {
                vec![main(None)]
            }
            _ => distinct(
                marked
                    .iter()
                    .filter(|entry| entry.stage.is_some())
                    .chain(&conventional)
                    .chain(&marked),
            ),
        };
        // A file that is named for one stage may share its code with the others.
        entries.retain(|entry| stage.is_none() || entry.stage.is_none() || entry.stage == stage);
    }
    if entries.is_empty() {
        entries.push(main(None));
    }
    entries
        .iter_mut()
        .for_each(|entry| entry.stage = stage_of(entry, &marked, stage));
    let traces_rays = entries
        .iter()
        .any(|entry| entry.stage.is_some_and(Stage::is_ray_tracing));
    if traces_rays || profile.is_some_and(|profile| profile.starts_with("lib_")) {
        return Ok(vec![Vec::new()]);
    }
    if let Some(EntryPoint { name, .. }) = entries.iter().find(|entry| entry.stage.is_none()) {
        let ways = format!(
            "name the file like `x.frag.hlsl`, mark `{name}` with `[shader(\"pixel\")]`, or set `profile`"
        );
        return Err(fault(&format!("the stage of `{name}` is unknown; {ways}")));
    }
    Ok(entries.into_iter().map(|entry| vec![entry]).collect())
}

/// An entry point's own stage, else its attribute's, else the file's, else compute if it has `numthreads`.
fn stage_of(entry: &EntryPoint, marked: &[EntryPoint], of_file: Option<Stage>) -> Option<Stage> {
    let mark = marked.iter().find(|mark| mark.name == entry.name);
    entry
        .stage
        .or(mark.and_then(|mark| mark.stage))
        .or(of_file)
        .or(mark.map(|_| Stage::Compute))
}

fn is_profile(profile: &str) -> bool {
    let is_number = |part: &str| part.parse::<u8>().is_ok();
    matches!(profile.split('_').collect::<Vec<_>>()[..], [prefix, major, minor]
        if (prefix == "lib" || Stage::of_profile(prefix).is_some()) && is_number(major) && (is_number(minor) || minor == "x"))
}

fn marked(files: &[Arc<File>]) -> Vec<EntryPoint> {
    distinct(files.iter().flat_map(|file| &file.text.signs().marked))
}

/// The first entry point of each name.
fn distinct<'a>(entries: impl Iterator<Item = &'a EntryPoint>) -> Vec<EntryPoint> {
    let mut names = std::collections::HashSet::new();
    entries
        .filter(|entry| names.insert(&entry.name))
        .cloned()
        .collect()
}

fn main(stage: Option<Stage>) -> EntryPoint {
    EntryPoint {
        name: "main".into(),
        stage,
        profile: None,
    }
}

fn fault(message: &str) -> Error {
    Error::new(ErrorKind::Compile, message)
}
