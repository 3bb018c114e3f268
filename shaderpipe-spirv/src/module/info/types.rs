//! Decoded types.

use spirv::{Op, StorageClass as Class};

use super::{Decorated, ModuleInfo, decorations, mark};
use crate::module::{Id, Inst, Module};

/// One bit for each kind of type, so that one test covers a set of them.
pub mod kind {
    pub const BOOL: u32 = 1;
    pub const SINT: u32 = 1 << 1;
    pub const UINT: u32 = 1 << 2;
    pub const FLOAT: u32 = 1 << 3;
    pub const MATRIX: u32 = 1 << 12;
    pub const ARRAY: u32 = 1 << 13;
    pub const RUNTIME_ARRAY: u32 = 1 << 14;
    pub const STRUCT: u32 = 1 << 15;
    pub const TYPED_POINTER: u32 = 1 << 16;
    pub const UNTYPED_POINTER: u32 = 1 << 17;
    pub const IMAGE: u32 = 1 << 18;
    pub const SAMPLER: u32 = 1 << 19;
    pub const SAMPLED_IMAGE: u32 = 1 << 20;
    pub const ACCELERATION_STRUCTURE: u32 = 1 << 21;
    pub const RAY_QUERY: u32 = 1 << 22;
    pub const VOID: u32 = 1 << 23;
    pub const FUNCTION: u32 = 1 << 24;
    /// Any other, such as a tensor or a vector of pointers. `Type::op` tells which.
    pub const OTHER: u32 = 1 << 25;

    /// Vectors of these scalars.
    pub const fn vector(scalars: u32) -> u32 {
        scalars << 4
    }

    /// Cooperative matrices of these scalars.
    pub const fn cooperative(scalars: u32) -> u32 {
        scalars << 8
    }

    pub const INT: u32 = SINT | UINT;
    pub const NUMBER: u32 = INT | FLOAT;
    pub const SCALAR: u32 = BOOL | NUMBER;
    pub const VECTOR: u32 = vector(SCALAR);
    pub const COOPERATIVE: u32 = cooperative(NUMBER);
    pub const ARRAYS: u32 = ARRAY | RUNTIME_ARRAY;
    pub const POINTER: u32 = TYPED_POINTER | UNTYPED_POINTER;
    pub const TEXTURE: u32 = IMAGE | SAMPLER | SAMPLED_IMAGE;
    // A plural is the scalar or a vector of it.
    pub const BOOLS: u32 = BOOL | vector(BOOL);
    pub const UINTS: u32 = UINT | vector(UINT);
    pub const INTS: u32 = INT | vector(INT);
    pub const FLOATS: u32 = FLOAT | vector(FLOAT);
    pub const NUMBERS: u32 = INTS | FLOATS;
}

/// What a type is or has among its members and elements. Pointers are not followed.
pub mod holds {
    /// A bool that is no built-in.
    pub const BOOL: u32 = 1;
    pub const INT8: u32 = 1 << 1;
    pub const INT16: u32 = 1 << 2;
    pub const FLOAT16: u32 = 1 << 3;
    /// A float with an encoding of its own, such as bfloat16.
    pub const ENCODED_FLOAT: u32 = 1 << 4;
    pub const MATRIX: u32 = 1 << 5;
    pub const COOPERATIVE: u32 = 1 << 6;
    /// A vector whose length is given by a constant.
    pub const VECTOR_BY_ID: u32 = 1 << 7;
    pub const RUNTIME_ARRAY: u32 = 1 << 8;
    /// An image, a sampler or a sampled image.
    pub const TEXTURE: u32 = 1 << 9;
    pub const ACCELERATION_STRUCTURE: u32 = 1 << 10;
    /// A `Block` or a `BufferBlock`.
    pub const BLOCK: u32 = 1 << 11;
    /// A decoration of explicit layout.
    pub const LAYOUT: u32 = 1 << 12;
    /// Something that has no null value.
    pub const NO_NULL: u32 = 1 << 13;
    pub const PHYSICAL_POINTER: u32 = 1 << 14;
    pub const STORAGE_BUFFER_POINTER: u32 = 1 << 15;
    pub const WORKGROUP_POINTER: u32 = 1 << 16;
    /// A pointer into any other storage class.
    pub const OTHER_POINTER: u32 = 1 << 17;
    /// A vector of more than 4 components.
    pub const LONG_VECTOR: u32 = 1 << 18;
    /// A vector whose length a spec constant decides.
    pub const SPECIALIZED_VECTOR: u32 = 1 << 19;
    /// A float of fewer than 8 bits.
    pub const SUB_BYTE_FLOAT: u32 = 1 << 20;
    /// An opaque type that has no bit of its own, such as a tensor or a buffer's descriptor.
    pub const OTHER: u32 = 1 << 21;
    pub const SAMPLED_IMAGE: u32 = 1 << 22;
}

