//! Makes modules, and puts them to the prover.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use shaderpipe_spirv::module::Module;
use shaderpipe_spirv::prove::{self, Options, Outcome};
use shaderpipe_spirv::{ValidateOptions, assemble, validate};
use shaderpipe_testkit::tools::{require, to_words};

pub const PROVED: Outcome = Outcome::Proved { is_inexact: false };

pub fn prove_with(old: &[u32], new: &[u32], options: Options) -> Outcome {
    let [old, new] = [old, new].map(|words| {
        validate(words, &ValidateOptions::default()).unwrap();
        Module::parse(words.to_vec()).unwrap()
    });
    assert_ne!(old.words, new.words, "equal words need no proof");
    prove::prove(&old, &new, options)
}

pub fn prove(old: &[u32], new: &[u32]) -> Outcome {
    prove_with(old, new, Options::default())
}

/// "proved", or else the cause after "refuted: " or "unproved: ".
pub fn summary(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Proved { .. } => "proved".into(),
        Outcome::Refuted(gap) => format!("refuted: {}", gap.cause),
        Outcome::Unproved(gap) => format!("unproved: {}", gap.cause),
    }
}

/// Compiles GLSL files, whose names differ, in one process.
pub fn compile(paths: &[PathBuf]) -> Vec<Vec<u32>> {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new("glslc");
    command.args(["-c", "--target-env=vulkan1.2"]).args(paths);
    let output = command.current_dir(&folder).output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let read = |path: &PathBuf| {
        // glslc keeps the extensions of the older stages only.
        let names = [path.file_name(), path.file_stem()];
        let mut files = names
            .map(|name| format!("{}.spv", name.unwrap().display()))
            .into_iter();
        to_words(
            &files
                .find_map(|file| fs::read(folder.path().join(file)).ok())
                .unwrap(),
        )
    };
    paths.iter().map(read).collect()
}

/// Side 0 or 1 of a text in which `<<old ~ new>>` marks what changes.
pub fn side(text: &str, side: usize) -> String {
    let mut parts = text.split("<<");
    let start = parts.next().unwrap().to_owned();
    parts.fold(start, |text, part| {
        let (mark, rest) = part.split_once(">>").unwrap();
        text + mark.split('~').nth(side).unwrap() + rest
    })
}

/// Both sides of each line. A line is the body of `main`, after any declarations and an `@`.
pub fn pairs(stage: &str, head: &str, lines: &[&str]) -> Vec<[Vec<u32>; 2]> {
    let (folder, mut paths) = (tempfile::tempdir().unwrap(), Vec::new());
    for text in lines.iter().flat_map(|line| [side(line, 0), side(line, 1)]) {
        let (more, body) = text.split_once('@').unwrap_or(("", &text));
        let path = folder.path().join(format!("{}.{stage}", paths.len()));
        fs::write(
            &path,
            format!("#version 460\n{head}\n{more}\nvoid main() {{ {body} }}"),
        )
        .unwrap();
        paths.push(path);
    }
    compile(&paths).as_chunks().0.to_vec()
}

pub const COMPUTE: &str = "
    #extension GL_EXT_control_flow_attributes : enable
    #extension GL_EXT_nonuniform_qualifier : enable
    #extension GL_KHR_shader_subgroup_arithmetic : enable
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer A { uint a[]; };
    layout(binding = 1) buffer B { uint b[]; };
    layout(binding = 2) buffer F { float f[]; };
    layout(push_constant) uniform P { uint n, m; float x, y, z; };
    #define I gl_LocalInvocationIndex";

pub const FRAGMENT: &str = "
    #extension GL_EXT_nonuniform_qualifier : enable
    layout(location = 0) in vec2 uv;
    layout(location = 1) flat in int which;
    layout(location = 0) out vec4 color;
    layout(binding = 0) uniform sampler2D tex[4];
    layout(push_constant) uniform P { float t; };";

/// Each line starts with how its summary must start, and a `|`.
pub fn check(stage: &str, head: &str, lines: &[&str]) {
    if !require(&["glslc"]) {
        return;
    }
    let (expected, texts): (Vec<_>, Vec<_>) =
        lines.iter().map(|it| it.split_once(" | ").unwrap()).unzip();
    let mut wrong = Vec::new();
    for (([old, new], expected), text) in pairs(stage, head, &texts).iter().zip(expected).zip(texts)
    {
        let outcome = prove(old, new);
        if !summary(&outcome).starts_with(expected) {
            wrong.push(format!(
                "{text}\n  should be {expected}, and is {outcome:?}"
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Like `check`, for assembly in which `;` ends an instruction. The parts of a line between its `@`s take the places of
/// the `@`s of `frame`.
pub fn check_assembly(frame: &str, lines: &[&str]) {
    let mut wrong = Vec::new();
    for line in lines {
        let (expected, text) = line.split_once(" | ").unwrap();
        let filled = (text.split('@')).fold(frame.to_owned(), |it, part| it.replacen('@', part, 1));
        let [old, new] =
            [0, 1].map(|which| assemble(&side(&filled, which).replace(';', "\n")).unwrap());
        let outcome = prove(&old, &new);
        if !summary(&outcome).starts_with(expected) {
            wrong.push(format!(
                "{text}\n  should be {expected}, and is {outcome:?}"
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// A frame for an exported function of `%x`, `%y` and `%c`. Its parts are the capabilities, the decorations, the
/// declarations and the body.
pub const FUNCTION: &str = r#"
    OpCapability Shader; OpCapability Linkage; @; OpMemoryModel Logical GLSL450
    OpDecorate %f LinkageAttributes "f" Export; @
    %bool = OpTypeBool; %int = OpTypeInt 32 0; %float = OpTypeFloat 32
    %zero = OpConstant %int 0; %one = OpConstant %int 1; %three = OpConstant %int 3
    %signature = OpTypeFunction %int %int %int %bool; @
    %f = OpFunction %int None %signature
    %x = OpFunctionParameter %int; %y = OpFunctionParameter %int; %c = OpFunctionParameter %bool
    %start = OpLabel; @; OpFunctionEnd"#;
