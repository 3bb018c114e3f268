//! The pass manager: decides which passes run on which function, and watches each run.
//!
//! A function that is called often is optimized before it is copied into its callers. One that is called once is moved
//! into its caller as it is, and optimized there, so that a long chain of calls is not worked over at each level. One
//! that is called twice only has its variables promoted first.

use super::analysis::{Analysis, CallGraph};
use super::ir::{self, Func, Table};
use super::passes::inline::policy::{self, Decision};
use super::passes::inline::{Callee, Inliner, has_other_exits};
use super::passes::{
    Context, FunctionPass, Outcome, Pass, PassSet, Phase, Run, TABLE, finish, merge_returns,
};
use super::plan::{Plan, Stage, Watch};
use crate::error::{Error, ErrorKind, Result};

/// Inlining may copy this many instructions, and `GROWTH_FACTOR` more for each in the module. So may unrolling,
/// and so may the splitting of aggregates.
const GROWTH_BASE: u32 = 32_768;
const GROWTH_FACTOR: u32 = 32;
/// What legalization may copy. It has no choice but to inline.
const LEGALIZATION_GROWTH: u32 = 2_000_000;
/// The most times that the passes run on one function. A level of nested unrolling may take a round.
const MAX_ROUNDS: u32 = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Progress {
    /// It is dead, or waits to be optimized inside its one caller.
    Waiting,
    /// It has no body, or control flow that the passes cannot follow.
    Skipped,
    Optimized,
}

#[derive(Debug, Default)]
pub(super) struct PassManager {
    pub cx: Context,
    /// Each pass that has run on this module, in order, once for each time.
    pub trace: Vec<Pass>,
    /// What `Watch::print_after` asked for.
    pub log: String,
    watch: Watch,
    /// The function passes that have been needed so far, by their place in the table.
    instances: Vec<Option<Box<dyn FunctionPass>>>,
    /// The passes that `scheduled` has, by how they are run.
    scheduled: PassSet,
    phases: [Vec<Pass>; 5],
    module_passes: Vec<Pass>,
    visits_functions: bool,
    graph: CallGraph,
    progress: Table<Func, Progress>,
    /// Whether a call to each function is still there.
    is_called: Table<Func, bool>,
    inliner: Inliner,
}

impl PassManager {
    /// Runs the passes on the module that has been read into `cx.s`.
    pub fn run(&mut self, passes: PassSet, stage: &Stage, plan: &Plan) -> Result<()> {
        self.schedule(passes);
        let cx = &mut self.cx;
        (cx.passes, cx.split_limit, self.watch) = (passes, stage.split_limit, plan.watch);
        (cx.inexact_floats, cx.preserve_interface) = (plan.inexact_floats, plan.preserve_interface);
        cx.cfg.forget();
        for at in 0..self.module_passes.len() {
            self.run_on_module(self.module_passes[at])?;
        }
        if self.visits_functions {
            self.walk_call_graph()
        } else {
            Ok(())
        }
    }

    fn schedule(&mut self, passes: PassSet) {
        if self.scheduled == passes {
            return;
        }
        self.instances.resize_with(TABLE.len(), || None);
        (
            self.scheduled,
            self.phases,
            self.module_passes,
            self.visits_functions,
        ) = (passes, Default::default(), Vec::new(), false);
        for row in passes.rows() {
            match row.run {
                Run::Module(_) => self.module_passes.push(row.pass),
                Run::Function(phase, make) => {
                    self.instances[row.pass as usize].get_or_insert_with(make);
                    self.phases[phase as usize].push(row.pass);
                }
                _ => {}
            }
            self.visits_functions |=
                matches!(row.run, Run::Module(_) | Run::CallGraph | Run::Function(..));
        }
    }

