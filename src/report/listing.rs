//! Two modules' disassembly, compared line by line without regard to how ids are numbered.

use std::fmt::Write;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::compare::parse;
use super::escape::{for_terminal, one_line};
use super::{Report, renumber};
use crate::binary;
use crate::compare::align;
use crate::text::{self, DisassembleOptions};

/// How many unchanged lines the terminal shows around a change.
const CONTEXT: usize = 3;

/// Every line of both listings, each after ` `, `-` or `+`. Nothing if either file is no module at all.
pub(super) fn merged(old: &[u8], new: &[u8]) -> Option<String> {
    let words = match (parse(old), parse(new)) {
        (Ok(old), Ok(new)) => {
            let renumbered = renumber::like(&old, &new);
            (old.words, renumbered)
        }
        _ => (binary::decode(old).ok()?.0, binary::decode(new).ok()?.0),
    };
    let mut options = DisassembleOptions::default();
    (options.no_header, options.no_indent) = (true, true);
    let texts = (
        text::disassemble_with(&words.0, &options).ok()?,
        text::disassemble_with(&words.1, &options).ok()?,
    );
    let (old, new): (Vec<&str>, Vec<&str>) = (texts.0.lines().collect(), texts.1.lines().collect());
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let hashes = |lines: &[&str]| {
        lines
            .iter()
            .map(|line| hasher.hash_one(line))
            .collect::<Vec<_>>()
    };
    let (mut merged, mut from) = (String::with_capacity(texts.0.len() + texts.1.len()), (0, 0));
    for (old_at, new_at) in align(&hashes(&old), &hashes(&new))
        .into_iter()
        .chain([(old.len(), new.len())])
    {
        let kept = old.get(old_at..=old_at).unwrap_or_default();
        for (sign, lines) in [
            ("-", &old[from.0..old_at]),
            ("+", &new[from.1..new_at]),
            (" ", kept),
        ] {
            lines
                .iter()
                .for_each(|line| merged.extend([sign, line, "\n"]));
        }
        from = (old_at + 1, new_at + 1);
    }
    Some(merged)
}

/// The changed lines of a merged listing, with their context and the headers of a unified diff.
fn hunks(merged: &str) -> String {
    let lines: Vec<&str> = merged.lines().collect();
    let mut ranges = Vec::<std::ops::Range<usize>>::new();
    for at in (0..lines.len()).filter(|&at| !lines[at].starts_with(' ')) {
        let around = at.saturating_sub(CONTEXT)..lines.len().min(at + CONTEXT + 1);
        match ranges.last_mut() {
            Some(last) if around.start <= last.end => last.end = around.end,
            _ => ranges.push(around),
        }
    }
    let (mut text, mut old_line, mut new_line, mut passed) = (String::new(), 1, 1, 0);
    for range in ranges {
        (old_line, new_line, passed) = (
            old_line + range.start - passed,
            new_line + range.start - passed,
            range.end,
        );
        let count = |other: char| {
            lines[range.clone()]
                .iter()
                .filter(|line| !line.starts_with(other))
                .count()
        };
        let _ = writeln!(
            text,
            "@@ -{old_line},{} +{new_line},{} @@",
            count('+'),
            count('-')
        );
        (old_line, new_line) = (old_line + count('+'), new_line + count('-'));
        lines[range]
            .iter()
            .for_each(|line| text.extend([line, "\n"]));
    }
    text
}

/// A unified diff for each shader whose two modules the report kept, and which differ in more than their ids.
pub fn disassembly_diff(report: &Report) -> String {
    let mut text = String::new();
    for shader in &report.shaders {
        let modules = shader
            .modules
            .as_ref()
            .filter(|modules| modules.before != modules.after);
        let changes = modules
            .and_then(|modules| merged(&modules.before, &modules.after))
            .map(|merged| hunks(&merged));
        if let Some(changes) = changes.filter(|changes| !changes.is_empty()) {
            let label = one_line(&shader.label());
            let _ = write!(text, "--- old/{label}\n+++ new/{label}\n{changes}");
        }
    }
    for_terminal(&text)
}
