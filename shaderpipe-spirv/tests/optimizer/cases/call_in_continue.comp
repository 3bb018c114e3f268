//! run: -O
//! gone: OpFunctionCall
#version 460
layout(binding = 0) buffer Data { uint u[16]; };
// Until it is simplified, it has a block that ends in OpUnreachable, which a continue construct may not.
uint next(uint i) {
    do { i += (u[1] & 3) + 1; break; } while (false);
    return i;
}
void main() {
    for (uint i = 0; i < 12; i = next(i)) u[i + 2] = next(u[i]);
}
