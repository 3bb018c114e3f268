//! The report as a pull-request comment: the worst first, and cut to fit.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt::Write;
use std::ptr;

use super::escape::{markdown_block, markdown_cell, markdown_span};
use super::terminal::SUMMED;
use super::words::{self, grouped};
use super::{Change, Kind, Measure, MessageFormat, Report, ShaderReport, Stats, Status};

// GitHub refuses a comment of more than 65,536 characters. These shares, in bytes, leave room for the rest.
const FINDINGS_BYTES: usize = 28_000;
const TABLE_BYTES: usize = 22_000;
const LIST_BYTES: usize = 3_000;
const ONE_FINDING_BYTES: usize = 2_500;
/// Leaves room in a finding for the command that replays it.
const COUNTEREXAMPLE_LINES: usize = 14;
/// A longer table starts folded.
const MOST_OPEN_ROWS: usize = 12;

pub(super) fn render(report: &Report) -> String {
    let mut text = format!("### shaderpipe: {}\n\n", report.headline());
    let totals = report.totals();
    let mut facts = Vec::new();
    if let Kind::Diff { old, new } = &report.kind {
        facts.push(format!(
            "Old: {}. New: {}.",
            markdown_span(cut(old, 200)),
            markdown_span(cut(new, 200))
        ));
    }
    facts.extend(
        report
            .verdicts(&totals)
            .map(|verdicts| format!("Behaviour: {verdicts}.")),
    );
    if !report.is_diff() {
        facts.extend(
            report
                .since_last_build()
                .map(|changes| format!("Since the last build: {changes}.")),
        );
        facts.push(format!("Cache: {}.", report.cache_use()));
    }
    let _ = writeln!(
        text,
        "{} Time: {}.\n",
        facts.join(" "),
        words::duration(report.elapsed)
    );
    if totals.before[Measure::Bytes as usize] > 0 {
        let cells = SUMMED.map(|measure| {
            words::transition(
                totals.before[measure as usize],
                totals.after[measure as usize],
            )
        });
        let names = SUMMED.map(Measure::name).join(" | ");
        let _ = writeln!(
            text,
            "| {names} |\n|{}\n| {} |\n",
            "--:|".repeat(SUMMED.len()),
            cells.join(" | ")
        );
    }

    let mut shaders: Vec<&ShaderReport> = report.relevant().collect();
    shaders.sort_by_key(|shader| {
        (
            Reverse(shader.concern()),
            Reverse(instruction_change(shader)),
        )
    });
    let mut said: HashMap<Option<*const ShaderReport>, Vec<String>> = HashMap::new();
    for group in report.grouped_diagnostics() {
        let texts = said.entry(group.shader.map(ptr::from_ref)).or_default();
        texts.push(MessageFormat::Human.render(&group));
    }
    let general = said.remove(&None).unwrap_or_default();
    let mut own = |shader| {
        said.remove(&Some(ptr::from_ref(shader)))
            .unwrap_or_default()
    };
    let findings: Vec<String> = general
        .iter()
        .map(|text| block(text))
        .chain(
            shaders
                .iter()
                .filter_map(|&shader| finding(shader, own(shader))),
        )
        .collect();
    write_fitting(&mut text, &findings, FINDINGS_BYTES, "findings");
    write_table(&mut text, report, &shaders);

    let added = if report.is_diff() || report.since_last_build().is_some() {
        report.added()
    } else {
        Vec::new()
    };
    write_list(&mut text, "Added", added.into_iter().map(markdown_span));
    write_list(
        &mut text,
        "Removed",
        report.removed.iter().map(|path| markdown_span(path)),
    );
    let reasons = report.reasons().into_iter();
    let reasons = reasons.map(|(why, shaders, _)| {
        format!(
            "{} in {}",
            markdown_span(why),
            words::counted(shaders, "shader")
        )
    });
    write_list(&mut text, "Not run", reasons);
    text
}

fn instruction_change(shader: &ShaderReport) -> u32 {
    let count = |stats: Option<Stats>| stats.map_or(0, |stats| stats.get(Measure::Instructions));
    count(shader.before).abs_diff(count(shader.after))
}

fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

fn block(text: &str) -> String {
    let shown = cut(text, ONE_FINDING_BYTES);
    markdown_block(&if shown.len() < text.len() {
        format!("{shown}...")
    } else {
        text.to_owned()
    }) + "\n"
}

/// All that a reviewer must read about one shader.
fn finding(shader: &ShaderReport, diagnostics: Vec<String>) -> Option<String> {
    let mut lines: Vec<String> = shader
        .interface
        .iter()
        .map(|change| format!("interface: {change}\n"))
        .collect();
    if let Some(comparison) = shader
        .verification()
        .filter(|comparison| comparison.counterexample.is_some() || !comparison.untested.is_empty())
    {
        lines.extend(
            words::evidence(comparison, shader.replay.as_deref(), COUNTEREXAMPLE_LINES)
                .into_iter()
                .map(|line| line + "\n"),
        );
    }
    let changes = super::terminal::changes_since_last_build(shader);
    lines.extend(
        changes
            .iter()
            .map(|change| format!("since the last build, {change}\n")),
    );
    lines.extend(diagnostics);
    (!lines.is_empty()).then(|| {
        format!(
            "{}\n\n{}",
            markdown_span(&shader.label()),
            block(&lines.concat())
        )
    })
}

fn write_table(text: &mut String, report: &Report, shaders: &[&ShaderReport]) {
    if shaders.is_empty() {
        return;
    }
    let row = |shader: &&ShaderReport| {
        let cost = |measure| match (&shader.before, &shader.after) {
            (Some(before), Some(after)) => {
                words::transition(before.get(measure), after.get(measure))
            }
            _ => String::new(),
        };
        let state = match shader.status {
            status if !report.is_diff() || status == Status::Failed => status.name(),
            _ if shader.interface.is_empty() => "same",
            _ => "**changed**",
        };
        let behaviour = match shader.change {
            Change::Rebuilt => "same, identical module".into(),
            _ => shader
                .verification()
                .map(words::verdict)
                .unwrap_or_default()
                .replace("different", "**different**"),
        };
        let kinds = shader
            .before
            .zip(shader.after)
            .map(|(was, is)| words::cost_changes(&was, &is, &SUMMED[2..]));
        let (name, kinds) = (markdown_cell(&shader.label()), kinds.unwrap_or_default());
        format!(
            "| {name} | {state} | {behaviour} | {} | {} | {kinds} |\n",
            cost(Measure::Bytes),
            cost(Measure::Instructions)
        )
    };
    let folded = shaders.len() > MOST_OPEN_ROWS;
    if folded {
        let _ = writeln!(
            text,
            "<details><summary>{}</summary>\n",
            words::counted(shaders.len(), "shader")
        );
    }
    let state = if report.is_diff() {
        "interface"
    } else {
        "status"
    };
    let _ = writeln!(
        text,
        "| shader | {state} | behaviour | bytes | instructions | by kind |\n|---|---|---|--:|--:|---|"
    );
    write_fitting(
        text,
        &shaders.iter().map(row).collect::<Vec<_>>(),
        TABLE_BYTES,
        "shaders",
    );
    text.push_str(if folded { "\n</details>\n\n" } else { "\n" });
}

fn write_list(text: &mut String, title: &str, items: impl Iterator<Item = String>) {
    let items: Vec<String> = items.map(|item| format!("- {item}\n")).collect();
    if !items.is_empty() {
        let _ = writeln!(text, "**{title}**\n");
        write_fitting(text, &items, LIST_BYTES, "items");
        text.push('\n');
    }
}

/// Writes the first pieces, whole, and says how many did not fit.
fn write_fitting(text: &mut String, pieces: &[String], room: usize, what: &str) {
    let end = text.len() + room;
    for (written, piece) in pieces.iter().enumerate() {
        if text.len() + piece.len() > end {
            let left = grouped((pieces.len() - written) as u64);
            let _ = writeln!(
                text,
                "\n{left} more {what} are in the HTML and JSON reports.\n"
            );
            return;
        }
        text.push_str(piece);
    }
}
