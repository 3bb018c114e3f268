//! Outside programs that tests use as compilers and as judges.

use std::path::PathBuf;
use std::process::{Command, Output};
use std::{env, fs};

/// Says that the running test is skipped for want of `what`. In CI a skip is a failure.
pub fn skip(what: &str) {
    assert!(
        env::var_os("CI").is_none(),
        "{what} is missing, and tests never skip in CI"
    );
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    // Written past the harness, which hides what a passing test prints.
    let note = format!("skipped {test}: {what} is not installed\n");
    let _ = std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes());
}

/// Finds a program on `PATH`.
pub fn find(program: &str) -> Option<PathBuf> {
    let file = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(&file))
        .find(|path| path.is_file())
}

/// Whether all `programs` are installed. Reports a skip if not.
pub fn require(programs: &[&str]) -> bool {
    let missing = programs.iter().find(|program| find(program).is_none());
    missing.inspect(|program| skip(program)).is_none()
}

/// A little-endian module's words.
pub fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
        .collect()
}

/// A module's bytes, little-endian.
pub fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Runs `program ARGS input`, adding `-o FILE` if it `writes` one. Gives that file or else standard output, or on
/// failure all that it printed.
fn run(
    program: &str,
    args: &[&str],
    name: &str,
    input: &[u8],
    writes: bool,
) -> Result<Vec<u8>, String> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let (source, target) = (folder.path().join(name), folder.path().join("out.spv"));
    fs::write(&source, input).expect("a writable temporary folder");
    let mut command = Command::new(program);
    command.args(args).arg(&source);
    if writes {
        command.arg("-o").arg(&target);
    }
    let Output {
        status,
        stdout,
        stderr,
    } = command
        .output()
        .map_err(|error| format!("{program}: {error}"))?;
    match (status.success(), writes) {
        (true, true) => fs::read(&target).map_err(|error| error.to_string()),
        (true, false) => Ok(stdout),
        (false, _) => Err(String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned()),
    }
}

/// Compiles `source` with glslangValidator for Vulkan 1.2, unoptimized. `name` gives the stage, as in `x.frag`.
pub fn glslang(name: &str, source: &str, args: &[&str]) -> Result<Vec<u32>, String> {
    let target: &[&str] = if args.contains(&"--target-env") {
        &[]
    } else {
        &["--target-env", "vulkan1.2"]
    };
    let args = [&["-V", "-Od"], target, args].concat();
    run("glslangValidator", &args, name, source.as_bytes(), true).map(|bytes| to_words(&bytes))
}

/// spirv-val's verdict.
pub fn spirv_val(words: &[u32], args: &[&str]) -> Result<(), String> {
    run("spirv-val", args, "in.spv", &to_bytes(words), false).map(drop)
}

/// spirv-opt's output.
pub fn spirv_opt(words: &[u32], args: &[&str]) -> Result<Vec<u32>, String> {
    run("spirv-opt", args, "in.spv", &to_bytes(words), true).map(|bytes| to_words(&bytes))
}

/// spirv-as's output.
pub fn spirv_as(text: &str, args: &[&str]) -> Result<Vec<u32>, String> {
    run("spirv-as", args, "in.spvasm", text.as_bytes(), true).map(|bytes| to_words(&bytes))
}

/// spirv-dis's output.
pub fn spirv_dis(words: &[u32], args: &[&str]) -> Result<String, String> {
    run("spirv-dis", args, "in.spv", &to_bytes(words), false)
        .map(|text| String::from_utf8_lossy(&text).into_owned())
}

/// spirv-val's verdict on each module. It takes one process where all are valid.
pub fn spirv_val_all(modules: &[&[u32]], args: &[&str]) -> Vec<Result<(), String>> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    for (at, words) in modules.iter().enumerate() {
        fs::write(folder.path().join(format!("m{at}.spv")), to_bytes(words))
            .expect("a writable temporary folder");
    }
    let output = Command::new("spirv-val")
        .args(args)
        .arg(folder.path())
        .output()
        .expect("spirv-val is installed");
    let messages = String::from_utf8_lossy(&output.stderr);
    let mut suspects: Vec<_> = (0..modules.len())
        .map(|at| messages.contains(&format!("m{at}.spv")))
        .collect();
    // A crash names nothing, and nor does a version that cannot read a folder.
    if !output.status.success() && (output.status.code().is_none() || !suspects.contains(&true)) {
        suspects.fill(true);
    }
    modules
        .iter()
        .zip(suspects)
        .map(|(words, suspect)| {
            if suspect {
                spirv_val(words, args)
            } else {
                Ok(())
            }
        })
        .collect()
}
