// targets: vulkan1.1 vulkan1.3
#version 460
#extension GL_ARB_fragment_shader_interlock : require
#extension GL_ARB_shader_stencil_export : require
#extension GL_ARB_shader_ballot : require
#extension GL_ARB_shader_group_vote : require
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_EXT_terminate_invocation : require
#extension GL_EXT_fragment_shader_barycentric : require
#extension GL_EXT_fragment_shading_rate : require
#extension GL_EXT_shader_tile_image : require
#extension GL_EXT_maximal_reconvergence : require
#extension GL_AMD_shader_trinary_minmax : require
#extension GL_AMD_shader_ballot : require
#extension GL_AMD_gcn_shader : require
#extension GL_AMD_shader_explicit_vertex_parameter : require
#extension GL_AMD_texture_gather_bias_lod : require
#extension GL_AMD_shader_image_load_store_lod : require
#extension GL_AMD_shader_fragment_mask : require
layout(pixel_interlock_ordered, early_fragment_tests) in;
layout(location = 0) pervertexEXT in vec3 corner[];
layout(location = 1) __explicitInterpAMD in vec3 provoking;
layout(location = 0) tileImageEXT attachmentEXT tile;
layout(binding = 0) uniform sampler2D plane;
layout(binding = 1, rgba8) uniform image2D image;
layout(binding = 2) uniform sampler2DMS samples;
layout(location = 0) out vec4 o;

void main() [[maximally_reconverges]] {
    beginInvocationInterlockARB();
    o = colorAttachmentReadEXT(tile) + imageLoadLodAMD(image, ivec2(0), 1) + depthAttachmentReadEXT();
    endInvocationInterlockARB();
    o.xyz += mid3(corner[1], gl_BaryCoordEXT, interpolateAtVertexAMD(provoking, 1)) + cubeFaceIndexAMD(o.xyz);
    o += textureGatherLodAMD(plane, o.xy, 1.0) + fragmentFetchAMD(samples, ivec2(0), fragmentMaskFetchAMD(samples, ivec2(0)));
    o.x += addInvocationsNonUniformAMD(o.y) + readFirstInvocationARB(o.z) + gl_BaryCoordSmoothAMD.x;
    gl_FragStencilRefARB = gl_ShadingRateEXT + int(gl_SubGroupInvocationARB);
    if (anyInvocationARB(o.x < 0.0)) demote;
    if (helperInvocationEXT()) terminateInvocation;
}
