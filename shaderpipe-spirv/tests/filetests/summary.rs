//! What a reader needs of a result: the declarations that came or went, and the code, if it changed.

use std::collections::{BTreeMap, BTreeSet};

use crate::source::{instructions, opcode, result};

/// A module's text, with no id whose number depends on distant code.
#[derive(PartialEq)]
struct Listing {
    declarations: Vec<String>,
    functions: Vec<Vec<String>>,
}

impl Listing {
    /// Declarations with no name are spelled out where they are used, and other ids are numbered as they appear.
    fn of(words: &[u32]) -> Self {
        let text = shaderpipe_spirv::disassemble(words).unwrap();
        let is_number = |word: &str| word.starts_with('%') && word[1..].parse::<u32>().is_ok();
        let lines: Vec<&str> = instructions(&text).collect();
        let code = lines.iter().position(|line| opcode(line) == "OpFunction");
        let (declarations, code) = lines.split_at(code.unwrap_or(lines.len()));

        let mut spellings: BTreeMap<&str, String> = BTreeMap::new();
        let spell = |spellings: &BTreeMap<&str, String>, line: &str| {
            let words = line
                .split(' ')
                .map(|word| spellings.get(word).map_or(word, |it| it));
            words.collect::<Vec<_>>().join(" ")
        };
        for line in declarations {
            if let Some((id, definition)) = line.split_once(" = ").filter(|it| is_number(it.0)) {
                spellings.insert(id, format!("({})", spell(&spellings, definition)));
            }
        }
        let unnamed = code
            .iter()
            .filter_map(|line| result(line))
            .filter(|id| is_number(id));
        spellings.extend(
            unnamed
                .zip(1..)
                .map(|(id, number)| (id, format!("%{number}"))),
        );

        let declaration = |line: &&str| match result(line).filter(|id| is_number(id)) {
            Some(id) => spellings[id].clone(),
            None => spell(&spellings, line),
        };
        let mut functions: Vec<Vec<String>> = Vec::new();
        for line in code {
            if opcode(line) == "OpFunction" {
                functions.push(Vec::new());
            }
            functions.last_mut().unwrap().push(spell(&spellings, line));
        }
        Self {
            declarations: declarations.iter().map(declaration).collect(),
            functions,
        }
    }
}

/// Whether a declaration comes and goes with the code that uses it.
fn is_incidental(line: &str) -> bool {
    let op = opcode(line);
    [
        "(",
        "OpType",
        "OpConstant",
        "OpUndef",
        "OpName",
        "OpMemberName",
    ]
    .iter()
    .any(|start| op.starts_with(start))
}

/// How `after` differs from `before`. The loads of a prelude's values and the frame of `%main` are left out.
pub fn summary(before: &[u32], after: &[u32], prelude: &str, shows_all: bool) -> Vec<String> {
    let (before, after) = (Listing::of(before), Listing::of(after));
    let mut lines = Vec::new();
    for (sign, one, other) in [('-', &before, &after), ('+', &after, &before)] {
        let only = one
            .declarations
            .iter()
            .filter(|line| !other.declarations.contains(line));
        let shown = only.filter(|line| shows_all || !is_incidental(line));
        lines.extend(shown.map(|line| format!("{sign} {line}")));
    }
    if before.functions == after.functions {
        return lines;
    }
    let borrowed: BTreeSet<&str> = instructions(prelude).collect();
    let is_frame = |line: &str| {
        borrowed.contains(line)
            || result(line).is_some_and(|id| id.ends_with("_out") || id == "%entry")
            || line == "OpFunctionEnd"
    };
    for line in after
        .functions
        .iter()
        .flatten()
        .filter(|line| !is_frame(line))
    {
        lines.push(match (opcode(line), result(line)) {
            ("OpFunction", Some(id)) => format!("function {id}"),
            ("OpLabel", Some(id)) => format!("{id}:"),
            _ => format!("  {line}"),
        });
    }
    lines
}
