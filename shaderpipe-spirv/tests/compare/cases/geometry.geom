layout(triangles, invocations = <<2 ~~ 3>>) in;
layout(triangle_strip, max_vertices = 8) out;
layout(location = 0) in vec3 color[];
layout(location = 0) out vec3 outColor;

void main() {
    for (int corner = 0; corner < <<3 ~~ 2>>; corner++) {
        gl_Position = gl_in[<<corner ~~ 2 - corner>>].gl_Position;
        gl_Layer = <<gl_InvocationID ~~ 0>>;
        <<outColor = color[corner]; EmitVertex(); ~~ EmitVertex(); outColor = color[corner];>>
    }
    <<EndPrimitive(); ~~ >>
    gl_Position = vec4(<<1 ~~ 2>>);
    EmitVertex();
    // No vertex takes this.
    outColor = vec3(<<1 ?? 2>>);
}
