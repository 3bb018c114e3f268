#extension GL_EXT_fragment_shader_barycentric : require
layout(location = 0) in vec2 uv;
layout(location = 1) pervertexEXT in float heights[3];
layout(location = 2) <<smooth ~~ flat>> in float shade;
layout(location = 3) <<smooth ~~ noperspective>> in float fog;
layout(location = 4) <<smooth ~~ centroid>> in float edge;
layout(location = 0) out vec4 color[3];

void main() {
    color[0] = vec4(<<interpolateAtCentroid(uv) ~~ uv>>, interpolateAtSample(uv, <<1 ~~ 2>>));
    color[1] = vec4(interpolateAtOffset(uv, <<vec2(0.25, 0) ~~ vec2(0, 0.25)>>), heights[<<0 ~~ 1>>], shade);
    color[2] = vec4(<<gl_BaryCoordEXT.x ~~ gl_BaryCoordNoPerspEXT.x>>, <<dot(gl_BaryCoordEXT, vec3(1)) == 1>>, fog, edge);
}
