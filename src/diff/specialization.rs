//! Chooses the values of spec constants for a seed.
//!
//! Spec constants depend on each other, as tile sizes do, and changing many at once rarely leaves them consistent. So
//! even seeds keep the usual values, and odd seeds change one constant each, in turn.

use crate::interp::{Inputs, Num, SpecConstant, Survey, mix};

/// The largest value to try that is not near the default, since spec constants size arrays and bound loops.
const LARGEST_HINT: u64 = 1024;
/// The smallest and largest workgroup to put in the place of a placeholder.
const WORKGROUP_SIZES: (u64, u64) = (32, 256);

/// Ids and values, sorted. Only ids that both modules have get one.
pub(super) fn choose([old, new]: [&Survey; 2], inputs: &Inputs) -> Vec<(u32, u64)> {
    let mut chosen = Vec::new();
    // Exactly the defaults, placeholders included.
    if inputs.base % 16 == 14 && inputs.is_plain() {
        return chosen;
    }
    let by_id = || old.spec_constants.chunk_by(|a, b| a.spec_id == b.spec_id);
    let (turn, count) = (inputs.base / 2, by_id().count() as u64);
    for (index, before) in (0..).zip(by_id()) {
        let id = before[0].spec_id;
        let first = new.spec_constants.partition_point(|constant| constant.spec_id < id);
        let after = &new.spec_constants[first..new.spec_constants.partition_point(|constant| constant.spec_id <= id)];
        if after.is_empty() {
            continue;
        }
        let (word, redrawn) = inputs.draw(mix(40, id as u64));
        let usual = usual_value(before, old);
        // A variation changes about two constants at most.
        if redrawn && (word >> 40) % count < 4 {
            chosen.push((id, other_value(before, usual, word % 4, word, inputs)));
        } else if inputs.base % 2 == 1 && turn % count == index {
            chosen.push((id, other_value(before, usual, turn / count % 4, word, inputs)));
        } else if after.iter().all(|constant| before.iter().any(|known| known.default == constant.default))
            && before.iter().any(|constant| constant.default != usual)
        {
            chosen.push((id, usual));
        }
    }
    chosen
}

/// The default, except where that is a placeholder. GLSL gives `local_size_x_id` a default of 1, often beside another
/// constant with the same id and the real size. Otherwise a workgroup tends to be as large as the largest tile.
fn usual_value(constants: &[SpecConstant], module: &Survey) -> u64 {
    let largest = constants.iter().map(|constant| constant.default).max().unwrap_or(0);
    if largest != 1 || constants.iter().all(|constant| constant.dimension != Some(0)) {
        return largest;
    }
    let sizes = module.spec_constants.iter().map(|constant| constant.default);
    sizes.filter(|size| size.is_power_of_two() && *size <= WORKGROUP_SIZES.1).fold(WORKGROUP_SIZES.0, u64::max)
}

/// One of four kinds of change.
fn other_value(constants: &[SpecConstant], usual: u64, kind: u64, word: u64, inputs: &Inputs) -> u64 {
    let (num, is_size) = (constants[0].num, constants.iter().any(|constant| constant.dimension.is_some()));
    let doubled = usual.wrapping_mul(2).max(1);
    let value = match kind {
        _ if num == Num::Bool => usual ^ 1,
        _ if num.is_float() => inputs.value(word, num, false),
        0 => doubled,
        _ if is_size => (usual >> kind).max(1),
        1 if usual > 0 => usual / 2,
        _ => Some(inputs.hint(word >> 2)).filter(|&hint| hint <= LARGEST_HINT).unwrap_or(doubled),
    };
    value & num.mask()
}
