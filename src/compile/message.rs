//! A compiler's errors and warnings, and how they are shown.

use std::fmt::Write;
use std::ops::Range;

use super::includes::Closure;
use super::paths::normalize;
use crate::cache::stored;
use crate::error::{Diagnostic, Severity};

/// How many characters of a source line are shown.
const MAX_SHOWN_COLUMNS: usize = 160;
/// How many steps of a chain of includes are shown.
const MAX_SHOWN_INCLUDERS: usize = 16;

/// A `Diagnostic` as it is cached. It holds no path, so it can be shown in another checkout.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Message {
    pub(super) error: bool,
    pub(super) text: String,
    /// An index into the source's files.
    pub(super) file: usize,
    /// From one. Zero where it is unknown, and likewise for the column and width, which count characters.
    pub(super) line: usize,
    pub(super) column: usize,
    pub(super) width: usize,
    pub(super) notes: Vec<String>,
}

stored! { Message { error, text, file, line, column, width, notes } }

impl From<Message> for Vec<Message> {
    fn from(message: Message) -> Self {
        vec![message]
    }
}

impl Message {
    /// An error about the source as a whole.
    pub(super) fn error(text: impl Into<String>) -> Self {
        Self {
            error: true,
            text: text.into(),
            ..Self::default()
        }
    }

    pub(super) fn warning(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    /// A warning that starts with its code.
    #[cfg(feature = "wgsl")]
    pub(super) fn lint(code: &str, text: &str) -> Self {
        Self::warning(format!("{code}: {text}"))
    }

    /// The code of a lint.
    pub(crate) fn code(&self) -> &str {
        self.text.split(':').next().unwrap_or_default()
    }

    pub(super) fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Marks the bytes `span` of `text`, which is that of this file.
    pub(super) fn at(mut self, file: usize, text: &str, span: Range<usize>) -> Self {
        let before = &text[..text.floor_char_boundary(span.start)];
        self.file = file;
        self.line = 1 + before.matches('\n').count();
        self.column = 1 + before.chars().rev().take_while(|&c| c != '\n').count();
        let marked = text.get(span).unwrap_or_default().chars();
        self.width = marked.take_while(|&c| c != '\n').count();
        self
    }

    pub(super) fn locate(&self, closure: &Closure, variant: Option<String>) -> Diagnostic {
        let files = &closure.files;
        let index = if self.file < files.len() {
            self.file
        } else {
            0
        };
        let line = self
            .line
            .checked_sub(1)
            .and_then(|line| files[index].text.text.lines().nth(line));
        let gutter = " ".repeat(self.line.to_string().len());
        let (mut snippet, mut column) = (String::new(), 0);
        if let Some(line) = line {
            let width;
            (column, width) = self.span_in(line);
            let (shown, marks) = underline(line, column.max(1) - 1, width);
            let _ = writeln!(
                snippet,
                "{gutter} |\n{} | {shown}\n{gutter} | {marks}",
                self.line
            );
        }
        for note in self.notes.iter().cloned().chain(includers(closure, index)) {
            let _ = writeln!(snippet, "{gutter} = note: {note}");
        }
        Diagnostic {
            severity: if self.error {
                Severity::Error
            } else {
                Severity::Warning
            },
            message: variant.map_or_else(
                || self.text.clone(),
                |variant| format!("{}, in variant {variant}", self.text),
            ),
            file: Some(normalize(&files[index].path)),
            line: self.line as u32,
            column: column as u32,
            excerpt: snippet.trim_end().to_owned(),
        }
    }

    /// The column and width to mark: the compiler's, else those of the token that it quotes, else the whole line's.
    fn span_in(&self, line: &str) -> (usize, usize) {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        if self.column > 0 {
            let word = line
                .chars()
                .skip(self.column - 1)
                .take_while(|&c| is_word(c))
                .count();
            return (self.column, if self.width > 0 { self.width } else { word });
        }
        let token = self
            .text
            .strip_prefix('\'')
            .and_then(|rest| rest.split_once('\''))
            .map_or("", |parts| parts.0);
        let stands_alone = |&(at, _): &(usize, &str)| {
            !(token.starts_with(is_word)
                && (line[..at].ends_with(is_word) || line[at + token.len()..].starts_with(is_word)))
        };
        let quoted = line
            .match_indices(token)
            .find(stands_alone)
            .filter(|_| !token.is_empty());
        let (at, marked) = quoted.unwrap_or((line.len() - line.trim_start().len(), line.trim()));
        (line[..at].chars().count() + 1, marked.chars().count())
    }
}

/// The part of `line` around character `start`, and the marks to print under it.
fn underline(line: &str, start: usize, width: usize) -> (String, String) {
    let printable = |c: char| match c {
        '\t' => "    ".to_owned(),
        c if c.is_control() => char::REPLACEMENT_CHARACTER.into(),
        c => c.into(),
    };
    let start = start.min(line.chars().count());
    let skipped = if start < MAX_SHOWN_COLUMNS {
        0
    } else {
        start - MAX_SHOWN_COLUMNS / 2
    };
    let cells: Vec<String> = line
        .chars()
        .skip(skipped)
        .take(MAX_SHOWN_COLUMNS)
        .map(printable)
        .collect();
    let columns = |from: usize, count: usize| {
        cells
            .iter()
            .skip(from)
            .take(count)
            .map(|cell| cell.chars().count())
            .sum()
    };
    let (before, under): (usize, usize) =
        (columns(0, start - skipped), columns(start - skipped, width));
    (
        cells.concat().trim_end().to_owned(),
        " ".repeat(before) + &"^".repeat(under.max(1)),
    )
}

/// The shortest chain of includes that leads from the source to file `index`, innermost first.
fn includers(closure: &Closure, mut index: usize) -> Vec<String> {
    let (files, mut notes) = (&closure.files, Vec::new());
    while index != 0 && notes.len() < MAX_SHOWN_INCLUDERS {
        let Some((from, directive)) = closure.includer(index) else {
            break;
        };
        let line = 1 + files[from]
            .text
            .text
            .bytes()
            .take(directive.span.start)
            .filter(|&byte| byte == b'\n')
            .count();
        notes.push(format!(
            "included from {}:{line}",
            normalize(&files[from].path).display()
        ));
        index = from;
    }
    notes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quoted_token_is_marked() {
        let line = "\tfloat color = col;";
        let (column, width) = Message::error("'col' : undeclared identifier").span_in(line);
        assert_eq!(
            underline(line, column - 1, width),
            (
                "    float color = col;".into(),
                format!("{}^^^", " ".repeat(18))
            )
        );
        assert_eq!(Message::error("'' : syntax error").span_in(line), (2, 18));
    }

    #[test]
    fn long_lines_are_cut_around_the_mark() {
        let (shown, marks) = underline(
            &format!("{}x{}", "é".repeat(5000), "b".repeat(5000)),
            5000,
            1,
        );
        assert_eq!(shown.chars().position(|c| c == 'x'), marks.find('^'));
        assert_eq!(shown.chars().count(), MAX_SHOWN_COLUMNS);
    }
}
