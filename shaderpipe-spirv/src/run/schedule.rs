//! Shares workgroups out among threads, and gathers what they give as if they had run in order.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;

use super::host::{Device, Grid, Job, MAX_MESSAGES, Worker};
use super::memory::Memory;
use super::outputs::Screen;
use super::results::Message;
use crate::error::Result;
use crate::interp::check::{Bounds, Fault, Trouble};
use crate::interp::{Halt, Hints, Inputs, Machine, Record, Setting};

/// What the workgroups gave.
#[derive(Default)]
pub(super) struct Harvest {
    /// The first workgroup that halted, and its step.
    pub halt: Option<(u32, u32, Halt)>,
    pub faults: Vec<Fault>,
    /// Each with its workgroup.
    pub printed: Vec<(u32, Message)>,
    pub trace: Vec<(u32, Message)>,
    /// For each block, how many invocations entered it.
    pub entries: Vec<u64>,
    /// Those of the first workgroup.
    pub records: Vec<Record>,
    /// For each of `Job::bound`.
    pub memories: Vec<Option<Memory>>,
    pub screen: Option<Screen>,
    /// For each of `Job::bound`, the end of the furthest access past its end.
    needed: Vec<u64>,
}

impl Harvest {
    fn merge(mut self, mut other: Self) -> Self {
        self.halt = self
            .halt
            .into_iter()
            .chain(other.halt)
            .min_by_key(|halt| halt.0);
        self.faults.append(&mut other.faults);
        self.printed.append(&mut other.printed);
        self.trace.append(&mut other.trace);
        self.records.append(&mut other.records);
        (self.entries.iter_mut().zip(other.entries)).for_each(|(own, more)| *own += more);
        (self.needed.iter_mut().zip(other.needed)).for_each(|(own, end)| *own = end.max(*own));
        self
    }

    /// Leaves what one thread would have gathered.
    fn settle(&mut self, device: &Device) {
        let last = self.halt.as_ref().map_or(u32::MAX, |halt| halt.0);
        let mut seen = std::collections::HashSet::new();
        self.faults.sort_by_key(|fault| fault.group);
        self.faults
            .retain(|fault| fault.group <= last && seen.insert(fault.key()));
        for messages in [&mut self.printed, &mut self.trace] {
            messages.sort_by_key(|message| message.0);
            messages.retain(|message| message.0 <= last);
            messages.truncate(MAX_MESSAGES + 1);
        }
        for fault in self.faults.iter_mut().filter(|_| last == u32::MAX) {
            if let Trouble::OutOfBounds(Bounds::Buffer {
                address, needed, ..
            }) = &mut fault.trouble
                && let Some((at, _)) = device.find(*address)
            {
                *needed = self.needed[at];
            }
        }
    }
}

pub(super) fn run(job: &Job) -> Result<Harvest> {
    let threads = match job.shader.threads {
        0 => thread::available_parallelism().map_or(1, usize::from),
        threads => threads,
    };
    let threads = (threads as u64).min(job.grid.count()).max(1) as usize;
    match attempt(job, threads)? {
        Some(harvest) => Ok(harvest),
        None => Ok(attempt(job, 1)?.expect("one thread keeps the order")),
    }
}

struct Queue {
    next: AtomicU64,
    done: AtomicU64,
    has_halted: AtomicBool,
    screen: Option<Mutex<Screen>>,
}

/// Nothing, if there were several threads and the order of workgroups mattered.
fn attempt(job: &Job, threads: usize) -> Result<Option<Harvest>> {
    let device = Device::new(job.bound, threads > 1);
    let queue = Queue {
        next: 0.into(),
        done: 0.into(),
        has_halted: false.into(),
        screen: match job.grid {
            Grid::Screen(size) => Some(Screen::new(job.target, size)?.into()),
            _ => None,
        },
    };
    let mut harvest = thread::scope(|scope| {
        // A thread that cannot start leaves its share to the others.
        let spawn = |_| {
            thread::Builder::new()
                .spawn_scoped(scope, || work(job, &device, &queue))
                .ok()
        };
        let others: Vec<_> = (1..threads).map_while(spawn).collect();
        let own = work(job, &device, &queue);
        let joined = others.into_iter().map(|other| {
            other
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        joined.fold(own, Harvest::merge)
    });
    if device.is_disordered.load(Relaxed) {
        return Ok(None);
    }
    harvest.settle(&device);
    harvest.memories = device.memories;
    harvest.screen = queue.screen.and_then(|screen| screen.into_inner().ok());
    Ok(Some(harvest))
}

fn work(job: &Job, device: &Device, queue: &Queue) -> Harvest {
    let (program, count) = (job.target.program, job.grid.count());
    let (mut machine, mut resources) = (Machine::default(), job.target.resources.clone());
    (machine.checker, machine.memory.is_immediate) = (Some(Box::default()), true);
    let (hints, worker, mut launch) = (Hints::default(), Worker::new(job, device), job.launch());
    let (inputs, mut harvest) = (Inputs::new(0, &hints), Harvest::default());
    while !queue.has_halted.load(Relaxed) && !device.is_disordered.load(Relaxed) {
        let group = queue.next.fetch_add(1, Relaxed);
        if group >= count {
            break;
        }
        let group = group as u32;
        launch.workgroup = job.grid.position(group);
        worker.group.set(group);
        machine
            .checker
            .iter_mut()
            .for_each(|checker| checker.group = group);
        let setting = Setting {
            inputs: &inputs,
            launch: &launch,
            given: Some(&worker),
            budget: job.shader.steps,
        };
        if let Err(halt) = machine.run(program, setting, &mut resources) {
            let step = machine
                .checker
                .as_ref()
                .map_or(0, |checker| checker.halted_at);
            harvest.halt = Some((group, step, halt));
            queue.has_halted.store(true, Relaxed);
            break;
        }
        match &queue.screen {
            Some(screen) => screen
                .lock()
                .iter_mut()
                .for_each(|screen| screen.paint(job.grid, group, &machine.records)),
            None if group == 0 => harvest.records = std::mem::take(&mut machine.records),
            None => {}
        }
        if let Some(progress) = &job.shader.progress {
            progress(queue.done.fetch_add(1, Relaxed) + 1, count);
        }
    }
    let checker = machine.checker.unwrap_or_default();
    (harvest.faults, harvest.entries) = (checker.faults, checker.entries);
    harvest.entries.resize(program.starts.len(), 0);
    (harvest.printed, harvest.trace) = (worker.printed.into_inner(), worker.trace.into_inner());
    harvest.needed = worker.needed.into_inner();
    harvest
}
