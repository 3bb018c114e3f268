//! Which rule each opcode in a function has.

use spirv::Op;

use super::checker::Checker;
use super::fault::Check;
use super::sections::{Section, section_of};
use super::stages::stage;
use super::types::{Type, Want, any, kind};
use crate::grammar::{OperandKind, newer_opcode};
use crate::module::Inst;

impl Checker<'_> {
    /// The rule of an instruction whose operands are known to be in reach. Nothing listed here needs a capability,
    /// other than one that its types or its rule ask for.
    #[inline(never)]
    pub(super) fn operation(&self, inst: &Inst, result: &Type, ops: &[u32]) -> Check {
        let op = inst.op;
        match op {
            Op::Load => self.load(result, ops),
            Op::Store => self.store(ops),
            Op::AccessChain | Op::InBoundsAccessChain => {
                self.access_chain(result, ops[0], &ops[1..])
            }
            Op::CompositeExtract => self.extract(result, ops),
            Op::CompositeConstruct => self.construct(result, ops),
            Op::CompositeInsert => self.insert(result, ops),
            Op::VectorShuffle => self.shuffle(result, ops),
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => {
                self.dynamic_component(result, ops)
            }
            Op::CopyObject => {
                ensure!(self, !result.is(kind::VOID), "void cannot be copied");
                self.has_type(ops[0], result)
            }
            Op::Undef => self.undef(result),
            Op::Select => self.select(result, ops),

            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FNegate => {
                self.float_arithmetic(result, ops)
            }
            Op::IAdd | Op::ISub | Op::IMul | Op::SDiv | Op::SNegate => {
                self.signless_arithmetic(result, ops)
            }
            Op::FRem | Op::FMod => self
                .gives(result, any(kind::FLOATS))
                .and_then(|()| self.float_arithmetic(result, ops)),
            Op::SRem | Op::SMod | Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor | Op::Not => {
                self.int_arithmetic(result, ops, kind::INTS)
            }
            Op::UDiv => self.uniformly(result, ops, kind::UINTS | kind::cooperative(kind::UINT)),
            Op::UMod => self.uniformly(result, ops, kind::UINTS),
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                self.shift(result, ops)
            }
            Op::VectorTimesScalar => self.scaled(result, ops, kind::vector(kind::FLOAT)),
            Op::MatrixTimesScalar => self.scaled(result, ops, kind::MATRIX | kind::COOPERATIVE),
            Op::Dot => self.dot(result, ops),
            Op::VectorTimesMatrix
            | Op::MatrixTimesVector
            | Op::MatrixTimesMatrix
            | Op::OuterProduct => self.product(op, result, ops),
            Op::Transpose => self.transpose(result, ops[0]),
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended => {
                self.with_carry(result, ops, kind::UINTS)
            }
            Op::SMulExtended => self.with_carry(result, ops, kind::INTS),

            Op::LogicalAnd
            | Op::LogicalOr
            | Op::LogicalNot
            | Op::LogicalEqual
            | Op::LogicalNotEqual => self.uniformly(result, ops, kind::BOOLS),
            Op::Any | Op::All => {
                self.signature(result, Want::BOOL, ops, &[any(kind::vector(kind::BOOL))])
            }
            Op::IEqual | Op::INotEqual => self.int_comparison(result, ops),
            Op::ULessThan | Op::ULessThanEqual | Op::UGreaterThan | Op::UGreaterThanEqual => {
                self.int_comparison(result, ops)
            }
            Op::SLessThan | Op::SLessThanEqual | Op::SGreaterThan | Op::SGreaterThanEqual => {
                self.int_comparison(result, ops)
            }
            Op::IsNan
            | Op::IsInf
            | Op::FOrdEqual
            | Op::FUnordEqual
            | Op::FOrdNotEqual
            | Op::FUnordNotEqual => self.float_comparison(result, ops),
            Op::FOrdLessThan
            | Op::FUnordLessThan
            | Op::FOrdLessThanEqual
            | Op::FUnordLessThanEqual => self.float_comparison(result, ops),
            Op::FOrdGreaterThan
            | Op::FUnordGreaterThan
            | Op::FOrdGreaterThanEqual
            | Op::FUnordGreaterThanEqual => self.float_comparison(result, ops),

            Op::ConvertFToU => self.change_kind(inst, result, ops[0], kind::FLOAT, kind::UINT),
            Op::ConvertFToS => self.change_kind(inst, result, ops[0], kind::FLOAT, kind::INT),
            Op::ConvertSToF | Op::ConvertUToF => {
                self.change_kind(inst, result, ops[0], kind::INT, kind::FLOAT)
            }
            Op::UConvert => self.change_width(inst, result, ops[0], kind::INT, kind::UINT),
            Op::SConvert => self.change_width(inst, result, ops[0], kind::INT, kind::INT),
            Op::FConvert => self.change_width(inst, result, ops[0], kind::FLOAT, kind::FLOAT),
            Op::Bitcast => self.bitcast(result, ops[0]),
            Op::QuantizeToF16 => {
                self.gives(result, any(kind::FLOATS).bits(32))?;
                self.has_type(ops[0], result)
            }

            Op::SampledImage => self.sampled_image(result, ops),
            Op::Image => self.gives_type(
                result,
                self.element(self.is(ops[0], any(kind::SAMPLED_IMAGE))?),
            ),
            Op::ControlBarrier => self.control_barrier(ops),
            Op::MemoryBarrier => self.ordering(op, ops[0], ops[1]),
            Op::NoLine => Ok(()),
            _ => self.guarded_operation(inst, result, ops),
        }
    }

    /// The opcodes that may need a capability, an extension or a version.
    #[inline(never)]
    fn guarded_operation(&self, inst: &Inst, result: &Type, ops: &[u32]) -> Check {
        let op = inst.op;
        let among = |first: Op, last: Op| (first as u16..=last as u16).contains(&inst.opcode);
        if among(Op::ImageSampleImplicitLod, Op::ImageWrite)
            || among(Op::ImageSparseSampleImplicitLod, Op::ImageSparseDrefGather)
        {
            self.op_enabled(inst)?;
            return self.texel_access(inst, result, ops);
        }
        self.is_not_misplaced(inst)?;
        self.all_enabled(inst)?;
        match op {
            Op::InBoundsPtrAccessChain | Op::UntypedInBoundsPtrAccessChainKHR
                if result.holds(self.logical_pointers) =>
            {
                Err(self.fault(format_args!("this instruction takes no logical pointer")))
            }
            Op::RawAccessChainNV => self.raw_access_chain(result, ops),
            Op::TensorReadARM | Op::TensorWriteARM | Op::TensorQuerySizeARM => {
                self.tensor_operation(op, result, ops)
            }
            Op::BitCastArrayQCOM | Op::ExtractSubArrayQCOM => {
                self.array_of_fragments(op, result, ops)
            }
            Op::CompositeConstructCoopMatQCOM => self.matrix_as_array(result, self.of(ops[0])),
            Op::CompositeExtractCoopMatQCOM => self.matrix_as_array(self.of(ops[0]), result),
            Op::UntypedImageTexelPointerEXT => {
                self.texel_pointer(result, self.ty(ops[0])?, &ops[1..])
            }
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                self.pointer_access_chain(result, ops)
            }
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => {
                self.untyped_access_chain(result, ops, false)
            }
            Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => {
                self.untyped_access_chain(result, ops, true)
            }
            Op::CopyMemory | Op::CopyMemorySized => self.copy_memory(op, ops),
            Op::ArrayLength => {
                let pointer = self.is(ops[0], any(kind::TYPED_POINTER))?;
                self.array_length(result, pointer, self.element(pointer), ops[1])
            }
            Op::UntypedArrayLengthKHR => self.array_length(
                result,
                self.is(ops[1], any(kind::UNTYPED_POINTER))?,
                self.ty(ops[0])?,
                ops[2],
            ),
            Op::PtrEqual | Op::PtrNotEqual => self.pointer_comparison(result, Want::BOOL, ops),
            Op::PtrDiff => self.pointer_comparison(result, Want::INT, ops),
            Op::BufferPointerEXT => self.buffer_pointer(inst, result, ops[0]),
            Op::LifetimeStart | Op::LifetimeStop => self
                .pointer_into(ops[0], &[spirv::StorageClass::Function])
                .map(drop),
            Op::CopyLogical => self.copy_logical(result, ops[0]),
            Op::CompositeConstructReplicateEXT => self.replicated(result, ops[0]),

            Op::BitFieldInsert
            | Op::BitFieldSExtract
            | Op::BitFieldUExtract
            | Op::BitReverse
            | Op::BitCount => self.bit_field(op, result, ops),
            Op::IsFinite
            | Op::IsNormal
            | Op::SignBitSet
            | Op::LessOrGreater
            | Op::Ordered
            | Op::Unordered => self.float_comparison(result, ops),
            Op::FmaKHR => self.float_arithmetic(result, ops),
            _ if among(Op::SDot, Op::SUDotAccSat) => self.integer_dot(op, result, ops),
            _ if among(Op::DPdx, Op::FwidthCoarse) => self.derivative(result, ops[0]),
            _ if among(Op::ConvertPtrToU, Op::GenericCastToPtrExplicit) => {
                self.address_conversion(op, result, ops)
            }

            Op::ImageSparseRead => self.texel_access(inst, result, ops),
            Op::ImageTexelPointer => self.texel_pointer(
                result,
                self.element(self.is(ops[0], any(kind::TYPED_POINTER))?),
                ops,
            ),
            Op::ImageSparseTexelsResident => self.signature(result, Want::BOOL, ops, &[Want::INT]),
            _ if among(Op::ImageQueryFormat, Op::ImageQuerySamples) => {
                self.image_query(op, result, ops)
            }

            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT => {
                self.atomic(op, result, ops)
            }
            Op::AtomicFlagTestAndSet | Op::AtomicFlagClear => self.atomic(op, result, ops),
            _ if among(Op::AtomicLoad, Op::AtomicXor) => self.atomic(op, result, ops),
            Op::ReadClockKHR => self.read_clock(result, ops[0]),
            Op::GroupNonUniformRotateKHR => self.subgroup(op, result, ops),
            _ if among(Op::GroupNonUniformElect, Op::GroupNonUniformQuadSwap) => {
                self.subgroup(op, result, ops)
            }
            _ if among(Op::GroupAll, Op::GroupSMax) => self.group(op, result, ops),

            Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation => {
                // The grammar gives it the capability Shader, which says nothing of the version.
                let is_early = op == Op::TerminateInvocation
                    && self.version < 6
                    && !self.has_extension("SPV_KHR_terminate_invocation");
                ensure!(
                    self,
                    !is_early,
                    "OpTerminateInvocation needs SPIR-V 1.6 or the extension SPV_KHR_terminate_invocation"
                );
                self.only_in(stage::FRAGMENT)
            }
            Op::IsHelperInvocationEXT => self
                .gives(result, Want::BOOL)
                .and_then(|()| self.only_in(stage::FRAGMENT)),
            Op::BeginInvocationInterlockEXT | Op::EndInvocationInterlockEXT => self
                .not_in(stage::WITHOUT_INTERLOCK)
                .and_then(|()| self.only_in(stage::FRAGMENT)),
            Op::EmitVertex | Op::EndPrimitive => self.only_in(stage::GEOMETRY),
            Op::EmitStreamVertex | Op::EndStreamPrimitive => {
                self.is(ops[0], Want::INT)?;
                self.must_be_constant(ops[0])
                    .and_then(|()| self.only_in(stage::GEOMETRY))
            }
            Op::EmitMeshTasksEXT | Op::SetMeshOutputsEXT => self.mesh_output(op, ops),
            Op::AssumeTrueKHR => self.are(ops, &[Want::BOOL]),
            Op::ExpectKHR => self.uniformly(result, ops, kind::BOOLS | kind::INTS),
            _ if (newer_opcode::F_DOT2_MIX_ACC32..=newer_opcode::F_DOT4_MIX_ACC32)
                .contains(&inst.opcode) =>
            {
                self.mixed_dot(inst.opcode, result, ops)
            }
            _ if inst.opcode == newer_opcode::POISON => self.undef(result),
            _ if inst.opcode == newer_opcode::FREEZE => self.has_type(ops[0], result),
            _ if inst.opcode == newer_opcode::ABORT => {
                let fits = self.alike(self.of(ops[1]), self.ty(ops[0])?, false);
                ensure!(
                    self,
                    fits,
                    "the message %{} must have the members and lengths of %{}",
                    ops[1],
                    ops[0]
                );
                Ok(())
            }
            _ if inst.opcode == newer_opcode::MATRIX_COORDINATE => self.signature(
                result,
                Want::ivec(2),
                ops,
                &[any(kind::COOPERATIVE), Want::INT32],
            ),
            _ if inst.info().name.starts_with("CooperativeMatrix") => {
                self.cooperative(op, result, ops)
            }
            _ => self.ray_operation(op, result, ops),
        }
    }

    /// `inst`, which lies in the middle of a block, may be there.
    pub(super) fn is_not_misplaced(&self, inst: &Inst) -> Check {
        let rule = match inst.op {
            Op::Phi => "a phi must come first in its block, and not in a function's first block",
            Op::Variable | Op::UntypedVariableKHR => {
                "a variable must come first in its function's first block"
            }
            Op::SelectionMerge | Op::LoopMerge => {
                "a merge instruction must come just before its block's branch"
            }
            Op::FunctionParameter => "parameters must follow OpFunction",
            _ if matches!(Section::of(inst.op), Section::Graphs) => {
                "a graph cannot lie in a function"
            }
            _ if inst.is_type()
                || inst.is_constant()
                || (section_of(inst) as u8) < Section::Declarations as u8 =>
            {
                return self.is_in_order(inst, Section::Functions);
            }
            _ => return Ok(()),
        };
        Err(self.fault(format_args!("{rule}")))
    }

    /// The result and the first operands are of these types.
    pub(super) fn signature(
        &self,
        result: &Type,
        gives: Want,
        ops: &[u32],
        takes: &[Want],
    ) -> Check {
        self.gives(result, gives)?;
        self.are(ops, takes)
    }

    /// The name of an enumerant, for a message.
    pub(super) fn class_name(&self, class: u32) -> String {
        super::features::name(OperandKind::StorageClass, class)
    }
}
