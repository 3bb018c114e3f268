//! run: --copy-propagate-arrays | -O
//! gone: OpAccessChain %\w+ %copy
#version 460
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
layout(binding = 1) uniform Table { vec4 table[4]; };
void main() {
    vec4 copy[4] = table;
    f[0] = copy[u[0] & 3].y;
}
