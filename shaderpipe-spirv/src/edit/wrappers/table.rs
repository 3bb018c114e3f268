//! The table of wrappers, however an editor or a spreadsheet saved it.

use std::collections::HashMap;
use std::fmt;

use crate::error::{Error, ErrorKind, Result};

/// The words that a header's first two cells are made of.
const HEADER_WORDS: [&str; 27] = [
    "wrapper", "wrapped", "wrap", "source", "src", "name", "function", "func", "fn", "original",
    "orig", "real", "callee", "exported", "export", "unique", "hlsl", "overload", "symbol",
    "target", "old", "new", "from", "to", "of", "the", "s",
];

/// The titles of the optional columns, which no signature could be.
const LATER_TITLES: [&str; 7] = [
    "signature",
    "sig",
    "prototype",
    "declaration",
    "parameters",
    "params",
    "arguments",
];

/// Tab-separated rows: a wrapper's name, the source name of the function that it calls, and optionally that
/// function's signature and parameters.
#[derive(Clone, Debug)]
pub struct Table {
    pub(super) rows: Vec<Row>,
}

#[derive(Clone, Debug)]
pub(super) struct Row {
    pub wrapper: String,
    pub source: String,
    /// The signature, or else the source name with the parameters.
    signature: Option<String>,
    has_later_title: bool,
    line: usize,
}

impl Row {
    /// Whether the row reads like column titles. It is taken for them if the module has no such wrapper.
    pub fn may_be_header(&self) -> bool {
        let is_title = |cell: &str| {
            let letters: String = cell
                .chars()
                .filter(|character| character.is_alphanumeric())
                .collect();
            let letters = letters.to_lowercase();
            let mut rest = letters.as_str();
            while let Some(shorter) = HEADER_WORDS.iter().find_map(|word| rest.strip_prefix(word)) {
                rest = shorter;
            }
            rest.is_empty()
        };
        self.has_later_title || is_title(&self.wrapper) && is_title(&self.source)
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let signature = self
            .signature
            .as_ref()
            .map(|signature| format!("{signature}, "))
            .unwrap_or_default();
        write!(f, "`{}` ({signature}line {})", self.wrapper, self.line)
    }
}

impl Table {
    /// Reads a table. Blank lines, comments after `#` or `//`, a header and stray spaces do not count.
    pub fn parse(text: &str) -> Result<Self> {
        let (mut rows, mut by_wrapper, mut faults) =
            (Vec::<Row>::new(), HashMap::new(), Vec::new());
        let mut order = None;
        for (line, content) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
            if rows.is_empty() && order.is_none() {
                order = column_order(content);
            }
            let cells: Vec<&str> = content.split('\t').collect();
            let ordered = order
                .iter()
                .flatten()
                .filter_map(|&at| cells.get(at).copied());
            let ordered = ordered.collect::<Vec<_>>().join("\t");
            let is_comment = content.trim_start().starts_with(['#', '/']);
            let is_ordered = order.is_some() && cells.len() > 1 && !is_comment;
            match row(if is_ordered { &ordered } else { content }, line) {
                Ok(None) => {}
                Ok(Some(row)) => match by_wrapper
                    .get(&row.wrapper)
                    .map(|&index: &usize| &rows[index])
                {
                    Some(first) if first.source == row.source => {}
                    Some(first) => faults.push(format!(
                        "line {line} gives `{}` the source name `{}`, but line {} gives it `{}`",
                        row.wrapper, row.source, first.line, first.source
                    )),
                    None => {
                        by_wrapper.insert(row.wrapper.clone(), rows.len());
                        rows.push(row);
                    }
                },
                Err(fault) => faults.push(format!("line {line} {fault}")),
            }
        }
        if rows.is_empty() && faults.is_empty() {
            faults.push("the table is empty: it lists no wrappers".into());
        }
        const SHOWN: usize = 10;
        if faults.len() > SHOWN {
            faults[SHOWN] = format!("and {} more lines", faults.len() - SHOWN);
            faults.truncate(SHOWN + 1);
        }
        if faults.is_empty() {
            Ok(Self { rows })
        } else {
            Err(Error::new(ErrorKind::Malformed, faults.join("\n")))
        }
    }
}

/// Where the columns are, if `header` names the first two and has them elsewhere.
fn column_order(header: &str) -> Option<Vec<usize>> {
    let titles = header.split('\t').map(|title| cell(title).to_lowercase());
    let titles: Vec<String> = titles.collect();
    let find = |names: &[&str]| {
        let is_named = |title: &String| {
            names.contains(
                &title
                    .trim_end_matches("name")
                    .trim_end_matches([' ', '_', '-']),
            )
        };
        titles.iter().position(is_named)
    };
    let first = [find(&["wrapper"])?, find(&["source", "callee"])?];
    let later = [find(&LATER_TITLES[..4]), find(&LATER_TITLES[4..])];
    let is_usual = first[0] + 1 == first[1] && titles[..first[0]].iter().all(String::is_empty);
    (!is_usual).then(|| {
        first
            .into_iter()
            .chain(later.into_iter().flatten())
            .collect()
    })
}

fn row(content: &str, line: usize) -> Result<Option<Row>, String> {
    let mut cells: Vec<String> = content
        .split('\t')
        .map(cell)
        .skip_while(String::is_empty)
        .collect();
    cells.truncate(
        cells
            .iter()
            .position(|cell| cell.starts_with('#') || cell.starts_with("//"))
            .unwrap_or(cells.len()),
    );
    // Several tabs may line the columns up.
    let has_gap = cells.get(1).is_some_and(String::is_empty);
    cells.retain(|cell| !cell.is_empty());
    let uncommented = |cell: &str| {
        cell.split(" #")
            .flat_map(|rest| rest.split(" //"))
            .next()
            .unwrap_or(cell)
            .trim()
            .to_owned()
    };
    match &cells[..] {
        [] => Ok(None),
        _ if content.contains('\0') => {
            Err("has a zero byte, so this is not UTF-8 text; save the table as UTF-8".into())
        }
        [only] if !content.contains('\t') && only.contains([' ', ',', ';', '|']) => {
            Err("has no tab: separate the columns with tabs, not spaces or commas, and start a comment with `#`".into())
        }
        [wrapper, source, rest @ ..] if !(has_gap && source.contains([' ', '('])) => {
            let source = uncommented(source);
            let signature = rest.first().map(|first| match first.contains('(') {
                true => first.clone(),
                false => format!("{source}({})", rest.join(", ")),
            });
            let is_later_title = |cell: &String| LATER_TITLES.iter().any(|title| title.eq_ignore_ascii_case(cell));
            let has_later_title = rest.first().is_some_and(is_later_title);
            Ok(Some(Row { wrapper: wrapper.clone(), source, signature, has_later_title, line }))
        }
        [wrapper, ..] => Err(format!("has no source name after `{wrapper}`; if it is a title, start it with `#`")),
    }
}

/// A cell without the spaces, byte order marks and quotes around it.
fn cell(text: &str) -> String {
    let trimmed = |text| {
        str::trim_matches(text, |one: char| {
            one.is_whitespace() || matches!(one, '\u{FEFF}' | '\u{200B}')
        })
    };
    let text = trimmed(text);
    match text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    {
        Some(quoted) => trimmed(quoted).replace("\"\"", "\""),
        None => text.to_owned(),
    }
}
