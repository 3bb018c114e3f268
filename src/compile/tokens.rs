//! Splits WGSL into tokens. Each operator's characters are tokens of their own.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// An identifier or a keyword.
    Word,
    Number,
    /// Text in quotes, as in `#include "a"`.
    Quoted,
    Symbol,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn span(&self) -> Range<usize> {
        self.start..self.end()
    }
}

/// The text of the token at `at`, or nothing past either end.
pub(super) fn text_at<'a>(tokens: &[Token<'a>], at: usize) -> &'a str {
    if at < tokens.len() {
        tokens[at].text
    } else {
        ""
    }
}

/// The bytes of the character at `at`, if it is one of the line breaks that WGSL has beyond ASCII.
fn wide_line_break(bytes: &[u8], at: usize) -> usize {
    match bytes[at..] {
        [0xC2, 0x85, ..] => 2,
        [0xE2, 0x80, 0xA8 | 0xA9, ..] => 3,
        _ => 0,
    }
}

fn wide_space(bytes: &[u8], at: usize) -> usize {
    match bytes[at..] {
        [0xE2, 0x80, 0x8E | 0x8F, ..] => 3,
        _ => wide_line_break(bytes, at),
    }
}

pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let (bytes, end) = (text.as_bytes(), text.len());
    let (mut found, mut at) = (Vec::with_capacity(end / 4), 0);
    while at < end {
        let (start, next) = (at, if at + 1 < end { bytes[at + 1] } else { 0 });
        at += 1;
        let kind = match (bytes[start], next) {
            (b' ' | b'\t'..=b'\r', _) => continue,
            (b'/', b'/') => {
                while at < end && !matches!(bytes[at], b'\n'..=b'\r') {
                    if bytes[at] >= 0x80 && wide_line_break(bytes, at) > 0 {
                        break;
                    }
                    at += 1;
                }
                continue;
            }
            (b'/', b'*') => {
                at = end_of_comment(bytes, at + 1);
                continue;
            }
            (b'0'..=b'9', _) | (b'.', b'0'..=b'9') => {
                let exponent = if next | 0x20 == b'x' { b'p' } else { b'e' };
                while at < end {
                    match bytes[at] {
                        b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'.' => at += 1,
                        b'+' | b'-' if bytes[at - 1] | 0x20 == exponent => at += 1,
                        _ => break,
                    }
                }
                Kind::Number
            }
            (0x80.., _) if wide_space(bytes, start) > 0 => {
                at = start + wide_space(bytes, start);
                continue;
            }
            (b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.., _) => {
                while at < end {
                    match bytes[at] {
                        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => at += 1,
                        0x80.. if wide_space(bytes, at) == 0 => at += 1,
                        _ => break,
                    }
                }
                Kind::Word
            }
            (b'"', _) => {
                while at < end && bytes[at] != b'"' && bytes[at] != b'\n' {
                    at += 1;
                }
                at += (at < end && bytes[at] == b'"') as usize;
                Kind::Quoted
            }
            _ => Kind::Symbol,
        };
        let text = &text[start..at];
        found.push(Token { kind, text, start });
    }
    found
}

/// Block comments nest.
fn end_of_comment(bytes: &[u8], mut at: usize) -> usize {
    let mut depth = 1;
    while at + 1 < bytes.len() {
        match (bytes[at], bytes[at + 1]) {
            (b'*', b'/') if depth == 1 => return at + 2,
            (b'*', b'/') => (depth, at) = (depth - 1, at + 2),
            (b'/', b'*') => (depth, at) = (depth + 1, at + 2),
            _ => at += 1,
        }
    }
    bytes.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_comments_and_wide_characters() {
        let text = "é1=1e-3-0xe-.5f/* /* */ x */0x1p+2// y\u{2028}v.x\u{200e}\"a//b\"";
        let found: Vec<&str> = tokens(text).iter().map(|token| token.text).collect();
        let expected = "é1 = 1e-3 - 0xe - .5f 0x1p+2 v . x \"a//b\"";
        assert_eq!(found.join(" "), expected);
        for end in (0..text.len()).filter(|&end| text.is_char_boundary(end)) {
            assert!(tokens(&text[..end]).iter().all(|it| it.end() <= end));
        }
    }
}
