//! run: --ssa-rewrite --simplify-instructions --vector-dce --reduce-load-size | -O
//! gone: OpLoad %Wide
#version 460
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
struct Wide { float a, b, c, d; };
layout(binding = 1) buffer Source { Wide wide; };
void main() {
    Wide loaded = wide;
    wide.c = 1.0;
    f[0] = loaded.c;
}
