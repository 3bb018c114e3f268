//! Old modules against new ones: cost, interface and behaviour.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Instant;

use super::{
    Change, Diagnostic, Kind, Modules, Previous, Report, Severity, ShaderReport, Stats, Status,
    words,
};
use crate::binary;
use crate::compare::{self, Comparison, Evidence, Verdict};
use crate::error::{ErrorKind, Result};
use crate::module::Module;
use crate::reflect::{self, Interface};

/// One shader on one side of a comparison.
pub struct Side {
    /// What pairs it with a shader of the other side, and names it in the report.
    pub path: String,
    /// What pairs it where the other side has no such path: as a rule, the name of its output.
    pub key: String,
    /// The file to blame if the module is faulty.
    pub file: PathBuf,
    /// The module, or why there is none.
    pub module: Result<Vec<u8>, Vec<Diagnostic>>,
}

/// How to compare two sets of shaders.
pub struct Comparing<'a> {
    /// What to call the old side.
    pub old_name: String,
    /// What to call the new side.
    pub new_name: String,
    /// How to run each pair.
    pub options: &'a compare::Options,
    /// How many threads to use.
    pub jobs: usize,
    /// Keeps the modules in the report, so that it can show their disassembly.
    pub keep_modules: bool,
    /// The command that replays a shader's seed, given its path.
    pub replay: &'a (dyn Fn(&str, u64) -> String + Sync),
    /// Where the old side is an earlier revision: whether a shader's sources have changed since. Then identical modules
    /// are not run, and a fault on the old side is only a warning, as the new side may be its cure.
    pub sources_changed: Option<&'a (dyn Fn(&str) -> bool + Sync)>,
}

impl Side {
    /// A shader of a build, with its module unless it failed. It is named by `prefix`, its path and its variant.
    #[cfg(feature = "tools")]
    pub fn of_build(shader: &ShaderReport, prefix: &str, words: Option<&[u32]>) -> Self {
        let file = shader
            .source
            .clone()
            .unwrap_or_else(|| shader.path.clone().into());
        let placed = |fault: &Diagnostic| Diagnostic {
            file: fault.file.clone().or(Some(file.clone())),
            ..fault.clone()
        };
        let faults = shader
            .diagnostics
            .iter()
            .filter(|fault| fault.severity == Severity::Error)
            .map(placed);
        let module = words
            .map(|words| binary::encode(words, binary::ByteOrder::Little))
            .ok_or_else(|| faults.collect());
        Self {
            path: format!("{prefix}{}", shader.label()),
            key: format!("{prefix}{}", shader.output),
            file,
            module,
        }
    }

    /// Changes the paths that its faults are shown with.
    #[cfg(feature = "tools")]
    pub fn rename_files(&mut self, rename: &dyn Fn(&std::path::Path) -> PathBuf) {
        let faults = self.module.as_mut().err().into_iter().flatten();
        faults
            .filter_map(|fault| fault.file.as_mut())
            .chain([&mut self.file])
            .for_each(|file| *file = rename(file));
    }
}

