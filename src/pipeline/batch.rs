//! Builds small modules several at a time: all are read, then all are optimized, then all are written.
//!
//! A small module takes about as long as the calls that read and write it. Taking turns after each one, the kernel and
//! the engine would evict each other from the processor's caches, which costs the engine a quarter of its speed.

use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;

use super::guard::panic_message;
use super::task::{Built, Context, Scratch, Stop};
use super::units::{Form, Unit};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::report::{ShaderReport, Status};

/// The most units of a batch.
pub(super) const MOST_UNITS: usize = 32;
/// No more files are read once a batch holds this many bytes.
const ENOUGH_BYTES: usize = 96 << 10;

/// A unit on its way, with what the last step made of it.
struct Task<'a, T> {
    unit: &'a Unit,
    shader: ShaderReport,
    state: T,
}

impl Context<'_> {
    /// Builds the units at `places`, and gives what came of each, in order.
    pub fn build(&self, scratch: &mut Scratch, places: &[usize]) -> Vec<(ShaderReport, Built)> {
        let mut done = Vec::with_capacity(places.len());
        while done.len() < places.len() {
            let read = self.read_batch(scratch, &places[done.len()..]);
            let mut made = Vec::with_capacity(read.len());
            for Task {
                unit,
                mut shader,
                state,
            } in read
            {
                let state = step(scratch, &mut shader, |scratch, shader| {
                    self.make(scratch, unit, state, shader)
                });
                made.push(Task {
                    unit,
                    shader,
                    state,
                });
            }
            for Task {
                unit,
                mut shader,
                state,
            } in made
            {
                let state = step(scratch, &mut shader, |scratch, shader| {
                    self.store(scratch, unit, state?, shader)
                });
                done.push(self.finish(Task {
                    unit,
                    shader,
                    state,
                }));
            }
            if scratch.is_large || scratch.turn.is_held() {
                *scratch = Scratch::default();
            }
        }
        done
    }

    /// Starts the first few of `places`, and at least one.
    fn read_batch(
        &self,
        scratch: &mut Scratch,
        places: &[usize],
    ) -> Vec<Task<'_, Result<Vec<u8>>>> {
        let (mut batch, mut bytes) = (Vec::with_capacity(places.len()), 0);
        while batch.len() < places.len() && bytes < ENOUGH_BYTES {
            let (unit, start) = (&self.units.list[places[batch.len()]], Instant::now());
            let state = match unit.form {
                Form::Binary => files::read_through(&unit.file, &mut scratch.buffer),
                _ => Ok(Vec::new()),
            };
            bytes += state.as_ref().map_or(0, Vec::len);
            let mut shader = ShaderReport::new(unit.path.clone());
            shader.output.clone_from(&unit.output);
            shader.notes.extend(unit.note.clone());
            shader.cache_hit = self.stages.cache.is_some();
            if let Some(variant) = &unit.variant {
                shader.variant.clone_from(&variant.name);
            }
            shader.elapsed = start.elapsed();
            batch.push(Task {
                unit,
                shader,
                state,
            });
        }
        batch
    }

    fn finish(&self, task: Task<Result<Built, Stop>>) -> (ShaderReport, Built) {
        let Task {
            unit,
            mut shader,
            state,
        } = task;
        let built = state.unwrap_or_else(|stop| {
            (shader.status, shader.cache_hit, shader.after) = (Status::Failed, false, None);
            match stop {
                Stop::CommonFault(error) => {
                    shader.notes.push(error.to_string());
                    return Built {
                        common_fault: Some(error),
                        ..Built::default()
                    };
                }
                Stop::Fault(error) => shader.diagnostics.push(error.into()),
                Stop::Reported => {}
            }
            Built::default()
        });
        if !shader.diagnostics.is_empty() {
            shader.source = Some(unit.file.clone());
        }
        if self.explains && self.stages.cache.is_none() {
            shader.rebuilt_because = Some("the cache is off".into());
        }
        (shader, built)
    }
}

/// Runs one step of a unit, adds its time to the report, and turns a panic into a fault of that unit alone.
fn step(
    scratch: &mut Scratch,
    shader: &mut ShaderReport,
    work: impl FnOnce(&mut Scratch, &mut ShaderReport) -> Result<Built, Stop>,
) -> Result<Built, Stop> {
    let start = Instant::now();
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(scratch, shader)));
    shader.elapsed += start.elapsed();
    outcome.unwrap_or_else(|panic| {
        *scratch = Scratch::default();
        let message = format!(
            "shaderpipe panicked, which is a bug: {}",
            panic_message(&*panic)
        );
        Err(Error::new(ErrorKind::Internal, message).into())
    })
}
