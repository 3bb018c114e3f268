//! The world that a running shader sees: given memory, images and inputs, in place of seeded ones.

mod access;
mod grid;
mod messages;
mod texture;

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use spirv::{BuiltIn, ExecutionModel, Op};

use super::Shader;
use super::bind::Bound;
use super::execute::Target;
use super::memory::{Memory, Mutable};
use super::results::Message;
use super::stage::Source;
use crate::interp::code::{Access, Family, Outcome, Special, slots_at};
use crate::interp::exec::{Host, Run};
use crate::interp::registers::MAX_LANES;
use crate::interp::resources::{element, number};
use crate::interp::{Halt, Launch, Num, Place};

pub(super) use grid::Grid;
pub(super) use messages::MAX_MESSAGES;

/// All that the threads of a run share, and do not change.
pub(super) struct Job<'a> {
    pub shader: &'a Shader,
    pub target: &'a Target<'a>,
    pub grid: Grid,
    pub bound: &'a [Bound],
    pub sources: &'a [Source],
    /// A workgroup, and an invocation in it.
    pub traced: Option<(u32, u32)>,
}

impl Job<'_> {
    pub fn launch(&self) -> Launch {
        let (program, interactions) = (self.target.program, self.target.survey.interactions);
        let workgroups = match self.grid {
            Grid::Workgroups(counts) => counts,
            _ => [1; 3],
        };
        let launch = Launch::whole(program, interactions, self.shader.subgroup_size, workgroups);
        let mut launch = launch.expect("the workgroup's size has been checked");
        match (self.grid, program.model) {
            (Grid::Screen(_), _) => launch.invocations = (0..grid::TILE_PIXELS).collect(),
            (_, ExecutionModel::Fragment) => launch.invocations = (0..4).collect(),
            (_, ExecutionModel::Geometry) => {
                launch.invocations = (0..program.instances.min(128)).collect()
            }
            _ => {}
        }
        if !interactions.subgroups {
            launch.width = MAX_LANES;
        } else if program.model == ExecutionModel::Fragment {
            launch.width = launch.width.max(4);
            launch.subgroup_size = launch.width as u32;
        }
        launch
    }

    /// Names an invocation, or its whole workgroup.
    pub fn who(&self, group: u32, invocation: Option<u32>) -> String {
        self.grid
            .who(group, invocation, self.target.program.local_size)
    }
}

/// The memory of one attempt at a run.
pub(super) struct Device {
    /// For each of `Job::bound`. Textures are read from there.
    pub memories: Vec<Option<Memory>>,
    /// For each resource's number and each element, its place in `Job::bound`.
    descriptors: Vec<Vec<Option<usize>>>,
    /// The device addresses of buffers, sorted, with their places.
    addressed: Vec<(u64, usize)>,
    is_concurrent: bool,
    /// Whether threads have run workgroups out of an order that matters.
    pub is_disordered: AtomicBool,
}

impl Device {
    pub fn new(bound: &[Bound], is_concurrent: bool) -> Self {
        let (mut descriptors, mut addressed) = (Vec::new(), Vec::new());
        for (at, Bound { address, .. }) in bound.iter().enumerate() {
            let Some(number) = number(*address) else {
                addressed.push((*address, at));
                continue;
            };
            descriptors.resize(descriptors.len().max(number + 1), Vec::new());
            let (elements, element) = (&mut descriptors[number], element(*address) as usize);
            elements.resize(elements.len().max(element + 1), None);
            elements[element] = Some(at);
        }
        let memory = |bound: &Bound| {
            let (bytes, granule) = match (&bound.buffer, &bound.image) {
                (Some(buffer), _) => (&buffer.bytes, buffer.granule),
                (_, image) => image
                    .as_ref()
                    .map(|it| (&it.levels[0], it.format.size() as u32))?,
            };
            Some(match bound.is_writable {
                true => Memory::Mutable(Mutable::new(bytes, granule, is_concurrent)),
                false => Memory::Constant(bytes.clone()),
            })
        };
        Self {
            memories: bound.iter().map(memory).collect(),
            descriptors,
            addressed,
            is_concurrent,
            is_disordered: false.into(),
        }
    }

    /// The place in `Job::bound` of what an address or a handle lies in, and the offset there.
    #[inline(always)]
    pub fn find(&self, address: u64) -> Option<(usize, u64)> {
        let Some(number) = number(address) else {
            let later = self.addressed.partition_point(|buffer| buffer.0 <= address);
            let (start, at) = self.addressed[later.checked_sub(1)?];
            return Some((at, address - start));
        };
        let at = (*self
            .descriptors
            .get(number)?
            .get(element(address) as usize)?)?;
        Some((at, address as u32 as u64))
    }
}

/// One thread's view of a run.
pub(super) struct Worker<'a> {
    job: &'a Job<'a>,
    device: &'a Device,
    pub group: Cell<u32>,
    pub printed: RefCell<Vec<(u32, Message)>>,
    pub trace: RefCell<Vec<(u32, Message)>>,
    /// For each of `Job::bound`, the end of the furthest access past its end.
    pub needed: RefCell<Vec<u64>>,
}

