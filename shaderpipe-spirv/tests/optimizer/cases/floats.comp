//! run: -O
//! 1: OpFAdd
//! 1: OpFDiv
//! made: OpFMul %float %\w+ %float_0_25
//! gone: OpFNegate
//! run: --inexact-floats -O
//! gone: OpFAdd
//! gone: OpFDiv
#version 460
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
void main() {
    f[0] = f[8] + 0.0;
    f[1] = f[9] / 3.0;
    f[2] = f[10] / 4.0;
    f[3] = -(-f[11]) * 1.0;
}
