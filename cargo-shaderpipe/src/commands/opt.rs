//! `opt`: spirv-opt's command line. Its flags are ordered and oddly shaped, so they are read here and not by clap.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use shaderpipe::ErrorKind;
use shaderpipe::internal::{
    decode_module, decode_text, encode_module, flag_help, flag_takes_value, optimize_with_log,
};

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
        return files::print(format!("{USAGE}\n{}", flag_help()).as_bytes());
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

    let (mut bytes, mut is_big_endian, mut unread) = (None, false, None);
    let mut read = || {
        let bytes = bytes.insert(files::read(&input).unwrap_or_else(|failure| {
            unread = Some(failure);
            Vec::new()
        }));
        if input
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("spvasm"))
        {
            *bytes = encode_module(&shaderpipe::assemble(&decode_text(bytes)?)?, false);
        }
        let words;
        (words, is_big_endian) = decode_module(bytes)?;
        Ok(words)
    };
    let mut warn =
        |warning: &str| files::tell(&format!("warning: {}: {warning}\n", name.display()));
    let result = optimize_with_log(&flags, &mut read, &mut files::tell, &mut warn);
    match (result, bytes, unread) {
        (_, _, Some(failure)) => Err(failure),
        (Ok(words), ..) => files::write(&output, &encode_module(&words, is_big_endian)),
        (Err(error), None, _) => Err(error.into()),
        (Err(error), Some(bytes), _) if error.kind() == ErrorKind::Unknown => {
            warn(&format!("passed through unchanged: {error}"));
            files::write(&output, &bytes)
        }
        (Err(error), ..) => Err(Failure::Fault(error.in_file(name).to_string())),
    }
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
            let value = if flag_takes_value(&flag) {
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
