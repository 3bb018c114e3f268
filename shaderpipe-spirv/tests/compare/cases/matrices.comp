#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer Given { float given[]; };
layout(binding = 1) writeonly buffer Results { float results[]; };
const int ROWS = gl_CooperativeMatrixLayoutRowMajor, COLUMNS = gl_CooperativeMatrixLayoutColumnMajor;

void main() {
    coopmat<float, gl_ScopeSubgroup, 4, 4, gl_MatrixUseA> a;
    coopmat<float, gl_ScopeSubgroup, 4, 4, gl_MatrixUseB> b;
    coopMatLoad(a, given, <<0 ~~ 4>>, 4, <<ROWS ~~ COLUMNS>>);
    coopMatLoad(b, given, 16, <<4 ~~ 8>>, ROWS);
    coopmat<float, gl_ScopeSubgroup, 4, 4, gl_MatrixUseAccumulator> sum =
        coopMatMulAdd(a, b, coopmat<float, gl_ScopeSubgroup, 4, 4, gl_MatrixUseAccumulator>(<<0 ~~ 1>>));
    coopMatStore(<<sum * 2.0 == sum + sum>>, results, 0, 4, <<ROWS ~~ COLUMNS>>);
}
