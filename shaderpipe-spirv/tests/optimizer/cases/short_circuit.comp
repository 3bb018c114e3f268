//! run: -O
//! made: OpLogicalOr
//! made: OpLogicalAnd
//! 0: OpPhi|OpSelect %bool
#version 460
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
void main() {
    uint a = u[0], b = u[1];
    if (a == 1 || b + a > 3) u[2] = 1;
    if (a != 2 && b - a > 3) u[3] = 1;
}
