#extension GL_AMD_shader_trinary_minmax : require
#extension GL_AMD_gcn_shader : require
#extension GL_AMD_shader_explicit_vertex_parameter : require
layout(location = 0) flat in ivec3 n;
layout(location = 1) flat in vec3 v;
layout(location = 2) __explicitInterpAMD in float corners;
layout(location = 0) out ivec3 whole;
layout(location = 1) out vec4 cube;
layout(location = 2) out vec3 rest;

void main() {
    whole.x = <<min3(n.x, n.y, n.z) == min(n.x, min(n.y, n.z))>>;
    whole.y = <<mid3(n.x, n.y, n.z) == max(min(n.x, n.y), min(max(n.x, n.y), n.z))>>;
    whole.z = <<max3(n.x, n.y, n.z) ~~ int(max3(uint(n.x), uint(n.y), uint(n.z)))>>;
    vec3 down = vec3(0.25, -2, 1) * (1 + float(n.x & 1));
    cube = vec4(<<cubeFaceIndexAMD(down) == 3>>, <<cubeFaceCoordAMD(down) == 0.5625, 0.25>>, cubeFaceIndexAMD(<<v ~~ v.yzx>>));
    rest = vec3(interpolateAtVertexAMD(corners, <<0 ~~ 1>>), <<mid3 ~~ max3>>(v.x, v.y, v.z), <<gl_BaryCoordSmoothAMD.x ~~ gl_BaryCoordSmoothAMD.y>>);
}
