//! Faults in words: the instruction, its function and its source line.

use std::fmt::Write;

use spirv::Op;

use super::checker::Notes;
use super::debug_info::number;
use super::fault::Fault;
use crate::error::Error;
use crate::grammar::ExtSet;
use crate::module::{Id, Inst, Module};
use crate::text::Printer;

/// Where a long instruction or source line is cut off.
const MAX_SHOWN_CHARS: usize = 400;

pub(super) fn error(module: &Module, fault: &Fault) -> Error {
    let hint = if module.looks_cut_short() {
        "\n  a function is missing, so the file may be truncated"
    } else {
        ""
    };
    Error::new(
        fault.kind,
        describe(module, &Printer::new(module), fault) + hint,
    )
}

pub(super) fn warnings(module: &Module, notes: &Notes) -> Vec<String> {
    if notes.warnings.is_empty() {
        return Vec::new();
    }
    let printer = Printer::new(module);
    let more = notes
        .more_warnings
        .then(|| "further warnings about Vulkan's rules are left out".to_owned());
    notes
        .warnings
        .iter()
        .map(|fault| describe(module, &printer, fault))
        .chain(more)
        .collect()
}

fn describe(module: &Module, printer: &Printer, fault: &Fault) -> String {
    let mut out = with_names(module, printer, &fault.message);
    let Some(inst) = module.insts.get(fault.at) else {
        return out;
    };
    _ = write!(out, "\n    {}", shown(printer.instruction(inst).trim()));
    let place = fault.at as u32;
    if let Some(function) = module
        .functions
        .iter()
        .find(|function| (function.first..=function.last).contains(&place))
    {
        match name_of(module, function.id) {
            Some(name) => _ = write!(out, "\n  in function `{}`", shown(&name)),
            None => _ = write!(out, "\n  in function %{}", function.id),
        }
    }
    if let Some(Location { file, line, source }) = location(module, fault.at) {
        _ = write!(out, "\n  at {}:{line}", shown(&file));
        if let Some(text) = source_line(&source, line) {
            _ = write!(out, ": {}", shown(text.trim()));
        }
    }
    out
}

/// Rules write ids as numbers. This spells them as the disassembly does.
fn with_names(module: &Module, printer: &Printer, message: &str) -> String {
    let mut pieces = message.split('%');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (digits, rest) = piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count());
        match digits.parse::<Id>().ok().filter(|&id| id < module.bound()) {
            Some(id) => _ = write!(out, "{}{rest}", shown(&printer.id(id).to_string())),
            None => _ = write!(out, "%{piece}"),
        }
    }
    out
}

/// `text` on one line of bounded length, with nothing that would steer a terminal.
fn shown(text: &str) -> String {
    let mut chars = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let head: String = chars.by_ref().take(MAX_SHOWN_CHARS).collect();
    if chars.next().is_some() {
        head + " ..."
    } else {
        head
    }
}

fn name_of(module: &Module, function: Id) -> Option<String> {
    module.info().name(function).or_else(|| {
        module
            .entry_points()
            .find(|entry| entry.function == function)
            .map(|entry| entry.name)
    })
}

struct Location {
    file: String,
    line: u32,
    /// The file's text, or nothing.
    source: String,
}

/// The line that the nearest `OpLine` or `DebugLine` in the same block gives.
fn location(module: &Module, at: usize) -> Option<Location> {
    for inst in module.insts[..at].iter().rev() {
        match (inst.op, module.operands(inst), debug_number(module, inst)) {
            (Op::Line, &[file, line, ..], _) => {
                return Some(Location {
                    file: string(module, file)?,
                    line,
                    source: embedded_source(module, file),
                });
            }
            (_, &[_, _, source, line, ..], Some(number::LINE)) => {
                return debug_location(module, source, line);
            }
            (Op::NoLine | Op::FunctionEnd, ..) | (.., Some(number::NO_LINE)) => break,
            _ if inst.is_terminator() => break,
            _ => {}
        }
    }
    None
}

fn debug_number(module: &Module, inst: &Inst) -> Option<u32> {
    match (inst.op, module.operands(inst)) {
        (Op::ExtInst, &[set, number, ..])
            if module.ext_set(set) == Some(ExtSet::ShaderDebugInfo) =>
        {
            Some(number)
        }
        _ => None,
    }
}

fn debug_location(module: &Module, source: Id, line: Id) -> Option<Location> {
    let line = *module
        .operands(
            module
                .def(line)
                .filter(|line| matches!(line.op, Op::Constant))?,
        )
        .first()?;
    let text = |inst: &Inst, at: usize| string(module, *module.operands(inst).get(at)?);
    let (first, rest) = module
        .insts
        .get(module.defs[source as usize] as usize..)?
        .split_first()?;
    debug_number(module, first).filter(|&number| number == number::SOURCE)?;
    let continued = rest
        .iter()
        .take_while(|inst| debug_number(module, inst) == Some(number::SOURCE_CONTINUED));
    let source = text(first, 3)
        .into_iter()
        .chain(continued.filter_map(|inst| text(inst, 2)))
        .collect();
    Some(Location {
        file: text(first, 2)?,
        line,
        source,
    })
}

fn string(module: &Module, id: Id) -> Option<String> {
    module
        .def(id)
        .filter(|inst| matches!(inst.op, Op::String))
        .map(|inst| module.string(inst, 0))
}

fn embedded_source(module: &Module, file: Id) -> String {
    let is_source = |inst: &Inst| {
        matches!(inst.op, Op::Source) && inst.len > 3 && module.operands(inst)[2] == file
    };
    let mut insts = module.globals().iter().skip_while(|inst| !is_source(inst));
    let first = insts.next().map(|inst| module.string(inst, 3));
    let continued = insts.take_while(|inst| matches!(inst.op, Op::SourceContinued));
    first
        .into_iter()
        .chain(continued.map(|inst| module.string(inst, 0)))
        .collect()
}

/// The line with this number, heeding `#line`: compilers put a preamble before the user's text.
fn source_line(source: &str, wanted: u32) -> Option<&str> {
    let (mut number, mut found) = (1u64, None);
    for line in source.lines() {
        let directive = line.trim_start().strip_prefix("#line ");
        if let Some(next) =
            directive.and_then(|rest| rest.split_whitespace().next()?.parse::<u32>().ok())
        {
            number = next.into();
            continue;
        }
        if number == u64::from(wanted) {
            found = Some(line);
        }
        number += 1;
    }
    found.filter(|line| !line.trim().is_empty())
}
