//! Names what a file is, or what happened to it, when it is not readable SPIR-V.

use super::{ByteOrder, HEADER_WORDS};

const LINE_ENDINGS: &str = "the module was damaged by a conversion of line endings, as git does to files that it \
    takes for text; add `*.spv binary` to .gitattributes, then regenerate the file and commit it again";

/// Why `bytes` are not a whole number of SPIR-V words. `order` is given if the magic number is right.
pub(super) fn unreadable(bytes: &[u8], order: Option<ByteOrder>) -> String {
    let head = &bytes[..bytes.len().min(512)];
    let is_text = |byte: &u8| *byte >= 0x20 || byte.is_ascii_whitespace();
    if bytes.is_empty() {
        "the file is empty".into()
    } else if order.is_some() {
        let truncated = || format!("the module is truncated: {} bytes is not a whole number of words", bytes.len());
        line_endings(bytes).map_or_else(truncated, String::from)
    } else if head.starts_with(b"version https://git-lfs") {
        "the file is a Git LFS pointer, not the module itself; install Git LFS and run `git lfs pull`".into()
    } else if head.starts_with(b"DXBC") || head.starts_with(b"BC\xC0\xDE") {
        "the file is DXIL or DXBC, not SPIR-V; pass -spirv to dxc".into()
    } else if head.starts_with(b"\xFF\xFE") || head.starts_with(b"\xFE\xFF") {
        "the file is UTF-16 text, not a SPIR-V binary; PowerShell's `>` does this, so use the compiler's -o".into()
    } else if head.iter().all(is_text) {
        "the file is text, not a SPIR-V binary; name assembly .spvasm, and a source by its language or stage".into()
    } else if bytes.len() < 4 {
        format!("the module is truncated: it has only {} bytes", bytes.len())
    } else {
        let first = u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
        format!("the file is not SPIR-V: it starts with {first:#010x}, not the magic number {:#010x}", super::MAGIC)
    }
}

/// The advice on line endings, if undoing a conversion explains a module that does not parse.
pub(super) fn line_endings(bytes: &[u8]) -> Option<&'static str> {
    let feeds = bytes.iter().filter(|&&byte| byte == b'\n').count();
    let pairs = bytes.windows(2).filter(|pair| pair == b"\r\n").count();
    // LF to CRLF leaves no lone LF. Module ids 10 and 13 make lone ones all but certain otherwise.
    let gained = feeds > 0 && feeds == pairs;
    // CRLF to LF leaves no pair, and shifts everything after the first by a byte.
    let lost = feeds > 0 && pairs == 0 && !chain_is_sound(bytes) && is_mended_by_returns(bytes);
    (gained || lost).then_some(LINE_ENDINGS)
}

/// Where the chain of instruction lengths stops making sense: the start of the last good instruction, and of the
/// bad one. `None` if it is sound as far as the bytes go.
fn first_break(bytes: &[u8]) -> Option<(usize, usize)> {
    let (mut previous, mut at) = (0, HEADER_WORDS * 4);
    while let Some(&[op_low, op_high, low, high]) = bytes.get(at..at + 4) {
        let count = u16::from_le_bytes([low, high]) as usize;
        if count == 0 || crate::grammar::ops().get(u16::from_le_bytes([op_low, op_high])).is_none() {
            return Some((previous, at));
        }
        (previous, at) = (at, at + count * 4);
    }
    None
}

fn chain_is_sound(bytes: &[u8]) -> bool {
    first_break(bytes).is_none()
}

/// Whether putting back a CR before some LF near the first break carries the chain well past it.
fn is_mended_by_returns(bytes: &[u8]) -> bool {
    let Some((_, at)) = first_break(bytes) else { return false };
    let feeds = (0..at.min(bytes.len())).rev().filter(|&place| bytes[place] == b'\n');
    feeds.take(8).any(|place| {
        let mended = [&bytes[..place], b"\r", &bytes[place..]].concat();
        first_break(&mended).is_none_or(|(previous, _)| previous > at + 16)
    })
}
