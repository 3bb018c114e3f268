//! Aims tests at the changed code, by concolic search: a run records one invocation's terms, a solver pins a few inputs
//! so that a condition goes another way, and the next run shows whether it did.

mod climb;
mod goals;
mod inverse;
mod problem;
mod solver;

use std::collections::{HashMap, HashSet, VecDeque};

use super::coverage::listed;
use super::search::{Outcome, Search};
use super::trial::{Case, Pair};
use crate::interp::{Inputs, Kind, Num, Pins, Trace, mix};
use climb::Climb;
use goals::{Aim, Goal, Mark, Purpose, Site};
use problem::Problem;
use solver::{Near, Solver, Want};

/// How many runs the search may make for each seed asked for.
const RUNS_PER_SEED: u64 = 32;
/// A goal is dropped after this many points: two for each time that it was met, and one for each failure.
const GOAL_POINTS: u8 = 6;
/// The most work for one goal, and for one climb.
const GOAL_WORK: u64 = 20_000;
const CLIMB_WORK: u64 = 60_000;
/// Once all changed code is covered, the search ends after this many traces in a row that led to nothing new: in an
/// edit, and in a rewrite.
const PATIENCE: [u32; 2] = [10, 2];
/// How many runs on inputs changed at random each trace gets.
const SCATTERED_RUNS: u32 = 4;

pub(super) struct Aiming<'s, 'a> {
    search: &'s mut Search<'a>,
    pair: &'s mut Pair<'a>,
    /// The cases whose traces are still to be worked from. The first is next.
    queue: VecDeque<Case>,
    points: HashMap<Site, u8>,
    /// The entries of changed tables that have not been tried.
    unswept: HashSet<Site>,
    runs_left: u64,
    /// The pair's `work` at which to stop.
    limit: u64,
    /// Whether to stop once all changed code has run and reached an output.
    is_brief: bool,
    turn: u64,
    /// How many traces in a row have led to nothing new.
    idle: u32,
}

impl<'s, 'a> Aiming<'s, 'a> {
    /// Starts from `seeds`, and takes about `work`.
    pub fn run(search: &'s mut Search<'a>, pair: &'s mut Pair<'a>, seeds: &[u64], work: u64) {
        let mut aiming = Self {
            queue: seeds.iter().map(|&seed| Case::plain(seed)).collect(),
            points: HashMap::new(),
            unswept: HashSet::new(),
            runs_left: RUNS_PER_SEED * pair.options.seeds as u64,
            limit: pair.work.saturating_add(work),
            is_brief: pair.options.is_build,
            turn: 0,
            idle: 0,
            search,
            pair,
        };
        while let Some(parent) = aiming.queue.pop_front().filter(|_| !aiming.is_over()) {
            if let Some(traces) = aiming.search.traces_of(aiming.pair, &parent) {
                aiming.work_from(&parent, traces.each_ref());
            }
            if aiming.idle >= PATIENCE[!aiming.search.is_edit() as usize]
                && aiming.search.is_covered()
            {
                break;
            }
        }
        aiming.report_unswept();
    }

    fn is_over(&self) -> bool {
        self.runs_left == 0
            || self.pair.work > self.limit
            || self.search.is_over()
            || self.is_brief && self.search.is_covered()
    }

    fn work_from(&mut self, parent: &Case, traces: [&Trace; 2]) {
        let (mut goals, mut children) = (Vec::new(), Vec::new());
        let hashes = traces.map(|trace| trace.terms.iter().map(|term| term.hash).collect());
        for (side, trace) in traces.into_iter().enumerate() {
            goals::list(
                side,
                self.pair.modules()[side],
                trace,
                &hashes[1 - side],
                &self.search.coverage[side],
                &mut goals,
            );
            self.pair.work += trace.terms.len() as u64;
        }
        // A loop meets a site many times. Its first time is the easiest to reach, and its last is the likeliest to count.
        if self.turn % 2 == 1 {
            goals.reverse();
        }
        self.turn += 1;
        let mut listed = HashSet::new();
        goals.retain(|goal| {
            listed.insert(goal.site) && (!self.is_brief || goal.purpose <= Purpose::Probe)
        });
        goals.sort_by_key(|goal| goal.purpose);
        let untried = goals
            .iter()
            .filter(|goal| goal.purpose == Purpose::Sweep && !self.points.contains_key(&goal.site));
        self.unswept.extend(untried.map(|goal| goal.site));

        let inputs = self.pair.inputs(parent);
        let (urgent, rest) =
            goals.split_at(goals.partition_point(|goal| goal.purpose <= Purpose::Probe));
        urgent
            .iter()
            .for_each(|goal| self.pursue(goal, parent, &inputs, traces, &mut children));
        if !self.is_brief {
            // What a NaN does to arithmetic is seldom the point of a change, but what it does to a test may be.
            let tests_floats = |goal: &Goal| {
                let term = traces[goal.site.side].term(goal.term);
                goal.purpose == Purpose::Probe
                    && matches!(term.kind, Kind::Apply(_, nums) if nums.from.is_float() && nums.to == Num::Bool)
            };
            let is_wild = self.search.is_edit()
                && !self.pair.options.fast_math
                && urgent.iter().any(tests_floats);
            self.climb(parent, &inputs, traces, is_wild, &mut children);
        }
        rest.iter()
            .for_each(|goal| self.pursue(goal, parent, &inputs, traces, &mut children));
        self.idle = if children.is_empty() {
            self.idle + 1
        } else {
            0
        };
        // The latest has gone the deepest.
        children
            .into_iter()
            .rev()
            .for_each(|child| self.queue.push_front(child));
    }

