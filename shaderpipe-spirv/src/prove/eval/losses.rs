//! Says where identities lose operands, and turns those identities off at the sites that a proof has failed on.

use super::Evaluator;
use crate::module::Inst;
use crate::prove::terms::{ELSEWHERE, Kind, Term};
use crate::table::{Span, mix};

impl Evaluator<'_> {
    /// Comes before `inst` is computed. Gives the place of its first loss.
    #[inline(always)]
    pub(super) fn begin_losses(&mut self, inst: &Inst) -> u32 {
        if !self.terms.kept_sites.is_empty() {
            let site = self.site(inst);
            self.terms.move_to(site);
        }
        self.terms.losses.len()
    }

    /// Comes after it.
    #[inline(always)]
    pub(super) fn end_losses(&mut self, inst: &Inst, first: u32) {
        if first != self.terms.losses.len() || !self.terms.kept_sites.is_empty() {
            self.place_losses(inst, first);
        }
    }

    fn place_losses(&mut self, inst: &Inst, first: u32) {
        let site = self.site(inst);
        for at in Span::new(first, self.terms.losses.len()) {
            let loss = &mut self.terms.losses[at];
            (loss.guard, loss.scope, loss.site) = (self.guard, self.scope, site);
        }
        self.terms.move_to(ELSEWHERE);
    }

    /// A hash of the opcode and the constants of `inst`. It is the same in both modules, and tells `v * ivec2(0, 1)`,
    /// which an optimizer keeps, from `v * ivec2(0, 0)`, which it does not.
    fn site(&self, inst: &Inst) -> u32 {
        let lane = |term: Term| {
            self.terms
                .bits(self.terms.unrounded(term))
                .map_or(0, |bits| mix(1, bits as u32))
        };
        let mut constants = 0u32;
        for at in Span::new(0, inst.len.min(3) as u32) {
            if inst.ids.has(at as usize) {
                let term = self.declared.term(self.word(inst, at));
                constants = constants.wrapping_add(match self.terms.kind(term) {
                    Kind::Tuple => (self.terms.args(term).iter().take(4))
                        .fold(0, |hash, &it| mix(hash, lane(it))),
                    _ => lane(term),
                });
            }
        }
        mix(inst.opcode as u32, constants)
    }
}
