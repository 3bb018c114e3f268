//! The linked WGSL as it ships: without what no entry point needs, and minified on request.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use naga::Module;

use super::outline::{Outline, Role};
use crate::compile::tokens::{Kind, Token};

/// For each item, whether it ships. The module has the entry points that were chosen.
pub(super) fn needed(outline: &Outline, module: &Module, drop_unused_bindings: bool) -> Vec<bool> {
    let entry_points: HashSet<&str> = module.entry_points.iter().map(|it| &*it.name).collect();
    outline.reachable(|item| {
        item.is_directive()
            // A pipeline that sets an override which is not there is refused.
            || item.keyword == "override"
            || entry_points.contains(item.name)
            || !drop_unused_bindings && outline.is_binding(item)
    })
}

pub(super) fn blank_unused(outline: &Outline, kept: &[bool]) -> String {
    let unused = outline.items.iter().zip(kept).filter(|it| !it.1);
    let blanks = unused
        .map(|it| outline.span(it.0))
        .map(|span| (span.clone(), " ".repeat(span.len())));
    replace(outline.text, blanks)
}

/// The text with each span replaced. The spans are in order.
pub(super) fn replace(
    text: &str,
    edits: impl IntoIterator<Item = (Range<usize>, impl AsRef<str>)>,
) -> String {
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for (span, new) in edits {
        result += &text[copied..span.start];
        result += new.as_ref();
        copied = span.end;
    }
    result + &text[copied..]
}

/// The tokens of each argument in the parentheses that open at `open`. A comma in a template list would part one too.
pub(super) fn arguments(tokens: &[Token], open: usize) -> Vec<Range<usize>> {
    let (mut found, mut start, mut depth) = (Vec::new(), open + 1, 0usize);
    for (at, token) in tokens.iter().enumerate().skip(open + 1) {
        match (token.text, depth) {
            ("," | ")", 0) => {
                found.extend((start < at).then_some(start..at));
                start = at + 1;
                if token.text == ")" {
                    break;
                }
            }
            ("(", _) => depth += 1,
            (")", _) => depth -= 1,
            _ => {}
        }
    }
    found
}

/// Leaves out the unused items, each with the comments above it. `edits` lie within items that are kept.
pub(super) fn prune(outline: &Outline, kept: &[bool], edits: &[(Range<usize>, String)]) -> String {
    let (text, mut cuts, mut start) = (outline.text, edits.to_vec(), 0);
    for (item, is_kept) in outline.items.iter().zip(kept) {
        // An item's last line is its own too, unless something else starts there.
        let mut end = outline.span(item).end;
        let line = text[end..].split_inclusive('\n').next().unwrap_or_default();
        let next = outline
            .tokens
            .get(item.tokens.end)
            .map_or(text.len(), |token| token.start);
        if end + line.len() <= next && !line.contains("/*") {
            end += line.len();
        }
        cuts.extend((!is_kept).then(|| (start..end, String::new())));
        start = end;
    }
    cuts.sort_by_key(|cut| cut.0.start);
    replace(text, cuts).trim().to_owned() + "\n"
}

/// Removes comments and spaces, and shortens every name but those of members, entry points, bindings and overrides.
pub(super) fn minify(text: &str) -> String {
    let outline = Outline::of(text);
    let is_free: Vec<bool> = outline
        .items
        .iter()
        .map(|it| !outline.is_interface(it))
        .collect();
    let may_rename = |role: Role| match role {
        Role::Global(item) => is_free[item],
        role => role == Role::Local,
    };
    // Each name gets one new name, which nothing else has, so shadowing stays as it is.
    let (mut counts, mut taken) = (HashMap::new(), HashSet::new());
    for (token, &role) in outline.tokens.iter().zip(&outline.roles) {
        if may_rename(role) {
            *counts.entry(token.text).or_insert(0usize) += 1;
        } else if role != Role::Other {
            taken.insert(token.text);
        }
    }
    let mut names: Vec<&str> = counts.keys().copied().collect();
    names.sort_by_key(|name| (Reverse(counts[name]), *name));
    let short = (0..)
        .map(short_name)
        .filter(|name| !taken.contains(name.as_str()));
    let renamed: HashMap<&str, String> = names.into_iter().zip(short).collect();

    let mut result = String::new();
    for (at, token) in outline.tokens.iter().enumerate() {
        if at > 0 && needs_space(&outline.tokens[at - 1], token) {
            result.push(' ');
        }
        result += if may_rename(outline.roles[at]) {
            &renamed[token.text]
        } else {
            token.text
        };
    }
    result + "\n"
}

/// One letter, and then a letter with capitals after it, as no keyword or predeclared name has.
fn short_name(number: usize) -> String {
    const LETTERS: &[u8; 52] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let (mut name, mut rest) = (String::from(LETTERS[number % 52] as char), number / 52);
    while rest > 0 {
        name.push(LETTERS[26 + (rest - 1) % 26] as char);
        rest = (rest - 1) / 26;
    }
    // `NULL` is reserved.
    if name == "NULL" { name + "0" } else { name }
}

/// Whether two tokens would read as one with nothing between them.
fn needs_space(left: &Token, right: &Token) -> bool {
    if left.end() == right.start {
        return false;
    }
    match (left.kind, right.kind) {
        (Kind::Symbol, Kind::Symbol) => {
            let (left, right) = (left.text, right.text);
            right == "=" && "+-*/%&|^<>=!".contains(left)
                || left == right && "+-&|<>/".contains(left)
                || matches!((left, right), ("/", "*") | ("*", "/") | ("-", ">"))
        }
        (Kind::Number, Kind::Symbol) => right.text == ".",
        (left, right) => left != Kind::Symbol && right != Kind::Symbol,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn minifying_keeps_operators_and_scopes_apart() {
        let text = "override a = 1; // note\nfn length(first: ptr<function, i32>) -> i32 {\n\
                    let min = min(a - -1, 2 / *first); let v: vec2<i32> = vec2(min); return v.x; }";
        let expected = "override a=1;fn e(b:ptr<function,i32>)->i32{let c=min(a- -1,2/ *b);\
                        let d:vec2<i32> =vec2(c);return d.x;}\n";
        assert_eq!(minify(text), expected);
    }
}
