//! spirv-opt's command line.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::error::Result;
use crate::opt::{self, Flags};
use crate::optimize::read_config;

/// A list of spirv-opt's flags that is known to be right. Unlike [`optimize`](crate::optimize), it prints nothing.
///
/// ```
/// # let words = shaderpipe::assemble(shaderpipe_testkit::example::SCALE)?;
/// let flags = shaderpipe::tools::OptFlags::parse(vec!["-O".into(), "--time-report".into()])?;
/// let mut times = String::new();
/// let optimized = flags.run(&words, &mut |text| times += text, &mut |warning| panic!("{warning}"))?;
/// assert!(optimized.len() < words.len() && times.contains("ms"));
/// # Ok::<(), shaderpipe::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct OptFlags {
    flags: Vec<String>,
    /// The path and the text of each `-Oconfig` file. One may be a pipe, which can be read only once.
    configs: HashMap<String, (PathBuf, String)>,
}

impl OptFlags {
    /// Checks the flags, and reads the files that they name.
    pub fn parse(flags: Vec<String>) -> Result<Self> {
        let mut configs = HashMap::new();
        Flags::parse(&flags, &mut |file| {
            let config = read_config(file.into())?;
            Ok(configs.entry(file.to_owned()).or_insert(config).clone())
        })?;
        Ok(Self { flags, configs })
    }

    /// A list of all flags, for `--help`.
    pub fn help() -> String {
        opt::flag_help()
    }

    /// Whether `flag` takes the next argument as its value.
    pub fn takes_value(flag: &str) -> bool {
        Flags::takes_value(flag)
    }

    /// Optimizes a module. Calls `log` with what the flags ask to be printed, and `warn` with each warning.
    pub fn run(
        &self,
        words: &[u32],
        log: &mut dyn FnMut(&str),
        warn: &mut dyn FnMut(&str),
    ) -> Result<Vec<u32>> {
        let config = &mut |file: &str| Ok(self.configs[file].clone());
        opt::optimize_with_log(&self.flags, config, &mut || Ok(words.to_vec()), log, warn)
    }
}
