// targets: vulkan1.1 vulkan1.3
#version 450
#extension GL_EXT_shader_image_load_formatted : require
#extension GL_EXT_shader_image_int64 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_realtime_clock : require
#extension GL_ARB_shader_clock : require
#extension GL_ARB_sparse_texture2 : require
layout(binding = 0, rgba8) readonly uniform imageCubeArray cubes;
layout(binding = 1) writeonly uniform image3D volume;
layout(binding = 2, r32ui) coherent uniform uimage2DArray counters[2];
layout(binding = 3, r32i) volatile uniform iimageBuffer texels;
layout(binding = 4, r32f) restrict uniform image2DMSArray samples;
layout(binding = 5, r64ui) uniform u64image2D wide;
layout(binding = 6) uniform image1D line;
layout(binding = 7) buffer Sums { int64_t big; float real; };

float first(readonly image1D image) { return imageLoad(image, 0).x; }

void main() {
    ivec3 at = ivec3(gl_GlobalInvocationID);
    vec4 texel;
    sparseImageLoadARB(cubes, at, texel);
    imageStore(volume, at + imageSize(cubes), imageLoad(cubes, at) + imageLoad(samples, at, 1) + first(line) + texel);
    imageAtomicCompSwap(counters[1], at, 1u, uint(imageAtomicMin(texels, imageSize(texels), imageSamples(samples))));
    imageAtomicMax(wide, at.xy, clockRealtimeEXT() + clock2x32ARB().x);
    atomicAdd(real, imageAtomicExchange(samples, at, 1, 2.0));
    atomicOr(big, 3l);
    memoryBarrierImage();
}
