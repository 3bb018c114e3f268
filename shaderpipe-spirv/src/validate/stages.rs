//! Instructions that only some stages may run.
//!
//! Who reaches a function is known only at the module's end, so a restriction waits until then. Most never do: they
//! exclude no stage that the module has.

use spirv::ExecutionModel as Model;

use super::checker::Checker;
use super::fault::Check;

/// One bit for each execution model.
pub(super) mod stage {
    pub const VERTEX: u32 = 1;
    pub const CONTROL: u32 = 1 << 1;
    pub const EVALUATION: u32 = 1 << 2;
    pub const GEOMETRY: u32 = 1 << 3;
    pub const FRAGMENT: u32 = 1 << 4;
    pub const COMPUTE: u32 = 1 << 5;
    pub const KERNEL: u32 = 1 << 6;
    pub const TASK_NV: u32 = 1 << 7;
    pub const MESH_NV: u32 = 1 << 8;
    pub const RAY_GENERATION: u32 = 1 << 9;
    pub const INTERSECTION: u32 = 1 << 10;
    pub const ANY_HIT: u32 = 1 << 11;
    pub const CLOSEST_HIT: u32 = 1 << 12;
    pub const MISS: u32 = 1 << 13;
    pub const CALLABLE: u32 = 1 << 14;
    pub const TASK_EXT: u32 = 1 << 15;
    pub const MESH_EXT: u32 = 1 << 16;
    pub const ALL: u32 = (1 << 17) - 1;
    // An entry point has these besides its model when it lacks an execution mode.
    pub const WITHOUT_QUADS: u32 = 1 << 17;
    pub const WITHOUT_INTERLOCK: u32 = 1 << 18;
    pub const WITHOUT_DEPTH: u32 = 1 << 19;
    /// An entry point has this when it asks for maximal reconvergence.
    pub const RECONVERGING: u32 = 1 << 20;
    /// An entry point has this when it gives default fast-math flags.
    pub const FAST_MATH_DEFAULT: u32 = 1 << 21;

    pub const TESSELLATION: u32 = CONTROL | EVALUATION;
    pub const MESH: u32 = MESH_NV | MESH_EXT;
    pub const TASK: u32 = TASK_NV | TASK_EXT;
    pub const WORKGROUPS: u32 = COMPUTE | TASK | MESH;
    pub const WITH_DERIVATIVES: u32 = FRAGMENT | COMPUTE | TASK_EXT | MESH_EXT;
    pub const HITS: u32 = INTERSECTION | ANY_HIT | CLOSEST_HIT;
    pub const TRACING: u32 = RAY_GENERATION | CLOSEST_HIT | MISS;
    pub const RAYS: u32 = HITS | TRACING | CALLABLE;
}

/// In the order of their bits.
const MODELS: [Model; 17] = [
    Model::Vertex,
    Model::TessellationControl,
    Model::TessellationEvaluation,
    Model::Geometry,
    Model::Fragment,
    Model::GLCompute,
    Model::Kernel,
    Model::TaskNV,
    Model::MeshNV,
    Model::RayGenerationKHR,
    Model::IntersectionKHR,
    Model::AnyHitKHR,
    Model::ClosestHitKHR,
    Model::MissKHR,
    Model::CallableKHR,
    Model::TaskEXT,
    Model::MeshEXT,
];

pub(super) fn stage_of(model: u32) -> u32 {
    MODELS
        .iter()
        .position(|&known| known as u32 == model)
        .map_or(0, |place| 1 << place)
}

/// Words for the first of `stages`.
pub(super) fn describe(stages: u32) -> String {
    match MODELS.get(stages.trailing_zeros() as usize) {
        Some(model) => format!("the {model:?} stage"),
        None if stages & stage::WITHOUT_QUADS != 0 => {
            "an entry point with no DerivativeGroup execution mode".into()
        }
        None if stages & stage::WITHOUT_DEPTH != 0 => {
            "an entry point with no DepthReplacing execution mode".into()
        }
        None if stages & stage::RECONVERGING != 0 => {
            "an entry point that reconverges maximally".into()
        }
        None if stages & stage::FAST_MATH_DEFAULT != 0 => {
            "an entry point with FPFastMathDefault, which replaces NoContraction and Fast".into()
        }
        None => "an entry point with no interlock execution mode".into(),
    }
}

/// An instruction that some of the module's stages must not reach.
#[derive(Clone, Copy)]
pub(super) struct Restriction {
    function: usize,
    at: usize,
    excluded: u32,
    only_vulkan: bool,
    /// The built-in that the instruction touches, if that is the reason.
    built_in: Option<u32>,
}

impl Checker<'_> {
    #[inline(always)]
    pub(super) fn restrict(
        &self,
        excluded: u32,
        only_vulkan: bool,
        built_in: Option<u32>,
    ) -> Check {
        if excluded & self.entries.stages != 0 && (!only_vulkan || self.vulkan.is_some()) {
            let restriction = Restriction {
                function: self.function,
                at: self.at,
                excluded,
                only_vulkan,
                built_in,
            };
            self.notes.borrow_mut().restrictions.push(restriction);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn not_in(&self, stages: u32) -> Check {
        self.restrict(stages, false, None)
    }

    #[inline(always)]
    pub(super) fn only_in(&self, stages: u32) -> Check {
        self.not_in(stage::ALL & !stages)
    }

    #[inline(always)]
    pub(super) fn in_vulkan_only_in(&self, stages: u32) -> Check {
        self.restrict(stage::ALL & !stages, true, None)
    }

    /// Judges the restrictions, now that each function's stages are known.
    pub(super) fn restrictions(&mut self) -> Check {
        let count = self.notes.borrow().restrictions.len();
        for index in 0..count {
            let Restriction {
                function,
                at,
                excluded,
                only_vulkan,
                built_in,
            } = self.notes.borrow().restrictions[index];
            let offending = excluded & self.entries.reached_by[function].stages;
            if offending == 0 {
                continue;
            }
            self.at = at;
            let what = match built_in {
                Some(built_in) => format!(
                    "this use of the built-in {}",
                    super::built_ins::name(built_in)
                ),
                None => "this instruction, with these operands,".into(),
            };
            let message = format_args!("{what} is not allowed in {}", describe(offending));
            if only_vulkan {
                self.vulkan_fault(message)?
            } else {
                return Err(self.fault(message));
            }
        }
        Ok(())
    }
}
