//! Extended instruction sets.

use rspirv::grammar::{ExtInstOp, InstructionTable, ext_inst_table};

/// An imported instruction set, as far as its meaning matters to us.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExtSet {
    Glsl,
    OpenCl,
    AmdTrinaryMinMax,
    AmdGcn,
    AmdBallot,
    AmdExplicitVertex,
    /// `NonSemantic.Shader.DebugInfo.*`.
    ShaderDebugInfo,
    DebugPrintf,
    /// Any other `NonSemantic.*` set. Its operands are all ids, so it needs no grammar.
    NonSemantic,
    /// `DebugInfo`, which has literal operands.
    PlainDebugInfo,
    /// `OpenCL.DebugInfo.100`, which has literal operands.
    OpenClDebugInfo,
}

const NAMED: [(&str, ExtSet); 10] = [
    ("GLSL.std.450", ExtSet::Glsl),
    ("OpenCL.std", ExtSet::OpenCl),
    ("SPV_AMD_shader_trinary_minmax", ExtSet::AmdTrinaryMinMax),
    ("SPV_AMD_gcn_shader", ExtSet::AmdGcn),
    ("SPV_AMD_shader_ballot", ExtSet::AmdBallot),
    (
        "SPV_AMD_shader_explicit_vertex_parameter",
        ExtSet::AmdExplicitVertex,
    ),
    ("NonSemantic.Shader.DebugInfo.100", ExtSet::ShaderDebugInfo),
    ("NonSemantic.DebugPrintf", ExtSet::DebugPrintf),
    ("DebugInfo", ExtSet::PlainDebugInfo),
    ("OpenCL.DebugInfo.100", ExtSet::OpenClDebugInfo),
];

impl ExtSet {
    pub fn from_name(name: &str) -> Option<Self> {
        match NAMED.iter().find(|row| row.0 == name) {
            Some(row) => Some(row.1),
            None if name.starts_with("NonSemantic.Shader.DebugInfo.") => {
                Some(Self::ShaderDebugInfo)
            }
            None => name
                .starts_with("NonSemantic.")
                .then_some(Self::NonSemantic),
        }
    }

    /// The set's instructions, where rspirv knows them.
    pub fn table(self) -> Option<&'static InstructionTable<ExtInstOp>> {
        ext_inst_table(NAMED.iter().find(|row| row.1 == self)?.0)
    }

    pub fn is_non_semantic(self) -> bool {
        matches!(
            self,
            Self::ShaderDebugInfo | Self::DebugPrintf | Self::NonSemantic
        )
    }

    /// Whether the set describes the source to a debugger.
    pub fn is_debug_info(self) -> bool {
        matches!(
            self,
            Self::ShaderDebugInfo | Self::PlainDebugInfo | Self::OpenClDebugInfo
        )
    }

    /// Whether some of the set's operands are not ids.
    pub fn has_literals(self) -> bool {
        matches!(
            self,
            Self::OpenCl | Self::PlainDebugInfo | Self::OpenClDebugInfo
        )
    }
}
