layout(location = <<0 ~~ 5>>) in vec3 position;
layout(location = 1, component = <<0 ~~ 2>>) in vec2 uv;
layout(location = 2) in ivec2 joints;
<<layout(location = 3) in float a; layout(location = 4) in float b; == layout(location = 4) in float b; layout(location = 3) in float a;>>
layout(set = <<0 ~~ 1>>, binding = <<0 ~~ 1>>, <<column_major ~~ row_major>>) uniform Camera { mat4 view; } camera;
layout(push_constant) uniform Push { layout(offset = <<0 ~~ 4>>) float scale; } push;
layout(location = <<0 ~~ 3>>) out vec2 outUv;
layout(location = 1) flat out int joint;
layout(location = 2) out float blend;

void main() {
    gl_Position = <<camera.view * vec4(position, 1) ~~ vec4(position, 1) * camera.view>>;
    gl_PointSize = <<push.scale * 2 == push.scale + push.scale>>;
    gl_ClipDistance[0] = <<position.x ~~ position.y>>;
    outUv = <<uv ~~ uv.yx>>;
    joint = joints.x + <<gl_VertexIndex ~~ gl_InstanceIndex>> <<+ 0 ~~ + 1>>;
    <<float first = a, second = b; == float second = b, first = a;>>
    <<blend = first - second; ~~ >>
}
