//! The text of `shaders.lock`.
//!
//! ```text
//! version 2
//!
//! shader sky.frag.spv
//!   size bytes=1024 instructions=40
//!   sha256 0f3a…
//!   entry main stage=fragment
//!     output color location=0 type=vec4<f32>
//! ```

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::error::{Error, ErrorKind, Result};
use crate::reflect::Interface;

/// The version that is written. Every earlier one is read.
pub(super) const VERSION: u32 = 2;
const HEADER: &str =
    "# Written by `cargo shaderpipe check --bless`. Commit it, and review its changes like code.";

/// What the lock says about one module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Locked {
    pub bytes: u32,
    /// Zero for a module that was passed through unread.
    pub instructions: u32,
    pub sha256: String,
    pub interface: Interface,
}

/// Modules by their paths below the output folder.
pub(super) type Lock = BTreeMap<String, Locked>;

pub(super) fn write(lock: &Lock) -> String {
    let mut text = format!("{HEADER}\nversion {VERSION}\n");
    for (
        name,
        Locked {
            bytes,
            instructions,
            sha256,
            interface,
        },
    ) in lock
    {
        let name = escape(name);
        let _ = writeln!(
            text,
            "\nshader {name}\n  size bytes={bytes} instructions={instructions}\n  sha256 {sha256}"
        );
        interface
            .lines()
            .iter()
            .for_each(|line| _ = writeln!(text, "  {line}"));
    }
    text
}

/// Writes as `%XX` whatever an editor might change, or a reader miss.
fn escape(name: &str) -> String {
    let mut escaped = String::with_capacity(name.len());
    for (at, c) in name.char_indices() {
        let is_lone_space = c == ' ' && at > 0 && at + 1 < name.len() && !escaped.ends_with(' ');
        if c == '%' || !is_lone_space && (c.is_whitespace() || crate::report::is_active(c)) {
            c.encode_utf8(&mut [0; 4])
                .bytes()
                .for_each(|byte| _ = write!(escaped, "%{byte:02X}"));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

fn unescape(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend_from_slice(rest.as_bytes());
    }
    String::from_utf8(bytes).ok()
}

/// A line that says something: its number, its first word, the rest, and the whole.
struct Line<'a> {
    number: usize,
    word: &'a str,
    rest: &'a str,
    whole: &'a str,
}

impl Line<'_> {
    fn fault(&self, cause: &str) -> Error {
        Error::new(
            ErrorKind::Malformed,
            format!("line {}: {cause}", self.number),
        )
    }
}

/// Indentation, blank lines, comments, line endings and the order of the shaders do not matter. Gives the
/// version too, since each describes an interface in its own terms.
pub(super) fn read(text: &str) -> Result<(u32, Lock)> {
    let text = text.replace("\r\n", "\n");
    let numbered = text.split(['\n', '\r']).map(str::trim).enumerate();
    let lines: Vec<Line> = numbered
        .filter(|(_, whole)| !whole.is_empty() && !whole.starts_with('#'))
        .map(|(at, whole)| {
            let (word, rest) = whole.split_once(char::is_whitespace).unwrap_or((whole, ""));
            Line {
                number: at + 1,
                word,
                rest: rest.trim_start(),
                whole,
            }
        })
        .collect();
    if let Some(marker) = lines.iter().find(|line| line.word.starts_with("<<<<<<<")) {
        return Err(marker.fault("the file holds an unresolved merge conflict"));
    }
    let Some((first, lines)) = lines.split_first() else {
        return Err(Error::new(ErrorKind::Malformed, "the file is empty"));
    };
    let version = match (first.word, first.rest.parse::<u32>()) {
        ("version", Ok(version @ 1..=VERSION)) => version,
        ("version", Ok(version)) if version > VERSION => {
            return Err(first.fault(&format!(
                "version {version} needs a newer shaderpipe; this one reads up to {VERSION}"
            )));
        }
        _ => return Err(first.fault(&format!("expected `version {VERSION}`"))),
    };
    let mut lock = Lock::new();
    for section in lines.chunk_by(|_, next| next.word != "shader") {
        let head = &section[0];
        let name = unescape(head.rest).filter(|name| head.word == "shader" && !name.is_empty());
        let name = name.ok_or_else(|| head.fault("expected `shader` and a path"))?;
        if lock
            .insert(name, read_shader(head, &section[1..])?)
            .is_some()
        {
            return Err(head.fault(&format!("`{}` is listed twice", head.rest)));
        }
    }
    Ok((version, lock))
}

fn read_shader(head: &Line, lines: &[Line]) -> Result<Locked> {
    let [
        size @ Line { word: "size", .. },
        hash @ Line { word: "sha256", .. },
        interface @ ..,
    ] = lines
    else {
        return Err(head.fault("a `size` line and a `sha256` line must follow"));
    };
    let number = |key: &str| {
        let value = size
            .rest
            .split_whitespace()
            .find_map(|pair| pair.strip_prefix(key)?.parse().ok());
        value.ok_or_else(|| size.fault(&format!("expected `{key}` and a whole number")))
    };
    if hash.rest.len() != 64 || !hash.rest.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(hash.fault("expected 64 hexadecimal digits"));
    }
    // The parser stops at the line that is at fault.
    let mut current = head;
    let interface = Interface::parse(
        interface
            .iter()
            .inspect(|line| current = line)
            .map(|line| line.whole),
    );
    Ok(Locked {
        bytes: number("bytes=")?,
        instructions: number("instructions=")?,
        sha256: hash.rest.to_ascii_lowercase(),
        interface: interface.map_err(|error| current.fault(error.message()))?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_comes_back() {
        let names = [
            "a b.spv",
            " a  b ",
            "100%.spv",
            "x\nshader y\r",
            "é\u{a0}\u{202e}\t",
            "# no comment",
            "%41",
        ];
        let locked = Locked {
            sha256: "0".repeat(64),
            ..Locked::default()
        };
        let lock: Lock = names
            .iter()
            .map(|name| (name.to_string(), locked.clone()))
            .collect();
        let text = write(&lock);
        assert!(text.contains("\nshader a b.spv\n"));
        assert_eq!(read(&text).unwrap(), (VERSION, lock));
    }
}
