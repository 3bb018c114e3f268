//! The JSON report. docs/reports.md describes each field; none may be renamed or change its meaning in version 1.

use std::time::Duration;

use super::{Diagnostic, Kind, Measure, Report, ShaderReport, Stats, Status};
use crate::compare::{Comparison, Evidence};
use crate::json::Json;

const VERSION: u32 = 1;

/// One line for each shader, so that `grep` and `diff` work on it.
pub(super) fn render(report: &Report) -> String {
    let mut json = Json::with_capacity(512 + 512 * report.shaders.len());
    json.open(b'{').key("version").number(VERSION);
    json.key("kind").text(report.kind.name());
    if let Kind::Diff { old, new } = &report.kind {
        json.key("old").text(old);
        json.key("new").text(new);
    }
    json.key("summary").text(&report.headline());
    json.key("microseconds")
        .number(microseconds(report.elapsed));
    if let Some(downloads) = report.downloads {
        json.key("downloads").number(downloads);
    }
    json.key("diagnostics")
        .list(&report.diagnostics, write_diagnostic);
    json.key("added")
        .list(&report.added(), |json, path| json.text(path));
    json.key("removed").texts(&report.removed);
    json.key("shaders").list(&report.shaders, |json, shader| {
        write_shader(json.line(), shader, report.is_diff())
    });
    json.close(b'}');
    json.finish() + "\n"
}

fn microseconds(time: Duration) -> u64 {
    time.as_micros() as u64
}

fn write_shader(json: &mut Json, shader: &ShaderReport, is_diff: bool) {
    json.open(b'{').key("path").text(&shader.path);
    if !shader.output.is_empty() {
        json.key("output").text(&shader.output);
    }
    if !shader.variant.is_empty() {
        json.key("variant").text(&shader.variant);
    }
    if !is_diff || shader.status == Status::Failed {
        json.key("status").text(shader.status.name());
    }
    if !is_diff {
        json.key("cache")
            .text(if shader.cache_hit { "hit" } else { "miss" });
    }
    if let Some(reason) = &shader.rebuilt_because {
        json.key("rebuilt_because").text(reason);
    }
    if let Some(comparison) = &shader.verification {
        write_comparison(json, comparison);
    }
    if let Some(command) = &shader.replay {
        json.key("replay").text(command);
    }
    for (key, stats) in [
        ("before", &shader.before),
        ("edited", &shader.edited),
        ("after", &shader.after),
    ] {
        if let Some(stats) = stats {
            write_stats(json.key(key), stats);
        }
    }
    if !shader.interface.is_empty() {
        json.key("interface").texts(&shader.interface);
    }
    if let Some(change) = shader.change.name() {
        json.key("change").text(change);
    }
    if let Some(previous) = shader.previous() {
        json.key("last_build").open(b'{');
        write_stats(json.key("after"), &previous.stats);
        json.key("interface").texts(&previous.interface);
        if let Some(comparison) = &previous.behaviour {
            write_comparison(json, comparison);
        }
        json.close(b'}');
    }
    if !shader.diagnostics.is_empty() {
        json.key("diagnostics")
            .list(&shader.diagnostics, write_diagnostic);
    }
    if !shader.notes.is_empty() {
        json.key("notes").texts(&shader.notes);
    }
    json.key("microseconds")
        .number(microseconds(shader.elapsed));
    json.close(b'}');
}

fn write_stats(json: &mut Json, stats: &Stats) {
    json.open(b'{');
    for measure in Measure::ALL {
        json.key(measure.name()).number(stats.get(measure));
    }
    json.close(b'}');
}

fn write_comparison(json: &mut Json, comparison: &Comparison) {
    json.key("verdict").text(comparison.verdict.name());
    if let Some(evidence) = comparison.evidence {
        json.key("evidence").text(evidence.name());
    }
    if comparison.evidence == Some(Evidence::InexactProof) {
        json.key("assumes").text("inexact-floats");
    }
    if let Some(unproved) = &comparison.unproved {
        json.key("unproved")
            .open(b'{')
            .key("cause")
            .text(&unproved.cause);
        json.key("detail").text(&unproved.detail);
        json.close(b'}');
    }
    if !comparison.untested.is_empty() {
        json.key("untested").texts(&comparison.untested);
    }
    json.key("blocks_run").number(comparison.blocks_run);
    json.key("blocks_total").number(comparison.blocks_total);
    json.key("seeds_compared").number(comparison.seeds_compared);
    if !comparison.reasons.is_empty() {
        json.key("reasons")
            .list(&comparison.reasons, |json, (reason, seeds)| {
                json.open(b'{').key("reason").text(reason);
                json.key("seeds").number(*seeds);
                json.close(b'}');
            });
    }
    let Some(example) = &comparison.counterexample else {
        return;
    };
    json.key("counterexample")
        .open(b'{')
        .key("seed")
        .number(example.seed);
    json.key("entry_point").text(&example.entry_point);
    json.key("output").text(&example.output);
    json.key("old").text(&example.old);
    json.key("new").text(&example.new);
    json.key("inputs")
        .list(&example.inputs, |json, (name, value)| {
            json.open(b'{').key("name").text(name);
            json.key("value").text(value);
            json.close(b'}');
        });
    json.close(b'}');
}

fn write_diagnostic(json: &mut Json, diagnostic: &Diagnostic) {
    write_diagnostic_fields(json.open(b'{'), diagnostic);
    json.close(b'}');
}

pub(super) fn write_diagnostic_fields(json: &mut Json, diagnostic: &Diagnostic) {
    json.key("severity").text(diagnostic.severity.name());
    json.key("message").text(&diagnostic.message);
    if let Some(file) = &diagnostic.file {
        json.key("file").text(&file.to_string_lossy());
    }
    for (key, number) in [("line", diagnostic.line), ("column", diagnostic.column)] {
        if number > 0 {
            json.key(key).number(number);
        }
    }
    if !diagnostic.excerpt.is_empty() {
        json.key("excerpt").text(&diagnostic.excerpt);
    }
}
