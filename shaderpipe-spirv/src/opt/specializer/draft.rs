//! One specialization's copy of the words. Instructions only shrink or go, so no offset moves until it is written out.

use spirv::Op;

use super::template::{Slot, Template};
use crate::binary::first_word;
use crate::module::{Id, Inst};
use crate::opt::ir::{Class, Scalar};

pub(super) struct Draft<'t> {
    pub template: &'t Template,
    pub words: Vec<u32>,
    pub slots: Vec<Slot>,
    /// How many words each instruction has now. Zero once it is gone.
    lengths: Vec<u16>,
    /// Instructions of functions that have become constants, which are declared if anything still uses them.
    folded: Vec<(usize, Scalar)>,
    /// Phis whose dropped pairs are zeros for now.
    thinned: Vec<usize>,
    unused: Vec<usize>,
}

impl<'t> Draft<'t> {
    pub fn new(template: &'t Template) -> Self {
        Self {
            template,
            words: template.module.words.clone(),
            slots: template.slots.clone(),
            lengths: template.lengths.clone(),
            folded: Vec::new(),
            thinned: Vec::new(),
            unused: Vec::new(),
        }
    }

    #[inline]
    pub fn inst(&self, place: usize) -> &'t Inst {
        &self.template.module.insts[place]
    }

    #[inline]
    pub fn is_gone(&self, place: usize) -> bool {
        self.lengths[place] == 0
    }

    /// The opcode that an instruction has now.
    #[inline]
    pub fn opcode(&self, place: usize) -> u16 {
        self.words[self.inst(place).offset()] as u16
    }

    /// The value of the operand at `offset`, if it is a known scalar.
    #[inline]
    pub fn bits_at(&self, offset: usize) -> Option<u64> {
        self.slots[self.words[offset] as usize].bits
    }

    /// Gives an instruction another opcode and operands, of no more words. Counting uses is the caller's business.
    pub fn overwrite(&mut self, place: usize, op: Op, operands: &[u32]) {
        let inst = self.inst(place);
        let (offset, start) = (inst.offset(), inst.start as usize);
        let length = start - offset + operands.len();
        self.words[offset] = first_word(op as u16, length);
        self.words[start..offset + length].copy_from_slice(operands);
        self.lengths[place] = length as u16;
    }

    /// Makes a scalar specialization constant plain.
    pub fn freeze(&mut self, place: usize, op: Op, literal: &[u32], scalar: Option<Scalar>) {
        let bits = literal
            .iter()
            .rev()
            .fold((op == Op::ConstantTrue) as u64, |bits, &word| {
                bits << 32 | word as u64
            });
        let id = self.inst(place).id;
        self.slots[id as usize].bits = scalar.map(|scalar| bits & scalar.ones());
        self.overwrite(place, op, literal);
    }

    /// Makes an instruction the constant with `bits`.
    pub fn fold(&mut self, place: usize, scalar: Scalar, bits: u64) {
        let inst = self.inst(place);
        self.release_operands(place);
        self.slots[inst.id as usize].bits = Some(bits);
        if inst.op == Op::SpecConstantOp {
            let (op, literal, count) = spell(scalar, bits);
            self.overwrite(place, op, &literal[..count]);
        } else {
            self.drop_words(place);
            self.folded.push((place, scalar));
        }
        self.sweep();
    }

    /// Makes every use of an instruction's result a use of `new`, and removes it.
    pub fn forward(&mut self, place: usize, new: Id) {
        let old = self.inst(place).id;
        self.rename(old, new);
        self.slots[new as usize].uses += std::mem::take(&mut self.slots[old as usize].uses);
        self.remove(place);
    }

    pub fn rename(&mut self, old: Id, new: Id) {
        for &offset in self.template.mentions.edges(old) {
            if self.words[offset as usize] == old {
                self.words[offset as usize] = new;
            }
        }
    }

    /// Removes an instruction, and whatever only it used.
    pub fn remove(&mut self, place: usize) {
        self.unused.push(place);
        self.sweep();
    }

    /// Counts one use of `id` fewer, and removes it if that was the last.
    pub fn release(&mut self, id: Id) {
        self.lose_use(id);
        self.sweep();
    }

    /// Drops the pair at `offset` from a phi.
    pub fn drop_pair(&mut self, phi: usize, offset: usize) {
        let value = std::mem::take(&mut self.words[offset]);
        self.words[offset + 1] = 0;
        if self.thinned.last() != Some(&phi) {
            self.thinned.push(phi);
        }
        self.release(value);
    }

    /// Leaves an instruction out, with its names and decorations. Counting uses is the caller's business.
    #[inline]
    pub fn drop_words(&mut self, place: usize) {
        self.lengths[place] = 0;
        for &annotation in self.template.annotations.edges(self.inst(place).id) {
            self.lengths[annotation as usize] = 0;
        }
    }

    fn sweep(&mut self) {
        while let Some(place) = self.unused.pop() {
            if !self.is_gone(place) {
                self.release_operands(place);
                self.lose_use(self.inst(place).ty);
                self.drop_words(place);
            }
        }
    }

    #[inline]
    fn release_operands(&mut self, place: usize) {
        let inst = self.inst(place);
        // A constant that was an expression has released them already.
        if self.slots[inst.id as usize].bits.is_none() {
            for at in (0..inst.len as usize).filter(|&at| inst.ids.has(at)) {
                self.lose_use(self.words[inst.start as usize + at]);
            }
        }
    }

    #[inline]
    fn lose_use(&mut self, id: Id) {
        if id == 0 {
            return;
        }
        let uses = &mut self.slots[id as usize].uses;
        *uses -= 1;
        let place = self.template.module.defs[id as usize] as usize;
        if *uses == 0 && self.template.is_removable[place] {
            self.unused.push(place);
        }
    }

    /// Whether an access chain that is left now has a negative constant as an index.
    pub fn has_negative_index(&self) -> bool {
        let is_negative = |&(place, offset, scalar): &(usize, usize, Scalar)| {
            !self.is_gone(place)
                && self
                    .bits_at(offset)
                    .is_some_and(|bits| scalar.extend(bits) < 0)
        };
        self.template.signed_indices.iter().any(is_negative)
    }

    /// The specialized module.
    pub fn finish(mut self) -> Vec<u32> {
        for place in std::mem::take(&mut self.thinned) {
            if !self.is_gone(place) {
                let inst = self.inst(place);
                let pairs = &self.words[inst.start as usize..][..inst.len as usize];
                let kept: Vec<u32> = pairs.iter().copied().filter(|&word| word != 0).collect();
                self.overwrite(place, Op::Phi, &kept);
            }
        }
        let module = &self.template.module;
        let (mut out, mut copied) = (Vec::with_capacity(self.words.len()), 0);
        let globals = module.globals().len();
        self.copy(0..globals, &mut copied, &mut out);
        if let Some(first) = module.insts.get(globals) {
            out.extend_from_slice(
                &self.words[std::mem::replace(&mut copied, first.offset())..first.offset()],
            );
        }
        for &(place, scalar) in &self.folded {
            let inst = self.inst(place);
            if let Slot {
                uses: 1..,
                bits: Some(bits),
            } = self.slots[inst.id as usize]
            {
                let (op, literal, count) = spell(scalar, bits);
                out.extend([first_word(op as u16, 3 + count), inst.ty, inst.id]);
                out.extend_from_slice(&literal[..count]);
            }
        }
        self.copy(globals..module.insts.len(), &mut copied, &mut out);
        out.extend_from_slice(&self.words[copied..]);
        out
    }

    /// Copies, in runs, the words from `copied` to the end of the last of `places` that has shrunk.
    fn copy(&self, places: std::ops::Range<usize>, copied: &mut usize, out: &mut Vec<u32>) {
        let lengths = self.lengths[places.clone()]
            .iter()
            .zip(&self.template.lengths[places.clone()]);
        for (place, (&now, &before)) in places.zip(lengths) {
            if now != before {
                let offset = self.inst(place).offset();
                if *copied < offset + now as usize {
                    out.extend_from_slice(&self.words[*copied..offset + now as usize]);
                }
                *copied = offset + before as usize;
            }
        }
    }
}

/// A constant's opcode, its literal, and how many words that has.
fn spell(scalar: Scalar, bits: u64) -> (Op, [u32; 2], usize) {
    let bits = if scalar.signed {
        scalar.extend(bits) as u64
    } else {
        bits
    };
    let literal = [bits as u32, (bits >> 32) as u32];
    match (scalar.class, bits) {
        (Class::Bool, 0) => (Op::ConstantFalse, literal, 0),
        (Class::Bool, _) => (Op::ConstantTrue, literal, 0),
        _ => (Op::Constant, literal, scalar.width.div_ceil(32) as usize),
    }
}
