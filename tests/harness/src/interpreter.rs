//! Runs a driver's job on the interpreter.

use shaderpipe_spirv::edit::spirv::Decoration;
use shaderpipe_spirv::module::Module;
use shaderpipe_spirv::run::{Filter, FindingKind, Format, Image, Results, Sampler, Shader};
use shaderpipe_testkit::tools::{to_bytes, to_words};
use shaderpipe_testkit::vulkan::{ImageUse, Job};

/// The steps that a workgroup may take, and those after which it is taken to be endless.
const STEPS: u64 = 1 << 28;
const PATIENCE: u64 = 1 << 21;

/// What each of the job's buffers and then of its images is bound as. Those with the same set and binding form a
/// descriptor array.
fn places(job: &Job) -> Vec<String> {
    let buffers = job.buffers.iter().map(|it| (it.set, it.binding));
    let all = Vec::from_iter(buffers.chain(job.images.iter().map(|it| (0, it.binding))));
    let place = |(at, own @ (set, binding)): (usize, &(u32, u32))| match all[..at]
        .iter()
        .filter(|&other| other == own)
        .count()
    {
        0 => format!("{set}:{binding}"),
        element => format!("{set}:{binding}[{element}]"),
    };
    all.iter().enumerate().map(place).collect()
}

/// The interpreter gives each binding memory of its own. So this moves each variable that aliases another to that
/// one's binding, whose elements it must alias in order.
fn with_aliases_joined(words: &[u32], job: &Job) -> shaderpipe::Result<Vec<u32>> {
    let module = Module::parse(words.to_vec())?;
    let (info, mut words) = (module.info(), words.to_vec());
    for inst in module.globals().iter().filter(|inst| inst.id != 0) {
        let own = info.decorated(inst.id);
        let bound = job
            .buffers
            .iter()
            .find(|it| (it.set, it.binding) == (own.set, own.binding));
        let given = info
            .all_of(own)
            .find(|it| it.number == Decoration::Binding as u32);
        if let (Some(earlier), Some(given)) = (bound.and_then(|it| it.alias_of), given) {
            words[module.insts[given.at as usize].start as usize + 2] =
                job.buffers[earlier].binding;
        }
    }
    Ok(words)
}

/// The module with those of the job's inputs that it declares, as a driver would take them. Every fault is allowed.
pub fn shader(words: &[u32], job: &Job, subgroup_size: u32) -> shaderpipe::Result<Shader> {
    let has_aliases = job.buffers.iter().any(|it| it.alias_of.is_some());
    let joined = has_aliases
        .then(|| with_aliases_joined(words, job))
        .transpose()?;
    let words = joined.as_deref().unwrap_or(words);
    let (declared, places) = (shaderpipe::reflect(words)?, places(job));
    let is_declared = |set, binding| {
        declared
            .bindings
            .iter()
            .any(|it| (it.set, it.binding) == (set, binding))
    };
    let mut shader = Shader::new(words)?.subgroup_size(subgroup_size).threads(1);
    for (buffer, place) in job.buffers.iter().zip(&places) {
        if is_declared(buffer.set, buffer.binding) {
            shader = shader.buffer(place, &buffer.bytes[..]);
        }
    }
    for (image, place) in job.images.iter().zip(&places[job.buffers.len()..]) {
        if !is_declared(0, image.binding) {
            continue;
        }
        if image.usage != ImageUse::Sampler {
            let height = image.texels.len() as u32 / image.width;
            shader = shader.image(
                place,
                Image::new(Format::R32ui, image.width, height, &image.texels)?,
            );
        }
        if matches!(image.usage, ImageUse::Sampler | ImageUse::Combined) {
            shader = shader.sampler(place, Sampler::new().filter(Filter::Nearest));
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

/// The job's buffers and images after one dispatch. Storing an undefined value is an error. So is an index into a
/// descriptor array that differs between invocations without saying so, which only a driver would get wrong.
pub fn run(words: &[u32], job: &Job, subgroup_size: u32) -> Result<Vec<Vec<u8>>, String> {
    let results =
        shader(words, job, subgroup_size).and_then(|it| it.steps(STEPS).dispatch(job.workgroups));
    let results = results.map_err(|error| error.to_string())?;
    match results
        .findings()
        .iter()
        .find(|it| it.kind == FindingKind::DivergentIndex)
    {
        Some(finding) => Err(format!("a descriptor's index diverges\n{finding}")),
        None => buffers(job, &results),
    }
}

/// The job's buffers and then its images, as a run left them.
pub fn buffers(job: &Job, results: &Results) -> Result<Vec<Vec<u8>>, String> {
    let places = places(job);
    let buffers = job.buffers.iter().map(|it| (it.bytes.clone(), it.alias_of));
    let given = buffers.chain(job.images.iter().map(|it| (to_bytes(&it.texels), None)));
    let content = |(own, (bytes, alias_of)): (usize, (Vec<u8>, Option<usize>))| match results
        .resource(&places[alias_of.unwrap_or(own)])
    {
        Ok(resource) => match resource.undefined() {
            Some(place) => Err(format!("an undefined value is stored\n{place}")),
            None => Ok(resource.bytes().to_vec()),
        },
        Err(_) => Ok(bytes),
    };
    given.enumerate().map(content).collect()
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
