//! Finds faults in a shader while it runs: races, accesses out of bounds, undefined values that matter, and divergence.
//!
//! An undefined value may be copied and computed with freely. It becomes a fault at a sink: a branch, an address, a
//! store that outlives the run, or an output. Each slot carries the step that made it undefined, so that the fault
//! names its cause. `exec::watch` has the hooks, and `describe` puts faults into words.

mod describe;
mod races;

use std::collections::HashSet;

pub(crate) use describe::Describer;
pub use describe::{Finding, FindingKind};
pub(crate) use races::{Races, Spot, Stamp, Touch};

use super::code::Program;
use super::interface::Leaf;

/// The most faults that a checker keeps.
const MAX_FAULTS: usize = 1024;

/// Why a step gave an undefined value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Cause {
    /// It read what nothing had written.
    #[default]
    Uninitialized,
    /// The length is zero for a runtime array.
    Index { index: i64, length: u32 },
    /// It read a texel outside its image.
    #[cfg(feature = "run")]
    Outside(Bounds),
    /// SPIR-V does not define the operation for its operands.
    Operation,
    /// It needed the other fragments of its quad, and one had been discarded.
    Discard,
    /// A fault that has been reported in its own right.
    Reported,
}

/// Where an undefined value came to matter.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Sink {
    Branch,
    Address,
    Memory,
    Command,
    Output(Leaf),
}

/// What an access left the bounds of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bounds {
    /// The length is zero for a runtime array.
    Array { index: i64, length: u32 },
    #[cfg(feature = "run")]
    /// `needed` is the size that would have held the access.
    Buffer {
        address: u64,
        size: u64,
        needed: u64,
    },
    #[cfg(feature = "run")]
    DeviceAddress(u64),
    #[cfg(feature = "run")]
    Descriptor(u64),
    #[cfg(feature = "run")]
    Image { position: [i32; 4], size: [u32; 4] },
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Trouble {
    /// `other` is the earlier access. `other_group` is set if that came from another workgroup.
    Race {
        touch: Touch,
        other: Stamp,
        other_group: Option<u32>,
    },
    OutOfBounds(Bounds),
    /// `source` is the step that gave the value.
    Undefined {
        source: u32,
        cause: Cause,
        sink: Sink,
    },
    Unwritten(Leaf),
    /// Only this many of the workgroup's invocations met at the barrier.
    Barrier {
        arrived: u32,
    },
    Derivative,
    /// Invocations used different elements of a descriptor array. It is a fault only without `NonUniform`.
    Index,
}

/// A fault as the machine met it, at a step of the program.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fault {
    pub trouble: Trouble,
    pub step: u32,
    pub invocation: u32,
    /// `Checker::group` at the time.
    pub group: u32,
}

impl Fault {
    /// Equal for faults that differ only in when they happened.
    pub fn key(&self) -> [u32; 3] {
        match self.trouble {
            Trouble::Race { other, .. } => {
                [0, self.step.min(other.step), self.step.max(other.step)]
            }
            Trouble::OutOfBounds(_) => [1, self.step, 0],
            Trouble::Undefined { source, .. } => [2, source, 0],
            Trouble::Unwritten(leaf) => [3, leaf.variable, 0],
            Trouble::Barrier { .. } => [4, self.step, 0],
            Trouble::Derivative => [5, self.step, 0],
            Trouble::Index => [6, self.step, 0],
        }
    }
}

/// The invocations that have come to the barrier which ends the current phase.
#[derive(Clone, Copy, Default)]
struct Meeting {
    step: u32,
    invocation: u32,
    arrived: u32,
}

/// What a machine needs in order to find faults. It serves one program, over any number of runs.
#[derive(Default)]
pub(crate) struct Checker {
    /// The first of each, in the order met.
    pub faults: Vec<Fault>,
    /// The caller's number for the workgroup that is running.
    pub group: u32,
    /// For each block, how many invocations have entered it.
    pub entries: Vec<u64>,
    /// After a run that halted, the step at fault. For one that ran out of steps, that is its longest loop.
    pub halted_at: u32,
    pub(crate) races: Races,
    /// For each step, why it last gave an undefined value of its own.
    pub(super) causes: Vec<Cause>,
    /// For each merge block, the step that heads its construct and how often that has run since it was entered.
    pub(super) trips: Vec<(u32, u64)>,
    /// How many barriers the workgroup has passed.
    phase: u32,
    meeting: Meeting,
    seen: HashSet<[u32; 3]>,
}

impl Checker {
    pub(super) fn start_group(&mut self, program: &Program) {
        self.causes.resize(program.steps.len(), Cause::default());
        self.entries.resize(program.starts.len(), 0);
        self.trips.resize(program.starts.len(), (0, 0));
        (self.phase, self.meeting) = (0, Meeting::default());
        self.races.start_group(self.group, program);
    }

    #[cold]
    pub(crate) fn report(&mut self, trouble: Trouble, step: u32, invocation: u32) {
        let fault = Fault {
            trouble,
            step,
            invocation,
            group: self.group,
        };
        if self.faults.len() < MAX_FAULTS && self.seen.insert(fault.key()) {
            self.faults.push(fault);
        }
    }

    /// `count` invocations, of which `invocation` is the first, wait at the barrier at `step`.
    pub(super) fn arrive(&mut self, step: u32, invocation: u32, count: u32) {
        if self.meeting.arrived == 0 {
            (self.meeting.step, self.meeting.invocation) = (step, invocation);
        }
        if self.meeting.step == step {
            self.meeting.arrived += count;
        }
    }

    /// A wave that has passed `phase` barriers goes on, in a workgroup of `size` invocations.
    pub(super) fn resume(&mut self, phase: u32, size: usize) {
        if phase <= self.phase {
            return;
        }
        self.phase = phase;
        self.races.barrier();
        let Meeting {
            step,
            invocation,
            arrived,
        } = std::mem::take(&mut self.meeting);
        if arrived != 0 && (arrived as usize) < size {
            self.report(Trouble::Barrier { arrived }, step, invocation);
        }
    }
}
