//! run: --loop-unroll | -O
//! gone: OpSGreaterThan|OpSLessThan
//! kept: OpULessThan
//! gone: OpLoopMerge .* Unroll
//! run: -Os | --light
//! kept: OpLoopMerge
#version 460
#extension GL_EXT_control_flow_attributes : require
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
void main() {
    [[unroll]] for (int i = 6; i > 0; i -= 2) {
        if (u[i] == 1) continue;
        if (u[i] == 2) break;
        [[unroll]] for (int j = 0; j < i; j += 3) u[j] += i;
    }
    for (uint i = 0; i < 3; i++) f[i] += 1.0;
}
