//! Takes out of each entry point's interface the variables that none of its code names.

use std::collections::BTreeSet;

use spirv::StorageClass;

use super::Context;
use crate::error::Result;
use crate::opt::ir::flag;

pub(super) fn run(cx: &mut Context) -> Result<()> {
    let (preserves_stage_io, s) = (cx.preserve_interface, &mut cx.s);
    for (entry_point, function) in s.entry_points() {
        let (mut pending, mut seen, mut used) =
            (vec![function], BTreeSet::from([function]), BTreeSet::new());
        while let Some(function) = pending.pop() {
            s.for_each_inst(function, |s, inst| {
                for operand in s.operands(inst).filter(|_| !s[inst].is_debug()) {
                    // Instructions other than calls can name a function too.
                    pending.extend(
                        s.function_of(operand)
                            .expand()
                            .filter(|&callee| seen.insert(callee)),
                    );
                    if s.has(operand, flag::GLOBAL) {
                        used.insert(operand);
                    }
                }
            });
        }
        s.retain_interface(entry_point, |s, variable| {
            used.contains(&variable)
                || (preserves_stage_io
                    && matches!(
                        s.class_of(variable),
                        StorageClass::Input | StorageClass::Output
                    ))
        });
    }
    Ok(())
}
