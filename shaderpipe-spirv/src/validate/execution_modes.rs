//! Execution modes.

use spirv::{BuiltIn, Capability, ExecutionMode as Mode, Op};

use super::checker::{Checker, home};
use super::entry_points::Entry;
use super::fault::Check;
use super::features;
use super::stages::{self, stage};
use super::types::{Type, Want, kind};
use crate::grammar::{OperandKind, newer_enumerant};
use crate::module::{Id, Inst};

/// Sets of execution modes. An entry point has at most one mode of each `EXCLUSIVE` set.
pub(super) mod modes {
    pub const ORIGIN: u32 = 1;
    pub const DEPTH: u32 = 1 << 1;
    pub const INTERLOCK: u32 = 1 << 2;
    pub const SPACING: u32 = 1 << 3;
    pub const WINDING: u32 = 1 << 4;
    pub const INPUT_PRIMITIVE: u32 = 1 << 5;
    pub const OUTPUT_PRIMITIVE: u32 = 1 << 6;
    pub const EXCLUSIVE: u32 = ((1 << 7) - 1) | FRONT_STENCIL | BACK_STENCIL;
    pub const LOCAL_SIZE: u32 = 1 << 7;
    pub const DERIVATIVES: u32 = 1 << 8;
    pub const VERTICES: u32 = 1 << 9;
    pub const PRIMITIVES: u32 = 1 << 10;
    pub const DEPTH_REPLACING: u32 = 1 << 11;
    pub const RECONVERGENCE: u32 = 1 << 12;
    pub const FAST_MATH: u32 = 1 << 13;
    pub const FRONT_STENCIL: u32 = 1 << 14;
    pub const BACK_STENCIL: u32 = 1 << 15;
    pub const TILE_RATE: u32 = 1 << 16;
}

/// The set that a mode belongs to, and the stages that take it.
fn classify(mode: Mode) -> (u32, u32) {
    use Mode::*;
    match mode {
        OriginUpperLeft | OriginLowerLeft => (modes::ORIGIN, stage::FRAGMENT),
        LocalSize | LocalSizeId => (modes::LOCAL_SIZE, stage::WORKGROUPS | stage::KERNEL),
        TileShadingRateQCOM => (modes::LOCAL_SIZE | modes::TILE_RATE, stage::ALL),
        StencilRefUnchangedFrontAMD | StencilRefGreaterFrontAMD | StencilRefLessFrontAMD => {
            (modes::FRONT_STENCIL, stage::FRAGMENT)
        }
        StencilRefUnchangedBackAMD | StencilRefGreaterBackAMD | StencilRefLessBackAMD => {
            (modes::BACK_STENCIL, stage::FRAGMENT)
        }
        DepthGreater | DepthLess | DepthUnchanged => (modes::DEPTH, stage::FRAGMENT),
        PixelInterlockOrderedEXT | PixelInterlockUnorderedEXT => {
            (modes::INTERLOCK, stage::FRAGMENT)
        }
        SampleInterlockOrderedEXT | SampleInterlockUnorderedEXT => {
            (modes::INTERLOCK, stage::FRAGMENT)
        }
        ShadingRateInterlockOrderedEXT | ShadingRateInterlockUnorderedEXT => {
            (modes::INTERLOCK, stage::FRAGMENT)
        }
        PixelCenterInteger | EarlyFragmentTests | StencilRefReplacingEXT => (0, stage::FRAGMENT),
        DepthReplacing => (modes::DEPTH_REPLACING, stage::FRAGMENT),
        PostDepthCoverage | EarlyAndLateFragmentTestsAMD | RequireFullQuadsKHR => {
            (0, stage::FRAGMENT)
        }
        SpacingEqual | SpacingFractionalEven | SpacingFractionalOdd => {
            (modes::SPACING, stage::TESSELLATION)
        }
        VertexOrderCw | VertexOrderCcw => (modes::WINDING, stage::TESSELLATION),
        PointMode => (0, stage::TESSELLATION),
        Quads | Isolines => (modes::INPUT_PRIMITIVE, stage::TESSELLATION),
        Triangles => (
            modes::INPUT_PRIMITIVE,
            stage::TESSELLATION | stage::GEOMETRY,
        ),
        InputPoints | InputLines | InputLinesAdjacency | InputTrianglesAdjacency => {
            (modes::INPUT_PRIMITIVE, stage::GEOMETRY)
        }
        Invocations => (0, stage::GEOMETRY),
        OutputLineStrip | OutputTriangleStrip => (modes::OUTPUT_PRIMITIVE, stage::GEOMETRY),
        OutputPoints => (modes::OUTPUT_PRIMITIVE, stage::GEOMETRY | stage::MESH),
        OutputLinesEXT | OutputTrianglesEXT => (modes::OUTPUT_PRIMITIVE, stage::MESH),
        OutputVertices => (
            modes::VERTICES,
            stage::GEOMETRY | stage::TESSELLATION | stage::MESH,
        ),
        OutputPrimitivesEXT => (modes::PRIMITIVES, stage::MESH),
        DerivativeGroupQuadsKHR | DerivativeGroupLinearKHR => (modes::DERIVATIVES, stage::ALL),
        MaximallyReconvergesKHR => (modes::RECONVERGENCE, stage::ALL),
        FPFastMathDefault => (modes::FAST_MATH, stage::ALL),
        QuadDerivativesKHR => (0, stage::FRAGMENT | stage::COMPUTE),
        LocalSizeHint | LocalSizeHintId | VecTypeHint | ContractionOff => (0, stage::KERNEL),
        _ => (0, stage::ALL),
    }
}