    fn walk_call_graph(&mut self) -> Result<()> {
        let (s, keeps_all) = (&self.cx.s, !self.cx.runs(Pass::DeadFunctions));
        self.graph.build(s, keeps_all);
        self.progress.reset(s.function_count(), Progress::Waiting);
        self.is_called.reset(s.function_count(), false);
        self.inliner.callees.reset(s.function_count(), None);
        let size: u32 = s.functions().map(|function| s[function].size).sum();
        let budget = size
            .saturating_mul(GROWTH_FACTOR)
            .saturating_add(GROWTH_BASE);
        self.inliner.budget = if self.cx.runs(Pass::Legalize) {
            budget.max(LEGALIZATION_GROWTH)
        } else {
            budget
        };
        (self.cx.unrolling_budget, self.cx.splitting_budget) = (budget, budget);

        for &pass in self.phases.iter().flatten() {
            self.instances[pass as usize]
                .iter_mut()
                .for_each(|instance| instance.begin(&mut self.cx));
        }
        for at in self.graph.order.keys() {
            self.visit(self.graph.order[at])?;
        }
        // Callers first, so that what each still calls is known by the time that its callees come up.
        for at in self.graph.order.keys().rev() {
            let function = self.graph.order[at];
            if keeps_all
                || self.cx.s[function].is_root
                || self.is_called[function]
                || self.graph.calls[function].is_recursive
            {
                if self.progress[function] == Progress::Waiting {
                    self.inliner.callees[function] = None;
                    self.optimize(function)?;
                }
                self.is_called[function] = true;
                self.cx.s[function]
                    .callees
                    .iter()
                    .for_each(|callee| self.is_called[callee] = true);
            }
        }
        for function in self.graph.order.iter() {
            if self.is_called[function] && self.progress[function] == Progress::Optimized {
                finish::run(&mut self.cx, function);
            }
        }
        Ok(())
    }

    /// Optimizes a function, or makes it ready to be inlined, or both.
    fn visit(&mut self, function: Func) -> Result<()> {
        let Context { s, cfg, .. } = &mut self.cx;
        if s[function].entry.is_none() || !(s.features.structured || cfg.is_reducible(s, function))
        {
            self.progress[function] = Progress::Skipped;
            return Ok(());
        }
        cfg.refresh(s, function);
        let calls = self.graph.calls[function];
        let decision = policy::decide(&self.cx, function, calls);
        let is_wanted = matches!(decision, Decision::Always | Decision::Move);
        if (is_wanted || self.cx.runs(Pass::MergeReturns))
            && !merge_returns::is_merged(&self.cx.s, function)
        {
            self.run_on_function(Pass::MergeReturns, function)?;
        }
        let is_wanted = is_wanted && merge_returns::is_merged(&self.cx.s, function);
        let is_moved = is_wanted && decision == Decision::Move;
        let is_deferred = !is_moved
            && is_wanted
            && policy::may_defer(&self.cx, function, calls)
            && self.prepare(function)?;
        if !is_moved && !is_deferred {
            self.optimize(function)?;
        }
        let s = &self.cx.s;
        let may_shrink = decision != Decision::Never && self.cx.runs(Pass::InlineShrinking);
        if (is_wanted || (may_shrink && policy::shrinks_inlined(s, function, calls)))
            && merge_returns::is_merged(s, function)
        {
            self.inliner.callees[function] =
                Some(Callee::describe(s, function, is_moved, is_deferred));
        }
        Ok(())
    }

    /// Does only what pays before a function is copied twice. Says whether the rest can wait for its callers.
    fn prepare(&mut self, function: Func) -> Result<bool> {
        // Or else what is dead would double at each level of calls.
        if self.inline_callees(function)? && self.inliner.has_copied_deferred {
            return Ok(false);
        }
        // Simplifying may remove what would keep it out of some of its callers.
        let s = &self.cx.s;
        if !merge_returns::is_merged(s, function) || has_other_exits(s, function) {
            return Ok(false);
        }
        self.cx.variables.forget();
        self.run_phase(Phase::Variables, function).map(|_| true)
    }

    /// Says whether the inliner ran.
    fn inline_callees(&mut self, function: Func) -> Result<bool> {
        self.cx.cfg.refresh(&mut self.cx.s, function);
        match policy::pass(&self.cx) {
            Some(inliner) if !self.cx.s[function].callees.is_empty() => {
                self.run_on_function(inliner, function).map(|_| true)
            }
            _ => Ok(false),
        }
    }

