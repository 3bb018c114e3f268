//! `run`: one shader on given inputs, with no GPU.

mod inputs;
mod output;
mod source;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use shaderpipe::edit::spirv::ExecutionModel as Model;
use shaderpipe::{BuiltModule, MessageFormat, Report};
use shaderpipe_spirv::run::{FindingKind, Results, Shader, Value};

use super::project::BuildArgs;
use crate::failure::{Failure, Outcome};
use crate::files;
use inputs::InputArgs;
use output::OutputArgs;
use source::Source;

const DEFAULT_SCREEN: [u32; 2] = [512, 512];
/// How long a run goes on before it shows its progress.
const PATIENCE: Duration = Duration::from_millis(500);
const WATCH_PAUSE: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[command(mut_arg("paths", |arg| arg.required(true).num_args(1).value_name("SHADER").help("A source or a module")))]
#[command(mut_arg("jobs", |arg| arg.help("How many threads to use, which changes no result [default: the number of cores]")))]
#[command(mut_arg("preset", |arg| arg.help("How hard to optimize before running [default: none]")))]
#[command(mut_arg("only", |arg| arg.hide(true)))]
pub struct Args {
    /// Write each writable buffer and image to DIR/SET_BINDING.bin
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten, next_help_heading = None)]
    build: BuildArgs,
}

// The flags that `watch` takes too.
#[derive(clap::Args, PartialEq)]
#[command(next_help_heading = "What to run")]
pub struct RunArgs {
    /// The entry point, where several would do
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The variant, as in its module's name
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    /// How many workgroups to dispatch [default: 1, or enough to cover --size]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = |text: &str| triple(text, 1))]
    groups: Option<[u32; 3]>,
    /// The screen that a fragment shader draws, or the size of the storage images that are not given
    #[arg(long, value_name = "WxH", value_parser = inputs::size)]
    size: Option<[u32; 2]>,
    /// Call this function instead of an entry point
    #[arg(long, value_name = "FUNCTION", conflicts_with_all = ["groups", "size"])]
    call: Option<String>,
    /// The next argument of the call
    #[arg(
        long,
        value_name = "JSON",
        requires = "call",
        allow_hyphen_values = true
    )]
    arg: Vec<Value>,
    /// Print the values of this global invocation id, or pixel, line by line
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = |text: &str| triple(text, 0))]
    trace: Option<[u32; 3]>,
    /// A power of two, at most 64 [default: 32]
    #[arg(long, value_name = "N")]
    subgroup_size: Option<u32>,
    /// About how many scalar operations a workgroup may take [default: 500000000]
    #[arg(long, value_name = "N")]
    steps: Option<u64>,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Outcome {
    let source = Source::new(&args.build, &args.run)?;
    let built = source.builder.run()?;
    show_messages(built.report())?;
    let session = Session {
        args: &args.run,
        source: &source,
        threads: args.build.jobs(),
        out_dir: args.out_dir,
    };
    session.run(built.modules())
}

/// Runs the shader again whenever it or one of its inputs changes, until it is interrupted.
pub fn watch(build: &BuildArgs, args: &RunArgs, out_dir: Option<PathBuf>) -> Outcome {
    let source = Source::new(build, args)?;
    let session = Session {
        args,
        source: &source,
        threads: build.jobs(),
        out_dir,
    };
    let (mut watcher, mut modules, mut stamps) = (source.builder.clone().watch(), Vec::new(), None);
    loop {
        let (update, is_first) = (watcher.poll(), stamps.is_none());
        let has_new_inputs = stamps.as_ref() != Some(&args.inputs.stamps());
        let outcome = match update {
            Err(error) if is_first => return Err(error.into()),
            Err(error) => Err(error.into()),
            Ok(Some(update)) => {
                let outputs = update
                    .report()
                    .shaders()
                    .iter()
                    .map(|shader| shader.output());
                modules = outputs
                    .filter_map(|output| watcher.module(output).cloned())
                    .collect();
                show_messages(update.report()).and_then(|()| session.run(&modules))
            }
            Ok(None) if has_new_inputs && !modules.is_empty() => session.run(&modules),
            Ok(None) => {
                thread::sleep(WATCH_PAUSE);
                continue;
            }
        };
        // The run may have written one of its own inputs, which is no reason to run again.
        stamps = Some(args.inputs.stamps());
        _ = outcome.map_err(Failure::report);
        files::print(b"watching for changes; press Ctrl-C to stop\n")?;
    }
}

