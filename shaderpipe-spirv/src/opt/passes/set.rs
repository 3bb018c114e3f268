//! Sets of passes, and the ways to look one up in the table.

use std::fmt;

use super::{Pass, Pipeline, Row, Run, TABLE};
use crate::error::{Error, ErrorKind, Result, did_you_mean};

const _: () = assert!(TABLE.len() <= u64::BITS as usize);

impl Pass {
    #[inline(always)]
    pub fn row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    pub fn named(name: &str) -> Result<Self> {
        TABLE
            .iter()
            .find(|row| row.name == name)
            .map(|row| row.pass)
            .ok_or_else(|| {
                let hint = did_you_mean(name, TABLE.iter().map(|row| row.name));
                Error::new(ErrorKind::Settings, format!("unknown pass `{name}`{hint}"))
            })
    }
}

/// The passes that one trip through the optimizer runs. The table fixes their order.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::opt) struct PassSet(u64);

impl PassSet {
    /// The passes whose rows `wanted` accepts.
    pub fn matching(wanted: impl Fn(&Row) -> bool) -> Self {
        TABLE
            .iter()
            .filter(|row| wanted(row))
            .fold(Self::default(), |set, row| set.with(row.pass))
    }

    pub fn of_pipeline(pipeline: Pipeline) -> Self {
        Self::matching(|row| row.presets.contains(&pipeline))
    }

    #[inline(always)]
    pub fn has(self, pass: Pass) -> bool {
        self.0 >> pass as u32 & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// With `pass` too, and the one that it is part of.
    #[must_use]
    pub fn with(self, pass: Pass) -> Self {
        let set = Self(self.0 | 1 << pass as u32);
        if let Run::Within(outer) = pass.row().run {
            set.with(outer)
        } else {
            set
        }
    }

    #[must_use]
    pub fn without(self, pass: Pass) -> Self {
        Self(self.0 & !(1 << pass as u32))
    }

    #[must_use]
    pub fn filter(self, wanted: impl Fn(&Row) -> bool) -> Self {
        self.rows()
            .filter(|row| !wanted(row))
            .fold(self, |set, row| set.without(row.pass))
    }

    /// The passes that work on a module's words.
    pub fn word_edits(self) -> impl Iterator<Item = fn(&[u32]) -> Result<Vec<u32>>> {
        // They come first in the table, and most sets have none.
        let edits = TABLE.iter().map_while(|row| {
            if let Run::Words(edit) = row.run {
                Some((row.pass, edit))
            } else {
                None
            }
        });
        edits
            .filter(move |found| self.has(found.0))
            .map(|found| found.1)
    }

    pub fn rows(self) -> impl Iterator<Item = &'static Row> + Clone {
        TABLE.iter().filter(move |row| self.has(row.pass))
    }
}

impl fmt::Debug for PassSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            &self
                .rows()
                .map(|row| row.name)
                .collect::<Vec<_>>()
                .join(", "),
        )
    }
}
