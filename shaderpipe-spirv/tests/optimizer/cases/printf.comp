//! run: --strip-nonsemantic
//! gone: NonSemantic
//! gone: SPV_KHR_non_semantic_info
//! not-compared
//! run: -O | -Os
//! kept: OpExtInst 
#version 460
#extension GL_EXT_debug_printf : require
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
void main() {
    debugPrintfEXT("%u", u[0]);
    u[1] = 1;
}
