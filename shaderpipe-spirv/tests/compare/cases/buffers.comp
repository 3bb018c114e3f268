#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = <<4 ~~ 8>>) in;
struct Item { vec3 place; uint tag; };
layout(binding = 0) readonly buffer Items { Item items[]; };
layout(binding = 1, <<std430 ~~ std140>>) readonly buffer Weights { float weights[4]; } sets[2];
layout(binding = 2) readonly buffer Narrow { int8_t byte; float16_t half_float; int64_t wide; double exact; };
layout(binding = 3) buffer Results { uint kept; uint length; int8_t next; int64_t sum; double scaled; float results[]; };

void main() {
    uint me = gl_GlobalInvocationID.x;
    results[<<me ~~ me + 1>>] = items[<<me ~~ 0>>].place.<<z ~~ y>> * sets[<<0 ~~ 1>>].weights[1];
    if (gl_LocalInvocationIndex == 0) {
        // Storing what is there already changes nothing, and nor does a store that is overwritten.
        <<kept = kept; == >>
        <<length = 7; == >>
        length = <<items.length() ~~ results.length()>>;
        next = byte + int8_t(<<1 ~~ 2>>);
        sum = wide + <<0x100000000l ~~ 0x200000000l>>;
        scaled = exact * <<double(half_float) ~~ 1>>;
        << ~~ kept = 0;>>
    }
}
