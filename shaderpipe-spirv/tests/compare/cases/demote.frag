#extension GL_EXT_demote_to_helper_invocation : require
layout(location = 0) in float alpha;
layout(location = 0) out vec2 color;
layout(binding = 0) buffer Log { uint written; };

void main() {
    // A helper still takes part in derivatives, which a discarded fragment does not.
    if (fract(gl_FragCoord.x / 2) < 0.5) {
        <<demote ~~ discard>>;
        written = <<1 == 2>>;
    }
    color = vec2(dFdx(alpha), <<dFdx(float(helperInvocationEXT())) == -1>>);
}
