//! The report for a terminal: what a reader must look at, then a short table.

use std::fmt::Write;

use super::escape::{for_terminal, one_line};
use super::words::{self, counted, grouped};
use super::{Change, Measure, Report, ShaderReport, Status};
use crate::compare::{Comparison, Verdict};

/// How many shaders a build's summary names as changed. The other formats have them all.
const MOST_CHANGES_SHOWN: usize = 10;

pub(super) fn render(report: &Report) -> String {
    let mut text = String::new();
    if report.is_diff() {
        write_compared(&mut text, report);
    } else {
        write_built(&mut text, report);
    }
    let _ = writeln!(text, "{}", report.headline());
    let totals = report.totals();
    if totals.before[Measure::Bytes as usize] > 0 {
        let (from, to) = if report.is_diff() {
            ("old", "new")
        } else {
            ("before", "after")
        };
        let _ = writeln!(text, "  {:12} {from:>12} {to:>12}", "");
        // Linked WGSL has only a size.
        let has_code = totals.before[Measure::Instructions as usize] > 0;
        let is_shown = |measure: &Measure| has_code || matches!(measure, Measure::Bytes);
        for measure in SUMMED.into_iter().filter(is_shown) {
            let (before, after) = (
                totals.before[measure as usize],
                totals.after[measure as usize],
            );
            let (name, share) = (measure.name(), words::percent(before, after));
            let row = format!(
                "  {name:12} {:>12} {:>12} {share:>8}",
                grouped(before),
                grouped(after)
            );
            let _ = writeln!(text, "{}", row.trim_end());
        }
    }
    let mut row = |name: &str, value: &str| _ = writeln!(text, "  {name:12} {value}");
    if let Some(verdicts) = report.verdicts(&totals) {
        row("behaviour", &verdicts);
    }
    for (cause, shaders) in report.causes().into_iter().filter(|_| report.explains) {
        row(
            "not proved",
            &format!("{} ({})", one_line(cause), counted(shaders, "shader")),
        );
    }
    for (reason, shaders, seeds) in report.reasons() {
        let seeds = if seeds > 0 {
            format!(", {}", counted(seeds, "seed"))
        } else {
            String::new()
        };
        row(
            "not run",
            &format!(
                "{} ({}{seeds})",
                one_line(reason),
                counted(shaders, "shader")
            ),
        );
    }
    if !report.is_diff() {
        report
            .since_last_build()
            .inspect(|changes| row("outputs", changes));
        row("cache", &report.cache_use());
    }
    row("time", &words::duration(report.elapsed));
    for_terminal(&text)
}

/// The measures that the short tables show.
pub(super) const SUMMED: [Measure; 6] = [
    Measure::Bytes,
    Measure::Instructions,
    Measure::Calls,
    Measure::Branches,
    Measure::Memory,
    Measure::Texture,
];

fn write_finding(text: &mut String, word: &str, name: &str, details: &[String]) {
    let _ = writeln!(text, "{word:>12} {}", one_line(name));
    for detail in details {
        let _ = writeln!(text, "{:14} {}", "", one_line(detail));
    }
}

fn write_built(text: &mut String, report: &Report) {
    for shader in &report.shaders {
        if let Some(reason) = &shader.rebuilt_because {
            write_finding(
                text,
                "rebuilt",
                &format!("{}: {reason}", shader.label()),
                &[],
            );
        }
        let unproved = |found: &&Comparison| report.explains && found.unproved.is_some();
        if let Some(comparison) = shader.verification().filter(unproved) {
            let mut details = Vec::from_iter(words::unproved(comparison));
            details.extend_from_slice(&comparison.untested);
            let name = format!("{} ({})", shader.label(), words::grounds(comparison));
            write_finding(text, comparison.verdict.name(), &name, &details);
        }
    }
    let noted = report
        .shaders
        .iter()
        .flat_map(|shader| shader.notes.iter().map(move |note| (shader, note)));
    write_some(
        text,
        "note",
        noted.map(|(shader, note)| (format!("{}: {note}", shader.label()), Vec::new())),
    );
    let modified = report
        .shaders
        .iter()
        .filter(|shader| shader.previous().is_some());
    write_some(
        text,
        "modified",
        modified.map(|shader| (shader.label(), changes_since_last_build(shader))),
    );
    write_some(
        text,
        "removed",
        report.removed.iter().map(|path| (path.clone(), Vec::new())),
    );
}

fn write_some(
    text: &mut String,
    word: &str,
    mut findings: impl Iterator<Item = (String, Vec<String>)>,
) {
    for (name, details) in findings.by_ref().take(MOST_CHANGES_SHOWN) {
        write_finding(text, word, &name, &details);
    }
    match findings.count() {
        0 => {}
        more => write_finding(
            text,
            word,
            &format!("and {} more", grouped(more as u64)),
            &[],
        ),
    }
}

/// Cost, interface and behaviour against the last build, a line each.
pub(super) fn changes_since_last_build(shader: &ShaderReport) -> Vec<String> {
    let (Some(previous), Some(after)) = (shader.previous(), &shader.after) else {
        return Vec::new();
    };
    let cost = words::cost_changes(&previous.stats, after, &Measure::ALL);
    let mut lines = Vec::from_iter((!cost.is_empty()).then(|| format!("cost: {cost}")));
    lines.extend(
        previous
            .interface
            .iter()
            .map(|change| format!("interface: {change}")),
    );
    lines.extend(
        previous
            .behaviour
            .as_ref()
            .map(|found| format!("behaviour: {}", words::verdict(found))),
    );
    lines
}

fn write_compared(text: &mut String, report: &Report) {
    for shader in report.relevant() {
        let Some(comparison) = shader
            .verification()
            .filter(|_| shader.status != Status::Failed)
        else {
            write_finding(text, "failed", &shader.label(), &[]);
            continue;
        };
        // Between two folders, the many that agree are left to the totals.
        let unproved = words::unproved(comparison).filter(|_| report.explains);
        let unremarkable = comparison.verdict == Verdict::Same
            && shader.interface.is_empty()
            && unproved.is_none();
        if unremarkable
            && shader.change == Change::Unknown
            && report.shaders.len() > MOST_CHANGES_SHOWN
        {
            continue;
        }
        let mut details = words::evidence(comparison, shader.replay.as_deref(), usize::MAX);
        details.extend(unproved);
        details.extend(
            shader
                .interface
                .iter()
                .map(|change| format!("interface: {change}")),
        );
        if let (Some(before), Some(after)) = (&shader.before, &shader.after) {
            let cost = words::cost_changes(before, after, &Measure::ALL);
            details.extend((!cost.is_empty()).then(|| format!("cost: {cost}")));
        }
        let coverage = match shader.change {
            Change::Rebuilt => "identical module".into(),
            _ => words::grounds(comparison),
        };
        write_finding(
            text,
            comparison.verdict.name(),
            &format!("{} ({coverage})", shader.label()),
            &details,
        );
    }
    report
        .added
        .iter()
        .for_each(|path| write_finding(text, "added", path, &[]));
    report
        .removed
        .iter()
        .for_each(|path| write_finding(text, "removed", path, &[]));
}