impl<'a> Worker<'a> {
    pub fn new(job: &'a Job<'a>, device: &'a Device) -> Self {
        Self {
            job,
            device,
            group: Cell::new(0),
            printed: RefCell::default(),
            trace: RefCell::default(),
            needed: vec![0; job.bound.len()].into(),
        }
    }

    /// Ends an attempt that is lost, in which a workgroup may be waiting for one that has stopped.
    #[inline(always)]
    fn go_on(&self) -> Outcome {
        match self.device.is_disordered.load(Relaxed) {
            true => Err(Halt::OutOfSteps),
            false => Ok(()),
        }
    }

    fn pixel(&self, run: &Run, lane: usize) -> [u32; 2] {
        self.job.grid.pixel(self.group.get(), run.invocation(lane))
    }

    fn input(&self, run: &Run, at: usize, lane: usize) -> Option<u64> {
        let leaf = &run.program.inputs[at];
        let centre = |axis: usize| f64::from(self.pixel(run, lane)[axis]) + 0.5;
        Some(match (self.job.sources[at], self.job.grid) {
            (Source::Fixed(bits), _) => bits,
            (Source::Pixel(axis), _) => leaf.num.encode(centre(axis)),
            (Source::Screen(axis), Grid::Screen(size)) => {
                leaf.num.encode(centre(axis) / f64::from(size[axis]))
            }
            (Source::Launch, _) => match leaf.place {
                Place::BuiltIn { built_in, .. } if built_in == BuiltIn::InvocationId as u32 => {
                    run.invocation(lane).into()
                }
                _ => run.stage_input(leaf, lane),
            },
            _ => return None,
        })
    }
}

impl Host for Worker<'_> {
    fn helpers(&self, invocations: &[u32]) -> u64 {
        let is_helper = |invocation: u32| match self.job.grid {
            Grid::Screen([width, height]) => {
                let [x, y] = self.job.grid.pixel(self.group.get(), invocation);
                x >= width || y >= height
            }
            _ => invocation != 0,
        };
        if self.job.target.program.model != ExecutionModel::Fragment {
            return 0;
        }
        let lanes = invocations.iter().rev();
        lanes.fold(0, |lanes, &invocation| {
            lanes << 1 | u64::from(is_helper(invocation))
        })
    }

    fn is_constant(&self, address: u64) -> bool {
        let found = self.device.find(address);
        found.is_some_and(|(at, _)| !self.job.bound[at].is_writable)
    }

    fn load(&self, run: &mut Run, access: &Access) -> Outcome {
        self.load_bytes(run, access);
        self.go_on()
    }

    fn store(&self, run: &mut Run, access: &Access) -> Outcome {
        self.store_bytes(run, access);
        self.go_on()
    }

    fn read(&self, run: &mut Run, address: u64, num: Num, lane: usize) -> Option<u64> {
        self.read_scalar(run, address, num.bytes(), lane)
    }

    fn write(&self, run: &mut Run, address: u64, num: Num, lane: usize, value: Option<u64>) {
        self.write_scalar(run, address, num.bytes(), lane, value);
    }

    fn update(
        &self,
        run: &mut Run,
        special: &Special,
        (address, num, lane): (u64, Num, usize),
        change: &dyn Fn(Option<u64>) -> Option<u64>,
    ) -> Option<u64> {
        self.update_scalar(run, special, (address, num, lane), change)
    }

    fn load_inputs(&self, run: &mut Run, access: &Access) {
        let mut values = [0; MAX_LANES];
        for index in 0..access.count {
            let mut undefined = 0;
            crate::interp::registers::each_lane!(lane in run.wave.registers.active => {
                let pointer = run.wave.registers.get(access.pointer, lane);
                let first = pointer.and_then(|address| slots_at(address, access.count, self.job.sources.len()));
                match first.and_then(|first| self.input(run, (first + index) as usize, lane)) {
                    Some(value) => values[lane] = value,
                    None => undefined |= 1 << lane,
                }
            });
            run.wave
                .registers
                .set_each(access.value + index, undefined, |_, lane| {
                    Some(values[lane])
                });
        }
    }

    fn special(&self, run: &mut Run, special: &Special) -> Outcome<bool> {
        self.go_on()?;
        match (special.family, special.op) {
            (Family::Image, _) => self.image(run, special)?,
            (Family::Stage, Op::ExtInst) => self.print(run, special)?,
            (Family::Stage, Op::Nop) => self.mark(run, special),
            (Family::Stage, Op::ArrayLength) => self.array_length(run, special),
            (Family::Stage, Op::ReadClockKHR) => {
                let result = special.result;
                (0..result.count)
                    .for_each(|at| run.wave.registers.set_uniform(result.slot + at, Some(0)));
            }
            (Family::RayQuery, _)
            | (
                _,
                Op::TraceRayKHR
                | Op::TraceNV
                | Op::TraceRayMotionNV
                | Op::TraceMotionNV
                | Op::ReportIntersectionKHR,
            ) => {
                return Err(Halt::unsupported(
                    "ray traversal, which needs an acceleration structure",
                ));
            }
            (_, Op::ExecuteCallableKHR | Op::ExecuteCallableNV) => {
                return Err(Halt::unsupported("a call to another shader"));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
