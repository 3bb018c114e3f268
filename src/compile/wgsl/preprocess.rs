//! Links WGSL by its `#import` and `#include` lines, under `#ifdef`, `#ifndef`, `#else` and `#endif`.

use std::collections::HashMap;
use std::ops::Range;

use super::linked::{Linked, Part};
use crate::compile::imports::Command;
use crate::compile::includes::Closure;
use crate::compile::lint_codes::IFDEF_ZERO;
use crate::compile::{Message, Value};

/// A file that is being read.
struct Reading {
    file: usize,
    /// The next command, and where the text after the last one starts.
    command: usize,
    copied: usize,
    conditions: Vec<Condition>,
}

struct Condition {
    span: Range<usize>,
    is_met: bool,
    has_else: bool,
}

pub(super) fn link<'a>(
    closure: &'a Closure,
    defines: &[(String, Value)],
) -> Result<Linked<'a>, Message> {
    let is_defined = |name: &str| {
        defines
            .iter()
            .any(|it| it.0 == name && it.1 != Value::Bool(false))
    };
    let start = |file| Reading {
        file,
        command: 0,
        copied: 0,
        conditions: Vec::new(),
    };
    let (mut top, mut body) = (Vec::new(), Vec::new());
    let (mut stack, mut is_taken) = (vec![start(0)], vec![false; closure.files.len()]);
    is_taken[0] = true;
    while let Some(reading) = stack.last_mut() {
        let (file, text) = (reading.file, &closure.files[reading.file].text);
        let fault = |span: &Range<usize>, what: &str| {
            Message::error(what).at(file, &text.text, span.clone())
        };
        let is_active = reading.conditions.iter().all(|condition| condition.is_met);
        let Some((span, command)) = text.imports().commands.get(reading.command) else {
            if let Some(open) = reading.conditions.last() {
                return Err(fault(&open.span, "this condition has no `#endif`"));
            }
            body.push((file, reading.copied..text.text.len()));
            stack.pop();
            continue;
        };
        reading.command += 1;
        if matches!(command, Command::Hoist) && body.is_empty() && reading.is_at_top(closure) {
            continue;
        }
        if is_active {
            body.push((file, reading.copied..span.start));
        }
        reading.copied = span.end;
        match command {
            Command::Hoist => top.extend(is_active.then(|| (file, span.clone()))),
            Command::If(name, wanted) => reading.conditions.push(Condition {
                span: span.clone(),
                is_met: is_defined(name) == *wanted,
                has_else: false,
            }),
            Command::Else => match reading.conditions.last_mut() {
                Some(open) if !open.has_else => (open.is_met, open.has_else) = (!open.is_met, true),
                Some(_) => return Err(fault(span, "this condition has an `#else` already")),
                None => return Err(fault(span, "this `#else` has no `#ifdef` or `#ifndef`")),
            },
            Command::EndIf => {
                let open = reading.conditions.pop();
                open.ok_or_else(|| fault(span, "this `#endif` has no `#ifdef` or `#ifndef`"))?;
            }
            Command::Import(wanted) if is_active => {
                let found = closure.links(file).find(|link| link.0.span == wanted.span);
                let Some((_, target)) = found else {
                    let note = "it is looked for beside this file, in `include-dirs`, and beside the shader";
                    let missing = format!("cannot find `{}` to import", wanted.name);
                    return Err(fault(&wanted.span, &missing).with_note(note));
                };
                if !std::mem::replace(&mut is_taken[target], true) {
                    stack.push(start(target));
                }
            }
            Command::Import(_) => {}
            Command::NagaOil => {
                let note = "use WESL for modules: `import package::a::b;` and `@if(NAME)`, in a .wesl file";
                return Err(
                    fault(span, "this is naga_oil's syntax, which is not supported")
                        .with_note(note),
                );
            }
            Command::Unknown => {
                let note = "WGSL may have `#import NAME`, `#include \"FILE\"`, `#ifdef NAME`, `#ifndef NAME`, `#else` \
                            and `#endif`, each on a line of its own";
                return Err(fault(span, "unknown or malformed directive").with_note(note));
            }
        }
    }
    Ok(join(closure, top, body))
}

/// A lint at the first test of each define that is 0. `#ifdef` takes that for on, and there is no `#if`.
pub(super) fn tests_of_zero(closure: &Closure, defines: &[(String, Value)]) -> Vec<Message> {
    let first_test = |name: &str| {
        closure.files.iter().enumerate().find_map(|(index, file)| {
            let mut commands = file.text.imports().commands.iter();
            let (span, _) =
                commands.find(|it| matches!(&it.1, Command::If(tested, _) if tested == name))?;
            let warning = Message::lint(
                IFDEF_ZERO,
                &format!("`{name}` is 0, which counts as defined"),
            );
            let warning = warning.with_note("give it `false` to turn it off");
            Some(warning.at(index, &file.text.text, span.clone()))
        })
    };
    let zeros = defines.iter().filter(|it| it.1.to_string() == "0");
    zeros.filter_map(|it| first_test(&it.0)).collect()
}

impl Reading {
    /// Whether this is a source that needs no linking, which then stays exactly as it is written.
    fn is_at_top(&self, closure: &Closure) -> bool {
        let mut commands = closure.files[self.file].text.imports().commands.iter();
        self.file == 0 && commands.all(|command| matches!(command.1, Command::Hoist))
    }
}

type Piece = (usize, Range<usize>);

fn join(closure: &Closure, top: Vec<Piece>, body: Vec<Piece>) -> Linked<'_> {
    let (mut text, mut parts) = (String::new(), Vec::new());
    let piece = |(file, span): &Piece| &closure.files[*file].text.text[span.clone()];
    let is_first = |at: &usize| {
        !top[..*at]
            .iter()
            .any(|earlier| piece(earlier) == piece(&top[*at]))
    };
    for own in (0..top.len())
        .filter(is_first)
        .map(|at| &top[at])
        .chain(&body)
    {
        let (file, mut span) = own.clone();
        // The line break after a directive would leave a blank line.
        if span.start > 0 && piece(own).starts_with('\n') {
            span.start += 1;
        }
        if !text.is_empty() && !text.ends_with('\n') {
            text.truncate(text.trim_end_matches([' ', '\t']).len());
            text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
        }
        let start = text.len();
        text += piece(&(file, span.clone()));
        // Trimming may have taken the whole of an earlier part.
        parts.truncate(parts.partition_point(|part: &Part| part.start < start));
        parts.push(Part { start, file, span });
    }
    Linked {
        text,
        closure,
        parts,
        is_reprinted: false,
        written_names: HashMap::new(),
    }
}
