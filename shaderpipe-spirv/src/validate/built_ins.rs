//! The type that Vulkan gives each built-in, and the stages that read and write it.

use spirv::{BuiltIn, Capability as Cap, StorageClass as Class};

use super::annotations::mark;
use super::checker::Checker;
use super::fault::Check;
use super::features;
use super::stages::stage::*;
use super::types::{Type, Want, any, kind};
use crate::grammar::OperandKind;
use crate::module::{Id, Inst};

/// Whether a built-in is an array of its type.
#[derive(Clone, Copy)]
enum Form {
    Single,
    /// A variable of it may have one element for each vertex or primitive.
    PerVertex,
    /// Always an array, of this length or of any if zero. A variable may wrap it in one more.
    Array(u32),
}

struct Rule {
    ty: Want,
    form: Form,
    readers: u32,
    writers: u32,
}

fn rule(built_in: u32) -> Option<Rule> {
    use BuiltIn::*;
    use Form::{Array, PerVertex, Single};
    const INT: Want = Want::INT32;
    const UINTS: Want = any(kind::vector(kind::UINT)).bits(32);
    const FLOAT: Want = Want::FLOAT32;
    const AFTER_VERTEX: u32 = TESSELLATION | GEOMETRY;
    const BEFORE_RASTER: u32 = VERTEX | AFTER_VERTEX | MESH;
    const LAST_BEFORE_RASTER: u32 = BEFORE_RASTER & !CONTROL;
    let (ty, form, readers, writers) = match BuiltIn::from_u32(built_in)? {
        Position => (Want::vec(4), PerVertex, AFTER_VERTEX, BEFORE_RASTER),
        PointSize => (FLOAT, PerVertex, AFTER_VERTEX, BEFORE_RASTER),
        ClipDistance | CullDistance => (FLOAT, Array(0), AFTER_VERTEX | FRAGMENT, BEFORE_RASTER),
        VertexIndex | InstanceIndex | BaseVertex | BaseInstance => (INT, Single, VERTEX, 0),
        VertexId => (INT, Single, 0, 0),
        DrawIndex => (INT, Single, VERTEX | TASK | MESH, 0),
        PrimitiveId => (
            INT,
            PerVertex,
            AFTER_VERTEX | FRAGMENT | HITS | MESH,
            GEOMETRY | MESH,
        ),
        InvocationId => (INT, Single, CONTROL | GEOMETRY, 0),
        Layer | ViewportIndex => (INT, PerVertex, FRAGMENT, LAST_BEFORE_RASTER),
        PrimitiveShadingRateKHR => (INT, PerVertex, 0, VERTEX | GEOMETRY | MESH),
        TessLevelOuter => (FLOAT, Array(4), EVALUATION, CONTROL),
        TessLevelInner => (FLOAT, Array(2), EVALUATION, CONTROL),
        TessCoord => (Want::vec(3), Single, EVALUATION, 0),
        PatchVertices => (INT, Single, TESSELLATION, 0),
        FragCoord => (Want::vec(4), Single, FRAGMENT, 0),
        PointCoord | SamplePosition => (Want::vec(2), Single, FRAGMENT, 0),
        BaryCoordKHR | BaryCoordNoPerspKHR => (Want::vec(3), Single, FRAGMENT, 0),
        FrontFacing | HelperInvocation | FullyCoveredEXT => (Want::BOOL, Single, FRAGMENT, 0),
        SampleId | ShadingRateKHR | FragInvocationCountEXT => (INT, Single, FRAGMENT, 0),
        FragSizeEXT => (Want::ivec(2), Single, FRAGMENT, 0),
        SampleMask => (INT, Array(0), FRAGMENT, FRAGMENT),
        FragDepth => (FLOAT, Single, 0, FRAGMENT),
        FragStencilRefEXT => (Want::INT, Single, 0, FRAGMENT),
        NumWorkgroups | WorkgroupId | LocalInvocationId | GlobalInvocationId => {
            (Want::ivec(3), Single, WORKGROUPS, 0)
        }
        LocalInvocationIndex | NumSubgroups | SubgroupId => (INT, Single, WORKGROUPS, 0),
        SubgroupSize | SubgroupLocalInvocationId | DeviceIndex => (INT, Single, ALL, 0),
        WarpsPerSMNV | SMCountNV | WarpIDNV | SMIDNV => (INT, Single, ALL, 0),
        SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
            (Want::ivec(4), Single, ALL, 0)
        }
        ViewIndex => (INT, Single, ALL & !COMPUTE, 0),
        PrimitivePointIndicesEXT => (INT, Array(0), 0, MESH_EXT),
        PrimitiveLineIndicesEXT => (Want::ivec(2), Array(0), 0, MESH_EXT),
        PrimitiveTriangleIndicesEXT => (Want::ivec(3), Array(0), 0, MESH_EXT),
        CullPrimitiveEXT => (Want::BOOL, PerVertex, 0, MESH_EXT),
        LaunchIdKHR | LaunchSizeKHR => (Want::ivec(3), Single, RAYS, 0),
        WorldRayOriginKHR | WorldRayDirectionKHR => (Want::vec(3), Single, HITS | MISS, 0),
        ObjectRayOriginKHR | ObjectRayDirectionKHR => (Want::vec(3), Single, HITS, 0),
        RayTminKHR | RayTmaxKHR => (FLOAT, Single, HITS | MISS, 0),
        IncomingRayFlagsKHR | CullMaskKHR => (INT, Single, HITS | MISS, 0),
        InstanceId | InstanceCustomIndexKHR | RayGeometryIndexKHR => (INT, Single, HITS, 0),
        ObjectToWorldKHR | WorldToObjectKHR => {
            (any(kind::MATRIX).bits(32).lanes(3), Single, HITS, 0)
        }
        HitKindKHR => (INT, Single, ANY_HIT | CLOSEST_HIT, 0),
        HitTNV => (FLOAT, Single, ANY_HIT | CLOSEST_HIT, 0),
        HitTriangleVertexPositionsKHR => (Want::vec(3), Array(3), ANY_HIT | CLOSEST_HIT, 0),
        TileOffsetQCOM | TileApronSizeQCOM => (UINTS.lanes(2), Single, FRAGMENT | COMPUTE, 0),
        TileDimensionQCOM => (UINTS.lanes(3), Single, FRAGMENT | COMPUTE, 0),
        _ => return None,
    };
    Some(Rule {
        ty,
        form,
        readers,
        writers,
    })
}