/// A type. It only contains types of lower places, except through pointers, so a recursion over it ends.
#[derive(Clone, Copy, Debug)]
pub struct Type {
    pub id: Id,
    /// What declares it.
    pub op: Op,
    /// One bit from [`kind`], or none for `Type::NOTHING`.
    pub kind: u32,
    /// Bits from [`holds`].
    pub holds: u32,
    /// The width of the scalar, or of the widest in an aggregate. Zero for a bool.
    pub bits: u32,
    /// One for a scalar, a vector's components, a matrix's rows. Zero if a spec constant decides.
    pub lanes: u32,
    /// How many components, columns, elements, members or parameters. Zero for a runtime array, and if a spec constant
    /// decides. For a pointer, its storage class.
    pub count: u32,
    /// Its own place in `ModuleInfo::types`. The next two are places too.
    pub place: u32,
    /// The component, column, element, pointee, image, sampled type or return type.
    pub element: u32,
    /// The scalar inside vectors, matrices and arrays.
    pub scalar: u32,
    /// Where the declaration's operands start in the module.
    pub start: u32,
    /// How many locations it takes in a stage's interface, or zero if it cannot be there.
    pub locations: u32,
    /// How deeply composites nest in it, and structs alone. Both saturate.
    pub depth: u16,
    pub struct_depth: u16,
}

impl Type {
    /// What stands for an id that is no type, and for the type of what is no value.
    pub const NOTHING: Self = Self {
        id: 0,
        op: Op::Nop,
        kind: 0,
        holds: 0,
        bits: 0,
        lanes: 0,
        count: 0,
        place: 0,
        element: 0,
        scalar: 0,
        start: 0,
        locations: 0,
        depth: 0,
        struct_depth: 0,
    };

    /// Whether it is one of `kinds`.
    #[inline(always)]
    pub fn is(&self, kinds: u32) -> bool {
        self.kind & kinds != 0
    }

    #[inline(always)]
    pub fn holds(&self, any: u32) -> bool {
        self.holds & any != 0
    }

    /// Whether it is a pointer into `class`.
    #[inline(always)]
    pub fn points_into(&self, class: Class) -> bool {
        self.kind & kind::POINTER != 0 && self.count == class as u32
    }

    /// A pointer's storage class.
    pub fn class(&self) -> Option<Class> {
        Class::from_u32(self.count).filter(|_| self.is(kind::POINTER))
    }

    #[inline(always)]
    fn become_scalar(&mut self, kind: u32, bits: u32, holds: u32) {
        (self.kind, self.bits, self.holds) = (kind, bits, holds);
        (self.lanes, self.scalar) = (1, self.place);
        self.locations = (kind != kind::BOOL) as u32;
    }

    /// Becomes `count` of `element`, where zero is a count not yet known.
    #[inline(always)]
    fn repeat(&mut self, kind: u32, element: &Type, count: u32) {
        (self.kind, self.count, self.element) = (kind, count, element.place);
        (self.holds, self.bits, self.scalar) = (element.holds, element.bits, element.scalar);
        self.locations = match count {
            0 => element.locations,
            _ => element.locations.saturating_mul(count),
        };
        (self.depth, self.struct_depth) = (element.depth.saturating_add(1), 0);
    }