    fn optimize(&mut self, function: Func) -> Result<()> {
        self.progress[function] = Progress::Optimized;
        self.inline_callees(function)?;
        self.cx.variables.forget();
        self.cx.settled.reset();
        self.run_phase(Phase::Start, function)?;
        self.run_phase(Phase::Variables, function)?;
        self.run_phase(Phase::Early, function)?;
        for round in 1..=MAX_ROUNDS {
            let mut again = self.run_phase(Phase::Values, function)?;
            // Even if no other round is asked for: this one may have been the first to show where a value came from.
            if round < MAX_ROUNDS
                && (self.cx.repairs_pointers() || !self.cx.settled.holds_for(&self.cx.s, function))
            {
                self.cx.variables.forget();
                again |= self.run_phase(Phase::Variables, function)?;
            }
            if !again {
                break;
            }
        }
        self.cx.cfg.compact(&mut self.cx.s, function);
        self.run_phase(Phase::End, function).map(drop)
    }

    /// Says whether the passes should go round again.
    fn run_phase(&mut self, phase: Phase, function: Func) -> Result<bool> {
        let (mut at, mut again) = (0, false);
        while at < self.phases[phase as usize].len() {
            match self.run_on_function(self.phases[phase as usize][at], function)? {
                Outcome::Restart => return Ok(true),
                Outcome::Again => again = true,
                Outcome::Changed | Outcome::Unchanged => {}
            }
            at += 1;
        }
        Ok(again)
    }

    /// Notes that `pass` is about to run, unless the limit has been reached.
    fn begin(&mut self, pass: Pass) -> bool {
        let may_run = self
            .watch
            .limit
            .is_none_or(|limit| self.trace.len() < limit);
        if may_run {
            self.trace.push(pass);
        }
        may_run
    }

    fn run_on_module(&mut self, pass: Pass) -> Result<()> {
        let (Run::Module(run), true) = (pass.row().run, self.begin(pass)) else {
            return Ok(());
        };
        run(&mut self.cx)?;
        self.cx
            .s
            .functions()
            .try_for_each(|function| self.inspect(pass, function))
    }

    fn run_on_function(&mut self, pass: Pass, function: Func) -> Result<Outcome> {
        if !self.begin(pass) {
            return Ok(Outcome::Unchanged);
        }
        let cx = &mut self.cx;
        let outcome = match &mut self.instances[pass as usize] {
            Some(instance) => instance.run(cx, function),
            None if pass == Pass::MergeReturns => merge_returns::run(cx, function),
            None => self.inliner.run(&mut cx.s, function),
        };
        let keeps = pass.row().keeps;
        if cx.s[function].is_stale
            && self.watch.verifies
            && (outcome == Outcome::Unchanged || keeps.contains(&Analysis::Cfg))
        {
            return Err(fault(
                pass,
                "changed the control flow, which it claims to keep",
            ));
        }
        if !matches!(outcome, Outcome::Unchanged) && !keeps.contains(&Analysis::Variables) {
            cx.variables.forget();
        }
        cx.cfg.refresh(&mut cx.s, function);
        self.inspect(pass, function)?;
        Ok(outcome)
    }

    /// Prints and verifies a function after a pass, if that is asked for.
    fn inspect(&mut self, pass: Pass, function: Func) -> Result<()> {
        if self.watch.print_after.has(pass) {
            self.log += &format!(
                "; After {}\n{}\n",
                pass.row().name,
                ir::print(&self.cx.s, function)
            );
        }
        if self.watch.verifies
            && let Err(broken) = ir::verify(&mut self.cx.s, function, self.watch.checks_types)
        {
            return Err(fault(pass, &format!("broke a rule of the IR: {broken}")));
        }
        Ok(())
    }
}

fn fault(pass: Pass, what: &str) -> Error {
    Error::new(
        ErrorKind::Internal,
        format!("a bug in shaderpipe: the pass `{}` {what}", pass.row().name),
    )
}
