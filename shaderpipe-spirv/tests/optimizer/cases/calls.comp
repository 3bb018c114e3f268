//! run: --inline-entry-points-exhaustive
//! gone: OpFunctionCall
//! kept: OpFunctionEnd
//! run: --inline-entry-points-exhaustive --eliminate-dead-functions | -O
//! 1: OpFunctionEnd
//! run: --merge-return
//! 2: OpReturnValue
//! kept: OpFunctionCall
//! run: --light
//! kept: OpFunctionCall
//! run: -Os
//! 3: OpFunctionCall
//! gone: OpFunctionParameter %_ptr
#version 460
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
uint find(uint wanted) {
    for (uint i = 0; i < 8; i++) {
        if (u[i] == wanted) return i;
        if (u[i] > 100) return 100;
    }
    return 8;
}
uint twice(uint x) { return x * 2; }
void main() { u[8] = twice(find(0) + find(1) + find(u[9])); }
