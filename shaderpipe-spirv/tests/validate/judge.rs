//! spirv-val's verdicts on many modules at once, and how ours compare.

use std::fs;
use std::process::Command;

use shaderpipe_spirv::{ErrorKind, TargetEnv, ValidateOptions, validate};
use shaderpipe_testkit::tools::{spirv_val, to_bytes};

/// What spirv-val says against each module, with scalar block layout. One process reads them all from a folder.
pub fn verdicts(modules: &[Vec<u32>], target: TargetEnv) -> Vec<Result<(), String>> {
    let folder = tempfile::tempdir().unwrap();
    for (number, words) in modules.iter().enumerate() {
        fs::write(
            folder.path().join(format!("module-{number}.spv")),
            to_bytes(words),
        )
        .unwrap();
    }
    let flags = ["--scalar-block-layout", "--target-env", &target.to_string()];
    let output = Command::new("spirv-val")
        .args(flags)
        .arg(folder.path())
        .output()
        .unwrap();
    if !matches!(output.status.code(), Some(0 | 1)) {
        // Some damaged modules crash it, which takes the rest with them.
        return modules
            .iter()
            .map(|words| spirv_val(words, &flags))
            .collect();
    }
    let mut verdicts = vec![Ok(()); modules.len()];
    for line in String::from_utf8_lossy(&output.stderr)
        .lines()
        .filter(|line| line.starts_with("error: "))
    {
        if let Some((number, message)) = line
            .split_once("module-")
            .and_then(|(_, rest)| rest.split_once(".spv:"))
        {
            verdicts[number.parse::<usize>().unwrap()] = Err(message.to_owned());
        }
    }
    verdicts
}

#[derive(Default)]
pub struct Tally {
    /// How many modules spirv-val accepts and rejects.
    pub accepted: usize,
    pub rejected: usize,
    /// Those of the rejected that we cannot even parse.
    pub unparsed: usize,
    pub wrongly_rejected: Vec<String>,
    pub missed: Vec<String>,
}

impl Tally {
    /// Adds `modules`. `describe` tells, by its number, which one a line is about.
    pub fn add(
        &mut self,
        modules: &[Vec<u32>],
        target: TargetEnv,
        describe: impl Fn(usize) -> String,
    ) {
        let mut options = ValidateOptions::default();
        (options.target, options.scalar_block_layout) = (Some(target), true);
        for (number, (words, theirs)) in modules.iter().zip(verdicts(modules, target)).enumerate() {
            self.accepted += theirs.is_ok() as usize;
            self.rejected += theirs.is_err() as usize;
            match (validate(words, &options), theirs) {
                // A build passes such a module through.
                (Err(ours), Ok(())) if ours.kind() == ErrorKind::Unknown => {}
                (Err(ours), Ok(())) => self
                    .wrongly_rejected
                    .push(format!("{}: {ours}", describe(number))),
                (Ok(_), Err(theirs)) => self.missed.push(format!("{}: {theirs}", describe(number))),
                (Err(ours), Err(_)) => {
                    self.unparsed += !matches!(ours.kind(), ErrorKind::Invalid) as usize
                }
                (Ok(_), Ok(())) => {}
            }
        }
    }
}

/// A count from the environment, for a longer run than CI's.
pub fn count_from(variable: &str, default: usize) -> usize {
    std::env::var(variable).map_or(default, |text| {
        text.parse()
            .unwrap_or_else(|_| panic!("{variable} is not a number"))
    })
}
