//! run: --local-redundancy-elimination | --redundancy-elimination | --eliminate-common-uniform
//! 1: OpIMul
//! 1: OpAccessChain %_ptr_Uniform_uint
#version 460
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
layout(binding = 1) uniform Scale { uint scale; };
void main() {
    u[0] = scale * 3;
    u[1] = scale * 3;
    if (u[2] > 1) u[3] = scale * 3;
}
