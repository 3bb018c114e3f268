#version 460
#extension GL_EXT_control_flow_attributes : require
// An edge-preserving blur: unrolled loops, a constant table, and a helper with early returns at every tap.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer Source { vec4 source[]; };
layout(binding = 1) writeonly buffer Target { vec4 target[]; };
layout(push_constant) uniform Push { int side; };

const int RADIUS = 5;
const float WEIGHTS[RADIUS + 1] = float[](1.0, 0.92, 0.73, 0.49, 0.28, 0.14);

int mirror(int at) {
    if (at < 0) return -at;
    if (at >= side) return 2 * side - 2 - at;
    return at;
}

vec4 fetch(ivec2 at) {
    return source[mirror(at.y) * side + mirror(at.x)];
}

void main() {
    ivec2 centre = ivec2(gl_GlobalInvocationID.xy);
    vec4 middle = fetch(centre), sum = vec4(0.0);
    float total = 0.0;
    [[unroll]] for (int y = -RADIUS; y <= RADIUS; y++) {
        [[unroll]] for (int x = -RADIUS; x <= RADIUS; x++) {
            if (x * x + y * y > RADIUS * RADIUS) continue;
            vec4 tap = fetch(centre + ivec2(x, y));
            float weight = WEIGHTS[abs(x)] * WEIGHTS[abs(y)] * exp(-8.0 * dot(tap - middle, tap - middle));
            sum += weight * tap;
            total += weight;
        }
    }
    target[centre.y * side + centre.x] = sum / total;
}
