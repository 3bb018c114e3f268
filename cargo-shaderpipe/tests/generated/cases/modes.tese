#version 450
layout(triangles, equal_spacing, cw) in;
layout(location = 0) patch in vec4 tint;
layout(location = 0) flat out vec4 color;
void main() { color = tint; gl_Position = gl_in[0].gl_Position; }
