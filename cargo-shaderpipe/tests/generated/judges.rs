//! Structs for random blocks, held to judges that share no code with us: naga's layouter, and a Vulkan driver.

use std::fmt::Write;

use shaderpipe_testkit::random::Rng;
use shaderpipe_testkit::tools::{require, to_bytes, to_words};
use shaderpipe_testkit::vulkan::{self, Buffer, Job};

use crate::support::Project;

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Wgsl,
    Glsl,
    Hlsl,
    Slang,
}
use Language::*;

/// A type made of 32-bit floats.
#[derive(Clone)]
enum Shape {
    /// One number is a vector of one.
    Vector(usize),
    /// Columns and rows, or in HLSL rows and columns.
    Matrix(usize, usize),
    Array(Box<Shape>, usize),
    Struct(usize),
}

/// The structs `S0`, `S1` and so on. Member 2 of `S1` is named `m1x2`.
struct Structs {
    language: Language,
    list: Vec<Vec<Shape>>,
    text: String,
}

impl Structs {
    fn new(language: Language) -> Self {
        Self {
            language,
            list: Vec::new(),
            text: String::new(),
        }
    }

    /// WGSL wants the arrays and structs in a uniform buffer aligned to 16 bytes.
    fn add(&mut self, random: &mut Rng, depth: usize, is_uniform: bool) -> usize {
        let is_strict = is_uniform && self.language == Wgsl;
        let mut members = Vec::new();
        for _ in 0..random.between(1, 4) {
            let shape = match random.below(if depth > 0 { 6 } else { 4 }) {
                0..3 => Shape::Vector(random.between(1, 4)),
                3 => Shape::Matrix(random.between(2, 4), random.between(2, 4)),
                _ => Shape::Struct(self.add(random, depth - 1, is_uniform)),
            };
            let is_aligned = matches!(
                shape,
                Shape::Vector(3..)
                    | Shape::Matrix(_, 3..)
                    | Shape::Matrix(2 | 4, _)
                    | Shape::Struct(_)
            );
            members.push(match random.percent(25) && (is_aligned || !is_strict) {
                true => Shape::Array(Box::new(shape), random.between(1, 3)),
                false => shape,
            });
        }
        let index = self.list.len();
        let mut body = String::new();
        for (at, shape) in members.iter().enumerate() {
            let name = format!("m{index}x{at}");
            if self.language == Wgsl {
                let is_aggregate = matches!(shape, Shape::Array(..) | Shape::Struct(_));
                if is_strict && (at == 0 || is_aggregate) {
                    body += "@align(16) ";
                } else if !is_aggregate && random.percent(20) {
                    body += random.pick(&["@align(32) ", "@size(68) "]);
                }
            }
            body += &self.declaration(shape, &name);
        }
        let end = if self.language == Wgsl { "" } else { ";" };
        _ = writeln!(self.text, "struct S{index} {{ {body}}}{end}");
        self.list.push(members);
        index
    }

    fn declaration(&self, shape: &Shape, name: &str) -> String {
        match (self.language, shape) {
            (Wgsl, _) => format!("{name}: {}, ", self.spelling(shape)),
            (_, Shape::Array(element, length)) => {
                format!("{} {name}[{length}]; ", self.spelling(element))
            }
            _ => format!("{} {name}; ", self.spelling(shape)),
        }
    }

    fn spelling(&self, shape: &Shape) -> String {
        match (self.language, shape) {
            (_, Shape::Struct(index)) => format!("S{index}"),
            (_, Shape::Array(element, length)) => {
                format!("array<{}, {length}>", self.spelling(element))
            }
            (Wgsl, Shape::Vector(1)) => "f32".into(),
            (_, Shape::Vector(1)) => "float".into(),
            (Wgsl, Shape::Vector(length)) => format!("vec{length}f"),
            (Glsl, Shape::Vector(length)) => format!("vec{length}"),
            (_, Shape::Vector(length)) => format!("float{length}"),
            (Wgsl, Shape::Matrix(outer, inner)) => format!("mat{outer}x{inner}f"),
            (Glsl, Shape::Matrix(outer, inner)) => format!("mat{outer}x{inner}"),
            (_, Shape::Matrix(outer, inner)) => format!("float{outer}x{inner}"),
        }
    }

    /// Each number in `shape`: the innermost member that holds it, and the expression that reads it.
    fn leaves(&self, shape: &Shape, member: &str, path: String, found: &mut Vec<(String, String)>) {
        let (part, count) = match shape {
            Shape::Vector(1) => return found.push((member.into(), path)),
            Shape::Vector(length) => (Shape::Vector(1), *length),
            Shape::Matrix(outer, inner) => (Shape::Vector(*inner), *outer),
            Shape::Array(element, length) => ((**element).clone(), *length),
            Shape::Struct(index) => {
                for (at, shape) in self.list[*index].iter().enumerate() {
                    let name = format!("m{index}x{at}");
                    self.leaves(shape, &name, format!("{path}.{name}"), found);
                }
                return;
            }
        };
        (0..count).for_each(|at| self.leaves(&part, member, format!("{path}[{at}]"), found));
    }
}

