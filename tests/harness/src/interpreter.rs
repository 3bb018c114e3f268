//! Runs a driver's job on the interpreter.

use shaderpipe_spirv::internal::{BoundBuffer, Dispatch, run_compute};
use shaderpipe_testkit::tools::to_words;
use shaderpipe_testkit::vulkan::Job;

/// The steps that a workgroup may take, and those after which it is taken to be endless.
const STEPS: u64 = 1 << 28;
const PATIENCE: u64 = 1 << 21;

fn dispatch(job: &Job, subgroup_size: u32, steps: u64) -> Dispatch {
    let bits = |bytes: &[u8]| {
        bytes
            .iter()
            .rev()
            .fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    };
    Dispatch {
        buffers: (job.buffers.iter())
            .map(|it| BoundBuffer {
                set: it.set,
                binding: it.binding,
                bytes: it.bytes.clone(),
                undefined: Vec::new(),
            })
            .collect(),
        push_constants: job.push_constants.clone(),
        spec_constants: job
            .spec_constants
            .iter()
            .map(|(id, bytes)| (*id, bits(bytes)))
            .collect(),
        workgroups: job.workgroups,
        subgroup_size,
        steps,
    }
}

/// Whether the job soon runs to its end. A driver cannot be interrupted, so it must be given no other.
pub fn ends(words: &[u32], job: &Job, subgroup_size: u32) -> bool {
    run_compute(words, &dispatch(job, subgroup_size, PATIENCE)).is_ok()
}

/// The job's buffers after one dispatch. Storing an undefined value is an error.
pub fn run(words: &[u32], job: &Job, subgroup_size: u32) -> Result<Vec<Vec<u8>>, String> {
    let dispatch = dispatch(job, subgroup_size, STEPS);
    let defined =
        |buffer: BoundBuffer| match buffer.undefined.iter().position(|&undefined| undefined) {
            Some(at) => Err(format!(
                "an undefined value is stored\nat binding {}, word {}",
                buffer.binding,
                at / 4
            )),
            None => Ok(buffer.bytes),
        };
    run_compute(words, &dispatch)
        .map_err(|error| error.to_string())?
        .into_iter()
        .map(defined)
        .collect()
}

/// Names the first word in which two runs' buffers differ.
pub fn difference(expected: &[Vec<u8>], found: &[Vec<u8>]) -> Option<String> {
    let buffer = expected
        .iter()
        .zip(found)
        .position(|(expected, found)| expected != found)?;
    let (expected, found) = (to_words(&expected[buffer]), to_words(&found[buffer]));
    let at = expected
        .iter()
        .zip(&found)
        .position(|(expected, found)| expected != found)?;
    Some(format!(
        "buffer {buffer}, word {at}: {:#x} became {:#x}",
        expected[at], found[at]
    ))
}
