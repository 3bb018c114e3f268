//! Builds small modules several at a time: all are read, then all are optimized, then all are written.
//!
//! A small module takes about as long as the calls that read and write it. Taking turns after each one, the kernel and
//! the engine would evict each other from the processor's caches, which costs the engine a quarter of its speed.

use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;

use super::guard::panic_message;
use super::task::{Built, Context, Scratch, Stop, Task};
use super::units::{Form, Unit};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::report::{ShaderReport, Status};

/// The most units of a batch.
pub(super) const MOST_UNITS: usize = 32;
/// No more files are read once a batch holds this many bytes.
const ENOUGH_BYTES: usize = 96 << 10;

impl Context<'_> {
    /// The report of a unit that has not been started.
    pub fn blank_report(&self, unit: &Unit) -> ShaderReport {
        let mut shader = ShaderReport::new(unit.path.clone());
        shader.output = unit.output.clone();
        shader.notes.extend(unit.note.clone());
        shader.cache_hit = self.stages.cache.is_some();
        if let Some(variant) = &unit.variant {
            shader.variant.clone_from(&variant.name);
        }
        shader
    }

    pub fn build(&self, scratch: &mut Scratch, mut tasks: &mut [Task]) {
        while !tasks.is_empty() {
            let mut clock = Instant::now();
            let inputs = read_batch(scratch, tasks, &mut clock);
            let batch;
            (batch, tasks) = tasks.split_at_mut(inputs.len());
            for (task, input) in batch.iter_mut().zip(inputs) {
                task.step(scratch, &mut clock, |scratch, task| {
                    self.make(scratch, task, input)
                });
            }
            self.store(scratch, batch, &mut clock);
            for task in batch {
                if !task.shader.diagnostics.is_empty() {
                    task.shader.source = Some(task.unit.file.clone());
                }
                if self.explains && self.stages.cache.is_none() {
                    task.shader.rebuilt_because = Some("the cache is off".into());
                }
            }
            if scratch.is_large || scratch.turn.is_held() {
                *scratch = Scratch::default();
            }
        }
    }
}

/// Reads the files of the first few of `tasks`, and of at least one.
fn read_batch(
    scratch: &mut Scratch,
    tasks: &mut [Task],
    clock: &mut Instant,
) -> Vec<Result<Vec<u8>>> {
    let (mut inputs, mut bytes) = (Vec::with_capacity(tasks.len()), 0);
    for task in tasks {
        let input = match task.unit.form {
            Form::Binary => files::read_through(&task.unit.file, &mut scratch.buffer),
            _ => Ok(Vec::new()),
        };
        bytes += input.as_ref().map_or(0, Vec::len);
        inputs.push(input);
        task.charge(clock);
        if bytes >= ENOUGH_BYTES {
            break;
        }
    }
    inputs
}

impl Task<'_> {
    /// Runs one step, and turns a panic into a fault of this unit alone.
    pub fn step(
        &mut self,
        scratch: &mut Scratch,
        clock: &mut Instant,
        work: impl FnOnce(&mut Scratch, &mut Self) -> Result<(), Stop>,
    ) {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(scratch, self)));
        self.charge(clock);
        match outcome {
            Ok(Ok(())) => {}
            Ok(Err(stop)) => self.fail(stop),
            Err(panic) => {
                *scratch = Scratch::default();
                let message = format!(
                    "shaderpipe panicked, which is a bug: {}",
                    panic_message(&*panic)
                );
                self.fail(Error::new(ErrorKind::Internal, message).into());
            }
        }
    }

    /// Adds the time since `clock` to the report, and restarts it.
    fn charge(&mut self, clock: &mut Instant) {
        let start = std::mem::replace(clock, Instant::now());
        self.shader.elapsed += *clock - start;
    }

    #[cold]
    fn fail(&mut self, stop: Stop) {
        let shader = &mut *self.shader;
        (shader.status, shader.cache_hit, shader.after) = (Status::Failed, false, None);
        *self.built = Built::default();
        match stop {
            Stop::CommonFault(error) => {
                shader.notes.push(error.to_string());
                self.built.common_fault = Some(error);
            }
            Stop::Fault(error) => shader.diagnostics.push(error.into()),
            Stop::Reported => {}
        }
    }
}
