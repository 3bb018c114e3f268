//! Bytes to words and back, and the pieces of SPIR-V's physical layout.

mod diagnose;

use crate::error::{Error, ErrorKind, Result};
use crate::grammar::ends_string;

pub const MAGIC: u32 = spirv::MAGIC_NUMBER;
pub const HEADER_WORDS: usize = 5;
/// The largest module that we read.
pub const MAX_MODULE_BYTES: usize = 256 << 20;
/// The specification's own universal limit on the id bound.
pub const MAX_ID_BOUND: u32 = 4_194_303;

/// The order of the bytes in a file's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Default)]
pub enum ByteOrder {
    #[default]
    Little,
    Big,
}

/// A module's words from a file's bytes, in either byte order. Says what the file is if it is not SPIR-V.
pub fn decode(bytes: &[u8]) -> Result<(Vec<u32>, ByteOrder)> {
    check_size(bytes.len() as u64)?;
    let (chunks, rest) = bytes.as_chunks::<4>();
    let order = match chunks.first() {
        Some(&first) if u32::from_le_bytes(first) == MAGIC => Some(ByteOrder::Little),
        Some(&first) if u32::from_be_bytes(first) == MAGIC => Some(ByteOrder::Big),
        _ => None,
    };
    let Some(order) = order.filter(|_| rest.is_empty()) else {
        return Err(Error::new(
            ErrorKind::Malformed,
            diagnose::unreadable(bytes, order),
        ));
    };
    let mut words = vec![0u32; chunks.len()];
    bytemuck::cast_slice_mut(&mut words).copy_from_slice(bytes);
    if words[0] != MAGIC {
        words.iter_mut().for_each(|word| *word = word.swap_bytes());
    }
    Ok((words, order))
}

/// Refuses a module of this many bytes if it is past the limit.
pub fn check_size(bytes: u64) -> Result<()> {
    if bytes <= MAX_MODULE_BYTES as u64 {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Limit,
        format!(
            "{bytes} bytes is past the limit of {} MiB",
            MAX_MODULE_BYTES >> 20
        ),
    ))
}

/// A module's bytes.
pub fn encode(words: &[u32], order: ByteOrder) -> Vec<u8> {
    if (order == ByteOrder::Little) == cfg!(target_endian = "little") {
        return bytemuck::cast_slice(words).to_vec();
    }
    words
        .iter()
        .flat_map(|word| word.swap_bytes().to_ne_bytes())
        .collect()
}

/// Adds to a parse error the likely cause, if the words show what damaged them.
pub fn explain(error: Error, words: &[u32]) -> Error {
    match diagnose::taken_for_text(&encode(words, ByteOrder::Little)) {
        Some(cause) => Error::new(
            ErrorKind::Malformed,
            format!("{cause} ({})", error.message()),
        ),
        None => error,
    }
}

/// The literal string at the start of `words`, and how many words it takes.
pub fn read_string(words: &[u32]) -> (String, usize) {
    let count = string_words(words);
    let mut bytes = encode(&words[..count], ByteOrder::Little);
    bytes.truncate(
        bytes
            .iter()
            .position(|&byte| byte == 0)
            .unwrap_or(bytes.len()),
    );
    (
        String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
        count,
    )
}

/// How many words the literal string at the start of `words` takes.
pub fn string_words(words: &[u32]) -> usize {
    let mut count = 0;
    while count < words.len() {
        count += 1;
        if ends_string(words[count - 1]) {
            break;
        }
    }
    count
}

/// Appends `text` as a literal string.
pub fn push_string(words: &mut Vec<u32>, text: &[u8]) {
    let (chunks, rest) = text.as_chunks::<4>();
    words.extend(chunks.iter().map(|&chunk| u32::from_le_bytes(chunk)));
    let mut last = [0; 4];
    last[..rest.len()].copy_from_slice(rest);
    words.push(u32::from_le_bytes(last));
}

/// The first word of an instruction that has `count` words in all.
#[inline(always)]
pub fn first_word(opcode: u16, count: usize) -> u32 {
    (count as u32) << 16 | opcode as u32
}
