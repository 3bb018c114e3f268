//! The forms that nearly all instructions have, found by an instruction's first word.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use spirv::{Decoration, Op, StorageClass};

use super::{IdMask, Inst, is_terminator};
use crate::grammar::{self, OpInfo, Shape};

/// Opcodes from here on belong to extensions.
const CORE_OPCODES: usize = 512;
/// How many words after an instruction's first a form can have.
pub(super) const LANES: usize = 8;
/// Room for each word count of a form.
const COUNTS: usize = 16;
/// A first word with any of these bits has no form.
const RARE_BITS: u32 = !((COUNTS as u32 - 1) << 16 | (CORE_OPCODES as u32 - 1));

/// What is left to check once an instruction's ids are known to be in range.
#[derive(Clone, Copy)]
pub(super) enum Check {
    Nothing,
    /// It opens a block.
    Label,
    /// It closes one.
    Terminator,
    /// The word at `Form::checked` is one of `Form::allowed`.
    Enumerant,
    /// One string runs from there to the end.
    String,
    /// The word there names `GLSL.std.450`.
    Glsl,
}

/// An opcode with a number of words.
#[derive(Clone, Copy)]
pub(super) struct Form {
    /// Its `start` counts from its first word. Its type and result are all ones if it has them.
    pub inst: Inst,
    /// A bit for each value below 64.
    pub allowed: u64,
    pub check: Check,
    pub checked: u8,
    /// Where its result is, if it has one.
    pub result: u8,
    /// The top bit, for each word after the first that is an id. The result type and the result are ids like any other.
    pub lanes: [u32; LANES],
}

pub(super) struct Forms {
    /// By word count and opcode, a place in `all` or past its end.
    places: Box<[u16; COUNTS * CORE_OPCODES]>,
    all: Box<[Form]>,
}

pub(super) static FORMS: LazyLock<Forms> = LazyLock::new(Forms::new);

impl Forms {
    fn new() -> Self {
        let mut places = Box::new([u16::MAX; COUNTS * CORE_OPCODES]);
        let mut all = Vec::new();
        let core = grammar::ops().all().iter();
        for info in core.filter(|info| (info.opcode as usize) < CORE_OPCODES) {
            let head = 1 + info.has_type as usize + info.has_result as usize;
            for count in head..2 + LANES {
                if let Some(form) = Form::of(info, head, count - head) {
                    places[count * CORE_OPCODES + info.opcode as usize] = all.len() as u16;
                    all.push(form);
                }
            }
        }
        Self {
            places,
            all: all.into(),
        }
    }

    /// The tables, as slices that a loop can keep at hand.
    #[inline(always)]
    pub fn index(&self) -> FormIndex<'_> {
        FormIndex(&self.places, &self.all)
    }
}

#[derive(Clone, Copy)]
pub(super) struct FormIndex<'a>(&'a [u16; COUNTS * CORE_OPCODES], &'a [Form]);

impl<'a> FormIndex<'a> {
    #[inline(always)]
    pub fn of(self, first_word: u32) -> Option<&'a Form> {
        if first_word & RARE_BITS != 0 {
            return None;
        }
        let (count, opcode) = ((first_word >> 16) as usize, first_word as u16 as usize);
        let place = self.0[count * CORE_OPCODES + opcode] as usize;
        if place < self.1.len() {
            Some(&self.1[place])
        } else {
            None
        }
    }
}

/// Operands that take no walk of the grammar: which are ids, what to check, at which of them, and what is allowed there.
struct Operands(u32, Check, usize, u64);

impl Form {
    fn of(info: &OpInfo, head: usize, len: usize) -> Option<Self> {
        let Operands(ids, check, checked, allowed) = operands(info, len)?;
        let results = head - 1;
        let id_words = (ids & ((1 << len) - 1)) << results | ((1 << results) - 1);
        Some(Self {
            inst: Inst {
                op: info.op,
                opcode: info.opcode,
                len: len as u16,
                ty: if info.has_type { !0 } else { 0 },
                id: if info.has_result { !0 } else { 0 },
                start: head as u32,
                ids: IdMask(ids),
            },
            allowed,
            check,
            checked: (head + checked) as u8,
            result: results as u8,
            lanes: std::array::from_fn(|lane| id_words >> lane << 31),
        })
    }
}

