//! The module from top to bottom: the order of its sections, and the instructions outside functions.

use spirv::{AddressingModel, Capability, MemoryModel, Op};

use super::body::UNDEFINED_VALUE;
use super::checker::{Checker, home};
use super::fault::{Check, NOWHERE};
use super::types::{Type, kind};
use crate::error::ErrorKind;
use crate::grammar::{OperandKind, newer_opcode};
pub(super) use crate::module::Section;
use crate::module::{Id, Inst};

const SECTION_NAMES: [&str; 14] = [
    "capabilities",
    "extensions",
    "imports",
    "memory model",
    "addressing mode",
    "entry points",
    "execution modes",
    "sources and strings",
    "names",
    "processing notes",
    "decorations",
    "types, constants and global variables",
    "functions",
    "graphs",
];

/// The first section that may hold `inst`.
#[inline(always)]
pub(super) fn section_of(inst: &Inst) -> Section {
    let section = Section::of(inst.op);
    match inst.op {
        _ if !matches!(section, Section::Declarations) => section,
        Op::Variable | Op::Undef | Op::Line | Op::NoLine | Op::ExtInst => Section::Declarations,
        Op::UntypedVariableKHR | Op::ExtInstWithForwardRefsKHR => Section::Declarations,
        _ if inst.is_type() || inst.is_constant() || inst.opcode == newer_opcode::POISON => {
            Section::Declarations
        }
        _ => Section::Functions,
    }
}

