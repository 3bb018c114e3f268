//! Cooperative matrices. How a device spreads a matrix over a subgroup is its own affair; here every invocation holds
//! all of it, and the first active one does the loads, stores and products for the others.

use spirv::{CooperativeMatrixLayout, CooperativeMatrixOperands as Operands, Op};

use super::Run;
use super::access::WILD_STORE;
use crate::interp::check::{Spot, Touch};
use crate::interp::code::{Halt, Outcome, Space, Special, Val, slots_at};
use crate::interp::memory::Bytes;
use crate::interp::number::Num;
use crate::interp::types::Shape;

/// Where a matrix lies in memory.
struct Placement {
    address: u64,
    /// The size of the scalars of the shared array, if it lies in one.
    cell_bytes: Option<u32>,
    /// The bytes from one row to the next, and from one column to the next.
    strides: [u64; 2],
    columns: u32,
}

impl Placement {
    fn offset(&self, element: u32) -> u64 {
        let (row, column) = (
            (element / self.columns) as u64,
            (element % self.columns) as u64,
        );
        row.wrapping_mul(self.strides[0])
            .wrapping_add(column.wrapping_mul(self.strides[1]))
    }
}

impl Run<'_> {
    pub(super) fn cooperative_matrix(&mut self, special: &Special) -> Outcome {
        let lane = self.wave.registers.active.trailing_zeros() as usize;
        match special.op {
            Op::CooperativeMatrixLoadKHR => {
                let (matrix, placement) = (
                    special.result,
                    self.placement(special, special.result, 2, lane)?,
                );
                for element in 0..matrix.count {
                    let value = placement.as_ref().and_then(|placement| {
                        self.load_element(placement, element, matrix.num, lane)
                    });
                    self.wave
                        .registers
                        .set_uniform(matrix.slot + element, value);
                }
                Ok(())
            }
            Op::CooperativeMatrixStoreKHR => {
                let (matrix, placement) = (
                    special.arg(2),
                    self.placement(special, special.arg(2), 3, lane)?
                        .ok_or(WILD_STORE)?,
                );
                self.wave.registers.work += 8 * matrix.count as u64;
                self.machine.memory.has_room(matrix.count)?;
                (0..matrix.count)
                    .try_for_each(|element| self.store_element(&placement, element, matrix, lane))
            }
            _ => self.multiply_add(special, lane),
        }
    }

    fn columns(&self, matrix: Val) -> Outcome<u32> {
        match self.program.types.get(matrix.ty).shape {
            Shape::CooperativeMatrix { columns } => Ok(columns),
            _ => Err(Halt::Invalid),
        }
    }

    /// The first two operands are the pointer's space and the pointer. The layout and the stride start at `layout`.
    fn placement(
        &self,
        special: &Special,
        matrix: Val,
        layout: usize,
        lane: usize,
    ) -> Outcome<Option<Placement>> {
        let (types, pointer, columns) =
            (&self.program.types, special.arg(1), self.columns(matrix)?);
        let pointee =
            Some(types.get(types.get(pointer.ty).element)).filter(|pointee| pointee.slots > 0);
        let (unit, count) = pointee.map_or((matrix.num.bytes(), 1), |pointee| {
            (pointee.num.bytes(), pointee.slots)
        });
        let own = |val| self.wave.registers.component(val, 0, lane);
        let (Some(address), Some(stride)) = (own(pointer), own(special.arg(layout + 1))) else {
            return Ok(None);
        };
        let (major, minor) = (
            stride.wrapping_mul(unit as u64 * count as u64),
            matrix.num.bytes() as u64,
        );
        let strides = match own(special.arg(layout))
            .and_then(|layout| CooperativeMatrixLayout::from_u32(layout as u32))
        {
            Some(CooperativeMatrixLayout::RowMajorKHR) => [major, minor],
            Some(CooperativeMatrixLayout::ColumnMajorKHR) => [minor, major],
            _ => return Err(Halt::unsupported("cooperative matrix layout")),
        };
        let cell_bytes = (special.arg(0).slot == Space::Shared as u32).then_some(unit);
        Ok(Some(Placement {
            address,
            cell_bytes,
            strides,
            columns,
        }))
    }

    /// The cell that holds the byte at `offset` in a shared array, and the byte's place in it.
    fn cell(&self, address: u64, cell_bytes: u32, offset: u64) -> Option<(u32, u64)> {
        let index = u32::try_from(offset / cell_bytes as u64).ok()?;
        let first = slots_at(
            address,
            index.checked_add(1)?,
            self.program.shared_cells as usize,
        )?;
        Some((first + index, offset % cell_bytes as u64))
    }

    fn load_element(
        &mut self,
        placement: &Placement,
        element: u32,
        num: Num,
        lane: usize,
    ) -> Option<u64> {
        let offset = placement.offset(element);
        let Some(cell_bytes) = placement.cell_bytes else {
            return self.read_scalar(placement.address.wrapping_add(offset), num, lane);
        };
        let (piece, mut bits) = (cell_bytes.min(num.bytes()), 0);
        let mask = !0 >> (64 - 8 * piece);
        for start in (0..num.bytes()).step_by(piece as usize) {
            let (cell, within) = self.cell(
                placement.address,
                cell_bytes,
                offset.wrapping_add(start as u64),
            )?;
            self.touch(Spot::Cell(cell), Touch::Read, Some(0), lane);
            let bytes = self.machine.memory.read(cell, lane);
            (bytes.undefined >> (8 * within) & mask == 0).then_some(())?;
            bits |= (bytes.bits >> (8 * within) & mask) << (8 * start);
        }
        Some(bits)
    }

    fn store_element(
        &mut self,
        placement: &Placement,
        element: u32,
        matrix: Val,
        lane: usize,
    ) -> Outcome {
        let (offset, value) = (
            placement.offset(element),
            self.wave.registers.component(matrix, element, lane),
        );
        let Some(cell_bytes) = placement.cell_bytes else {
            return self.write_scalar(
                placement.address.wrapping_add(offset),
                matrix.num,
                lane,
                value,
            );
        };
        let piece =
            Num::integer(8 * cell_bytes.min(matrix.num.bytes()), false).ok_or(Halt::Invalid)?;
        for start in (0..matrix.num.bytes()).step_by(piece.bytes() as usize) {
            let (cell, within) = self
                .cell(
                    placement.address,
                    cell_bytes,
                    offset.wrapping_add(start as u64),
                )
                .ok_or(WILD_STORE)?;
            self.touch(Spot::Cell(cell), Touch::Write, value, lane);
            self.machine.memory.write(
                cell,
                lane,
                Bytes::scalar(piece, within, value.map(|bits| bits >> (8 * start))),
            );
        }
        Ok(())
    }

    /// Sums in the widest type, and rounds or saturates once.
    fn multiply_add(&mut self, special: &Special, lane: usize) -> Outcome {
        let ([a, b, c], result) = ([0, 1, 2].map(|index| special.arg(index)), special.result);
        let (depth, columns, flags) = (
            self.columns(a)?,
            self.columns(result)?,
            Operands::from_bits_truncate(special.arg(3).slot),
        );
        let registers = &mut self.wave.registers;
        registers.work += result.count as u64 * depth as u64;
        if registers.work > self.setting.budget {
            return Err(Halt::OutOfSteps);
        }
        let rows = result.count.checked_div(columns).unwrap_or(0) as usize;
        let (depth, columns) = (depth as usize, columns as usize);
        if a.count as usize != rows * depth
            || b.count as usize != depth * columns
            || c.count != result.count
        {
            return Err(Halt::Invalid);
        }
        let scalars = |val: Val| {
            (0..val.count)
                .map(|at| registers.get(val.slot + at, lane))
                .collect::<Vec<_>>()
        };
        let (left, right, mut sums) = (scalars(a), scalars(b), scalars(c));
        let is_row_defined: Vec<bool> = left
            .chunks(depth.max(1))
            .map(|row| !row.contains(&None))
            .collect();
        let is_defined = |column: usize| {
            right
                .iter()
                .skip(column)
                .step_by(columns)
                .all(Option::is_some)
        };
        let is_column_defined: Vec<bool> = (0..columns).map(is_defined).collect();
        // Decodes each operand once, and adds up with `$add`.
        macro_rules! multiply {
            ($decode:expr, $zero:expr, |$sum:ident, $x:ident, $y:ident| $add:expr, $encode:expr) => {{
                let decoded = |bits: &[Option<u64>], val, signed| -> Vec<_> {
                    bits.iter()
                        .map(|bits| $decode(bits.unwrap_or(0), val, signed))
                        .collect()
                };
                let left = &decoded(&left, a, Operands::MATRIX_A_SIGNED_COMPONENTS_KHR)[..];
                let right = &decoded(&right, b, Operands::MATRIX_B_SIGNED_COMPONENTS_KHR)[..];
                for (element, total) in sums.iter_mut().enumerate() {
                    let (row, column) = (element / columns, element % columns);
                    let (mut $sum, mut k) = ($zero, 0);
                    while k < depth {
                        let ($x, $y) = (left[row * depth + k], right[k * columns + column]);
                        ($sum, k) = ($add, k + 1);
                    }
                    let start = total.filter(|_| is_row_defined[row] && is_column_defined[column]);
                    *total = start.map(|bits| {
                        $encode(
                            $sum,
                            $decode(bits, c, Operands::MATRIX_C_SIGNED_COMPONENTS_KHR),
                        )
                    });
                }
            }};
        }
        if result.num.is_float() {
            let float = |bits, val: Val, _| val.num.decode(bits);
            let round = |sum: f64, start: f64| result.num.encode(sum + start);
            multiply!(float, -0.0, |sum, x, y| sum + x * y, round);
        } else {
            let integer = |bits, val: Val, signed| match flags.contains(signed) {
                true => val.num.signed(bits) as i128,
                false => bits as i128,
            };
            let fit = |sum: i128, start| narrow(sum.wrapping_add(start), result.num, flags);
            multiply!(
                integer,
                0i128,
                |sum, x, y| sum.wrapping_add(x.wrapping_mul(y)),
                fit
            );
        }
        for (slot, value) in (result.slot..).zip(sums) {
            registers.set_uniform(slot, value);
        }
        Ok(())
    }
}

fn narrow(sum: i128, num: Num, flags: Operands) -> u64 {
    let low = if flags.contains(Operands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR) {
        -(num.sign_bit() as i128)
    } else {
        0
    };
    let saturates = flags.contains(Operands::SATURATING_ACCUMULATION_KHR);
    (if saturates {
        sum.clamp(low, low + num.mask() as i128)
    } else {
        sum
    }) as u64
        & num.mask()
}