    fn pursue(
        &mut self,
        goal: &Goal,
        parent: &Case,
        inputs: &Inputs,
        traces: [&Trace; 2],
        children: &mut Vec<Case>,
    ) {
        let is_stale = goal
            .block
            .is_some_and(|block| self.search.coverage[goal.site.side].ran[block as usize]);
        if is_stale || self.points.get(&goal.site) >= Some(&GOAL_POINTS) || self.is_over() {
            return;
        }
        let mut problem = Problem::new(
            traces,
            inputs,
            &self.pair.resources,
            mix(self.turn, goal.term as u64),
        );
        let wants = wants_of(goal, traces[goal.site.side], &mut problem);
        let is_met = (0..2).any(|_| {
            problem.restore(&Pins::default());
            Solver::new(&mut problem, GOAL_WORK / 2).solve(&wants)
        });
        let (pins, work) = (problem.pins, problem.work);
        self.pair.work += work / 2;
        let points = match (is_met, goal.purpose) {
            (true, Purpose::Sweep) => GOAL_POINTS,
            (true, _) => 2,
            (false, _) => 1,
        };
        *self.points.entry(goal.site).or_insert(0) += points;
        self.unswept.remove(&goal.site);
        if is_met && !pins.is_empty() {
            // There is one entry after another, and the work alone bounds them.
            self.runs_left += (goal.purpose == Purpose::Sweep) as u64;
            self.attempt(parent, &pins, children);
        }
    }

    fn climb(
        &mut self,
        parent: &Case,
        inputs: &Inputs,
        traces: [&Trace; 2],
        is_wild: bool,
        children: &mut Vec<Case>,
    ) {
        let mut problem = Problem::new(traces, inputs, &self.pair.resources, self.turn);
        let mut climb = Climb::new(&mut problem, traces, self.pair.options.tolerance);
        let mut found: Vec<Pins> = (0..2)
            .filter_map(|_| climb.search(CLIMB_WORK / 2))
            .collect();
        found.extend((0..SCATTERED_RUNS).map(|_| climb.scatter(is_wild)));
        self.pair.work += problem.work / 2;
        for pins in found.iter().filter(|pins| !pins.is_empty()) {
            if !self.is_over() {
                self.attempt(parent, pins, children);
            }
        }
    }

    fn attempt(&mut self, parent: &Case, pins: &Pins, children: &mut Vec<Case>) {
        self.runs_left -= 1;
        let case = Case {
            seed: parent.seed,
            pins: parent.pins.with(pins),
        };
        if self.search.try_aimed(self.pair, &case) == Outcome::Novel {
            children.push(case);
        }
    }

    fn report_unswept(&mut self) {
        if let Some(site) = self
            .unswept
            .iter()
            .min_by_key(|site| (site.side, site.origin))
            .filter(|_| self.search.is_edit())
        {
            let (place, side) = (
                listed(self.pair.modules()[site.side], &[site.origin]),
                ["old", "new"][site.side],
            );
            self.search.leave_open(format!(
                "some entries of a changed table were never read: {place} in the {side} module"
            ));
        }
    }
}

/// What the goal asks for, and then that the way to it stays as it was.
fn wants_of(goal: &Goal, trace: &Trace, problem: &mut Problem) -> Vec<Want> {
    let (side, term) = (goal.site.side, trace.term(goal.term));
    let want = match goal.site.aim {
        Aim::Is(value) => Want::Is(problem.import(side, goal.term), value),
        Aim::Near {
            operand,
            mark,
            margin,
        } => {
            let num = match term.kind {
                Kind::Apply(_, nums) => nums.from,
                _ => term.num,
            };
            let mark = match mark {
                Mark::Operand(index) => problem.import(side, term.args[index as usize]),
                Mark::Bits(bits) => problem.constant(Some(bits), num),
            };
            Want::Near(Near {
                node: problem.import(side, term.args[operand as usize]),
                mark,
                margin,
                num,
            })
        }
    };
    let guards = problem.import_guards(side, goal.term).into_iter();
    [want]
        .into_iter()
        .chain(guards.map(|(node, value)| Want::Is(node, value)))
        .collect()
}
