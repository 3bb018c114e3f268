//! What one pass over a module tells about it, before any value is known.

use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};

use super::code::Family;
use super::number::Num;
use super::types::scalar_kind;
use crate::grammar::ExtSet;
use crate::module::{Id, Inst, Module, ModuleInfo};

/// The ways in which a module's invocations can affect each other.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Interactions {
    pub quads: bool,
    pub subgroups: bool,
    pub atomics: bool,
    /// Shared memory or barriers.
    pub workgroups: bool,
}

impl Interactions {
    pub fn or(self, other: Self) -> Self {
        Self {
            quads: self.quads | other.quads,
            subgroups: self.subgroups | other.subgroups,
            atomics: self.atomics | other.atomics,
            workgroups: self.workgroups | other.workgroups,
        }
    }
}

/// A spec constant that has an id.
#[derive(Clone, Debug)]
pub(crate) struct SpecConstant {
    pub spec_id: u32,
    pub id: Id,
    pub num: Num,
    pub default: u64,
    /// The dimension of the workgroup that it sets.
    pub dimension: Option<usize>,
    /// The bits of the constants that the module compares it with.
    pub compared_with: Vec<u64>,
}

/// A module, with what decides how it is launched and seeded.
pub(crate) struct Survey<'m> {
    pub module: &'m Module,
    pub info: ModuleInfo<'m>,
    pub interactions: Interactions,
    pub spec_constants: Vec<SpecConstant>,
    /// The constants that the module compares with.
    pub hints: Vec<(Num, u64)>,
    pub uses_device_addresses: bool,
    pub preserves_signed_zero: bool,
    /// Whether shared variables are blocks that overlay each other.
    pub(super) overlays_shared_memory: bool,
    /// Spec constants, each with a constant that it is compared with.
    spec_tests: Vec<(Id, u64)>,
}

impl<'m> Survey<'m> {
    pub fn new(module: &'m Module) -> Self {
        let mut survey = Self {
            module,
            info: module.info(),
            interactions: Interactions::default(),
            spec_constants: Vec::new(),
            hints: Vec::new(),
            uses_device_addresses: false,
            preserves_signed_zero: false,
            overlays_shared_memory: false,
            spec_tests: Vec::new(),
        };
        for inst in &module.insts {
            survey.note(inst);
        }
        survey.find_spec_constants();
        survey
    }

    fn note(&mut self, inst: &Inst) {
        let operands = self.module.operands(inst);
        let word = |at: usize| if at < operands.len() { operands[at] } else { 0 };
        match inst.op {
            Op::Load
            | Op::Store
            | Op::Name
            | Op::Decorate
            | Op::MemberDecorate
            | Op::Constant
            | Op::AccessChain
            | Op::Label
            | Op::Branch => {}
            Op::Capability => {
                self.uses_device_addresses |=
                    operands[0] == Capability::PhysicalStorageBufferAddresses as u32;
                self.overlays_shared_memory |=
                    operands[0] == Capability::WorkgroupMemoryExplicitLayoutKHR as u32;
            }
            Op::ExecutionMode => {
                self.preserves_signed_zero |=
                    operands[1] == ExecutionMode::SignedZeroInfNanPreserve as u32;
            }
            Op::Variable => {
                self.interactions.workgroups |= operands[0] == StorageClass::Workgroup as u32
            }
            Op::ControlBarrier => {
                let scope = self
                    .module
                    .def(operands[0])
                    .and_then(|scope| literal(&self.info, scope));
                self.interactions.subgroups |=
                    matches!(scope, Some((_, scope)) if scope == spirv::Scope::Subgroup as u64);
                self.interactions.workgroups = true;
            }
            Op::ExtInstImport => {
                self.interactions.subgroups |=
                    self.module.ext_set(inst.id) == Some(ExtSet::AmdBallot)
            }
            Op::Switch if inst.ids.has(3) => {
                for &case in operands[2..].iter().step_by(2) {
                    self.hint(operands[0], (Num::I32, case as u64));
                }
            }
            Op::Switch => {
                let cases = operands[2..].as_chunks::<3>().0.iter();
                self.hints
                    .extend(cases.map(|case| (Num::I64, case[0] as u64 | (case[1] as u64) << 32)));
            }
            Op::SpecConstantOp if is_comparison(operands[0]) => self.comparison(word(1), word(2)),
            op if is_comparison(op as u32) => self.comparison(word(0), word(1)),
            op => match family(op) {
                Some(Family::Atomic) => self.interactions.atomics = true,
                Some(Family::Derivative) => self.interactions.quads = true,
                Some(Family::Image) => self.interactions.quads |= has_implicit_lod(op),
                Some(Family::Subgroup | Family::Matrix) => self.interactions.subgroups = true,
                _ => {}
            },
        }
    }