const fn among(values: RangeInclusive<u32>) -> u64 {
    (2 << *values.end()) - (1 << *values.start())
}

/// The decorations with no parameter, and with one number.
const BARE: u64 = 1 << Decoration::RelaxedPrecision as u32
    | 1 << Decoration::Block as u32
    | 1 << Decoration::BufferBlock as u32
    | 1 << Decoration::RowMajor as u32
    | 1 << Decoration::ColMajor as u32
    | 1 << Decoration::Flat as u32
    | 1 << Decoration::NonWritable as u32
    | 1 << Decoration::NonReadable as u32
    | 1 << Decoration::NoContraction as u32;
const NUMBERED: u64 = 1 << Decoration::SpecId as u32
    | 1 << Decoration::ArrayStride as u32
    | 1 << Decoration::MatrixStride as u32
    | 1 << Decoration::Location as u32
    | 1 << Decoration::Binding as u32
    | 1 << Decoration::DescriptorSet as u32
    | 1 << Decoration::Offset as u32;

fn operands(info: &OpInfo, len: usize) -> Option<Operands> {
    use Op::*;
    const CLASSES: u64 = among(0..=StorageClass::StorageBuffer as u32);
    const HINTS: u64 = among(0..=2);
    const ALIGNED: u64 = among(2..=2);
    let plain = |ids: u32| Operands(ids, Check::Nothing, 0, 0);
    let enumerant =
        |ids: u32, at: usize, allowed: u64| Operands(ids, Check::Enumerant, at, allowed);
    Some(match (info.op, len) {
        (Function | FunctionEnd | ExtInstImport, _) => return None,
        (ExtInst, 2..) => Operands(((1 << len) - 1) & !0b10, Check::Glsl, 0, 0),
        _ if let Shape::Plain { ids, least, most } = info.shape
            && (least..=most).contains(&(len as u16)) =>
        {
            match info.op {
                Label => Operands(ids, Check::Label, 0, 0),
                op if is_terminator(op) => Operands(ids, Check::Terminator, 0, 0),
                _ => plain(ids),
            }
        }
        (Constant | SpecConstant, 1..) | (TypeFloat, 1) => plain(0),
        (Phi, _) if len & 1 == 0 => plain(!0),
        (Name, 2..) => Operands(1, Check::String, 1, 0),
        (MemberName, 3..) => Operands(1, Check::String, 2, 0),
        (Extension | SourceExtension | String, 1..) => Operands(0, Check::String, 0, 0),
        (Decorate, 2) => enumerant(1, 1, BARE),
        (Decorate, 3) => enumerant(1, 1, NUMBERED),
        (MemberDecorate, 3) => enumerant(1, 2, BARE),
        (MemberDecorate, 4) => enumerant(1, 2, NUMBERED),
        (Variable, 1) => enumerant(0, 0, CLASSES),
        (TypePointer, 2) => enumerant(0b10, 0, CLASSES),
        (SelectionMerge, 2) => enumerant(1, 1, HINTS),
        (LoopMerge, 3) => enumerant(0b11, 2, HINTS),
        (Load, 3) => enumerant(1, 1, ALIGNED),
        (Store, 4) => enumerant(0b11, 2, ALIGNED),
        (ImageSampleImplicitLod | ImageSampleExplicitLod, 3) => enumerant(0b11, 2, among(0..=0)),
        (ImageSampleImplicitLod | ImageSampleExplicitLod, 4) => enumerant(0b1011, 2, among(1..=2)),
        (ExecutionMode, 2) => enumerant(1, 1, 1 << spirv::ExecutionMode::OriginUpperLeft as u32),
        (ExecutionMode, 5) => enumerant(1, 1, 1 << spirv::ExecutionMode::LocalSize as u32),
        (Capability, 1) => enumerant(0, 0, among(0..=15)),
        (Source, 2) => enumerant(0, 0, among(0..=11)),
        _ => return None,
    })
}
