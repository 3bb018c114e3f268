//! What `check` does beyond a build: the lock file and the pairs of stages.

use std::path::Path;

use spirv::ExecutionModel;

use super::lints;
use super::results::Results;
use super::units::Unit;
use crate::codegen::Api;
use crate::compile::lint_codes::UNLIKE_VARYING;
use crate::compile::pairs::{Side, misfits_in_wgpu};
use crate::config::DEFAULT_LOCK;
use crate::error::{Result, did_you_mean};
use crate::module::Module;
use crate::report::{Diagnostic, Report, Status};
use crate::{binary, files, lock, reflect};

/// Adds the faults that only a check looks for.
pub(super) fn run(results: &Results, report: &mut Report) {
    let reverted = report
        .shaders
        .iter()
        .filter(|shader| shader.status == Status::Reverted);
    let message =
        |path| format!("{path} was reverted to its unoptimized form, which fails a check");
    report
        .diagnostics
        .extend(reverted.map(|shader| Diagnostic::error(message(&shader.output))));
    check_pairs(results, &mut report.diagnostics);
    check_lock(results, report);
}

fn check_lock(results: &Results, report: &mut Report) {
    let checking = &results.options.checking;
    let Some(path) = &checking.lock else { return };
    let shipped = results.each().flat_map(|(unit, built)| {
        let budget = results.units.profiles[unit.profile]
            .as_ref()
            .ok()
            .and_then(|it| it.options.budget_percent);
        unit.outputs().map(move |name| lock::Shipped {
            name,
            wgsl: built
                .linked
                .wgsl
                .as_deref()
                .filter(|_| name.ends_with(".wgsl")),
            bytes: built.bytes.as_deref(),
            named: &built.named,
            source: Some(&unit.file),
            budget_percent: budget.unwrap_or(lock::DEFAULT_BUDGET_PERCENT),
        })
    });
    let shipped: Vec<_> = shipped.collect();
    let fault = |message: &str| Diagnostic::error(message).in_file(path);
    if checking.bless && results.options.is_partial() {
        report
            .diagnostics
            .push(fault("cannot bless a part of the shaders"));
    } else if checking.bless && report.has_errors() {
        report
            .diagnostics
            .push(fault("not blessed, because the check failed"));
    } else if checking.bless {
        let blessed = may_bless(path).and_then(|()| lock::bless(path, &shipped));
        report
            .diagnostics
            .extend(blessed.err().map(Diagnostic::from));
    } else if path.symlink_metadata().is_ok() {
        report
            .diagnostics
            .extend(lock::check(path, &shipped, checking.exact));
    } else if checking.lock_is_named || checking.exact {
        report.diagnostics.push(fault(
            "there is no such lock file; `cargo shaderpipe check --bless` writes it",
        ));
    }
}

/// A lock of any version, even a damaged one, may be written anew. No other file may.
fn may_bless(path: &Path) -> Result<()> {
    let is_mark = |line: &str| {
        let is_version = |rest: &str| rest.trim().parse::<u32>().is_ok();
        line.starts_with("# Written by `cargo shaderpipe check")
            || line.strip_prefix("version ").is_some_and(is_version)
    };
    if path.ends_with(DEFAULT_LOCK) {
        return Ok(());
    }
    files::refuse_foreign(path, "a lock", is_mark)
}

