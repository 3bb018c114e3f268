//! Seeded GLSL programs that are hard on an optimizer, yet end and are well defined on any input.
//!
//! Integer operations are guarded where SPIR-V leaves them undefined. Floats hold only small whole numbers, so every
//! driver computes them exactly. An invocation touches only memory of its own, except through barriers and atomics
//! that commute. So two correct forms of one program leave the very same bytes in their buffers.

mod booleans;
mod compile;
mod floats;
mod integers;
mod loops;
mod places;
mod program;
mod resources;
mod statements;
mod template;
mod types;
mod values;
mod writer;

pub use compile::compile;
pub use resources::Resources;
pub use template::Template;

use crate::random::Rng;
use crate::tools::to_bytes;
use crate::vulkan::{Buffer, Job};

/// The size of the one workgroup that a compute program runs in.
const INVOCATIONS: usize = 4;
/// A subgroup size to run with. Any that holds the whole workgroup gives the same results.
pub const SUBGROUP_SIZE: u32 = 8;
/// The words in each invocation's part of the read-write buffer.
const CELL_WORDS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Compute,
    Fragment,
}

/// How a program becomes a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// As the front end writes it.
    Plain,
    /// With `OpLine` and the source text.
    Lines,
    /// With non-semantic debug information.
    DebugInfo,
    /// After SPIRV-Tools' optimizer, whose phis and merged returns no front end writes.
    Preoptimized,
}

/// A generated program.
#[derive(Clone, Debug)]
pub struct Program {
    pub seed: u64,
    pub stage: Stage,
    pub form: Form,
    /// The minor version of SPIR-V to compile for.
    pub spirv_minor: u32,
    pub resources: Resources,
    pub template: Template,
}

impl Program {
    pub fn new(seed: u64) -> Self {
        program::generate(seed, Resources::None)
    }

    /// A compute program that also has descriptor arrays, aliased buffers, subgroup operations in divergent loops and,
    /// for one seed in three, images.
    pub fn with_resources(seed: u64) -> Self {
        let kinds = [
            Resources::BuffersAndViews,
            Resources::Buffers,
            Resources::BuffersAndImages,
        ];
        program::generate(seed, kinds[(seed % 3) as usize])
    }

    /// Lavapipe miscounts the trips of a loop that ends when its unsigned counter wraps around. It also takes a
    /// uniform buffer never to change, even one marked `Aliased`.
    pub fn misleads_lavapipe(&self) -> bool {
        let source = self.source();
        source.contains(loops::UNSIGNED_WRAP) || source.contains("= views[")
    }

    pub fn source(&self) -> String {
        self.template.render()
    }

    /// The extension that tells a compiler the stage.
    pub fn extension(&self) -> &'static str {
        match self.stage {
            Stage::Compute => "comp",
            Stage::Fragment => "frag",
        }
    }

    /// The oldest Vulkan that takes the program's version of SPIR-V, as spirv-val names it.
    pub fn target_env(&self) -> &'static str {
        match self.spirv_minor {
            0 => "vulkan1.0",
            1..=3 => "vulkan1.1",
            4 => "vulkan1.1spv1.4",
            5 => "vulkan1.2",
            _ => "vulkan1.3",
        }
    }

    /// Inputs for a compute program. Each `round` gives others; the spec constants depend on the seed alone.
    pub fn job(&self, round: u64) -> Job {
        let mut rng = Rng::new(!self.seed);
        let spec_constants = [rng.word(), rng.word(), rng.below(2) as u32];
        let mut rng = Rng::new(rng.bits() ^ round);
        let mut bytes =
            |words: usize| to_bytes(&(0..words).map(|_| rng.word()).collect::<Vec<_>>());
        let mut job = Job {
            buffers: vec![
                Buffer::storage(0, 0, bytes(INVOCATIONS * CELL_WORDS)),
                Buffer::storage(0, 1, bytes(INVOCATIONS + 4)),
                Buffer::storage(0, 2, bytes(INVOCATIONS * 3)),
                Buffer::uniform(0, 3, bytes(12)),
            ],
            push_constants: bytes(2),
            spec_constants: (0..)
                .zip(spec_constants)
                .map(|(id, value)| (id, to_bytes(&[value])))
                .collect(),
            ..Job::default()
        };
        self.resources.bind(&mut job, &mut rng);
        job
    }
}
