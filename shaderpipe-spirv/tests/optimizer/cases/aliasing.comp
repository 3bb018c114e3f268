//! run: -O | -Os | --light
//! 4: OpLoad %uint
#version 460
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
layout(binding = 1) buffer Other { uint other; };
shared uint seen;
// A store to another buffer, and a barrier, each hide what was known.
void main() {
    other = u[0] + 1;
    seen = u[0];
    uint before = u[1];
    barrier();
    u[2] = before + seen;
}
