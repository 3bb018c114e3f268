//! How far a search has come, and how much more it may spend.

use super::skipped::Skipped;
use super::steering::Steering;
use super::trial::Case;
use crate::interp::is_favourite;

/// What may follow the seeds that were asked for. Work is counted in shares of one seed's budget.
pub(super) struct Allowance {
    /// For each seed asked for, how many more to try while changed blocks have not run.
    pub tries: u64,
    /// Those get a share for each seed asked for, and these besides: as a rule, and while little has been shown.
    pub spare_shares: u64,
    pub thin_shares: u64,
    /// For how many of every three seeds asked for there must be evidence.
    pub thirds: u64,
    /// The steps that steering may take in any case, and the aimed search too.
    pub least_steps: u64,
}

pub(super) const IN_DIFF: Allowance = Allowance {
    tries: 12,
    spare_shares: 12,
    thin_shares: 128,
    thirds: 3,
    least_steps: 300_000,
};
pub(super) const IN_BUILD: Allowance = Allowance {
    tries: 6,
    spare_shares: 4,
    thin_shares: 64,
    thirds: 2,
    least_steps: 100_000,
};
pub(super) const SHARES_PER_BUDGET: u64 = 32;
/// The aimed search's shares for each seed asked for.
pub(super) const AIMED_SHARES: u64 = 2;
/// The smallest budget that `Options::effort` may lead to.
pub(super) const LEAST_STEPS: u64 = 150_000;
/// How many times that budget the seeds have that are likeliest to give evidence, until there is some.
const FAVOUR: u64 = 6;

/// Why a case runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// It is one of the seeds asked for, so its failure is reported.
    Required,
    /// It may reach blocks that have not run. The new module runs only if there is something to learn.
    Steered,
    Aimed,
}

/// How far the search of one entry point has come.
#[derive(Default)]
pub(super) struct Progress {
    /// How many cases were compared that had a defined output.
    pub evidence: u64,
    /// How many of the seeds asked for gave nothing out.
    pub silent: u32,
    /// How many seeds ran out of steps.
    pub exhausted: u32,
    /// The most steps that another seed took, and those that the first evidence took.
    pub longest: u64,
    pub typical: u64,
    /// The blocks of each module that the entry point may run. Empty until a seed has run to its end.
    pub runnable: [Vec<u32>; 2],
    /// The seeds that were compared: those that showed something new, and the others.
    pub seeds: [Vec<u64>; 2],
    /// The cases that showed something new.
    pub novel: Vec<Case>,
    pub steering: Steering,
    pub skipped: Skipped,
}

impl Progress {
    /// The steps that a seed may take, where the usual budget is `full`.
    pub fn budget(&self, seed: u64, role: Role, full: u64) -> u64 {
        if self.evidence == 0 && is_favourite(seed) && role != Role::Aimed {
            return full.saturating_mul(FAVOUR);
        }
        // It shrinks once seeds keep running out of it, as they do where an input bounds a loop.
        let shrunk = full >> (2 * self.exhausted.saturating_sub(1).min(3));
        let budget = shrunk.max(self.longest.saturating_mul(4)).min(full);
        match role {
            Role::Aimed => (full / 8).max(self.typical * 3 / 2),
            Role::Steered if self.evidence > 0 => budget.min((full / 8).max(self.typical * 3 / 2)),
            _ => budget,
        }
    }
}
