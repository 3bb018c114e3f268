//! run: --light | -O | -Os
//! 2: OpStore %param
#version 460
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
void add(inout uint to[4]) { to[u[0] & 3] += u[1]; }
// The second parameter must hold the values from before the call.
void mix_in(inout uint to[4], uint from[4]) { to[u[2] & 3] += 5; to[0] += from[u[2] & 3]; }
void main() {
    uint sums[4];
    for (uint i = 0; i < 4; i++) sums[i] = u[i];
    add(sums);
    add(sums);
    mix_in(sums, sums);
    for (uint i = 0; i < 4; i++) u[i + 4] = sums[i];
}
