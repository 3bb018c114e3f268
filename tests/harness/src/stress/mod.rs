//! Feeds generated programs to every preset and pass, and has four judges look at what comes out: our validator,
//! spirv-val, the interpreter and a Vulkan driver.

mod judges;
mod shrink;
mod trials;

use std::fmt;

use shaderpipe_testkit::vulkan::Device;

pub use shrink::save;
pub use trials::{PRESETS, Trial};

/// How the work is shared out. The two judges in this process see every output; the outside ones cost far more.
#[derive(Clone, Copy)]
pub struct Harness<'a> {
    pub device: Option<&'a Device>,
    /// The share of single passes' outputs that spirv-val sees, in percent. It sees those of all presets.
    pub spirv_val_share: usize,
    /// How many outputs of a hundred programs the driver runs.
    pub driver_runs: usize,
    /// Whether the driver runs the input first. If it crashes on that, the fault is its own.
    pub drives_input: bool,
    /// Is told each step before it starts, so that a crash can be placed.
    pub progress: &'a (dyn Fn(&str) + Sync),
}

/// Who objected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judge {
    /// The optimizer gave an error, which includes our validator's, or it panicked.
    Optimizer,
    SpirvVal,
    Interpreter,
    /// The interpreter as `diff` drives it, on inputs of its own.
    Diff,
    Driver,
    /// The interpreter and the driver disagree on the input itself, or the interpreter cannot run it.
    Reference,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub trial: Trial,
    pub judge: Judge,
    pub message: String,
}

impl Failure {
    /// The judge and the gist of the message, without ids and values.
    fn gist(&self) -> String {
        let line = self.message.lines().next().unwrap_or_default();
        let words = line
            .split_whitespace()
            .filter(|word| !word.contains(['%', '/']) || word.contains(".rs:"));
        let letters = words
            .flat_map(|word| word.split(|c: char| !c.is_ascii_alphabetic()))
            .filter(|it| !it.is_empty());
        format!(
            "{:?}-{}",
            self.judge,
            letters.take(10).collect::<Vec<_>>().join("-")
        )
        .to_lowercase()
    }

    /// A name that failures with one cause are likely to share. It can name a folder.
    pub fn kind(&self) -> String {
        match (self.judge, self.trial.last_flag()) {
            (Judge::Interpreter | Judge::Diff | Judge::Driver, Some(flag)) => {
                format!("{}{flag}", self.gist())
            }
            _ => self.gist(),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} on {}: {}", self.judge, self.trial, self.message)
    }
}

/// How much was judged.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub programs: u64,
    /// Programs that did not compile, or that the compiler made an invalid module of.
    pub unusable: u64,
    pub optimizations: u64,
    /// Outputs that differ from the input and from each other.
    pub outputs: u64,
    pub by_spirv_val: u64,
    pub by_interpreter: u64,
    pub by_driver: u64,
    pub failures: u64,
}

impl Tally {
    fn counts(&mut self) -> [(&'static str, &mut u64); 8] {
        [
            ("programs", &mut self.programs),
            ("unusable", &mut self.unusable),
            ("optimizations", &mut self.optimizations),
            ("distinct outputs", &mut self.outputs),
            ("judged by spirv-val", &mut self.by_spirv_val),
            ("by the interpreter", &mut self.by_interpreter),
            ("by the driver", &mut self.by_driver),
            ("failures", &mut self.failures),
        ]
    }

    /// Adds the counts in another tally's text.
    pub fn add(&mut self, text: &str) {
        let numbers = text.split(' ').filter_map(|word| word.parse::<u64>().ok());
        self.counts()
            .into_iter()
            .zip(numbers)
            .for_each(|((_, count), more)| *count += more);
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(
            &{ *self }
                .counts()
                .map(|(name, count)| format!("{count} {name}"))
                .join(", "),
        )
    }
}
