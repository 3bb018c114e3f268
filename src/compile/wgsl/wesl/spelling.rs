//! Keeps the crate from changing what an expression means as it parses and prints it.
//!
//! It reads the exponent of `0x1p4` as a power of 16, refuses `0x1p4f`, and rounds the largest `f32` up to a number that
//! is out of range. So each number but the plainest goes through it disguised as a name. It also prints `- -x` as `--x`.

use std::ops::Range;

use crate::compile::tokens::{Kind, text_at, tokens};
use crate::compile::wgsl::text;

/// In parentheses, since a `<` after a bare name may start a template list.
const START: &str = "(number__";
/// The characters of a number that a name cannot have, and those that stand for them.
const SIGNS: [(&str, &str); 3] = [(".", "_dot"), ("+", "_plus"), ("-", "_minus")];
/// An `f32` keeps six digits and a point.
const LONGEST_PLAIN: usize = 7;

/// The edits that disguise a text's numbers.
pub(super) fn disguises(text: &str) -> Vec<(Range<usize>, String)> {
    let mut edits = Vec::new();
    for token in tokens(text) {
        if matches!(token.kind, Kind::Number) && !is_plain(token.text) {
            let spell = |name: String, (sign, word): &(&str, &str)| name.replace(sign, word);
            let name = SIGNS.iter().fold(token.text.to_owned(), spell);
            edits.push((token.span(), format!("{START}{name})")));
        }
    }
    edits
}

fn is_plain(number: &str) -> bool {
    let digits = number.strip_suffix(['u', 'i', 'f']).unwrap_or(number);
    digits.len() <= LONGEST_PLAIN && digits.bytes().all(|it| matches!(it, b'0'..=b'9' | b'.'))
}

/// What the crate printed, as it was meant.
pub(super) fn restore(printed: &str) -> String {
    let mut pieces = printed.split(START);
    let mut restored = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once(')').unwrap_or((piece, ""));
        let spell = |number: String, (sign, word): &(&str, &str)| number.replace(word, sign);
        restored += &SIGNS.iter().fold(name.to_owned(), spell);
        restored += rest;
    }
    if !restored.contains("--") {
        return restored;
    }
    // A decrement ends a statement, or the header of a `for`.
    let tokens = tokens(&restored);
    let negations = tokens.iter().enumerate().filter(|(at, token)| {
        restored[token.start..].starts_with("--") && !matches!(text_at(&tokens, at + 2), ";" | ")")
    });
    text::replace(
        &restored,
        negations.map(|(_, it)| (it.end()..it.end(), " ")),
    )
}
