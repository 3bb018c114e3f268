//! TOML values that know where they stand, so that an error can name the file, the line and the key.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{Error, ErrorKind, Result, did_you_mean};

/// A parsed TOML text.
pub(super) struct Document<'a> {
    /// `None` for text from the command line.
    path: Option<&'a Path>,
    text: &'a str,
    root: Spanned<DeValue<'a>>,
}

impl<'a> Document<'a> {
    pub fn parse(path: Option<&'a Path>, text: &'a str) -> Result<Self> {
        match DeTable::parse(text) {
            Ok(table) => Ok(Self {
                path,
                text,
                root: Spanned::new(0..0, DeValue::Table(table.into_inner())),
            }),
            Err(error) => {
                let at = error.span().map_or(0, |span| span.start);
                let message = error.message().to_owned() + &look_alike(text, at);
                Err(located(path, text, at, &message))
            }
        }
    }

    pub fn root(&self) -> Node<'_> {
        Node {
            document: self,
            key: "",
            start: 0,
            value: self.root.get_ref(),
        }
    }
}

/// Names a character on the line around `at` that only looks like TOML's, as word processors and web pages leave.
fn look_alike(text: &str, at: usize) -> String {
    let start = text[..text.floor_char_boundary(at)]
        .rfind('\n')
        .map_or(0, |end| end + 1);
    let is_odd = |c: &char| !c.is_ascii() && !c.is_alphanumeric();
    let mut line = text[start..]
        .chars()
        .take_while(|c| !['\n', '#'].contains(c));
    let odd = line.find(is_odd);
    odd.map(|c| {
        format!(
            "; the line holds U+{:04X}, where TOML wants plain spaces and quotes",
            c as u32
        )
    })
    .unwrap_or_default()
}

fn located(path: Option<&Path>, text: &str, at: usize, message: &str) -> Error {
    let Some(path) = path else {
        return Error::new(ErrorKind::Settings, format!("in `{text}`: {message}"));
    };
    let line = 1 + text.bytes().take(at).filter(|&byte| byte == b'\n').count();
    Error::new(ErrorKind::Settings, format!("line {line}: {message}")).in_file(path)
}

/// A value, with the key that it stands under.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    document: &'a Document<'a>,
    pub key: &'a str,
    start: usize,
    value: &'a DeValue<'a>,
}

impl<'a> Node<'a> {
    pub fn fault(self, message: impl Display) -> Error {
        located(
            self.document.path,
            self.document.text,
            self.start,
            &message.to_string(),
        )
    }

    /// Gives an error about this value its place.
    pub fn check<T>(self, result: Result<T>) -> Result<T> {
        result.map_err(|error| self.fault(format!("`{}`: {error}", self.key)))
    }

    pub fn expected(self, what: &str) -> Error {
        let found = match self.value {
            DeValue::String(text) => format!("{text:?}"),
            DeValue::Array(_) => "this list".into(),
            DeValue::Table(_) => "a table".into(),
            _ => self.scalar().unwrap_or_else(|_| "a date".into()),
        };
        self.fault(format!("`{}` must be {what}, not {found}", self.key))
    }

    /// The error for a key that is none of `known`.
    pub fn unknown(self, known: &[&str]) -> Error {
        let mut hint = did_you_mean(
            &self.key.to_lowercase().replace('_', "-"),
            known.iter().copied(),
        );
        if hint.is_empty() {
            hint = format!("; the keys here are {}", known.join(", "));
        }
        self.fault(format!("unknown setting `{}`{hint}", self.key))
    }

