//! Cache keys, and the named parts that they are made of.

use sha2::{Digest as _, Sha256};

/// A SHA-256 hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    pub fn hex(&self) -> String {
        let mut text = [0; 64];
        let mut at = 0;
        while at < 32 {
            text[2 * at] = b"0123456789abcdef"[self.0[at] as usize >> 4];
            text[2 * at + 1] = b"0123456789abcdef"[self.0[at] as usize & 15];
            at += 1;
        }
        String::from_utf8_lossy(&text).into_owned()
    }
}

const IDENTITY: [&str; 3] = [
    env!("CARGO_PKG_VERSION"),
    env!("SHADERPIPE_SOURCE_HASH"),
    shaderpipe_spirv::internal::SOURCE_HASH,
];
/// A longer setting is kept as its hash.
const LONGEST_SHOWN: usize = 100;
const TEXT: u8 = 0;
const HASH: u8 = 1;

/// All that one stage's result depends on. Its hash is the key; its parts have names so that a miss can be
/// explained. Build what many shaders share once, and clone it.
///
/// Nothing in it may be an absolute path or a time, or other checkouts would miss.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Recipe {
    pub(super) stage: &'static str,
    /// For each part: its form, then its name and its value, each after its length.
    pub(super) parts: Vec<u8>,
}

impl Recipe {
    /// Starts with the stage's name and this release of shaderpipe.
    pub fn new(stage: &'static str) -> Self {
        Self {
            stage,
            parts: Vec::with_capacity(256),
        }
        .setting("the stage", stage)
        .setting("shaderpipe", &IDENTITY.join("+"))
    }

    /// Adds a setting. `name` is the subject of "... changed", as in `the preset`.
    #[must_use]
    pub fn setting(self, name: &str, value: &str) -> Self {
        if value.len() > LONGEST_SHOWN {
            return self.content(name, value.as_bytes());
        }
        self.part(TEXT, name, value.as_bytes())
    }

    /// Adds the content of a file or module.
    #[must_use]
    pub fn content(self, name: &str, bytes: &[u8]) -> Self {
        self.digest(name, &Digest::of(bytes))
    }

    /// Adds content that is hashed already.
    #[must_use]
    pub fn digest(self, name: &str, digest: &Digest) -> Self {
        self.part(HASH, name, &digest.0)
    }

    fn part(mut self, form: u8, name: &str, value: &[u8]) -> Self {
        self.parts.push(form);
        super::wire::put_bytes(&mut self.parts, name.as_bytes());
        super::wire::put_bytes(&mut self.parts, value);
        self
    }

    pub fn key(&self) -> Digest {
        Digest::of(&self.parts)
    }
}

struct Part<'a> {
    form: u8,
    name: &'a str,
    value: &'a [u8],
}

fn split(parts: &[u8]) -> Option<Vec<Part<'_>>> {
    let (mut reader, mut found) = (super::wire::Reader(parts), Vec::new());
    while !reader.0.is_empty() {
        found.push(Part {
            form: reader.take(1)?[0],
            name: reader.text()?,
            value: reader.bytes()?,
        });
    }
    Some(found)
}

/// How the parts `new` differ from the parts `old`, in words.
pub(super) fn differences(old: &[u8], new: &[u8]) -> Vec<String> {
    let (old, new) = (
        split(old).unwrap_or_default(),
        split(new).unwrap_or_default(),
    );
    let named = |parts: &[Part<'_>], name: &str| parts.iter().position(|part| part.name == name);
    let mut found = Vec::new();
    for part in &new {
        if old
            .iter()
            .any(|was| was.name == part.name && was.value == part.value)
        {
            continue;
        }
        found.push(match named(&old, part.name).map(|at| &old[at]) {
            None => format!("{} is new", part.name),
            Some(was) if was.form == TEXT && part.form == TEXT => {
                let (from, to) = (
                    String::from_utf8_lossy(was.value),
                    String::from_utf8_lossy(part.value),
                );
                format!("{} changed from `{from}` to `{to}`", part.name)
            }
            Some(_) => format!("{} changed", part.name),
        });
    }
    let gone = old.iter().filter(|part| named(&new, part.name).is_none());
    found.extend(gone.map(|part| format!("{} is no longer used", part.name)));
    found.dedup();
    found
}
