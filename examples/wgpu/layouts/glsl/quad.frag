#version 450
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 1) uniform texture2D pattern;
layout(binding = 2) uniform sampler nearest;
layout(constant_id = 3) const float blue = 0.0;
void main() { color = vec4(texture(sampler2D(pattern, nearest), uv).r, 0.0, blue, 1.0); }
