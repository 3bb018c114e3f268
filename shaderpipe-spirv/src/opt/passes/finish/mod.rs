//! What makes a function valid SPIR-V again, after whichever passes ran. Passes may leave these things for it, and it
//! always runs, so that the optimizer can stop after any pass.

mod handles;
pub(in crate::opt) mod indices;
pub(in crate::opt) mod operands;
mod stubs;

use super::{Context, mem2reg, simplify_cfg};
use crate::opt::ir::Func;

pub(in crate::opt) fn run(cx: &mut Context, function: Func) {
    let found = &cx.s[function];
    let may_have_stray_handles = cx.s.features.has_images && found.order.len() > 1;
    if !(found.has_idle_constructs || found.has_spills || found.has_stubs || may_have_stray_handles)
    {
        return;
    }
    cx.cfg.refresh(&mut cx.s, function);
    if cx.s[function].has_idle_constructs {
        simplify_cfg::dissolve_idle_constructs(cx, function);
    }
    // They may have types that no variable may have.
    if cx.s[function].has_spills {
        cx.variables.forget();
        mem2reg::promote(cx, function);
    }
    if may_have_stray_handles {
        handles::localize(cx, function);
    }
    stubs::connect(&mut cx.s, &cx.cfg);
}
