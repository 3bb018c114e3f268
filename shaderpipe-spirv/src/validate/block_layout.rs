//! Vulkan's rules for offsets and strides in buffers.

use spirv::{Decoration as Dec, Op, StorageClass as Class};

use super::annotations::{Decorated, mark};
use super::checker::Checker;
use super::fault::{Check, Fault};
use super::types::{Type, holds, kind};
use crate::module::{Id, Inst};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rules {
    Scalar,
    /// Also known as std430.
    Storage,
    /// Also known as std140: arrays, matrices and structs are aligned to 16 bytes.
    Uniform,
}

#[derive(Clone, Copy, Default)]
struct Extent {
    size: u64,
    align: u64,
}

/// What is known of a struct under one set of rules.
#[derive(Clone, Copy, Default)]
struct Checked {
    extent: Extent,
    /// The starts that were found to be sound.
    starts: Starts,
}

/// spirv-val takes this for an offset that is not known yet, and lets it pass.
const UNKNOWN_OFFSET: u32 = u32::MAX;

/// Where a value may start within a row of 16 bytes, one bit for each byte.
type Starts = u16;

#[derive(Default)]
pub(super) struct Layouts {
    /// By type and rules. It grows as far as the last struct checked.
    structs: Vec<[Checked; 3]>,
    /// The offsets and numbers of the members still to be checked, of each struct that is being checked.
    members: Vec<(u32, u32)>,
}

impl Layouts {
    pub fn clear(&mut self) {
        self.structs.clear();
        self.members.clear();
    }
}

