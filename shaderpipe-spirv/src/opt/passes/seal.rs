//! Gives unreachable merge and continue blocks the branches that the rules of structured control flow want.

use crate::analysis::NONE;
use crate::opt::ir::{Cfg, Construct, Shader};

/// The last thing done to a function: the analysis would empty these blocks again.
pub(in crate::opt) fn seal(s: &mut Shader, cfg: &Cfg) {
    for stub in 0..cfg.count() {
        let place = &cfg.places[stub];
        if place.is_reachable || !place.in_continue || place.parent == NONE {
            continue;
        }
        // Every block of a continue construct must lead to the back edge.
        let around = &cfg.places[place.parent];
        let is_last = matches!(around.kind, Construct::Loop) && stub >= around.continue_target;
        let target = if is_last {
            around.label
        } else {
            cfg.label(around.merge)
        };
        s.set_branch(place.label, target);
        let mut phi = s.next_phi(target);
        while phi != 0 {
            let value = if s.is_plain_data(s.ty(phi)) {
                s.undef(s.ty(phi))
            } else {
                phi
            };
            s.push_args(phi, &[value, place.label]);
            phi = s.next_phi(phi);
        }
    }
}
