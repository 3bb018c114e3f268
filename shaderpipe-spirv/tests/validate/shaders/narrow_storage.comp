// targets: vulkan1.0 vulkan1.2
#version 450
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
layout(binding = 0) buffer Data { f16vec4 halves; uint8_t bytes[4]; int16_t word; };
layout(binding = 1) uniform Constants { float16_t scale; i8vec2 pair; };
layout(push_constant) uniform Push { u16vec2 size; };

void main() {
    halves = f16vec4(vec4(halves) * float(scale));
    bytes[uint(size.x)] = bytes[int(pair.y)];
    word = int16_t(int(word) + 1);
}
