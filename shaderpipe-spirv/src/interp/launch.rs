//! Which invocations run, and which of them run in step.

use spirv::ExecutionModel as Model;

use super::code::{Halt, Program};
use super::inputs::Inputs;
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
    /// The index of each invocation in its group.
    pub invocations: Vec<u32>,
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
        let subgroup_size = [32, 32, 32, 32, 32, 64, 32, 8][inputs.base as usize % 8];
        let mut launch = Self::whole(program, interactions, subgroup_size, [1; 3])?;
        for axis in 0..3 {
            // The first workgroup is the one that small sizes leave work for.
            let word = inputs.word(mix(32, axis as u64));
            launch.workgroup[axis] =
                if inputs.base % 4 != 2 && inputs.base % 8 != 7 && inputs.is_plain() {
                    0
                } else {
                    [0, 0, 0, 1, 1, 2, 0, 3][word as usize % 8]
                };
            launch.workgroups[axis] = launch.workgroup[axis] + 1 + (word >> 8) as u32 % 3;
        }
        let size = launch.invocations.len() as u32;
        let together = interactions.subgroups || interactions.quads;
        if !has_workgroups(program.model) && program.model != Model::TessellationControl {
            launch.invocations = (0..if together { QUAD } else { 1 }).collect();
        } else if !together
            && !interactions.workgroups
            && program.model == Model::GLCompute
            && size > SAMPLE
        {
            let scattered = (0..SAMPLE / 2 - 1)
                .map(|draw| (inputs.word(mix(33, draw as u64)) % size as u64) as u32);
            launch.invocations = (0..SAMPLE / 2).chain(scattered).chain([size - 1]).collect();
            launch.invocations.sort_unstable();
            launch.invocations.dedup();
        }
        Ok(launch)
    }
}
