//! Runs each family of instructions on the interpreter and on the driver, and compares every result. Then holds the
//! optimizer to the interpreter, with constants for inputs too, so that all which it can fold is folded.
//!
//! A file in `families` has one item to a line:
//!
//! | Line | Meaning |
//! |---|---|
//! | `types i8 f32` | Makes a shader for each. `S` is the type, and `A`, `B` and `C` are random vectors `T` of four |
//! | `global CODE`, `do CODE` | Code before `main`, and in it |
//! | `int EXPR`, `float EXPR` | A scalar or a vector of four, which must be equal |
//! | `near EXPR` | The same, but within the precision that Vulkan allows |

use shaderpipe_harness::interpreter;
use shaderpipe_testkit::random::Rng;
use shaderpipe_testkit::tools::{glslang, require, spirv_val, to_bytes};
use shaderpipe_testkit::vulkan::{self, Buffer, Device, Job};

const WORKGROUP: usize = 16;
const INVOCATIONS: usize = 2 * WORKGROUP;
const CONSTANT_CALLS: usize = 5;
const INPUTS: usize = 12 * INVOCATIONS;
const EXTENSIONS: &str = "\
    EXT_shader_explicit_arithmetic_types EXT_scalar_block_layout EXT_shader_atomic_int64 EXT_shader_atomic_float \
    EXT_shader_atomic_float2 KHR_memory_scope_semantics KHR_shader_subgroup_vote KHR_shader_subgroup_arithmetic \
    KHR_shader_subgroup_ballot KHR_shader_subgroup_shuffle KHR_shader_subgroup_shuffle_relative \
    KHR_shader_subgroup_clustered KHR_shader_subgroup_quad KHR_shader_subgroup_rotate EXT_spirv_intrinsics \
    EXT_shader_subgroup_extended_types_int8 EXT_shader_subgroup_extended_types_int16 \
    EXT_shader_subgroup_extended_types_int64 EXT_shader_subgroup_extended_types_float16 EXT_integer_dot_product";

fn items<'a>(file: &'a str, verbs: &'a [&str]) -> impl Iterator<Item = (&'a str, &'a str)> {
    file.lines()
        .filter_map(|line| line.split_once(' '))
        .filter(|(verb, _)| verbs.contains(verb))
}

const CHECKS: &[&str] = &["int", "float", "near"];

/// Where `A`, `B` and `C` come from.
#[derive(Clone, Copy)]
enum Inputs {
    Buffer,
    /// Literals, which pass through a call so that the compiler leaves them alone.
    Constants,
}

fn integer(rng: &mut Rng) -> u64 {
    match rng.below(4) {
        0 => rng.word() as i32 as u64,
        1 => (1u64 << rng.pick(&[7, 8, 15, 16, 31, 32, 63])) - rng.below(2) as u64,
        _ => rng.bits(),
    }
}

/// A float in `-4..4` that 16 bits hold exactly.
fn float(rng: &mut Rng) -> f32 {
    if rng.percent(25) {
        rng.below(16) as f32 / 2.0 - 4.0
    } else {
        rng.below(2048) as f32 / 256.0 - 4.0
    }
}

fn calls(floats: bool, inputs: Inputs) -> String {
    let mut rng = Rng::new(2);
    let mut literal = || {
        if floats {
            format!("{:?}", float(&mut rng))
        } else {
            format!("{}ul", integer(&mut rng))
        }
    };
    let mut vector = || {
        format!(
            "T({}, {}, {}, {})",
            literal(),
            literal(),
            literal(),
            literal()
        )
    };
    let mut call = |at| {
        format!(
            "if (me == {at}) check(me, {}, {}, {});\n",
            vector(),
            vector(),
            vector()
        )
    };
    let array = if floats { "floats" } else { "integers" };
    match inputs {
        Inputs::Buffer => format!(
            "check(me, T({array}[3 * me]), T({array}[3 * me + 1]), T({array}[3 * me + 2]));"
        ),
        Inputs::Constants => (0..CONSTANT_CALLS).map(&mut call).collect(),
    }
}

