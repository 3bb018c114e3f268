//! Respells negative constant indices as unsigned. Folding leaves them in code that never runs, such as `a[i - 1]`
//! under a guard in an unrolled loop, and validators refuse them even there.

use crate::opt::ir::Shader;
use crate::opt::ir::views::Chain;

pub(in crate::opt) fn respell(s: &mut Shader) {
    for function in s.functions() {
        s.for_each_inst(function, |s, inst| {
            if !s[inst].is_chain() {
                return;
            }
            for operand in Chain(inst).indices(s) {
                let index = s.get(operand);
                if let Some(bits) = s.constant_bits(index, 0).filter(|_| s.is_negative(index)) {
                    let ty = s.unsigned_type(s.bit_width(s.ty(index)));
                    let unsigned = s.scalar_constant(ty, bits);
                    s.set(operand, unsigned);
                }
            }
        });
    }
}
