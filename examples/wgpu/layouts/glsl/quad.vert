#version 450
layout(location = 0) in vec2 position;
layout(location = 1) in uint index;
layout(location = 0) out vec2 uv;
layout(binding = 0) readonly buffer Placement { vec4 offset; float scale; };
void main() {
    uv = position * 0.0 + float(index);
    gl_Position = vec4(position * scale, 0.0, 1.0) + offset;
}
