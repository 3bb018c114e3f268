//! Makes modules, and puts them to the prover.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use shaderpipe_spirv::module::Module;
use shaderpipe_spirv::prove::{self, Options, Outcome};
use shaderpipe_spirv::{ValidateOptions, validate};
use shaderpipe_testkit::tools::to_words;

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
        let name = format!("{}.spv", path.file_name().unwrap().display());
        to_words(&fs::read(folder.path().join(name)).unwrap())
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