impl RunArgs {
    /// As they are when none is given.
    pub fn absent() -> Self {
        let matches =
            <Self as clap::Args>::augment_args(clap::Command::new("run")).get_matches_from(["run"]);
        clap::FromArgMatches::from_arg_matches(&matches).expect("no flag is required")
    }

    /// Whether a picture is wanted.
    pub fn draws(&self) -> bool {
        self.output.png.is_some()
    }
}

fn show_messages(report: &Report) -> Outcome {
    files::tell(&report.messages(MessageFormat::Human));
    if report.has_errors() {
        Err(Failure::Reported)
    } else {
        Ok(())
    }
}

struct Session<'a> {
    args: &'a RunArgs,
    source: &'a Source,
    threads: usize,
    out_dir: Option<PathBuf>,
}

impl Session<'_> {
    fn run(&self, modules: &[BuiltModule]) -> Outcome {
        let args = self.args;
        let mut shader = self.source.shader(modules, args)?.threads(self.threads);
        shader = FindingKind::ALL.iter().copied().fold(shader, Shader::allow);
        shader = args.entry.iter().fold(shader, Shader::entry_point);
        shader = args.trace.into_iter().fold(shader, Shader::trace);
        shader = args
            .subgroup_size
            .into_iter()
            .fold(shader, Shader::subgroup_size);
        shader = args.steps.into_iter().fold(shader, Shader::steps);
        shader = args.inputs.apply(shader, self.source)?;
        let results = self.start(with_progress(shader))?;
        args.output.show(
            &results,
            self.out_dir.as_deref(),
            self.source,
            args.call.is_some(),
        )
    }

    /// Does what the flags ask for, or else what the stage calls for.
    fn start(&self, mut shader: Shader) -> Outcome<Results> {
        let args = self.args;
        let mut stages = shader.entry_points();
        stages.retain(|(name, _)| args.entry.as_ref().is_none_or(|wanted| wanted == name));
        let has = |models: &[Model]| stages.iter().any(|stage| models.contains(&stage.1));
        let has_workgroups = has(&[
            Model::GLCompute,
            Model::TaskEXT,
            Model::MeshEXT,
            Model::TaskNV,
            Model::MeshNV,
        ]);
        let draws =
            (args.draws() || args.size.is_some()) && (has(&[Model::Fragment]) || !has_workgroups);
        if let Some([width, height]) = args.size {
            shader = shader.blank_images(width, height);
        }
        let results = match (&args.call, args.groups, args.size) {
            (Some(function), ..) => shader.call(function, &args.arg),
            (_, Some(groups), _) => shader.dispatch(groups),
            _ if draws => {
                let [width, height] = args.size.unwrap_or(DEFAULT_SCREEN);
                shader.draw(width, height)
            }
            (.., Some([width, height])) => shader.dispatch_invocations([width, height, 1]),
            _ if has_workgroups => shader.dispatch([1; 3]),
            _ => shader.shade(),
        };
        results.map_err(|error| self.source.blame(error))
    }
}

/// Shows a long run's progress on standard error if that is a terminal. The bar goes when the shader is dropped.
fn with_progress(shader: Shader) -> Shader {
    if !io::stderr().is_terminal() {
        return shader;
    }
    let style =
        ProgressStyle::with_template("{prefix:>12.cyan.bold} [{bar:30}] {pos}/{len}, {eta} left");
    let bar = ProgressBar::new(0)
        .with_style(style.expect("a valid template").progress_chars("=> "))
        .with_prefix("Running")
        .with_finish(ProgressFinish::AndClear);
    let start = Instant::now();
    shader.on_progress(move |done, all| {
        if start.elapsed() > PATIENCE {
            if bar.length() != Some(all) {
                bar.set_length(all);
            }
            bar.set_position(done);
        }
    })
}

fn triple(text: &str, absent: u32) -> Result<[u32; 3], &'static str> {
    const EXPECTED: &str = "expected one to three whole numbers, with commas between";
    let mut triple = [absent; 3];
    for (at, number) in text.split(',').enumerate() {
        *triple.get_mut(at).ok_or(EXPECTED)? = number.trim().parse().map_err(|_| EXPECTED)?;
    }
    Ok(triple)
}
