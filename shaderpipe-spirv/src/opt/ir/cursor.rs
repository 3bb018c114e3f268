//! The order of instructions in a block, and the one way to change it.
//!
//! A block's label and instructions form a doubly linked ring. Its terminator is kept apart, in `BlockData`.

use spirv::Op;

use super::{Block, Form, Func, Shader, Type, Value};

/// A place in a block: at an instruction, or at the block's end. What is inserted goes before it, so successive
/// insertions come out in order.
///
/// ```ignore
/// let mut cursor = Cursor::over(block);
/// while let Some(inst) = cursor.next(s) {
///     let copy = cursor.insert(s, s.ty(inst), Form::Load { pointer });
///     s.replace(inst, copy);
/// }
/// ```
///
/// It stays valid when its instruction is removed.
#[derive(Clone, Copy, Debug)]
pub(in crate::opt) struct Cursor(Value);

impl Cursor {
    /// For a walk: `next` gives the block's first instruction.
    #[inline(always)]
    pub fn over(block: Block) -> Self {
        Self(Value(block.0))
    }

    /// Just before the terminator.
    #[inline(always)]
    pub fn bottom(block: Block) -> Self {
        Self(Value(block.0))
    }

    #[inline(always)]
    pub fn top(s: &Shader, block: Block) -> Self {
        Self(s[block].next)
    }

    #[inline(always)]
    pub fn before(inst: Value) -> Self {
        Self(inst)
    }

    #[inline(always)]
    pub fn after(s: &Shader, inst: Value) -> Self {
        Self(s[inst].next)
    }

    pub fn after_phis(s: &Shader, block: Block) -> Self {
        let mut at = s[block].next;
        while s.is(at, Op::Phi) {
            at = s[at].next;
        }
        Self(at)
    }

    /// Moves to the next instruction, and gives it.
    #[inline(always)]
    pub fn next(&mut self, s: &Shader) -> Option<Value> {
        loop {
            self.0 = s[self.0].next;
            let node = &s[self.0];
            if node.is(Op::Label) {
                return None;
            }
            if node.previous.is_some() {
                return Some(self.0);
            }
        }
    }

    /// Moves to the next instruction, and gives it if it is a phi.
    #[inline(always)]
    pub fn next_phi(&mut self, s: &Shader) -> Option<Value> {
        match self.next(s) {
            Some(inst) if s.is(inst, Op::Phi) => Some(inst),
            _ => None,
        }
    }

    /// Makes an instruction here. It has a result unless `ty` is `NONE`.
    #[inline]
    pub fn insert(self, s: &mut Shader, ty: Type, form: Form) -> Value {
        let inst = s.make(ty, form);
        self.place(s, inst);
        inst
    }

    pub fn store(self, s: &mut Shader, pointer: Value, object: Value) -> Value {
        self.insert(s, Type::NONE, Form::Store { pointer, object })
    }

    /// Puts `inst` here, taking it from the block that it was in, if any.
    #[inline(always)]
    pub fn place(self, s: &mut Shader, inst: Value) {
        s.detach(inst);
        self.link(s, inst, inst);
    }

    /// Puts `inst`, which is in no block, at the end of `block`.
    #[inline(always)]
    pub(super) fn append(s: &mut Shader, block: Block, inst: Value) {
        let label = Value(block.0);
        let before = s[label].previous;
        s[label].previous = inst;
        s[before].next = inst;
        let node = &mut s[inst];
        (node.previous, node.next) = (before, label);
    }

    /// Moves here the instructions from `first` to the end of `block`.
    pub fn splice(self, s: &mut Shader, block: Block, first: Self) {
        let (label, first) = (Value(block.0), first.anchor(s));
        if first != label {
            let (before, last) = (s[first].previous, s[label].previous);
            (s[before].next, s[label].previous) = (label, before);
            self.link(s, first, last);
        }
    }

    #[inline(always)]
    fn link(self, s: &mut Shader, first: Value, last: Value) {
        let after = self.anchor(s);
        let before = s[after].previous;
        s[before].next = first;
        s[first].previous = before;
        s[last].next = after;
        s[after].previous = last;
    }

    /// The cursor's instruction or, if that has left the block, the one that followed it.
    #[inline(always)]
    fn anchor(self, s: &Shader) -> Value {
        let mut at = self.0;
        while s[at].previous.is_none() {
            assert!(at.is_some(), "the cursor is in no block");
            at = s[at].next;
        }
        at
    }
}

