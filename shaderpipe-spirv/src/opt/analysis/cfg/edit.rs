//! Edits to the control flow that keep the analysis up to date.

use super::{BlockInfo, Cfg};
use crate::opt::ir::{Construct, Position, Shader, Span};

impl Cfg {
    /// Makes the header of a construct branch straight to its merge block, which must have no phis. The blocks between
    /// stay as stubs that nothing names, until the function is analysed again.
    pub fn bypass(&mut self, s: &mut Shader, header: Position) {
        let BlockInfo { block, merge, .. } = self[header];
        let function = s.block(block).function;
        // Elsewhere a back edge may lead to any header, from anywhere.
        let can_update = s.features.structured && !s[function].is_stale && self.is_closed(header);
        s.set_branch(block, self.block(merge));
        s.clear_construct(block);
        if !can_update {
            return;
        }
        for inside in Span::new(header.plus(1), merge) {
            let BlockInfo { block, parent, .. } = self[inside];
            s.make_stub(block);
            self.blocks[inside] = BlockInfo {
                block,
                parent,
                ..BlockInfo::BLANK
            };
        }
        let info = &mut self.blocks[header];
        (info.kind, info.merge, info.continue_target) =
            (Construct::None, Position::NONE, Position::NONE);
        // A loop has one back edge, which is the last.
        info.predecessors.1 -= std::mem::take(&mut info.is_cycle) as u32;
        info.successors.1 = info.successors.0 + 1;
        self.successors[info.successors.0] = merge;
        let info = &mut self.blocks[merge];
        (info.idom, info.predecessors.1) = (header, info.predecessors.0 + 1);
        self.predecessors[info.predecessors.0] = header;
        (s[function].is_stale, self.has_gaps) = (false, true);
    }

    /// Whether a construct is left only for its merge block, and alone leads there.
    fn is_closed(&self, header: Position) -> bool {
        let BlockInfo {
            merge,
            continue_target,
            ..
        } = self[header];
        let stays_inside =
            |from: Position| self.successors(from).all(|to| header <= to && to <= merge);
        self[merge].is_reachable
            && continue_target != header
            && self
                .predecessors(merge)
                .all(|from| header <= from && from < merge)
            && self.construct(header).all(stays_inside)
    }
}
