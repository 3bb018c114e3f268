//! Names for inputs and outputs, as the shader's author would write them.

use std::fmt::Write;

use spirv::BuiltIn;

use super::code::Program;
use super::interface::{Leaf, Place};
use super::resources::{Resource, Resources, element};
use super::types::{MatrixLayout, Part, Shape, Type};
use crate::module::{Id, Module, ModuleInfo};

const AXES: [&str; 4] = [".x", ".y", ".z", ".w"];

pub(crate) struct Names<'a> {
    program: &'a Program,
    resources: &'a Resources,
    info: ModuleInfo<'a>,
}

fn printable(name: Option<String>) -> Option<String> {
    let name = name.filter(|name| !name.is_empty())?;
    Some(name.replace(char::is_control, "?"))
}

impl<'a> Names<'a> {
    pub fn new(module: &'a Module, program: &'a Program, resources: &'a Resources) -> Self {
        Self {
            program,
            resources,
            info: module.info(),
        }
    }

    /// The name of an id, if it has one.
    pub fn id(&self, id: Id) -> Option<String> {
        // Slang keeps a local's value for debuggers in a variable of its own.
        printable(self.info.name(id)).map(|name| name.trim_start_matches("_dbgvar_").into())
    }

    pub fn member(&self, id: Id, index: u32) -> Option<String> {
        printable(self.info.member_name(id, index))
    }

    /// Appends a member or element of the type `id` to `path`, and gives its type. `unknown` shows an index that is
    /// no constant.
    pub fn step(
        &self,
        path: &mut String,
        id: Id,
        index: Option<u32>,
        unknown: &dyn Fn() -> String,
    ) -> Id {
        let (types, dot) = (&self.program.types, if path.is_empty() { "" } else { "." });
        let ty = types.get(id);
        _ = match (ty.shape, index) {
            (Shape::Struct, Some(index)) => {
                // These are glslang's and Slang's names for the elements of a structured buffer.
                let is_written = |name: &String| !matches!(&**name, "@data" | "__member0");
                match self.member(id, index).filter(is_written) {
                    Some(name) => _ = write!(path, "{dot}{name}"),
                    // Compilers wrap a buffer's one value in a block that its author never sees.
                    None if ty.count == 1 && ty.blocks == 1 && !path.is_empty() => {}
                    None => _ = write!(path, "{dot}{index}"),
                }
                let part = types.part(ty, index, MatrixLayout::default());
                return part.map_or(0, |part| part.ty);
            }
            (Shape::Vector, Some(index @ 0..4)) => path.write_str(AXES[index as usize]),
            (_, Some(index)) => write!(path, "[{index}]"),
            (_, None) => write!(path, "[{}]", unknown()),
        };
        if ty.shape == Shape::Struct {
            0
        } else {
            ty.element
        }
    }

    pub fn leaf(&self, leaf: &Leaf) -> String {
        let place = match leaf.place {
            Place::Command => return "the command".into(),
            Place::Operand { operand, component } => {
                return format!("operand {operand} (component {component})");
            }
            Place::BuiltIn { built_in, .. } => match BuiltIn::from_u32(built_in) {
                Some(built_in) => format!("built-in {built_in:?}"),
                None => format!("built-in {built_in}"),
            },
            Place::Location { location, .. } => format!("location {location}"),
            Place::Payload { .. } => "payload".into(),
        };
        let mut path = self.id(leaf.variable).unwrap_or_default();
        self.descend(&mut path, leaf.ty, leaf.offset, false);
        with_place(&path, &place)
    }

    /// The name of a descriptor.
    pub fn handle(&self, handle: u64) -> String {
        let (path, _) = self.variable(handle);
        with_place(&path, &self.binding(handle))
    }