    /// A table's entries, in the order written.
    pub fn entries(self) -> Result<Vec<Node<'a>>> {
        let DeValue::Table(table) = self.value else {
            return Err(self.expected("a table"));
        };
        let mut entries = Vec::new();
        for (key, value) in table {
            entries.push(Node {
                key: key.get_ref(),
                start: key.span().start,
                value: value.get_ref(),
                ..self
            });
        }
        entries.sort_by_key(|entry| entry.start);
        Ok(entries)
    }

    /// Refuses anything but a table with only `known` keys.
    pub fn with_keys(self, known: &[&str]) -> Result<Self> {
        match self
            .entries()?
            .into_iter()
            .find(|entry| !known.contains(&entry.key))
        {
            Some(stray) => Err(stray.unknown(known)),
            None => Ok(self),
        }
    }

    pub fn get(self, key: &str) -> Option<Node<'a>> {
        self.entries()
            .ok()?
            .into_iter()
            .find(|entry| entry.key == key)
    }

    pub fn require(self, key: &str) -> Result<Node<'a>> {
        self.get(key)
            .ok_or_else(|| self.fault(format!("`{}` lacks `{key}`", self.key)))
    }

    /// Reads the value under `key`, if there is one.
    pub fn optional<T>(
        self,
        key: &str,
        read: impl FnOnce(Node<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// A list's items. A lone value is a list of one.
    pub fn items(self) -> Vec<Node<'a>> {
        let DeValue::Array(items) = self.value else {
            return vec![self];
        };
        items
            .iter()
            .map(|item| Node {
                start: item.span().start,
                value: item.get_ref(),
                ..self
            })
            .collect()
    }

    /// Reads each of `items`.
    pub fn each<T>(self, read: impl FnMut(Node<'a>) -> Result<T>) -> Result<Vec<T>> {
        self.items().into_iter().map(read).collect()
    }

    pub fn is_table(self) -> bool {
        matches!(self.value, DeValue::Table(_))
    }

    pub fn boolean(self) -> Result<bool> {
        self.value
            .as_bool()
            .ok_or_else(|| self.expected("true or false"))
    }

    pub fn string(self) -> Result<&'a str> {
        self.value
            .as_str()
            .map(str::trim)
            .ok_or_else(|| self.expected("a string"))
    }

    /// A string that names a `T`.
    pub fn parsed<T: FromStr<Err = Error>>(self) -> Result<T> {
        let text = self.string()?;
        let in_any_case = |error| text.to_lowercase().parse().map_err(|_| error);
        self.check(text.parse().or_else(in_any_case))
    }

    /// The value that goes with the name given.
    pub fn one_of<T: Copy>(self, choices: &[(&str, T)]) -> Result<T> {
        let name = self.value.as_str().map(str::trim);
        choices
            .iter()
            .find(|choice| name.is_some_and(|name| name.eq_ignore_ascii_case(choice.0)))
            .map(|choice| choice.1)
            .ok_or_else(|| {
                self.expected(
                    &choices
                        .iter()
                        .map(|choice| format!("{:?}", choice.0))
                        .collect::<Vec<_>>()
                        .join(" or "),
                )
            })
    }

    pub fn count(self) -> Result<u32> {
        let integer = self
            .value
            .as_integer()
            .and_then(|it| u32::from_str_radix(it.as_str(), it.radix()).ok());
        // A flag's value is always text, and so is what a template fills in.
        let text = self.value.as_str();
        let integer = integer.or_else(|| text?.trim().parse().ok());
        integer.ok_or_else(|| self.expected("a whole number, 0 or more"))
    }

    /// A string, number or boolean, as text.
    pub fn scalar(self) -> Result<String> {
        match self.value {
            DeValue::String(text) => Ok(text.to_string()),
            DeValue::Boolean(value) => Ok(value.to_string()),
            DeValue::Integer(value) => Ok(value.to_string()),
            DeValue::Float(value) => Ok(value.as_str().to_owned()),
            DeValue::Datetime(_) => Err(self.fault(format!("`{}` must be in quotes", self.key))),
            _ => Err(self.expected("a string, a number, true or false")),
        }
    }

    /// A path, taken from the folder of the file that gives it.
    pub fn path(self) -> Result<PathBuf> {
        self.path_from(self.folder())
    }

    pub fn path_from(self, folder: &Path) -> Result<PathBuf> {
        match self.string()? {
            "" => Err(self.expected("a path")),
            // Settings that were written on Windows travel with the project.
            text => Ok(folder.join(text.replace('\\', std::path::MAIN_SEPARATOR_STR))),
        }
    }

    pub fn is_in_manifest(self) -> bool {
        self.document
            .path
            .is_some_and(|path| path.ends_with("Cargo.toml"))
    }

    pub fn folder(self) -> &'a Path {
        self.document
            .path
            .and_then(Path::parent)
            .unwrap_or(Path::new(""))
    }
}
