//! run: --ssa-rewrite --vector-dce | --ssa-rewrite --eliminate-dead-inserts
//! gone: Sqrt
//! 0: OpCompositeInsert %v4float %\w+ %\w+ 2
//! kept: Floor
//! run: --ssa-rewrite --eliminate-insert-extract
//! 0: OpCompositeExtract
#version 460
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
void main() {
    vec4 parts = vec4(f[0], sqrt(f[1]), 0.0, 0.0);
    parts.z = f[2];
    parts.w = floor(f[3]);
    f[4] = parts.x + parts.w;
}
