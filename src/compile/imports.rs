//! Finds in WGSL and WESL what it imports and whether it is a shader, without parsing it.

use std::collections::HashSet;
use std::ops::Range;

use super::scan::{Directive, Form};
use super::tokens::{Kind, Token, text_at, tokens};

pub(super) const STAGES: [&str; 9] = [
    "vertex",
    "fragment",
    "compute",
    "task",
    "mesh",
    "ray_generation",
    "miss",
    "any_hit",
    "closest_hit",
];

/// The attributes that a function may have without being an entry point.
const PLAIN_ATTRIBUTES: [&str; 7] = [
    "must_use",
    "diagnostic",
    "const",
    "if",
    "elif",
    "else",
    "publish",
];

/// What a line that starts with `#` asks for.
#[derive(Clone, Debug)]
pub(super) enum Command {
    Import(Directive),
    /// `#ifdef` or `#ifndef`: the name, and whether it must be defined.
    If(String, bool),
    Else,
    EndIf,
    /// `enable`, `requires` or `diagnostic`. It has no `#`, but must move to the top of the linked text.
    Hoist,
    NagaOil,
    Unknown,
}

/// A WESL path to an item, from an import statement or from the code.
#[derive(Clone, Debug)]
pub(super) struct ItemPath {
    /// As in `package::a::b`.
    pub module: String,
    pub item: String,
    pub span: Range<usize>,
}

/// The first word of a WESL path, which names a package.
#[derive(Clone, Debug)]
pub(super) struct Head {
    /// Empty before the brace of `import {a::b, c::d}`.
    pub span: Range<usize>,
    /// Whether it is inside those braces.
    pub is_listed: bool,
}

#[derive(Debug, Default)]
pub(super) struct Imports {
    pub commands: Vec<(Range<usize>, Command)>,
    pub paths: Vec<ItemPath>,
    /// In the order of the text.
    pub heads: Vec<Head>,
    pub has_entry_point: bool,
    /// A function has an attribute that may be a misspelt stage.
    pub has_odd_function: bool,
    /// It has an `import` statement, a path or an `@if`.
    pub is_wesl: bool,
}

impl Imports {
    pub fn of(text: &str) -> Self {
        let tokens = tokens(text);
        let mut scan = Scan {
            tokens: &tokens,
            at: 0,
            found: Self::default(),
            aliases: Vec::new(),
        };
        let (mut depth, mut is_odd, mut has_hash) = (0usize, false, false);
        while scan.at < tokens.len() {
            let (token, next) = (tokens[scan.at], text_at(&tokens, scan.at + 1));
            match token.text.as_bytes() {
                b"#" => {
                    has_hash = true;
                    scan.command(text);
                    continue;
                }
                b"@" => {
                    scan.found.has_entry_point |= STAGES.contains(&next);
                    scan.found.is_wesl |= next == "if";
                    is_odd |= depth == 0 && !PLAIN_ATTRIBUTES.contains(&next);
                    scan.at += 1;
                }
                b"{" | b"(" => depth += 1,
                b"}" | b")" => depth = depth.saturating_sub(1),
                b";" => is_odd = false,
                b"fn" => scan.found.has_odd_function |= std::mem::take(&mut is_odd),
                b"enable" | b"requires" | b"diagnostic" if depth == 0 => {
                    let last = tokens[scan.at..]
                        .iter()
                        .find(|it| matches!(it.text, ";" | "#" | "{"));
                    if let Some(last) = last.filter(|last| last.text == ";") {
                        let span = token.start..last.end();
                        scan.found.commands.push((span, Command::Hoist));
                    }
                }
                b"import" => {
                    scan.import();
                    continue;
                }
                _ if next == ":" && scan.is_separator(scan.at + 1) => {
                    scan.inline_path();
                    continue;
                }
                _ => {}
            }
            scan.at += 1;
        }
        // naga_oil has paths too.
        scan.found.is_wesl &= !has_hash;
        scan.found
    }

    /// Each `#import` and `#include`.
    pub fn files(&self) -> Vec<Directive> {
        let imports = self.commands.iter().filter_map(|it| match &it.1 {
            Command::Import(directive) => Some(directive.clone()),
            _ => None,
        });
        imports.collect()
    }

    /// Each WESL module that a path goes through, once.
    pub fn modules(&self) -> Vec<Directive> {
        let mut seen = HashSet::new();
        let paths = self.paths.iter().filter(|path| seen.insert(&path.module));
        let directive = |path: &ItemPath| Directive {
            form: Form::Path,
            name: path.module.clone(),
            span: path.span.clone(),
            is_unconditional: false,
        };
        paths.map(directive).collect()
    }

    pub fn has_conditions(&self) -> bool {
        let is_condition = |command: &Command| matches!(command, Command::If(..));
        self.commands.iter().any(|it| is_condition(&it.1))
    }
}

struct Scan<'a> {
    tokens: &'a [Token<'a>],
    at: usize,
    found: Imports,
    /// Each name that an import statement brings in, with its whole path.
    aliases: Vec<(&'a str, Vec<&'a str>)>,
}

