//! Which source lines ran.

use std::collections::BTreeMap;
use std::fmt;

use spirv::Op;

use crate::interp::Lines;
use crate::module::{Inst, Module};

/// How many invocations ran each line of a shader's sources. It prints as an lcov tracefile.
///
/// It is empty unless the module has source lines, and exact only if the module is not optimized.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    files: BTreeMap<String, File>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct File {
    lines: BTreeMap<u32, u64>,
    /// By first line and name.
    functions: BTreeMap<(u32, String), u64>,
}

impl Coverage {
    /// `entries` counts the invocations that entered each block.
    pub(super) fn new(module: &Module, lines: &Lines, entries: &[u64]) -> Self {
        let (info, mut coverage) = (module.info(), Self::default());
        for function in &module.functions {
            let mut start = lines.get(function.first);
            for block in function.blocks.clone() {
                let (first, last) = (module.blocks[block].first, module.blocks[block].last);
                let counted =
                    (first..=last).filter(|&at| does_work(module, &module.insts[at as usize]));
                for (file, line) in counted.filter_map(|at| lines.get(at)) {
                    start = start.or(Some((file, line)));
                    let count = coverage.file(file).lines.entry(line).or_default();
                    *count = entries[block].max(*count);
                }
            }
            if let (Some((file, line)), Some(name)) = (start, info.name(function.id))
                && !function.blocks.is_empty()
            {
                let name = name.replace(|it: char| it.is_control() || it == ',', "?");
                let calls = entries[function.blocks.start];
                coverage.file(file).functions.insert((line, name), calls);
            }
        }
        coverage
    }

    fn file(&mut self, name: &str) -> &mut File {
        self.files.entry(name.to_owned()).or_default()
    }

    /// Adds the counts of other runs, of this shader or another.
    pub fn merge(&mut self, other: &Self) {
        for (name, file) in &other.files {
            let own = self.file(name);
            for (&line, count) in &file.lines {
                *own.lines.entry(line).or_default() += count;
            }
            for (function, count) in &file.functions {
                *own.functions.entry(function.clone()).or_default() += count;
            }
        }
    }

    /// Each line that has code, with its file and how many invocations ran it.
    pub fn lines(&self) -> impl Iterator<Item = (&str, u32, u64)> {
        self.files.iter().flat_map(|(name, file)| {
            let lines = file.lines.iter();
            lines.map(move |(&line, &count)| (name.as_str(), line, count))
        })
    }
}

/// Whether an instruction stands for code on its line.
fn does_work(module: &Module, inst: &Inst) -> bool {
    match inst.op {
        Op::Label | Op::Variable | Op::Line | Op::NoLine | Op::Phi | Op::Unreachable => false,
        Op::SelectionMerge | Op::LoopMerge => false,
        Op::ExtInst => module
            .ext_set(module.operands(inst)[0])
            .is_some_and(|set| !set.is_debug_info()),
        _ => true,
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hit = |count: &&u64| **count > 0;
        for (name, File { lines, functions }) in &self.files {
            writeln!(f, "TN:\nSF:{name}")?;
            for (line, name) in functions.keys() {
                writeln!(f, "FN:{line},{name}")?;
            }
            for ((_, name), count) in functions {
                writeln!(f, "FNDA:{count},{name}")?;
            }
            let called = functions.values().filter(hit).count();
            writeln!(f, "FNF:{}\nFNH:{called}", functions.len())?;
            for (line, count) in lines {
                writeln!(f, "DA:{line},{count}")?;
            }
            let ran = lines.values().filter(hit).count();
            writeln!(f, "LF:{}\nLH:{ran}\nend_of_record", lines.len())?;
        }
        Ok(())
    }
}
