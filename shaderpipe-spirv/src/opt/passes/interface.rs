//! What a pass is, and what it is given.

use std::fmt::Debug;

use super::mem2reg::SsaBuilder;
use super::repair::Repair;
use super::{Pass, PassSet};
use crate::error::Result;
use crate::opt::analysis::{Analysis, Cfg, Settled, VariableUses};
use crate::opt::ir::{Func, Shader};

/// What passes work on and share.
#[derive(Debug, Default)]
pub(in crate::opt) struct Context {
    pub s: Shader,
    /// Fresh for the function at hand whenever a function pass starts.
    pub cfg: Cfg,
    /// Call `refresh` before reading it. It may list variables that are gone.
    pub variables: VariableUses,
    /// What the last run of `simplify` on the function at hand saw.
    pub settled: Settled,
    pub ssa: SsaBuilder,
    pub repair: Repair,
    pub passes: PassSet,
    /// A limit on the elements of any aggregate that is split, in place of the default.
    pub split_limit: Option<u32>,
    pub inexact_floats: bool,
    pub preserve_interface: bool,
    /// How many more instructions unrolling may copy.
    pub unrolling_budget: u32,
    /// How many more loads and stores splitting aggregates may make.
    pub splitting_budget: u32,
}

impl Context {
    /// Whether `pass` is one of those that run.
    #[inline(always)]
    pub fn runs(&self, pass: Pass) -> bool {
        self.passes.has(pass)
    }

    /// Whether a pass of `Phase::Variables` runs that has work even where a function has no variables.
    #[inline(always)]
    pub fn repairs_pointers(&self) -> bool {
        self.runs(Pass::Legalize)
            || self.runs(Pass::FixStorageClasses)
            || self.runs(Pass::FixInterpolants)
    }
}

/// What a function pass did, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::opt) enum Outcome {
    Unchanged,
    /// It may have changed something, but left no work for the passes before it.
    Changed,
    /// The passes should go round again.
    Again,
    /// They should do so at once, without the rest of this round.
    Restart,
}

impl Outcome {
    #[inline(always)]
    pub fn again_if(changed: bool) -> Self {
        if changed {
            Self::Again
        } else {
            Self::Unchanged
        }
    }
}

/// A pass over one function. One value serves every function and module, so it can keep its scratch memory.
pub(in crate::opt) trait FunctionPass: Debug + Send + Sync {
    /// Called once for each module, before any of its functions.
    fn begin(&mut self, _cx: &mut Context) {}

    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome;
}

/// When a function pass runs. Within a phase, passes run in the table's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::opt) enum Phase {
    /// Once, after inlining.
    Start,
    /// Before the first round, and after each one for as long as a variable may yet leave memory.
    Variables,
    /// Once, just before the first round.
    Early,
    /// In every round.
    Values,
    /// Once, after the rounds.
    End,
}

/// How a pass is run.
#[derive(Clone, Copy, Debug)]
pub(in crate::opt) enum Run {
    /// On the module's words, before they are read.
    Words(fn(&[u32]) -> Result<Vec<u32>>),
    /// By the reader or the writer, which ask whether it is on.
    Reader,
    Writer,
    /// Once on the whole module, before any function is optimized.
    Module(fn(&mut Context) -> Result<()>),
    /// By the pass manager, as it walks the call graph.
    CallGraph,
    Function(Phase, fn() -> Box<dyn FunctionPass>),
    /// It is a set of rules inside another pass, which asks whether it is on.
    Within(Pass),
}

/// The `Run` of the function pass `P`.
pub(super) const fn function<P: FunctionPass + Default + 'static>(phase: Phase) -> Run {
    Run::Function(phase, || Box::new(P::default()))
}

/// A list of passes that has a name of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::opt) enum Pipeline {
    Light,
    Performance,
    Size,
    Legalization,
    /// Folding and pruning what frozen constants decide.
    Freezing,
}

/// A row of the table of passes.
#[derive(Debug)]
pub(in crate::opt) struct Row {
    pub pass: Pass,
    pub name: &'static str,
    pub run: Run,
    /// The flags of spirv-opt that run it. A flag runs every pass that lists it.
    pub flags: &'static [&'static str],
    pub presets: &'static [Pipeline],
    /// The analyses that still hold after it has changed a function.
    pub keeps: &'static [Analysis],
}
