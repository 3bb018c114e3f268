//! Gives unreachable merge and continue blocks the branches that the rules of structured control flow want.

use crate::opt::analysis::Cfg;
use crate::opt::ir::views::Phi;
use crate::opt::ir::{Cursor, Shader};

/// The last thing done to a function: the analysis would empty these blocks again.
pub(super) fn connect(s: &mut Shader, cfg: &Cfg) {
    for stub in cfg.positions() {
        let info = &cfg[stub];
        if info.is_reachable || !info.in_continue || info.parent.is_none() {
            continue;
        }
        // Every block of a continue construct must lead to the back edge.
        let around = &cfg[info.parent];
        let is_last = around.kind.is_loop() && stub >= around.continue_target;
        let target = if is_last {
            around.block
        } else {
            cfg.block(around.merge)
        };
        s.set_branch(info.block, target);
        let mut phis = Cursor::over(target);
        while let Some(phi) = phis.next_phi(s) {
            let value = if s.is_plain_data(s.ty(phi)) {
                s.undef(s.ty(phi))
            } else {
                phi
            };
            Phi(phi).push(s, value, info.block);
        }
    }
}
