#version 460
// Deferred shading with many lights: structs loaded whole and passed by value, a switch, and out parameters.
layout(local_size_x = 16, local_size_y = 16) in;

struct Light { vec4 position; vec4 direction; vec4 colour; mat4 cookie; };
struct Surface { vec3 position; vec3 normal; vec3 albedo; float roughness; float metalness; };

layout(binding = 0) readonly buffer Lights { Light lights[]; };
layout(binding = 1) readonly buffer Pixels { vec4 pixels[]; };
layout(binding = 2) writeonly buffer Target { vec4 target[]; };
layout(push_constant) uniform Push { uint lightCount; };

const float PI = 3.14159265;

float distribution(float cosine, float roughness) {
    float square = roughness * roughness * roughness * roughness;
    float base = cosine * cosine * (square - 1.0) + 1.0;
    return square / (PI * base * base);
}

float masking(float cosine, float roughness) {
    float k = (roughness + 1.0) * (roughness + 1.0) / 8.0;
    return cosine / (cosine * (1.0 - k) + k);
}

vec3 reflected(Surface surface, vec3 view, vec3 toLight) {
    vec3 halfway = normalize(view + toLight);
    float facing = dot(surface.normal, toLight), seen = max(dot(surface.normal, view), 0.01);
    if (facing <= 0.0) return vec3(0.0);
    vec3 base = mix(vec3(0.04), surface.albedo, surface.metalness);
    vec3 fresnel = base + (1.0 - base) * pow(clamp(1.0 - dot(halfway, view), 0.001, 1.0), 5.0);
    float gloss = distribution(max(dot(surface.normal, halfway), 0.0), surface.roughness)
        * masking(facing, surface.roughness) * masking(seen, surface.roughness) / (4.0 * seen);
    return (1.0 - fresnel) * (1.0 - surface.metalness) * surface.albedo / PI * facing + fresnel * gloss;
}

bool arriving(Light light, uint kind, vec3 at, out vec3 toLight, out vec3 energy) {
    vec3 offset = 40.0 * light.position.xyz - at;
    toLight = normalize(offset);
    energy = abs(light.colour.rgb);
    switch (kind) {
    case 0:
        toLight = normalize(light.direction.xyz);
        return true;
    case 1:
        energy *= smoothstep(-0.5, 0.9, dot(toLight, normalize(light.direction.xyz)));
    case 2:
        energy /= 1.0 + dot(offset, offset);
        return dot(offset, offset) < 25.0;
    default:
        energy *= abs((light.cookie * vec4(at, 1.0)).xyz);
        return true;
    }
}

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    uint at = pixel.y * 1024 + pixel.x;
    vec4 stored = pixels[at];
    vec3 normal = normalize(vec3(stored.xy, 1.0));
    Surface surface = Surface(vec3(vec2(pixel) / 512.0 - 1.0, stored.z), normal, abs(stored.rgb) * 4.0, 0.5 + stored.w, 0.3);
    vec3 view = normalize(vec3(0.0, 0.0, 3.0) - surface.position), sum = vec3(0.0);
    for (uint i = 0; i < lightCount; i++) {
        vec3 toLight, energy;
        if (!arriving(lights[i], i % 4, surface.position, toLight, energy)) continue;
        sum += energy * reflected(surface, view, toLight);
    }
    target[at] = vec4(sum / (1.0 + sum), 1.0);
}
