//! run: --inline-entry-points-opaque
//! gone: OpFunctionCall %v4float %look
//! kept: OpFunctionCall %v4float %darken
#version 460
layout(binding = 0) uniform sampler2D picture;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
vec4 look(sampler2D at) { return texture(at, uv); }
vec4 darken(vec4 light) { return light * 0.5; }
void main() { color = darken(look(picture)); }
