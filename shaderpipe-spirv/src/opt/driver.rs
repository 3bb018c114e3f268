//! Decides which passes run on which function, and in what order.
//!
//! A function that is called more than once is optimized before it is copied into its callers. One that is called
//! once is copied as it is, and optimized there, so that a long chain of calls is not worked over at each level.

use super::ir::{Cfg, Shader, Table, flag};
use super::passes::arguments::Arguments;
use super::passes::blocks::Cleaner;
use super::passes::dead_code::Sweeper;
use super::passes::inline::{Callee, Inliner};
use super::passes::locals::Locals;
use super::passes::parameters::Signatures;
use super::passes::private::Localizer;
use super::passes::repair::Repairer;
use super::passes::simplify::{Extras, Simplifier};
use super::passes::unroll::Unroller;
use super::passes::{kills, legalize, loads, returns, seal};
use super::plan::{Pass, Plan, Steps};

/// Inlining may copy this many instructions, and `GROWTH_FACTOR` more for each in the module. So may unrolling.
const GROWTH_BASE: u32 = 32_768;
const GROWTH_FACTOR: u32 = 32;
/// What legalization may copy. It has no choice but to inline.
const LEGALIZATION_GROWTH: u32 = 2_000_000;
/// The most times that the passes run on one function. Each level of nested unrolling takes a round.
const MAX_ROUNDS: u32 = 24;

/// The steps that work on function bodies.
const BODY_STEPS: Steps =
    Steps::from_bits_retain(Steps::DEAD_FUNCTIONS.bits() - Steps::WRAP_KILL.bits());

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Progress {
    #[default]
    Unseen,
    /// Its callees are being visited.
    Open,
    /// It waits to be optimized inside its one caller.
    Waiting,
    Done,
}

#[derive(Clone, Copy, Debug, Default)]
struct Status {
    progress: Progress,
    calls: u32,
    is_recursive: bool,
}

#[derive(Debug, Default)]
pub(super) struct Driver {
    cfg: Cfg,
    statuses: Table<Status>,
    callees: Table<Callee>,
    /// The functions that matter, each after those that it calls.
    order: Vec<u32>,
    stack: Vec<(u32, usize)>,
    inlining_left: u32,
    unrolling_left: u32,
    arguments: Arguments,
    signatures: Signatures,
    inliner: Inliner,
    localizer: Localizer,
    locals: Locals,
    simplifier: Simplifier,
    sweeper: Sweeper,
    cleaner: Cleaner,
    unroller: Unroller,
    repairer: Repairer,
}

impl Driver {
    pub fn run(&mut self, s: &mut Shader, pass: &Pass, plan: &Plan) {
        let steps = pass.steps;
        if !steps.has(BODY_STEPS) {
            return;
        }
        self.cfg.forget();
        if steps.has(Steps::WRAP_KILL) {
            kills::wrap(s, &mut self.cfg);
        }
        if steps.has(Steps::ARRAY_COPIES) {
            (0..s.functions.count()).for_each(|function| self.arguments.run(s, function));
        }
        if steps.has(Steps::PARAMETERS) {
            self.signatures.run(s);
        }
        self.order_functions(s, steps);
        let size: u32 = s.functions.iter().map(|function| function.size).sum();
        self.unrolling_left = size
            .saturating_mul(GROWTH_FACTOR)
            .saturating_add(GROWTH_BASE);
        self.inlining_left = self.unrolling_left.max(if steps.has(Steps::LEGALIZE) {
            LEGALIZATION_GROWTH
        } else {
            0
        });

        for at in 0..self.order.len() {
            self.visit(s, self.order[at], pass, plan);
        }
        // Callers first, so that what each still calls is known by the time that its callees come up.
        for at in (0..self.order.len()).rev() {
            let function = self.order[at];
            let is_kept = s.functions[function].is_root || !steps.has(Steps::DEAD_FUNCTIONS);
            if self.statuses[function].progress == Progress::Waiting
                && self.statuses[function].calls > 1
            {
                self.callees[function].is_wanted = false;
                self.optimize(s, function, pass, plan);
            }
            if is_kept || self.statuses[function].progress == Progress::Done {
                s.functions[function]
                    .callees
                    .iter()
                    .for_each(|&callee| self.statuses[callee].calls += 1);
            }
        }
        for &function in &self.order {
            if s.functions[function].has_stubs {
                self.cfg.refresh(s, function);
                seal::seal(s, &self.cfg);
            }
        }
    }

