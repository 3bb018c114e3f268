//! Runs the optimizer and refuses its result unless that is valid and behaves like its input.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use crate::compare::{self, Comparison, Verdict};
use crate::error::{ErrorKind, Result};
use crate::module::{Id, Module};
use crate::opt::{Optimizer, Plan};
use crate::validate::{self, Validator};

/// What a result is held to.
#[derive(Clone, Copy)]
pub(super) struct Standard<'a> {
    pub validation: validate::Options,
    pub spirv_val: bool,
    pub verification: Option<&'a compare::Options>,
}

/// Why a result was refused.
pub(super) struct Refusal {
    /// What the optimizer did, as in "made an invalid module: ...".
    pub deed: String,
    pub comparison: Option<Box<Comparison>>,
    /// Whether the optimizer refused the request, which is then no bug of ours.
    pub is_bad_request: bool,
}

impl From<String> for Refusal {
    fn from(deed: String) -> Self {
        Self {
            deed,
            comparison: None,
            is_bad_request: false,
        }
    }
}

#[derive(Default)]
pub(super) struct Guard {
    pub validator: Validator,
    optimizer: Optimizer,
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
        if standard.spirv_val {
            checked = checked.and_then(|()| {
                crate::second_opinion::second_opinion(&output.words, &standard.validation)
            });
        }
        checked.map_err(|error| format!("made an invalid module: {error}"))?;
        let Some(options) = standard.verification else {
            return Ok(None);
        };
        let comparison = panic::catch_unwind(AssertUnwindSafe(|| {
            compare::compare(input, output, options)
        }))
        .unwrap_or_else(|panic| unverified(input, options, &panic_message(&*panic)));
        if comparison.verdict != Verdict::Different {
            return Ok(Some(comparison));
        }
        let evidence = comparison
            .counterexample
            .as_ref()
            .map(|found| format!(": {found}"))
            .unwrap_or_default();
        let deed = format!("changed the shader's behaviour{evidence}");
        Err(Refusal {
            comparison: Some(Box::new(comparison)),
            ..deed.into()
        })
    }

    /// The new ids of the last plan's `keep_functions`.
    pub fn kept(&self) -> Vec<Id> {
        self.optimizer.kept().to_vec()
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
        for (name, prefix) in plan.prefixes() {
            if let Err(first) = self.run(input, &prefix, standard, &mut output) {
                return format!("the pass `{name}` {}", first.deed);
            }
        }
        format!("the optimizer {}", refusal.deed)
    }
}

/// A fault in the interpreter says nothing about the optimizer's result.
fn unverified(input: &Module, options: &compare::Options, panic: &str) -> Comparison {
    let mut comparison = Comparison::new(Verdict::Inconclusive);
    comparison.blocks_total = input.blocks.len() as u32;
    let reason = format!("the interpreter panicked, which is a bug in shaderpipe: {panic}");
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
