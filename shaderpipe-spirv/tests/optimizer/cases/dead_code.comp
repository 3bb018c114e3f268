//! run: --eliminate-dead-code-aggressive
//! gone: OpLoopMerge
//! gone: OpIMul
//! kept: OpAtomicIAdd
#version 460
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
void main() {
    uint unread = 1;
    for (uint i = 0; i < 4; i++) unread *= u[i];
    unread = atomicAdd(u[5], 1);
}
