layout(triangles) in;
layout(location = 0) in vec3 normal[];
layout(location = 1) patch in vec3 middle;
layout(location = 0) out vec3 outNormal;

void main() {
    gl_Position = gl_TessCoord.x * gl_in[0].gl_Position + <<gl_TessCoord.y ~~ gl_TessCoord.z>> * gl_in[<<1 ~~ 2>>].gl_Position;
    outNormal = normal[<<0 ~~ 1>>] + <<middle ~~ normal[0]>> * <<gl_TessLevelOuter[0] ~~ gl_TessLevelInner[0]>>;
    gl_PointSize = <<gl_TessCoord.x + gl_TessCoord.y + gl_TessCoord.z == 1>>;
}