fn check_pairs(results: &Results, faults: &mut Vec<Diagnostic>) {
    let (checking, units) = (&results.options.checking, &results.units.list);
    let with_path = |path: &str| {
        let first = units.partition_point(|unit| unit.path.as_str() < path);
        (first
            ..first
                + units[first..]
                    .iter()
                    .take_while(|unit| unit.path == path)
                    .count())
            .collect::<Vec<_>>()
    };
    let mut pairs = Vec::new();
    for (vertex, fragment) in &checking.pairs {
        let [vertices, fragments] = [vertex, fragment].map(|name| {
            let mut found = with_path(name);
            if found.is_empty() {
                found.extend(units.iter().position(|unit| unit.output == *name));
            }
            if found.is_empty() {
                let hint = did_you_mean(name, units.iter().map(|unit| unit.path.as_str()));
                faults.push(Diagnostic::error(format!(
                    "a pair names `{name}`, which is no shader{hint}"
                )));
            }
            found
        });
        pairs.extend(combinations(units, &vertices, &fragments).map(|pair| (pair, true)));
    }
    for (at, unit) in units.iter().enumerate().filter(|_| checking.pair_by_name) {
        pairs.push(((at, at), false));
        if let Some(dot) = unit.path.to_ascii_lowercase().rfind(".vert") {
            let (stem, rest) = (&unit.path[..dot], &unit.path[dot + ".vert".len()..]);
            let fragments = [".frag", ".FRAG"]
                .map(|stage| with_path(&format!("{stem}{stage}{rest}")))
                .concat();
            pairs.extend(combinations(units, &[at], &fragments).map(|pair| (pair, false)));
        }
    }
    pairs.sort_by_key(|&(pair, is_named)| (pair, !is_named));
    pairs.dedup_by_key(|&mut (pair, _)| pair);
    for ((vertex, fragment), is_named) in pairs {
        check_pair(results, vertex, fragment, is_named, faults);
    }
}

/// The variants that go together: those that agree on every key that both have.
fn combinations<'a>(
    units: &'a [Unit],
    vertices: &'a [usize],
    fragments: &'a [usize],
) -> impl Iterator<Item = (usize, usize)> + 'a {
    let keys = |at: usize| units[at].keys();
    let all = vertices
        .iter()
        .flat_map(|&vertex| fragments.iter().map(move |&fragment| (vertex, fragment)));
    all.filter(move |&(vertex, fragment)| {
        keys(vertex).iter().all(|own| {
            keys(fragment)
                .iter()
                .all(|other| own.0 != other.0 || own.1 == other.1)
        })
    })
}

fn check_pair(
    results: &Results,
    vertex: usize,
    fragment: usize,
    is_named: bool,
    faults: &mut Vec<Diagnostic>,
) {
    let units = &results.units.list;
    let mut reflected = |at: usize, model: ExecutionModel| {
        let module = Module::parse(binary::decode(results.built[at].bytes.as_ref()?).ok()?.0);
        let fault = match module {
            Ok(module) => match module
                .entry_points()
                .filter(|entry| entry.model == model)
                .count()
            {
                0 => format!("is paired as a {model:?} shader, but has no such entry point"),
                count if count > 1 && !is_named => return None,
                _ => return reflect::Reflection::of(&module).ok(),
            },
            Err(error) => format!("is paired, but cannot be read: {error}"),
        };
        faults.extend(is_named.then(|| Diagnostic::error(fault).in_file(&units[at].file)));
        None
    };
    let (outputs, inputs) = (
        reflected(vertex, ExecutionModel::Vertex),
        reflected(fragment, ExecutionModel::Fragment),
    );
    let (Some(outputs), Some(inputs)) = (outputs, inputs) else {
        return;
    };
    let misfit = |cause: &str| {
        format!(
            "{} does not fit {}: {cause}",
            units[fragment].output, units[vertex].output
        )
    };
    let (errors, file) = (
        reflect::mismatches(&outputs, &inputs),
        &units[fragment].file,
    );
    faults.extend(
        errors
            .iter()
            .map(|it| Diagnostic::error(misfit(it)).in_file(file)),
    );

    let is_wgsl = |at: usize| results.built[at].linked.wgsl.is_some();
    let is_for_wgpu = is_wgsl(fragment) || results.options.rust.api == Some(Api::Wgpu);
    let profile = results.units.profiles[units[fragment].profile].as_ref();
    if errors.is_empty() && is_for_wgpu && profile.is_ok_and(|it| lints::is_on(it, UNLIKE_VARYING))
    {
        // The build's own warnings have been denied by now.
        let diagnostic: fn(String) -> Diagnostic = match results.options.deny_warnings {
            true => Diagnostic::error,
            false => Diagnostic::warning,
        };
        let side = |found, at| Side {
            found,
            is_wgsl: is_wgsl(at),
        };
        for cause in misfits_in_wgpu(side(&outputs, vertex), side(&inputs, fragment)) {
            faults.push(diagnostic(format!("{UNLIKE_VARYING}: {}", misfit(&cause))).in_file(file));
        }
    }
}
