//! `opt`: spirv-opt's command line. Its flags are ordered and oddly shaped, so they are read here and not by clap.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use shaderpipe::ErrorKind;
use shaderpipe::tools::{ModuleFile, OptFlags};

use crate::failure::{Failure, Outcome};
use crate::files;

const USAGE: &str = "Usage: cargo shaderpipe opt [FLAG...] IN -o OUT

Optimizes one module with spirv-opt's flags. IN and OUT may be `-`, for standard input and output.
Unlike a build, it preserves only what it is told to.
";

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// Flags, the input, and `-o OUT`
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    args: Vec<OsString>,
}

#[derive(Default)]
struct Request {
    flags: Vec<String>,
    input: Option<PathBuf>,
    output: Option<PathBuf>,
}

pub fn run(Args { args }: Args) -> Outcome {
    if args.iter().any(|arg| arg == "--help" || arg == "-h") {
        return files::print(format!("{USAGE}\n{}", OptFlags::help()).as_bytes());
    }
    if args.iter().any(|arg| arg == "--version") {
        return files::print(format!("shaderpipe {}\n", env!("CARGO_PKG_VERSION")).as_bytes());
    }
    let Request {
        flags,
        input,
        output,
    } = parse(args)?;
    let output = output
        .ok_or_else(|| Failure::Usage("-o is required; `-o -` writes to standard output".into()))?;
    let input = input.unwrap_or_else(|| "-".into());
    let name = if input == Path::new("-") {
        Path::new("standard input")
    } else {
        &input
    };

    let flags = OptFlags::parse(flags)?;
    let mut module = ModuleFile::parse(name, &files::read(&input)?, None)?;
    let mut warn =
        |warning: &str| files::tell(&format!("warning: {}: {warning}\n", name.display()));
    match flags.run(&module.words, &mut files::tell, &mut warn) {
        Ok(words) => module.words = words,
        Err(error) if error.kind() == ErrorKind::Unknown => {
            warn(&format!("passed through unchanged: {error}"))
        }
        Err(error) => return Err(Failure::Fault(error.in_file(name).to_string())),
    }
    files::write(&output, &module.to_bytes())
}

fn parse(args: Vec<OsString>) -> Outcome<Request> {
    let text = |arg: OsString| {
        arg.into_string()
            .map_err(|arg| Failure::Usage(format!("{} is not UTF-8", arg.display())))
    };
    let (mut request, mut args) = (Request::default(), args.into_iter());
    while let Some(arg) = args.next() {
        let (slot, what, path) = if arg == "-o" {
            (
                &mut request.output,
                "output",
                args.next()
                    .ok_or_else(|| Failure::Usage("-o needs a file".into()))?,
            )
        } else if arg == "-" || !arg.as_encoded_bytes().starts_with(b"-") {
            (&mut request.input, "input", arg)
        } else {
            let flag = text(arg)?;
            let value = if OptFlags::takes_value(&flag) {
                args.next().map(text).transpose()?
            } else {
                None
            };
            request.flags.extend([flag].into_iter().chain(value));
            continue;
        };
        if let Some(first) = slot.replace(PathBuf::from(&path)) {
            return Err(Failure::Usage(format!(
                "more than one {what}: {} and {}",
                first.display(),
                path.display()
            )));
        }
    }
    Ok(request)
}
