//! Runs a driver's job on the interpreter.

use shaderpipe_spirv::run::{FindingKind, Results, Shader};
use shaderpipe_testkit::tools::to_words;
use shaderpipe_testkit::vulkan::Job;

/// The steps that a workgroup may take, and those after which it is taken to be endless.
const STEPS: u64 = 1 << 28;
const PATIENCE: u64 = 1 << 21;

/// What each of the job's buffers is bound as. Those with the same set and binding form a descriptor array.
fn places(job: &Job) -> impl Iterator<Item = String> {
    job.buffers.iter().enumerate().map(|(at, buffer)| {
        let (set, binding) = (buffer.set, buffer.binding);
        let before = job.buffers[..at].iter();
        match before
            .filter(|it| (it.set, it.binding) == (set, binding))
            .count()
        {
            0 => format!("{set}:{binding}"),
            element => format!("{set}:{binding}[{element}]"),
        }
    })
}

/// The module with those of the job's inputs that it declares, as a driver would take them. Every fault is allowed.
pub fn shader(words: &[u32], job: &Job, subgroup_size: u32) -> shaderpipe::Result<Shader> {
    let declared = shaderpipe::reflect(words)?;
    let mut shader = Shader::new(words)?.subgroup_size(subgroup_size).threads(1);
    for (buffer, place) in job.buffers.iter().zip(places(job)) {
        let mut bindings = declared.bindings.iter();
        if bindings.any(|it| (it.set, it.binding) == (buffer.set, buffer.binding)) {
            shader = shader.buffer(place, &buffer.bytes[..]);
        }
    }
    if !declared.push_constants.is_empty() {
        shader = shader.push_constants(&job.push_constants[..]);
    }
    for (id, bytes) in &job.spec_constants {
        let bits = bytes
            .iter()
            .rev()
            .fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        if let Some(constant) = declared.spec_constants.iter().find(|it| it.id == *id) {
            let value: shaderpipe_spirv::run::Value = constant.scalar.show(bits).parse()?;
            shader = shader.spec_constant(id, value);
        }
    }
    Ok(FindingKind::ALL.iter().copied().fold(shader, Shader::allow))
}

/// Whether the job soon runs to its end, and stays within bounds. A driver cannot be interrupted, so it must be given
/// no other.
pub fn ends(words: &[u32], job: &Job, subgroup_size: u32) -> bool {
    let results = shader(words, job, subgroup_size)
        .and_then(|it| it.steps(PATIENCE).dispatch(job.workgroups));
    results.is_ok_and(|it| {
        it.findings()
            .iter()
            .all(|it| it.kind != FindingKind::OutOfBounds)
    })
}

/// The job's buffers after one dispatch. Storing an undefined value is an error.
pub fn run(words: &[u32], job: &Job, subgroup_size: u32) -> Result<Vec<Vec<u8>>, String> {
    let results =
        shader(words, job, subgroup_size).and_then(|it| it.steps(STEPS).dispatch(job.workgroups));
    buffers(job, &results.map_err(|error| error.to_string())?)
}

/// The job's buffers as a run left them.
pub fn buffers(job: &Job, results: &Results) -> Result<Vec<Vec<u8>>, String> {
    let content = |(given, place): (&shaderpipe_testkit::vulkan::Buffer, String)| match results
        .resource(place)
    {
        Ok(resource) => match resource.undefined() {
            Some(place) => Err(format!("an undefined value is stored\n{place}")),
            None => Ok(resource.bytes().to_vec()),
        },
        Err(_) => Ok(given.bytes.clone()),
    };
    job.buffers.iter().zip(places(job)).map(content).collect()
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
