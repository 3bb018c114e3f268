#version 460
#extension GL_EXT_control_flow_attributes : require
// Sorts and scrambles 16 keys in each invocation: a local array that belongs in registers, copied through calls.
layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer Target { uint target[]; };
layout(push_constant) uniform Push { uint rounds; };

const uint KEYS = 16;

void order(inout uint low, inout uint high) {
    if (low <= high) return;
    uint held = low;
    low = high;
    high = held;
}

void sort(inout uint keys[KEYS]) {
    [[unroll]] for (uint pass = 0; pass < KEYS; pass++) {
        [[unroll]] for (uint i = pass % 2; i + 1 < KEYS; i += 2) order(keys[i], keys[i + 1]);
    }
}

uint[KEYS] scrambled(uint keys[KEYS]) {
    uint next[KEYS];
    [[unroll]] for (uint i = 0; i < KEYS; i++) {
        uint mixed = keys[i] * 0x9e3779b1u + keys[(i + 5) % KEYS];
        next[i] = mixed ^ mixed >> 15;
    }
    return next;
}

void main() {
    uint keys[KEYS], count = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    [[unroll]] for (uint i = 0; i < KEYS; i++) keys[i] = source[i * count + gl_GlobalInvocationID.x];
    for (uint i = 0; i < rounds; i++) {
        keys = scrambled(keys);
        sort(keys);
    }
    [[unroll]] for (uint i = 0; i < KEYS; i++) target[i * count + gl_GlobalInvocationID.x] = keys[i];
}
