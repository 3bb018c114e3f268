//! A parsed module, and the questions that everything above asks of one.

use std::ops::Range;

use spirv::Op;

use super::info::Tables;
use super::{Id, Inst};
use crate::binary;
use crate::grammar::{self, Context, ExtSet, OperandKind};

/// A function. Its parameters lie between `first` and its first block.
#[derive(Clone, Debug)]
pub struct Function {
    pub id: Id,
    /// The place of `OpFunction` in `Module::insts`.
    pub first: u32,
    /// The place of `OpFunctionEnd`.
    pub last: u32,
    /// Its part of `Module::blocks`. Empty for a declaration.
    pub blocks: Range<usize>,
}

/// A block.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub label: Id,
    /// The place of `OpLabel` in `Module::insts`.
    pub first: u32,
    /// The place of the terminator.
    pub last: u32,
}

/// An `OpEntryPoint`, taken apart.
#[derive(Clone, Debug)]
pub struct EntryPoint<'a> {
    pub model: spirv::ExecutionModel,
    pub function: Id,
    pub name: String,
    pub interface: &'a [Id],
}

/// A parsed module.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The whole binary, header included. It is also the pool of operands.
    pub words: Vec<u32>,
    /// Every instruction, in the module's order.
    pub insts: Vec<Inst>,
    /// For each id below the bound, its place in `insts`, or `Module::UNDEFINED`.
    pub defs: Vec<u32>,
    pub functions: Vec<Function>,
    pub blocks: Vec<Block>,
    /// Each `OpExtInstImport`.
    pub imports: Vec<(Id, ExtSet)>,
    /// Where the graphs start in `insts`. They follow the functions, and last to the end.
    pub graphs_start: usize,
    /// What `Module::info` gives.
    pub(super) tables: Tables,
}

impl Module {
    pub const UNDEFINED: u32 = u32::MAX;

    /// The version word, as in `0x0001_0500` for 1.5.
    pub fn version(&self) -> u32 {
        self.words[1]
    }

    /// One more than the largest id allowed.
    pub fn bound(&self) -> u32 {
        self.defs.len() as u32
    }

    /// The words after the result type and result.
    #[inline(always)]
    pub fn operands(&self, inst: &Inst) -> &[u32] {
        let words: &[u32] = &self.words;
        &words[inst.start as usize..inst.start as usize + inst.len as usize]
    }

    /// The instruction that defines `id`. Takes any number.
    #[inline(always)]
    pub fn def(&self, id: Id) -> Option<&Inst> {
        let (defs, insts): (&[u32], &[Inst]) = (&self.defs, &self.insts);
        if id as usize >= defs.len() || defs[id as usize] == Self::UNDEFINED {
            return None;
        }
        Some(&insts[defs[id as usize] as usize])
    }

    /// The type of the value `id`, or zero.
    #[inline(always)]
    pub fn type_of(&self, id: Id) -> Id {
        match self.def(id) {
            Some(inst) => inst.ty,
            None => 0,
        }
    }

    /// The instructions before the first function or graph.
    pub fn globals(&self) -> &[Inst] {
        let (insts, functions): (&[Inst], &[Function]) = (&self.insts, &self.functions);
        &insts[..match functions {
            [first, ..] if (first.first as usize) < self.graphs_start => first.first as usize,
            _ => self.graphs_start,
        }]
    }

    /// The entry points and definitions of ARM's graphs, which compute on tensors and call no function.
    pub fn graphs(&self) -> &[Inst] {
        &self.insts[self.graphs_start..]
    }

    /// The set that the `OpExtInstImport` with this id names.
    pub fn ext_set(&self, id: Id) -> Option<ExtSet> {
        self.imports
            .iter()
            .find(|import| import.0 == id)
            .map(|import| import.1)
    }

    /// The literal string that starts at operand word `at`.
    pub fn string(&self, inst: &Inst, at: usize) -> String {
        binary::read_string(&self.operands(inst)[at..]).0
    }

    pub fn entry_points(&self) -> impl Iterator<Item = EntryPoint<'_>> {
        self.globals()
            .iter()
            .filter(|inst| matches!(inst.op, Op::EntryPoint))
            .filter_map(|inst| {
                let operands = self.operands(inst);
                let (name, count) = binary::read_string(&operands[2..]);
                let model = spirv::ExecutionModel::from_u32(operands[0])?;
                Some(EntryPoint {
                    model,
                    function: operands[1],
                    name,
                    interface: &operands[2 + count..],
                })
            })
    }

    /// Whether the module seems to end early, between two instructions: it names a function that it does not have, or
    /// has none and is no library.
    pub fn looks_cut_short(&self) -> bool {
        let lacks_function = |inst: &Inst| match inst.op {
            Op::EntryPoint => self.def(self.operands(inst)[1]).is_none(),
            Op::FunctionCall => self.def(self.operands(inst)[0]).is_none(),
            _ => false,
        };
        let is_linkage = |inst: &Inst| {
            inst.op == Op::Capability && self.operands(inst) == [spirv::Capability::Linkage as u32]
        };
        self.insts.iter().any(lacks_function)
            || self.functions.is_empty()
                && self.graphs().is_empty()
                && !self.insts.iter().any(is_linkage)
    }

    /// What the module contributes to the layout of `inst`.
    pub fn context(&self, inst: &Inst) -> Context {
        match (inst.op, self.operands(inst).first()) {
            (Op::Switch, Some(&selector)) => {
                let ty = self
                    .def(self.type_of(selector))
                    .filter(|ty| matches!(ty.op, Op::TypeInt));
                Context {
                    wide_selector: ty.is_some_and(|ty| self.operands(ty)[0] > 32),
                    set: None,
                }
            }
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, Some(&set)) => Context {
                wide_selector: false,
                set: self.ext_set(set),
            },
            _ => Context::default(),
        }
    }

    /// Calls `visit(kind, first word, word count)` for each operand of `inst`. Slower than its id mask.
    pub fn walk(&self, inst: &Inst, visit: &mut dyn FnMut(OperandKind, usize, usize)) {
        let walked = grammar::walk(inst.info(), self.operands(inst), self.context(inst), visit);
        debug_assert!(walked.is_ok(), "parsing walked the same words");
    }

    /// The `OpSelectionMerge` or `OpLoopMerge` of `block`.
    #[inline]
    pub fn merge_of(&self, block: &Block) -> Option<&Inst> {
        let inst = &self.insts[block.last as usize - 1];
        if matches!(inst.op, Op::SelectionMerge | Op::LoopMerge) {
            Some(inst)
        } else {
            None
        }
    }
}
