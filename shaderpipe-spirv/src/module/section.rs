//! The order of a module's parts.

use spirv::Op;

/// The sections of a module, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    AddressingMode,
    EntryPoints,
    ExecutionModes,
    Sources,
    Names,
    Processes,
    Decorations,
    Declarations,
    Functions,
    Graphs,
}

impl Section {
    pub const ALL: [Self; 14] = [
        Self::Capabilities,
        Self::Extensions,
        Self::Imports,
        Self::MemoryModel,
        Self::AddressingMode,
        Self::EntryPoints,
        Self::ExecutionModes,
        Self::Sources,
        Self::Names,
        Self::Processes,
        Self::Decorations,
        Self::Declarations,
        Self::Functions,
        Self::Graphs,
    ];

    /// The section of an instruction that is outside any function.
    #[inline(always)]
    pub fn of(op: Op) -> Self {
        match op {
            Op::Capability | Op::ConditionalCapabilityINTEL => Self::Capabilities,
            Op::Extension | Op::ConditionalExtensionINTEL => Self::Extensions,
            Op::ExtInstImport => Self::Imports,
            Op::MemoryModel => Self::MemoryModel,
            Op::SamplerImageAddressingModeNV => Self::AddressingMode,
            Op::EntryPoint | Op::ConditionalEntryPointINTEL => Self::EntryPoints,
            Op::ExecutionMode | Op::ExecutionModeId => Self::ExecutionModes,
            Op::String | Op::SourceExtension | Op::Source | Op::SourceContinued => Self::Sources,
            Op::Name | Op::MemberName => Self::Names,
            Op::ModuleProcessed => Self::Processes,
            Op::Decorate | Op::DecorateId | Op::DecorateString => Self::Decorations,
            Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT => {
                Self::Decorations
            }
            Op::DecorationGroup | Op::GroupDecorate | Op::GroupMemberDecorate => Self::Decorations,
            Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => {
                Self::Decorations
            }
            Op::GraphEntryPointARM | Op::GraphARM | Op::GraphEndARM => Self::Graphs,
            Op::GraphInputARM | Op::GraphSetOutputARM => Self::Graphs,
            _ => Self::Declarations,
        }
    }
}