    /// The name of what lies at an address.
    pub fn address(&self, address: u64) -> String {
        match self.resources.resource(address) {
            Resource::Device => format!("the value at device address {address:#x}"),
            Resource::Texels => {
                let (texel, channel) = self.resources.texel(address);
                let [x, y, z, sample] = texel.position;
                let rest = if (z, sample) == (0, 0) {
                    String::new()
                } else {
                    format!(", {z}, {sample}")
                };
                format!(
                    "texel ({x}, {y}{rest}){} of {}",
                    AXES[channel as usize],
                    self.handle(texel.image)
                )
            }
            _ => {
                let (mut path, block) = self.variable(address);
                self.descend(&mut path, block, address as u32, true);
                with_place(
                    &path,
                    &format!("{}, offset {}", self.binding(address), address as u32),
                )
            }
        }
    }

    pub fn binding(&self, address: u64) -> String {
        match self.resources.resource(address) {
            Resource::Binding { set, binding } => format!("set {set}, binding {binding}"),
            Resource::PushConstants => "push constants".into(),
            Resource::ShaderRecord => "shader record".into(),
            Resource::Heap(_) => format!("descriptor {} of a heap", element(address)),
            _ => "memory".into(),
        }
    }

    /// The name of the variable or array element that an address lies in, and its type.
    fn variable(&self, address: u64) -> (String, Id) {
        let Some(&(id, _, mut ty)) = self
            .program
            .resources
            .iter()
            .find(|found| found.1 >> 48 == address >> 48)
        else {
            return (String::new(), 0);
        };
        let mut path = self.id(id).unwrap_or_default();
        if self.program.types.get(ty).shape == Shape::Array {
            _ = write!(path, "[{}]", element(address));
        }
        while self.program.types.get(ty).shape == Shape::Array {
            ty = self.program.types.get(ty).element;
        }
        (path, ty)
    }

    /// Appends the members and indices that lead to an offset, which counts bytes or slots.
    fn descend(&self, path: &mut String, mut id: Id, mut offset: u32, in_bytes: bool) {
        let mut layout = MatrixLayout::default();
        while let Some((index, part)) =
            self.part_at(self.program.types.get(id), offset, layout, in_bytes)
        {
            self.step(path, id, Some(index), &String::new);
            (id, layout, offset) = (
                part.ty,
                part.layout,
                offset - if in_bytes { part.byte } else { part.slot },
            );
        }
    }

    fn part_at(
        &self,
        ty: &Type,
        offset: u32,
        layout: MatrixLayout,
        in_bytes: bool,
    ) -> Option<(u32, Part)> {
        let types = &self.program.types;
        let index = match ty.shape {
            Shape::Struct => {
                let parts = (0..ty.count)
                    .filter_map(|index| Some((index, types.part(ty, index, layout).ok()?)));
                let start = |(_, part): &(u32, Part)| if in_bytes { part.byte } else { part.slot };
                return parts
                    .filter(|found| start(found) <= offset)
                    .max_by_key(start);
            }
            Shape::Array | Shape::Vector | Shape::Matrix if in_bytes => {
                // In a row-major matrix, the columns interleave.
                let (own, inner) = (
                    types.byte_stride(ty, layout),
                    types.byte_stride(types.get(ty.element), layout),
                );
                (if ty.shape == Shape::Matrix && own < inner {
                    offset % inner
                } else {
                    offset
                })
                .checked_div(own)?
            }
            Shape::Array | Shape::Vector | Shape::Matrix => {
                offset.checked_div(types.get(ty.element).slots)?
            }
            _ => return None,
        };
        Some((
            index,
            types
                .part(
                    &Type {
                        count: u32::MAX,
                        ..*ty
                    },
                    index,
                    layout,
                )
                .ok()?,
        ))
    }
}

/// A path such as `light.color.x`, and its place in the interface.
fn with_place(path: &str, place: &str) -> String {
    match path.strip_prefix('.').unwrap_or(path) {
        "" => place.into(),
        path => format!("{path} ({place})"),
    }
}