impl<'a> Scan<'a> {
    /// Reads from a `#` to the end of its line.
    fn command(&mut self, text: &str) {
        let (tokens, start) = (self.tokens, self.tokens[self.at].start);
        let line_end = text[start..].find('\n').map_or(text.len(), |at| start + at);
        let count = tokens[self.at..].partition_point(|token| token.start < line_end);
        let line = &tokens[self.at..self.at + count];
        self.at += count;
        let span = start..line[count - 1].end();
        let line = match line {
            [rest @ .., last] if last.text == ";" => rest,
            whole => whole,
        };
        let (word, rest) = (text_at(line, 1), line.get(2..).unwrap_or_default());
        let is_path = |rest: &[Token]| {
            let is_spaced = rest.windows(2).any(|pair| pair[0].end() < pair[1].start);
            !is_spaced && !rest.iter().any(|it| matches!(it.text, ":" | "{" | ","))
        };
        let command = match (word, rest) {
            ("ifdef" | "ifndef", [name]) if name.kind == Kind::Word => {
                Command::If(name.text.into(), word == "ifdef")
            }
            ("else", []) => Command::Else,
            ("endif", []) => Command::EndIf,
            ("import" | "include", [first, ..]) if is_path(rest) => {
                let span = first.start..rest[rest.len() - 1].end();
                Command::Import(Directive {
                    form: match (word, first.text) {
                        (_, "<") => Form::Angled,
                        ("import", _) => Form::Import,
                        _ => Form::Quoted,
                    },
                    name: text[span.clone()].trim_matches(['"', '<', '>']).into(),
                    span,
                    is_unconditional: false,
                })
            }
            ("import" | "else", [_, ..]) | ("define_import_path" | "if" | "{", _) => {
                Command::NagaOil
            }
            _ => Command::Unknown,
        };
        self.found.commands.push((span, command));
    }

    fn is_separator(&self, at: usize) -> bool {
        text_at(self.tokens, at) == ":" && text_at(self.tokens, at + 1) == ":"
    }

    /// Reads `a::b::c`, or `a::b::` before a brace.
    fn segments(&mut self, path: &mut Vec<&'a str>) {
        while let Some(word) = self.tokens.get(self.at).filter(|it| it.kind == Kind::Word) {
            path.push(word.text);
            self.at += 1;
            if !self.is_separator(self.at) {
                break;
            }
            self.at += 2;
        }
    }

    fn add_head(&mut self, token: &Token, is_listed: bool) {
        if token.text != "super" {
            let span = token.span();
            self.found.heads.push(Head { span, is_listed });
        }
    }

    fn add_path(&mut self, path: &[&str], span: Range<usize>) {
        if let [module @ .., item] = path
            && !module.is_empty()
        {
            self.found.paths.push(ItemPath {
                module: module.join("::"),
                item: (*item).to_owned(),
                span,
            });
        }
    }

    fn import(&mut self) {
        self.found.is_wesl = true;
        self.at += 1;
        // The length of the path at each open brace.
        let (mut path, mut open) = (Vec::new(), Vec::new());
        while let Some(&token) = self.tokens.get(self.at) {
            match (token.kind, token.text) {
                (Kind::Word, _) => {
                    if path.is_empty() {
                        self.add_head(&token, !open.is_empty());
                    }
                    self.segments(&mut path);
                    if text_at(self.tokens, self.at) == "{" {
                        continue;
                    }
                    let last = self.tokens[self.at - 1];
                    let mut name = last.text;
                    if text_at(self.tokens, self.at) == "as" {
                        name = text_at(self.tokens, self.at + 1);
                        self.at += 2;
                    }
                    self.add_path(&path, token.start..last.end());
                    // A package's own name stays a head.
                    if path != [name] {
                        self.aliases.push((name, path.clone()));
                    }
                    continue;
                }
                (_, "{") => {
                    if path.is_empty() && open.is_empty() {
                        let (span, is_listed) = (token.start..token.start, false);
                        self.found.heads.push(Head { span, is_listed });
                    }
                    open.push(path.len());
                }
                (_, ",") => path.truncate(open.last().copied().unwrap_or(0)),
                (_, "}") => _ = open.pop(),
                _ => break,
            }
            self.at += 1;
        }
    }

    fn inline_path(&mut self) {
        let (first, mut path) = (self.tokens[self.at], Vec::new());
        self.segments(&mut path);
        if path.is_empty() {
            self.at += 1;
            return;
        }
        self.found.is_wesl = true;
        let span = first.start..self.tokens[self.at - 1].end();
        // Under `@if`, several imports may bring in one name.
        let aliases = self.aliases.iter().filter(|alias| alias.0 == first.text);
        let mut whole: Vec<_> = aliases.map(|it| [&it.1, &path[1..]].concat()).collect();
        if whole.is_empty() {
            self.add_head(&first, false);
            whole.push(path);
        }
        for path in whole {
            self.add_path(&path, span.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WESL: &str = "import package::{a::{b, c as d}, e::f};\nimport {p::q, r::s::t};\n\
                        fn g() { d::h::i(super::j::K); /* x::y */ }";

    #[test]
    fn paths_go_through_braces_and_aliases() {
        let found = Imports::of(WESL);
        let paths = found.paths.iter();
        let paths: Vec<_> = paths
            .map(|it| format!("{} {}", it.module, it.item))
            .collect();
        let expected =
            "package::a b, package::a c, package::e f, p q, r::s t, package::a::c::h i, super::j K";
        assert_eq!(paths.join(", "), expected);
        let heads: Vec<_> = found
            .heads
            .iter()
            .map(|it| &WESL[it.span.clone()])
            .collect();
        assert_eq!(heads, ["package", "", "p", "r"]);
    }

    #[test]
    fn every_prefix_of_a_source_scans() {
        let text =
            format!("{WESL}\n#import a/b;\n#include \"c\" // d\n#\n#ifdef\nenable f16; 1::2 @");
        for end in 0..=text.len() {
            assert!(Imports::of(&text[..end]).files().len() <= 2);
        }
        let files = Imports::of(&text).files();
        assert_eq!([&files[0].name, &files[1].name], ["a/b", "c"]);
    }
}
