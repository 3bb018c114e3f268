// targets: vulkan1.0 vulkan1.2
#version 450
layout(vertices = 3) out;
layout(location = 0) in vec3 normal[];
layout(location = 0) out Corner { vec3 normal; mat2 twist; } corners[];
layout(location = 3) patch out vec4 middle[2];

void main() {
    corners[gl_InvocationID].normal = normal[gl_InvocationID];
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_PatchVerticesIn - 1].gl_Position;
    barrier();
    middle[1] = gl_out[0].gl_Position;
    gl_TessLevelOuter[gl_InvocationID] = gl_TessLevelInner[0] = gl_PrimitiveID;
}
