//! run: --eliminate-local-single-block
//! gone: OpLoad %uint %straight
//! run: --eliminate-local-single-store
//! gone: OpLoad %uint %once
//! run: --eliminate-local-multi-store | --ssa-rewrite
//! gone: OpVariable %\w+ Function
//! made: OpPhi
#version 460
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
void main() {
    uint straight = u[0];
    straight += 1;
    uint once = straight;
    uint sum = 0;
    for (uint i = 0; i < (u[1] & 7); i++) sum += once;
    u[2] = sum;
}
