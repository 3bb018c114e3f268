//! A real driver. A GPU's machine may have no compiler, so `prepare` makes a folder that the other commands work from.

mod creation;
mod interpreter;
mod jobs;
mod programs;
mod timing;

use std::fs;
use std::path::{Path, PathBuf};

use shaderpipe_testkit::generator::{Program, Stage, compile};
use shaderpipe_testkit::tools::{glslang, spirv_opt, spirv_val, to_bytes};

use crate::peer::PRESERVE;
use crate::{Result, modules};

/// The forms that each kernel is measured in. The first two are folders; ours is made on the spot.
const FORMS: [&str; 3] = ["unoptimized", "spirv-opt", "shaderpipe"];
const GENERATED: &str = "generated";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compiles the inputs of the other commands into a folder. Needs glslc, glslang and SPIRV-Tools.
    Prepare {
        folder: PathBuf,
        /// How many seeds to generate programs from.
        #[arg(long, default_value_t = 2000)]
        count: u64,
        /// A folder of more compute modules, whose bindings are all storage buffers in set 0.
        #[arg(long)]
        kernels: Option<PathBuf>,
    },
    /// Runs the generated programs before and after each preset, and compares the results.
    Programs(programs::Args),
    /// Creates a pipeline for each kernel in each form.
    Pipelines(creation::Args),
    /// Measures GPU time and cold pipeline creation of the heavy kernels in each form.
    Times(timing::Args),
    /// Times the interpreter beside lavapipe on our own kernels, and compares their results. Needs glslang.
    Interpreter(interpreter::Args),
    /// Creates one pipeline, and prints the seconds that it took.
    #[command(hide = true)]
    Create {
        folder: PathBuf,
        name: String,
        form: String,
    },
}

impl Command {
    pub fn run(&self) -> Result<()> {
        match self {
            Self::Prepare {
                folder,
                count,
                kernels,
            } => prepare(folder, *count, kernels.as_deref()),
            Self::Programs(args) => args.run(),
            Self::Pipelines(args) => args.run(),
            Self::Times(args) => args.run(),
            Self::Interpreter(args) => args.run(),
            Self::Create { folder, name, form } => creation::create(folder, name, form),
        }
    }
}

fn path(folder: &Path, part: &str, name: &str) -> PathBuf {
    folder.join(part).join(format!("{name}.spv"))
}

/// A kernel in one of the `FORMS`.
fn kernel(folder: &Path, name: &str, form: &str) -> Result<Vec<u32>> {
    if form != FORMS[2] {
        return modules::read(&path(folder, form, name));
    }
    Ok(shaderpipe::optimize(
        &kernel(folder, name, FORMS[0])?,
        &[PRESERVE, &["-O"]].concat(),
    )?)
}

fn prepare(folder: &Path, count: u64, more: Option<&Path>) -> Result<()> {
    [GENERATED, FORMS[0], FORMS[1]]
        .iter()
        .try_for_each(|part| fs::create_dir_all(folder.join(part)))?;
    let programs: Vec<_> = (0..count)
        .map(Program::new)
        .filter(|program| program.stage == Stage::Compute)
        .collect();
    for (program, module) in programs.iter().zip(compile(&programs)) {
        if let Ok(words) = module
            && spirv_val(&words, &["--target-env", program.target_env()]).is_ok()
        {
            fs::write(
                path(folder, GENERATED, &program.seed.to_string()),
                to_bytes(&words),
            )?;
        }
    }

    let mut kernels = Vec::new();
    for (name, source) in jobs::SOURCES {
        kernels.push((name.to_string(), glslang("x.comp", source, &[])?));
    }
    for path in more.map(modules::find).transpose()?.unwrap_or_default() {
        kernels.push((modules::name(&path), modules::read(&path)?));
    }
    for (name, words) in kernels {
        fs::write(path(folder, FORMS[0], &name), to_bytes(&words))?;
        fs::write(
            path(folder, FORMS[1], &name),
            to_bytes(&spirv_opt(&words, &[PRESERVE, &["-O"]].concat())?),
        )?;
    }
    Ok(())
}

/// Does `work` for each item, on `threads` threads. The results come in no order.
fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let queue = std::sync::Mutex::new(items.iter());
    let next = || queue.lock().expect("nothing panics under the lock").next();
    let drain = || std::iter::from_fn(next).map(&work).collect::<Vec<_>>();
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|_| scope.spawn(drain)).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().expect("a worker panicked"))
            .collect()
    })
}
