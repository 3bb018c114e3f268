#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_buffer_reference : require
layout(location = 0) in Varyings { vec3 uv; flat int layer; };
layout(location = 0) out vec4 colour;
layout(binding = 0) uniform sampler2D pictures[];
layout(binding = 1) uniform textureCube sky;
layout(binding = 2) uniform samplerShadow comparison;
layout(binding = 3, r32ui) uniform uimage2D counts;
layout(binding = 4, input_attachment_index = 0) uniform subpassInput before;
layout(buffer_reference) buffer Node;
layout(buffer_reference, std430) buffer Node { Node next; layout(row_major) mat2x3 tint; };
layout(push_constant) uniform Push { Node first; };

vec4 twice(sampler2D picture, vec2 at) {
    return textureOffset(picture, at, ivec2(1, -1)) + textureGrad(picture, at, dFdx(at), dFdy(at));
}

void main() {
    colour = twice(pictures[0], uv.xy) * textureGather(pictures[nonuniformEXT(layer)], uv.yz, 1) + subpassLoad(before);
    colour.a *= texture(samplerCubeShadow(sky, comparison), vec4(uv, 0.5));
    colour.rgb += first.next.tint * interpolateAtCentroid(uv).xy;
    if (imageAtomicAdd(counts, ivec2(gl_FragCoord.xy) % imageSize(counts), 1u) > 9u) discard;
    gl_FragDepth = texelFetch(pictures[1], ivec2(layer), 0).r;
}
