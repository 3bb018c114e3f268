//! Numbers and findings in words, the same in every format.

use std::time::Duration;

use super::{Measure, Stats};
use crate::compare::{Comparison, Evidence};

/// `12,345`.
pub(crate) fn grouped(number: impl Into<u64>) -> String {
    let mut text = number.into().to_string();
    for at in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(at, ',');
    }
    text
}

/// `1 shader`, `2 shaders`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        grouped(count as u64),
        if count == 1 { "" } else { "s" }
    )
}

/// `-12.5%`, or nothing where there is no change or no base.
pub(crate) fn percent(before: u64, after: u64) -> String {
    if before == after || before == 0 {
        return String::new();
    }
    format!("{:+.1}%", (after as f64 / before as f64 - 1.0) * 100.0)
}

/// `80 → 60 (-25.0%)`, or the number alone if it stayed.
pub(super) fn transition(before: impl Into<u64>, after: impl Into<u64>) -> String {
    let (before, after) = (before.into(), after.into());
    match percent(before, after) {
        _ if before == after => grouped(after),
        share if share.is_empty() => format!("{} → {}", grouped(before), grouped(after)),
        share => format!("{} → {} ({share})", grouped(before), grouped(after)),
    }
}

/// The measures that differ, such as `bytes +16, instructions +1, texture +1`.
pub(super) fn cost_changes(before: &Stats, after: &Stats, measures: &[Measure]) -> String {
    let deltas = measures.iter().map(|&measure| {
        (
            measure.name(),
            after.get(measure) as i64 - before.get(measure) as i64,
        )
    });
    deltas
        .filter(|(_, delta)| *delta != 0)
        .map(|(name, delta)| format!("{name} {delta:+}"))
        .collect::<Vec<_>>()
        .join(", ")
}

pub(super) fn duration(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds if seconds < 1.0 => format!("{:.0} ms", (seconds * 1e3).ceil()),
        seconds => format!("{seconds:.2} s"),
    }
}

/// `same, proved` or `same, 7 of 9 blocks run`.
pub(super) fn verdict(comparison: &Comparison) -> String {
    format!("{}, {}", comparison.verdict, grounds(comparison))
}

/// What a verdict rests on.
pub(super) fn grounds(comparison: &Comparison) -> String {
    let (run, total) = (
        grouped(comparison.blocks_run),
        grouped(comparison.blocks_total),
    );
    match comparison.evidence {
        Some(Evidence::Proof) => "proved".into(),
        Some(Evidence::InexactProof) => "proved with inexact floats".into(),
        Some(_) => format!("tested, {run} of {total} blocks run"),
        None => format!("{run} of {total} blocks run"),
    }
}

/// Why there is no proof, if one was tried.
pub(super) fn unproved(comparison: &Comparison) -> Option<String> {
    let unproved = comparison.unproved.as_ref()?;
    Some(format!("not proved: {}", unproved.detail))
}

/// What a comparison found besides its verdict, line by line. A counterexample is cut at about `most_lines`.
pub(crate) fn evidence(
    comparison: &Comparison,
    replay: Option<&str>,
    most_lines: usize,
) -> Vec<String> {
    let example = comparison
        .counterexample
        .as_ref()
        .map(ToString::to_string)
        .unwrap_or_default();
    let mut lines: Vec<String> = example.lines().map(String::from).collect();
    if lines.len() > most_lines.saturating_add(1) {
        let left_out = lines.drain(most_lines..).count();
        lines.push(format!("  and {left_out} more"));
    }
    lines.extend(replay.map(|command| format!("replay: {command}")));
    lines.extend_from_slice(&comparison.untested);
    lines.extend(
        comparison
            .reasons
            .iter()
            .map(|(reason, seeds)| match seeds {
                0 => reason.clone(),
                _ => format!(
                    "no evidence from {}: {reason}",
                    counted(*seeds as usize, "seed")
                ),
            }),
    );
    lines
}
