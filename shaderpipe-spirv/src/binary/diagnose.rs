//! Names what a file is, or what happened to it, when it is not readable SPIR-V.

use std::collections::BTreeSet;

use spirv::Op;

use super::{ByteOrder, HEADER_WORDS, MAGIC};
use crate::grammar::ops;

/// How many times over the search for lost bytes may read a file.
const READINGS: usize = 16;

const LINE_ENDINGS: &str = "the module was damaged by a conversion of line endings, as git does to files that it \
    takes for text; add `*.spv binary` to .gitattributes, then regenerate the file and commit it again";

const RE_ENCODED: &str = "the module was re-encoded as UTF-8 text, which replaced each byte above 127; an editor or a \
    script that took it for text does this, so regenerate the file";

/// The advice on whatever took a module for text, if that explains one that does not parse.
pub(super) fn taken_for_text(bytes: &[u8]) -> Option<&'static str> {
    if is_re_encoded(bytes) || is_re_encoded(&swapped(bytes)) {
        Some(RE_ENCODED)
    } else {
        line_endings(bytes)
    }
}

/// The opcode of `OpLabel` is the byte F8, which UTF-8 never has. Whether the bytes are UTF-8 in which such a byte
/// became the replacement character, or Latin-1's letter.
fn is_re_encoded(bytes: &[u8]) -> bool {
    let label = |byte: char| [format!("{byte}\0\x02\0"), format!("\0\x02\0{byte}")];
    let text = str::from_utf8(bytes).unwrap_or_default();
    let labels = ['\u{FFFD}', '\u{F8}'].map(label);
    labels
        .as_flattened()
        .iter()
        .any(|label| text.contains(label))
}

/// Why `bytes` are not a whole number of SPIR-V words. `order` is given if the magic number is right.
pub(super) fn unreadable(bytes: &[u8], order: Option<ByteOrder>) -> String {
    let head = &bytes[..bytes.len().min(512)];
    let is_text = |byte: &u8| *byte >= 0x20 || byte.is_ascii_whitespace();
    if bytes.is_empty() {
        "the file is empty".into()
    } else if is_re_encoded(bytes) {
        RE_ENCODED.into()
    } else if order.is_some() {
        let truncated = || {
            format!(
                "the module is truncated: {} bytes is not a whole number of words",
                bytes.len()
            )
        };
        let (whole, rest) = bytes.split_at(bytes.len() / 4 * 4);
        if matches!(rest, b"\n" | b"\r\n")
            && instructions(whole).last() == Some((Op::FunctionEnd as u16, &[]))
        {
            return "a line break follows the module; an editor or a shell added it, so regenerate the file".into();
        }
        line_endings(bytes).map_or_else(truncated, String::from)
    } else if head
        .strip_prefix(b"\xEF\xBB\xBF")
        .unwrap_or(head)
        .starts_with(b"version https://git-lfs")
    {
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
        format!(
            "the file is not SPIR-V: it starts with {first:#010x}, not the magic number {MAGIC:#010x}"
        )
    }
}

/// The advice on line endings, if a conversion of them explains a module that does not parse.
fn line_endings(bytes: &[u8]) -> Option<&'static str> {
    let swapped = swapped(bytes);
    let forms = [bytes, &swapped];
    let forms = &forms[..if bytes.len().is_multiple_of(4) { 2 } else { 1 }];
    let is_converted = |form: &&[u8]| match lengths_add_up(form) {
        true => {
            // In big-endian words the padding comes before a string's last letters.
            !form.starts_with(&MAGIC.to_be_bytes()) && has_overrun_text(form)
                // A multiple of four gained bytes can fall back into step by chance.
                || without_gained_returns(form).is_some_and(|undone| lengths_add_up(&undone))
        }
        false => gained_returns(form) || lost_returns(form),
    };
    forms.iter().any(is_converted).then_some(LINE_ENDINGS)
}

/// The caller may have put a big-endian file's words in our order, which tears characters and line endings apart.
fn swapped(bytes: &[u8]) -> Vec<u8> {
    bytes
        .chunks(4)
        .flat_map(|word| word.iter().rev())
        .copied()
        .collect()
}

