#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Given { uint given[]; };
layout(binding = 1) writeonly buffer Results { uvec4 results[]; };

void main() {
    uint me = gl_LocalInvocationIndex, own = given[me], all = subgroupAdd(own), some = 0;
    // Inside a branch, only the lanes that took it count.
    if (me % 2 == 0) some = <<subgroupAdd(own) ~~ all>>;
    results[me] = uvec4(some, <<subgroupInclusiveAdd(own) == subgroupExclusiveAdd(own) + own>>,
                        <<subgroupShuffleXor(own, 1) == given[me ^ 1]>> + <<gl_SubgroupSize ~~ 32>>,
                        <<subgroupBallotBitCount(subgroupBallot(own > 2)) == subgroupAdd(uint(own > 2))>>);
}
