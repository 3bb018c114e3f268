#version 460
#extension GL_EXT_control_flow_attributes : require
// A distance field with soft shadows and occlusion: one large helper called from several loops with early exits.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) writeonly buffer Target { vec4 target[]; };
layout(push_constant) uniform Push { int steps; };

struct Hit { float distance; vec3 colour; };

Hit blend(Hit a, Hit b) {
    float share = clamp(0.5 + (b.distance - a.distance) * 2.0, 0.0, 1.0);
    return Hit(mix(b.distance, a.distance, share) - 0.25 * share * (1.0 - share), mix(b.colour, a.colour, share));
}

float box(vec3 at, vec3 size) {
    vec3 outside = abs(at) - size;
    return length(max(outside, 0.0)) + min(max(outside.x, max(outside.y, outside.z)), 0.0);
}

Hit scene(vec3 at) {
    Hit hit = Hit(at.y + 1.0, vec3(0.6));
    if (length(at) > 6.0) return hit;
    [[unroll]] for (int i = 0; i < 4; i++) {
        float angle = 0.7 * float(i);
        vec3 local = at - vec3(float(i) - 1.5, 0.0, 0.0);
        local.xz *= mat2(cos(angle), sin(angle), -sin(angle), cos(angle));
        float ring = length(vec2(length(local.xy) - 0.5, local.z)) - 0.12;
        hit = blend(hit, Hit(i % 2 == 0 ? ring : box(local, vec3(0.3)), vec3(0.2 * float(i), 0.5, 0.9)));
    }
    return hit;
}

bool march(vec3 direction, inout vec3 at, out Hit hit) {
    for (int i = 0; i < steps; i++) {
        hit = scene(at);
        if (hit.distance < 0.001) return true;
        if (hit.distance > 20.0) break;
        at += hit.distance * direction;
    }
    hit.colour = vec3(0.4, 0.6, 0.9);
    return false;
}

float shadow(vec3 at, vec3 toSun) {
    float light = 1.0;
    for (float travelled = 0.05; travelled < 4.0;) {
        float room = scene(at + travelled * toSun).distance;
        if (room < 0.001) return 0.0;
        light = min(light, 8.0 * room / travelled);
        travelled += max(room, 0.05);
    }
    return light;
}

void main() {
    vec3 at = vec3(0.0, 0.5, 4.0), toSun = normalize(vec3(1.0, 2.0, 1.5));
    Hit hit;
    if (march(normalize(vec3(vec2(gl_GlobalInvocationID.xy) / 512.0 - 1.0, -1.5)), at, hit)) {
        vec3 normal;
        [[unroll]] for (int axis = 0; axis < 3; axis++) {
            vec3 nudge = vec3(0.0);
            nudge[axis] = 0.01;
            normal[axis] = scene(at + nudge).distance - hit.distance;
        }
        normal = normalize(normal);
        float open = 0.0;
        for (int i = 1; i <= 4; i++) open += scene(at + 0.1 * float(i) * normal).distance;
        hit.colour *= 0.3 * open + max(dot(normal, toSun), 0.0) * shadow(at, toSun);
    }
    target[gl_GlobalInvocationID.y * 1024 + gl_GlobalInvocationID.x] = vec4(hit.colour, 1.0);
}
