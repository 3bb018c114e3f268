//! Local variables, access chains, loads and stores.

use spirv::{Op, StorageClass as Class};

use super::{Lowering, MAX_SLOTS};
use crate::interp::code::{Access, Halt, Outcome, Space, Step, Val, slots_at, variable_address};
use crate::interp::number::Num;
use crate::interp::resources::{MAX_DESCRIPTORS, element};
use crate::interp::row_forms::{RowFn, row_fn};
use crate::interp::scalar::{I_ADD, Nums, ScalarFn};
use crate::interp::types::{MatrixLayout, Shape, Type};
use crate::module::{Id, Inst};

/// Adds to the low word of an address, which must not carry.
const OFFSET: ScalarFn = |_, base, offset, _| offset_by(base, offset as i64);

// These take an index, a base, and the array's length (or zero) above its stride.
const INDEX: ScalarFn = |n, index, base, shape| offset_by(base, scaled(n, index, shape)?);
const INDEX_DEVICE: ScalarFn =
    |n, index, base, shape| Some(base.wrapping_add(scaled(n, index, shape)? as u64));
const INDEX_DESCRIPTOR: ScalarFn = |n, index, base, shape| {
    let count = u64::try_from(scaled(n, index, shape)?).ok()?;
    (element(base) + count < MAX_DESCRIPTORS).then(|| base + (count << 32))
};

#[inline(always)]
fn offset_by(base: u64, offset: i64) -> Option<u64> {
    let moved = base.wrapping_add(offset as u64);
    if moved >> 32 == base >> 32 {
        Some(moved)
    } else {
        None
    }
}

/// An index times the stride, unless it is out of bounds.
#[inline(always)]
fn scaled(n: Nums, index: u64, shape: u64) -> Option<i64> {
    let (index, length) = (n.from.signed(index), shape >> 32);
    if length != 0 && index as u64 >= length {
        None
    } else {
        index.checked_mul(shape as u32 as i64)
    }
}

/// A pointer on its way through an access chain.
struct Cursor {
    space: Space,
    pointer: Val,
    /// What constant indices add to `pointer`.
    offset: u64,
    ty: Id,
    layout: MatrixLayout,
}

