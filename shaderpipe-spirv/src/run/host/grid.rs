//! Which invocations a run has, and what users call them.

use crate::error::Result;
use crate::run::bad_input;

/// A screen is drawn in square tiles, each a wave of quads.
const TILE_SIDE: u32 = 8;
pub(super) const TILE_PIXELS: u32 = TILE_SIDE * TILE_SIDE;

#[derive(Clone, Copy)]
pub(in crate::run) enum Grid {
    Workgroups([u32; 3]),
    Screen([u32; 2]),
    Single,
}

/// Counts along x, then y, then z.
fn unflatten(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [
        index % width,
        index / width % height,
        index / width / height,
    ]
}

fn flatten([x, y, z]: [u32; 3], [width, height, _]: [u32; 3]) -> u32 {
    (z * height + y) * width + x
}

/// `5`, `(5, 2)` or `(5, 2, 1)`, with as many axes as `extent` has.
fn shown([x, y, z]: [u32; 3], extent: [bool; 3]) -> String {
    match extent {
        [_, false, false] => x.to_string(),
        [_, _, false] => format!("({x}, {y})"),
        _ => format!("({x}, {y}, {z})"),
    }
}

impl Grid {
    /// Its workgroups or tiles along each axis.
    fn groups(self) -> [u32; 3] {
        match self {
            Self::Workgroups(counts) => counts,
            Self::Screen([width, height]) => {
                [width.div_ceil(TILE_SIDE), height.div_ceil(TILE_SIDE), 1]
            }
            Self::Single => [1; 3],
        }
    }

    pub fn count(self) -> u64 {
        self.groups()
            .iter()
            .fold(1, |count: u64, &side| count.saturating_mul(side.into()))
    }

    pub fn position(self, group: u32) -> [u32; 3] {
        unflatten(group, self.groups())
    }

    pub fn pixel(self, tile: u32, invocation: u32) -> [u32; 2] {
        let ([x, y, _], quad) = (self.position(tile), invocation / 4);
        let (column, row) = (quad % (TILE_SIDE / 2), quad / (TILE_SIDE / 2));
        [
            x * TILE_SIDE + 2 * column + (invocation & 1),
            y * TILE_SIDE + 2 * row + (invocation >> 1 & 1),
        ]
    }

    /// A global invocation id, or a pixel.
    pub fn id(self, group: u32, invocation: u32, local_size: [u32; 3]) -> [u32; 3] {
        match self {
            Self::Workgroups(_) => {
                let (group, local) = (self.position(group), unflatten(invocation, local_size));
                [0, 1, 2].map(|axis| {
                    group[axis]
                        .wrapping_mul(local_size[axis])
                        .wrapping_add(local[axis])
                })
            }
            Self::Screen(_) => {
                let [x, y] = self.pixel(group, invocation);
                [x, y, 0]
            }
            Self::Single => [invocation, 0, 0],
        }
    }

    /// The workgroup and the invocation that have an id.
    pub fn find(self, id: [u32; 3], local_size: [u32; 3]) -> Result<(u32, u32)> {
        let (size, extent) = match self {
            Self::Screen([width, height]) => ([TILE_SIDE, TILE_SIDE, 1], [width, height, 1]),
            _ => (
                local_size,
                [0, 1, 2].map(|axis| self.groups()[axis].saturating_mul(local_size[axis])),
            ),
        };
        if (0..3).any(|axis| id[axis] >= extent[axis]) {
            let ([x, y, z], [width, height, depth]) = (id, extent);
            return Err(bad_input(format!(
                "cannot trace ({x}, {y}, {z}): the run has {width}x{height}x{depth} invocations"
            )));
        }
        let group = flatten([0, 1, 2].map(|axis| id[axis] / size[axis]), self.groups());
        let mut invocations = 0..size.iter().product();
        let invocation = invocations.find(|&it| self.id(group, it, local_size) == id);
        Ok((group, invocation.unwrap_or(0)))
    }

    pub fn who(self, group: u32, invocation: Option<u32>, local_size: [u32; 3]) -> String {
        let (groups, id) = (
            self.groups(),
            self.id(group, invocation.unwrap_or(0), local_size),
        );
        match (self, invocation) {
            (Self::Screen(_), Some(_)) => format!("pixel ({}, {})", id[0], id[1]),
            (Self::Screen(_), None) => format!("a pixel near ({}, {})", id[0], id[1]),
            (_, None) => format!(
                "workgroup {}",
                shown(self.position(group), groups.map(|count| count > 1))
            ),
            _ => format!(
                "invocation {}",
                shown(
                    id,
                    [0, 1, 2].map(|axis| groups[axis] > 1 || local_size[axis] > 1)
                )
            ),
        }
    }
}
