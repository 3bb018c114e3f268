//! The subcommands, one file each, and `project`, which those that build shaders share.

mod assemble;
mod build;
mod cache;
mod check;
mod completions;
mod diff;
mod dis;
mod init;
mod opt;
mod project;
mod reflect;
mod run;
mod validate;
mod watch;
mod wrappers;

use crate::failure::Outcome;

#[derive(clap::Subcommand)]
// Only the chosen subcommand's flags are set up. A doc comment on a group of them would replace its description.
#[command(defer = true)]
pub enum Command {
    /// Compile, optimize and verify shaders, and write the modules
    Build(build::Args),
    /// Do all that `build` does, write no shaders, and fail on any fault
    Check(check::Args),
    /// Optimize one module, with spirv-opt's flags
    Opt(opt::Args),
    /// Check modules against the rules of SPIR-V and Vulkan
    Validate(validate::Args),
    /// Run two shaders, or two folders of them, on the same inputs and compare
    Diff(diff::Args),
    /// Run one shader on given inputs, with no GPU
    Run(run::Args),
    /// Inspect or remove a library's wrapper functions
    #[command(subcommand)]
    Wrappers(wrappers::Action),
    /// Print a shader's entry points, bindings and blocks
    Reflect(reflect::Args),
    /// Disassemble a module
    Dis(dis::Args),
    /// Assemble a module
    #[command(name = "as")]
    Assemble(assemble::Args),
    /// Set up a package to build its shaders from build.rs
    Init(init::Args),
    /// Rebuild shaders as they change, or run one again
    Watch(watch::Args),
    /// Inspect, shrink or clear the cache
    #[command(subcommand)]
    Cache(cache::Action),
    /// Print shell completions
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Build(args) => build::run(args),
            Self::Check(args) => check::run(args),
            Self::Opt(args) => opt::run(args),
            Self::Validate(args) => validate::run(args),
            Self::Diff(args) => diff::run(args),
            Self::Run(args) => run::run(args),
            Self::Wrappers(action) => wrappers::run(action),
            Self::Reflect(args) => reflect::run(args),
            Self::Dis(args) => dis::run(args),
            Self::Assemble(args) => assemble::run(args),
            Self::Init(args) => init::run(args),
            Self::Watch(args) => watch::run(args),
            Self::Cache(action) => cache::run(action),
            Self::Completions(args) => completions::run(args),
        }
    }
}
