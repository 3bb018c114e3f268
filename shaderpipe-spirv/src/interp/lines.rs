//! The source line of each instruction, from `OpLine` and from `DebugLine`.

use std::collections::HashMap;
use std::fmt;

use spirv::Op;

use crate::grammar::ExtSet;
use crate::module::{Id, Inst, Module, is_terminator};

/// Instructions of NonSemantic.Shader.DebugInfo.100.
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

/// A line of a shader's source. It prints as `FILE:LINE`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The file, as the module names it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

pub(crate) struct Lines {
    /// For each instruction, the `OpString` of its file and its line, or zeros.
    lines: Vec<(Id, u32)>,
    files: HashMap<Id, String>,
}

impl Lines {
    pub fn new(module: &Module) -> Self {
        let (mut lines, mut files) = (Vec::with_capacity(module.insts.len()), HashMap::new());
        let mut current = (0, 0);
        for inst in &module.insts {
            if let Some(marked) = marker(module, inst) {
                let name = module.def(marked.0).filter(|def| def.op == Op::String);
                current = name.map_or((0, 0), |name| {
                    files
                        .entry(name.id)
                        .or_insert_with(|| module.string(name, 0).replace(char::is_control, "?"));
                    marked
                });
            }
            lines.push(current);
            if is_terminator(inst.op) {
                current = (0, 0);
            }
        }
        Self { lines, files }
    }

    /// Puts `folder` before each relative file name.
    #[cfg(feature = "run")]
    pub fn under(mut self, folder: &std::path::Path) -> Self {
        for name in self.files.values_mut() {
            *name = folder.join(&*name).display().to_string();
        }
        self
    }

    /// The file and line of the instruction at this place in `Module::insts`. Takes any number.
    pub fn get(&self, inst: u32) -> Option<(&str, u32)> {
        let &(file, line) = self.lines.get(inst as usize).filter(|at| at.1 != 0)?;
        Some((self.files.get(&file)?, line))
    }

    pub fn at(&self, inst: u32) -> Option<Location> {
        let (file, line) = self.get(inst)?;
        let file = file.to_owned();
        Some(Location { file, line })
    }

    /// Like `at`, but an instruction without a line takes that of the nearest one before it in its function.
    /// Compilers leave the line off branches and phis.
    pub fn near(&self, module: &Module, inst: u32) -> Option<Location> {
        let before = module.insts.get(..=inst as usize)?.iter().enumerate().rev();
        before
            .take_while(|(_, inst)| inst.op != Op::FunctionEnd)
            .find_map(|(at, _)| self.at(at as u32))
    }
}

/// The file and line that hold from `inst` on, if it changes them.
fn marker(module: &Module, inst: &Inst) -> Option<(Id, u32)> {
    let operands = module.operands(inst);
    match inst.op {
        Op::Line => Some((operands[0], operands[1])),
        Op::NoLine => Some((0, 0)),
        Op::ExtInst if module.ext_set(operands[0]) == Some(ExtSet::ShaderDebugInfo) => {
            let operand = |id, at: usize| module.operands(module.def(id)?).get(at).copied();
            match operands[1..] {
                [DEBUG_LINE, source, line, ..] => Some((operand(source, 2)?, operand(line, 0)?)),
                [DEBUG_NO_LINE] => Some((0, 0)),
                _ => None,
            }
        }
        _ => None,
    }
}
