// targets: vulkan1.3
#version 450
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_NV_cooperative_matrix2 : require
#extension GL_NV_cooperative_vector : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shared_memory_block : require
#extension GL_EXT_bfloat16 : require
#extension GL_EXT_buffer_reference : require
layout(local_size_x_id = 1) in;
layout(constant_id = 0) const int N = 16;
layout(binding = 0) buffer Data { bf16vec2 brain; float16_t halves[]; };
layout(buffer_reference, buffer_reference_align = 2) buffer Packed { float16_t value; };
shared Tile { uvec4 tile[64]; };
shared Other { float other[4]; };

float larger(const in float a, const in float b) { return max(a, b); }
float shifted(const in uint row, const in uint column, const in float value, const in float by) { return value + by; }
float16_t decode(const in Packed block, const in uint32_t at[2], const in uint32_t within[2]) { return block.value; }

void main() {
    coopmat<float16_t, gl_ScopeSubgroup, 16, N, gl_MatrixUseA> a;
    coopmat<float16_t, gl_ScopeSubgroup, N, 8, gl_MatrixUseB> b;
    coopmat<float, gl_ScopeSubgroup, 16, 8, gl_MatrixUseAccumulator> sum = coopmat<float, gl_ScopeSubgroup, 16, 8, gl_MatrixUseAccumulator>(0.0);
    coopMatLoad(a, halves, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
    tensorLayoutNV<2> shape = setTensorLayoutDimensionNV(createTensorLayoutNV(2), 16, 16);
    coopMatLoadTensorNV(b, halves, 0, shape, decode);
    sum = coopMatMulAdd(a, -b + b, sum) * 2.0;
    for (int i = 0; i < sum.length(); i++) sum[i] += other[1] + float(brain.x);
    coopMatReduceNV(sum, sum, gl_CooperativeMatrixReduceRowNV, larger);
    coopMatPerElementNV(sum, sum, shifted, 1.0);
    coopMatStore(coopmat<int, gl_ScopeSubgroup, 16, 8, gl_MatrixUseAccumulator>(sum), tile, 0, 4, gl_CooperativeMatrixLayoutColumnMajor);
    coopMatStoreTensorNV(coopmat<float16_t, gl_ScopeSubgroup, 16, 8, gl_MatrixUseA>(sum), halves, 0, shape);
    coopvecNV<float16_t, N> vector;
    coopVecLoadNV(vector, halves, 0);
    vector = max(vector * vector, coopvecNV<float16_t, N>(0.0hf)) * 2.0hf; vector[1] = vector[2];
    coopVecStoreNV(coopvecNV<float, N>(tanh(vector)), halves, 64);
    brain = bf16vec2(vec2(brain) * 2.0);
}
