//! The declarations of a WGSL text, and what each name in it refers to.
//!
//! It works on tokens, so that text can be cut and renamed while the rest stays as it is written. The text need not be
//! valid, but only for valid text is the outline right.

use std::collections::HashMap;
use std::ops::Range;

use crate::compile::tokens::{Kind, Token, text_at, tokens};

/// Attributes whose arguments are words of the language, whatever the user declares.
const CONTEXT_ATTRIBUTES: [&str; 4] = ["builtin", "interpolate", "diagnostic", "early_depth_test"];

/// A directive or a declaration at module scope.
pub(super) struct Item<'a> {
    /// As in `fn`, `var` or `enable`.
    pub keyword: &'a str,
    pub keyword_at: usize,
    /// Empty if it declares nothing.
    pub name: &'a str,
    pub name_at: usize,
    /// With its attributes.
    pub tokens: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Punctuation, a number, a member, or the name of an attribute.
    Other,
    /// A keyword, or a name that the text does not declare.
    Predeclared,
    /// A parameter or a declaration in a function.
    Local,
    /// The item at this index.
    Global(usize),
}

pub(super) struct Outline<'a> {
    pub text: &'a str,
    pub tokens: Vec<Token<'a>>,
    pub items: Vec<Item<'a>>,
    /// For each token.
    pub roles: Vec<Role>,
}

impl<'a> Outline<'a> {
    pub fn of(text: &'a str) -> Self {
        let tokens = tokens(text);
        let items = split(&tokens);
        let globals = items
            .iter()
            .zip(0..)
            .map(|(item, index)| (item.name, index));
        let globals: HashMap<&str, usize> = globals.collect();
        let mut roles = vec![Role::Other; tokens.len()];
        for item in items.iter().filter(|item| !item.is_directive()) {
            resolve(&tokens, item, &globals, &mut roles);
        }
        Self {
            text,
            tokens,
            items,
            roles,
        }
    }

    pub fn span(&self, item: &Item) -> Range<usize> {
        self.tokens[item.tokens.start].start..self.tokens[item.tokens.end - 1].end()
    }

    pub fn has_attribute(&self, item: &Item, names: &[&str]) -> bool {
        let mut before = self.tokens[item.tokens.start..item.keyword_at].windows(2);
        before.any(|pair| pair[0].text == "@" && names.contains(&pair[1].text))
    }

    pub fn is_entry_point(&self, item: &Item) -> bool {
        self.has_attribute(item, &crate::compile::imports::STAGES)
    }

    pub fn is_binding(&self, item: &Item) -> bool {
        self.has_attribute(item, &["binding"])
            || item.keyword == "var" && {
                matches!(
                    text_at(&self.tokens, item.keyword_at + 2),
                    "immediate" | "push_constant"
                )
            }
    }

    /// Whether a pipeline or a bind group knows it by its name.
    pub fn is_interface(&self, item: &Item) -> bool {
        item.keyword == "override" || self.is_binding(item) || self.is_entry_point(item)
    }

    /// The items that this one mentions, itself among them.
    pub fn uses(&self, item: &Item) -> impl Iterator<Item = usize> {
        self.roles[item.tokens.clone()]
            .iter()
            .filter_map(|role| match role {
                Role::Global(index) => Some(*index),
                _ => None,
            })
    }

    /// For each item, whether it is a root or one that a root needs.
    pub fn reachable(&self, is_root: impl Fn(&Item) -> bool) -> Vec<bool> {
        let mut is_reached: Vec<bool> = self.items.iter().map(is_root).collect();
        let mut waiting: Vec<usize> = (0..self.items.len()).filter(|&at| is_reached[at]).collect();
        while let Some(next) = waiting.pop() {
            let uses = self.uses(&self.items[next]);
            waiting.extend(uses.filter(|&used| !std::mem::replace(&mut is_reached[used], true)));
        }
        is_reached
    }
}

impl Item<'_> {
    pub fn is_directive(&self) -> bool {
        matches!(self.keyword, "enable" | "requires" | "diagnostic")
    }
}