impl Lowering<'_> {
    /// The space that a pointer points into, and its type.
    pub(super) fn pointer(&self, pointer: Val) -> Outcome<(Space, Type)> {
        let ty = self.ty(pointer.ty)?;
        let Shape::Pointer(class) = ty.shape else {
            return Err(Halt::Invalid);
        };
        let space = self.space(class)?;
        if ty.element == 0 && !space.has_bytes() && !matches!(space, Space::Handles) {
            return Err(Halt::unsupported(
                "untyped pointer to memory without a layout",
            ));
        }
        Ok((space, ty))
    }

    pub(super) fn local_variable(&mut self, inst: &Inst, operands: &[u32]) -> Outcome<Val> {
        let storage = self.allocate(self.ty(inst.ty)?.element)?;
        match operands.get(1) {
            Some(&initializer) => self.copy(storage, self.value(initializer)?)?,
            None => self.emit(Step::Forget {
                to: storage.slot,
                count: storage.count,
            }),
        }
        Ok(self.address_of(storage))
    }

    pub(super) fn address_of(&mut self, val: Val) -> Val {
        self.variables.push(val);
        self.constant(Num::Address, variable_address(val.slot, val.count))
    }

    pub(super) fn access_chain(&mut self, inst: &Inst, operands: &[Id]) -> Outcome<Val> {
        let (untyped, steps_over) = match inst.op {
            Op::AccessChain | Op::InBoundsAccessChain => (false, false),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => (false, true),
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => (true, false),
            _ => (true, true),
        };
        let (base, mut indices) = (
            operands[untyped as usize],
            &operands[untyped as usize + 1..],
        );
        let pointer = self.value(base)?;
        let (space, pointer_type) = self.pointer(pointer)?;
        if space.has_bytes() && self.program.model == spirv::ExecutionModel::Kernel {
            return Err(Halt::unsupported("OpenCL memory layout"));
        }
        let ty = if untyped {
            operands[0]
        } else {
            pointer_type.element
        };
        let mut cursor = Cursor {
            space,
            pointer,
            offset: 0,
            ty,
            layout: self.values[base as usize].layout,
        };
        if steps_over {
            let array = Type {
                shape: Shape::Array,
                element: ty,
                stride: pointer_type.stride,
                ..Type::default()
            };
            self.index(&mut cursor, &array, self.operand(indices, 0)?)?;
            indices = &indices[1..];
        }
        for &index in indices {
            let outer = self.ty(cursor.ty)?;
            self.index(&mut cursor, &outer, self.value(index)?)?;
        }
        self.values[inst.id as usize].layout = cursor.layout;
        if cursor.offset == 0 {
            return Ok(cursor.pointer);
        }
        let offset = self.constant(Num::U64, cursor.offset);
        let args = [cursor.pointer, offset, offset];
        match space {
            Space::Device => self.address(I_ADD, None, args),
            _ => self.address(
                OFFSET,
                Some(row_fn!(OFFSET, Num::Address, Num::Address)),
                args,
            ),
        }
    }

    /// Moves the cursor to a member or element of `outer`.
    fn index(&mut self, cursor: &mut Cursor, outer: &Type, mut index: Val) -> Outcome {
        let (types, mut is_descriptor) = (&self.program.types, false);
        let (function, length, stride) = match outer.shape {
            Shape::Struct => {
                let member = self.known(index).ok_or(Halt::Invalid)?;
                let part = types.part(outer, member.min(u32::MAX as u64) as u32, cursor.layout)?;
                (cursor.ty, cursor.layout) = (part.ty, part.layout);
                if !matches!(cursor.space, Space::Handles) {
                    cursor.offset += if cursor.space.has_bytes() {
                        part.byte
                    } else {
                        part.slot
                    } as u64;
                    return Ok(());
                }
                index = self.constant(Num::U64, 1);
                (INDEX_DESCRIPTOR, 0, part.slot)
            }
            Shape::Array | Shape::Vector | Shape::Matrix | Shape::CooperativeMatrix { .. } => {
                cursor.ty = outer.element;
                let (inner, bytes) = (
                    types.get(outer.element),
                    types.byte_stride(outer, cursor.layout),
                );
                match cursor.space {
                    Space::Handles => (INDEX_DESCRIPTOR, outer.count, inner.slots),
                    Space::Buffers if inner.blocks > 0 && bytes == 0 => {
                        is_descriptor = true;
                        (INDEX_DESCRIPTOR, outer.count, inner.blocks)
                    }
                    Space::Buffers => (INDEX, outer.count, bytes),
                    Space::Device => (INDEX_DEVICE, outer.count, bytes),
                    _ => (INDEX, outer.count, inner.slots),
                }
            }
            _ => return Err(Halt::Invalid),
        };
        let shape = (length as u64) << 32 | stride as u64;
        // A constant index that is in bounds and stays in the low word costs no step.
        let nums = Nums {
            from: index.num,
            to: Num::Address,
        };
        match self
            .known(index)
            .and_then(|index| function(nums, index, 0, shape))
        {
            Some(offset) if offset >> 32 == 0 => cursor.offset += offset,
            _ => {
                let shape = self.constant(Num::U64, shape);
                let is_plain =
                    !matches!(cursor.space, Space::Device | Space::Handles) && !is_descriptor;
                let row_form = (is_plain && index.num.bits() == 32).then_some(row_fn!(
                    INDEX,
                    Num::U32,
                    Num::Address
                ));
                cursor.pointer =
                    self.address(function, row_form, [index, cursor.pointer, shape])?;
            }
        }
        Ok(())
    }

    /// Computes an address, before the run if it can.
    fn address(
        &mut self,
        function: ScalarFn,
        row_form: Option<RowFn>,
        args: [Val; 3],
    ) -> Outcome<Val> {
        if let (Some(a), Some(b), Some(c)) = (
            self.known(args[0]),
            self.known(args[1]),
            self.known(args[2]),
        ) && let Some(address) = function(
            Nums {
                from: args[0].num,
                to: Num::Address,
            },
            a,
            b,
            c,
        ) {
            return Ok(self.constant(Num::Address, address));
        }
        let address = self.map_to(Num::Address, function, &args)?;
        self.quicken_with(row_form);
        address.at(0)
    }

    /// The slots that a pointer is known to point at.
    #[inline]
    fn resolve(&self, space: Space, pointer: Val, value: Val) -> Option<Val> {
        if !matches!(space, Space::Registers) {
            return None;
        }
        Some(Val {
            slot: slots_at(
                self.known(pointer)?,
                value.count,
                self.constants.slots.len(),
            )?,
            ..value
        })
    }

    fn access(&mut self, space: Space, pointer: Id, value: Val) -> Outcome<Access> {
        let (fields, known) = (
            self.program.fields.len() as u32,
            self.values[pointer as usize],
        );
        if space.has_bytes() {
            if value.count > 1 && self.program.model == spirv::ExecutionModel::Kernel {
                return Err(Halt::unsupported("OpenCL memory layout"));
            }
            if value.count > MAX_SLOTS - fields {
                return Err(Halt::Limit("scalars loaded and stored"));
            }
            self.program
                .types
                .fields(value.ty, 0, known.layout, &mut self.program.fields);
        } else if matches!(space, Space::Handles) && value.num != Num::Handle {
            return Err(Halt::unsupported("uniform outside a block"));
        }
        Ok(Access {
            space,
            pointer: known.val.slot,
            value: value.slot,
            count: value.count,
            fields,
        })
    }

    pub(super) fn load(&mut self, ty: Id, pointer_id: Id) -> Outcome<Val> {
        let pointer = self.value(pointer_id)?;
        let (space, result) = (self.pointer(pointer)?.0, self.allocate(ty)?);
        match self.resolve(space, pointer, result) {
            Some(variable) => self.copy(result, variable)?,
            None => {
                let access = self.access(space, pointer_id, result)?;
                self.emit(Step::Load(access));
            }
        }
        Ok(result)
    }

    pub(super) fn store(&mut self, pointer_id: Id, value: Val) -> Outcome {
        let pointer = self.value(pointer_id)?;
        let (space, pointer_type) = self.pointer(pointer)?;
        self.program.may_output |= !matches!(
            pointer_type.shape,
            Shape::Pointer(Class::Function | Class::Private | Class::Workgroup)
        );
        if let Some(variable) = self.resolve(space, pointer, value) {
            return self.copy(variable, value);
        }
        // A struct may be stored as another that has the same members and a different layout.
        let ty = if pointer_type.element == 0 {
            value.ty
        } else {
            pointer_type.element
        };
        if self.ty(ty)?.slots != value.count || matches!(space, Space::Inputs | Space::Handles) {
            return Err(Halt::Invalid);
        }
        let access = self.access(space, pointer_id, Val { ty, ..value })?;
        self.emit(Step::Store(access));
        Ok(())
    }

    pub(super) fn copy_memory(&mut self, target: Id, source: Id) -> Outcome {
        let pointee = |id| Ok(self.pointer(self.value(id)?)?.1.element);
        let value = self.load(
            if pointee(source)? != 0 {
                pointee(source)?
            } else {
                pointee(target)?
            },
            source,
        )?;
        self.store(target, value)
    }

    pub(super) fn extract_dynamic(&mut self, vector: Val, index: Val) -> Outcome<Val> {
        let (base, shape) = (
            self.address_of(vector),
            self.constant(Num::U64, (vector.count as u64) << 32 | 1),
        );
        let (pointer, result) = (
            self.address(INDEX, None, [index, base, shape])?,
            self.fresh(vector.num, 1)?,
        );
        self.emit(Step::Load(Access {
            space: Space::Registers,
            pointer: pointer.slot,
            value: result.slot,
            count: 1,
            fields: 0,
        }));
        Ok(result)
    }
}
