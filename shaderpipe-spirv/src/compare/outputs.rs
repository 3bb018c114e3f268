//! Finds the first output in which two runs differ.

use std::cmp::Ordering;
use std::collections::HashMap;

use spirv::BuiltIn;

use super::Options;
use super::qualifiers::Breach;
use super::rounding::{Slack, distance};
use super::trial::{Pair, Trial};
use crate::interp::{Machine, Num, Place, Record, Resource, Resources, Setting};

/// With fast math, how many steps of its own precision a float may be off, whatever the tolerance.
const FAST_MATH_STEPS: f64 = 4.0;

pub(super) enum Difference {
    /// The same output in both runs, of which one may be missing.
    Record([Option<Record>; 2]),
    Memory {
        address: u64,
        num: Num,
        values: [Option<u64>; 2],
    },
    /// The size of the workgroup or patch, and the number of geometry invocations.
    Shape([[u32; 4]; 2]),
    /// The steps that the old module took, and those that the new one ran out of.
    Endless([u64; 2]),
    /// What the new module did.
    Undefined(&'static str),
    Breach(Breach),
    /// A race that only the new module has, in words.
    Race(String),
}

impl Difference {
    /// Whether other values could have avoided it.
    pub fn is_of_values(&self) -> bool {
        matches!(
            self,
            Self::Record(_) | Self::Memory { .. } | Self::Undefined(_)
        )
    }
}

/// One scalar that a run gives out.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Output {
    Record((u32, u32, Place)),
    Memory(u64),
}

pub(super) type Outputs = HashMap<Output, (Num, Option<u64>)>;

/// All that the machine's last run gave out.
pub(super) fn collect(machine: &Machine, setting: &Setting, resources: &Resources) -> Outputs {
    let mut written = Vec::new();
    machine.memory.written(&mut written);
    let stored = written.into_iter().map(|(address, num)| {
        (
            Output::Memory(address),
            (num, machine.load(address, num, setting, resources)),
        )
    });
    let recorded = machine
        .records
        .iter()
        .map(|record| (Output::Record(key(record)), (record.leaf.num, record.value)));
    stored.chain(recorded).collect()
}

/// Decides whether two scalars are alike.
struct Judge<'a> {
    options: &'a Options,
    signed_zero: bool,
    slack: &'a Slack,
}

impl Judge<'_> {
    #[inline]
    fn allows(
        &self,
        output: Output,
        (old_num, old): (Num, Option<u64>),
        (new_num, new): (Num, Option<u64>),
    ) -> bool {
        let slack = self.slack.of(output);
        if slack.is_infinite() {
            return true;
        }
        let (Some(old), Some(new)) = (old, new) else {
            return old.is_none();
        };
        if !old_num.is_float() || !new_num.is_float() {
            return old == new || distance(old_num, old, new) <= slack && slack > 0.0;
        }
        let (x, y, tolerance) = (
            old_num.decode(old),
            new_num.decode(new),
            self.options.tolerance,
        );
        if x == y {
            return !self.signed_zero || x.is_sign_negative() == y.is_sign_negative();
        }
        if !x.is_finite() || !y.is_finite() {
            return x.is_nan() && y.is_nan();
        }
        let tolerance = if self.options.fast_math {
            tolerance.max(FAST_MATH_STEPS * old_num.epsilon())
        } else {
            tolerance
        };
        (x - y).abs() <= slack + tolerance * x.abs().max(y.abs()).max(1.0)
    }
}

pub(super) fn first_difference(
    pair: &mut Pair,
    trial: &Trial,
    slack: &Slack,
) -> Option<Difference> {
    let judge = Judge {
        options: pair.options,
        slack,
        signed_zero: pair.old.survey.preserves_signed_zero,
    };
    in_records(
        &judge,
        &mut pair.old.machine.records,
        &mut pair.new.machine.records,
    )
    .or_else(|| in_memory(&judge, pair, trial))
}

fn key(record: &Record) -> (u32, u32, Place) {
    (record.invocation, record.event, record.leaf.place)
}

fn in_records(judge: &Judge, old: &mut [Record], new: &mut [Record]) -> Option<Difference> {
    // Modules that declare their outputs in the same order need no sorting.
    let is_alike = |(a, b): (&Record, &Record)| {
        key(a) == key(b)
            && judge.allows(
                Output::Record(key(a)),
                (a.leaf.num, a.value),
                (b.leaf.num, b.value),
            )
    };
    if old.len() == new.len() && old.iter().zip(&*new).all(is_alike) {
        return None;
    }
    old.sort_by_key(key);
    new.sort_by_key(key);
    let (mut old, mut new) = (old.iter().peekable(), new.iter().peekable());
    loop {
        let order = match (old.peek(), new.peek()) {
            (Some(a), Some(b)) => key(a).cmp(&key(b)),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (None, None) => return None,
        };
        let records = (
            old.next_if(|_| order.is_le()),
            new.next_if(|_| order.is_ge()),
        );
        let is_allowed = match records {
            (Some(a), Some(b)) => is_alike((a, b)),
            (Some(a), None) => a.value.is_none(),
            (None, added) => added.is_none_or(|added| {
                added.value.is_none() || !matters_when_absent(added.leaf.place)
            }),
        };
        let is_unstable =
            |record: &Record| judge.slack.of(Output::Record(key(record))).is_infinite();
        if !is_allowed && !records.0.or(records.1).is_some_and(is_unstable) {
            return Some(Difference::Record([records.0.copied(), records.1.copied()]));
        }
    }
}

/// Whether leaving an output out has a meaning of its own, rather than leaving it undefined.
fn matters_when_absent(place: Place) -> bool {
    use BuiltIn::*;
    match place {
        Place::Command | Place::Operand { .. } => true,
        Place::BuiltIn { built_in, .. } => matches!(
            BuiltIn::from_u32(built_in),
            Some(
                FragDepth
                    | FragStencilRefEXT
                    | SampleMask
                    | Layer
                    | ViewportIndex
                    | ClipDistance
                    | CullDistance
                    | CullPrimitiveEXT
            )
        ),
        Place::Location { .. } | Place::Payload { .. } => false,
    }
}

/// Compares what each byte ends as, so that storing a value that was there already changes nothing.
fn in_memory(judge: &Judge, pair: &Pair, trial: &Trial) -> Option<Difference> {
    let (machines, setting) = ([&pair.old.machine, &pair.new.machine], trial.setting());
    let mut first: Option<(u64, Num, [Option<u64>; 2])> = None;
    let mut written = Vec::new();
    for (side, machine) in machines.into_iter().enumerate() {
        written.clear();
        machine.memory.written(&mut written);
        for &(address, num) in &written {
            // What the old module wrote has been compared as the type that it wrote.
            let is_done = side == 1 && machines[0].memory.covers(address, num);
            if is_done
                || !outlives_run(&pair.resources, address)
                || first.is_some_and(|first| first.0 <= address)
            {
                continue;
            }
            let values =
                machines.map(|machine| machine.load(address, num, &setting, &pair.resources));
            if !judge.allows(Output::Memory(address), (num, values[0]), (num, values[1])) {
                first = Some((address, num, values));
            }
        }
    }
    first.map(|(address, num, values)| Difference::Memory {
        address,
        num,
        values,
    })
}

pub(super) fn outlives_run(resources: &Resources, address: u64) -> bool {
    resources.resource(address) != Resource::Workgroup
}
