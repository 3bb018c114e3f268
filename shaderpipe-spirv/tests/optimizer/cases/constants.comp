//! run: --ssa-rewrite --ccp | --ssa-rewrite --simplify-instructions
//! gone: OpIMul
//! gone: OpFAdd
//! made: OpStore %\w+ %uint_42
//! run: --ssa-rewrite --eliminate-dead-branches
//! gone: OpBranchConditional
//! gone: OpStore %\w+ %uint_9
#version 460
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
void main() {
    uint six = 6;
    float half_of_one = 0.5;
    if (six > 7) u[1] = 9;
    u[0] = six * 7;
    f[0] = half_of_one + 2.0;
}
