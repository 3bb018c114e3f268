//! Extended instruction sets.

use super::tables::{Row, SETS, find};

/// The grammar of one set.
#[derive(Debug)]
pub struct ExtTable {
    /// What it is imported as. A revision follows a name that ends in a dot.
    pub name: &'static str,
    /// Whether some of its operands are not ids.
    pub has_literals: bool,
    /// Its instructions, sorted by number.
    pub all: &'static [Row],
}

impl ExtTable {
    /// The grammar of the set that is imported as `name`.
    pub fn of(name: &str) -> Option<&'static Self> {
        SETS.iter().find(|set| set.is_imported_as(name))
    }

    fn is_imported_as(&self, name: &str) -> bool {
        name == self.name || self.name.ends_with('.') && name.starts_with(self.name)
    }

    pub fn get(&self, number: u32) -> Option<&'static Row> {
        find(self.all, number, number.wrapping_sub(1) as usize)
    }
}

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
    /// Any other set of the grammar, such as TOSA, by its place there.
    Other(u8),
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
    ("NonSemantic.Shader.DebugInfo.", ExtSet::ShaderDebugInfo),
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
            None if name.starts_with("NonSemantic.") => Some(Self::NonSemantic),
            None => SETS
                .iter()
                .position(|set| set.is_imported_as(name))
                .map(|place| Self::Other(place as u8)),
        }
    }

    /// The set's instructions, unless it is one of several that `NonSemantic` stands for.
    pub fn table(self) -> Option<&'static ExtTable> {
        match self {
            Self::Other(place) => SETS.get(place as usize),
            _ => ExtTable::of(NAMED.iter().find(|row| row.1 == self)?.0),
        }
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
        match self {
            Self::Other(place) => SETS[place as usize].has_literals,
            _ => matches!(
                self,
                Self::OpenCl | Self::PlainDebugInfo | Self::OpenClDebugInfo
            ),
        }
    }
}
