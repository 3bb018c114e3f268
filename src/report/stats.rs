//! What a module costs: its size, and its instructions by kind.

use std::sync::LazyLock;

use spirv::Op;

use crate::grammar::{self, OpInfo};
use crate::module::{self, Inst, Module};

/// Something that [`Stats`] counts. The measures from `Arithmetic` to `Other` add up to `Instructions`.
///
/// ```
/// assert_eq!(shaderpipe::Measure::Texture.name(), "texture");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Measure {
    /// The size of the module, debug information included.
    Bytes,
    /// Instructions inside functions, without debug information.
    Instructions,
    /// Arithmetic, logic, comparisons, conversions, derivatives and extended instructions.
    Arithmetic,
    /// Instructions that build or take apart vectors, matrices, arrays and structs.
    Composite,
    /// Loads, stores, copies and atomics.
    Memory,
    /// Samples, fetches, gathers, image reads and writes, and image queries.
    Texture,
    /// Function calls.
    Calls,
    /// Conditional branches and switches.
    Branches,
    /// The rest of control flow: labels, jumps, merges, phis, returns, and the frames of functions.
    Flow,
    /// All else, such as local variables, access chains, barriers and subgroup operations.
    Other,
}

impl Measure {
    pub(crate) const ALL: [Self; 10] = [
        Self::Bytes,
        Self::Instructions,
        Self::Arithmetic,
        Self::Composite,
        Self::Memory,
        Self::Texture,
        Self::Calls,
        Self::Branches,
        Self::Flow,
        Self::Other,
    ];

    /// Its key in the JSON report.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bytes => "bytes",
            Self::Instructions => "instructions",
            Self::Arithmetic => "arithmetic",
            Self::Composite => "composite",
            Self::Memory => "memory",
            Self::Texture => "texture",
            Self::Calls => "calls",
            Self::Branches => "branches",
            Self::Flow => "flow",
            Self::Other => "other",
        }
    }
}

const COUNT: usize = Measure::ALL.len();
/// The slot past the measures, for instructions that are not counted.
const DEBUG: u8 = COUNT as u8;

/// A module's size, and its instructions by kind.
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// use shaderpipe::{Builder, Measure, Stats};
///
/// let output = Builder::new().run()?;
/// let shader = &output.report().shaders()[0];
/// let calls = |stats: &Stats| stats.get(Measure::Calls);
/// assert_eq!((shader.before().map(calls), shader.after().map(calls)), (Some(1), Some(0)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats(pub(super) [u32; COUNT]);

impl Stats {
    /// One of the counts.
    pub fn get(&self, measure: Measure) -> u32 {
        self.0[measure as usize]
    }

    pub(crate) fn of(module: &Module) -> Self {
        static SLOTS: LazyLock<Vec<u8>> = LazyLock::new(slots_by_opcode);
        let (slots, insts): (&[u8], &[Inst]) = (&SLOTS, &module.insts);
        let mut counts = [0u32; COUNT + 1];
        let (first, end) = (module.globals().len(), insts.len());
        let mut at = first;
        while at < end {
            let inst = &insts[at];
            // An extended instruction without a value is debug information or a debug print.
            let valueless = matches!(inst.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
                && matches!(
                    module.def(inst.ty),
                    Some(Inst {
                        op: Op::TypeVoid,
                        ..
                    })
                );
            counts[if valueless {
                DEBUG
            } else {
                slots[inst.opcode as usize]
            } as usize] += 1;
            at += 1;
        }
        let mut stats = Self::default();
        stats.0.copy_from_slice(&counts[..COUNT]);
        stats.0[Measure::Bytes as usize] = 4 * module.words.len() as u32;
        stats.0[Measure::Instructions as usize] = (end - first) as u32 - counts[DEBUG as usize];
        stats
    }

    /// For a module that cannot be parsed, of which only the size is known.
    pub(crate) fn of_size(bytes: usize) -> Self {
        let mut stats = Self::default();
        stats.0[Measure::Bytes as usize] = bytes as u32;
        stats
    }
}

fn slots_by_opcode() -> Vec<u8> {
    let infos = grammar::ops().all();
    let mut slots = vec![
        DEBUG;
        infos
            .iter()
            .map(|info| info.opcode as usize + 1)
            .max()
            .unwrap_or(0)
    ];
    for info in infos
        .iter()
        .filter(|info| !matches!(info.op, Op::Line | Op::NoLine))
    {
        slots[info.opcode as usize] = kind_of(info) as u8;
    }
    slots
}

fn kind_of(info: &OpInfo) -> Measure {
    let within = |first: Op, last: Op| first as u16 <= info.opcode && info.opcode <= last as u16;
    match info.op {
        Op::FunctionCall => Measure::Calls,
        Op::BranchConditional | Op::Switch => Measure::Branches,
        Op::Label | Op::Phi | Op::LoopMerge | Op::SelectionMerge | Op::DemoteToHelperInvocation => {
            Measure::Flow
        }
        Op::Function | Op::FunctionParameter | Op::FunctionEnd => Measure::Flow,
        op if module::is_terminator(op) => Measure::Flow,
        Op::Load | Op::Store | Op::CopyMemory | Op::CopyMemorySized => Measure::Memory,
        Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR => Measure::Memory,
        Op::CooperativeMatrixLoadTensorNV | Op::CooperativeMatrixStoreTensorNV => Measure::Memory,
        Op::ExtInst | Op::CooperativeMatrixMulAddKHR => Measure::Arithmetic,
        Op::CopyLogical => Measure::Composite,
        Op::Image | Op::ImageTexelPointer | Op::ImageSparseTexelsResident => Measure::Other,
        _ if within(Op::VectorExtractDynamic, Op::Transpose) => Measure::Composite,
        _ if within(Op::ConvertFToU, Op::FwidthCoarse) || within(Op::SDot, Op::SUDotAccSat) => {
            Measure::Arithmetic
        }
        _ if info.name.starts_with("Atomic") => Measure::Memory,
        _ if info.name.starts_with("Image") => Measure::Texture,
        _ if info.name.starts_with("FDot") => Measure::Arithmetic,
        _ => Measure::Other,
    }
}
