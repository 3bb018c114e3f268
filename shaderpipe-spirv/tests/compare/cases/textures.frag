#extension GL_EXT_nonuniform_qualifier : require
#extension GL_ARB_sparse_texture2 : require
layout(binding = <<0 ~~ 9>>) uniform sampler2D albedo;
layout(binding = 1) uniform texture2D plain[];
layout(binding = 2) uniform sampler samplers[2];
layout(binding = 3) uniform sampler2DShadow shadow;
layout(binding = 4) uniform samplerCubeArray sky;
layout(binding = 5) uniform sampler2DMS multisampled;
layout(binding = 6) uniform usampler2D stencil;
layout(binding = 7, input_attachment_index = 0) uniform subpassInput attachment;
layout(location = 0) in vec4 p;
layout(location = 1) flat in int which;
layout(location = 0) out vec4 results[20];

void main() {
    ivec2 texel = ivec2(gl_FragCoord.xy);
    results[0] = texture(albedo, <<p.xy ~~ p.yx>>);
    results[1] = texture(albedo, p.xy, <<1 ~~ 2>>).<<rgba ~~ bgra>>;
    results[2] = <<textureLod(albedo, p.xy, 0) ~~ texture(albedo, p.xy)>>;
    results[3] = textureLod(albedo, p.xy, <<1 ~~ 1.5>>);
    results[4] = textureGrad(albedo, p.xy, <<p.zw, p.xy ~~ p.xy, p.zw>>);
    results[5] = textureOffset(albedo, p.xy, <<ivec2(1, 0) ~~ ivec2(0, 1)>>);
    results[6] = <<textureOffset(albedo, p.xy, ivec2(0)) == texture(albedo, p.xy)>>;
    results[7] = <<textureProj(albedo, vec3(p.xy, 2)) == texture(albedo, p.xy / 2)>>;
    // A rounding error in a coordinate is no difference.
    results[8] = texture(albedo, <<p.xy / 3 == p.xy * (1.0 / 3)>>);
    results[9] = texture(sampler2D(plain[nonuniformEXT(<<which ~~ which + 1>>)], samplers[<<0 ~~ 1>>]), p.xy);
    results[10] = vec4(texture(shadow, vec3(p.xy, <<p.z ~~ p.w>>)));
    results[11] = texture(sky, vec4(p.xyz, <<1 ~~ 2>>));
    results[12] = textureGather(albedo, p.xy, <<0 ~~ 1>>) + textureGather(shadow, p.xy, <<0.5 ~~ 0.75>>);
    results[13] = texelFetch(albedo, texel, <<0 ~~ 1>>) + texelFetch(multisampled, texel, <<0 ~~ 1>>);
    results[14] = vec4(textureSize(albedo, <<0 ~~ 1>>).<<xy ~~ yx>>, <<textureQueryLevels(albedo) ~~ 1>>, <<textureSamples(multisampled) ~~ 4>>);
    results[15] = textureQueryLod(albedo, <<p.xy ~~ p.zw>>).xyxy;
    results[16] = vec4(texelFetch(stencil, texel <<+ 0 ~~ + 1>>, 0));
    results[17] = subpassLoad(attachment).<<rgba ~~ abgr>>;
    results[18] = vec4(<<sparseTexelsResidentARB(sparseTextureARB(albedo, p.xy, results[19])) ~~ sparseTextureARB(albedo, p.xy, results[19]) != 99>>);
}
