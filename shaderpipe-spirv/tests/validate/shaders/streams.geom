// targets: vulkan1.0 vulkan1.2
#version 450
layout(triangles_adjacency, invocations = 2) in;
layout(points, max_vertices = 4) out;
layout(location = 0) in vec2 uv[];
layout(location = 0, stream = 0) out vec2 first;
layout(location = 1, stream = 1) out vec2 second;

void main() {
    first = second = uv[gl_InvocationID];
    gl_Position = gl_in[0].gl_Position;
    gl_PrimitiveID = gl_Layer = gl_ViewportIndex = gl_PrimitiveIDIn;
    EmitStreamVertex(1); EndStreamPrimitive(1); EmitVertex(); EndPrimitive();
}
