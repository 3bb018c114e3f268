//! A report's sums, and its one-line summary.

use std::collections::BTreeMap;

use super::words::{counted, grouped};
use super::{Change, Measure, Report, ShaderReport, Status};
use crate::compare::{Comparison, Evidence, Verdict};

const MEASURES: usize = Measure::ALL.len();

#[derive(Default)]
pub(super) struct Totals {
    /// Over the shaders that have both.
    pub before: [u64; MEASURES],
    pub after: [u64; MEASURES],
    pub blocks_run: u64,
    pub blocks_total: u64,
}

impl Report {
    /// All shaders but those that are untouched since the revision that they are compared with.
    pub(super) fn relevant(&self) -> impl Iterator<Item = &ShaderReport> {
        self.shaders
            .iter()
            .filter(|shader| !self.is_diff() || !matches!(shader.change, Change::None))
    }

    pub(super) fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        for shader in self.relevant() {
            if let (Some(before), Some(after)) = (&shader.before, &shader.after) {
                for at in 0..MEASURES {
                    totals.before[at] += before.0[at] as u64;
                    totals.after[at] += after.0[at] as u64;
                }
            }
            if let Some(comparison) = &shader.verification {
                totals.blocks_run += comparison.blocks_run as u64;
                totals.blocks_total += comparison.blocks_total as u64;
            }
        }
        totals
    }

    pub(super) fn count(&self, wanted: impl Fn(&ShaderReport) -> bool) -> usize {
        self.relevant().filter(|shader| wanted(shader)).count()
    }

    /// What is new since the last build, or only on the new side of a comparison.
    pub(super) fn added(&self) -> Vec<&str> {
        let built = self
            .shaders
            .iter()
            .filter(|shader| matches!(shader.change, Change::Added));
        self.added
            .iter()
            .map(String::as_str)
            .chain(built.map(|shader| shader.output.as_str()))
            .collect()
    }

    /// Why seeds gave no evidence: each reason with its numbers of shaders and seeds, the most common first.
    pub(super) fn reasons(&self) -> Vec<(&str, usize, usize)> {
        let mut counts = BTreeMap::<&str, (usize, usize)>::new();
        for (reason, seeds) in self
            .shaders
            .iter()
            .filter_map(ShaderReport::verification)
            .flat_map(|found| &found.reasons)
        {
            let count = counts.entry(reason).or_default();
            *count = (count.0 + 1, count.1 + *seeds as usize);
        }
        let mut reasons: Vec<_> = counts
            .into_iter()
            .map(|(reason, count)| (reason, count.0, count.1))
            .collect();
        reasons.sort_by_key(|reason| std::cmp::Reverse(reason.1));
        reasons
    }

    /// Why shaders were not proved: each cause with its number of shaders, the most common first.
    pub(super) fn causes(&self) -> Vec<(&str, usize)> {
        let mut counts = BTreeMap::<&str, usize>::new();
        for comparison in self.relevant().filter_map(ShaderReport::verification) {
            if let Some(unproved) = &comparison.unproved {
                *counts.entry(&unproved.cause).or_default() += 1;
            }
        }
        let mut causes = Vec::from_iter(counts);
        causes.sort_by_key(|cause| std::cmp::Reverse(cause.1));
        causes
    }

    /// The whole report in one line, such as `40 shaders rebuilt, all behave the same`.
    pub fn headline(&self) -> String {
        if self.is_diff() {
            self.diff_headline()
        } else {
            self.build_headline()
        }
    }

    fn build_headline(&self) -> String {
        let statuses =
            Status::ALL.map(|status| (self.count(|shader| shader.status == status), status.name()));
        match listed(&statuses) {
            list if list.is_empty() => "no shaders".into(),
            list => format!("{}: {list}", counted(self.shaders.len(), "shader")),
        }
    }

    fn diff_headline(&self) -> String {
        // Only a comparison with a revision knows which shaders were left alone, and does not run those.
        let untouched = self.shaders.len() - self.relevant().count();
        let (touched, failed) = (
            self.shaders.len() - untouched,
            self.count(|shader| shader.status == Status::Failed),
        );
        let with = |verdict| {
            self.count(|shader| {
                shader.verdict() == Some(verdict) && shader.status != Status::Failed
            })
        };
        let verb = if self
            .shaders
            .iter()
            .any(|shader| shader.change != Change::Unknown)
        {
            "rebuilt"
        } else {
            "compared"
        };
        let (same, different) = (with(Verdict::Same), with(Verdict::Different));
        let mut headline = match (touched, same) {
            (0, _) => format!("no shader {verb}"),
            (1, 1) => format!("1 shader {verb}, it behaves the same"),
            _ if touched == same => {
                format!("{} {verb}, all behave the same", counted(touched, "shader"))
            }
            _ => {
                let verdicts = [
                    (
                        different,
                        if different == 1 {
                            "behaves differently"
                        } else {
                            "behave differently"
                        },
                    ),
                    (failed, "failed"),
                    (with(Verdict::Inconclusive), "inconclusive"),
                    (same, "the same"),
                ];
                format!(
                    "{} {verb}: {}",
                    counted(touched, "shader"),
                    listed(&verdicts)
                )
            }
        };
        let rest = listed(&[
            (
                self.count(|shader| !shader.interface.is_empty()),
                "with a changed interface",
            ),
            (self.added.len(), "added"),
            (self.removed.len(), "removed"),
            (untouched, "untouched"),
        ]);
        if !rest.is_empty() {
            headline = format!("{headline}; {rest}");
        }
        headline
    }

    /// `3 proved, 2 tested, 1 inconclusive; 20 of 24 blocks run`, if anything was compared.
    pub(super) fn verdicts(&self, totals: &Totals) -> Option<String> {
        let count = |wanted: &dyn Fn(&Comparison) -> bool| {
            self.count(|shader| shader.verification().is_some_and(wanted))
        };
        let resting_on = |evidence| count(&|found| found.evidence == Some(evidence));
        let with = |verdict: Verdict| (count(&|found| found.verdict == verdict), verdict.name());
        let list = listed(&[
            (resting_on(Evidence::Proof), "proved"),
            (
                resting_on(Evidence::InexactProof),
                "proved with inexact floats",
            ),
            (resting_on(Evidence::Tests), "tested"),
            with(Verdict::Different),
            with(Verdict::Inconclusive),
        ]);
        let (run, total) = (grouped(totals.blocks_run), grouped(totals.blocks_total));
        (!list.is_empty()).then(|| {
            if totals.blocks_total == 0 {
                list
            } else {
                format!("{list}; {run} of {total} blocks run")
            }
        })
    }

    /// `2 hits, 1 miss; 4 downloads`.
    pub(super) fn cache_use(&self) -> String {
        let Some(downloads) = self.downloads else {
            return "off".into();
        };
        let hits = self.count(|shader| shader.cache_hit);
        let misses = self.shaders.len() - hits;
        let misses = format!(
            "{} {}",
            grouped(misses as u64),
            if misses == 1 { "miss" } else { "misses" }
        );
        let remote = if downloads > 0 {
            format!("; {}", counted(downloads as usize, "download"))
        } else {
            String::new()
        };
        format!("{}, {misses}{remote}", counted(hits, "hit"))
    }

    /// `1 modified, 2 added`, if the build had an earlier one to compare with.
    pub(super) fn since_last_build(&self) -> Option<String> {
        let had_outputs = self
            .shaders
            .iter()
            .any(|shader| matches!(shader.change, Change::None | Change::Modified(_)));
        let list = listed(&[
            (
                self.count(|shader| matches!(shader.change, Change::Modified(_))),
                "modified",
            ),
            (self.added().len(), "added"),
            (self.removed.len(), "removed"),
        ]);
        (had_outputs || !self.removed.is_empty()).then(|| {
            if list.is_empty() {
                "no change".into()
            } else {
                list
            }
        })
    }
}

/// `2 this, 1 that`, without the zeros.
fn listed(counts: &[(usize, &str)]) -> String {
    let present = counts.iter().filter(|(count, _)| *count > 0);
    present
        .map(|(count, what)| format!("{} {what}", grouped(*count as u64)))
        .collect::<Vec<_>>()
        .join(", ")
}
