//! Reading and writing whole files, with errors that name them.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::binary;
use crate::error::{Error, ErrorKind, Result};

/// Whether this system's usual file system tells `a.spv` from `A.spv`.
pub(crate) const CASE_COUNTS: bool = !cfg!(any(windows, target_vendor = "apple"));

/// Reads a file, refusing one that is past the size limit.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_rest(open(path)?, path, &mut bytes)?;
    Ok(bytes)
}

/// Reads a file into `buffer`, whose length never shrinks. Spares the allocation and, for all but the largest file
/// so far, the question of its size.
pub(crate) fn read_into<'a>(path: &Path, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    const LEAST_BUFFER: usize = 64 << 10;
    if buffer.len() < LEAST_BUFFER {
        *buffer = vec![0; LEAST_BUFFER];
    }
    let (mut file, mut filled) = (open(path)?, 0);
    while filled < buffer.len() {
        match file.read(&mut buffer[filled..]) {
            Ok(0) => return Ok(&buffer[..filled]),
            Ok(count) => filled += count,
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(Error::io("read", path, &cause)),
        }
    }
    read_rest(file, path, buffer)?;
    Ok(buffer)
}

fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(|cause| unreadable(path, &cause))
}

fn read_rest(file: File, path: &Path, bytes: &mut Vec<u8>) -> Result<()> {
    let failed = |cause: io::Error| Error::io("read", path, &cause);
    let size = file.metadata().map_err(failed)?.len();
    binary::check_size(size).map_err(|error| error.in_file(path))?;
    bytes.reserve_exact((size as usize + 1).saturating_sub(bytes.len()));
    // A pipe or a device reports no size.
    file.take(binary::MAX_MODULE_BYTES as u64 + 1)
        .read_to_end(bytes)
        .map_err(failed)?;
    binary::check_size(bytes.len() as u64).map_err(|error| error.in_file(path))
}

/// Why `path` cannot be opened. The system's own words for a bad link do not say that there is a link.
pub(crate) fn unreadable(path: &Path, cause: &io::Error) -> Error {
    let message = match (fs::read_link(path), cause.kind()) {
        (Ok(target), io::ErrorKind::NotFound) => {
            format!(
                "cannot read: it is a dangling symbolic link to {}, which does not exist",
                target.display()
            )
        }
        (Ok(target), _) if leads_in_a_loop(path) => {
            format!(
                "cannot read: its symbolic link to {} is part of a loop of links",
                target.display()
            )
        }
        _ => return Error::io("read", path, cause),
    };
    Error::new(ErrorKind::Io, message).in_file(path)
}

fn leads_in_a_loop(path: &Path) -> bool {
    const MOST_LINKS: usize = 64;
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow)
        .nth(MOST_LINKS)
        .is_some()
}

/// Text as an editor saved it, in UTF-8 or, with a byte order mark, UTF-16. The mark is dropped. Where lines end
/// with CR alone they get LF, or the first comment would hide the whole file. A Git LFS pointer is refused.
pub fn decode_text(bytes: &[u8]) -> Result<String> {
    let text = decode_unicode(bytes)?;
    if text.starts_with("version https://git-lfs") {
        let message = "the file is a Git LFS pointer, not its content; install Git LFS and run `git lfs pull`";
        return Err(Error::new(ErrorKind::Malformed, message));
    }
    Ok(if text.contains('\n') {
        text
    } else {
        text.replace('\r', "\n")
    })
}

fn decode_unicode(bytes: &[u8]) -> Result<String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = rest.as_chunks::<2>();
        let text =
            String::from_utf16(&pairs.iter().map(|&pair| unit(pair)).collect::<Vec<_>>()).ok();
        text.filter(|_| odd.is_empty())
            .ok_or_else(|| Error::new(ErrorKind::Malformed, "the text is not valid UTF-16"))
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => {
            str::from_utf8(rest).map(String::from).map_err(|error| {
                let line = 1 + rest[..error.valid_up_to()]
                    .iter()
                    .filter(|&&byte| byte == b'\n')
                    .count();
                Error::new(
                    ErrorKind::Malformed,
                    format!("line {line} is not UTF-8; save the file as UTF-8"),
                )
            })
        }
    }
}

