#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_debug_printf : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint SIDE = 16;
layout(binding = 0) buffer Data { uint64_t count; float16_t halves[]; };

void main() {
    coopmat<float16_t, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseA> left;
    coopmat<float16_t, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseB> right;
    coopMatLoad(left, halves, 0, SIDE, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoad(right, halves, 256, SIDE, gl_CooperativeMatrixLayoutColumnMajor);
    coopmat<float16_t, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseAccumulator> sum =
        coopMatMulAdd(left, right, coopmat<float16_t, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseAccumulator>(0.0));
    coopMatStore(sum, halves, 512, SIDE, gl_CooperativeMatrixLayoutRowMajor);
    if (subgroupElect()) count += subgroupBallotBitCount(subgroupBallot(true)) + halves.length();
    debugPrintfEXT("%u", SIDE);
}