/// An item ends with a semicolon, or with the brace that closes its body.
fn split<'a>(tokens: &[Token<'a>]) -> Vec<Item<'a>> {
    let (mut items, mut start, mut keyword, mut depth) = (Vec::new(), 0, None, 0usize);
    for (at, token) in tokens.iter().enumerate() {
        let first = token.text.as_bytes()[0];
        match first {
            b'{' | b'(' => depth += 1,
            b'}' | b')' => depth = depth.saturating_sub(1),
            _ if keyword.is_none() && depth == 0 && token.kind == Kind::Word => {
                keyword = Some(at).filter(|_| text_at(tokens, at.wrapping_sub(1)) != "@");
            }
            _ => {}
        }
        if depth > 0 || !matches!(first, b';' | b'}') {
            continue;
        }
        match (keyword.take(), items.last_mut()) {
            (Some(keyword_at), _) => {
                let keyword = tokens[keyword_at].text;
                let declares = matches!(
                    keyword,
                    "fn" | "struct" | "alias" | "var" | "const" | "override"
                );
                let name_at = name_after(tokens, keyword_at).min(at);
                items.push(Item {
                    keyword,
                    keyword_at,
                    name: if declares { tokens[name_at].text } else { "" },
                    name_at,
                    tokens: start..at + 1,
                });
            }
            // A spare semicolon.
            (None, Some(Item { tokens, .. })) => tokens.end = at + 1,
            (None, None) => {}
        }
        start = at + 1;
    }
    items
}

/// Where the name is in `var<a, b> name` and its like.
fn name_after(tokens: &[Token], keyword: usize) -> usize {
    if text_at(tokens, keyword + 1) != "<" {
        return keyword + 1;
    }
    let length = tokens[keyword..].iter().position(|token| token.text == ">");
    keyword + length.unwrap_or(0) + 1
}

/// Gives each word of an item its role.
fn resolve(tokens: &[Token], item: &Item, globals: &HashMap<&str, usize>, roles: &mut [Role]) {
    // How many declarations of each local name are in scope, and those names in order.
    let (mut visible, mut declared): (HashMap<&str, usize>, Vec<&str>) = Default::default();
    // For each open scope, how many names came before it, and whether it is the header of a `for`.
    let mut scopes: Vec<(usize, bool)> = Vec::new();
    // A name is in scope only after its declaration, so `let x = x + 1;` reads an outer `x`.
    let (mut pending, mut next_name) = (Vec::new(), 0);
    let mut at = item.tokens.start;
    while at < item.tokens.end {
        let (token, next) = (tokens[at], text_at(tokens, at + 1));
        match token.text.as_bytes() {
            b"@" if CONTEXT_ATTRIBUTES.contains(&next) => {
                at += tokens[at..]
                    .iter()
                    .position(|it| it.text == ")")
                    .unwrap_or(0);
            }
            b"@" | b"." => at += 1,
            b"{" | b";" => {
                if token.text == "{" {
                    scopes.push((declared.len(), false));
                }
                for name in pending.drain(..) {
                    *visible.entry(name).or_default() += 1;
                    declared.push(name);
                }
            }
            b"}" => {
                let block = scopes.pop();
                let outer = scopes.pop_if(|scope| scope.1).or(block);
                for name in declared.drain(outer.map_or(0, |scope| scope.0)..) {
                    visible.entry(name).and_modify(|count| *count -= 1);
                }
            }
            _ if token.kind != Kind::Word => {}
            _ if item.keyword == "struct" && next == ":" => {}
            word => {
                let is_parameter = item.keyword == "fn" && scopes.is_empty() && next == ":";
                roles[at] = if is_parameter || at == next_name && !scopes.is_empty() {
                    pending.push(token.text);
                    Role::Local
                } else if visible.get(token.text).is_some_and(|&count| count > 0) {
                    Role::Local
                } else {
                    globals
                        .get(token.text)
                        .map_or(Role::Predeclared, |&it| Role::Global(it))
                };
                match word {
                    b"let" | b"var" | b"const" => next_name = name_after(tokens, at),
                    b"for" => scopes.push((declared.len(), true)),
                    _ => {}
                }
            }
        }
        at += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_refers_to_the_nearest_declaration_before_it() {
        let text = "const x = 1; struct S { x: array<u32, x> }\n\
                    fn f(@builtin(x) p: S) { let y = p.x; { let x = x + y; _ = x; } for (var x = x; ; x++) { _ = x; } \
                    switch y { case x: {} } }";
        let outline = Outline::of(text);
        let roles = outline
            .tokens
            .iter()
            .zip(&outline.roles)
            .filter(|it| it.0.text == "x");
        let letter = |role: &Role| match role {
            Role::Global(_) => 'g',
            Role::Local => 'l',
            _ => '-',
        };
        assert_eq!(
            roles.map(|it| letter(it.1)).collect::<String>(),
            "g-g--lgllgllg"
        );
    }
}