    fn order_functions(&mut self, s: &Shader, steps: Steps) {
        self.statuses.reset(s.functions.count(), Status::default());
        self.callees.reset(s.functions.count(), Callee::default());
        self.order.clear();
        for root in 0..s.functions.count() {
            if self.statuses[root].progress == Progress::Unseen
                && (s.functions[root].is_root || !steps.has(Steps::DEAD_FUNCTIONS))
            {
                self.statuses[root].progress = Progress::Open;
                self.stack.push((root, 0));
            }
            while let Some((function, next)) = self.stack.last_mut() {
                let Some(&callee) = s.functions[*function].callees.get(*next) else {
                    self.statuses[*function].progress = Progress::Waiting;
                    self.order.push(*function);
                    self.stack.pop();
                    continue;
                };
                *next += 1;
                let status = &mut self.statuses[callee];
                status.calls += 1;
                status.is_recursive |= status.progress == Progress::Open;
                if status.progress == Progress::Unseen {
                    status.progress = Progress::Open;
                    self.stack.push((callee, 0));
                }
            }
        }
    }

    /// Optimizes a function, or makes it ready to be inlined, or both.
    fn visit(&mut self, s: &mut Shader, function: u32, pass: &Pass, plan: &Plan) {
        let (steps, status, found) = (pass.steps, self.statuses[function], &s.functions[function]);
        if found.entry == 0 || !(s.features.structured || self.cfg.is_reducible(s, function)) {
            self.statuses[function].progress = Progress::Done;
            return;
        }
        let found = &s.functions[function];
        let is_forbidden =
            s.arg(found.signature, 0) & spirv::FunctionControl::DONT_INLINE.bits() != 0;
        let is_needed =
            steps.has(Steps::INLINE_OPAQUE | Steps::LEGALIZE) && has_opaque_signature(s, function);
        let is_allowed = status.calls > 0
            && !status.is_recursive
            && (!is_forbidden || (is_needed && steps.has(Steps::LEGALIZE)));
        let is_alone = status.calls == 1 && !found.is_root && steps.has(Steps::DEAD_FUNCTIONS);
        let mut is_wanted = is_allowed
            && (is_needed
                || steps.has(Steps::INLINE_ALL)
                || (is_alone && steps.has(Steps::INLINE_SHRINKING)));
        let waits = is_wanted && is_alone && self.merge_returns(s, function, pass);
        if !waits {
            if is_wanted || steps.has(Steps::MERGE_RETURNS) {
                is_wanted &= self.merge_returns(s, function, pass);
            }
            self.optimize(s, function, pass, plan);
            is_wanted |= is_allowed
                && steps.has(Steps::INLINE_SHRINKING)
                && shrinks_inlined(s, function, status.calls);
        }
        if is_wanted && returns::is_merged(s, function) {
            self.callees[function] = Callee::describe(s, function);
        }
    }

    /// Says whether the function now has at most one return.
    fn merge_returns(&mut self, s: &mut Shader, function: u32, pass: &Pass) -> bool {
        self.cfg.refresh(s, function);
        if returns::is_merged(s, function) {
            return true;
        }
        let legalize = pass.steps & Steps::LEGALIZE;
        if !returns::can_merge(s, function, !legalize.is_empty()) {
            return false;
        }
        returns::merge(s, &mut self.cfg, &mut self.repairer, function);
        self.cfg.refresh(s, function);
        self.locals
            .run(s, &self.cfg, function, Steps::SSA | legalize, pass);
        true
    }

    fn optimize(&mut self, s: &mut Shader, function: u32, pass: &Pass, plan: &Plan) {
        let steps = pass.steps;
        self.statuses[function].progress = Progress::Done;
        self.cfg.refresh(s, function);
        let has_calls = steps.has(Steps::INLINE) && !s.functions[function].callees.is_empty();
        let inlined = has_calls
            && self
                .inliner
                .run(s, function, &self.callees, &mut self.inlining_left);
        self.cfg.refresh(s, function);
        if steps.has(Steps::PRIVATE_TO_LOCAL) {
            self.localize_privates(s, function, steps);
        }
        let extras = Extras {
            inexact_floats: plan.inexact_floats,
            reduce_strength: steps.has(Steps::REDUCE_STRENGTH),
            hoist: steps.has(Steps::HOIST),
        };
        let mut again = true;
        for _ in 0..MAX_ROUNDS {
            again |= self.locals.run(s, &self.cfg, function, steps, pass);
            // Even after the last round, which may have been the first to show where a value came from.
            if steps.has(Steps::LEGALIZE) {
                legalize::mend(s, function);
            }
            if !again {
                break;
            }
            again = self.round(s, function, pass, extras);
        }
        if s.features.has_sampled_images
            && self.cfg.count() > 1
            && (inlined || steps.has(Steps::SSA | Steps::MERGE_RETURNS))
        {
            self.repairer
                .localize_sampled_images(s, &self.cfg, function);
        }
    }

