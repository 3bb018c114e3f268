//! Which terms of a trace had a say in an output. A product with zero, or the arm that a selection dropped, had none.

use spirv::{GlslStd450Op as Glsl, Op};

use crate::grammar::ExtSet;
use crate::interp::{Kind, Num, Sink, Term, Trace};
use crate::module::Module;

/// The GLSL.std.450 instruction at `origin`, if it is one.
pub(super) fn extended_op(module: &Module, origin: u32) -> Option<Glsl> {
    let inst = module
        .insts
        .get(origin as usize)
        .filter(|inst| inst.op == Op::ExtInst)?;
    let operands = module.operands(inst);
    (module.ext_set(operands[0]) == Some(ExtSet::Glsl)).then(|| Glsl::from_u32(operands[1]))?
}

/// Whether the instruction gives one of its operands.
pub(super) fn picks_an_operand(op: Glsl) -> bool {
    use Glsl::*;
    matches!(
        op,
        FMin | UMin | SMin | NMin | FMax | UMax | SMax | NMax | FClamp | UClamp | SClamp | NClamp
    )
}

/// For each term, whether it reached a branch or one of the sinks that `is_compared`.
pub(super) fn live_terms(
    module: &Module,
    trace: &Trace,
    is_compared: impl Fn(&Sink) -> bool,
) -> Vec<bool> {
    let mut live = vec![trace.is_cut; trace.terms.len()];
    for guard in &trace.guards {
        live[guard.condition as usize] = true;
    }
    for sink in trace
        .sinks
        .iter()
        .filter(|sink| trace.term(sink.value).value.is_some() && is_compared(sink))
    {
        (live[sink.value as usize], live[sink.pointer as usize]) = (true, true);
    }
    for (at, term) in trace.terms.iter().enumerate().rev() {
        for index in 0..if live[at] { 3 } else { 0 } {
            let arg = term.args[index] as usize;
            live[arg] =
                live[arg] || trace.terms[arg].tags != 0 && matters(module, trace, term, index);
        }
    }
    live
}

/// Whether another value of an operand would give `term` another.
fn matters(module: &Module, trace: &Trace, term: &Term, index: usize) -> bool {
    let values = term.args.map(|arg| trace.term(arg).value);
    match (term.kind, values) {
        (Kind::Select, [Some(holds), ..]) => index == 0 || (index == 1) == (holds != 0),
        (Kind::Apply(function, nums), [Some(a), Some(b), Some(c)])
            if !matches!(nums.to, Num::Bool | Num::Address | Num::Handle) =>
        {
            let (num, bits) = (nums.from, [a, b, c][index]);
            let others = if num.is_float() {
                let x = num.decode(bits);
                // Zero times an infinity is not zero, but that is no say in the result.
                if !num.decode(num.encode(x.abs() + x.abs() / 32.0)).is_finite() {
                    return false;
                }
                let step = x.abs() / 64.0 + 1e-6;
                [x + step, x - step, x + 1.5, x - 1.5, 0.5].map(|other| num.encode(other))
            } else {
                [bits.wrapping_add(1), bits.wrapping_sub(1), !bits, 0, 1]
                    .map(|other| other & num.mask())
            };
            let changes = |&other: &u64| {
                let mut args = [a, b, c];
                args[index] = other;
                function(nums, args[0], args[1], args[2]).map(|result| result & nums.to.mask())
                    != term.value
                    && !is_other_zero(
                        nums.to,
                        function(nums, args[0], args[1], args[2]),
                        term.value,
                    )
            };
            // A rounded value takes a long step to change, but a bound that is far away has no say.
            others[..2].iter().any(changes)
                || !extended_op(module, term.origin).is_some_and(picks_an_operand)
                    && others[2..].iter().any(changes)
        }
        _ => true,
    }
}

fn is_other_zero(num: Num, a: Option<u64>, b: Option<u64>) -> bool {
    num.is_float()
        && [a, b]
            .iter()
            .all(|bits| bits.is_some_and(|bits| num.decode(bits) == 0.0))
}
