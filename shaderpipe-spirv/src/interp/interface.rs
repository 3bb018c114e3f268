//! Where each scalar of a stage's inputs and outputs lies in the interface.

use spirv::{Decoration, ExecutionModel as Model, StorageClass};

use super::number::{Num, mix};
use super::survey::Survey;
use super::types::{MatrixLayout, Shape, Types};
use crate::module::Id;

/// The decorations that change where or how an input is interpolated.
const SAMPLINGS: [Decoration; 3] = [
    Decoration::NoPerspective,
    Decoration::Centroid,
    Decoration::Sample,
];

/// What a scalar is matched by between two modules. It holds no id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Place {
    /// Which command an event is.
    Command,
    /// An operand of a command.
    Operand { operand: u32, component: u32 },
    BuiltIn {
        built_in: u32,
        vertex: u32,
        component: u32,
    },
    /// `layer` tells apart what shares a location: a patch's variables, and a second blend source.
    Location {
        layer: u32,
        location: u32,
        vertex: u32,
        component: u32,
    },
    /// A scalar of a ray's or a task's payload, or of a hit's attributes.
    Payload { class: u32, index: u32 },
}

impl Place {
    /// What the place contributes to an input's value.
    pub(crate) fn key(self) -> u64 {
        let pair = |a: u32, b: u32| (a as u64) << 32 | b as u64;
        match self {
            Self::Command => 0,
            Self::Operand { operand, component } => mix(1, pair(operand, component)),
            Self::BuiltIn {
                built_in,
                vertex,
                component,
            } => mix(pair(2, built_in), pair(vertex, component)),
            Self::Location {
                layer,
                location,
                vertex,
                component,
            } => mix(pair(4 + layer, location), pair(vertex, component)),
            Self::Payload { class, index } => mix(3, pair(class, index)),
        }
    }
}

/// One scalar of an interface variable.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leaf {
    pub place: Place,
    pub num: Num,
    /// Whether it is the same all over a primitive.
    pub(crate) flat: bool,
    /// A bit for each of `SAMPLINGS` that it has.
    pub(crate) sampling: u8,
    /// The variable, its type and the scalar's offset in it, which give its name.
    pub(crate) variable: Id,
    pub(crate) ty: Id,
    pub(crate) offset: u32,
}

impl Leaf {
    /// A scalar that belongs to no variable.
    pub(crate) fn unnamed(place: Place, num: Num) -> Self {
        Self {
            place,
            num,
            flat: true,
            sampling: 0,
            variable: 0,
            ty: 0,
            offset: 0,
        }
    }
}

/// Appends the leaves of a variable that holds a `ty`, in slot order.
pub(crate) fn leaves(
    survey: &Survey,
    types: &Types,
    model: Model,
    variable: (Id, StorageClass, Id),
    out: &mut Vec<Leaf>,
) {
    let (id, class, ty) = variable;
    let has = |decoration| survey.info.decoration(id, decoration).is_some();
    let start = match class {
        StorageClass::Input | StorageClass::Output => Place::Location {
            layer: 0,
            location: 0,
            vertex: 0,
            component: 0,
        },
        _ => Place::Payload {
            class: class as u32,
            index: 0,
        },
    };
    let next = Leaf {
        place: start,
        num: Num::U32,
        flat: false,
        sampling: 0,
        variable: id,
        ty,
        offset: 0,
    };
    let mut walker = Walker {
        survey,
        types,
        next,
        out,
    };
    walker.decorate(&|decoration| survey.info.decoration(id, decoration));

    let outer = types.get(ty);
    let per_vertex = match (model, class) {
        (Model::Fragment, StorageClass::Input) => has(Decoration::PerVertexKHR),
        (Model::TessellationControl, StorageClass::Input | StorageClass::Output)
        | (Model::TessellationEvaluation | Model::Geometry, StorageClass::Input)
        | (Model::MeshEXT | Model::MeshNV, StorageClass::Output) => !has(Decoration::Patch),
        _ => false,
    };
    if !per_vertex || outer.shape != Shape::Array || outer.slots == 0 {
        return walker.walk(ty);
    }
    let first = walker.next.place;
    for index in 0..outer.count {
        walker.next.place = first;
        if let Place::BuiltIn { vertex, .. } | Place::Location { vertex, .. } =
            &mut walker.next.place
        {
            *vertex = index;
        }
        walker.walk(outer.element);
    }
}

struct Walker<'a> {
    survey: &'a Survey<'a>,
    types: &'a Types,
    next: Leaf,
    out: &'a mut Vec<Leaf>,
}

impl Walker<'_> {
    /// Moves to where a variable's or a member's decorations say.
    fn decorate(&mut self, decoration: &dyn Fn(Decoration) -> Option<u32>) {
        let (Place::BuiltIn { vertex, .. } | Place::Location { vertex, .. }) = self.next.place
        else {
            return;
        };
        self.next.flat |= decoration(Decoration::Flat)
            .or(decoration(Decoration::PerVertexKHR))
            .is_some();
        for (bit, sampling) in SAMPLINGS.into_iter().enumerate() {
            self.next.sampling |= (decoration(sampling).is_some() as u8) << bit;
        }
        if let Some(built_in) = decoration(Decoration::BuiltIn) {
            self.next.place = Place::BuiltIn {
                built_in,
                vertex,
                component: 0,
            };
        } else if let Place::Location {
            layer,
            location,
            component,
            ..
        } = &mut self.next.place
        {
            *layer |= (decoration(Decoration::Index) == Some(1)) as u32;
            *layer |= (decoration(Decoration::Patch).is_some() as u32) << 1;
            *location = decoration(Decoration::Location).unwrap_or(*location);
            *component = decoration(Decoration::Component).unwrap_or(0) % 4;
        }
    }

    fn walk(&mut self, id: Id) {
        let ty = *self.types.get(id);
        if ty.slots == 0 {
            return;
        }
        if ty.count == 0 || ty.shape == Shape::Vector {
            return self.vector(ty.num, ty.slots);
        }
        let (survey, Leaf { flat, sampling, .. }) = (self.survey, self.next);
        let mut index = 0;
        while let Ok(part) = self.types.part(&ty, index, MatrixLayout::default()) {
            if ty.shape == Shape::Struct {
                self.decorate(&|decoration| survey.info.member_decoration(id, index, decoration));
            }
            self.walk(part.ty);
            (self.next.flat, self.next.sampling, index) = (flat, sampling, index + 1);
        }
    }

    fn vector(&mut self, num: Num, count: u32) {
        let start = self.next.place;
        for _ in 0..count {
            self.out.push(Leaf { num, ..self.next });
            self.next.offset += 1;
            match &mut self.next.place {
                Place::Location {
                    location,
                    component,
                    ..
                } => {
                    *component += if num.bits() == 64 { 2 } else { 1 };
                    (*location, *component) =
                        (location.wrapping_add(*component / 4), *component % 4);
                }
                Place::BuiltIn {
                    component: index, ..
                }
                | Place::Payload { index, .. } => *index += 1,
                Place::Command | Place::Operand { .. } => {}
            }
        }
        // The next vector starts a location of its own, at the same component.
        if let (
            Place::Location {
                location,
                component,
                ..
            },
            Place::Location {
                component: first, ..
            },
        ) = (&mut self.next.place, start)
        {
            (*location, *component) = (location.wrapping_add((*component != 0) as u32), first);
        }
    }
}
