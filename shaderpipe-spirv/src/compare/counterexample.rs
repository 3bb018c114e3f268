//! Puts a difference into words.

use std::collections::HashSet;

use spirv::Op;

use super::Counterexample;
use super::coverage::listed;
use super::declarations::Mismatch;
use super::outputs::Difference;
use super::trial::{Pair, Trial};
use crate::interp::{Names, Num, Place, Read, Record, SpecConstant};
use crate::module::EntryPoint;

/// How many inputs to list.
const MAX_INPUTS: usize = 64;

/// What tells inputs apart, whichever names the two modules give them.
#[derive(PartialEq, Eq, Hash)]
enum Input {
    Stage(Place),
    Memory(u64),
    Sample(u64, u32),
}

pub(super) fn missing_entry_point(entry: &EntryPoint) -> Counterexample {
    Counterexample {
        seed: 0,
        entry_point: entry.name.clone(),
        output: format!("the {:?} entry point", entry.model),
        old: "present".into(),
        new: "missing".into(),
        inputs: Vec::new(),
    }
}

pub(super) fn declared(entry: &EntryPoint, mismatch: Mismatch) -> Counterexample {
    let Mismatch {
        subject,
        sides: [old, new],
        ..
    } = mismatch;
    Counterexample {
        entry_point: entry.name.clone(),
        output: subject,
        old,
        new,
        ..Counterexample::default()
    }
}

/// Runs both modules again, to list what they read.
pub(super) fn describe(
    pair: &mut Pair,
    trial: &Trial,
    seed: u64,
    difference: &Difference,
) -> Counterexample {
    let [old_side, new_side] = pair.rerun(trial);
    let names = Names::new(pair.old.survey.module, &trial.program, &pair.resources);
    let new_names = Names::new(pair.new.survey.module, &new_side.0, &pair.resources);
    let several = trial.setting().launch.invocations.len() > 1;
    let mut invocation = trial.setting().launch.focused();
    let (output, [old, new]) = match *difference {
        Difference::Record(records) => {
            let record = records[0].or(records[1]);
            invocation = record
                .map(|record| record.invocation)
                .filter(|&own| own != Record::GROUP)
                .unwrap_or(invocation);
            let owner = if records[0].is_some() {
                &names
            } else {
                &new_names
            };
            let name = record.map(|record| record_name(owner, &record, several, pair));
            (
                name.unwrap_or_default(),
                [
                    record_value(&names, records[0]),
                    record_value(&new_names, records[1]),
                ],
            )
        }
        Difference::Memory {
            address,
            num,
            values,
        } => (
            names.address(address),
            values.map(|value| show(&names, num, value)),
        ),
        Difference::Shape(shapes) if shapes[0][3] != shapes[1][3] => (
            "the number of invocations".into(),
            shapes.map(|shape| shape[3].to_string()),
        ),
        Difference::Shape(shapes) => (
            "the size of the group".into(),
            shapes.map(|[x, y, z, _]| format!("{x}x{y}x{z}")),
        ),
        Difference::Endless([old, new]) => (
            "the run".into(),
            [
                format!("over after {old} steps"),
                format!("not over after {new}"),
            ],
        ),
        Difference::Breach(breach) => {
            let place = listed(pair.new.survey.module, &[breach.origin]);
            let subject = match breach.address {
                Some(address) => format!("the access to {} at {place}", new_names.handle(address)),
                None => format!("the result of {place}"),
            };
            (subject, breach.sides.map(String::from))
        }
        Difference::Race(ref sentence) => (sentence.clone(), Default::default()),
        Difference::Undefined(what) => (
            "the behaviour".into(),
            ["defined".into(), format!("undefined (it {what})")],
        ),
    };

    let mut inputs = spec_constants(pair, trial, &names);
    let mut seen = HashSet::new();
    let reads = old_side
        .1
        .iter()
        .map(|read| (read, &names))
        .chain(new_side.1.iter().map(|read| (read, &new_names)));
    for (&read, names) in reads {
        let (key, name, value) = match read {
            Read::Stage {
                invocation: other, ..
            } if other != invocation => continue,
            Read::Stage { leaf, value, .. } => (
                Input::Stage(leaf.place),
                names.leaf(&leaf),
                leaf.num.show(value),
            ),
            Read::Memory {
                address,
                num,
                value,
            } => (
                Input::Memory(address),
                names.address(address),
                num.show(value),
            ),
            Read::Sample {
                image,
                channel,
                num,
                value,
            } => (
                Input::Sample(image, channel),
                format!("channel {channel} of {}", names.handle(image)),
                num.show(value),
            ),
        };
        if seen.insert(key) {
            inputs.push((name, value));
        }
    }
    if inputs.len() > MAX_INPUTS {
        inputs.truncate(MAX_INPUTS);
        inputs.push(("...".into(), "...".into()));
    }
    Counterexample {
        seed,
        entry_point: pair.old.entry.name.clone(),
        output,
        old,
        new,
        inputs,
    }
}

fn spec_constants(pair: &Pair, trial: &Trial, names: &Names) -> Vec<(String, String)> {
    let describe = |constant: &SpecConstant| {
        let chosen = trial
            .spec_constants
            .binary_search_by_key(&constant.spec_id, |chosen| chosen.0);
        let bits = chosen.map_or(constant.default, |at| trial.spec_constants[at].1);
        let place = format!("spec constant {}", constant.spec_id);
        (
            names
                .id(constant.id)
                .map_or(place.clone(), |name| format!("{name} ({place})")),
            constant.num.show(bits),
        )
    };
    pair.old
        .survey
        .spec_constants
        .iter()
        .map(describe)
        .collect()
}

fn record_name(names: &Names, record: &Record, several: bool, pair: &Pair) -> String {
    let mut name = match (record.leaf.place, record.event) {
        (Place::Command, Record::END) => "the discard".into(),
        (Place::Command, event) => format!("command {event}"),
        _ => names.leaf(&record.leaf),
    };
    if record.leaf.place != Place::Command && record.event != Record::END {
        let is_its_command =
            |other: &&Record| (other.invocation, other.event) == (record.invocation, record.event);
        let command = pair
            .old
            .machine
            .records
            .iter()
            .find(is_its_command)
            .copied();
        name += &format!(
            " at command {}, {},",
            record.event,
            record_value(names, command)
        );
    }
    if several && record.invocation != Record::GROUP {
        name += &format!(" in invocation {}", record.invocation);
    }
    name.trim_end_matches(',').into()
}

fn record_value(names: &Names, record: Option<Record>) -> String {
    let Some(record) = record else {
        return "absent".into();
    };
    match record
        .value
        .filter(|_| record.leaf.place == Place::Command)
        .and_then(|op| Op::from_u32(op as u32))
    {
        Some(Op::Kill) => "present".into(),
        Some(Op::ExtInst) => "a debug printf".into(),
        Some(Op::EmitStreamVertex) => "OpEmitVertex".into(),
        Some(Op::EndStreamPrimitive) => "OpEndPrimitive".into(),
        Some(op) => format!("Op{op:?}"),
        None => show(names, record.leaf.num, record.value),
    }
}

fn show(names: &Names, num: Num, value: Option<u64>) -> String {
    match value {
        Some(handle) if num == Num::Handle => names.handle(handle),
        Some(bits) => num.show(bits),
        None => "undefined".into(),
    }
}