    fn comparison(&mut self, left: Id, right: Id) {
        let (module, info) = (self.module, self.info);
        for (tested, against) in [(left, right), (right, left)] {
            let parts = match module.def(against) {
                Some(def) if matches!(def.op, Op::ConstantComposite) => module.operands(def),
                _ => std::slice::from_ref(&against),
            };
            for value in parts
                .iter()
                .take(4)
                .filter_map(|&part| literal(&info, module.def(part)?))
            {
                self.hint(tested, value);
            }
        }
    }

    /// Notes that the module compares `tested` with `value`.
    fn hint(&mut self, tested: Id, value: (Num, u64)) {
        match self.module.def(tested) {
            Some(def) if matches!(def.op, Op::SpecConstant) => {
                self.spec_tests.push((tested, value.1))
            }
            _ => self.hints.push(value),
        }
    }

    fn find_spec_constants(&mut self) {
        let module = self.module;
        self.spec_tests.sort_unstable();
        let mut sizes: Vec<&[Id]> = Vec::new();
        for inst in module.globals() {
            match inst.op {
                Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                    let spec_id = self.info.decoration(inst.id, Decoration::SpecId);
                    if let (Some(spec_id), Some((num, default))) =
                        (spec_id, literal(&self.info, inst))
                    {
                        let first = self.spec_tests.partition_point(|test| test.0 < inst.id);
                        let tests = self.spec_tests[first..]
                            .iter()
                            .take_while(|test| test.0 == inst.id);
                        let compared_with = tests.map(|test| test.1).collect();
                        self.spec_constants.push(SpecConstant {
                            spec_id,
                            id: inst.id,
                            num,
                            default,
                            dimension: None,
                            compared_with,
                        });
                    }
                }
                Op::SpecConstantComposite if self.is_workgroup_size(inst.id) => {
                    sizes.push(module.operands(inst))
                }
                Op::ExecutionModeId
                    if module.operands(inst)[1] == ExecutionMode::LocalSizeId as u32 =>
                {
                    sizes.push(&module.operands(inst)[2..]);
                }
                _ => {}
            }
        }
        for constant in &mut self.spec_constants {
            constant.dimension = sizes
                .iter()
                .find_map(|size| size.iter().take(3).position(|&id| id == constant.id));
        }
        self.spec_constants.sort_by_key(|constant| constant.spec_id);
    }

    pub(super) fn is_workgroup_size(&self, id: Id) -> bool {
        self.info.decoration(id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32)
    }
}

/// The kind and bits of a scalar constant, or of a spec constant's default.
pub(super) fn literal(info: &ModuleInfo, inst: &Inst) -> Option<(Num, u64)> {
    let num = scalar_kind(info, info.ty(inst.ty))?;
    let bits = match (inst.op, info.module.operands(inst)) {
        (Op::ConstantTrue | Op::SpecConstantTrue, _) => 1,
        (Op::ConstantFalse | Op::SpecConstantFalse, _) => 0,
        (Op::Constant | Op::SpecConstant, &[low]) => low as u64,
        (Op::Constant | Op::SpecConstant, &[low, high]) => low as u64 | (high as u64) << 32,
        _ => return None,
    };
    Some((num, bits & num.mask()))
}

