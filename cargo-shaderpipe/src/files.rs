//! Single files named on the command line, where `-` is standard input or output.

use std::io::{self, Read, Write};
use std::path::Path;

use shaderpipe::TargetEnv;
use shaderpipe::tools::{ModuleFile, read_file, write_atomically};

use crate::failure::{Failure, Outcome};

/// One byte more than the library reads, so that it refuses an endless stream.
const MOST_FROM_STDIN: u64 = (256 << 20) + 1;

pub fn read(path: &Path) -> Outcome<Vec<u8>> {
    if path != "-" {
        return Ok(read_file(path)?);
    }
    let mut bytes = Vec::new();
    match io::stdin().take(MOST_FROM_STDIN).read_to_end(&mut bytes) {
        Ok(_) => Ok(bytes),
        Err(cause) => Err(Failure::Fault(format!(
            "cannot read standard input: {cause}"
        ))),
    }
}

/// Writes all of `bytes`, or leaves the file as it was.
pub fn write(path: &Path, bytes: &[u8]) -> Outcome {
    if path == "-" {
        print(bytes)
    } else {
        Ok(write_atomically(path, bytes)?)
    }
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no fault.
pub fn print(bytes: &[u8]) -> Outcome {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Failure::Fault(format!(
            "cannot write standard output: {cause}"
        ))),
        _ => Ok(()),
    }
}

/// Writes to standard error. If that is closed or full there is nobody to tell, and the exit status still says.
pub fn tell(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// A binary, or a `.spvasm` file, which is for `target` unless it declares a version.
pub fn read_module(path: &Path, target: Option<TargetEnv>) -> Outcome<ModuleFile> {
    Ok(ModuleFile::parse(path, &read(path)?, target)?)
}
