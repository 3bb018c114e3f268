//! Finds in a source what it includes and what kind of shader it is, without running its preprocessor.

use std::ops::Range;

use super::{EntryPoint, Stage};

/// How a directive names another file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Quoted,
    Angled,
    /// `#include NAME`.
    Macro,
    /// Slang's `import`, `__include` and `implementing`.
    Module,
    /// WGSL's `#import`, whose name may leave out the extension.
    Import,
    /// A WESL path, as in `package::a::b`.
    Path,
}

#[derive(Clone, Debug)]
pub(super) struct Directive {
    pub form: Form,
    pub name: String,
    /// Where the name lies in the text, with its quotes.
    pub span: Range<usize>,
    /// Whether it is an `#include` outside every `#if`.
    pub is_unconditional: bool,
}

/// A source's `#include` lines, in every branch of its conditionals, and the defines that they may go through.
#[derive(Debug, Default)]
pub(super) struct Directives {
    pub includes: Vec<Directive>,
    /// Each `#define` whose value is a single name or a quoted one.
    pub aliases: Vec<(String, Directive)>,
    /// The number after `#version`, and where its line ends.
    pub version: Option<(u32, usize)>,
    pub enables_includes: bool,
    /// The argument of `#pragma shader_stage`.
    pub stage: Option<String>,
}

/// `text` with spaces in place of its comments, so that places in it stay the same.
pub(super) fn blank_comments(text: &str) -> Vec<u8> {
    let mut copy = text.as_bytes().to_vec();
    let code: &mut [u8] = &mut copy;
    let (mut at, end) = (0, code.len());
    while at + 1 < end {
        let start = at;
        at += 1;
        match (code[start], code[at]) {
            (b'"', _) => {
                while at < end && code[at] != b'"' && code[at] != b'\n' {
                    at += 1 + (code[at] == b'\\') as usize;
                }
                at += 1;
            }
            (b'/', b'/') => {
                while at < end && (code[at] != b'\n' || code[at - 1] == b'\\') {
                    at += 1;
                }
                code[start..at].fill(b' ');
            }
            (b'/', b'*') => {
                at += 2;
                while at < end && !(code[at] == b'/' && code[at - 1] == b'*') {
                    at += 1;
                }
                at = end.min(at + 1);
                code[start..at].fill(b' ');
            }
            _ => {}
        }
    }
    copy
}

/// A place in code that has no comments.
struct Cursor<'a> {
    code: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    /// The next byte that is not a space, or zero at the end.
    fn peek(&mut self) -> u8 {
        while self.at < self.code.len() {
            match self.code[self.at] {
                b' ' | b'\t' => self.at += 1,
                b'\\' if self.code.get(self.at + 1) == Some(&b'\n') => self.at += 2,
                byte => return byte,
            }
        }
        0
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.at += found as usize;
        found
    }

    /// The next identifier or number, which may be empty.
    fn word(&mut self) -> &'a [u8] {
        self.peek();
        let start = self.at;
        while self.at < self.code.len()
            && matches!(self.code[self.at], b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_')
        {
            self.at += 1;
        }
        &self.code[start..self.at]
    }

    /// Moves past `end`, or to the end of the line, and gives what lies before it.
    fn until(&mut self, end: u8) -> Option<String> {
        let start = self.at;
        while self.at < self.code.len() && self.code[self.at] != end && self.code[self.at] != b'\n'
        {
            self.at += 1;
        }
        let text = string(&self.code[start..self.at]);
        self.eat(end).then_some(text)
    }

    fn skip_line(&mut self) {
        let (code, end, mut at) = (self.code, self.code.len(), self.at);
        while at < end && code[at] != b'\n' {
            at += 1;
        }
        self.at = at;
    }

    fn file_name(&mut self) -> Option<Directive> {
        let (first, start) = (self.peek(), self.at);
        let (form, name) = match first {
            b'"' if self.eat(first) => (Form::Quoted, self.until(b'"')?),
            b'<' if self.eat(first) => (Form::Angled, self.until(b'>')?),
            _ => (Form::Macro, string(self.word())),
        };
        (!name.is_empty()).then_some(Directive {
            form,
            name,
            span: start..self.at,
            is_unconditional: false,
        })
    }

    /// The next word, or else the next single byte.
    fn token(&mut self) -> Option<&'a [u8]> {
        while self.eat(b'\n') {}
        let word = self.word();
        if !word.is_empty() {
            return Some(word);
        }
        self.at += 1;
        self.code.get(self.at - 1..self.at)
    }
}

