//! Which invocations run, and which of them run in step.

use spirv::ExecutionModel as Model;

use super::code::{Halt, Program};
use super::inputs::{Inputs, key};
use super::number::mix;
use super::registers::MAX_LANES;
use super::survey::Interactions;

/// The most invocations in a workgroup.
const MAX_INVOCATIONS: u64 = 4096;
/// How many invocations stand for a workgroup whose invocations cannot affect each other.
const SAMPLE: u32 = 16;
const QUAD: u32 = 4;

/// One workgroup, patch, quad or lone invocation.
pub(crate) struct Launch {
    /// The index of each invocation in its group, in the order that they start.
    pub invocations: Vec<u32>,
    /// The place in `invocations` of the one that a tracer follows.
    pub(super) focus: usize,
    /// How many run in step. It is the subgroup size if the module has subgroup operations.
    pub(crate) width: usize,
    pub(crate) subgroup_size: u32,
    pub(crate) workgroup: [u32; 3],
    pub(super) workgroups: [u32; 3],
}

pub(crate) fn has_workgroups(model: Model) -> bool {
    matches!(
        model,
        Model::GLCompute
            | Model::TaskEXT
            | Model::MeshEXT
            | Model::TaskNV
            | Model::MeshNV
            | Model::Kernel
    )
}

impl Launch {
    /// The first of `workgroups`, in full.
    pub(crate) fn whole(
        program: &Program,
        interactions: Interactions,
        subgroup_size: u32,
        workgroups: [u32; 3],
    ) -> Result<Self, Halt> {
        let size = program
            .local_size
            .iter()
            .fold(1, |size: u64, &side| size.saturating_mul(side as u64));
        if size == 0 || size > MAX_INVOCATIONS {
            return Err(if size == 0 {
                Halt::Undefined("has an empty workgroup")
            } else {
                Halt::Limit("workgroup size")
            });
        }
        let width = if interactions.subgroups {
            subgroup_size
        } else if interactions.quads {
            QUAD
        } else if interactions.atomics {
            // One at a time, so that the order of atomics does not depend on the shape of the control flow.
            1
        } else {
            MAX_LANES as u32
        };
        let invocations = (0..size as u32).collect();
        Ok(Self {
            invocations,
            focus: 0,
            width: width as usize,
            subgroup_size,
            workgroup: [0; 3],
            workgroups,
        })
    }

    /// As few invocations as show what the program does, in a workgroup that the seed chooses.
    pub fn seeded(
        program: &Program,
        interactions: Interactions,
        inputs: &Inputs,
    ) -> Result<Self, Halt> {
        let subgroup_size = match inputs.base % 16 {
            5 | 13 => 64,
            7 => 8,
            15 => 16,
            _ => 32,
        };
        let mut launch = Self::whole(program, interactions, subgroup_size, [1; 3])?;
        launch.choose_workgroup(inputs);
        let size = launch.invocations.len() as u32;
        let together = interactions.subgroups || interactions.quads;
        if !has_workgroups(program.model) && program.model != Model::TessellationControl {
            launch.invocations = (0..if together { QUAD } else { 1 }).collect();
            if program.model == Model::Fragment {
                launch.focus = inputs.base as usize % launch.invocations.len();
            }
            return Ok(launch);
        }
        let pinned = inputs
            .pinned(key::FOCUS)
            .map(|index| index.min(size as u64 - 1) as u32);
        if !together
            && !interactions.workgroups
            && program.model == Model::GLCompute
            && size > SAMPLE
        {
            let scattered = (0..SAMPLE / 2 - 1)
                .map(|draw| (inputs.word(mix(33, draw as u64)) % size as u64) as u32);
            launch.invocations = (0..SAMPLE / 2)
                .chain(scattered)
                .chain([size - 1])
                .chain(pinned)
                .collect();
            launch.invocations.sort_unstable();
            launch.invocations.dedup();
        }
        // The first invocation is the one that small sizes, and work for a single one, leave something to do.
        let drawn = if inputs.base.is_multiple_of(3) {
            0
        } else {
            inputs.word(key::FOCUS) as usize % launch.invocations.len()
        };
        let focused = pinned.unwrap_or(launch.invocations[drawn]);
        if interactions.workgroups || interactions.atomics {
            launch.reorder(inputs, together);
        }
        launch.focus = launch
            .invocations
            .iter()
            .position(|&index| index == focused)
            .unwrap_or(0);
        Ok(launch)
    }

    /// Goes on to the next workgroup of the dispatch.
    pub fn advance(&mut self) {
        self.workgroup[0] += 1;
        self.workgroups[0] = self.workgroups[0].max(self.workgroup[0] + 1);
    }

    /// The index in its group of the invocation that a tracer follows.
    pub fn focused(&self) -> u32 {
        self.invocations[self.focus]
    }

    fn choose_workgroup(&mut self, inputs: &Inputs) {
        for axis in 0..3 {
            let seeded = |word: u64| match inputs.base {
                base if base % 8 == 4 && base > 4 => {
                    (word >> 16) % [16, 300, 5000, 65_535][word as usize % 4]
                }
                // The first workgroup is the one that small sizes leave work for.
                base if base % 4 != 2 && base % 8 != 7 && inputs.is_plain() => 0,
                _ => [0, 0, 0, 1, 1, 2, 0, 3][word as usize % 8],
            };
            self.workgroup[axis] = inputs.chosen(key::workgroup(axis), seeded) as u32;
            self.workgroups[axis] = self.workgroup[axis]
                + inputs.chosen(key::workgroups_left(axis), |word| 1 + word % 3) as u32;
        }
    }

    /// On some seeds, runs the waves backward or at random, so that what relies on their order shows. Unless the lanes
    /// of a wave belong `together`, there are at least two waves, and they are made up anew.
    fn reorder(&mut self, inputs: &Inputs, together: bool) {
        let (is_reversed, is_shuffled) = (inputs.base % 4 == 1, matches!(inputs.base % 8, 6 | 7));
        if !is_reversed && !is_shuffled {
            return;
        }
        if !together {
            self.width = self.width.min(self.invocations.len().div_ceil(2));
        }
        let unit = if together { self.width } else { 1 };
        // A wave that is not full stays last.
        let whole = self.invocations.len() / unit * unit;
        let mut units: Vec<&[u32]> = self.invocations[..whole].chunks(unit).rev().collect();
        if is_shuffled {
            units.sort_by_key(|unit| inputs.word(mix(30, unit[0] as u64)));
        }
        let order = units.concat();
        self.invocations[..whole].copy_from_slice(&order);
    }
}
