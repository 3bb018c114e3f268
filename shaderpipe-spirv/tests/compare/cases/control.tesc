layout(vertices = <<3 ~~ 4>>) out;
layout(location = 0) in vec3 normal[];
layout(location = 0) out vec3 outNormal[];
layout(location = 1) patch out vec3 middle;

void main() {
    outNormal[gl_InvocationID] = normal[<<gl_InvocationID ~~ 0>>];
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position <<* 1 ~~ * 2>>;
    <<barrier(); ~~ >>
    if (gl_InvocationID == 0) {
        middle = <<outNormal[1] + outNormal[2] == normal[2] + normal[1]>>;
        gl_TessLevelInner[0] = <<2 ~~ 3>>;
        gl_TessLevelOuter[<<1 ~~ 2>>] = gl_PatchVerticesIn;
    }
}