/// A compute shader that copies every number of its buffers to the buffer after them. The even ones are uniform and
/// hold a struct, and the odd ones hold an array of structs, of which it reads two.
struct Shader {
    text: String,
    /// The struct of each buffer, and the member that each of its numbers is read from.
    buffers: Vec<(usize, Vec<String>)>,
}

fn shader(language: Language, seed: u64, count: usize) -> Shader {
    let (mut random, mut structs) = (Rng::new(seed), Structs::new(language));
    let (mut declarations, mut body, mut buffers, mut next) =
        (String::new(), String::new(), Vec::new(), 0);
    for slot in 0..count {
        let is_uniform = slot % 2 == 0;
        let index = structs.add(&mut random, 2, is_uniform);
        let (rule, major) = (
            ["std430", "scalar", "std140"][slot / 2 % 3],
            random.pick(&["", ", row_major"]),
        );
        declarations += &match (language, is_uniform) {
            (Wgsl, true) => format!("@group(0) @binding({slot}) var<uniform> b{slot}: S{index};\n"),
            (Wgsl, false) => {
                format!("@group(0) @binding({slot}) var<storage> b{slot}: array<S{index}>;\n")
            }
            (Glsl, true) => format!(
                "layout(binding = {slot}{major}) uniform B{slot} {{ S{index} b{slot}; }};\n"
            ),
            (Glsl, false) => format!(
                "layout(binding = {slot}, {rule}{major}) buffer B{slot} {{ S{index} b{slot}[]; }};\n"
            ),
            (_, true) => {
                format!("[[vk::binding({slot})]] cbuffer B{slot} {{ S{index} b{slot}; }};\n")
            }
            (_, false) => format!("[[vk::binding({slot})]] StructuredBuffer<S{index}> b{slot};\n"),
        };
        let shape = match is_uniform {
            true => Shape::Struct(index),
            false => Shape::Array(Box::new(Shape::Struct(index)), 2),
        };
        let mut leaves = Vec::new();
        structs.leaves(&shape, "", format!("b{slot}"), &mut leaves);
        for (_, path) in &leaves {
            _ = writeln!(body, "copy[{next}] = {path};");
            next += 1;
        }
        buffers.push((index, leaves.into_iter().map(|leaf| leaf.0).collect()));
    }
    let (head, main) = match language {
        Wgsl => (
            "",
            format!(
                "@group(0) @binding({count}) var<storage, read_write> copy: array<f32>;\n@compute @workgroup_size(1) fn main()"
            ),
        ),
        Glsl => (
            "#version 460\n#extension GL_EXT_scalar_block_layout : require\nlayout(local_size_x = 1) in;\n",
            format!("layout(binding = {count}) buffer Copy {{ float copy[]; }};\nvoid main()"),
        ),
        Hlsl | Slang => (
            "",
            format!(
                "[[vk::binding({count})]] RWStructuredBuffer<float> copy;\n[shader(\"compute\")] [numthreads(1, 1, 1)] void main()"
            ),
        ),
    };
    Shader {
        text: format!("{head}{}{declarations}{main} {{\n{body}}}\n", structs.text),
        buffers,
    }
}

#[test]
fn sizes_and_offsets_are_those_of_nagas_layouter() {
    let (project, mut body, mut checked) = (Project::new(), String::new(), 0);
    for seed in 0..4 {
        let Shader { text, buffers } = shader(Wgsl, seed, 12);
        // The copying is of no use here, and takes time to compile.
        let text = format!("{}() {{}}", text.rsplit_once("()").unwrap().0);
        project.write(&format!("shaders/s{seed}.wgsl"), &text);
        let module = naga::front::wgsl::parse_str(&text).unwrap();
        let mut layouter = naga::proc::Layouter::default();
        layouter.update(module.to_ctx()).unwrap();
        for (handle, ty) in module.types.iter() {
            let (Some(name), naga::TypeInner::Struct { members, .. }) = (&ty.name, &ty.inner)
            else {
                continue;
            };
            let (size, path) = (
                layouter[handle].size,
                format!("shaders::s{seed}_wgsl::{name}"),
            );
            _ = writeln!(body, "assert_eq!(size_of::<{path}>(), {size});");
            for member in members {
                let (name, offset) = (member.name.as_ref().unwrap(), member.offset);
                _ = writeln!(
                    body,
                    "assert_eq!(std::mem::offset_of!({path}, {name}), {offset});"
                );
            }
            let holds = |&(_, buffer): &(usize, &(usize, _))| format!("S{}", buffer.0) == *name;
            if let Some((slot, _)) = buffers.iter().enumerate().step_by(2).find(holds) {
                _ = writeln!(
                    body,
                    "assert_eq!(shaders::s{seed}_wgsl::BINDINGS[{slot}].size, Some({size}));"
                );
            }
            checked += 1;
        }
    }
    assert!(checked > 80, "{checked}");
    project.build("--strip-debug");
    project.execute(&body);
}

