#version 450
// Matrices built in pieces, and vectors that are only partly written.
layout(binding = 0) uniform Bones { mat4 bones[8]; mat4 view; };
layout(push_constant) uniform Flags { uint skinned; };
layout(location = 0) in vec3 position;
layout(location = 1) in uvec4 joints;
layout(location = 2) in vec4 weights;
layout(location = 0) out vec3 normal;

void main() {
    mat4 skin;
    skin[0] = vec4(1, 0, 0, 0); skin[1] = vec4(0, 1, 0, 0); skin[2] = vec4(0, 0, 1, 0); skin[3] = vec4(0, 0, 0, 1);
    if (skinned != 0) for (int i = 0; i < 4; i++) skin += bones[joints[i]] * weights[i];
    vec4 partly;
    partly.xz = position.xz;
    normal = transpose(inverse(mat3(skin))) * partly.xzx;
    gl_Position = view * skin * vec4(position, 1.0);
}
