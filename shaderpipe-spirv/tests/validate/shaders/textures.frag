// targets: vulkan1.0 vulkan1.3
#version 450
#extension GL_ARB_sparse_texture2 : require
#extension GL_ARB_sparse_texture_clamp : require
#extension GL_EXT_samplerless_texture_functions : require
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform sampler1DArray line;
layout(binding = 1) uniform sampler2D plane[];
layout(binding = 2) uniform isampler3D volume;
layout(binding = 3) uniform samplerCubeArrayShadow cubes;
layout(binding = 4) uniform sampler2DShadow shadow;
layout(binding = 5) uniform usampler2DMSArray samples;
layout(binding = 6) uniform samplerBuffer texels;
layout(binding = 7) uniform texture2D separate;
layout(binding = 8) uniform samplerShadow comparing;
layout(binding = 9, input_attachment_index = 0) uniform subpassInput attachment;
layout(binding = 10, input_attachment_index = 1) uniform subpassInputMS attachments;
layout(location = 0) in mediump vec4 p;
layout(location = 1) flat in ivec4 i;
layout(location = 0) out vec4 o;

vec4 through(sampler2D s) { return textureProj(s, p) + textureProjLodOffset(s, p.xyz, 1.0, ivec2(1)); }

void main() {
    const ivec2 corners[4] = ivec2[](ivec2(0), ivec2(1), ivec2(2), ivec2(3));
    o = texture(line, p.xy, 0.5) + through(plane[1]) + textureOffset(plane[nonuniformEXT(i.x)], p.xy, ivec2(1, 2));
    o += textureGrad(volume, p.xyz, p.xyz, p.yzw) + texelFetchOffset(volume, i.xyz, 1, ivec3(1));
    o += texture(cubes, p, 0.5) + textureProj(shadow, p) + textureGradOffset(shadow, p.xyz, p.xy, p.zw, ivec2(1));
    o += textureProjLod(shadow, p, 1.0) + texture(sampler2DShadow(separate, comparing), p.xyz);
    o += textureGather(cubes, p, 0.5) + textureGatherOffset(plane[0], p.xy, i.xy, 2);
    o += textureGatherOffsets(plane[0], p.xy, corners) + texelFetch(samples, i.xyz, 1) + texelFetch(texels, i.x);
    o += texelFetch(separate, i.xy, 0) + subpassLoad(attachment) + subpassLoad(attachments, 1);
    o.xyz += textureSize(cubes, 0) + textureSize(samples) + textureSize(texels) + textureSamples(samples);
    o.xy += textureQueryLod(line, p.x) + textureQueryLevels(volume) + textureSize(line, 1);
    vec4 texel; float depth;
    int code = sparseTextureClampARB(plane[0], p.xy, 1.0, texel) | sparseTextureLodARB(shadow, p.xyz, 1.0, depth);
    code |= sparseTextureGatherARB(plane[0], p.xy, texel) | sparseTexelFetchARB(plane[0], i.xy, 0, texel);
    if (sparseTexelsResidentARB(code)) o += texel * depth;
}