    #[inline(always)]
    fn become_vector(&mut self, component: &Type, lanes: u32) {
        let kind = match component.is(kind::SCALAR) {
            true => kind::vector(component.kind),
            false => kind::OTHER,
        };
        self.repeat(kind, component, lanes);
        self.lanes = lanes;
        self.holds |= match lanes {
            0 => holds::SPECIALIZED_VECTOR,
            1..=4 => 0,
            _ => holds::LONG_VECTOR,
        };
        self.locations = component.locations << (component.bits == 64 && lanes > 2) as u32;
    }

    #[inline(always)]
    fn become_pointer(&mut self, kind: u32, class: u32) {
        const PHYSICAL: u32 = Class::PhysicalStorageBuffer as u32;
        const STORAGE_BUFFER: u32 = Class::StorageBuffer as u32;
        const WORKGROUP: u32 = Class::Workgroup as u32;
        (self.kind, self.count, self.locations) = (kind, class, (class == PHYSICAL) as u32);
        self.holds = match class {
            PHYSICAL => holds::PHYSICAL_POINTER | holds::NO_NULL,
            STORAGE_BUFFER => holds::STORAGE_BUFFER_POINTER,
            WORKGROUP => holds::WORKGROUP_POINTER,
            _ => holds::OTHER_POINTER,
        };
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Table {
    pub all: Vec<Type>,
    pub places: Vec<u32>,
}

impl Table {
    pub fn decode(&mut self, module: &Module, decorations: &decorations::Table) {
        let (globals, Self { all, places }) = (module.globals(), self);
        super::zero_for_each_id(places, module);
        all.clear();
        all.push(Type::NOTHING);
        let (entries, decorated): (&[Decorated], &[u32]) =
            (&decorations.entries, &decorations.places);
        let (found, mut rest): (&mut [u32], &[Inst]) = (places, globals);
        while let [inst, later @ ..] = rest {
            rest = later;
            // Nothing that has a result type is one.
            if inst.ty != 0 || !inst.is_type() {
                continue;
            }
            // A forward pointer takes its place at once, and its pointee later.
            let inst = match inst.op {
                Op::TypeForwardPointer => match module.def(module.operands(inst)[0]) {
                    Some(pointer) if matches!(pointer.op, Op::TypePointer) => pointer,
                    _ => continue,
                },
                _ if inst.id == 0 => continue,
                _ => inst,
            };
            let earlier = Earlier {
                module,
                all,
                places: found,
            };
            let ty = earlier.decode(inst, &entries[decorated[inst.id as usize] as usize]);
            match found[inst.id as usize] {
                0 => {
                    found[inst.id as usize] = ty.place;
                    all.push(ty);
                }
                place => all[place as usize].element = ty.element,
            }
        }
    }
}

/// The types declared so far.
struct Earlier<'a> {
    module: &'a Module,
    all: &'a [Type],
    places: &'a [u32],
}

impl Earlier<'_> {
    #[inline(always)]
    fn get(&self, id: Id) -> &Type {
        &self.all[self.places[id as usize] as usize]
    }

