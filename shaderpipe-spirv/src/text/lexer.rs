//! Text to tokens, and errors that point at one.

use crate::error::{Diagnostic, Error, ErrorKind, Result};

/// The most characters of a line that an error quotes on each side of the fault.
const QUOTED: usize = 80;

/// A word, an `=`, or a string with its quotes. It is empty at the end of the text.
#[derive(Clone, Copy, Default)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    /// Its byte offset.
    pub at: usize,
}

impl Token<'_> {
    /// The token as an error shows it.
    pub fn shown(&self) -> String {
        let start: String = self.text.chars().take(QUOTED).map(printable).collect();
        format!("`{start}`")
    }

    /// The bytes that a string stands for. A backslash makes the next character an ordinary one.
    pub fn unquoted(&self) -> Option<Vec<u8>> {
        let mut bytes = self.text.strip_prefix('"')?.strip_suffix('"')?.bytes();
        let mut plain = Vec::with_capacity(self.text.len());
        while let Some(byte) = bytes.next() {
            plain.push(if byte == b'\\' { bytes.next()? } else { byte });
        }
        Some(plain)
    }
}

/// Looks two tokens ahead, which is what it takes to see where an instruction ends.
pub(super) struct Lexer<'a> {
    text: &'a str,
    at: usize,
    pub first: Token<'a>,
    second: Token<'a>,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        let mut lexer = Self {
            text,
            at: 0,
            first: Token::default(),
            second: Token::default(),
        };
        lexer.take()?;
        lexer.take()?;
        Ok(lexer)
    }

    pub fn take(&mut self) -> Result<Token<'a>> {
        let (taken, third) = (self.first, self.scan()?);
        (self.first, self.second) = (self.second, third);
        Ok(taken)
    }

    /// Whether the next tokens are a result and `=`.
    pub fn at_result(&self) -> bool {
        self.second.text == "="
    }

    /// Whether the current instruction has no more operands.
    pub fn at_boundary(&self) -> bool {
        matches!(
            self.first.text.as_bytes(),
            [] | [b'O', b'p', b'A'..=b'Z', ..]
        ) || self.at_result()
    }

    fn scan(&mut self) -> Result<Token<'a>> {
        let bytes = self.text.as_bytes();
        let mut at = self.at;
        let mut in_comment = false;
        while at < bytes.len() {
            match bytes[at] {
                b'\n' | b'\r' => in_comment = false,
                b';' => in_comment = true,
                b' ' | b'\t' | 0x0C => {}
                _ if in_comment => {}
                _ => break,
            }
            at += 1;
        }
        let start = at;
        match bytes.get(start) {
            Some(b'=') => at += 1,
            Some(b'"') => {
                at += 1;
                while at < bytes.len() && bytes[at] != b'"' {
                    at += if bytes[at] == b'\\' { 2 } else { 1 };
                }
                if at >= bytes.len() {
                    return Err(self.error(start, "this string has no closing quote"));
                }
                at += 1;
            }
            _ => {
                while at < bytes.len()
                    && !matches!(bytes[at], b' ' | b'\t' | 0x0C | b'\n' | b'\r' | b';' | b'=')
                {
                    at += 1;
                }
            }
        }
        self.at = at;
        Ok(Token {
            text: &self.text[start..at],
            at: start,
        })
    }

    /// An error that gives the line and column of byte `at`, and quotes the line.
    #[cold]
    pub fn error(&self, at: usize, message: &str) -> Error {
        let (before, after) = self.text.split_at(at);
        let line = 1 + before.matches('\n').count();
        let before = &before[before.rfind('\n').map_or(0, |feed| feed + 1)..];
        let column = 1 + before.chars().count();
        let before: String = before
            .chars()
            .skip(column.saturating_sub(QUOTED))
            .map(printable)
            .collect();
        let after: String = after
            .lines()
            .next()
            .unwrap_or("")
            .chars()
            .take(QUOTED)
            .map(printable)
            .collect();
        let (gutter, indent) = (
            " ".repeat(line.to_string().len()),
            " ".repeat(before.chars().count()),
        );
        let excerpt = format!("{line} | {before}{after}\n{gutter} | {indent}^");
        let fault = Diagnostic::error(message).at(line as u32, column as u32);
        Error::of(ErrorKind::Malformed, Diagnostic { excerpt, ..fault })
    }
}

fn printable(character: char) -> char {
    if character.is_control() {
        ' '
    } else {
        character
    }
}