impl Checker<'_> {
    pub(super) fn module(&mut self) -> Check {
        let target = self.options.target_for(self.module);
        let newest = target.spirv_version() >> 8 & 0xff;
        let version = self.version;
        ensure!(
            self,
            version <= newest,
            "the module is SPIR-V 1.{version}, but {target} takes at most 1.{newest}"
        );
        let (bound, most) = (self.module.bound(), self.options.limits.id_bound);
        self.within(bound as usize, most, "as the id bound")?;
        let declarations = self.preamble()?;
        self.declarations(declarations)?;
        self.functions()?;
        self.graphs()?;
        self.second_pass()?;
        self.entry_points()
    }

    /// Checks all that comes before the types, and gives the place where they start.
    fn preamble(&mut self) -> Check<usize> {
        let (module, globals) = (self.module, self.module.globals());
        let (mut section, mut has_model, mut at) = (Section::Capabilities, false, 0);
        let mut has_handles = false;
        while at < globals.len() {
            let inst = &globals[at];
            let (own, operands) = (section_of(inst), module.operands(inst));
            self.at = at;
            if own as u8 != section as u8 {
                if own as u8 >= Section::Declarations as u8 {
                    break;
                }
                self.is_in_order(inst, section)?;
                ensure!(
                    self,
                    has_model || own as u8 <= Section::MemoryModel as u8,
                    "OpMemoryModel must come first"
                );
                section = own;
            }
            match inst.op {
                Op::Name => _ = self.defined_anywhere(operands[0])?,
                Op::MemberName => _ = self.has_member(operands[0], operands[1])?,
                Op::Decorate => self.decorate(inst, operands)?,
                Op::MemberDecorate => self.decorate_member(inst, operands)?,
                Op::Capability => self.features.declare(operands[0]),
                Op::ConditionalCapabilityINTEL
                | Op::ConditionalExtensionINTEL
                | Op::ConditionalEntryPointINTEL => self.conditional(inst, operands)?,
                Op::SamplerImageAddressingModeNV => {
                    self.op_enabled(inst)?;
                    ensure!(
                        self,
                        matches!(operands[0], 32 | 64),
                        "a handle has 32 or 64 bits"
                    );
                    has_handles = true;
                }
                Op::Extension => self.extension(operands)?,
                Op::ExtInstImport => self.import(inst)?,
                Op::MemoryModel => {
                    ensure!(self, !has_model, "a module has only one OpMemoryModel");
                    has_model = true;
                    self.memory_model(operands)?;
                }
                Op::EntryPoint => self.note_entry_point(operands)?,
                Op::ExecutionMode | Op::ExecutionModeId => self.execution_mode(inst, operands)?,
                Op::String => self.define(inst.id, home::STRING, 0, 0),
                Op::Source if operands.len() > 2 => self.defined_before(operands[2])?,
                Op::Source | Op::SourceExtension => {}
                Op::SourceContinued => {
                    let continues = matches!(globals[at - 1].op, Op::Source | Op::SourceContinued);
                    ensure!(self, continues, "OpSourceContinued must follow OpSource");
                }
                _ if own == Section::Decorations => self.rare_annotation(inst, operands)?,
                _ => self.op_enabled(inst)?,
            }
            at += 1;
        }
        self.at = NOWHERE;
        ensure!(self, has_model, "the module has no OpMemoryModel");
        ensure!(
            self,
            has_handles || !self.has(Capability::BindlessTextureNV),
            "BindlessTextureNV needs OpSamplerImageAddressingModeNV"
        );
        self.settle_stages();
        Ok(at)
    }

    pub(super) fn is_in_order(&self, inst: &Inst, reached: Section) -> Check {
        let own = section_of(inst) as usize;
        let (name, later) = (SECTION_NAMES[own], SECTION_NAMES[reached as usize]);
        ensure!(
            self,
            own >= reached as usize,
            "this belongs with the {name}, before the {later}"
        );
        Ok(())
    }

    fn memory_model(&mut self, operands: &[u32]) -> Check {
        let here = self.at;
        for (at, inst) in self.module.insts[..here].iter().enumerate() {
            if matches!(inst.op, Op::Capability) {
                self.at = at;
                self.capability(self.module.operands(inst)[0])?;
            } else if !matches!(inst.op, Op::Extension | Op::ExtInstImport) {
                self.at = at;
                self.op_enabled(inst)?;
            }
        }
        self.at = here;
        self.enabled(OperandKind::AddressingModel, operands[0])?;
        self.enabled(OperandKind::MemoryModel, operands[1])?;
        self.features.addressing =
            AddressingModel::from_u32(operands[0]).unwrap_or(AddressingModel::Logical);
        self.features.memory_model =
            MemoryModel::from_u32(operands[1]).unwrap_or(MemoryModel::Simple);
        ensure!(
            self,
            !self.has(Capability::VulkanMemoryModel)
                || matches!(self.features.memory_model, MemoryModel::Vulkan),
            "the capability VulkanMemoryModel needs the Vulkan memory model"
        );
        vulkan!(
            self,
            self.has_logical_pointers(),
            "addressing must be Logical or PhysicalStorageBuffer64"
        );
        Ok(())
    }

    pub(super) fn declarations(&mut self, first: usize) -> Check {
        let (module, globals) = (self.module, self.module.globals());
        self.settle_types();
        let mut at = first;
        while at < globals.len() {
            let inst = &globals[at];
            let operands = module.operands(inst);
            self.at = at;
            match inst.op {
                Op::Constant => self.number(inst, operands, home::CONSTANT)?,
                Op::TypePointer => self.pointer_type(inst, operands)?,
                Op::Variable | Op::UntypedVariableKHR => self.global_variable(inst, operands)?,
                Op::Line => self.line(operands)?,
                Op::NoLine => {}
                Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                    self.extended_outside_block(inst, Section::Declarations)?
                }
                Op::Undef => self.global_undef(inst)?,
                Op::TypeStructContinuedINTEL
                | Op::ConstantCompositeContinuedINTEL
                | Op::SpecConstantCompositeContinuedINTEL => {
                    self.op_enabled(inst)?;
                    let mut fault = self.fault(format_args!(
                        "a declaration that spans several instructions is not supported"
                    ));
                    fault.kind = ErrorKind::Unknown;
                    return Err(fault);
                }
                _ if inst.is_constant() => self.constant(inst, operands)?,
                _ if inst.is_type() => self.declare_type(inst, operands)?,
                _ if inst.opcode == newer_opcode::POISON => {
                    self.op_enabled(inst)?;
                    self.global_undef(inst)?;
                }
                _ => {
                    self.is_in_order(inst, Section::Declarations)?;
                    return Err(self.fault(format_args!("this instruction must be inside a block")));
                }
            }
            at += 1;
        }
        Ok(())
    }

    pub(super) fn line(&self, operands: &[u32]) -> Check {
        ensure!(
            self,
            self.home(operands[0]) == home::STRING,
            "the file %{} must be an OpString",
            operands[0]
        );
        Ok(())
    }

    #[inline(always)]
    pub(super) fn defined_anywhere(&self, id: Id) -> Check<&Inst> {
        match self.module.def(id) {
            Some(inst) => Ok(inst),
            None => Err(self.fault(format_args!("%{id} is never defined"))),
        }
    }

    pub(super) fn defined_before(&self, id: Id) -> Check {
        self.defined_anywhere(id)?;
        ensure!(
            self,
            self.home(id) != home::NONE,
            "%{id} is used before its definition"
        );
        Ok(())
    }

    /// `id` is a struct, which may be declared later, with this member. Gives its member count.
    #[inline(always)]
    pub(super) fn has_member(&self, id: Id, member: u32) -> Check<u32> {
        let structure = self.defined_anywhere(id)?;
        ensure!(
            self,
            matches!(structure.op, Op::TypeStruct),
            "%{id} must be a struct type"
        );
        ensure!(
            self,
            member < structure.len as u32,
            "%{id} has no member {member}"
        );
        Ok(structure.len as u32)
    }

    pub(super) fn undef(&self, result: &Type) -> Check {
        ensure!(
            self,
            !result.is(kind::VOID | kind::FUNCTION),
            "OpUndef must have the type of a value"
        );
        self.computable(result)
    }

    fn global_undef(&mut self, inst: &Inst) -> Check {
        let result = self.ty(inst.ty)?;
        self.undef(result)?;
        self.define(inst.id, home::GLOBAL, result.place, UNDEFINED_VALUE);
        Ok(())
    }

    /// A capability, an extension or an entry point that a spec constant may switch off. The module must be valid with it.
    fn conditional(&mut self, inst: &Inst, operands: &[u32]) -> Check {
        let (condition, rest) = (operands[0], &operands[1..]);
        let is_switch = self.defined_anywhere(condition)?.is_constant()
            && self.info.type_of(condition).is(kind::BOOL);
        ensure!(
            self,
            is_switch,
            "the condition %{condition} must be a bool constant"
        );
        match inst.op {
            Op::ConditionalCapabilityINTEL => self.features.declare(rest[0]),
            Op::ConditionalExtensionINTEL => self.extension(rest)?,
            _ => self.note_entry_point(rest)?,
        }
        Ok(())
    }
}
