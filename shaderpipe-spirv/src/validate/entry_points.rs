//! Entry points, their execution modes, and the calls that they make.

use spirv::{Capability, ExecutionMode as Mode, Op};

use super::annotations::mark;
use super::checker::{Checker, home};
use super::fault::{Check, NOWHERE};
use super::features;
use super::stages::{self, stage, stage_of};
use super::types::{Want, any, kind};
use crate::binary;
use crate::grammar::OperandKind;
use crate::module::{Id, Inst};

/// Each entry point costs a walk of all that it calls.
const MAX_ENTRY_POINTS: u32 = 4096;

/// Sets of execution modes. An entry point has at most one mode of each `EXCLUSIVE` set.
mod modes {
    pub const ORIGIN: u32 = 1;
    pub const DEPTH: u32 = 1 << 1;
    pub const INTERLOCK: u32 = 1 << 2;
    pub const SPACING: u32 = 1 << 3;
    pub const WINDING: u32 = 1 << 4;
    pub const INPUT_PRIMITIVE: u32 = 1 << 5;
    pub const OUTPUT_PRIMITIVE: u32 = 1 << 6;
    pub const EXCLUSIVE: u32 = (1 << 7) - 1;
    pub const LOCAL_SIZE: u32 = 1 << 7;
    pub const DERIVATIVES: u32 = 1 << 8;
    pub const VERTICES: u32 = 1 << 9;
    pub const PRIMITIVES: u32 = 1 << 10;
    pub const DEPTH_REPLACING: u32 = 1 << 11;
    pub const RECONVERGENCE: u32 = 1 << 12;
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub at: usize,
    pub function: Id,
    pub stages: u32,
    modes: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    pub stages: u32,
    /// Twice the number of the last entry point whose walk came here, plus one once it has left.
    visit: u32,
}

#[derive(Default)]
pub(super) struct Entries {
    list: Vec<Entry>,
    /// Places in `list`, sorted by stage and name, and by function.
    by_name: Vec<u32>,
    by_function: Vec<(Id, u32)>,
    /// The stages of all entry points together.
    pub stages: u32,
    /// Whether some constant is the built-in `WorkgroupSize`.
    pub has_workgroup_size: bool,
    /// The most vertices and primitives that any entry point declares.
    pub most_outputs: [u32; 2],
    /// Function by function, the functions that it calls and the global variables that it uses.
    pub uses: Vec<Id>,
    use_ends: Vec<u32>,
    pub reached_by: Vec<Reach>,
    /// Each mode's function, number, and the parameter that lets it repeat, then its place.
    given_modes: Vec<([u32; 3], usize)>,
    stack: Vec<(u32, u32)>,
    /// For each location, four bits of components in each of several spaces.
    pub locations: Vec<u64>,
    pub built_ins: Vec<u32>,
}

impl Entries {
    pub fn clear(&mut self) {
        self.list.clear();
        self.by_name.clear();
        self.by_function.clear();
        self.uses.clear();
        self.use_ends.clear();
        self.use_ends.push(0);
        self.given_modes.clear();
        (self.stages, self.most_outputs, self.has_workgroup_size) = (0, [0; 2], false);
    }

    pub fn close_function(&mut self) {
        self.use_ends.push(self.uses.len() as u32);
    }
}

/// The set that a mode belongs to, and the stages that take it.
fn classify(mode: Mode) -> (u32, u32) {
    use Mode::*;
    match mode {
        OriginUpperLeft | OriginLowerLeft => (modes::ORIGIN, stage::FRAGMENT),
        LocalSize | LocalSizeId => (modes::LOCAL_SIZE, stage::WORKGROUPS | stage::KERNEL),
        TileShadingRateQCOM => (modes::LOCAL_SIZE, stage::COMPUTE),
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
        QuadDerivativesKHR => (0, stage::FRAGMENT | stage::COMPUTE),
        LocalSizeHint | LocalSizeHintId | VecTypeHint | ContractionOff => (0, stage::KERNEL),
        _ => (0, stage::ALL),
    }
}

