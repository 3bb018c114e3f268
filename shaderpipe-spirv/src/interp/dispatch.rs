//! Runs a compute module on given bytes, as a driver would.

use spirv::ExecutionModel;

use super::number::Num;
use super::resources::{Resource, Resources, element};
use super::{Halt, Hints, Inputs, Launch, Machine, Setting, Settings, Survey, lower};
use crate::error::{Error, ErrorKind, Result};
use crate::module::Module;

/// A uniform or storage buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BoundBuffer {
    /// Its descriptor set.
    pub set: u32,
    /// Its binding.
    pub binding: u32,
    /// Its content, which also gives its size.
    pub bytes: Vec<u8>,
    /// In a result, for each byte: whether SPIR-V leaves its value undefined. Ignored in an input.
    pub undefined: Vec<bool>,
}

/// What to run a module's first compute entry point on.
#[derive(Clone, Debug, Default)]
pub struct Dispatch {
    /// The buffers. Those with the same set and binding form a descriptor array.
    pub buffers: Vec<BoundBuffer>,
    /// The push constants.
    pub push_constants: Vec<u8>,
    /// Spec constant ids, with the bits of their values.
    pub spec_constants: Vec<(u32, u64)>,
    /// How many workgroups to run.
    pub workgroups: [u32; 3],
    /// A power of two, at most 64.
    pub subgroup_size: u32,
    /// The most steps that one workgroup may take.
    pub steps: u64,
}

impl Dispatch {
    /// The buffer that an address lies in.
    pub(super) fn bytes(&self, resources: &Resources, address: u64) -> Option<&[u8]> {
        match resources.resource(address) {
            Resource::PushConstants => Some(&self.push_constants),
            Resource::Binding { set, binding } => {
                let mut array = self
                    .buffers
                    .iter()
                    .filter(|buffer| (buffer.set, buffer.binding) == (set, binding));
                Some(&array.nth(element(address) as usize)?.bytes)
            }
            _ => None,
        }
    }

    pub(super) fn read(&self, resources: &Resources, address: u64, num: Num) -> Option<u64> {
        let bytes = self
            .bytes(resources, address)?
            .get(address as u32 as usize..)?
            .get(..num.bytes() as usize)?;
        Some(
            bytes
                .iter()
                .rev()
                .fold(0, |bits, &byte| bits << 8 | byte as u64),
        )
    }
}

/// Runs the module, and gives the buffers as it left them, in the order given.
pub fn run_compute(words: &[u32], dispatch: &Dispatch) -> Result<Vec<BoundBuffer>> {
    if !dispatch.subgroup_size.is_power_of_two() || dispatch.subgroup_size > 64 {
        return Err(Error::new(
            ErrorKind::Settings,
            "the subgroup size must be a power of two, at most 64",
        ));
    }
    let module = Module::parse(words.to_vec())?;
    run_groups(&module, dispatch).map_err(|halt| {
        let kind = match halt {
            Halt::Unsupported(_) => ErrorKind::Unknown,
            Halt::OutOfSteps | Halt::Limit(_) => ErrorKind::Limit,
            Halt::Undefined(_) | Halt::Invalid => ErrorKind::Invalid,
        };
        Error::new(kind, format!("the module {halt}"))
    })
}

fn run_groups(module: &Module, dispatch: &Dispatch) -> Result<Vec<BoundBuffer>, Halt> {
    let entry = module
        .entry_points()
        .find(|entry| entry.model == ExecutionModel::GLCompute);
    let entry = entry.ok_or(Halt::Undefined("has no compute entry point"))?;
    let mut settings = Settings {
        spec_constants: dispatch.spec_constants.clone(),
        finite: false,
    };
    settings.spec_constants.sort_unstable();
    let (survey, mut resources, mut machine) = (
        Survey::new(module),
        Resources::default(),
        Machine::default(),
    );
    let program = lower(&survey, &entry, &settings, &mut resources)?;
    let mut launch = Launch::whole(
        &program,
        survey.interactions,
        dispatch.subgroup_size,
        dispatch.workgroups,
    )?;
    let hints = Hints::default();
    let inputs = Inputs::new(0, &hints);

    machine.memory.clear(program.shared_cells);
    let [width, height, depth] = dispatch.workgroups;
    for workgroup in
        (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
    {
        launch.workgroup = workgroup;
        let setting = Setting {
            inputs: &inputs,
            launch: &launch,
            given: Some(dispatch),
            budget: dispatch.steps,
        };
        machine.run_group(&program, setting, &mut resources)?;
    }

    let setting = Setting {
        inputs: &inputs,
        launch: &launch,
        given: Some(dispatch),
        budget: dispatch.steps,
    };
    let mut results = Vec::new();
    for &BoundBuffer {
        set,
        binding,
        ref bytes,
        ..
    } in &dispatch.buffers
    {
        let element = results
            .iter()
            .filter(|done: &&BoundBuffer| (done.set, done.binding) == (set, binding))
            .count();
        let start =
            resources.address(Resource::Binding { set, binding }, true)? + ((element as u64) << 32);
        let read = (0..bytes.len() as u64)
            .map(|offset| machine.load(start + offset, Num::U8, &setting, &resources));
        let (bytes, undefined) = read
            .map(|byte| (byte.unwrap_or(0) as u8, byte.is_none()))
            .unzip();
        results.push(BoundBuffer {
            set,
            binding,
            bytes,
            undefined,
        });
    }
    Ok(results)
}
