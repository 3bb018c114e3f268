#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 8, local_size_y_id = 1) in;
layout(constant_id = 0) const float gainFactor = 3.14159265;

struct Light { vec3 position; float range; vec2 cone; };
struct Odd { uint64_t wide; uint narrow; };

layout(buffer_reference, std430) buffer Node { uint value; };
layout(binding = 0) uniform UBO {
    float type;
    mat3 normalMatrix;
    layout(row_major) mat2x4 skew;
    float weights[40];
    Light sun;
    bool lit;
    Light lamps[2];
    float normal_matrix;
} ubo;
layout(binding = 1, std430) readonly buffer Lights { uint count; Light items[]; } lights[3];
layout(binding = 2, scalar) buffer Packed { Odd odd; uint after; u8vec3 bytes; float16_t half_; vec3 rest[]; };
layout(binding = 3, std430) buffer Huge { vec4 cells[1000000]; };
layout(push_constant) uniform Option { layout(offset = 8) Node node; int self; } push;

void main() { cells[0].x = gainFactor; }
