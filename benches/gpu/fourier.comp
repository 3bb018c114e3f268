#version 460
#extension GL_EXT_control_flow_attributes : require
// Repeated Fourier transforms of 512 points: shared memory, barriers and inout parameters.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Source { vec2 source[]; };
layout(binding = 1) writeonly buffer Target { vec2 target[]; };
layout(push_constant) uniform Push { uint transforms; };

const uint BITS = 9, POINTS = 1 << BITS;
shared vec2 points[POINTS];

vec2 times(vec2 a, vec2 b) {
    return vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

void butterfly(inout vec2 even, inout vec2 odd, float turn) {
    vec2 twisted = times(odd, vec2(cos(turn), -sin(turn)));
    odd = (even - twisted) * sqrt(0.5);
    even = (even + twisted) * sqrt(0.5);
}

uint reversed(uint at) {
    return bitfieldReverse(at) >> (32 - BITS);
}

void main() {
    uint me = gl_LocalInvocationID.x, base = gl_WorkGroupID.x * POINTS;
    vec2 held[2] = vec2[](source[base + me], source[base + me + POINTS / 2]);
    for (uint transform = 0; transform < transforms; transform++) {
        [[unroll]] for (uint i = 0; i < 2; i++) points[reversed(me + i * POINTS / 2)] = held[i];
        barrier();
        [[unroll]] for (uint span = 1; span < POINTS; span *= 2) {
            uint within = me % span, even = me / span * span * 2 + within;
            butterfly(points[even], points[even + span], radians(180.0) * float(within) / float(span));
            barrier();
        }
        [[unroll]] for (uint i = 0; i < 2; i++) held[i] = points[me + i * POINTS / 2];
        barrier();
    }
    target[base + me] = held[0];
    target[base + me + POINTS / 2] = held[1];
}
