// targets: vulkan1.0 vulkan1.2
#version 450
layout(quads, fractional_odd_spacing, cw, point_mode) in;
layout(location = 0) in Corner { vec3 normal; mat2 twist; } corners[];
layout(location = 3) patch in vec4 middle[2];
layout(location = 0) out vec3 normal;

void main() {
    normal = corners[1].normal * gl_TessCoord * gl_TessLevelOuter[2];
    gl_Position = gl_in[0].gl_Position + middle[1];
    gl_PointSize = gl_in[1].gl_PointSize;
}