impl Checker<'_> {
    /// The words of an entry point's name, and its interface.
    pub(super) fn name_and_interface(&self, entry: &Entry) -> (&[u32], &[Id]) {
        let rest = &self.module.operands(&self.module.insts[entry.at])[2..];
        rest.split_at(binary::string_words(rest))
    }

    pub(super) fn note_entry_point(&mut self, operands: &[u32]) -> Check {
        self.enabled(OperandKind::ExecutionModel, operands[0])?;
        let entry = Entry {
            at: self.at,
            function: operands[1],
            stages: stage_of(operands[0]),
            modes: 0,
        };
        self.defined_anywhere(entry.function)?;
        ensure!(
            self,
            matches!(self.op_of(entry.function), Op::Function),
            "%{} is not a function",
            entry.function
        );
        let key = |entry: &Entry| (entry.stages, self.name_and_interface(entry).0);
        let Entries { list, by_name, .. } = &*self.entries;
        let found = by_name.binary_search_by_key(&key(&entry), |&at| key(&list[at as usize]));
        ensure!(
            self,
            found.is_err(),
            "another entry point has this name and stage"
        );
        let Entries {
            list,
            by_name,
            by_function,
            ..
        } = &mut *self.entries;
        let own = (entry.function, list.len() as u32);
        by_name.insert(found.unwrap_or_else(|place| place), own.1);
        by_function.insert(by_function.partition_point(|&other| other < own), own);
        self.entries.list.push(entry);
        self.within(self.entries.list.len(), MAX_ENTRY_POINTS, "entry points")
    }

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
                *most = parameters[0].max(*most);
            }
            _ => {}
        }
        Ok(())
    }

    /// Adds to each entry point's stage the modes that it lacks.
    pub(super) fn settle_stages(&mut self) {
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
            self.entries.stages |= entry.stages;
        }
    }

    pub(super) fn entry_points(&mut self) -> Check {
        self.at = NOWHERE;
        let is_library = self.has(Capability::Linkage);
        ensure!(
            self,
            is_library || !self.entries.list.is_empty(),
            "a module needs an entry point, or Linkage"
        );
        let has = |stages: u32| self.entries.stages & stages != 0;
        let mixed = has(stage::TASK_NV | stage::MESH_NV) && has(stage::TASK_EXT | stage::MESH_EXT);
        ensure!(
            self,
            !mixed,
            "a module cannot mix the NV and EXT mesh stages"
        );
        self.mode_parameters()?;
        self.entries.reached_by.clear();
        self.entries
            .reached_by
            .resize(self.module.functions.len(), Reach::default());
        for number in 0..self.entries.list.len() {
            let entry = self.entries.list[number];
            self.at = entry.at;
            self.entry_function(&entry)?;
            // Functions stamp variables with their own numbers, so these come after.
            let stamp = (self.module.functions.len() + 1 + number) as u32;
            self.interface(&entry, stamp)?;
            self.walk_calls(&entry, number as u32 + 1, stamp)?;
        }
        self.entry_points_are_not_called()?;
        self.restrictions()
    }

    fn mode_parameters(&mut self) -> Check {
        self.entries.given_modes.sort_unstable();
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
                Some(Mode::FPFastMathDefault) => {
                    self.declares(parameters[0], any(kind::FLOAT))?;
                    self.is(parameters[1], Want::INT32)?;
                    false
                }
                _ if matches!(self.module.insts[at].op, Op::ExecutionModeId) => {
                    self.defined_anywhere(parameters[0])?;
                    false
                }
                _ => false,
            };
            ensure!(
                self,
                !has_zero || self.entries.has_workgroup_size,
                "a workgroup cannot be empty"
            );
        }
        Ok(())
    }

    fn entry_function(&self, entry: &Entry) -> Check {
        let signature = self.ty(self.operands_of(entry.function)[1])?;
        ensure!(
            self,
            self.element(signature).is(kind::VOID),
            "an entry point must return void"
        );
        ensure!(
            self,
            signature.count == 0 || entry.stages & stage::KERNEL != 0,
            "a shader's entry point has no parameters"
        );
        ensure!(
            self,
            self.marks(entry.function) & mark::LINKAGE == 0,
            "an entry point cannot have linkage"
        );
        let (needed, words) = match entry.stages & stage::ALL {
            stage::FRAGMENT => (modes::ORIGIN, "OriginUpperLeft"),
            stage::GEOMETRY => (
                modes::INPUT_PRIMITIVE | modes::OUTPUT_PRIMITIVE,
                "an input and an output primitive",
            ),
            stage::MESH_EXT => {
                let all = modes::OUTPUT_PRIMITIVE | modes::VERTICES | modes::PRIMITIVES;
                (
                    all,
                    "an output primitive, OutputVertices and OutputPrimitivesEXT",
                )
            }
            _ => (0, ""),
        };
        ensure!(
            self,
            entry.modes & needed == needed,
            "this stage needs as its execution modes {words}"
        );
        let sized = entry.modes & modes::LOCAL_SIZE != 0 || self.entries.has_workgroup_size;
        vulkan!(
            self,
            sized || entry.stages & stage::WORKGROUPS == 0,
            "this stage needs a LocalSize or a WorkgroupSize"
        );
        Ok(())
    }

    /// Visits all that `entry` calls. The variables of its interface have `stamp`.
    fn walk_calls(&mut self, entry: &Entry, number: u32, stamp: u32) -> Check {
        let (open, root, mut push_constants) =
            (number * 2, self.slots[entry.function as usize].data, 0);
        self.entries.stack.clear();
        self.entries
            .stack
            .push((root, self.entries.use_ends[root as usize]));
        while let Some((function, mut next)) = self.entries.stack.pop() {
            let reach = &mut self.entries.reached_by[function as usize];
            (reach.stages, reach.visit) = (reach.stages | entry.stages, open);
            let (end, mut callee) = (self.entries.use_ends[function as usize + 1], None);
            while next < end && callee.is_none() {
                let id = self.entries.uses[next as usize];
                let slot = self.slots[id as usize];
                next += 1;
                if slot.home == home::FUNCTION {
                    let visit = self.entries.reached_by[slot.data as usize].visit;
                    vulkan!(
                        self,
                        visit != open,
                        "there is no recursion, but %{id} calls itself or a caller"
                    );
                    callee = Some(slot.data).filter(|_| visit < open);
                } else {
                    if slot.data != stamp {
                        self.may_be_unlisted(id)?;
                    }
                    if self.of(id).points_into(spirv::StorageClass::PushConstant) {
                        let alone = push_constants == 0
                            || push_constants == id
                            || self.has(Capability::PushConstantBanksNV);
                        vulkan!(
                            self,
                            alone,
                            "an entry point uses at most one block of push constants"
                        );
                        push_constants = id;
                    }
                }
            }
            match callee {
                Some(callee) => self.entries.stack.extend([
                    (function, next),
                    (callee, self.entries.use_ends[callee as usize]),
                ]),
                None => self.entries.reached_by[function as usize].visit = open + 1,
            }
        }
        Ok(())
    }

    fn entry_points_are_not_called(&mut self) -> Check {
        let Entries {
            list,
            uses,
            reached_by,
            ..
        } = &mut *self.entries;
        if reached_by.len() == 1 && self.vulkan.is_some() && !self.options.vulkan_rules_warn {
            return Ok(());
        }
        for &id in uses.iter() {
            let slot = &self.slots[id as usize];
            if slot.home == home::FUNCTION {
                reached_by[slot.data as usize].visit = u32::MAX;
            }
        }
        let is_called = |entry: &&Entry| {
            reached_by[self.slots[entry.function as usize].data as usize].visit == u32::MAX
        };
        let Some(&Entry { at, function, .. }) = list.iter().find(is_called) else {
            return Ok(());
        };
        self.at = at;
        Err(self.fault(format_args!(
            "%{function} is an entry point, so it cannot be called"
        )))
    }
}