impl Checker<'_> {
    /// A variable in `class` holds a value of the type at `place`.
    pub(super) fn laid_out_for(&mut self, class: Class, place: u32) -> Check {
        let data = &self.types[place as usize];
        let element = self.unarrayed(data);
        match class {
            Class::Uniform | Class::StorageBuffer | Class::PushConstant => {}
            Class::Workgroup if self.marks(data.id) & mark::BLOCK != 0 => {}
            Class::Function | Class::Private if self.version <= 4 => return Ok(()),
            Class::Function | Class::Private | Class::Workgroup | Class::UniformConstant => {
                vulkan!(
                    self,
                    !data.holds(holds::LAYOUT),
                    "a type in {class:?} cannot have offsets, strides or Block"
                );
                return Ok(());
            }
            _ => return Ok(()),
        }
        self.laid_out(element.place, self.rules_for(class, element))
    }

    /// The rules for a value of the type `data` in `class`.
    fn rules_for(&self, class: Class, data: &Type) -> Rules {
        let options = self.options;
        match class {
            Class::Workgroup if options.workgroup_scalar_block_layout => Rules::Scalar,
            Class::Workgroup => Rules::Storage,
            _ if options.allows_scalar_layout() => Rules::Scalar,
            Class::Uniform
                if !options.uniform_buffer_standard_layout
                    && self.marks(data.id) & mark::BUFFER_BLOCK == 0 =>
            {
                Rules::Uniform
            }
            _ => Rules::Storage,
        }
    }

    /// If `inst` takes an untyped pointer to point to some type, that type has a layout.
    pub(super) fn laid_out_as_used(&mut self, inst: &Inst, ops: &[u32]) -> Check {
        let (pointer, data) = match inst.op {
            _ if self.vulkan.is_none() => return Ok(()),
            Op::UntypedAccessChainKHR
            | Op::UntypedInBoundsAccessChainKHR
            | Op::UntypedPtrAccessChainKHR
            | Op::UntypedInBoundsPtrAccessChainKHR
            | Op::UntypedArrayLengthKHR => (self.of(ops[1]), self.ty(ops[0])?),
            Op::Load if self.of(ops[0]).is(kind::UNTYPED_POINTER) => {
                (self.of(ops[0]), self.ty(inst.ty)?)
            }
            Op::Store if self.of(ops[0]).is(kind::UNTYPED_POINTER) => {
                (self.of(ops[0]), self.of(ops[1]))
            }
            Op::BufferPointerEXT => (self.ty(inst.ty)?, self.element(self.ty(inst.ty)?)),
            _ => return Ok(()),
        };
        let is_blocks =
            data.is(kind::ARRAYS) && self.marks(self.element(data).id) & mark::ANY_BLOCK != 0;
        let data = if is_blocks { self.element(data) } else { data };
        match pointer.class() {
            Some(class) => self.laid_out(data.place, self.rules_for(class, data)),
            None => Ok(()),
        }
    }

    pub(super) fn laid_out_behind_address(&mut self, place: u32) -> Check {
        let rules = self.rules_for(Class::PhysicalStorageBuffer, &self.types[place as usize]);
        if self.vulkan.is_some() {
            self.laid_out(place, rules)
        } else {
            Ok(())
        }
    }

    /// The type of an abort's message, which the host reads.
    pub(super) fn laid_out_as_message(&mut self, ty: Id) -> Check {
        match self.vulkan {
            Some(_) => self.laid_out(self.info.ty(ty).place, Rules::Scalar),
            None => Ok(()),
        }
    }

    fn laid_out(&mut self, place: u32, rules: Rules) -> Check {
        if self.options.skip_block_layout {
            return Ok(());
        }
        let Err(Fault { message, .. }) = self
            .extent(place, rules, 1, self.decorated(0))
            .map_err(|fault| *fault)
        else {
            return Ok(());
        };
        self.layouts.members.clear();
        let (name, remedy) = match rules {
            Rules::Scalar => ("scalar", ""),
            Rules::Storage => ("storage buffer", "; scalar block layout may allow it"),
            Rules::Uniform => ("uniform buffer", "; scalar block layout may allow it"),
        };
        self.vulkan_fault(format_args!("{message} ({name} layout{remedy})"))
    }

    fn is_relaxed(&self) -> bool {
        self.vulkan > Some(0) || self.options.relax_block_layout
    }

    /// Checks a type that may start at each of `starts`, inside the struct member `member`.
    #[inline(always)]
    fn extent(
        &mut self,
        place: u32,
        rules: Rules,
        starts: Starts,
        member: &Decorated,
    ) -> Check<Extent> {
        let ty = &self.types[place as usize];
        let scalar = (ty.bits as u64 / 8).max(1);
        if ty.is(kind::SCALAR | kind::VECTOR) {
            return Ok(vector(scalar, ty.lanes, rules));
        }
        match ty.kind {
            kind::STRUCT => self.struct_extent(place, rules, starts),
            kind::ARRAY | kind::RUNTIME_ARRAY => self.array_extent(place, rules, starts, member),
            kind::MATRIX => self.matrix_extent(ty, rules, member),
            kind::TYPED_POINTER | kind::UNTYPED_POINTER => Ok(Extent { size: 8, align: 8 }),
            _ => {
                let (size, align) = self.descriptor_layout(ty).unwrap_or((0, 1));
                Ok(Extent {
                    size: size.into(),
                    align: align.max(1).into(),
                })
            }
        }
    }

    /// The size and alignment of a descriptor, if the options say what the driver decides.
    fn descriptor_layout(&self, ty: &Type) -> Option<(u32, u32)> {
        match ty.op {
            Op::TypeBufferEXT | Op::TypeAccelerationStructureKHR => {
                self.options.buffer_descriptor_layout
            }
            Op::TypeImage | Op::TypeSampledImage => self.options.image_descriptor_layout,
            Op::TypeSampler => self.options.sampler_descriptor_layout,
            Op::TypeTensorARM => self.options.tensor_descriptor_layout,
            _ => None,
        }
    }

    /// The number of bytes that the operand of `OffsetIdEXT` or `ArrayStrideIdEXT` stands for, if it is known.
    fn bytes_by_id(&self, decorated: &Decorated, decoration: Dec) -> Option<u32> {
        let id = self.info.value_in(decorated, decoration)?;
        match self.op_of(id) {
            Op::ConstantSizeOfEXT => Some(
                self.descriptor_layout(self.info.ty(self.operands_of(id)[0]))?
                    .0,
            ),
            _ => self.info.constant(id).map(|bytes| bytes as u32),
        }
    }

    fn matrix_extent(&self, matrix: &Type, rules: Rules, member: &Decorated) -> Check<Extent> {
        let by_rows = member.marks & mark::ROW_MAJOR != 0;
        let (lanes, count) = if by_rows {
            (matrix.count, matrix.lanes)
        } else {
            (matrix.lanes, matrix.count)
        };
        let line = vector((matrix.bits as u64 / 8).max(1), lanes, rules);
        let (stride, align) = (member.stride as u64, widened(line.align, rules));
        if stride != 0 {
            ensure!(
                self,
                stride.is_multiple_of(align),
                "the MatrixStride {stride} is not a multiple of {align}"
            );
            ensure!(
                self,
                stride >= line.size,
                "the MatrixStride {stride} is less than the {} bytes it spans",
                line.size
            );
        }
        let size = if by_rows {
            stride * count.saturating_sub(1) as u64 + line.size
        } else {
            stride * count as u64
        };
        Ok(Extent { size, align })
    }

    fn array_extent(
        &mut self,
        place: u32,
        rules: Rules,
        starts: Starts,
        member: &Decorated,
    ) -> Check<Extent> {
        let Type {
            id, element, count, ..
        } = self.types[place as usize];
        let (marks, stride) = (self.marks(id), self.decorated(id).stride);
        ensure!(
            self,
            marks & mark::ANY_ARRAY_STRIDE != 0,
            "the array %{id} needs an ArrayStride"
        );
        let stride = match marks & mark::ARRAY_STRIDE {
            0 => match self.bytes_by_id(self.decorated(id), Dec::ArrayStrideIdEXT) {
                Some(stride) => stride,
                None => return Ok(Extent { size: 0, align: 1 }),
            },
            _ => stride,
        };
        let element_starts = (0..count.clamp(1, 16)).fold(0, |all, index| {
            all | starts.rotate_left(index * (stride % 16))
        });
        let inner = self.extent(element, rules, element_starts, member)?;
        let (stride, align) = (stride as u64, widened(inner.align, rules));
        ensure!(
            self,
            stride != 0 && stride.is_multiple_of(align),
            "the ArrayStride of %{id} is not a multiple of {align}"
        );
        ensure!(
            self,
            stride >= inner.size,
            "the ArrayStride of %{id} is less than an element's {} bytes",
            inner.size
        );
        let size = if count == 0 {
            0
        } else {
            (stride * (count as u64 - 1)).saturating_add(inner.size)
        };
        Ok(Extent { size, align })
    }

    fn struct_extent(&mut self, place: u32, rules: Rules, starts: Starts) -> Check<Extent> {
        let (structure, starts) = (
            self.types[place as usize],
            if rules == Rules::Scalar { 1 } else { starts },
        );
        if self.layouts.structs.len() <= place as usize {
            self.layouts
                .structs
                .resize(place as usize + 1, Default::default());
        }
        let known = self.layouts.structs[place as usize][rules as usize];
        if starts & !known.starts == 0 {
            return Ok(known.extent);
        }
        let (id, own, first) = (
            structure.id,
            self.decorated(structure.id),
            self.layouts.members.len(),
        );
        for index in 0..structure.count {
            let member = self.info.member_decorated(own, index as usize);
            ensure!(
                self,
                member.marks & (mark::OFFSET | mark::OFFSET_ID) != 0,
                "member {index} of %{id} needs an Offset"
            );
            let offset = match member.marks & mark::OFFSET {
                0 => self
                    .bytes_by_id(member, Dec::OffsetIdEXT)
                    .unwrap_or(UNKNOWN_OFFSET),
                _ => member.offset,
            };
            if offset != UNKNOWN_OFFSET {
                self.layouts.members.push((offset, index));
            }
        }
        if !self.layouts.members[first..].is_sorted() {
            self.layouts.members[first..].sort_unstable();
        }
        let (mut whole, mut free, end) =
            (Extent { size: 0, align: 1 }, 0, self.layouts.members.len());
        for at in first..end {
            let (offset, index) = self.layouts.members[at];
            let (member, ty) = (
                self.info.member_decorated(own, index as usize),
                self.member(&structure, index as usize),
            );
            if ty.holds(holds::MATRIX) && !self.info.innermost(ty).is(kind::STRUCT) {
                let complete = member.marks & mark::MAJORNESS != 0 && member.stride != 0;
                ensure!(
                    self,
                    complete,
                    "member {index} of %{id} needs a MatrixStride, and RowMajor or ColMajor"
                );
            }
            let is_last = at + 1 == end;
            ensure!(
                self,
                is_last || !ty.is(kind::RUNTIME_ARRAY),
                "the runtime array in %{id} must have the last Offset"
            );
            let own_starts = starts.rotate_left(offset % 16);
            let Extent { size, mut align } = self.extent(ty.place, rules, own_starts, member)?;
            if ty.is(kind::VECTOR) && rules != Rules::Scalar && self.is_relaxed() {
                align = (ty.bits as u64 / 8).max(1);
                let straddles = own_starts as u32 >> (17 - size.clamp(1, 16)) != 0;
                ensure!(
                    self,
                    !straddles,
                    "member {index} of %{id} straddles a row of 16 bytes, at offset {offset}"
                );
            }
            let offset = offset as u64;
            ensure!(
                self,
                offset.is_multiple_of(align),
                "member {index} of %{id} is at {offset}, not aligned to {align}"
            );
            ensure!(
                self,
                offset >= free,
                "member {index} of %{id} is at {offset}, but the one before ends at {free}"
            );
            whole = Extent {
                size: offset.saturating_add(size),
                align: whole.align.max(widened(align, rules)),
            };
            let padded = rules != Rules::Scalar && ty.is(kind::ARRAY | kind::STRUCT);
            free = if padded {
                whole
                    .size
                    .checked_next_multiple_of(align)
                    .unwrap_or(u64::MAX)
            } else {
                whole.size
            };
        }
        self.layouts.members.truncate(first);
        self.layouts.structs[place as usize][rules as usize] = Checked {
            extent: whole,
            starts: starts | known.starts,
        };
        Ok(whole)
    }
}

#[inline(always)]
fn vector(scalar: u64, lanes: u32, rules: Rules) -> Extent {
    let aligned_lanes = if rules == Rules::Scalar {
        1
    } else {
        lanes.clamp(1, 4).next_power_of_two()
    };
    Extent {
        size: scalar * lanes as u64,
        align: scalar * aligned_lanes as u64,
    }
}

#[inline(always)]
fn widened(align: u64, rules: Rules) -> u64 {
    if rules == Rules::Uniform {
        align.max(16)
    } else {
        align
    }
}
