//! One WGSL text made of several files, and the way back from a place in it to the user's own line.

use std::collections::HashMap;
use std::ops::Range;

use naga::Span;

use super::outline::Outline;
use crate::compile::Message;
use crate::compile::includes::Closure;
use crate::compile::tokens::{Kind, Token, text_at, tokens};

/// How many tokens on each side are compared to find a token again.
const MAX_CONTEXT: usize = 64;

pub(super) struct Linked<'a> {
    pub text: String,
    pub closure: &'a Closure,
    /// In the order of the text.
    pub parts: Vec<Part>,
    /// Whether the parts were printed anew, and not copied.
    pub is_reprinted: bool,
    /// The names that had to change, each with the one that the user wrote.
    pub written_names: HashMap<String, String>,
}

/// The text from `start` to the next part comes from these bytes of this file.
pub(super) struct Part {
    pub start: usize,
    pub file: usize,
    pub span: Range<usize>,
}

impl Linked<'_> {
    pub fn written_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.written_names.get(name).map_or(name, String::as_str)
    }

    fn part_at(&self, offset: usize) -> Option<usize> {
        self.parts
            .partition_point(|part| part.start <= offset)
            .checked_sub(1)
    }

    /// The file that the text at `offset` comes from.
    pub fn file_at(&self, offset: usize) -> usize {
        self.part_at(offset).map_or(0, |at| self.parts[at].file)
    }

    /// Puts a message about the linked text in the user's files.
    pub fn place(&self, message: Message, span: Span) -> Message {
        match span.to_range().and_then(|span| self.origin(span)) {
            Some((file, span)) => message.at(file, &self.closure.files[file].text.text, span),
            None => message,
        }
    }

    /// A remark on a second place.
    pub fn note(&self, span: Span, label: &str) -> Option<String> {
        let placed = Some(self.place(Message::default(), span)).filter(|it| it.line > 0)?;
        let file = self.closure.files[placed.file].path.display();
        Some(format!("{file}:{}: {label}", placed.line))
    }

    /// The span of the declaration, the member or the parameter with this name.
    pub fn span_of(&self, name: &str) -> Option<Span> {
        let outline = Outline::of(&self.text);
        let global = outline
            .items
            .iter()
            .find(|item| item.name == name)
            .map(|item| item.name_at);
        let member = || {
            (0..outline.tokens.len()).find(|&at| {
                outline.tokens[at].text == name && text_at(&outline.tokens, at + 1) == ":"
            })
        };
        Some(outline.tokens[global.or_else(member)?].span().into())
    }

    fn origin(&self, span: Range<usize>) -> Option<(usize, Range<usize>)> {
        let at = self.part_at(span.start)?;
        let part = &self.parts[at];
        if !self.is_reprinted {
            let moved = |offset: usize| part.span.end.min(part.span.start + offset - part.start);
            return Some((
                part.file,
                moved(span.start)..moved(span.end.max(span.start)),
            ));
        }
        let (printed, written) = self.tokens_of(at);
        let find_again = |offset: usize| {
            let own = printed.partition_point(|token| part.start + token.end() <= offset);
            self.counterpart(&printed, own, &written, false)
        };
        let Some(first) = find_again(span.start) else {
            return Some((part.file, part.span.clone()));
        };
        let last = find_again(span.end.saturating_sub(1)).filter(|last| last.start >= first.start);
        let end = last.unwrap_or(first).end();
        Some((
            part.file,
            part.span.start + first.start..part.span.start + end,
        ))
    }

    /// The file and the offset there of each of many offsets.
    pub fn origins(&self, offsets: &[usize]) -> Vec<(usize, usize)> {
        let mut tokens = vec![None; self.parts.len()];
        let origin = |&offset: &usize| {
            let at = self.part_at(offset)?;
            let part = &self.parts[at];
            let mut inside = offset - part.start;
            if self.is_reprinted {
                let (printed, written) = tokens[at].get_or_insert_with(|| self.tokens_of(at));
                let own = printed.partition_point(|token| token.end() <= inside);
                let find = |must_match| self.counterpart(printed, own, written, must_match);
                inside = find(true).or_else(|| find(false)).map_or(0, |it| it.start);
            }
            Some((part.file, part.span.end.min(part.span.start + inside)))
        };
        offsets
            .iter()
            .map(origin)
            .map(Option::unwrap_or_default)
            .collect()
    }

    /// A part as it was printed, and as it was written.
    fn tokens_of(&self, at: usize) -> (Vec<Token<'_>>, Vec<Token<'_>>) {
        let (part, next) = (&self.parts[at], self.parts.get(at + 1));
        let printed = &self.text[part.start..next.map_or(self.text.len(), |it| it.start)];
        let written = self.closure.files[part.file]
            .text
            .text
            .get(part.span.clone());
        (comparable(printed), comparable(written.unwrap_or_default()))
    }

    /// The written token that has the most neighbours in common with a printed one. The branches that `@if` left out
    /// and the other names that an import gave keep the two from matching one for one. `must_match` passes over
    /// all other words, which is much quicker.
    fn counterpart<'a>(
        &self,
        printed: &[Token],
        own: usize,
        written: &[Token<'a>],
        must_match: bool,
    ) -> Option<Token<'a>> {
        let is_same = |(new, old): (&Token, &Token)| {
            (new.kind, old.kind) == (Kind::Number, Kind::Number)
                || self.written_name(new.text) == old.text
        };
        let token = printed.get(own)?;
        let score = |&at: &usize| {
            let before = printed[..own].iter().rev().zip(written[..at].iter().rev());
            let after = printed[own + 1..].iter().zip(&written[at + 1..]);
            let run = before
                .take(MAX_CONTEXT)
                .take_while(|&pair| is_same(pair))
                .count()
                + after
                    .take(MAX_CONTEXT)
                    .take_while(|&pair| is_same(pair))
                    .count();
            let distance = (at * printed.len()).abs_diff(own * written.len());
            let weight = if is_same((token, &written[at])) {
                MAX_CONTEXT / 8
            } else {
                0
            };
            (run + weight, std::cmp::Reverse(distance))
        };
        let name = self.written_name(token.text);
        let candidates = (0..written.len()).filter(|&at| match must_match {
            true => written[at].text == name,
            false => written[at].kind == token.kind,
        });
        candidates.max_by_key(score).map(|at| written[at])
    }
}

/// The tokens that printing leaves alone: all but commas and the modules in paths.
fn comparable(text: &str) -> Vec<Token<'_>> {
    let all = tokens(text);
    let is_separator =
        |at: usize| text_at(&all, at) == ":" && text_at(&all, at.wrapping_add(1)) == ":";
    let is_in_path =
        |at: usize| is_separator(at + 1) || is_separator(at) || is_separator(at.wrapping_sub(1));
    let kept = (0..all.len()).filter(|&at| all[at].text != "," && !is_in_path(at));
    kept.map(|at| all[at]).collect()
}
