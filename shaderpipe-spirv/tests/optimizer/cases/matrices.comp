//! run: -O
//! gone: OpMatrixTimes|OpVectorTimesMatrix
//! 2: OpExtInst 
//! run: --inexact-floats -O
//! gone: OpExtInst 
#version 460
layout(binding = 0) buffer Data { vec2 v[4]; float f[2]; };
void main() {
    mat3x2 wide = mat3x2(1.0, 2.0, 3.0, 4.0, 5.0, 6.5);
    mat2x3 tall = mat2x3(0.1, 0.2, 0.3, 0.4, 0.5, 0.6);
    vec3 point = vec3(1.0, -2.0, 3.0);
    v[0] = wide * point;
    v[1] = point * tall;
    v[2] = (wide * tall)[1];
    f[0] = log(point.z);
    f[1] = pow(point.z, 2.2);
}
