//! Puts a batch's modules in the output folder, and notes how each differs from what the last build left.

use std::time::Instant;

use super::ledger::Entry;
use super::outputs::Outputs;
use super::task::{Built, Context, Scratch, Task};
use super::units::Unit;
use crate::cache::checksum;
use crate::report::{Change, Status};

impl Context<'_> {
    pub fn store(&self, scratch: &mut Scratch, batch: &mut [Task], clock: &mut Instant) {
        if let Some(outputs) = self.outputs {
            for task in batch
                .iter_mut()
                .filter(|task| task.shader.status != Status::Failed)
            {
                task.step(scratch, clock, |scratch, task| {
                    self.compare(outputs, scratch, task);
                    Ok(())
                });
            }
            let changed = batch.iter().flat_map(|task| {
                let (origin, built) = (outputs.origins[task.unit.input], &*task.built);
                let each = task
                    .unit
                    .outputs()
                    .zip(built.checksums)
                    .zip(built.is_changed);
                each.filter_map(move |((path, checksum), is_changed)| {
                    let checksum = checksum.filter(|_| is_changed)?;
                    Some((path, Entry { origin, checksum }))
                })
            });
            let writer = outputs.announce(changed.collect());
            for task in batch
                .iter_mut()
                .filter(|task| task.built.is_changed.contains(&true))
            {
                task.step(scratch, clock, |_, task| {
                    let writer = writer.as_ref().map_err(Clone::clone)?;
                    for (at, (path, content)) in self.contents(task.unit, task.built).enumerate() {
                        if task.built.is_changed[at] {
                            writer.write(path, content)?;
                        }
                    }
                    Ok(())
                });
            }
        }
        if !self.keeps_modules {
            batch.iter_mut().for_each(|task| task.built.bytes = None);
        }
    }

    fn compare(&self, outputs: &Outputs, scratch: &mut Scratch, task: &mut Task) {
        let Ok(profile) = &self.units.profiles[task.unit.profile] else {
            return;
        };
        let (shader, mut checksums, mut is_changed) = (&mut *task.shader, [None; 2], [false; 2]);
        for (at, (path, content)) in self.contents(task.unit, task.built).enumerate() {
            let old = outputs.read(path, &mut scratch.buffer);
            (checksums[at], is_changed[at]) = (Some(checksum(content)), old != Some(content));
            if at == 0 && profile.options.compile.emit.spirv {
                scratch.turn.take_for(content);
                shader.record_change(old, content, profile.verification.as_ref());
            } else if shader.change == Change::None && is_changed[at] {
                shader.change = old.map_or(Change::Added, |_| Change::Modified(None));
            }
        }
        (task.built.checksums, task.built.is_changed) = (checksums, is_changed);
    }

    /// Each output of `unit`, with its bytes.
    fn contents<'a>(
        &self,
        unit: &'a Unit,
        built: &'a Built,
    ) -> impl Iterator<Item = (&'a str, &'a [u8])> + use<'a> {
        let profile = self.units.profiles[unit.profile].as_ref();
        let emits_spirv = profile.is_ok_and(|profile| profile.options.compile.emit.spirv);
        let spirv = built.bytes.as_deref().filter(|_| emits_spirv);
        let wgsl = built.linked.wgsl.as_ref().map(String::as_bytes);
        unit.outputs().zip(spirv.into_iter().chain(wgsl))
    }
}