impl Checker<'_> {
    pub(super) fn execution_mode(&mut self, inst: &Inst, operands: &[u32]) -> Check {
        let (function, number, parameters) = (operands[0], operands[1], &operands[2..]);
        let by_id = matches!(inst.op, Op::ExecutionModeId);
        if by_id {
            self.op_enabled(inst)?;
        }
        self.enabled(OperandKind::ExecutionMode, number)?;
        ensure!(
            self,
            by_id == (inst.ids.0 > 1),
            "OpExecutionModeId is for exactly the modes that take ids"
        );
        let mode = Mode::from_u32(number).unwrap_or(Mode::Xfb);
        let (set, takers) = classify(mode);
        let by_function = &self.entries.by_function;
        let first = by_function.partition_point(|entry| entry.0 < function);
        let end = by_function.partition_point(|entry| entry.0 <= function);
        ensure!(self, first < end, "%{function} is not an entry point");
        for place in first..end {
            let index = self.entries.by_function[place].1 as usize;
            let Entry { stages, modes, .. } = self.entries.list[index];
            ensure!(
                self,
                stages & !takers == 0,
                "{mode:?} is not a mode of {}",
                stages::describe(stages)
            );
            ensure!(
                self,
                modes & set & modes::EXCLUSIVE == 0,
                "{mode:?} repeats or contradicts an earlier mode"
            );
            vulkan!(
                self,
                stages == stage::FRAGMENT
                    || !matches!(mode, Mode::NonCoherentTileAttachmentReadQCOM),
                "only a fragment shader has {mode:?}"
            );
            self.entries.list[index].modes |= set;
        }
        // The float controls are given once for each width.
        let by_width =
            matches!(number, 4459..=4463 | 5620..=5623) || matches!(mode, Mode::FPFastMathDefault);
        self.entries.given_modes.push((
            [function, number, if by_width { parameters[0] } else { 0 }],
            self.at,
        ));
        match mode {
            Mode::OriginLowerLeft | Mode::PixelCenterInteger => {
                vulkan!(self, false, "there is no {mode:?} mode")
            }
            Mode::LocalSizeId => vulkan!(
                self,
                self.vulkan >= Some(3) || self.options.allow_local_size_id,
                "LocalSizeId needs version 1.3"
            ),
            Mode::OutputVertices | Mode::OutputPrimitivesEXT => {
                vulkan!(
                    self,
                    parameters[0] > 0 || !self.has(Capability::MeshShadingEXT),
                    "{mode:?} cannot be zero"
                );
                let most = &mut self.entries.most_outputs
                    [matches!(mode, Mode::OutputPrimitivesEXT) as usize];
                *most = Some(parameters[0]).max(*most);
            }
            _ => {}
        }
        Ok(())
    }

    /// Adds to each entry point's stage the modes that it lacks.
    pub(super) fn settle_stages(&mut self) {
        if self.entries.given_modes.len() > 1 {
            self.entries.given_modes.sort_unstable();
        }
        for entry in &mut self.entries.list {
            if entry.stages & stage::WORKGROUPS != 0 && entry.modes & modes::DERIVATIVES == 0 {
                entry.stages |= stage::WITHOUT_QUADS;
            }
            if entry.modes & modes::INTERLOCK == 0 {
                entry.stages |= stage::WITHOUT_INTERLOCK;
            }
            if entry.modes & modes::DEPTH_REPLACING == 0 {
                entry.stages |= stage::WITHOUT_DEPTH;
            }
            if entry.modes & modes::RECONVERGENCE != 0 {
                entry.stages |= stage::RECONVERGING;
            }
            if entry.modes & modes::FAST_MATH != 0 {
                entry.stages |= stage::FAST_MATH_DEFAULT;
            }
            self.entries.stages |= entry.stages;
        }
    }

    pub(super) fn mode_parameters(&mut self) -> Check {
        for index in 0..self.entries.given_modes.len() {
            let (key, at) = self.entries.given_modes[index];
            self.at = at;
            let repeated = index > 0 && self.entries.given_modes[index - 1].0 == key;
            ensure!(
                self,
                !repeated,
                "{} is given twice",
                features::name(OperandKind::ExecutionMode, key[1])
            );
            let parameters = &self.module.operands(&self.module.insts[at])[2..];
            let has_zero = match Mode::from_u32(key[1]) {
                Some(Mode::LocalSize) => parameters.contains(&0),
                Some(Mode::LocalSizeId) => {
                    parameters
                        .iter()
                        .try_for_each(|&id| self.must_be_constant(id))?;
                    let sizes = [0, 1, 2].map(|axis| self.integer(parameters[axis]));
                    !sizes.contains(&None) && sizes.contains(&Some(0))
                }
                Some(Mode::LocalSizeHintId | Mode::SubgroupsPerWorkgroupId) => {
                    parameters
                        .iter()
                        .try_for_each(|&id| self.must_be_constant(id))?;
                    false
                }
                Some(Mode::FPFastMathDefault) => {
                    self.fast_math_default(key[0], parameters[0], parameters[1])?;
                    false
                }
                _ if matches!(self.module.insts[at].op, Op::ExecutionModeId) => {
                    self.defined_anywhere(parameters[0])?;
                    if key[1]
                        == const { newer_enumerant(OperandKind::ExecutionMode, "OpacityMicromapIdKHR") }
                    {
                        self.must_be_constant(parameters[0])?;
                        self.is(parameters[0], Want::BOOL)?;
                    }
                    false
                }
                _ => false,
            };
            ensure!(
                self,
                !has_zero || self.entries.workgroup_size != 0,
                "a workgroup cannot be empty"
            );
        }
        Ok(())
    }

    /// The parameters of an execution mode of the entry point `function`.
    pub(super) fn mode_of(&self, function: Id, mode: Mode) -> Option<&[u32]> {
        let (all, key) = (&self.entries.given_modes, [function, mode as u32]);
        let (found, at) = all.get(all.partition_point(|given| given.0[..2] < key[..]))?;
        (found[..2] == key).then(|| &self.module.operands(&self.module.insts[*at])[2..])
    }

    /// Each entry point's workgroup has a size that is known by now, as a type that spans the workgroup needs.
    pub(super) fn workgroup_size_is_known(&self) -> Check {
        for entry in &self.entries.list {
            for &id in self
                .mode_of(entry.function, Mode::LocalSizeId)
                .unwrap_or_default()
            {
                ensure!(
                    self,
                    self.home(id) != home::NONE,
                    "this type spans a workgroup, so the size %{id} must come before it"
                );
            }
        }
        Ok(())
    }

    /// A mesh shader's built-in output has one element for each primitive, and of the kind that its modes name.
    pub(super) fn fits_primitives(&self, function: Id, built_in: u32, array: &Type) -> Check {
        let (name, needed) = match BuiltIn::from_u32(built_in) {
            Some(name @ BuiltIn::PrimitivePointIndicesEXT) => (name, Mode::OutputPoints),
            Some(name @ BuiltIn::PrimitiveLineIndicesEXT) => (name, Mode::OutputLinesEXT),
            Some(name @ BuiltIn::PrimitiveTriangleIndicesEXT) => (name, Mode::OutputTrianglesEXT),
            Some(name @ BuiltIn::CullPrimitiveEXT) => (name, Mode::OutputPrimitivesEXT),
            _ => return Ok(()),
        };
        vulkan!(
            self,
            self.mode_of(function, needed).is_some(),
            "{name:?} needs the execution mode {needed:?}"
        );
        let fits = !array.is(kind::ARRAY)
            || array.count == 0
            || self.mode_of(function, Mode::OutputPrimitivesEXT) == Some(&[array.count]);
        vulkan!(
            self,
            fits,
            "{name:?} must have as many elements as OutputPrimitivesEXT says"
        );
        Ok(())
    }

    /// The modes of `entry` that bear on the size of its workgroup agree with it.
    pub(super) fn workgroup_size_fits(&self, entry: &Entry) -> Check {
        let given = |mode: Mode| self.mode_of(entry.function, mode);
        if let Some(rate) = given(Mode::TileShadingRateQCOM) {
            vulkan!(
                self,
                entry.stages & stage::COMPUTE != 0,
                "only a compute shader has a TileShadingRateQCOM"
            );
            vulkan!(
                self,
                rate[..2].iter().all(|size| size.is_power_of_two()),
                "a tile shading rate's x and y must be powers of two"
            );
            vulkan!(
                self,
                given(Mode::LocalSize)
                    .or(given(Mode::LocalSizeId))
                    .is_none(),
                "TileShadingRateQCOM takes the place of a LocalSize"
            );
        }
        let by_ids = |ids: &[Id]| {
            Some(
                [
                    self.integer(ids[0])?,
                    self.integer(*ids.get(1)?)?,
                    self.integer(*ids.get(2)?)?,
                ]
                .map(|size| size as u32),
            )
        };
        let size = match (self.entries.workgroup_size, given(Mode::LocalSize)) {
            (0, Some(&[x, y, z])) => Some([x, y, z]),
            (0, _) => given(Mode::LocalSizeId).and_then(by_ids),
            (id, _) => Some(self.operands_of(id))
                .filter(|ids| self.op_of(id) == Op::ConstantComposite && !ids.is_empty())
                .and_then(by_ids),
        };
        if let Some([x, y, z]) = size {
            ensure!(
                self,
                (x | y) & 1 == 0 || given(Mode::DerivativeGroupQuadsKHR).is_none(),
                "derivatives in quads need a workgroup of even width and height"
            );
            ensure!(
                self,
                x.wrapping_mul(y).wrapping_mul(z) & 3 == 0
                    || given(Mode::DerivativeGroupLinearKHR).is_none(),
                "linear derivatives need a workgroup whose size is a multiple of 4"
            );
        }
        Ok(())
    }
}
