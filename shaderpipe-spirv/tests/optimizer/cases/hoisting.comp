//! run: -O | -Os
//! 1: OpIMul
//! 2: OpUDiv
//! run: --light
//! 2: OpIMul
#version 460
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
layout(push_constant) uniform Push { uint scale; uint divisor; };
// The division must stay under its guards.
void main() {
    if (divisor > 0) u[0] = scale * 3 / divisor;
    if (divisor > 4) u[1] = scale * 3 / divisor;
}
