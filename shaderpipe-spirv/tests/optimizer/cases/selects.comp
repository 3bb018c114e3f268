//! run: --ssa-rewrite --if-conversion | -O | -Os
//! 1: OpSelect\b
//! 2: OpSelectionMerge
#version 460
#extension GL_EXT_control_flow_attributes : require
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
void main() {
    uint x = u[0], small = x, unsafe = x, marked = x;
    if (x > 2) small = x + 1;
    if (x != 0) unsafe = 100 / x;
    [[dont_flatten]] if (x > 3) marked = x + 2;
    u[1] = small + unsafe + marked;
}