/// A quicker walk than a [`Cursor`]'s, which reads one instruction ahead. Only the instruction that it gave last, and
/// those before, may be removed or moved. It skips what is inserted.
#[derive(Clone, Copy, Debug)]
pub(in crate::opt) struct Scan {
    next: Value,
    label: Value,
}

impl Scan {
    #[inline(always)]
    pub fn over(s: &Shader, block: Block) -> Self {
        Self {
            next: s[block].next,
            label: Value(block.0),
        }
    }

    #[inline(always)]
    pub fn next(&mut self, s: &Shader) -> Option<Value> {
        let inst = self.next;
        if inst == self.label {
            return None;
        }
        self.next = s[inst].next;
        Some(inst)
    }

    /// For `previous`, which then gives the block's last instruction.
    #[inline(always)]
    pub fn backwards(s: &Shader, block: Block) -> Self {
        Self {
            next: s[block].previous,
            label: Value(block.0),
        }
    }

    #[inline(always)]
    pub fn previous(&mut self, s: &Shader) -> Option<Value> {
        let inst = self.next;
        if inst == self.label {
            return None;
        }
        self.next = s[inst].previous;
        Some(inst)
    }
}

/// The instructions of a block.
#[derive(Clone, Debug)]
pub(in crate::opt) struct Insts<'a> {
    s: &'a Shader,
    scan: Scan,
}

impl Iterator for Insts<'_> {
    type Item = Value;

    #[inline(always)]
    fn next(&mut self) -> Option<Value> {
        self.scan.next(self.s)
    }
}

impl Shader {
    /// A block's instructions, without its terminator.
    #[inline(always)]
    pub fn insts(&self, block: Block) -> Insts<'_> {
        Insts {
            s: self,
            scan: Scan::over(self, block),
        }
    }

    /// A block's first instruction, or its label if it has none.
    #[inline(always)]
    pub fn first(&self, block: Block) -> Value {
        self[block].next
    }

    /// The instruction after `inst`, or the block's label after its last.
    #[inline(always)]
    pub fn following(&self, inst: Value) -> Value {
        self[inst].next
    }

    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> {
        self.insts(block).take_while(|&inst| self.is(inst, Op::Phi))
    }

    #[inline(always)]
    pub fn has_phis(&self, block: Block) -> bool {
        self.is(self[block].next, Op::Phi)
    }

    /// Takes an instruction out of its block, but leaves its operands to be read.
    #[inline(always)]
    pub fn detach(&mut self, inst: Value) {
        let (previous, next) = (self[inst].previous, self[inst].next);
        if previous.is_some() {
            self[previous].next = next;
            self[next].previous = previous;
            // `next` stays, for a cursor that is here.
            self[inst].previous = Value::NONE;
        }
    }

    /// Calls `visit` with each instruction in a function's blocks, terminators too. What it inserts is not visited.
    #[inline]
    pub fn for_each_inst(&mut self, function: Func, mut visit: impl FnMut(&mut Self, Value)) {
        for at in self[function].order.keys() {
            let block = self[function].order[at];
            let mut cursor = Cursor::over(block);
            let mut upcoming = cursor.next(self);
            // With one call of `visit`, the compiler inlines it.
            loop {
                let (inst, is_last) = match upcoming {
                    Some(inst) => {
                        upcoming = cursor.next(self);
                        (inst, false)
                    }
                    None => (self.terminator(block), true),
                };
                visit(self, inst);
                if is_last {
                    break;
                }
            }
        }
    }

    /// How many debug instructions some blocks have. They cost nothing to run, but each copy takes memory.
    pub fn debug_size(&self, blocks: impl Iterator<Item = Block>) -> u32 {
        if !self.features.has_debug_info {
            return 0;
        }
        let insts = blocks.flat_map(|block| self.insts(block));
        insts.filter(|&inst| self[inst].is_debug()).count() as u32
    }

    /// How many instructions a block has, with its label and terminator but without debug information.
    pub fn block_size(&self, block: Block) -> u32 {
        let mut size = 2;
        for inst in self.insts(block) {
            size += !self[inst].is_debug() as u32;
        }
        size
    }
}
