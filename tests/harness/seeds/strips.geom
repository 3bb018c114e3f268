#version 460
layout(triangles, invocations = 2) in;
layout(line_strip, max_vertices = 6) out;
layout(location = 0) in vec3 normals[];
layout(location = 0, component = 1) out vec2 shade;
layout(binding = 0) uniform Camera { mat4 views[2]; };

void main() {
    for (int corner = 0; corner < 3; corner++) {
        for (int end = 0; end < 2; end++) {
            shade = normals[corner].xy;
            gl_Layer = gl_InvocationID;
            gl_Position = views[gl_InvocationID] * (gl_in[corner].gl_Position + vec4(normals[corner] * end, 0.0));
            EmitVertex();
        }
        EndPrimitive();
    }
}