    #[inline(always)]
    fn decode(&self, inst: &Inst, decorated: &Decorated) -> Type {
        let operands = self.module.operands(inst);
        let mut ty = Type::NOTHING;
        (ty.id, ty.op, ty.start) = (inst.id, inst.op, inst.start);
        ty.place = self.all.len() as u32;
        const TEXTURE: u32 = holds::TEXTURE | holds::NO_NULL;
        match inst.op {
            Op::TypePointer => {
                ty.become_pointer(kind::TYPED_POINTER, operands[0]);
                ty.element = self.places[operands[1] as usize];
            }
            Op::TypeUntypedPointerKHR => ty.become_pointer(kind::UNTYPED_POINTER, operands[0]),
            Op::TypeVoid => (ty.kind, ty.holds) = (kind::VOID, holds::NO_NULL),
            Op::TypeBool => ty.become_scalar(kind::BOOL, 0, holds::BOOL),
            Op::TypeInt => {
                let narrow = match operands[0] {
                    8 => holds::INT8,
                    16 => holds::INT16,
                    _ => 0,
                };
                let kind = if operands[1] == 0 {
                    kind::UINT
                } else {
                    kind::SINT
                };
                ty.become_scalar(kind, operands[0], narrow);
            }
            Op::TypeFloat => {
                let holds = match operands {
                    [16] => holds::FLOAT16,
                    [_] => 0,
                    [..8, _] => holds::ENCODED_FLOAT | holds::SUB_BYTE_FLOAT,
                    _ => holds::ENCODED_FLOAT,
                };
                ty.become_scalar(kind::FLOAT, operands[0], holds);
            }
            Op::TypeVector => ty.become_vector(self.get(operands[0]), operands[1]),
            Op::TypeVectorIdEXT => {
                ty.become_vector(self.get(operands[0]), self.length(operands[1]));
                ty.holds |= holds::VECTOR_BY_ID;
            }
            Op::TypeMatrix => {
                let column = self.get(operands[0]);
                ty.repeat(kind::MATRIX, column, operands[1]);
                (ty.lanes, ty.holds) = (column.lanes, ty.holds | holds::MATRIX);
            }
            Op::TypeArray => {
                ty.repeat(kind::ARRAY, self.get(operands[0]), self.length(operands[1]))
            }
            Op::TypeRuntimeArray => {
                ty.repeat(kind::RUNTIME_ARRAY, self.get(operands[0]), 0);
                (ty.locations, ty.holds) = (0, ty.holds | holds::RUNTIME_ARRAY | holds::NO_NULL);
            }
            Op::TypeNodePayloadArrayAMDX => {
                ty.repeat(kind::RUNTIME_ARRAY, self.get(operands[0]), 0)
            }
            Op::TypeStruct => self.structure(&mut ty, operands, decorated),
            Op::TypeFunction => {
                (ty.kind, ty.holds) = (kind::FUNCTION, holds::NO_NULL);
                (ty.element, ty.count) = (self.get(operands[0]).place, inst.len as u32 - 1);
            }
            Op::TypeImage => {
                (ty.kind, ty.holds, ty.element) =
                    (kind::IMAGE, TEXTURE, self.get(operands[0]).place)
            }
            Op::TypeSampledImage => {
                (ty.kind, ty.holds) = (kind::SAMPLED_IMAGE, TEXTURE | holds::SAMPLED_IMAGE);
                ty.element = self.get(operands[0]).place;
            }
            Op::TypeSampler => (ty.kind, ty.holds) = (kind::SAMPLER, TEXTURE),
            Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV
                if self.get(operands[0]).is(kind::NUMBER) =>
            {
                let component = self.get(operands[0]);
                ty.repeat(kind::cooperative(component.kind), component, 0);
                (ty.locations, ty.holds) = (0, ty.holds | holds::COOPERATIVE);
            }
            Op::TypeAccelerationStructureKHR => {
                ty.kind = kind::ACCELERATION_STRUCTURE;
                ty.holds = holds::ACCELERATION_STRUCTURE | holds::NO_NULL;
            }
            Op::TypeRayQueryKHR => (ty.kind, ty.holds) = (kind::RAY_QUERY, holds::NO_NULL),
            Op::TypeTensorARM => {
                (ty.kind, ty.holds, ty.element) =
                    (kind::OTHER, holds::OTHER, self.get(operands[0]).place)
            }
            _ => (ty.kind, ty.holds) = (kind::OTHER, holds::OTHER),
        }
        if decorated.marks & mark::ANY_ARRAY_STRIDE != 0 && ty.is(kind::ARRAYS) {
            ty.holds |= holds::LAYOUT;
        }
        ty
    }

    /// The value of `id` if it is a positive integer that cannot be specialized, or else zero. Saturates.
    fn length(&self, id: Id) -> u32 {
        let Some(inst) = self.module.def(id) else {
            return 0;
        };
        let ty = self.get(inst.ty);
        let is_negative = |high: u32| ty.is(kind::SINT) && (high as i32) < 0;
        match *self.module.operands(inst) {
            _ if !matches!(inst.op, Op::Constant) || !ty.is(kind::INT) => 0,
            [.., high] if is_negative(high) => 0,
            [low] | [low, 0] => low,
            _ => u32::MAX,
        }
    }

