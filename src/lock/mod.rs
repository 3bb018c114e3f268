//! `shaders.lock`: the shaders that a project ships, with their interfaces and sizes, as last approved.

mod format;

use std::collections::HashSet;
use std::path::Path;

use format::{Lock, Locked};

use crate::cache::Digest;
use crate::error::{Error, Result};
use crate::files::{read_text, write_atomically};
use crate::reflect::{self, Interface, Reflection};
use crate::report::{self, Diagnostic, Measure, Stats, words};

/// How far a shader may grow, in bytes and in instructions, unless the settings say otherwise. It leaves room for
/// another machine's compiler.
pub(crate) const DEFAULT_BUDGET_PERCENT: f64 = 10.0;
const HOW_TO_ACCEPT: &str = "run `cargo shaderpipe check --bless`";

/// One module of a build.
pub(crate) struct Shipped<'a> {
    /// Its path below the output folder.
    pub name: &'a str,
    /// Nothing if it failed or belongs to another shard. Then its part of the lock is neither checked nor changed.
    pub bytes: Option<&'a [u8]>,
    /// The output, if it is WGSL. Then `bytes` is the module that stands for it.
    pub wgsl: Option<&'a str>,
    /// Its declarations before their names were stripped. Empty if they were not.
    pub named: &'a [u32],
    /// The file that a fault is reported in.
    pub source: Option<&'a Path>,
    pub budget_percent: f64,
}

impl Locked {
    /// What a lock of this version says of a module.
    fn of(bytes: &[u8], shader: &Shipped, version: u32) -> Self {
        let (named, output) = (shader.named, shader.wgsl.map_or(bytes, str::as_bytes));
        let module = report::parse(bytes).ok();
        let found = module
            .as_ref()
            .and_then(|module| Reflection::of(module).ok());
        let interface = found.map(
            |found| match (version, reflect::reflect_declarations(named)) {
                (1, _) => Interface::in_first_format(&found),
                // Without names, two members of one type could change places unseen.
                (_, Ok(named)) => Interface::of(&found.with_names(named)),
                (_, Err(_)) => Interface::of(&found),
            },
        );
        Self {
            bytes: output.len() as u32,
            instructions: module
                .as_ref()
                .map_or(0, |module| Stats::of(module).get(Measure::Instructions)),
            sha256: Digest::of(output).hex(),
            interface: interface.unwrap_or_default(),
        }
    }

    /// What `self`, the module as built, may not differ in from `was`.
    fn faults(&self, was: &Self, budget_percent: f64, exact: bool) -> Vec<String> {
        let changes = was.interface.changes(&self.interface);
        let mut faults: Vec<String> = changes
            .iter()
            .map(|change| format!("the interface changed: {change}"))
            .collect();
        for (unit, before, after) in [
            ("bytes", was.bytes, self.bytes),
            ("instructions", was.instructions, self.instructions),
        ] {
            if before > 0 && (after as f64 - before as f64) * 100.0 > before as f64 * budget_percent
            {
                let share = words::percent(before.into(), after.into());
                faults.push(format!(
                    "it grew from {before} to {after} {unit} ({share}), past its budget of {budget_percent}%"
                ));
            }
        }
        if exact && self.sha256 != was.sha256 {
            faults.push(format!(
                "its hash changed from {} to {}",
                &was.sha256[..12],
                &self.sha256[..12]
            ));
        }
        faults
    }
}

fn read(path: &Path) -> Result<(u32, Lock)> {
    format::read(&read_text(path)?).map_err(|error| error.in_file(path))
}

/// Writes the lock, unless it says the same already: then its comments and line endings stay.
pub(crate) fn bless(path: &Path, shipped: &[Shipped]) -> Result<()> {
    let old = read(path)
        .ok()
        .filter(|old| old.0 == format::VERSION)
        .map(|old| old.1);
    let lock: Lock = shipped
        .iter()
        .filter_map(|shader| {
            let locked = shader
                .bytes
                .map(|bytes| Locked::of(bytes, shader, format::VERSION))
                .or_else(|| old.as_ref()?.get(shader.name).cloned())?;
            Some((shader.name.to_owned(), locked))
        })
        .collect();
    if old.as_ref() == Some(&lock) {
        return Ok(());
    }
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).map_err(|cause| Error::io("create", folder, &cause))?;
    }
    write_atomically(path, format::write(&lock).as_bytes())
}

/// An error for each way in which the build departs from the lock, and a last one that says how to accept them.
pub(crate) fn check(path: &Path, shipped: &[Shipped], exact: bool) -> Vec<Diagnostic> {
    let (version, lock) = match read(path) {
        Ok(lock) => lock,
        Err(error) => {
            return vec![
                Diagnostic::error(format!(
                    "{}; to write it anew, {HOW_TO_ACCEPT}",
                    error.message()
                ))
                .in_file(path),
            ];
        }
    };
    let mut errors = Vec::new();
    for shader in shipped {
        let Some(bytes) = shader.bytes else { continue };
        let faults = match lock.get(shader.name) {
            None => vec!["it was added, and is not in the lock".to_owned()],
            Some(was) => {
                Locked::of(bytes, shader, version).faults(was, shader.budget_percent, exact)
            }
        };
        let file = shader.source.unwrap_or(path);
        // The name adds nothing where it is the source's own, or that with `.spv`.
        let is_plain = file.ends_with(shader.name)
            || shader
                .name
                .rsplit_once('.')
                .is_some_and(|name| file.ends_with(name.0));
        let subject = if is_plain {
            String::new()
        } else {
            format!("{}: ", report::one_line(shader.name))
        };
        errors.extend(
            faults
                .iter()
                .map(|fault| Diagnostic::error(format!("{subject}{fault}")).in_file(file)),
        );
    }
    let names: HashSet<&str> = shipped.iter().map(|shader| shader.name).collect();
    for name in lock.keys().filter(|name| !names.contains(name.as_str())) {
        let message = format!(
            "{} was removed, but is still in the lock",
            report::one_line(name)
        );
        errors.push(Diagnostic::error(message).in_file(path));
    }
    if !errors.is_empty() {
        let message =
            format!("the shaders do not match the lock; if that is intended, {HOW_TO_ACCEPT}");
        errors.push(Diagnostic::error(message).in_file(path));
    }
    errors
}