/// The numbers other than zero in a struct's `Debug` text, each with the last member named before it.
fn numbers(debug: &str) -> Vec<(String, u32)> {
    let (mut named, mut member, mut found) = ("", "", Vec::new());
    let mut bytes = Vec::new();
    for word in debug.split([' ', ',', '[', ']']) {
        // HLSL can put a member in the padding of the one before, which is then given as bytes.
        let number = match word.parse::<u8>() {
            Ok(byte) => {
                bytes.push(byte);
                bytes
                    .as_chunks()
                    .0
                    .last()
                    .filter(|_| bytes.len() % 4 == 0)
                    .map(|&word| f32::from_ne_bytes(word))
            }
            Err(_) => word.parse().ok(),
        };
        match (word.strip_suffix(':'), number) {
            (Some("value"), _) => member = named,
            (Some(name), _) if name.starts_with("_pad") => member = name,
            (Some(name), _) => (named, member) = (name, name),
            (_, Some(number)) if number != 0.0 => found.push((member.to_owned(), number as u32)),
            _ => {}
        }
    }
    found.sort();
    found
}

/// The shader reads buffers as long as the Rust types, whose words count up from 1. With the words that it did not read
/// made zero, Rust must find in each member just what the shader did.
fn round_trip(language: Language, file: &str, flags: &str) {
    const COUNT: usize = 8;
    let Some(device) = vulkan::device() else {
        return;
    };
    let (project, Shader { text, buffers }) = (Project::new(), shader(language, 7, COUNT));
    project.write(&format!("shaders/{file}"), &text);
    project.build(flags);
    let module = format!("shaders::{}", file.replace('.', "_"));
    let types = buffers
        .iter()
        .enumerate()
        .map(|(slot, (index, _))| match slot % 2 {
            0 => format!("{module}::S{index}"),
            _ => format!("[{module}::B{slot}Element; 2]"),
        });
    let types: Vec<String> = types.collect();
    let sizes = project.execute(
        &types
            .iter()
            .map(|ty| format!("println!(\"{{}}\", size_of::<{ty}>());"))
            .collect::<String>(),
    );
    let counting = |size: &str| {
        Vec::from_iter((1..=size.parse::<u32>().unwrap() / 4).map(|word| (word as f32).to_bits()))
    };
    let contents: Vec<Vec<u32>> = sizes.lines().map(counting).collect();

    let mut job = Job::default();
    for (slot, words) in (0..).zip(&contents) {
        job.buffers
            .push([Buffer::uniform, Buffer::storage][slot as usize % 2](
                0,
                slot,
                to_bytes(words),
            ));
    }
    let total: usize = buffers.iter().map(|buffer| buffer.1.len()).sum();
    job.buffers
        .push(Buffer::storage(0, COUNT as u32, vec![0; 4 * total]));
    let mut copied = to_words(&device.run(&project.module(file), &job).unwrap()[COUNT]).into_iter();

    let (mut body, mut expected) = (String::new(), Vec::new());
    for (((_, members), ty), words) in buffers.iter().zip(&types).zip(&contents) {
        let read: Vec<u32> = copied.by_ref().take(members.len()).collect();
        let kept: Vec<u32> = words
            .iter()
            .map(|word| if read.contains(word) { *word } else { 0 })
            .collect();
        _ = writeln!(
            body,
            "println!(\"{{:?}}\", unsafe {{ std::mem::transmute::<[u32; {}], {ty}>({kept:?}) }});",
            kept.len()
        );
        let mut seen: Vec<_> = members
            .iter()
            .cloned()
            .zip(read.iter().map(|&bits| f32::from_bits(bits) as u32))
            .collect();
        seen.sort();
        expected.push(seen);
    }
    let found: Vec<_> = project.execute(&body).lines().map(numbers).collect();
    assert!(total > 100);
    assert_eq!(found, expected);
}

#[test]
fn wgsl_reads_each_member_where_rust_has_it() {
    round_trip(Wgsl, "x.wgsl", "");
}

#[test]
fn glsl_reads_each_member_where_rust_has_it() {
    if require(&["glslc"]) {
        round_trip(Glsl, "x.comp", "--scalar-block-layout");
    }
}

#[test]
fn hlsl_reads_each_member_where_rust_has_it() {
    if require(&["glslc"]) {
        round_trip(Hlsl, "x.comp.hlsl", "");
    }
}

#[test]
fn slang_reads_each_member_where_rust_has_it() {
    if require(&["slangc"]) {
        round_trip(Slang, "x.slang", "");
    }
}
