//! run: -O
//! 1: OpIMul
//! 4: OpIAdd
#version 460
#extension GL_EXT_control_flow_attributes : require
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
void main() {
    uint row = u[0] & 1, column = u[1] & 1;
    [[unroll]] for (uint i = 0; i < 4; i++) f[(row + i) * 3 + column] = 1.0;
}