/// Reads a text file. See `decode_text`.
pub fn read_text(path: &Path) -> Result<String> {
    decode_text(&read_file(path)?).map_err(|error| error.in_file(path))
}

/// Replaces the file in one step, so that nobody sees a part of it and a failure leaves it as it was.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    // A rename would put a file in place of a device such as /dev/null, or of a link such as /dev/stdout.
    let written = match fs::symlink_metadata(path) {
        Ok(found) if found.is_symlink() && path.is_file() => replace(&real_path(path), bytes),
        Ok(found) if !found.is_file() => fs::write(path, bytes),
        _ => replace(path, bytes),
    };
    written.map_err(|cause| Error::io("write", path, &cause))
}

/// Makes a file of ours hold `bytes`, in one step, and leaves it untouched if it does already.
pub(crate) fn update(path: &Path, bytes: &[u8]) -> Result<()> {
    if read_file(path).is_ok_and(|old| old == bytes) {
        Ok(())
    } else {
        replace_with_folder(path, bytes)
    }
}

/// Replaces whatever is at `path` in one step, and makes its folder if need be.
pub(crate) fn replace_with_folder(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes).or_else(|_| {
        let folder = path.parent().unwrap_or(Path::new(""));
        fs::create_dir_all(folder).map_err(|cause| Error::io("make the folder", folder, &cause))?;
        replace(path, bytes).map_err(|cause| Error::io("write", path, &cause))
    })
}

/// `folder.join(path)` in one allocation.
pub(crate) fn join(folder: &Path, path: &str) -> PathBuf {
    let mut joined = PathBuf::with_capacity(folder.as_os_str().len() + 1 + path.len());
    joined.push(folder);
    joined.push(path);
    joined
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let temporary = temporary_beside(path);
    fs::write(&temporary, bytes)
        .and_then(|()| fs::rename(&temporary, path))
        .inspect_err(|_| {
            let _ = fs::remove_file(&temporary);
        })
}

/// A hidden name in the folder of `path` that no other writer uses.
pub(crate) fn temporary_beside(path: &Path) -> PathBuf {
    // Not the process id: containers that share a folder repeat those.
    static PROCESS: LazyLock<u64> =
        LazyLock::new(|| RandomState::new().hash_one(std::process::id()));
    static WRITES: AtomicU64 = AtomicU64::new(0);
    path.with_file_name(format!(
        ".shaderpipe-{:x}-{}.tmp",
        *PROCESS,
        WRITES.fetch_add(1, Ordering::Relaxed)
    ))
}

/// The absolute path with no links in it, for as much of `path` as exists.
pub fn real_path(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(if path == "" { Path::new(".") } else { path })
        .unwrap_or(path.to_owned());
    let resolve = |part: &Path| {
        Some((
            fs::canonicalize(part).ok()?,
            absolute.strip_prefix(part).ok()?,
        ))
    };
    let Some((mut real, rest)) = absolute.ancestors().find_map(resolve) else {
        return absolute.clone();
    };
    for part in rest.components() {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
        }
    }
    real
}

/// The way from `folder` to `path`, both real paths, with forward slashes.
pub(crate) fn relative(folder: &Path, path: &Path) -> String {
    let shared = folder
        .components()
        .zip(path.components())
        .take_while(|(a, b)| a == b)
        .count();
    let up = folder.components().skip(shared).map(|_| "..".into());
    let parts: Vec<_> = up
        .chain(path.iter().skip(shared).map(|part| part.to_string_lossy()))
        .collect();
    if parts.is_empty() {
        ".".into()
    } else {
        parts.join("/")
    }
}
