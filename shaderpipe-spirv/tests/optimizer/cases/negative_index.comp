//! run: -O | --loop-unroll
//! made: OpAccessChain .* %uint_4294967295
#version 460
#extension GL_EXT_control_flow_attributes : require
layout(binding = 0) buffer Data { int first; float f[]; };
void main() {
    [[unroll]] for (int i = 0; i < 3; i++) {
        if (i > first) f[i] += f[i - 1];
    }
}
