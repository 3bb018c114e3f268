//! What is asked of the optimizer for one program.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::catch_unwind;
use std::sync::LazyLock;

use shaderpipe_testkit::generator::{Program, Stage};
use shaderpipe_testkit::random::Rng;
use shaderpipe_testkit::tools::to_words;

pub const PRESETS: [&str; 3] = ["--light", "-Os", "-O"];
const FREEZE: &str = "--freeze-spec-const";

/// The pass flags that `opt --help` lists, grouped where they run the very same passes.
static PASSES: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    let help = shaderpipe::tools::OptFlags::help();
    let mut groups: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    let section = help
        .lines()
        .skip_while(|line| !line.starts_with("Passes"))
        .skip(1);
    for (flag, passes) in section
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.trim().split_once("  "))
    {
        // These change what is bound where, so a program's job would no longer fit.
        let rebinds = passes.contains("split-descriptor") || passes.contains("split-samplers");
        if !flag.contains('=') && !rebinds {
            groups
                .entry(if flag == FREEZE { flag } else { passes.trim() })
                .or_default()
                .push(flag.into());
        }
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    assert!(
        groups.len() > 10,
        "the help text no longer lists the passes as expected"
    );
    // A failure is reported for the first trial that shows it, which should be the one that does least.
    groups.sort_by_key(|(passes, _)| passes.matches(',').count());
    groups.into_iter().map(|(_, flags)| flags).collect()
});

/// Runs of the optimizer, each with its flags and each on the output of the one before.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trial(pub Vec<Vec<String>>);

/// The optimizer's output, with a panic turned into an error.
pub fn optimize(words: &[u32], flags: &[String]) -> Result<Vec<u32>, String> {
    let flags: Vec<_> = flags
        .iter()
        .map(String::as_str)
        .chain(["--validate-after-all"])
        .collect();
    catch_unwind(|| shaderpipe::optimize(words, &flags).map_err(|error| error.to_string()))
        .unwrap_or_else(|panic| {
            let message = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref::<&str>().copied());
            Err(format!("panic: {}", message.unwrap_or_default()))
        })
}

impl Trial {
    pub fn last_flag(&self) -> Option<&str> {
        self.0.last()?.last().map(String::as_str)
    }

    pub fn ends_in_preset(&self) -> bool {
        self.last_flag().is_some_and(|flag| PRESETS.contains(&flag))
    }

    /// Each trial that has one flag less.
    pub fn shorter(&self) -> Vec<Self> {
        let mut shorter = Vec::new();
        for (run, flags) in self.0.iter().enumerate() {
            // Freezing is only right after the defaults have been set.
            for at in (0..flags.len()).filter(|&at| !flags[at].starts_with("--set-")) {
                let mut runs = self.0.clone();
                runs[run].remove(at);
                runs.retain(|flags| flags.iter().any(|flag| !flag.starts_with("--set-")));
                shorter.push(Self(runs));
            }
        }
        shorter
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let runs: Vec<_> = self
            .0
            .iter()
            .map(|flags| format!("`{}`", flags.join(" ")))
            .collect();
        f.write_str(
            if runs.is_empty() {
                "the input".into()
            } else {
                runs.join(" then ")
            }
            .as_str(),
        )
    }
}

/// Chooses flags for one program.
pub struct Chooser {
    pub rng: Rng,
    /// What must come before freezing, for the frozen program to do what the original does on its job.
    before_freezing: Option<String>,
}

impl Chooser {
    pub fn new(program: &Program) -> Self {
        let values: Vec<_> = program
            .job(0)
            .spec_constants
            .iter()
            .map(|(_, bytes)| to_words(bytes)[0])
            .collect();
        let set = format!(
            "--set-spec-const-default-value=0:{} 1:{} 2:{}",
            values[0],
            values[1] as i32,
            values[2] != 0
        );
        Self {
            rng: Rng::new(program.seed ^ 0x7419),
            before_freezing: (program.stage == Stage::Compute).then_some(set),
        }
    }

    fn spell(&mut self, flag: &str) -> Vec<String> {
        match flag {
            FREEZE => self
                .before_freezing
                .iter()
                .cloned()
                .chain([flag.into()])
                .collect(),
            "--scalar-replacement" if self.rng.percent(30) => {
                vec![format!("{flag}={}", self.rng.below(4))]
            }
            _ if PRESETS.contains(&flag) && self.rng.percent(50) => [
                "--preserve-bindings",
                "--preserve-interface",
                "--preserve-spec-constants",
                flag,
            ]
            .map(Into::into)
            .into(),
            _ => vec![flag.into()],
        }
    }

    /// One pass or, less often, a preset.
    pub fn any(&mut self) -> Vec<String> {
        let group = &PASSES[self.rng.below(PASSES.len())];
        let flag = if self.rng.percent(20) {
            self.rng.pick(&PRESETS).into()
        } else {
            self.rng.pick(group)
        };
        self.spell(&flag)
    }

    /// Every pass alone, every preset, and some passes in a random order.
    pub fn first_runs(&mut self) -> Vec<Vec<String>> {
        let mut flags: Vec<_> = PASSES.iter().map(|group| self.rng.pick(group)).collect();
        flags.extend(PRESETS.map(Into::into));
        let mut runs: Vec<_> = flags.iter().map(|flag| self.spell(flag)).collect();
        runs.push(
            (0..self.rng.between(3, 7))
                .flat_map(|_| self.any())
                .collect(),
        );
        runs
    }
}