fn source(file: &str, ty: &str, inputs: Inputs) -> String {
    let (kind, bits) = ty.split_at(1);
    let scalar = match kind {
        "i" => "int",
        "u" => "uint",
        _ => "float",
    };
    let extensions: String = EXTENSIONS
        .split_whitespace()
        .map(|name| format!("#extension GL_{name} : enable\n"))
        .collect();
    let globals: String = items(file, &["global"])
        .map(|(_, code)| format!("{code}\n"))
        .collect();
    let (mut body, mut checks) = (String::new(), 0..);
    for (verb, code) in items(file, &["do", "int", "float", "near"]) {
        let mut result = || format!("results[{} + me]", INVOCATIONS * checks.next().unwrap());
        body += &match verb {
            "do" => format!("{code}\n"),
            "int" => format!("{} = i64vec4({code});\n", result()),
            _ => format!("{} = doubleBitsToInt64(dvec4({code}));\n", result()),
        };
    }
    format!(
        "#version 460\n{extensions}\
         #define S {scalar}{bits}_t\n#define T {ty}vec4\n#define KIND(name) {ty}##name\n#define BITS {bits}\n\
         layout(local_size_x = {WORKGROUP}) in;\n\
         layout(binding = 0) readonly buffer Inputs {{ i64vec4 integers[{0}]; vec4 floats[{0}]; }};\n\
         layout(binding = 1) writeonly buffer Results {{ i64vec4 results[]; }};\n\
         {globals}void check(uint me, T A, T B, T C) {{\nuint local = gl_LocalInvocationIndex;\n{body}}}\n\
         void main() {{\nuint me = gl_GlobalInvocationID.x;\n{1}}}\n",
        INPUTS / 4,
        calls(kind == "f", inputs),
    )
}

/// Bindings 2 and 3 are a storage and a uniform buffer of floats, for a family's own use.
fn job(file: &str) -> Job {
    let (mut rng, checks) = (Rng::new(1), items(file, CHECKS).count());
    let mut inputs: Vec<_> = (0..INPUTS)
        .flat_map(|_| integer(&mut rng).to_le_bytes())
        .collect();
    let mut floats = |count: usize| {
        (0..count)
            .flat_map(|_| float(&mut rng).to_le_bytes())
            .collect::<Vec<_>>()
    };
    inputs.extend(floats(INPUTS));
    Job {
        buffers: vec![
            Buffer::storage(0, 0, inputs),
            Buffer::storage(0, 1, vec![0; 32 * INVOCATIONS * checks]),
            Buffer::storage(0, 2, floats(4096)),
            Buffer::uniform(0, 3, floats(256)),
        ],
        push_constants: floats(16),
        spec_constants: vec![
            (0, to_bytes(&[5])),
            (1, to_bytes(&[-7i32 as u32])),
            (2, to_bytes(&[0])),
        ],
        workgroups: [(INVOCATIONS / WORKGROUP) as u32, 1, 1],
        ..Job::default()
    }
}

fn valid(words: Vec<u32>) -> Result<Vec<u32>, String> {
    spirv_val(
        &words,
        &["--target-env", "vulkan1.3", "--scalar-block-layout"],
    )
    .map(|()| words)
}

