//! The outputs that could never be compared, because the old module left them undefined where the new one did not.

use std::collections::{BTreeMap, HashSet};

use super::outputs::outlives_run;
use super::trial::{Pair, Trial};
use crate::interp::{Names, Place};

/// The elements of a buffer count as one output.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Output {
    Stage(Place),
    Resource(u64),
}

#[derive(Default)]
pub(super) struct Skipped {
    compared: HashSet<Output>,
    /// With their names.
    skipped: BTreeMap<Output, String>,
}

/// How many to keep, since each needs a name.
const MOST_KEPT: usize = 16;

impl Skipped {
    /// Adds the pair's last runs.
    pub fn add(&mut self, pair: &mut Pair, trial: &Trial) {
        let Ok(program) = pair.new_program(trial) else {
            return;
        };
        let (old, new, setting) = (&pair.old.machine, &pair.new.machine, trial.setting());
        let mut names = None;
        let mut skip = |own: &mut Self, output, name: &dyn Fn(&Names) -> String| {
            if !own.compared.contains(&output) && own.skipped.len() < MOST_KEPT {
                let names = names.get_or_insert_with(|| {
                    Names::new(pair.new.survey.module, &program, &pair.resources)
                });
                own.skipped.entry(output).or_insert_with(|| name(names));
            }
        };
        self.compared.extend(
            old.records
                .iter()
                .filter(|it| it.value.is_some())
                .map(|it| Output::Stage(it.leaf.place)),
        );
        for record in new.records.iter().filter(|record| record.value.is_some()) {
            skip(self, Output::Stage(record.leaf.place), &|names| {
                names.leaf(&record.leaf)
            });
        }

        let mut written = Vec::new();
        old.memory.written(&mut written);
        written.retain(|it| {
            outlives_run(&pair.resources, it.0)
                && !self.compared.contains(&Output::Resource(it.0 >> 48))
        });
        written.sort_unstable_by_key(|it| it.0);
        let is_defined = |machine: &crate::interp::Machine, &(address, num): &_| {
            machine
                .load(address, num, &setting, &pair.resources)
                .is_some()
        };
        self.compared.extend(
            written
                .iter()
                .filter(|it| is_defined(old, it))
                .map(|it| Output::Resource(it.0 >> 48)),
        );
        for it in written.iter().filter(|it| is_defined(new, it)) {
            skip(self, Output::Resource(it.0 >> 48), &|names| {
                names.address(it.0)
            });
        }
        self.skipped
            .retain(|output, _| !self.compared.contains(output));
    }

    /// Says so, if there are any.
    pub fn gap(&self) -> Option<String> {
        let first = self.skipped.values().next()?;
        let others = if self.skipped.len() > 1 {
            ", among other outputs,"
        } else {
            ""
        };
        Some(format!(
            "{first}{others} was never compared: the old module gives it no defined value"
        ))
    }
}
