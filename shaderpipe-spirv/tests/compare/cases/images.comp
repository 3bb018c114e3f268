layout(local_size_x = 2, local_size_y = 2) in;
layout(binding = 0, rgba32f) readonly uniform image2D source;
layout(binding = <<1 ~~ 4>>, rgba32f) uniform image2DArray target;
layout(binding = 2, r32ui) uniform uimage2D counts;
layout(binding = 3, r32ui) uniform uimageBuffer list;

void main() {
    ivec2 me = ivec2(gl_GlobalInvocationID.xy);
    vec4 color = imageLoad(source, <<me ~~ me.yx>>);
    imageStore(target, ivec3(me, <<0 ~~ 1>>), <<color ~~ color.bgra>>);
    imageStore(target, ivec3(me, 2), <<imageLoad(target, ivec3(me, 0)) == color>>);
    uint place = <<imageAtomicAdd ~~ imageAtomicMax>>(counts, ivec2(0), 1u);
    imageStore(list, int(gl_LocalInvocationIndex), uvec4(place + imageSize(source).<<x ~~ y>>));
}
