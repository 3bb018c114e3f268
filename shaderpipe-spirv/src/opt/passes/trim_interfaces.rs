//! Takes out of each entry point's interface the variables that none of its code names. An output
//! with an initializer is written all the same, and stays, as does an input that turns on sample shading.

use std::collections::BTreeSet;

use spirv::{Op, StorageClass};

use super::Context;
use crate::error::Result;
use crate::opt::ir::views::Variable;
use crate::opt::ir::{Shader, Value, flag};

pub(super) fn run(cx: &mut Context) -> Result<()> {
    let (preserves_stage_io, s) = (cx.preserve_interface, &mut cx.s);
    for (entry_point, function) in s.entry_points() {
        let (mut pending, mut seen, mut used) =
            (vec![function], BTreeSet::from([function]), BTreeSet::new());
        while let Some(function) = pending.pop() {
            used.extend(
                s[function]
                    .locals
                    .iter()
                    .filter_map(|local| initializer(s, local)),
            );
            s.for_each_inst(function, |s, inst| {
                for operand in s.operands(inst).filter(|_| !s[inst].is_debug()) {
                    // Instructions other than calls can name a function too.
                    pending.extend(
                        s.function_of(operand)
                            .expand()
                            .filter(|&callee| seen.insert(callee)),
                    );
                    // A variable's initializer may be another variable.
                    let mut global = Some(operand).filter(|&id| s.has(id, flag::GLOBAL));
                    while let Some(id) = global.filter(|&id| used.insert(id)) {
                        global = initializer(s, id);
                    }
                }
            });
        }
        s.retain_interface(entry_point, |s, variable| {
            used.contains(&variable)
                || s.shades_each_sample(variable)
                || (s.points_into(variable, StorageClass::Output)
                    && initializer(s, variable).is_some())
                || (preserves_stage_io
                    && matches!(
                        s.class_of(variable),
                        StorageClass::Input | StorageClass::Output
                    ))
        });
    }
    Ok(())
}

fn initializer(s: &Shader, id: Value) -> Option<Value> {
    if s.is(id, Op::Variable) {
        Variable(id).initializer(s)
    } else {
        None
    }
}
