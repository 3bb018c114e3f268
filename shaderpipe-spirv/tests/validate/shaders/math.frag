// targets: vulkan1.0 vulkan1.2
#version 450
layout(location = 0) in vec4 v;
layout(location = 1) flat in ivec4 i;
layout(location = 2) flat in dvec3 d;
layout(location = 4, component = 0) centroid in vec2 low;
layout(location = 4, component = 2) centroid in vec2 high;
layout(location = 5) in Extra { noperspective vec3 n; sample float s[2]; mat2 m; } extra;
layout(location = 0, index = 0) out vec4 color;
layout(location = 0, index = 1) out vec4 blend;
layout(depth_greater) out float gl_FragDepth;
layout(push_constant) uniform Push { layout(row_major) mat3x4 a; mat4x2 b; };

void main() {
    vec4 whole; ivec4 exponent; uvec2 carry, upper, lower; ivec2 s0, s1;
    precise vec4 x = modf(v, whole) + frexp(v, exponent) + ldexp(v, i) + fma(v, v, v) + mod(v, 2.0);
    x += smoothstep(v, x, whole) + step(v, x) + mix(v, x, lessThan(v, x)) + mix(v, x, 0.5) + atan(v, x) + pow(v, x);
    x += faceforward(v, x, v) + reflect(v, x) + refract(v, x, 1.5) + roundEven(v) + trunc(v) + sign(v) + acosh(v);
    x.xyz += cross(extra.n, normalize(v.xyz)) * distance(low, high) * length(v) + v * a;
    x.xy += inverse(extra.m) * low * determinant(extra.m) + (b * a)[0] + transpose(outerProduct(low, v))[1].xy;
    x += unpackUnorm4x8(packSnorm4x8(v)) + unpackHalf2x16(packUnorm2x16(low)).xyxy;
    x.x += float(packDouble2x32(unpackDouble2x32(sqrt(d.x))) + length(d)) + v[i.x] + extra.s[i.y];
    x += dFdx(v) + dFdyFine(v) + fwidthCoarse(v) + interpolateAtCentroid(v) + interpolateAtSample(v, gl_SampleID);
    x.xy += interpolateAtOffset(low, gl_SamplePosition) + gl_PointCoord + gl_FragCoord.xy;
    ivec4 n = bitfieldInsert(i, exponent, 1, 2) + bitfieldExtract(i, 1, 2) + bitfieldReverse(i) + bitCount(uvec4(i));
    n += findLSB(i) + findMSB(i) + findMSB(uvec4(i)) + clamp(i, n, abs(i)) + (i << 2u) % (i >> n) - ~i / (i ^ n);
    n.xy += ivec2(uaddCarry(uvec2(i), uvec2(n), carry) + usubBorrow(uvec2(i), carry, carry));
    umulExtended(carry, carry, upper, lower); imulExtended(i.xy, n.xy, s0, s1);
    if (any(isnan(x)) || all(not(isinf(x))) != gl_FrontFacing && !gl_HelperInvocation) discard;
    x[n.x] = intBitsToFloat(n.y + s0.x + gl_SampleMaskIn[0] + gl_PrimitiveID + gl_Layer) + float(upper.x % lower.y);
    color = x; blend = vec4(gl_ClipDistance[0]); gl_FragDepth = x.z; gl_SampleMask[0] = n.z;
}
