//! Chooses the values of spec constants for a seed.
//!
//! Spec constants depend on each other, as tile sizes do, and changing many at once rarely leaves them consistent. So
//! most even seeds keep the usual values, odd seeds make one change each, in turn, and a variation may add one more.
//! For constants that do not depend on each other, one of the few seeds that a build runs changes them all.

use crate::interp::{Inputs, Num, SpecConstant, Survey};

/// The largest integer to try that is not near the default, since spec constants size arrays and bound loops.
const LARGEST_HINT: u64 = 1024;
/// The smallest and largest workgroup to put in the place of a placeholder.
const WORKGROUP_SIZES: (u64, u64) = (32, 256);

/// Values for the spec constants that both modules have, as ids with bits.
pub(crate) struct Specializations {
    /// What takes the place of placeholders. Sorted.
    usual: Vec<(u32, u64)>,
    /// Each constant's likeliest other value, then each one's second likeliest, and so on.
    changes: Vec<(u32, u64)>,
    /// How many of `changes` are a constant's first.
    constants: usize,
}

impl Specializations {
    pub fn new([old, new]: [&Survey; 2]) -> Self {
        let (mut usuals, mut ranked) = (Vec::new(), Vec::new());
        let largest_tile = largest_tile(old);
        for before in old.spec_constants.chunk_by(|a, b| a.spec_id == b.spec_id) {
            let id = before[0].spec_id;
            let first = new
                .spec_constants
                .partition_point(|constant| constant.spec_id < id);
            let end = new
                .spec_constants
                .partition_point(|constant| constant.spec_id <= id);
            let after = &new.spec_constants[first..end];
            if after.is_empty() {
                continue;
            }
            let usual = usual_value(before, largest_tile);
            // A changed default must show.
            let keeps_default = after
                .iter()
                .all(|new| before.iter().any(|old| old.default == new.default));
            if keeps_default && before.iter().any(|constant| constant.default != usual) {
                usuals.push((id, usual));
            }
            let compared = before
                .iter()
                .chain(after)
                .flat_map(|constant| &constant.compared_with);
            // Those that choose between blocks go first, and the workgroup's size, which costs the most, last.
            let order = (
                is_size(before),
                before[0].num != Num::Bool && compared.clone().next().is_none(),
            );
            let others = other_values(before, usual, compared.copied());
            ranked.extend(
                others
                    .into_iter()
                    .enumerate()
                    .map(|(rank, value)| (rank, order, id, value)),
            );
        }
        ranked.sort_unstable();
        let constants = ranked.partition_point(|change| change.0 == 0);
        Self {
            usual: usuals,
            constants,
            changes: ranked
                .into_iter()
                .map(|(.., id, value)| (id, value))
                .collect(),
        }
    }

    /// What takes the place of defaults that are placeholders, sorted by id.
    pub fn usual(&self) -> &[(u32, u64)] {
        &self.usual
    }

    /// Keeps to the usual values.
    pub fn without_changes(self) -> Self {
        Self {
            changes: Vec::new(),
            constants: 0,
            ..self
        }
    }

    /// How many different changes there are.
    pub fn changes(&self) -> u64 {
        self.changes.len() as u64
    }

    /// The values that a seed gives, sorted by id. The other constants keep their defaults.
    pub fn choose(&self, inputs: &Inputs) -> Vec<(u32, u64)> {
        let (mut chosen, turns) = match inputs.base {
            base if base % 16 == 2 => (self.usual.clone(), 0..self.constants as u64),
            // Exactly the defaults, placeholders included.
            base if base % 16 == 6 => (Vec::new(), 0..0),
            base if base % 2 == 1 && base > 3 => (self.usual.clone(), base / 2 - 2..base / 2 - 1),
            _ => (self.usual.clone(), 0..0),
        };
        for turn in turns
            .chain(inputs.spec_changes())
            .filter_map(|turn| turn.checked_rem(self.changes()))
        {
            let change = self.changes[turn as usize];
            match chosen.binary_search_by_key(&change.0, |known| known.0) {
                Ok(at) => chosen[at] = change,
                Err(at) => chosen.insert(at, change),
            }
        }
        chosen
    }
}

fn is_size(constants: &[SpecConstant]) -> bool {
    constants
        .iter()
        .any(|constant| constant.dimension.is_some())
}

fn largest_tile(module: &Survey) -> u64 {
    let sizes = module
        .spec_constants
        .iter()
        .map(|constant| constant.default);
    sizes
        .filter(|size| size.is_power_of_two() && *size <= WORKGROUP_SIZES.1)
        .fold(WORKGROUP_SIZES.0, u64::max)
}

/// The default, except where that is a placeholder. GLSL gives `local_size_x_id` a default of 1, often beside another
/// constant with the same id and the real size. Otherwise a workgroup tends to be as large as the largest tile.
fn usual_value(constants: &[SpecConstant], largest_tile: u64) -> u64 {
    let largest = constants
        .iter()
        .map(|constant| constant.default)
        .max()
        .unwrap_or(0);
    if largest == 1
        && constants
            .iter()
            .any(|constant| constant.dimension == Some(0))
    {
        largest_tile
    } else {
        largest
    }
}

/// The values to try besides `usual`, the likeliest to matter first.
fn other_values(
    constants: &[SpecConstant],
    usual: u64,
    compared: impl Iterator<Item = u64>,
) -> Vec<u64> {
    let (num, is_size) = (constants[0].num, is_size(constants));
    let mut compared: Vec<u64> = compared
        .filter(|&value| num.is_float() || value <= LARGEST_HINT)
        .collect();
    compared.sort_unstable();
    compared.dedup();
    let candidates = match num {
        Num::Bool => vec![usual ^ 1],
        _ if num.is_float() => {
            let x = num.decode(usual);
            [
                &[num.encode(2.0 * x + 0.375)][..],
                &compared,
                &[num.encode(-x - 0.25), 0],
            ]
            .concat()
        }
        _ if is_size => vec![
            usual.wrapping_mul(2),
            (usual / 2).max(1),
            (usual / 8).max(1),
        ],
        _ => {
            let above = compared.last().map_or(usual, |last| last + 1);
            // Zero is often tested for and seldom allowed, as a size or a step.
            compared.sort_by_key(|&value| value == 0);
            let (zero, doubled) = (
                compared.pop_if(|last| *last == 0),
                usual.wrapping_mul(2).max(1),
            );
            [
                &compared[..],
                &[
                    doubled,
                    usual / 2,
                    zero.unwrap_or(usual),
                    usual.wrapping_add(1),
                    above,
                ],
            ]
            .concat()
        }
    };
    let mut seen = std::collections::HashSet::from([usual]);
    candidates
        .into_iter()
        .map(|value| value & num.mask())
        .filter(|&value| seen.insert(value))
        .collect()
}
