//! Reading and writing whole files, with errors that name them.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Error, ErrorKind, Result};
use crate::{binary, memory};

/// Whether this system's usual file system tells `a.spv` from `A.spv`.
pub(crate) const CASE_COUNTS: bool = !cfg!(any(windows, target_vendor = "apple"));

/// Reads a file, refusing one that is past the size limit. The error for a bad link says that it is one.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_rest(open(path)?, path, &mut bytes)?;
    Ok(bytes)
}

/// Reads a regular file by way of `buffer`, which spares a small one the question of its size.
pub(crate) fn read_through(path: &Path, buffer: &mut Vec<u8>) -> Result<Vec<u8>> {
    let bytes = read_open(open(path)?, path, buffer)?;
    if !memory::is_large(bytes) {
        return Ok(bytes.to_vec());
    }
    let length = bytes.len();
    buffer.truncate(length);
    Ok(std::mem::take(buffer))
}

/// Reads a regular file into `buffer`, whose length never shrinks. Only the largest file so far is asked for its size.
pub(crate) fn read_open<'a>(
    mut file: File,
    path: &Path,
    buffer: &'a mut Vec<u8>,
) -> Result<&'a [u8]> {
    const LEAST_BUFFER: usize = 64 << 10;
    const SECTOR: usize = 512;
    if buffer.is_empty() {
        *buffer = vec![0; LEAST_BUFFER];
    }
    let mut filled = 0;
    while filled < buffer.len() {
        match file.read(&mut buffer[filled..]) {
            Ok(0) => return Ok(&buffer[..filled]),
            // A short read is the end of the file, unless a file system gave it in blocks. Asking again costs a call.
            Ok(count) if count % SECTOR != 0 && filled + count < buffer.len() => {
                return Ok(&buffer[..filled + count]);
            }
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
    memory::check_room(
        size as usize,
        if size < 1 << 20 { 0 } else { 2 * size as usize },
    )
    .map_err(|error| error.in_file(path))?;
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

/// Text as an editor saved it, in UTF-8 or, with a byte order mark, UTF-16. What is neither becomes U+FFFD.
pub(crate) fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Like `decode_lossy`, but refuses what is not text, and a Git LFS pointer. Where lines end with CR alone they get
/// LF, or the first comment would hide the whole file.
pub fn decode_text(bytes: &[u8]) -> Result<String> {
    memory::check_room_for_text(bytes)?;
    let (text, encoding, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    let message = if is_damaged {
        let before = text
            .split(char::REPLACEMENT_CHARACTER)
            .next()
            .unwrap_or_default();
        let line = 1 + before.matches('\n').count();
        format!(
            "line {line} is not {}; save the file as UTF-8",
            encoding.name()
        )
    } else if text.starts_with("version https://git-lfs") {
        "the file is a Git LFS pointer, not its content; install Git LFS and run `git lfs pull`"
            .into()
    } else if text.contains('\n') {
        return Ok(text.into_owned());
    } else {
        return Ok(text.replace('\r', "\n"));
    };
    Err(Error::new(ErrorKind::Malformed, message))
}

/// Reads a text file. See `decode_text`.
pub fn read_text(path: &Path) -> Result<String> {
    decode_text(&read_file(path)?).map_err(|error| error.in_file(path))
}

/// Replaces the file in one step, so that nobody sees a part of it and a failure leaves it as it was. It keeps
/// its permissions, and a link to it stays a link.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    // A rename would put a file in place of a device such as /dev/null, or of a link such as /dev/stdout.
    let written = match fs::symlink_metadata(path) {
        Ok(found) if found.is_symlink() && path.is_file() => {
            let permissions = fs::metadata(path).map(|target| target.permissions());
            replace(&real_path(path), bytes, permissions.ok())
        }
        Ok(found) if !found.is_file() => fs::write(path, bytes),
        found => replace(path, bytes, found.map(|found| found.permissions()).ok()),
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

/// Like `update`, for a file that the user named. See `write_atomically`.
pub(crate) fn update_named(path: &Path, bytes: &[u8]) -> Result<()> {
    match path.symlink_metadata() {
        Err(_) => replace_with_folder(path, bytes),
        Ok(_) if path.is_file() && read_file(path).is_ok_and(|old| old == bytes) => Ok(()),
        Ok(_) => write_atomically(path, bytes),
    }
}

/// Refuses to go on if `path` is a file with something in it, and no line of it `is_mark` of `what` we write there.
pub(crate) fn refuse_foreign(path: &Path, what: &str, is_mark: fn(&str) -> bool) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    let bytes = read_file(path)?;
    let text = decode_lossy(&bytes);
    if text.trim().is_empty() || text.split(['\n', '\r']).map(str::trim).any(is_mark) {
        return Ok(());
    }
    let message = format!(
        "refusing to overwrite it: it is not {what} that shaderpipe wrote; name another file, or delete this one"
    );
    Err(Error::new(ErrorKind::Io, message).in_file(path))
}

/// Replaces whatever is at `path` in one step, and makes its folder if need be.
pub(crate) fn replace_with_folder(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes, None).or_else(|_| {
        let folder = path.parent().unwrap_or(Path::new(""));
        fs::create_dir_all(folder).map_err(|cause| Error::io("make the folder", folder, &cause))?;
        replace(path, bytes, None).map_err(|cause| Error::io("write", path, &cause))
    })
}

/// `folder.join(path)` in one allocation.
pub(crate) fn join(folder: &Path, path: &str) -> PathBuf {
    let mut joined = PathBuf::with_capacity(folder.as_os_str().len() + 1 + path.len());
    joined.push(folder);
    joined.push(path);
    joined
}

fn replace(path: &Path, bytes: &[u8], permissions: Option<Permissions>) -> io::Result<()> {
    let temporary = temporary_beside(path);
    let mut file = File::create(&temporary)?;
    // Not every file system has permissions.
    let _ = permissions.map(|permissions| file.set_permissions(permissions));
    let written = file.write_all(bytes);
    drop(file);
    written
        .and_then(|()| fs::rename(&temporary, path))
        .inspect_err(|_| _ = fs::remove_file(&temporary))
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

/// Whether `temporary_beside` may have made this name.
pub(crate) fn is_temporary(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    name.starts_with(b".shaderpipe-") && name.ends_with(b".tmp")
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
