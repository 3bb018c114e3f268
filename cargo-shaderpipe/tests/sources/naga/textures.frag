#version 450
// Images and samplers that pass through functions, and choices that could become selects.
layout(set = 0, binding = 0) uniform texture2D albedo;
layout(set = 0, binding = 1) uniform sampler smooth_sampler;
layout(set = 0, binding = 2) uniform texture2D depth;
layout(set = 0, binding = 3) uniform samplerShadow compare;
layout(set = 1, binding = 0) uniform Lights { vec4 lights[4]; mat3 turn; int count; };
layout(location = 0) in vec3 at;
layout(location = 0) out vec4 color;

struct Hit { vec3 normal; float distance; };

vec4 look_up(texture2D image, sampler filtering, vec2 uv) { return texture(sampler2D(image, filtering), uv); }
Hit nearer(Hit a, Hit b) { if (a.distance < b.distance) b = a; return b; }

void main() {
    vec4 sum = look_up(albedo, smooth_sampler, at.xy);
    Hit best = Hit(at, 100.0);
    for (int i = 0; i < count; i++) {
        best = nearer(best, Hit(lights[i].xyz, lights[i].w));
        sum += textureLod(sampler2D(albedo, smooth_sampler), best.normal.xy, 0.0);
    }
    mat3 chosen = mat3(1.0);
    if (at.z > 0.0) chosen = turn;
    color = sum * vec4(chosen * best.normal, texture(sampler2DShadow(depth, compare), at));
}