pub(super) fn name(built_in: u32) -> String {
    features::name(OperandKind::BuiltIn, built_in)
}

impl Checker<'_> {
    /// Calls `visit(built-in, its type, whether it is a member)` for each built-in of a variable of the type `data`.
    #[inline(always)]
    fn each_built_in(
        &self,
        variable: Id,
        data: &Type,
        visit: impl Fn(u32, &Type, bool) -> Check,
    ) -> Check {
        let (own, structure) = (self.decorated(variable), self.unarrayed(data));
        if own.marks & mark::BUILT_IN != 0 {
            visit(own.built_in, data, false)?;
        }
        let block = self.decorated(structure.id);
        if block.member_marks & mark::BUILT_IN != 0 {
            for index in 0..structure.count as usize {
                visit(
                    self.info.member_decorated(block, index).built_in,
                    self.member(structure, index),
                    true,
                )?;
            }
        }
        Ok(())
    }

    /// The built-ins of an input or output have their types and direction.
    pub(super) fn built_ins(&self, variable: Id, class: Class, data: &Type) -> Check {
        if self.vulkan.is_none() {
            return Ok(());
        }
        self.each_built_in(variable, data, |built_in, ty, is_member| {
            let Some(rule) = rule(built_in) else {
                return Ok(());
            };
            let stages = if matches!(class, Class::Input) {
                rule.readers
            } else {
                rule.writers
            };
            vulkan!(
                self,
                stages != 0,
                "{} cannot be in {class:?}",
                name(built_in)
            );
            let per_patch = built_in == BuiltIn::TessLevelOuter as u32
                || built_in == BuiltIn::TessLevelInner as u32;
            vulkan!(
                self,
                !per_patch || is_member || self.marks(variable) & mark::PATCH != 0,
                "{} must be Patch",
                name(built_in)
            );
            let fits = |ty: &Type| match rule.form {
                Form::Array(length) => {
                    ty.is(kind::ARRAY)
                        && self.element(ty).fits(rule.ty)
                        && (length == 0 || ty.count == length || ty.count == 0)
                }
                _ => ty.fits(rule.ty) && (!ty.is(kind::MATRIX) || ty.count == 4),
            };
            let may_wrap = !is_member && !matches!(rule.form, Form::Single) && ty.is(kind::ARRAYS);
            vulkan!(
                self,
                fits(ty)
                    || may_wrap && fits(self.element(ty))
                    || built_in == BuiltIn::Position as u32 && !self.is_used(variable),
                "{} must be {}{}, not {}",
                name(built_in),
                match rule.form {
                    Form::Array(0) => "an array, each element ".into(),
                    Form::Array(length) => format!("an array of {length}, each "),
                    _ => String::new(),
                },
                rule.ty.describe(),
                self.describe(ty)
            );
            Ok(())
        })
    }

    /// The current function uses an input or output, so only the stages that have its built-ins may call it.
    pub(super) fn built_in_use(&self, variable: Id, class: Class) -> Check {
        if self.vulkan.is_none() {
            return Ok(());
        }
        self.each_built_in(
            variable,
            self.element(self.of(variable)),
            |built_in, _, _| {
                let Some(rule) = rule(built_in) else {
                    return Ok(());
                };
                let mut stages = if matches!(class, Class::Input) {
                    rule.readers
                } else {
                    rule.writers
                };
                let early = match BuiltIn::from_u32(built_in) {
                    Some(BuiltIn::PrimitiveId)
                        if !self.has_any(&[
                            Cap::Geometry,
                            Cap::Tessellation,
                            Cap::MeshShadingEXT,
                            Cap::MeshShadingNV,
                        ]) =>
                    {
                        stages &= !FRAGMENT;
                        None
                    }
                    Some(BuiltIn::Layer) => Some(Cap::ShaderLayer),
                    Some(BuiltIn::ViewportIndex) => Some(Cap::ShaderViewportIndex),
                    Some(BuiltIn::FragDepth) => {
                        return self.restrict(ALL & !stages | WITHOUT_DEPTH, true, Some(built_in));
                    }
                    _ => None,
                };
                if early.is_some_and(|capability| {
                    !self.has_any(&[capability, Cap::ShaderViewportIndexLayerEXT])
                }) {
                    stages &= !(VERTEX | EVALUATION);
                }
                self.restrict(ALL & !stages, true, Some(built_in))
            },
        )
    }

    /// Whether some function names `variable`. spirv-val looks at the type of `Position` only then.
    #[cold]
    fn is_used(&self, variable: Id) -> bool {
        let module = self.module;
        let names = |inst: &Inst| {
            module
                .operands(inst)
                .iter()
                .enumerate()
                .any(|(at, &id)| id == variable && inst.ids.has(at))
        };
        // One search is enough for an honest module, and more would be slow.
        std::mem::replace(&mut self.notes.borrow_mut().has_searched, true)
            || module.insts[module.globals().len()..].iter().any(names)
    }

    /// A built-in may be a member of a struct.
    pub(super) fn built_in_member(&self, built_in: u32) -> Check {
        use BuiltIn::*;
        let stands_alone = matches!(
            BuiltIn::from_u32(built_in),
            Some(
                SubgroupEqMask
                    | SubgroupGeMask
                    | SubgroupGtMask
                    | SubgroupLeMask
                    | SubgroupLtMask
                    | SubgroupSize
                    | SubgroupLocalInvocationId
                    | NumSubgroups
                    | SubgroupId
                    | ResourceHeapEXT
                    | SamplerHeapEXT
            )
        );
        vulkan!(self, !stands_alone, "{} cannot be a member", name(built_in));
        Ok(())
    }
}