fn is_comparison(opcode: u32) -> bool {
    Op::IEqual as u32 <= opcode && opcode <= Op::FUnordGreaterThanEqual as u32
}

pub(crate) fn has_implicit_lod(op: Op) -> bool {
    matches!(
        op,
        Op::ImageSampleImplicitLod
            | Op::ImageSampleDrefImplicitLod
            | Op::ImageSampleProjImplicitLod
            | Op::ImageSampleProjDrefImplicitLod
            | Op::ImageSparseSampleImplicitLod
            | Op::ImageSparseSampleDrefImplicitLod
            | Op::ImageQueryLod
    )
}

/// Which part of the machine runs `op`, if it is not lowered to plain steps.
pub(super) fn family(op: Op) -> Option<Family> {
    let within = |first: Op, last: Op| first as u32 <= op as u32 && op as u32 <= last as u32;
    Some(match op {
        Op::Image | Op::ImageSparseTexelsResident => return None,
        Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT => Family::Atomic,
        Op::ImageTexelPointer
        | Op::ImageSparseRead
        | Op::FragmentFetchAMD
        | Op::FragmentMaskFetchAMD => Family::Image,
        Op::CooperativeMatrixLoadKHR
        | Op::CooperativeMatrixStoreKHR
        | Op::CooperativeMatrixMulAddKHR => Family::Matrix,
        Op::SubgroupBallotKHR
        | Op::SubgroupFirstInvocationKHR
        | Op::GroupNonUniformQuadAllKHR
        | Op::GroupNonUniformQuadAnyKHR => Family::Subgroup,
        Op::RayQueryGetIntersectionTriangleVertexPositionsKHR => Family::RayQuery,
        Op::Kill
        | Op::TerminateInvocation
        | Op::DemoteToHelperInvocation
        | Op::IsHelperInvocationEXT
        | Op::MemoryBarrier
        | Op::ReadClockKHR
        | Op::EmitMeshTasksEXT
        | Op::SetMeshOutputsEXT
        | Op::TraceRayKHR
        | Op::TraceNV
        | Op::TraceMotionNV
        | Op::TraceRayMotionNV
        | Op::ExecuteCallableKHR
        | Op::ExecuteCallableNV
        | Op::ReportIntersectionKHR
        | Op::IgnoreIntersectionKHR
        | Op::IgnoreIntersectionNV
        | Op::TerminateRayKHR
        | Op::TerminateRayNV => Family::Stage,
        _ if within(Op::EmitVertex, Op::EndStreamPrimitive) => Family::Stage,
        _ if within(Op::AtomicLoad, Op::AtomicXor) => Family::Atomic,
        _ if within(Op::DPdx, Op::FwidthCoarse) => Family::Derivative,
        _ if within(Op::ImageSampleImplicitLod, Op::ImageQuerySamples)
            || within(Op::ImageSparseSampleImplicitLod, Op::ImageSparseDrefGather) =>
        {
            Family::Image
        }
        _ if within(Op::GroupNonUniformElect, Op::GroupNonUniformQuadSwap)
            || within(Op::GroupAll, Op::GroupSMax)
            || within(Op::SubgroupAllKHR, Op::SubgroupReadInvocationKHR)
            || within(Op::GroupIAddNonUniformAMD, Op::GroupSMaxNonUniformAMD) =>
        {
            Family::Subgroup
        }
        _ if within(
            Op::RayQueryInitializeKHR,
            Op::RayQueryGetIntersectionTypeKHR,
        ) || within(
            Op::RayQueryGetRayTMinKHR,
            Op::RayQueryGetIntersectionWorldToObjectKHR,
        ) =>
        {
            Family::RayQuery
        }
        _ => return None,
    })
}