impl Comparing<'_> {
    /// Compares the shaders that both sides have, and lists the others.
    pub fn run(self, old: Vec<Side>, new: Vec<Side>) -> Report {
        let start = Instant::now();
        let mut old: BTreeMap<String, Side> = old
            .into_iter()
            .map(|side| (side.path.clone(), side))
            .collect();
        let (mut report, mut pairs) = (Report::default(), Vec::new());
        let new: Vec<_> = new
            .into_iter()
            .map(|side| (old.remove(&side.path), side))
            .collect();
        let keys: BTreeMap<String, String> = old
            .values()
            .map(|side| (side.key.clone(), side.path.clone()))
            .collect();
        for (namesake, side) in new {
            match namesake.or_else(|| old.remove(keys.get(&side.key)?)) {
                Some(counterpart) => pairs.push((counterpart, side)),
                None => {
                    report
                        .diagnostics
                        .extend(side.module.err().unwrap_or_default());
                    report.added.push(side.path);
                }
            }
        }
        if self.sources_changed.is_none() {
            report.diagnostics.extend(
                old.values()
                    .filter_map(|side| side.module.as_ref().err())
                    .flatten()
                    .cloned(),
            );
        }
        let (jobs, pairs) = (
            self.jobs.clamp(1, pairs.len().max(1)),
            Mutex::new(pairs.into_iter()),
        );
        let next = || pairs.lock().ok()?.next();
        let work = || {
            std::iter::from_fn(next)
                .map(|(old, new)| self.compare(old, new))
                .collect::<Vec<_>>()
        };
        std::thread::scope(|scope| {
            for worker in (0..jobs).map(|_| scope.spawn(work)).collect::<Vec<_>>() {
                report.shaders.extend(
                    worker
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                );
            }
        });
        report.shaders.sort_by(|a, b| a.path.cmp(&b.path));
        report.added.sort();
        report.removed = old.into_keys().collect();
        Report {
            kind: Kind::Diff {
                old: self.old_name,
                new: self.new_name,
            },
            elapsed: start.elapsed(),
            ..report
        }
    }

    fn compare(&self, old: Side, new: Side) -> ShaderReport {
        let (start, mut shader) = (Instant::now(), ShaderReport::new(new.path.clone()));
        let identical = matches!((&old.module, &new.module), (Ok(old), Ok(new)) if old == new);
        shader.status = Status::Unchanged;
        shader.change = match self.sources_changed {
            None => Change::Unknown,
            Some(_) if !identical => Change::Modified(None),
            Some(changed) if changed(&shader.path) => Change::Rebuilt,
            Some(_) => Change::None,
        };
        let old_severity = if self.sources_changed.is_some() {
            Severity::Warning
        } else {
            Severity::Error
        };
        let comparison =
            if let (true, Some(_), Ok(bytes)) = (identical, self.sources_changed, &new.module) {
                shader.before = Some(stats_of(bytes));
                shader.after = shader.before;
                not_run(Verdict::Same, None)
            } else {
                let modules = (
                    load(&old, old_severity, &mut shader),
                    load(&new, Severity::Error, &mut shader),
                );
                (shader.before, shader.after) = (
                    modules.0.as_ref().ok().map(Stats::of),
                    modules.1.as_ref().ok().map(Stats::of),
                );
                match modules {
                    (Ok(old), Ok(new)) => {
                        shader.interface = interface_changes(&old, &new);
                        compare::compare(&old, &new, self.options)
                    }
                    (_, Err(fault)) => not_run(
                        Verdict::Inconclusive,
                        Some(format!("the new module {fault}")),
                    ),
                    (Err(fault), _) => not_run(
                        Verdict::Inconclusive,
                        Some(format!("the old module {fault}")),
                    ),
                }
            };
        if shader.has(Severity::Error) {
            shader.status = Status::Failed;
        }
        shader.replay = comparison
            .counterexample
            .as_ref()
            .map(|example| (self.replay)(&shader.path, example.seed));
        shader.verification = Some(Box::new(comparison));
        if let (true, Ok(before), Ok(after)) = (self.keep_modules, old.module, new.module) {
            shader.modules = Some(Box::new(Modules { before, after }));
        }
        shader.elapsed = start.elapsed();
        shader
    }
}

fn not_run(verdict: Verdict, reason: Option<String>) -> Comparison {
    let mut comparison = Comparison::new(verdict);
    comparison.evidence = (verdict == Verdict::Same).then_some(Evidence::Proof);
    comparison.reasons.extend(reason.map(|reason| (reason, 0)));
    comparison
}

/// One side's module, or what is wrong with it in a few words. The details go to `shader`'s diagnostics.
fn load(
    side: &Side,
    severity: Severity,
    shader: &mut ShaderReport,
) -> Result<Module, &'static str> {
    let (faults, severity, summary) = match side.module.as_ref().map(|bytes| runnable(bytes)) {
        Ok(Ok(module)) => return Ok(module),
        Ok(Err(error)) if error.kind() == ErrorKind::Unknown => (
            vec![error.in_file(&side.file).into()],
            Severity::Warning,
            "holds something that the grammar does not know",
        ),
        Ok(Err(error)) => (
            vec![error.in_file(&side.file).into()],
            severity,
            "is not valid",
        ),
        Err(faults) => (faults.clone(), severity, "could not be read or built"),
    };
    let capped = |fault: Diagnostic| {
        if severity == Severity::Warning {
            Diagnostic { severity, ..fault }
        } else {
            fault
        }
    };
    shader.diagnostics.extend(faults.into_iter().map(capped));
    Err(summary)
}

