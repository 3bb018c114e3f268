//! Finds the one pass that is at fault for a bad result.

use std::panic::{self, AssertUnwindSafe};

use super::passes::{Pass, PassSet, Run};
use super::{Optimizer, Plan};
use crate::module::Module;

/// Names the pass at fault, with what `fault_of` says of the shortest run that shows the fault. `fault_of` runs a plan
/// on `module`, and judges the result. Gives `None` if it finds no fault with `plan` itself.
///
/// The optimizer can stop after any run of any pass and still write a valid module, so a binary search finds the run
/// after which the result is first bad.
pub fn blame<T>(
    module: &Module,
    plan: &Plan,
    fault_of: &mut dyn FnMut(&Plan) -> Option<T>,
) -> Option<(&'static str, T)> {
    let up_to = |count: usize| Plan {
        stages: plan.stages[..count].to_vec(),
        ..plan.clone()
    };
    let (plan, mut fault) = (1..=plan.stages.len())
        .map(up_to)
        .find_map(|plan| fault_of(&plan).map(|fault| (plan, fault)))?;
    let passes = plan.stages.last()?.passes;
    let mut attempt = |passes: PassSet, limit: usize| {
        let mut plan = plan.clone();
        plan.stages.last_mut()?.passes = passes;
        plan.watch.limit = Some(limit);
        fault_of(&plan)
    };

    // The reader's and the writer's passes are not counted. They are added one by one.
    if let Some(uncounted) = attempt(passes, 0) {
        let mut some = PassSet::default();
        let first = [Pass::Rewrite.row()]
            .into_iter()
            .chain(passes.rows())
            .find_map(|row| {
                some = some.with(row.pass);
                attempt(some, 0).map(|fault| (row.name, fault))
            });
        return first.or(Some((Pass::Rewrite.row().name, uncounted)));
    }

    let trace = trace(module, &plan);
    let (mut good, mut bad) = (0, trace.len());
    while good + 1 < bad {
        let middle = good.midpoint(bad);
        match attempt(passes, middle) {
            Some(found) => (bad, fault) = (middle, found),
            None => good = middle,
        }
    }
    let culprit = *trace.get(good)?;
    // A set of rules within the pass is at fault if all is well without it.
    let mut parts = passes
        .rows()
        .filter(|row| matches!(row.run, Run::Within(outer) if outer == culprit));
    let part = parts.find(|row| attempt(passes.without(row.pass), usize::MAX).is_none());
    Some((part.unwrap_or(culprit.row()).name, fault))
}

/// The passes that the last stage of `plan` runs, up to the one that fails or panics, if any does.
fn trace(module: &Module, plan: &Plan) -> Vec<Pass> {
    let mut optimizer = Optimizer::default();
    _ = panic::catch_unwind(AssertUnwindSafe(|| {
        optimizer.run(module, plan, &mut Vec::new())
    }));
    optimizer.manager.trace
}
