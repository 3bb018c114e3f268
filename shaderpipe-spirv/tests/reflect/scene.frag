#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_ray_query : require

layout(constant_id = 3) const int LIGHTS = 2;
layout(constant_id = 4) const float GAIN = 0.5;
layout(constant_id = 5) const bool FOG = true;

struct Light { vec3 position; float range; };
layout(buffer_reference) buffer Node;
layout(buffer_reference, std430) buffer Node { Node next; uint value; };

layout(set = 0, binding = 0) uniform Camera {
    mat4 view;
    layout(row_major) mat3x2 skew;
    float weights[2][3];
    Light lights[LIGHTS * 2];
} camera;
layout(set = 0, binding = 1) readonly buffer Cells { uint count; vec2 cells[]; };
layout(set = 1, binding = 0) uniform sampler2DArrayShadow shadows[2][3];
layout(set = 1, binding = 1) uniform textureCube skies[];
layout(set = 1, binding = 2) uniform sampler nearest;
layout(set = 1, binding = 3, rgba8) writeonly uniform image3D volume;
layout(set = 1, binding = 4) uniform usamplerBuffer table;
layout(set = 1, binding = 5, r32i) uniform iimageBuffer tally;
layout(set = 1, binding = 6, input_attachment_index = 2) uniform subpassInputMS depth;
layout(set = 1, binding = 7) uniform accelerationStructureEXT world;
layout(push_constant) uniform Push { layout(offset = 16) Node head; float time; } push;

layout(location = 0) in vec2 uv;
layout(location = 0, component = 2) in float fade;
layout(location = 2) in Varyings { mat3 frame; flat dvec3 wide; flat ivec2 cell; } varyings;
layout(location = 0, index = 1) out vec4 second;

void main() {
    second = gl_FragCoord * GAIN * (FOG ? fade : uv.x) * varyings.frame[0].x;
    second += texture(samplerCube(skies[varyings.cell.x], nearest), vec3(uv, 1));
}
