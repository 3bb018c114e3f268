//! Makes a failure small, and writes it down.

use std::collections::HashSet;
use std::path::Path;
use std::{fs, io};

use shaderpipe_testkit::generator::{Form, Program, compile};
use shaderpipe_testkit::tools::to_bytes;

use super::trials::optimize;
use super::{Failure, Harness};

/// How many candidates share one start of the compiler.
const BATCH: usize = 24;
/// The most candidates to try. With debug information each takes a compiler process of its own.
const MAX_CANDIDATES: usize = 1200;
const MAX_DEBUG_CANDIDATES: usize = 150;

impl Harness<'_> {
    /// The same failure on `program`, if it still has it.
    fn persists(
        &self,
        program: &Program,
        module: &Result<Vec<u32>, String>,
        failure: &Failure,
    ) -> Option<Failure> {
        let again = self.repeat(
            program,
            module.as_ref().ok()?,
            &failure.trial,
            failure.judge,
        )?;
        (again.gist() == failure.gist()).then_some(again)
    }

    /// A smaller program that fails in the same way with fewer flags.
    pub fn shrink(&self, mut program: Program, mut failure: Failure) -> (Program, Failure) {
        let module = compile(&[program.clone()]).remove(0);
        let with = |failure: &Failure, trial| {
            self.persists(
                &program,
                &module,
                &Failure {
                    trial,
                    ..failure.clone()
                },
            )
        };
        while let Some(shorter) = failure
            .trial
            .shorter()
            .into_iter()
            .find_map(|trial| with(&failure, trial))
        {
            failure = shorter;
        }
        let plain = Program {
            form: Form::Plain,
            ..program.clone()
        };
        if self
            .persists(&plain, &compile(std::slice::from_ref(&plain))[0], &failure)
            .is_some()
        {
            program = plain;
        }

        let mut left = if program.form == Form::DebugInfo {
            MAX_DEBUG_CANDIDATES
        } else {
            MAX_CANDIDATES
        };
        let (mut tried, mut progressed) = (HashSet::new(), false);
        while left > 0 {
            let untried = program
                .template
                .parts()
                .into_iter()
                .filter(|&part| tried.insert(part));
            let parts: Vec<_> = untried.take(BATCH).collect();
            if parts.is_empty() {
                // A declaration can go only after its uses have.
                if !std::mem::take(&mut progressed) {
                    break;
                }
                tried.clear();
                continue;
            }
            left = left.saturating_sub(parts.len());
            let without = |parts: &[usize]| {
                let mut smaller = program.clone();
                parts.iter().for_each(|&part| smaller.template.reduce(part));
                smaller
            };
            let alone: Vec<_> = parts.chunks(1).map(without).collect();
            let modules = compile(&alone);
            let needless = (0..parts.len())
                .filter(|&at| self.persists(&alone[at], &modules[at], &failure).is_some());
            let needless: Vec<_> = needless.map(|at| parts[at]).collect();
            // Parts that can each go alone may not all go together.
            let counts = std::iter::successors(Some(needless.len()), |count| Some(count / 2))
                .take_while(|&it| it > 0);
            let together: Vec<_> = counts.map(|count| without(&needless[..count])).collect();
            let best = together
                .iter()
                .zip(compile(&together))
                .find_map(|(smaller, module)| {
                    self.persists(smaller, &module, &failure)
                        .map(|again| (smaller.clone(), again))
                });
            if let Some(best) = best {
                (program, failure, progressed) = (best.0, best.1, true);
                for part in &needless {
                    tried.remove(part);
                }
            }
        }
        (program, failure)
    }
}

/// Writes the source, the message, and each module on the way as a binary and as text. `0.spv` is the input.
pub fn save(folder: &Path, program: &Program, failure: &Failure) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(
        folder.join("source").with_extension(program.extension()),
        program.source(),
    )?;
    let (seed, form, target) = (program.seed, program.form, program.target_env());
    fs::write(
        folder.join("failure.txt"),
        format!("seed {seed}, {form:?}, {target}\n{failure}\n"),
    )?;
    let mut module = compile(std::slice::from_ref(program)).remove(0);
    for at in 0..=failure.trial.0.len() {
        let Ok(words) = &module else { break };
        fs::write(folder.join(format!("{at}.spv")), to_bytes(words))?;
        fs::write(
            folder.join(format!("{at}.spvasm")),
            shaderpipe::disassemble(words).unwrap_or_else(|it| it.to_string()),
        )?;
        if let Some(flags) = failure.trial.0.get(at) {
            let unchecked = [&["--skip-validation".into()], &flags[..]].concat();
            module = optimize(words, &unchecked);
        }
    }
    Ok(())
}
