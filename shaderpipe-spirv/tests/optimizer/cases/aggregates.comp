//! run: --scalar-replacement | --scalar-replacement=0
//! gone: OpAccessChain %\w+ %(pair|five)
//! run: --scalar-replacement=2
//! gone: OpAccessChain %\w+ %pair
//! kept: OpAccessChain %\w+ %five
//! run: --convert-local-access-chains
//! gone: OpAccessChain %_ptr_Function
#version 460
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
struct Pair { uint first; float second; };
void main() {
    Pair pair;
    pair.first = u[0];
    pair.second = f[0];
    uint five[5];
    five[4] = u[1];
    u[2] = pair.first + five[4];
    f[1] = pair.second;
}
