//! `@if(NAME) { ... }`, which puts several declarations or statements under one condition and opens no scope.
//!
//! The release of the `wesl` crate that our Rust version allows predates it. So in a file that has such a block, the
//! conditions are decided here.

use std::ops::Range;

use crate::compile::tokens::{Kind, Token, text_at, tokens};

/// How deep a condition's parentheses may nest.
const MAX_DEPTH: usize = 64;

/// The edits that replace each block with its content, or with nothing. None if there is no block, or if a condition
/// is malformed, which the crate then reports.
pub(super) fn flatten(
    text: &str,
    is_on: &dyn Fn(&str) -> bool,
) -> Option<Vec<(Range<usize>, String)>> {
    let tokens = tokens(text);
    let (mut edits, mut has_block, mut at) = (Vec::new(), false, 0);
    // For each open bracket: whether it is a block to dissolve, and whether the last chain in it has taken a branch.
    let mut levels: Vec<(bool, Option<bool>)> = vec![(false, None)];
    while let Some(token) = tokens.get(at) {
        at += 1;
        match (token.text, text_at(&tokens, at)) {
            ("{" | "(", _) => levels.push((false, None)),
            ("}" | ")", _) => edits.extend(levels.pop()?.0.then(|| (token.span(), " ".into()))),
            ("@", word @ ("if" | "elif" | "else")) => {
                let mut condition = Condition {
                    tokens: &tokens,
                    at: at + 1,
                    is_on,
                };
                let is_met = word == "else" || condition.operand(0)?;
                let chain = &mut levels.last_mut()?.1;
                let is_decided = word != "if" && (*chain)?;
                let is_taken = is_met && !is_decided;
                *chain = (word != "else").then_some(is_decided || is_met);
                at = condition.at;
                let is_block = text_at(&tokens, at) == "{";
                has_block |= is_block;
                let new = match (is_block, is_taken) {
                    (false, _) => format!("@if({is_taken}) "),
                    (true, true) => {
                        levels.push((true, None));
                        at += 1;
                        " ".into()
                    }
                    (true, false) => {
                        at = after_block(&tokens, at)?;
                        " ".into()
                    }
                };
                edits.push((token.start..tokens[at - 1].end(), new));
            }
            _ => {}
        }
    }
    has_block.then_some(edits)
}

fn after_block(tokens: &[Token], open: usize) -> Option<usize> {
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += i64::from(token.text == "{") - i64::from(token.text == "}");
        depth == 0
    };
    Some(open + tokens[open..].iter().position(closes)? + 1)
}

struct Condition<'a> {
    tokens: &'a [Token<'a>],
    at: usize,
    is_on: &'a dyn Fn(&str) -> bool,
}

impl Condition<'_> {
    fn eat(&mut self, symbols: &[&str]) -> bool {
        let is_next = symbols
            .iter()
            .zip(self.at..)
            .all(|(symbol, at)| text_at(self.tokens, at) == *symbol);
        self.at += if is_next { symbols.len() } else { 0 };
        is_next
    }

    fn operand(&mut self, depth: usize) -> Option<bool> {
        if depth > MAX_DEPTH {
            return None;
        } else if self.eat(&["!"]) {
            return Some(!self.operand(depth + 1)?);
        } else if self.eat(&["("]) {
            let (mut any, mut all) = (false, self.operand(depth + 1)?);
            while !self.eat(&[")"]) && !self.eat(&[",", ")"]) {
                if self.eat(&["|", "|"]) {
                    (any, all) = (any || all, true);
                } else if !self.eat(&["&", "&"]) {
                    return None;
                }
                all &= self.operand(depth + 1)?;
            }
            return Some(any || all);
        }
        let word = self
            .tokens
            .get(self.at)
            .filter(|token| token.kind == Kind::Word)?
            .text;
        self.at += 1;
        Some(word == "true" || word != "false" && (self.is_on)(word))
    }
}

#[cfg(test)]
mod tests {
    use super::super::text::replace;
    use super::*;

    #[test]
    fn a_chain_may_mix_blocks_and_single_statements() {
        let text = "@if(B) a; @elif(!B && (B || A)) { b; @if(B) { c; } @else d; } @elif(A) { e; } @else f; @if(A) {g;}";
        let edited = replace(text, flatten(text, &|name| name == "A").unwrap());
        let words: Vec<&str> = edited.split_whitespace().collect();
        assert_eq!(
            words.join(" "),
            "@if(false) a; b; @if(true) d; @if(false) f; g;"
        );
        for end in 0..text.len() {
            let edits = flatten(&text[..end], &|_| true).unwrap_or_default();
            assert!(
                edits
                    .windows(2)
                    .all(|pair| pair[0].0.end <= pair[1].0.start)
            );
        }
    }
}
