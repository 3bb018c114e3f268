//! Changes that care nothing for validity, but know enough of the format to get past the first checks.

use super::{BOUND, HEADER_WORDS, instructions};
use crate::random::Rng;

const EDGES: [u32; 10] = [
    0,
    1,
    2,
    64,
    0xffff,
    0x1_0000,
    0x3f_ffff,
    0x7fff_ffff,
    0x8000_0000,
    u32::MAX,
];

/// Makes one change: mostly to an operand, or else to whole instructions, the header or the length.
pub fn damage_module(words: &mut Vec<u32>, rng: &mut Rng) {
    let all = instructions(words);
    if all.is_empty() {
        return words.push(rng.word());
    }
    let inst = rng.pick(&all);
    // One with the same opcode has operands that are likely to fit.
    let alike: Vec<_> = all
        .iter()
        .filter(|other| words[other.start] == words[inst.start])
        .cloned()
        .collect();
    let (twin, other) = (rng.pick(&alike), rng.pick(&all));
    let operand = rng.between(1.min(inst.len() - 1), inst.len() - 1);
    let at = inst.start + operand;
    match rng.below(32) {
        0..8 => words[at] = words[twin.start + operand],
        8..12 => words[at] = rng.below(words[BOUND].max(1) as usize) as u32,
        12..15 => words[at] = words[at].wrapping_add(rng.pick(&[1, 2, u32::MAX])),
        15..17 => words[at] = rng.pick(&EDGES),
        17 => words[at] ^= 1 << rng.below(32),
        18 => words.swap(at, inst.end - 1),
        19..21 => words[inst.start] = words[inst.start] & !0xffff | words[other.start] & 0xffff,
        21..23 => words[inst.start] = words[inst.start].wrapping_add(rng.pick(&[1, 2, u32::MAX])),
        23..25 => drop(words.drain(inst)),
        25 => drop(words.splice(other.start..other.start, words[inst].to_vec())),
        26 | 27 => {
            let (start, end) = (inst.start.min(other.start), inst.end.max(other.end));
            if inst.start == start {
                words[start..end].rotate_left(inst.len())
            } else {
                words[start..end].rotate_right(inst.len())
            }
        }
        28 => {
            words[inst.start] = words[inst.start].wrapping_add(1 << 16);
            words.insert(inst.end, words[at]);
        }
        29 => {
            words[inst.start] -= 1 << 16;
            words.remove(inst.end - 1);
        }
        30 => words[rng.below(HEADER_WORDS)] = rng.pick(&EDGES),
        _ => words.truncate(at),
    }
}

/// Makes one change to a token, a line or the length.
pub fn damage_text(text: &str, rng: &mut Rng) -> String {
    const ODD: [&str; 16] = [
        "",
        "\"",
        "\\",
        "%",
        "=",
        "\t",
        "\r",
        "\0",
        "\u{feff}",
        "é",
        "-1",
        "0x",
        "1e999",
        "4294967295",
        "99999999999999999999999",
        "[[[[",
    ];
    let by_line = rng.percent(25);
    let mut pieces: Vec<_> = text
        .split_inclusive(if by_line {
            &['\n'][..]
        } else {
            &[' ', '\t', '\n', '=']
        })
        .collect();
    if pieces.is_empty() {
        return rng.pick(&ODD).into();
    }
    let (at, other) = (rng.below(pieces.len()), rng.pick(&pieces));
    let replaced = format!(
        "{}{}",
        rng.pick(&ODD),
        pieces[at].chars().next_back().unwrap_or(' ')
    );
    match rng.below(8) {
        0 | 1 => pieces[at] = other,
        2 | 3 => pieces[at] = &replaced,
        4 => pieces.insert(at, other),
        5 => pieces.insert(at, rng.pick(&ODD)),
        6 => pieces[at] = "",
        _ => pieces.truncate(at),
    }
    pieces.concat()
}
