//! run: --private-to-local
//! gone: %mine = OpVariable %\w+ Private
//! kept: %ours = OpVariable %\w+ Private
//! run: -O
//! gone: Private
#version 460
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
uint mine, ours;
void bump() { ours += 1; }
void main() {
    mine = u[0];
    ours = mine;
    bump();
    u[1] = mine + ours;
}