    fn structure(&self, ty: &mut Type, mut members: &[Id], decorated: &Decorated) {
        (ty.kind, ty.count) = (kind::STRUCT, members.len() as u32);
        let (mut placeable, mut locations) = (true, 0u64);
        while let [id, rest @ ..] = members {
            let member = self.get(*id);
            ty.holds |= member.holds;
            if member.bits > ty.bits {
                ty.bits = member.bits;
            }
            if member.depth >= ty.depth {
                ty.depth = member.depth.saturating_add(1);
            }
            if member.struct_depth > ty.struct_depth {
                ty.struct_depth = member.struct_depth;
            }
            locations += member.locations as u64;
            placeable &= member.locations != 0 || member.is(kind::STRUCT) && member.count == 0;
            members = rest;
        }
        ty.locations = u32::try_from(locations).unwrap_or(u32::MAX) * placeable as u32;
        ty.struct_depth = ty.struct_depth.saturating_add(1);
        if decorated.marks & mark::ANY_BLOCK != 0 {
            ty.holds |= holds::BLOCK | holds::LAYOUT;
        } else if decorated.member_marks & mark::MEMBER_LAYOUT != 0 {
            ty.holds |= holds::LAYOUT;
        }
        if decorated.member_marks & mark::BUILT_IN != 0 {
            ty.holds &= !holds::BOOL;
        }
    }
}

impl<'m> ModuleInfo<'m> {
    /// The type that `id` declares, or `Type::NOTHING`.
    #[inline(always)]
    pub fn ty(&self, id: Id) -> &'m Type {
        &self.types[if (id as usize) < self.type_places.len() {
            self.type_places[id as usize] as usize
        } else {
            0
        }]
    }

    /// The type of the value `id`, or `Type::NOTHING`.
    #[inline(always)]
    pub fn type_of(&self, id: Id) -> &'m Type {
        self.ty(self.module.type_of(id))
    }

    /// The component, column, element, pointee, image, sampled type or return type.
    #[inline(always)]
    pub fn element(&self, ty: &Type) -> &'m Type {
        &self.types[ty.element as usize]
    }

    /// The scalar inside vectors, matrices and arrays.
    #[inline(always)]
    pub fn scalar(&self, ty: &Type) -> &'m Type {
        &self.types[ty.scalar as usize]
    }

    /// A struct's member, or a function type's parameter.
    #[inline(always)]
    pub fn member(&self, ty: &Type, index: usize) -> &'m Type {
        if index < ty.count as usize && ty.is(kind::STRUCT | kind::FUNCTION) {
            let first = ty.start as usize + ty.is(kind::FUNCTION) as usize;
            let place = self.type_places[self.words[first + index] as usize];
            if place < ty.place {
                return &self.types[place as usize];
            }
        }
        &self.types[0]
    }

    /// The type that an index into a composite leads to. Only a struct's index is looked at.
    #[inline(always)]
    pub fn part(&self, ty: &Type, index: u32) -> &'m Type {
        match ty.kind {
            kind::STRUCT => self.member(ty, index as usize),
            _ if ty.depth == 0 => &self.types[0],
            _ => self.element(ty),
        }
    }

    /// The type inside all of `ty`'s arrays.
    pub fn innermost(&self, ty: &Type) -> &'m Type {
        let mut ty = &self.types[ty.place as usize];
        while ty.is(kind::ARRAYS) {
            ty = self.element(ty);
        }
        ty
    }

    /// The operands of a type's declaration, for what `Type` leaves out: an image's, or an array's length as an id.
    #[inline]
    pub fn operands(&self, ty: &Type) -> &'m [u32] {
        match self.module.def(ty.id) {
            Some(inst) => self.module.operands(inst),
            None => &[],
        }
    }

    /// The `FPEncoding` of a float that is not IEEE 754's, or of a vector of them.
    pub fn encoding(&self, ty: &Type) -> Option<u32> {
        let scalar = self.scalar(ty);
        scalar
            .holds(holds::ENCODED_FLOAT)
            .then(|| self.words[scalar.start as usize + 1])
    }
}
