//! run: -O | -Os
//! 1: OpConvertUToF
//! gone: OpBitcast
#version 460
layout(binding = 0) buffer Data { int bits; uint low; vec4 parts; };
void main() {
    int x = bits;
    low = uint(x & 7);
    parts = vec4(float(uint(x & 15)), float(uint(x & 240)), float(uint(x & 3840)), float(uint(x & 1)));
}