    /// Runs each pass over values and blocks once. Says whether to go round again.
    fn round(&mut self, s: &mut Shader, function: u32, pass: &Pass, extras: Extras) -> bool {
        let steps = pass.steps;
        let mut again =
            steps.has(Steps::SIMPLIFY) && self.simplifier.run(s, &self.cfg, function, extras);
        let folded = s.functions[function].is_stale;
        self.cfg.refresh(s, function);
        if steps.has(Steps::DEAD_CODE) {
            again |= self.sweeper.run(s, &self.cfg, function);
            self.cfg.refresh(s, function);
        }
        let mut cleans = folded || steps.has(Steps::BLOCKS | Steps::SELECTS);
        while cleans {
            let left = self.cleaner.run(s, &self.cfg, function, steps);
            self.cfg.refresh(s, function);
            (again, cleans) = (again || left.values, left.constructs);
        }
        if steps.has(Steps::SIMPLIFY) && steps.has(Steps::BLOCKS) {
            let hinted = steps.has(Steps::UNROLL);
            if self.unroller.run(
                s,
                &self.cfg,
                &mut self.repairer,
                function,
                hinted,
                &mut self.unrolling_left,
            ) {
                self.cfg.refresh(s, function);
                if !steps.has(Steps::SSA) {
                    // The variables that it leaves may have types that no variable may have.
                    self.locals.run(s, &self.cfg, function, Steps::SSA, pass);
                }
                return true;
            }
        }
        let reduces = steps.has(Steps::REDUCE_LOADS) && s.features.has_aggregate_loads;
        if reduces && loads::reduce(s, function) {
            // The wide loads are dead now.
            self.sweeper.run(s, &self.cfg, function);
            self.cfg.refresh(s, function);
            return true;
        }
        again || folded
    }

    fn localize_privates(&mut self, s: &mut Shader, function: u32, steps: Steps) {
        if !s.functions[function].is_entry_point
            || self.statuses[function].calls > 0
            || !self.localizer.begin(s)
        {
            return;
        }
        let count = s.functions.count();
        let may_run = |&other: &u32| {
            let found = &s.functions[other];
            !found.is_entry_point && (found.is_root || !steps.has(Steps::DEAD_FUNCTIONS))
        };
        let mut pending: Vec<u32> = (0..count)
            .filter(may_run)
            .chain(s.functions[function].callees.iter().copied())
            .collect();
        let (mut others, mut seen) = (Vec::new(), vec![false; count as usize]);
        while let Some(other) = pending.pop() {
            if !std::mem::replace(&mut seen[other as usize], true) {
                others.push(other);
                pending.extend(&s.functions[other].callees);
            }
        }
        let is_alone = s
            .functions
            .iter()
            .filter(|found| found.is_entry_point)
            .count()
            == 1;
        self.localizer.run(s, function, &others, is_alone);
    }
}

fn has_opaque_signature(s: &Shader, function: u32) -> bool {
    let id = s.functions[function].id;
    s.block_nodes(id)
        .chain([id])
        .any(|value| s.has(s.ty(value), flag::OPAQUE))
}

/// Whether a copy at each call takes fewer words than the calls and the function.
fn shrinks_inlined(s: &Shader, function: u32, calls: u32) -> bool {
    const FRAME_WORDS: u64 = 10;
    let found = &s.functions[function];
    let words_of = |id: u32| 3 + s.arg_count(id) as u64;
    let block_words = |&label: &u32| {
        5 + s
            .block_nodes(label)
            .filter(|&id| s.debug_op(id).is_none())
            .map(words_of)
            .sum::<u64>()
    };
    let body = found.order.iter().map(block_words).sum::<u64>() + 4 * found.locals.len() as u64 - 5;
    let (parameters, calls) = (s.block_nodes(found.id).count() as u64, calls as u64);
    let saved = if found.is_root {
        0
    } else {
        body + FRAME_WORDS + 3 * parameters
    };
    calls * body <= saved + calls * (4 + parameters)
}
