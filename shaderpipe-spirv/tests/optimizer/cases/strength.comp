//! run: --strength-reduction
//! made: OpShiftLeftLogical %uint %\w+ %uint_3
//! 1: OpIMul
#version 460
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
void main() { u[0] = u[1] * 8 + u[2] * 7; }
