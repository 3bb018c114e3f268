//! Respells negative constant indices as unsigned. Folding leaves them in code that never runs, such as `a[i - 1]`
//! under a guard in an unrolled loop, and validators refuse them even there.

use spirv::Op;

use crate::module::Id;
use crate::opt::ir::Shader;

/// Whether `id` is an access chain with such an index.
#[inline(always)]
pub(in crate::opt) fn has_negative(s: &Shader, id: Id) -> bool {
    let mut at = if s.nodes[id].is_chain() {
        s.arg_count(id)
    } else {
        0
    };
    while at > 1 && !is_negative(s, s.value(id, at - 1)) {
        at -= 1;
    }
    at > 1
}

/// The last word of a signed constant is sign-extended, whatever its width.
#[inline(always)]
fn is_negative(s: &Shader, id: Id) -> bool {
    matches!(s.op(id), Op::Constant)
        && s.arg(id, s.arg_count(id) - 1) >> 31 != 0
        && s.arg(s.ty(id), 1) != 0
}

pub(in crate::opt) fn respell(s: &mut Shader) {
    for function in 0..s.functions.count() {
        s.each_node(function, |s, id| {
            for at in 1..if has_negative(s, id) {
                s.arg_count(id)
            } else {
                0
            } {
                let index = s.value(id, at);
                if let Some(bits) = s.constant_bits(index, 0).filter(|_| is_negative(s, index)) {
                    let ty = s.intern(Op::TypeInt, 0, &[s.arg(s.ty(index), 0), 0]);
                    let unsigned = s.scalar_constant(ty, bits);
                    s.set_arg(id, at, unsigned);
                }
            }
        });
    }
}
