//! Chooses the values of spec constants for a seed.

use crate::interp::{Inputs, Num, SpecConstant, Survey, mix};

/// The largest value to try that is not near the default, since spec constants size arrays and bound loops.
const LARGEST_HINT: u64 = 1024;

/// Ids and values, sorted. Only ids that both modules have get one.
pub(super) fn choose([old, new]: [&Survey; 2], inputs: &Inputs) -> Vec<(u32, u64)> {
    let mut chosen = Vec::new();
    if inputs.base % 8 == 6 && inputs.is_plain() {
        return chosen;
    }
    // Changing many at once rarely leaves them consistent with each other.
    let odds = old.spec_constants.len().div_ceil(2).max(2) as u64;
    for before in old.spec_constants.chunk_by(|a, b| a.spec_id == b.spec_id) {
        let id = before[0].spec_id;
        let first = new.spec_constants.partition_point(|constant| constant.spec_id < id);
        let after = &new.spec_constants[first..new.spec_constants.partition_point(|constant| constant.spec_id <= id)];
        if after.is_empty() {
            continue;
        }
        let key = mix(40, id as u64);
        let (word, redrawn) = inputs.draw(key);
        let usual = usual_value(before);
        if redrawn || (inputs.base % 2 == 1 && (word >> 40).is_multiple_of(odds)) {
            chosen.push((id, other_value(before, usual, key, inputs)));
        } else if after.iter().all(|constant| before.iter().any(|known| known.default == constant.default))
            && before.iter().any(|constant| constant.default != usual)
        {
            chosen.push((id, usual));
        }
    }
    chosen
}

/// The default, except where that is a placeholder: GLSL gives `local_size_x_id` a default of 1, often beside another
/// constant with the same id and the real size.
fn usual_value(constants: &[SpecConstant]) -> u64 {
    let largest = constants.iter().map(|constant| constant.default).max().unwrap_or(0);
    if largest == 1 && constants.iter().any(|constant| constant.dimension == Some(0)) { 32 } else { largest }
}

fn other_value(constants: &[SpecConstant], usual: u64, key: u64, inputs: &Inputs) -> u64 {
    let (num, word) = (constants[0].num, inputs.word(key));
    let is_size = constants.iter().any(|constant| constant.dimension.is_some());
    let value = match word % 4 {
        _ if num == Num::Bool => usual ^ 1,
        _ if num.is_float() => inputs.value(key, num, false),
        0 | 1 if is_size || usual > 3 => (usual / 2).max(1),
        _ if is_size => usual.wrapping_mul(2),
        0 => usual ^ 1,
        1 => 1 + (word >> 8) % 4,
        _ => Some(inputs.hint(word >> 2)).filter(|&hint| hint <= LARGEST_HINT).unwrap_or(usual.wrapping_mul(2)),
    };
    value & num.mask()
}