fn string(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub(super) fn directives(code: &[u8]) -> Directives {
    let (mut found, mut cursor) = (Directives::default(), Cursor { code, at: 0 });
    let mut depth = 0usize;
    while cursor.at < code.len() {
        if cursor.eat(b'#') {
            match cursor.word() {
                b"include" => found
                    .includes
                    .extend(cursor.file_name().map(|it| Directive {
                        is_unconditional: depth == 0,
                        ..it
                    })),
                b"if" | b"ifdef" | b"ifndef" => depth += 1,
                b"endif" => depth = depth.saturating_sub(1),
                b"version" if found.version.is_none() => {
                    let number = string(cursor.word()).parse().unwrap_or(0);
                    cursor.skip_line();
                    found.version = Some((number, cursor.at));
                }
                b"extension" => {
                    let name = cursor.word();
                    found.enables_includes |= matches!(
                        name,
                        b"GL_GOOGLE_include_directive" | b"GL_ARB_shading_language_include"
                    );
                }
                b"define" => {
                    let name = cursor.word();
                    let value = cursor
                        .file_name()
                        .filter(|_| matches!(cursor.peek(), b'\n' | 0));
                    found
                        .aliases
                        .extend(value.map(|value| (string(name), value)));
                }
                b"pragma" if cursor.word() == b"shader_stage" && cursor.eat(b'(') => {
                    found.stage.get_or_insert(string(cursor.word()));
                }
                _ => {}
            }
        }
        cursor.skip_line();
        cursor.at += 1;
    }
    found
}

/// Where a name first stands as a word.
pub(super) fn find_word(code: &[u8], name: &str) -> Option<usize> {
    let mut cursor = Cursor { code, at: 0 };
    while cursor.token()? != name.as_bytes() {}
    Some(cursor.at - name.len())
}

/// What a define's value names, if `#include` were given it.
pub(super) fn alias(value: &str) -> Option<Directive> {
    Cursor {
        code: value.as_bytes(),
        at: 0,
    }
    .file_name()
}

/// The modules that Slang code names, as in `import a.b;` and `__include "a/b.slang";`.
pub(super) fn modules(code: &[u8]) -> Vec<Directive> {
    let (mut found, mut cursor) = (Vec::new(), Cursor { code, at: 0 });
    while let Some(token) = cursor.token() {
        if matches!(
            token,
            b"import" | b"__import" | b"__include" | b"implementing"
        ) {
            while cursor.eat(b'\n') {}
            let start = cursor.at;
            let name = match cursor.eat(b'"') {
                true => cursor.until(b'"'),
                false => cursor
                    .until(b';')
                    .map(|name| name.replace([' ', '\t'], "").replace('.', "/")),
            };
            found.extend(name.map(|name| Directive {
                form: Form::Module,
                name,
                span: start..cursor.at,
                is_unconditional: false,
            }));
        }
    }
    found
}

/// Signs of a language and of entry points, from every token of a source.
#[derive(Debug, Default)]
pub(super) struct Signs {
    pub has_main: bool,
    /// A semantic, a register or an attribute that GLSL does not have.
    pub looks_like_hlsl: bool,
    /// HLSL's `export`.
    pub has_export: bool,
    /// The functions marked `[shader("stage")]` or `[numthreads(..)]`.
    pub marked: Vec<EntryPoint>,
    /// The functions with a name such as `VSMain`, `ps_main` or `MainCS`.
    pub conventional: Vec<EntryPoint>,
}

pub(super) fn signs(code: &[u8]) -> Signs {
    let (mut signs, mut cursor) = (Signs::default(), Cursor { code, at: 0 });
    let (mut previous, mut brackets): (&[u8], usize) = (b"", 0);
    // Set from an attribute until the function that it marks. `numthreads` alone does not tell compute from mesh.
    let mut mark: Option<Option<Stage>> = None;
    while let Some(token) = cursor.token() {
        match token {
            b"[" => brackets += 1,
            b"]" => brackets = brackets.saturating_sub(1),
            b"export" => signs.has_export = true,
            b"shader" | b"Shader" if brackets > 0 && cursor.eat(b'(') && cursor.eat(b'"') => {
                mark = Some(Stage::named(&string(cursor.word())));
            }
            b"numthreads" | b"NumThreads" if brackets > 0 => mark = mark.or(Some(None)),
            b"cbuffer" => signs.looks_like_hlsl = true,
            b"register" if previous == b":" => signs.looks_like_hlsl = true,
            b"vk" if previous == b"[" => signs.looks_like_hlsl = true,
            [b'S' | b's', b'V' | b'v', b'_', ..] if previous == b":" => {
                signs.looks_like_hlsl = true
            }
            b"(" if brackets == 0 => {
                let entry_point = |stage| EntryPoint {
                    name: string(previous),
                    stage,
                    profile: None,
                };
                signs.has_main |= previous == b"main";
                signs.marked.extend(mark.take().map(entry_point));
                signs
                    .conventional
                    .extend(conventional_stage(previous).map(|stage| entry_point(Some(stage))));
            }
            _ => {}
        }
        previous = token;
    }
    signs.looks_like_hlsl |= !signs.marked.is_empty();
    signs
}

/// The declaration of an HLSL resource that has a `register` or a `[[vk::binding]]`.
#[derive(Clone, Debug)]
pub(super) struct Resource {
    pub name: String,
    /// Where its name is.
    pub start: usize,
    /// The kind of register that its type takes, as an index into `REGISTER_KINDS`.
    pub kind: usize,
    /// If it has `[[vk::binding]]`, the number there, unless that is no plain number.
    pub binding: Option<Option<u32>>,
}

pub(super) fn resources(code: &[u8]) -> Vec<Resource> {
    let (mut found, mut cursor) = (Vec::new(), Cursor { code, at: 0 });
    let (mut name, mut kind, mut binding) = (None, 1, None);
    let mut brackets = 0usize;
    while let Some(token) = cursor.token() {
        let start = cursor.at - token.len();
        match token {
            b"#" => cursor.skip_line(),
            b"[" => brackets += 1,
            b"]" => brackets = brackets.saturating_sub(1),
            b"binding" if brackets > 0 && cursor.eat(b'(') => {
                let number = string(cursor.word()).parse().ok();
                binding = Some(number.filter(|_| matches!(cursor.peek(), b',' | b')')));
            }
            _ if brackets > 0 => {}
            b":" | b";" | b"{" | b"}" => {
                let has_register = token == b":" && cursor.word() == b"register";
                if let Some((name, start)) = name.filter(|_| has_register || binding.is_some()) {
                    found.push(Resource {
                        name: string(name),
                        start,
                        kind,
                        binding,
                    });
                }
                (name, kind, binding) = (None, 1, None);
            }
            b"cbuffer" | b"ConstantBuffer" => kind = 0,
            b"sampler" | b"SamplerState" | b"SamplerComparisonState" => kind = 2,
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                const WRITABLE: [&[u8]; 4] = [b"RW", b"Append", b"Consume", b"RasterizerOrdered"];
                // The last word is the name, so the one before it may be the type.
                let is_writable = |it: (&[u8], _)| WRITABLE.iter().any(|own| it.0.starts_with(own));
                if name.replace((token, start)).is_some_and(is_writable) {
                    kind = 3;
                }
            }
            _ => {}
        }
    }
    found
}

