//! run: -O
//! 1: OpIMul
#version 460
layout(binding = 0) buffer Data { uint stride; uint batch; uint row; uint offset; };
void main() { offset = batch * stride + stride * row; }
