layout(location = 0) in vec2 uv;
layout(location = 1) flat in float level;
layout(location = 0) out vec4 color;
layout(location = 0, index = 1) out vec4 blend;
layout(location = 1) out vec4 slopes;
layout(binding = 0) buffer Counter { uint fragments; };

void main() {
    slopes = 64 * vec4(<<dFdx(uv.x) ~~ dFdy(uv.x)>>, <<dFdxFine(uv.y) ~~ dFdxCoarse(uv.y)>>,
                       <<fwidth(uv.x) == abs(dFdx(uv.x)) + abs(dFdy(uv.x))>>, <<dFdx(level) == level - level>>);
    if (uv.x < <<0.25 ~~ -0.25>>) <<discard ~~ return>>;
    atomicAdd(fragments, <<1 ~~ 2>>);
    color = vec4(<<gl_FragCoord.x ~~ gl_FragCoord.y>>, <<gl_FrontFacing ~~ true>>, <<gl_SampleID ~~ 0>>, <<fract(gl_FragCoord.x) == 0.5>>);
    blend = <<color.wzyx ~~ color>>;
    << ~~ gl_FragDepth = 0.5;>>
}
