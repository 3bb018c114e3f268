//! What each kernel is given.

use shaderpipe_testkit::mutate::{instructions, opcode};
use shaderpipe_testkit::random::Rng;
use shaderpipe_testkit::tools::to_bytes;
use shaderpipe_testkit::vulkan::{Buffer, Job};
use spirv::{BuiltIn, Decoration, ExecutionMode, Op};

/// Our own heavy kernels.
pub const SOURCES: &[(&str, &str)] = &[
    ("blur", include_str!("../../gpu/blur.comp")),
    ("fourier", include_str!("../../gpu/fourier.comp")),
    ("lighting", include_str!("../../gpu/lighting.comp")),
    ("raymarch", include_str!("../../gpu/raymarch.comp")),
    ("sorting", include_str!("../../gpu/sorting.comp")),
];

const TABLE: &str = include_str!("../../gpu/jobs.tsv");
/// The most that Vulkan 1.3 promises is 128 bytes, but desktop drivers and their kernels have this much.
const PUSH_WORDS: usize = 64;

/// The workgroup width of a kernel that leaves it to the application.
const WIDTH: u32 = 64;
/// The binding from which a mixture-of-experts kernel reads which rows are whose.
const ROUTES: usize = 4;

fn rows() -> impl Iterator<Item = Vec<&'static str>> {
    TABLE
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split('\t').collect())
}

/// The kernels that have a row in the table, and so can be run.
pub fn heavy() -> impl Iterator<Item = &'static str> {
    rows().map(|row| row[0]).filter(|name| !name.contains('*'))
}

fn is_for(pattern: &str, name: &str) -> bool {
    pattern
        .split_once('*')
        .map_or(pattern == name, |(start, end)| {
            name.starts_with(start) && name.ends_with(end)
        })
}

fn numbers(text: &str) -> Vec<u32> {
    let words = text.split([' ', ':']).filter(|word| *word != "-");
    words
        .map(|word| word.parse().expect("the table holds numbers"))
        .collect()
}

/// The id of the spec constant that sets the workgroup's width, if its default is the placeholder 1. No application
/// runs a kernel that way, and drivers take far longer to compile it so.
fn placeholder_width(words: &[u32]) -> Option<u32> {
    let insts: Vec<&[u32]> = instructions(words)
        .into_iter()
        .map(|range| &words[range])
        .collect();
    let find = |op: Op, wanted: &dyn Fn(&[u32]) -> bool| {
        insts
            .iter()
            .find(|inst| opcode(inst[0]) == Some(op) && wanted(inst))
    };
    let is_size =
        |inst: &[u32]| inst[2..] == [Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32];
    let width = match find(Op::Decorate, &is_size) {
        Some(size) => find(Op::SpecConstantComposite, &|inst| inst[2] == size[1])?[3],
        None => find(Op::ExecutionModeId, &|inst| {
            inst[2] == ExecutionMode::LocalSizeId as u32
        })?[3],
    };
    find(Op::SpecConstant, &|inst| inst[2..] == [width, 1])?;
    Some(
        find(Op::Decorate, &|inst| {
            inst[1..3] == [width, Decoration::SpecId as u32]
        })?[3],
    )
}

/// Whether a job is to be dispatched, or only to shape a pipeline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Data {
    Filled,
    Empty,
}

/// A storage buffer for each binding of `words`, with the rest from the kernel's row if it has one.
pub fn job(name: &str, words: &[u32], data: Data) -> Job {
    let is_binding = |inst: &&[u32]| {
        opcode(inst[0]) == Some(Op::Decorate) && inst[2] == Decoration::Binding as u32
    };
    let bindings = instructions(words)
        .into_iter()
        .map(|range| &words[range])
        .filter(is_binding)
        .map(|inst| inst[3]);
    let (mut job, mut pushed, mut bytes) = (Job::default(), Vec::new(), Vec::new());
    if let Some(row) = rows().find(|row| is_for(row[0], name)) {
        job.workgroups = numbers(row[2])
            .try_into()
            .expect("the table gives three counts");
        job.spec_constants = numbers(row[3])
            .chunks(2)
            .map(|pair| (pair[0], to_bytes(&pair[1..])))
            .collect();
        pushed = numbers(row[4]);
        if data == Data::Filled {
            // Modest numbers whether they are read as floats of 16 bits or of 32.
            let mut rng = Rng::new(0);
            let mut word = |_| rng.bits() as u32 & 0x83ff_83ff | 0x3c00_2800;
            bytes = to_bytes(
                &(0..numbers(row[1])[0] << 18)
                    .map(&mut word)
                    .collect::<Vec<_>>(),
            );
        }
    } else {
        job.spec_constants
            .extend(placeholder_width(words).map(|id| (id, to_bytes(&[WIDTH]))));
    }
    pushed.resize(PUSH_WORDS, 0);
    job.push_constants = to_bytes(&pushed);
    job.buffers = (0..=bindings.max().unwrap_or(0))
        .map(|binding| Buffer::storage(0, binding, bytes.clone()))
        .collect();
    if name.starts_with("matmul_id_") && !bytes.is_empty() {
        let routes = to_bytes(&routes(pushed[1]));
        job.buffers[ROUTES].bytes[..routes.len()].copy_from_slice(&routes);
    }
    job
}

/// Sends each of `rows` to the one expert: the expert's count and offset, a spare word, and then the rows.
fn routes(rows: u32) -> Vec<u32> {
    let ids = (0..rows).map(|row| row << 16);
    [rows, 0, 0].into_iter().chain(ids).collect()
}
