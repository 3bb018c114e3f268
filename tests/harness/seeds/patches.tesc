#version 460
layout(vertices = 3) out;
layout(constant_id = 0) const int LEVELS = 2;
layout(location = 0) patch out float depth;

void main() {
    float levels[LEVELS + 1];
    for (int i = 0; i <= LEVELS; i++) levels[i] = exp2(float(i));
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    barrier();
    gl_TessLevelOuter[gl_InvocationID] = levels[gl_PrimitiveID % LEVELS];
    if (gl_InvocationID == 0) depth = gl_TessLevelInner[0] = gl_out[2].gl_Position.z;
}