pub(crate) fn parse(bytes: &[u8]) -> Result<Module> {
    Module::parse(binary::decode(bytes)?.0)
}

/// A module that is sound enough to run. It may break rules that only Vulkan has.
fn runnable(bytes: &[u8]) -> Result<Module> {
    let module = parse(bytes)?;
    compare::check_comparable(&module)?;
    Ok(module)
}

fn stats_of(bytes: &[u8]) -> Stats {
    parse(bytes).map_or(Stats::of_size(bytes.len()), |module| Stats::of(&module))
}

/// How the interface of `new` differs from that of `old`, in words.
pub(crate) fn interface_changes(old: &Module, new: &Module) -> Vec<String> {
    match (interface_of(old), interface_of(new)) {
        (Some(old), Some(new)) => old.changes(&new),
        (None, None) => Vec::new(),
        _ => vec!["the interface of one of the two modules cannot be read".into()],
    }
}

fn interface_of(module: &Module) -> Option<Interface> {
    reflect::Reflection::of(module)
        .ok()
        .map(|reflection| Interface::of(&reflection))
}

impl ShaderReport {
    /// The error that its verdict is under `strict`, if it is one.
    pub(crate) fn strict_fault(&self) -> Option<Diagnostic> {
        let comparison = self
            .verification()
            .filter(|found| found.verdict == Verdict::Inconclusive)?;
        let mut lines = vec!["verification is inconclusive, which `strict` forbids".to_owned()];
        lines.extend(words::unproved(comparison));
        lines.extend(words::evidence(comparison, None, 0));
        (!self.has(Severity::Error)).then(|| Diagnostic::error(lines.join("\n")))
    }

    /// Notes how the module `new` stands to what the last build left in its place. With `verify`, two modules that
    /// differ are run against each other. Call it after `modules` is set, or the old one is not kept.
    pub(crate) fn record_change(
        &mut self,
        old: Option<&[u8]>,
        new: &[u8],
        verify: Option<&compare::Options>,
    ) {
        self.change = match old {
            None => Change::Added,
            Some(old) if old == new => Change::None,
            Some(old) => {
                let both = runnable(old).and_then(|old| Ok((old, runnable(new)?))).ok();
                Change::Modified(Some(Box::new(Previous {
                    stats: both
                        .as_ref()
                        .map_or_else(|| stats_of(old), |both| Stats::of(&both.0)),
                    interface: both
                        .as_ref()
                        .map(|(old, new)| interface_changes(old, new))
                        .unwrap_or_default(),
                    behaviour: both
                        .as_ref()
                        .zip(verify)
                        .map(|((old, new), options)| compare::compare(old, new, options)),
                    bytes: self.modules.is_some().then(|| old.to_vec()),
                })))
            }
        };
    }
}

impl Report {
    /// Adds to a comparison what went before it: building both sides took `time`, and had these faults of its own.
    #[cfg(feature = "tools")]
    pub(crate) fn add_preparation(&mut self, time: std::time::Duration, faults: Vec<Diagnostic>) {
        self.elapsed += time;
        self.diagnostics.extend(faults);
    }

    /// Makes the text form say why each shader that has no proof has none.
    pub fn explain(&mut self) {
        self.explains = true;
    }

    /// Makes each verdict of `inconclusive` an error, as the `strict` setting does in a build.
    pub fn deny_inconclusive(&mut self) {
        for shader in &mut self.shaders {
            let fault = shader.strict_fault();
            shader.diagnostics.extend(fault);
        }
    }

    /// Whether a comparison found a shader that behaves differently.
    pub fn has_differences(&self) -> bool {
        self.shaders
            .iter()
            .any(|shader| shader.verdict() == Some(Verdict::Different))
    }
}