fn conventional_stage(name: &[u8]) -> Option<Stage> {
    let prefix = match *name {
        [a, b, b'M' | b'm', b'a', b'i', b'n'] | [a, b, b'_', b'M' | b'm', b'a', b'i', b'n'] => {
            [a, b]
        }
        [b'M' | b'm', b'a', b'i', b'n', a, b] | [b'M' | b'm', b'a', b'i', b'n', b'_', a, b] => {
            [a, b]
        }
        _ => return None,
    };
    Stage::of_profile(&string(&prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_hide_includes_and_strings_hide_comments() {
        let text = "// #include \"a\"\n/*/\n#include \"b\"\n*/ # include/**/\"c//d\" // é\n#include \\\n <e>\n#include F";
        let found = directives(&blank_comments(text)).includes;
        let spelled: Vec<_> = found
            .iter()
            .map(|include| (include.form, &text[include.span.clone()]))
            .collect();
        assert_eq!(
            spelled,
            [
                (Form::Quoted, "\"c//d\""),
                (Form::Angled, "<e>"),
                (Form::Macro, "F")
            ]
        );
    }

    #[test]
    fn attributes_mark_the_next_function() {
        let found = signs(b"[shader(\"pixel\")]\nfloat4 paint() {}\n[numthreads(f(1),1,1)] void go() { VSMain(); }");
        let marked: Vec<_> = found
            .marked
            .iter()
            .map(|entry| (entry.name.as_str(), entry.stage))
            .collect();
        assert_eq!(marked, [("paint", Some(Stage::Fragment)), ("go", None)]);
        assert_eq!(found.conventional[0].stage, Some(Stage::Vertex));
    }

    #[test]
    fn every_prefix_of_a_source_scans() {
        let text = "#define A \"x\\\"\n#include <a\n/* */ import a.b; import \"q\\\n[shader(\"x\")] main( // \\\n \"\\";
        for end in 0..=text.len() {
            let code = blank_comments(&text[..end]);
            assert_eq!(code.len(), end);
            assert!(
                directives(&code).includes.is_empty()
                    && modules(&code).len() <= 1
                    && signs(&code).marked.len() <= 1
            );
        }
    }
}