/// One line for each check on which two runs disagree. With a `tolerance`, `near` checks may differ by that much,
/// relative above one. With none, all bits must agree, other than those inside a NaN.
fn disagreements(
    file: &str,
    tolerance: Option<f64>,
    expected: &[Vec<u8>],
    found: &[Vec<u8>],
) -> Vec<String> {
    let numbers = |bytes: &[u8]| {
        bytes
            .as_chunks()
            .0
            .iter()
            .map(|&it| u64::from_le_bytes(it))
            .collect::<Vec<_>>()
    };
    let pairs: Vec<_> = numbers(&expected[1])
        .into_iter()
        .zip(numbers(&found[1]))
        .collect();
    let mut lines = Vec::new();
    for ((verb, code), pairs) in items(file, CHECKS).zip(pairs.chunks(4 * INVOCATIONS)) {
        lines.extend(
            pairs
                .iter()
                .enumerate()
                .find_map(|(at, &(expected, found))| {
                    let (x, y) = (f64::from_bits(expected), f64::from_bits(found));
                    let is_close = match tolerance {
                        Some(tolerance) if verb == "near" => {
                            x == y || (x - y).abs() <= tolerance * x.abs().max(1.0)
                        }
                        Some(_) => x == y,
                        None => expected == found,
                    };
                    let values = match verb {
                        "int" => (expected != found)
                            .then(|| format!("{found:#x} instead of {expected:#x}")),
                        _ if is_close || x.is_nan() && y.is_nan() => None,
                        _ => Some(format!("{y} instead of {x}")),
                    };
                    Some(format!(
                        "{code}: {} in invocation {}, component {}",
                        values?,
                        at / 4,
                        at % 4
                    ))
                }),
        );
    }
    lines.extend(
        interpreter::difference(&expected[2..], &found[2..])
            .map(|place| format!("its own {place}")),
    );
    lines
}

fn faults(device: &Device, file: &str, ty: &str, inputs: Inputs) -> Result<Vec<String>, String> {
    // Vulkan leaves a driver this much room. The optimizer has none.
    let tolerance = match ty {
        "f16" => 2e-2,
        "f32" => 5e-4,
        _ => 1e-9,
    };
    let (words, job) = (
        valid(glslang(
            "x.comp",
            &source(file, ty, inputs),
            &["--target-env", "vulkan1.3"],
        )?)?,
        job(file),
    );
    let interpreted = interpreter::run(&words, &job, device.subgroup_size())?;
    let mut faults = Vec::new();
    let mut hold = |who: &str, tolerance, expected: &[Vec<u8>], found: &[Vec<u8>]| {
        faults.extend(
            disagreements(file, tolerance, expected, found)
                .iter()
                .map(|line| format!("{who}: {line}")),
        );
    };
    if let Inputs::Buffer = inputs {
        hold(
            "the interpreter",
            Some(tolerance),
            &device.run(&words, &job)?,
            &interpreted,
        );
    }
    let optimized = valid(
        shaderpipe::optimize(&words, &["--scalar-block-layout", "-O"])
            .map_err(|it| it.to_string())?,
    )?;
    hold(
        "the optimizer",
        None,
        &interpreted,
        &interpreter::run(&optimized, &job, device.subgroup_size())?,
    );
    Ok(faults)
}

fn check(file: &str, inputs: Inputs) {
    let (true, Some(device)) = (
        require(&["glslangValidator", "spirv-val"]),
        vulkan::device(),
    ) else {
        return;
    };
    let (_, types) = items(file, &["types"])
        .next()
        .expect("a family names its types");
    let run = |ty| {
        let faults = faults(device, file, ty, inputs).unwrap_or_else(|error| vec![error]);
        faults
            .into_iter()
            .map(move |fault| format!("{ty}: {fault}"))
    };
    let found: Vec<_> = types.split(' ').flat_map(run).collect();
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

macro_rules! families {
    ($module:ident, $inputs:ident: $($name:ident)*) => {
        mod $module {$(
            #[test]
            fn $name() {
                super::check(include_str!(concat!("families/", stringify!($name), ".txt")), super::Inputs::$inputs);
            }
        )*}
    };
}

families! {
    run, Buffer: integers signed_integers bits dot_products floats rare_floats transcendentals packing matrices atomics
    float_atomics subgroups integer_subgroups shared_memory layouts control_flow spec_constants
}

families! {
    folded, Constants: integers signed_integers bits dot_products floats rare_floats transcendentals packing matrices
    control_flow
}
