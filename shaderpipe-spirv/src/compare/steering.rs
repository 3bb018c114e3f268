//! Proposes seeds that may reach blocks which have not run. Each way of finding one gets an equal share of the work.

use crate::interp::{BASE_SEEDS, mix, respecialize, vary};

#[derive(Clone, Copy, Default)]
enum Way {
    /// The next seed that has not run.
    #[default]
    Fresh,
    /// Changes a spec constant of a seed that went wrong, since defaults need not fit together.
    Mend,
    /// Changes a spec constant of a promising seed.
    Respecialize,
    /// Redraws some inputs of a promising seed.
    Vary,
}

#[derive(Default)]
pub(super) struct Steering {
    /// The seeds that reached new blocks. Their variations are the likeliest to reach more.
    promising: Vec<u64>,
    /// The first seed that did something undefined, or gave only undefined outputs.
    mendable: Option<u64>,
    /// Whether it was the former.
    has_halted: bool,
    /// The change that let that seed run to its end. Fresh seeds make it too.
    mending: Option<u64>,
    /// For each way, how many seeds it has proposed and the steps that they took.
    tries: [u64; 4],
    work: [u64; 4],
    last: Way,
}

impl Steering {
    pub fn reached_more(&mut self, seed: u64) {
        self.promising.push(seed);
    }

    pub fn went_wrong(&mut self, seed: u64, has_halted: bool) {
        if self.mendable.is_none() {
            (self.mendable, self.has_halted) = (Some(seed), has_halted);
        }
    }

    /// Notes the steps that the last proposal took, and whether it stored anything and ran to its end.
    pub fn learn(&mut self, work: u64, has_stored: bool) {
        self.work[self.last as usize] += work;
        if matches!(self.last, Way::Mend) && has_stored && self.has_halted {
            self.mending
                .get_or_insert(self.tries[Way::Mend as usize] - 1);
        }
    }

    /// The seeds below `used` have run, and the spec constants can change in `changes` ways.
    pub fn propose(&mut self, used: u64, changes: u64, has_evidence: bool) -> u64 {
        let (known, tries) = (self.promising.len() as u64, self.tries);
        let is_open = |&way: &Way| match way {
            Way::Fresh => true,
            Way::Mend => {
                !has_evidence
                    && self.mendable.is_some()
                    && self.mending.is_none()
                    && tries[way as usize] < changes
            }
            Way::Respecialize => {
                known > 0
                    && (has_evidence || self.mendable.is_none())
                    && tries[way as usize] < 2 * changes
            }
            Way::Vary => known > 0 && (has_evidence || self.mendable.is_none()),
        };
        let open = [Way::Respecialize, Way::Vary, Way::Fresh, Way::Mend]
            .into_iter()
            .filter(is_open);
        self.last = open
            .min_by_key(|&way| self.work[way as usize])
            .unwrap_or_default();
        self.tries[self.last as usize] += 1;

        let turn = tries[self.last as usize];
        let choice = mix(turn, self.last as u64);
        // The later a seed reached something new, the deeper it is likely to go.
        let parent = || self.promising[(choice % known).max((choice >> 16) % known) as usize];
        match self.last {
            Way::Fresh => self
                .mending
                .into_iter()
                .fold((used + turn) % BASE_SEEDS as u64, respecialize),
            Way::Mend => respecialize(self.mendable.unwrap_or(0), turn),
            Way::Respecialize if turn < changes => respecialize(self.promising[0], turn),
            Way::Respecialize => respecialize(parent(), turn),
            Way::Vary => vary(parent(), choice >> 32),
        }
    }
}
