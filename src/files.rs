//! Reading and writing whole files, with errors that name them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::binary;
use crate::error::{Error, ErrorKind, Result};

/// Reads a file, refusing one that is past the size limit.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let failed = |cause: io::Error| Error::io("read", path, &cause);
    let file = File::open(path).map_err(failed)?;
    let size = file.metadata().map_err(failed)?.len();
    binary::check_size(size).map_err(|error| error.in_file(path))?;
    let mut bytes = Vec::with_capacity(size as usize + 1);
    // A pipe or a device reports no size.
    file.take(binary::MAX_MODULE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(failed)?;
    binary::check_size(bytes.len() as u64).map_err(|error| error.in_file(path))?;
    Ok(bytes)
}

/// Text as an editor saved it, in UTF-8 or, with a byte order mark, UTF-16. The mark is dropped.
pub fn decode_text(bytes: &[u8]) -> Result<String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = rest.as_chunks::<2>();
        let text = String::from_utf16(&pairs.iter().map(|&pair| unit(pair)).collect::<Vec<_>>()).ok();
        text.filter(|_| odd.is_empty()).ok_or_else(|| Error::new(ErrorKind::Malformed, "the text is not valid UTF-16"))
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => str::from_utf8(rest).map(String::from).map_err(|error| {
            let line = 1 + rest[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
            Error::new(ErrorKind::Malformed, format!("line {line} is not UTF-8; save the file as UTF-8"))
        }),
    }
}

/// Reads a text file. See `decode_text`.
pub fn read_text(path: &Path) -> Result<String> {
    decode_text(&read_file(path)?).map_err(|error| error.in_file(path))
}

/// Replaces the file in one step, so that nobody sees a part of it and a failure leaves it as it was.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    static WRITES: AtomicU64 = AtomicU64::new(0);
    let failed = |cause: io::Error| Error::io("write", path, &cause);
    // A rename would put a file in place of a device such as /dev/null.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return fs::write(path, bytes).map_err(failed);
    }
    let name = format!(".shaderpipe-{}-{}.tmp", std::process::id(), WRITES.fetch_add(1, Ordering::Relaxed));
    let temporary = path.with_file_name(name);
    fs::write(&temporary, bytes).and_then(|()| fs::rename(&temporary, path)).map_err(|cause| {
        let _ = fs::remove_file(&temporary);
        failed(cause)
    })
}