/// The opcode and the length in bytes of an instruction at byte `at`.
fn instruction_at(bytes: &[u8], at: usize) -> Option<(u16, usize)> {
    let word = *bytes.get(at..)?.first_chunk()?;
    let is_big = bytes.starts_with(&MAGIC.to_be_bytes());
    let word = if is_big {
        u32::from_be_bytes(word)
    } else {
        u32::from_le_bytes(word)
    };
    Some((word as u16, 4 * (word >> 16) as usize)).filter(|&(_, length)| length > 0)
}

/// The opcode and the operands' bytes of each instruction, as far as the lengths lead.
fn instructions(bytes: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    let mut at = HEADER_WORDS * 4;
    std::iter::from_fn(move || {
        let (opcode, length) = instruction_at(bytes, at)?;
        at += length;
        Some((opcode, bytes.get(at + 4 - length..at)?))
    })
}

/// Whether whole instructions fill the file. Garbage can jump to the end by chance, so the last has to be known.
fn lengths_add_up(bytes: &[u8]) -> bool {
    let (end, last) = instructions(bytes).fold((HEADER_WORDS * 4, 0), |(end, _), (op, rest)| {
        (end + 4 + rest.len(), op)
    });
    end == bytes.len() && ops().get(last).is_some()
}

/// Embedded source that loses just as many bytes as the next instructions have swallows them, and leaves the lengths
/// adding up. Whether some text of several lines has more than padding after its end.
fn has_overrun_text(bytes: &[u8]) -> bool {
    instructions(bytes).any(|(opcode, operands)| {
        let text = match Op::from_u32(opcode.into()) {
            Some(Op::SourceContinued) => Some(operands),
            Some(Op::String) => operands.get(4..),
            Some(Op::Source) => operands.get(12..),
            _ => None,
        };
        let mut pieces = text.unwrap_or_default().split(|&byte| byte == 0);
        pieces.next().is_some_and(|text| text.contains(&b'\n'))
            && pieces.any(|rest| !rest.is_empty())
    })
}

/// Undoes a conversion of LF to CRLF, if there can have been one: it leaves no lone LF.
fn without_gained_returns(bytes: &[u8]) -> Option<Vec<u8>> {
    if bytes
        .windows(2)
        .any(|pair| pair[1] == b'\n' && pair[0] != b'\r')
    {
        return None;
    }
    let kept = (0..bytes.len()).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
    Some(kept.map(|at| bytes[at]).collect()).filter(|undone: &Vec<u8>| undone.len() < bytes.len())
}

/// Undoing the conversion also takes the CRs that the module had to begin with.
fn gained_returns(bytes: &[u8]) -> bool {
    without_gained_returns(bytes).is_some_and(|undone| lost_returns(&undone))
}

/// CRLF to LF shortens an instruction by at most a byte for each LF in it. Whether such shortened instructions lead
/// from the header to an `OpFunctionEnd` that ends the file.
fn lost_returns(bytes: &[u8]) -> bool {
    // An LF in the header's id bound may have had its CR too.
    let mut starts = BTreeSet::from([
        HEADER_WORDS * 4 - usize::from(bytes.get(12) == Some(&b'\n')),
        HEADER_WORDS * 4,
    ]);
    let mut budget = bytes.len().saturating_mul(READINGS).max(1 << 24);
    while let Some(at) = starts.pop_first() {
        // Out of step, the zeros in small numbers read as a long `OpNop`.
        let is_likely = |&(opcode, length): &(u16, usize)| {
            ops().get(opcode).is_some() && (opcode != 0 || length == 4)
        };
        let known = instruction_at(bytes, at).filter(is_likely);
        let Some((opcode, length)) = known else {
            continue;
        };
        if (opcode, length, at + 4) == (Op::FunctionEnd as u16, 4, bytes.len()) {
            return true;
        }
        let operands = &bytes[at + 4..bytes.len().min(at + length)];
        let Some(left) = budget.checked_sub(operands.len()) else {
            return false;
        };
        budget = left;
        let feeds = operands.iter().filter(|&&byte| byte == b'\n').count();
        starts.extend(at + length - feeds..=at + length);
    }
    false
}
