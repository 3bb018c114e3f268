// targets: vulkan1.0 vulkan1.1spv1.4 vulkan1.4
#version 460
#extension GL_EXT_multiview : require
#extension GL_EXT_device_group : require
#extension GL_ARB_shader_viewport_layer_array : require
struct Light { vec3 position; float range; mat3 turn; vec2 pair[3]; };
struct Scene { Light lights[2]; bool on; dvec3 far; float last; };
layout(binding = 0, std140) uniform Frame { Scene scene; layout(row_major) mat2x3 skew[2][2]; } frames[2];
layout(binding = 1, std430) buffer Store { float head; vec2 next; Scene scene; Light all[]; } store;
layout(location = 0) in mat3 frame;
layout(location = 3) in dvec4 wide;
layout(location = 5) in uint ids[2];
layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out vec4 captured;
layout(location = 1) flat out Light light;
out Placed { layout(location = 12) vec2 a; layout(location = 10) vec3 b[2]; } placed;
invariant gl_Position;
const Light DARK = Light(vec3(0), 1.0, mat3(1), vec2[](vec2(0), vec2(1), vec2(2)));
Light chosen = DARK;

void main() {
    Scene scene = frames[gl_ViewIndex].scene;
    if (scene.on) chosen = gl_DrawID > gl_BaseVertex ? scene.lights[ids[1]] : store.all[gl_InstanceIndex];
    store.scene = scene;
    light = chosen;
    placed.a = vec2(wide.xy) + store.all.length(); placed.b[1] = frames[0].skew[1][0] * placed.a;
    captured = gl_Position = vec4(frame * chosen.position, gl_VertexIndex + gl_BaseInstance + gl_DeviceIndex);
    gl_PointSize = gl_ClipDistance[1] = gl_CullDistance[0] = 1.0;
    gl_Layer = gl_ViewportIndex = 1;
}
