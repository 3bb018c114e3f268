//! Runs the optimizer and refuses its result unless that is valid and behaves like its input.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use super::compare_paths::replay_command;
use crate::binary::{self, ByteOrder};
use crate::cache::Recipe;
use crate::compare::{self, Comparer, Comparison, Verdict};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::module::{Id, Module};
use crate::opt::{self, Optimizer, Plan};
use crate::validate::{self, Validator};

/// What a result is held to.
#[derive(Clone, Copy)]
pub(super) struct Standard<'a> {
    pub validation: validate::Options,
    pub spirv_val: bool,
    pub verification: Option<&'a compare::Options>,
    /// See `Profile::rejected_dir`.
    pub rejected_dir: &'a Path,
}

/// Why a result was refused.
pub(super) struct Refusal {
    /// What the optimizer did, as in "made an invalid module: ...".
    pub fault: String,
    pub comparison: Option<Box<Comparison>>,
    /// Whether the optimizer refused the request, which is then no bug of ours.
    pub is_bad_request: bool,
}

impl From<String> for Refusal {
    fn from(fault: String) -> Self {
        Self {
            fault,
            comparison: None,
            is_bad_request: false,
        }
    }
}

#[derive(Default)]
pub(super) struct Guard {
    pub validator: Validator,
    optimizer: Optimizer,
    comparer: Comparer,
}

impl Guard {
    /// Runs `plan` on `input`, into `output`. Gives the comparison, if `standard` asks for one.
    pub fn run(
        &mut self,
        input: &Module,
        plan: &Plan,
        standard: Standard,
        output: &mut Module,
    ) -> Result<Option<Comparison>, Refusal> {
        #[cfg(not(test))]
        let optimize = Optimizer::run;
        #[cfg(test)]
        let optimize = super::tests::optimize_with_a_bug;
        let optimizer = &mut self.optimizer;
        match panic::catch_unwind(AssertUnwindSafe(|| {
            optimize(optimizer, input, plan, &mut output.words)
        })) {
            Ok(Ok(())) => self.judge(input, standard, output),
            Ok(Err(error)) if error.kind() == ErrorKind::Settings => Err(Refusal {
                is_bad_request: true,
                ..error.to_string().into()
            }),
            Ok(Err(error)) => Err(format!("failed: {error}").into()),
            Err(panic) => {
                self.optimizer = Optimizer::default();
                Err(format!("panicked: {}", panic_message(&*panic)).into())
            }
        }
    }

    /// Parses `output.words`, and holds them to `standard`.
    pub fn judge(
        &mut self,
        input: &Module,
        standard: Standard,
        output: &mut Module,
    ) -> Result<Option<Comparison>, Refusal> {
        let mut checked = output
            .reparse()
            .and_then(|()| self.validator.check(output, &standard.validation).map(drop));
        // Legalization starts from handles that are anywhere.
        if !standard.validation.before_legalization {
            checked = checked.and_then(|()| validate::check_handles(input, output));
        }
        if standard.spirv_val {
            checked = checked.and_then(|()| {
                crate::second_opinion::second_opinion(&output.words, &standard.validation)
            });
        }
        checked.map_err(|error| format!("made an invalid module: {error}"))?;
        let Some(options) = standard.verification else {
            return Ok(None);
        };
        let comparer = &mut self.comparer;
        let compared = panic::catch_unwind(AssertUnwindSafe(|| {
            comparer.compare(input, output, options)
        }));
        let comparison = compared.unwrap_or_else(|panic| {
            self.comparer = Comparer::default();
            unverified(input, options, &panic_message(&*panic))
        });
        if comparison.verdict != Verdict::Different {
            return Ok(Some(comparison));
        }
        let evidence = comparison
            .counterexample
            .as_ref()
            .map(|found| format!(": {found}"))
            .unwrap_or_default();
        let fault = format!("changed the shader's behaviour{evidence}");
        Err(Refusal {
            comparison: Some(Box::new(comparison)),
            ..fault.into()
        })
    }

    /// The new ids of the last plan's `keep_functions`.
    pub fn kept(&self) -> Vec<Id> {
        self.optimizer.kept().to_vec()
    }

    /// What only raw HLSL may hold, if a refused output of legalization holds that and is otherwise valid.
    #[cold]
    pub fn still_illegal(
        &mut self,
        plan: &Plan,
        standard: Standard,
        output: &mut Module,
    ) -> Option<Error> {
        let (strict, mut lenient) = (standard.validation, standard.validation);
        lenient.before_legalization = true;
        plan.stages.iter().find(|stage| stage.legalizes())?;
        output.reparse().ok()?;
        self.validator.check(output, &lenient).ok()?;
        self.validator.check(output, &strict).err()
    }

    /// Says which pass of a refused plan is at fault, and what it did.
    #[cold]
    pub fn blame(
        &mut self,
        input: &Module,
        plan: &Plan,
        mut standard: Standard,
        refusal: &Refusal,
    ) -> String {
        // Short of its last step, legalization leaves what only this allows.
        standard.validation.before_legalization |=
            self.validator.check(input, &standard.validation).is_err();
        let mut output = Module::default();
        let mut fault_of = |plan: &Plan| {
            let found = self.run(input, plan, standard, &mut output).err()?;
            Some((found, output.words.clone()))
        };
        match opt::blame(input, plan, &mut fault_of) {
            Some((pass, (found, words))) => {
                let replay = replay_line([&input.words, &words], standard, &found);
                format!("the pass `{pass}` {}{replay}", found.fault)
            }
            None => format!("the optimizer {}", refusal.fault),
        }
    }
}

/// Saves two modules that were found to differ, and gives a line with the command that shows it again.
fn replay_line(modules: [&[u32]; 2], standard: Standard, refusal: &Refusal) -> String {
    let example = refusal
        .comparison
        .as_ref()
        .and_then(|found| found.counterexample.as_ref());
    let (Some(example), Some(options)) = (example, standard.verification) else {
        return String::new();
    };
    let [old, new] = modules.map(|words| binary::encode(words, ByteOrder::Little));
    let name = Recipe::new("rejected")
        .content("old", &old)
        .content("new", &new)
        .key()
        .hex();
    let [old_file, new_file] =
        ["old", "new"].map(|side| standard.rejected_dir.join(format!("{name:.12}.{side}.spv")));
    match files::replace_with_folder(&old_file, &old)
        .and_then(|()| files::replace_with_folder(&new_file, &new))
    {
        Ok(()) => format!(
            "\nreplay: {}",
            replay_command([&old_file, &new_file], "", example.seed, options)
        ),
        Err(error) => format!("\nthe modules cannot be saved for a replay: {error}"),
    }
}

/// A fault in the prover or the interpreter says nothing about the optimizer's result.
fn unverified(input: &Module, options: &compare::Options, panic: &str) -> Comparison {
    let mut comparison = Comparison::new(Verdict::Inconclusive);
    comparison.blocks_total = input.blocks.len() as u32;
    let reason = format!("verification panicked, which is a bug in shaderpipe: {panic}");
    comparison.reasons.push((reason, options.seeds));
    comparison
}

pub(super) fn panic_message(panic: &(dyn Any + Send)) -> String {
    let text = panic
        .downcast_ref::<&str>()
        .copied()
        .or(panic.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("no message").to_owned()
}
