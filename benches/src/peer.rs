//! Speed, size and validity against spirv-opt, side by side on one thread.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use shaderpipe_testkit::mutate::{instructions, opcode};
use shaderpipe_testkit::tools::{self, spirv_val_all};
use spirv::Op;

use crate::Result;
use crate::modules::{self, median};

const VALIDATION: &[&str] = &["--target-env", "vulkan1.4", "--scalar-block-layout"];
/// What shaderpipe's presets keep, spirv-opt is told to keep too.
pub const PRESERVE: &[&str] = &[
    "--scalar-block-layout",
    "--preserve-bindings",
    "--preserve-interface",
    "--preserve-spec-constants",
];

/// Measures speed, size and validity against spirv-opt on a folder of modules.
#[derive(clap::Args)]
pub struct Args {
    /// Searched for `.spv` files. Those that spirv-val rejects are left out.
    folder: PathBuf,
    /// `size` is held against `-Os`, and the others against `-O`.
    #[arg(long, default_value = "performance")]
    preset: String,
    /// The seeds that each build verifies on, or `off`.
    #[arg(long, default_value = "off")]
    verify: String,
    /// Compiles shaderpipe at this opt-level. Cargo gives a build dependency 0.
    #[arg(long, conflicts_with = "binary")]
    opt_level: Option<u32>,
    /// A cargo-shaderpipe to measure, in place of a release build of this checkout.
    #[arg(long)]
    binary: Option<PathBuf>,
    /// How many pairs of runs to take the median of.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

/// The size of some modules, with debug instructions left out.
#[derive(Clone, Copy, Default)]
struct Size {
    instructions: usize,
    bytes: usize,
    calls: usize,
    locals: usize,
}

impl Size {
    fn of(modules: &[Vec<u32>]) -> Self {
        let mut size = Self::default();
        for words in modules {
            let (mut void, mut in_functions) = (None, false);
            for inst in instructions(words).into_iter().map(|range| &words[range]) {
                match opcode(inst[0]) {
                    Some(
                        Op::SourceContinued
                        | Op::Source
                        | Op::SourceExtension
                        | Op::String
                        | Op::ModuleProcessed,
                    )
                    | Some(Op::Name | Op::MemberName | Op::Line | Op::NoLine) => continue,
                    Some(Op::ExtInst) if Some(inst[1]) == void => continue,
                    Some(Op::TypeVoid) => void = Some(inst[1]),
                    Some(Op::Function) => in_functions = true,
                    Some(Op::FunctionCall) => size.calls += 1,
                    Some(Op::Variable) => size.locals += usize::from(in_functions),
                    _ => {}
                }
                size.instructions += usize::from(in_functions);
                size.bytes += 4 * inst.len();
            }
        }
        size
    }
}

/// Runs a program to its end, and gives what it printed.
fn succeed(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .output()
        .map_err(|error| format!("{program}: {error}"))?;
    if !output.status.success() {
        return Err(format!(
            "{program} failed:\n{}",
            String::from_utf8_lossy(&output.stderr)
        )
        .into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Builds the program that times SPIRV-Tools without its start-up, from the library installed beside spirv-opt.
fn build_timer(work: &Path) -> Result<PathBuf> {
    let spirv_opt = tools::find("spirv-opt")
        .ok_or("spirv-opt is not on PATH")?
        .canonicalize()?;
    let prefix = spirv_opt
        .ancestors()
        .nth(2)
        .ok_or("spirv-opt lies in no installation")?
        .display()
        .to_string();
    let (source, timer) = (work.join("peer_time.cpp"), work.join("peer_time"));
    fs::write(&source, include_str!("../peer_time.cpp"))?;
    let paths = [
        format!("-I{prefix}/include"),
        format!("-L{prefix}/lib"),
        format!("-Wl,-rpath,{prefix}/lib"),
    ];
    let mut compiler = Command::new(env::var_os("CXX").unwrap_or("c++".into()));
    compiler
        .args(["-O2", "-std=c++17", "-o"])
        .args([&timer, &source])
        .args(paths);
    succeed(compiler.args(["-lSPIRV-Tools-opt", "-lSPIRV-Tools"])).map(|_| timer)
}

impl Args {
    fn binary(&self) -> Result<PathBuf> {
        if let Some(binary) = &self.binary {
            return Ok(binary.clone());
        }
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let (mut cargo, mut target) = (Command::new(env!("CARGO")), root.join("target"));
        if let Some(level) = self.opt_level {
            target.push(format!("opt-level-{level}"));
            cargo.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", level.to_string());
            // The workspace gives this package a level of its own.
            let own = format!("profile.release.package.shaderpipe.opt-level={level}");
            cargo.args(["--config", &own]);
        }
        eprintln!("building cargo-shaderpipe");
        cargo
            .current_dir(root)
            .args([
                "build",
                "--release",
                "-p",
                "cargo-shaderpipe",
                "--target-dir",
            ])
            .arg(&target);
        succeed(&mut cargo).map(|_| {
            target.join(format!(
                "release/cargo-shaderpipe{}",
                env::consts::EXE_SUFFIX
            ))
        })
    }

    fn time_peer(&self, timer: Option<&Path>, inputs: &[PathBuf], out: &Path) -> Result<f64> {
        let flag = if self.preset == "size" { "-Os" } else { "-O" };
        if let Some(timer) = timer {
            return Ok(
                succeed(Command::new(timer).args([flag, "--"]).arg(out).args(inputs))?
                    .trim()
                    .parse()?,
            );
        }
        let start = Instant::now();
        for (at, input) in inputs.iter().enumerate() {
            succeed(
                Command::new("spirv-opt")
                    .args(PRESERVE)
                    .arg(flag)
                    .arg(input)
                    .arg("-o")
                    .arg(numbered(out, at)),
            )?;
        }
        Ok(start.elapsed().as_secs_f64())
    }

    /// The whole process counts: its start, the scan, reading and writing. A reverted shader fails it.
    fn time_ours(&self, binary: &Path, input: &Path, out: &Path) -> Result<f64> {
        let mut build = Command::new(binary);
        build
            .arg("build")
            .arg(input)
            .arg("--out-dir")
            .arg(out)
            .args(["--jobs", "1", "--no-cache", "--deny-warnings"]);
        let start = Instant::now();
        succeed(build.args(["--preset", &self.preset, "--verify", &self.verify]))
            .map(|_| start.elapsed().as_secs_f64())
    }

    pub fn run(&self) -> Result<()> {
        let binary = self.binary()?;
        let paths = modules::find(&self.folder)?;
        let all = paths
            .iter()
            .map(|path| modules::read(path))
            .collect::<Result<Vec<_>>>()?;
        let valid = paths
            .iter()
            .zip(validate(&all))
            .zip(all)
            .filter(|((_, verdict), _)| verdict.is_ok());
        let (names, before): (Vec<_>, Vec<_>) =
            valid.map(|((path, _), words)| (path, words)).unzip();
        if before.is_empty() {
            return Err(format!("{} holds no valid module", self.folder.display()).into());
        }

        // In memory where possible, so that the disk decides nothing.
        let work = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir())?;
        let [input, theirs, ours] = ["in", "theirs", "ours"].map(|name| work.path().join(name));
        fs::create_dir(&input)?;
        let inputs: Vec<_> = (0..before.len()).map(|at| numbered(&input, at)).collect();
        inputs
            .iter()
            .zip(&names)
            .try_for_each(|(copy, path)| fs::copy(path, copy).map(drop))?;
        let programs = tempfile::tempdir()?;
        let timer = build_timer(programs.path())
            .inspect_err(|why| eprintln!("timing spirv-opt as processes: {why}"))
            .ok();

        let mut pairs = Vec::new();
        for _ in 0..self.runs {
            fs::remove_dir_all(&theirs).ok();
            fs::create_dir(&theirs)?;
            let peer = self.time_peer(timer.as_deref(), &inputs, &theirs)?;
            // A build makes its own folder. In one that exists, it would guard each file against a kill.
            fs::remove_dir_all(&ours).ok();
            let own = self.time_ours(&binary, &input, &ours)?;
            pairs.push((peer / own, peer, own));
        }
        let (speed, peer_seconds, our_seconds) = median(pairs);

        let read = |out| {
            (0..before.len())
                .map(|at| modules::read(&numbered(out, at)))
                .collect::<Result<Vec<_>>>()
        };
        let (theirs, ours) = (read(&theirs)?, read(&ours)?);
        let invalid = |modules| {
            validate(modules)
                .into_iter()
                .enumerate()
                .filter_map(|(at, it)| Some((at, it.err()?)))
        };
        let faults: Vec<_> = invalid(&ours).collect();
        let how = if timer.is_some() {
            "in one process"
        } else {
            "one process a module"
        };
        println!(
            "{} of {} modules are valid; preset {}; spirv-opt {how}\n",
            before.len(),
            paths.len(),
            self.preset
        );
        println!("| | input | spirv-opt | shaderpipe | ratio |\n|---|--:|--:|--:|--:|");
        let sizes = [&before, &theirs, &ours].map(|modules| Size::of(modules));
        let row = |name: &str, [input, theirs, ours]: [usize; 3]| {
            println!(
                "| {name} | {input} | {theirs} | {ours} | {:.3} |",
                ours as f64 / theirs.max(1) as f64
            );
        };
        row("instructions", sizes.map(|size| size.instructions));
        row("bytes", sizes.map(|size| size.bytes));
        row("calls", sizes.map(|size| size.calls));
        row("locals", sizes.map(|size| size.locals));
        println!(
            "| invalid | 0 | {} | {} | |",
            invalid(&theirs).count(),
            faults.len()
        );
        println!("| seconds | | {peer_seconds:.3} | {our_seconds:.3} | {speed:.1} times as fast |");
        match faults.first() {
            Some((at, why)) => Err(format!(
                "spirv-val rejects our output for {}: {why}",
                names[*at].display()
            )
            .into()),
            None => Ok(()),
        }
    }
}

fn numbered(folder: &Path, number: usize) -> PathBuf {
    folder.join(format!("{number}.spv"))
}

fn validate(modules: &[Vec<u32>]) -> Vec<std::result::Result<(), String>> {
    spirv_val_all(
        &modules.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        VALIDATION,
    )
}
