//! Named operands. `Store(inst).object(s)` reads one, and `Store(inst).set_object(s, value)` changes it.
//!
//! A view does not check its instruction's opcode: the pass has matched on that already.

use spirv::{GlslStd450Op as Glsl, ImageOperands, MemoryAccess, Op};

use super::{Block, Func, Shader, Type, Use, Uses, Value};
use crate::grammar::ExtSet;

/// Each view has single operands, then perhaps a list of values or of literals, each with its place.
macro_rules! views {
    ($($(#[$doc:meta])* $view:ident {
        $($get:ident $(/ $set:ident)?: $kind:ident = $at:literal),*
        $(; values $list:ident = $from:literal)? $(; literals $literals:ident = $first:literal)?
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub(in crate::opt) struct $view(pub Value);

        impl $view {
            $(
                #[inline(always)]
                pub fn $get(self, s: &Shader) -> $kind {
                    s.resolve($kind(s.word(self.0, $at)))
                }

                $(
                    #[inline(always)]
                    pub fn $set(self, s: &mut Shader, new: $kind) {
                        s.set_word(self.0, $at, new.0);
                    }
                )?
            )*
            $(
                #[inline(always)]
                pub fn $list(self, s: &Shader) -> Uses {
                    s.uses_from(self.0, $from)
                }
            )?
            $(
                #[inline(always)]
                pub fn $literals(self, s: &Shader) -> &[u32] {
                    s.words_from(self.0, $first)
                }
            )?
        }
    )*};
}

views! {
    /// Any instruction of one operand: a copy, a conversion, a negation, a returned value.
    Unary { operand: Value = 0 }
    /// Any instruction of two operands.
    Binary { left: Value = 0, right: Value = 1 }
    Select { condition: Value = 0, yes: Value = 1, no: Value = 2 }
    /// A load or a store.
    Access { pointer / set_pointer: Value = 0 }
    Store { pointer: Value = 0, object: Value = 1 }
    /// `OpAccessChain` or `OpInBoundsAccessChain`.
    Chain { base / set_base: Value = 0; values indices = 1 }
    /// Any of the untyped access chains.
    UntypedChain { base_type: Type = 0 }
    Extract { composite: Value = 0; literals path = 1 }
    Insert { object: Value = 0, composite / set_composite: Value = 1; literals path = 2 }
    ExtractDynamic { vector: Value = 0, index: Value = 1 }
    InsertDynamic { vector: Value = 0, object: Value = 1, index: Value = 2 }
    /// A pick of `u32::MAX` is undefined.
    Shuffle { first / set_first: Value = 0, second / set_second: Value = 1; literals picks = 2 }
    /// `OpCompositeConstruct` or `OpConstantComposite`.
    Composite { ; values parts = 0 }
    Call { ; values arguments = 1 }
    ExtInst { argument / set_argument: Value = 2; values arguments = 2 }
    /// `OpSampledImage`, or any instruction that takes an image first.
    Imaging { image: Value = 0 }
    Branch { target: Block = 0 }
    Conditional { condition: Value = 0, yes: Block = 1, no: Block = 2 }
    Switch { selector: Value = 0, default: Block = 1 }
}

impl Binary {
    #[inline(always)]
    pub fn operands(self, s: &Shader) -> (Value, Value) {
        let start = s[self.0].start;
        (s.get(Use(start)), s.get(Use(start + 1)))
    }

    #[inline(always)]
    pub fn set_operands(self, s: &mut Shader, left: Value, right: Value) {
        let start = s[self.0].start;
        (s.pool[start], s.pool[start + 1]) = (left.0, right.0);
    }
}

impl Access {
    /// Whether it says how the memory is aligned or cached.
    #[inline(always)]
    pub fn has_memory_operands(self, s: &Shader) -> bool {
        s[self.0].len > 1 + s.is(self.0, Op::Store) as u16
    }

    /// Adds `Volatile` to a load's memory operands.
    pub fn make_volatile(self, s: &mut Shader) {
        let mut words = s.words(self.0).to_vec();
        words.resize(words.len().max(2), 0);
        words[1] |= MemoryAccess::VOLATILE.bits();
        s.set_words(self.0, &words, s[self.0].ids.0 & !2);
    }
}

impl Chain {
    /// Starts the chain at `base`, which is what its first index led to.
    pub fn skip_index(self, s: &mut Shader, base: Value) {
        let node = &mut s[self.0];
        (node.start, node.len) = (node.start + 1, node.len - 1);
        self.set_base(s, base);
    }

    /// Starts the chain where its base, another chain, starts.
    pub fn join_base(self, s: &mut Shader) {
        let (start, base, own) = (s.pool.len(), s[self.base(s)], s[self.0]);
        s.copy_words(base.start, base.len as u32);
        s.copy_words(own.start + 1, own.len as u32 - 1);
        s.take_words(self.0, start, !0);
        if !base.is(own.op) {
            s.set_op(self.0, Op::AccessChain);
        }
    }
}

impl Extract {
    /// The first index of its path.
    #[inline(always)]
    pub fn index(self, s: &Shader) -> u32 {
        s.word(self.0, 1)
    }

    #[inline(always)]
    pub fn depth(self, s: &Shader) -> u32 {
        s[self.0].len as u32 - 1
    }
}

impl Insert {
    /// The first index of its path.
    #[inline(always)]
    pub fn index(self, s: &Shader) -> u32 {
        s.word(self.0, 2)
    }

    #[inline(always)]
    pub fn depth(self, s: &Shader) -> u32 {
        s[self.0].len as u32 - 2
    }
}

impl Shuffle {
    #[inline(always)]
    pub fn pick(self, s: &Shader, lane: u32) -> u32 {
        s.word(self.0, 2 + lane)
    }

    #[inline(always)]
    pub fn set_pick(self, s: &mut Shader, lane: u32, pick: u32) {
        s.set_word(self.0, 2 + lane, pick);
    }
}

impl Composite {
    #[inline(always)]
    pub fn part(self, s: &Shader, index: u32) -> Value {
        s.resolve(Value(s.word(self.0, index)))
    }
}

impl Call {
    #[inline(always)]
    pub fn callee(self, s: &Shader) -> Func {
        s.function_of(Value(s.word(self.0, 0)))
    }
}

impl ExtInst {
    /// Which GLSL.std.450 instruction it is, if it is one. Takes any instruction.
    pub fn glsl(self, s: &Shader) -> Option<Glsl> {
        if !s.is(self.0, Op::ExtInst) || !matches!(s.ext_set(s.word(self.0, 0)), Some(ExtSet::Glsl))
        {
            return None;
        }
        Glsl::from_u32(s.word(self.0, 1))
    }
}

impl Imaging {
    /// Where the mask of image operands is, if the instruction has one. Takes any instruction.
    fn mask_at(self, s: &Shader) -> Option<u32> {
        use Op::*;
        let at = match s.op(self.0) {
            ImageSampleImplicitLod
            | ImageSampleExplicitLod
            | ImageSampleProjImplicitLod
            | ImageSampleProjExplicitLod
            | ImageFetch
            | ImageRead
            | ImageSparseSampleImplicitLod
            | ImageSparseSampleExplicitLod
            | ImageSparseFetch
            | ImageSparseRead => 2,
            ImageSampleDrefImplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod
            | ImageGather
            | ImageDrefGather
            | ImageWrite
            | ImageSparseSampleDrefImplicitLod
            | ImageSparseSampleDrefExplicitLod
            | ImageSparseGather
            | ImageSparseDrefGather => 3,
            _ => return None,
        };
        (at < s[self.0].len as u32).then_some(at)
    }

    /// The `Offset` image operand, if there is one. Takes any instruction.
    pub fn offset(self, s: &Shader) -> Option<Value> {
        let at = self.mask_at(s)?;
        let mask = ImageOperands::from_bits_retain(s.word(self.0, at));
        // Each lower bit has one operand, but `Grad` has two.
        let before = (mask.bits() & (ImageOperands::OFFSET.bits() - 1)).count_ones()
            + mask.contains(ImageOperands::GRAD) as u32;
        mask.contains(ImageOperands::OFFSET)
            .then(|| s.resolve(Value(s.word(self.0, at + 1 + before))))
    }

    /// Turns the `Offset` operand into a `ConstOffset`, which has the same place.
    pub fn make_offset_constant(self, s: &mut Shader) {
        if let Some(at) = self.mask_at(s) {
            s.set_word(
                self.0,
                at,
                s.word(self.0, at) ^ (ImageOperands::OFFSET | ImageOperands::CONST_OFFSET).bits(),
            );
        }
    }
}

impl Conditional {
    pub fn has_weights(self, s: &Shader) -> bool {
        s[self.0].len > 3
    }

    /// Branches on `opposite`, with the targets swapped. The edges stay the same.
    pub fn invert(self, s: &mut Shader, opposite: Value) {
        let (yes, no) = (self.yes(s), self.no(s));
        s.set_word(self.0, 0, opposite.0);
        s.set_word(self.0, 1, no.0);
        s.set_word(self.0, 2, yes.0);
    }
}

impl Switch {
    #[inline(always)]
    pub fn has_cases(self, s: &Shader) -> bool {
        s[self.0].len > 2
    }

    /// Where it goes if its selector has these bits, of which there are `width`.
    pub fn target_for(self, s: &Shader, bits: u64, width: u32) -> Block {
        let literal = |case: &[u32]| {
            if width > 32 {
                case[0] as u64 | (case[1] as u64) << 32
            } else {
                case[0] as u64
            }
        };
        let mut cases = s
            .words_from(self.0, 2)
            .chunks(if width > 32 { 3 } else { 2 });
        let found = cases.find(|case| literal(case) & u64::MAX >> (64 - width) == bits);
        found.map_or(self.default(s), |case| Block(case[case.len() - 1]))
    }
}

/// `OpVariable`.
#[derive(Clone, Copy, Debug)]
pub(in crate::opt) struct Variable(pub Value);

impl Variable {
    #[inline(always)]
    pub fn initializer(self, s: &Shader) -> Option<Value> {
        if s[self.0].len > 1 {
            Some(s.resolve(Value(s.word(self.0, 1))))
        } else {
            None
        }
    }

    pub fn set_initializer(self, s: &mut Shader, initializer: Option<Value>) {
        s[self.0].len = 1;
        if let Some(value) = initializer {
            s.push_id(self.0, value.0);
        }
    }
}

/// `OpPhi`.
#[derive(Clone, Copy, Debug)]
pub(in crate::opt) struct Phi(pub Value);

/// One of a phi's values, and the block that it comes from.
#[derive(Clone, Copy, Debug)]
pub(in crate::opt) struct Incoming(pub Use);

impl Incoming {
    #[inline(always)]
    pub fn value(self, s: &Shader) -> Value {
        s.get(self.0)
    }

    #[inline(always)]
    pub fn parent(self, s: &Shader) -> Block {
        s.resolve(Block(s.pool[self.0.0 + 1]))
    }

    #[inline(always)]
    pub fn set_parent(self, s: &mut Shader, parent: Block) {
        s.pool[self.0.0 + 1] = parent.0;
    }
}

/// A phi's operands. It does not borrow the shader.
#[derive(Clone, Debug)]
pub(in crate::opt) struct Incomings {
    at: u32,
    end: u32,
}

impl Incomings {
    #[inline(always)]
    pub fn len(&self) -> u32 {
        (self.end - self.at) / 2
    }
}

impl Iterator for Incomings {
    type Item = Incoming;

    #[inline(always)]
    fn next(&mut self) -> Option<Incoming> {
        if self.at + 1 >= self.end {
            return None;
        }
        self.at += 2;
        Some(Incoming(Use(self.at - 2)))
    }
}

impl Phi {
    #[inline(always)]
    pub fn incoming(self, s: &Shader) -> Incomings {
        let node = &s[self.0];
        Incomings {
            at: node.start,
            end: node.start + node.len as u32,
        }
    }

    /// Each value with its block.
    pub fn pairs(self, s: &Shader) -> impl Iterator<Item = (Value, Block)> {
        self.incoming(s)
            .map(|incoming| (incoming.value(s), incoming.parent(s)))
    }

    /// The value that it takes from `parent`.
    pub fn value_from(self, s: &Shader, parent: Block) -> Option<Value> {
        for incoming in self.incoming(s) {
            if incoming.parent(s) == parent {
                return Some(incoming.value(s));
            }
        }
        None
    }

    pub fn push(self, s: &mut Shader, value: Value, parent: Block) {
        s.push_id(self.0, value.0);
        s.push_id(self.0, parent.0);
    }

    /// Keeps the values whose blocks `keeps` accepts.
    pub fn retain(self, s: &mut Shader, keeps: impl Fn(Block) -> bool) {
        let mut kept = 0;
        for incoming in self.incoming(s) {
            let (value, parent) = (incoming.value(s), incoming.parent(s));
            if keeps(parent) {
                s.set_word(self.0, kept, value.0);
                s.set_word(self.0, kept + 1, parent.0);
                kept += 2;
            }
        }
        s[self.0].len = kept as u16;
    }
}
