// targets: vulkan1.1 vulkan1.4
#version 450
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_rotate : require
#extension GL_NV_shader_subgroup_partitioned : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_integer_dot_product : require
#extension GL_EXT_expect_assume : require
#extension GL_NV_compute_shader_derivatives : require
#extension GL_EXT_null_initializer : require
layout(local_size_x = 8, local_size_y = 2, derivative_group_quadsNV) in;
layout(binding = 0) buffer Data { vec2 f; uint u; int i; i8vec4 small; f16vec2 h; };
layout(binding = 1) uniform sampler2D image;
shared uint zeroed[4] = {};

void main() {
    uvec4 ballot = subgroupBallot(subgroupAny(i > 0) && subgroupAllEqual(f) || subgroupElect()) & gl_SubgroupLtMask;
    u = subgroupBallotBitCount(ballot) + subgroupBallotExclusiveBitCount(ballot) + subgroupBallotFindMSB(ballot);
    if (subgroupInverseBallot(ballot) != subgroupXor(subgroupBallotBitExtract(ballot, gl_SubgroupInvocationID))) {
        f = subgroupInclusiveAdd(f) + subgroupClusteredMax(f, 4) + subgroupBroadcast(f, 1) + subgroupBroadcastFirst(f);
        f += subgroupShuffleXor(f, u) + subgroupShuffleUp(f, 1) + subgroupQuadSwapDiagonal(f) + subgroupQuadBroadcast(f, 2);
    }
    subgroupBarrier(); subgroupMemoryBarrierShared();
    u = subgroupMin(u) + subgroupRotate(u, 1) + subgroupClusteredRotate(u, 1, 2) + gl_NumSubgroups + gl_SubgroupID;
    i = subgroupPartitionedAddNV(i, subgroupPartitionNV(i)) + dotEXT(small, small) + dotPacked4x8AccSatEXT(i, u, i);
    assumeEXT(expectEXT(i, 1) > 0);
    small = (small << int8_t(1)) + unpack8(i) - int8_t(3); h = sin(h) * unpackFloat2x16(u + zeroed[1]) + f16vec2(small.xy);
    f = dFdx(f) + texture(image, f).xy;
}
