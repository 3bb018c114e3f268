//! Rust identifiers from any text. They are ASCII, so no lint on confusable scripts applies.

use std::collections::HashMap;

/// The keywords of every edition, reserved ones included. Sorted.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "crate", "do", "dyn", "else",
    "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let", "loop", "macro", "match",
    "mod", "move", "mut", "override", "priv", "pub", "ref", "return", "self", "static", "struct", "super", "trait",
    "true", "try", "type", "typeof", "unsafe", "unsized", "use", "virtual", "where", "while", "yield",
];

/// The lower-case words of a name in any style. A letter outside ASCII is a word of its own, as in `u00e9`.
fn words(name: &str) -> Vec<String> {
    let characters: Vec<char> = name.chars().collect();
    let mut words = vec![String::new()];
    for (at, &character) in characters.iter().enumerate() {
        let before = if at == 0 { ' ' } else { characters[at - 1] };
        let before_lower = characters.get(at + 1).is_some_and(char::is_ascii_lowercase);
        // The `s` of `UVs` starts no word.
        let is_plural = characters.get(at + 1) == Some(&'s')
            && !characters.get(at + 2).is_some_and(char::is_ascii_lowercase);
        let starts_word = character.is_ascii_uppercase()
            && (before.is_ascii_lowercase() || (before_lower && !is_plural));
        if starts_word || !character.is_ascii_alphanumeric() {
            words.push(String::new());
        }
        if !character.is_ascii() {
            words.extend([format!("u{:04x}", u32::from(character)), String::new()]);
        } else if let Some(word) = words
            .last_mut()
            .filter(|_| character.is_ascii_alphanumeric())
        {
            word.push(character.to_ascii_lowercase());
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

fn words_or(name: &str, fallback: &str) -> Vec<String> {
    Some(words(name))
        .filter(|words| !words.is_empty())
        .unwrap_or_else(|| words(fallback))
}

fn starts_with_digit(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_digit())
}

/// A name for a module or a field. It starts with `_` only before a digit, which leaves such names to us.
pub(super) fn snake(name: &str, fallback: &str) -> String {
    match words_or(name, fallback).join("_") {
        name if name.bytes().all(|byte| byte.is_ascii_digit()) => format!("n{name}"),
        name if starts_with_digit(&name) => format!("_{name}"),
        name if KEYWORDS.binary_search(&&*name).is_ok() => format!("{name}_"),
        name => name,
    }
}

/// A name for a constant.
pub(super) fn screaming(name: &str, fallback: &str) -> String {
    snake(name, fallback)
        .trim_end_matches('_')
        .to_ascii_uppercase()
}

/// A name for a type or an enum's variant.
pub(super) fn camel(name: &str, fallback: &str) -> String {
    let mut joined = String::new();
    for word in words_or(name, fallback) {
        if starts_with_digit(&word) && joined.ends_with(|last: char| last.is_ascii_digit()) {
            joined.push('_');
        }
        joined += &word[..1].to_ascii_uppercase();
        joined += &word[1..];
    }
    if starts_with_digit(&joined) || joined == "Self" {
        format!("V{joined}")
    } else {
        joined
    }
}

/// The names taken in one scope.
#[derive(Clone, Default)]
pub(super) struct Scope {
    /// Each name with the last suffix tried for it.
    taken: HashMap<String, u32>,
}

impl Scope {
    /// `wanted`, with a number after it if it is taken.
    pub fn claim(&mut self, wanted: String) -> String {
        let mut name = wanted.clone();
        while self.taken.contains_key(&name) {
            let suffix = self.taken.entry(wanted.clone()).or_default();
            *suffix += 1;
            let joint = if wanted.ends_with(|last: char| last.is_ascii_digit()) {
                "_"
            } else {
                ""
            };
            name = format!("{wanted}{joint}{suffix}");
        }
        self.taken.insert(name.clone(), 1);
        name
    }
}
