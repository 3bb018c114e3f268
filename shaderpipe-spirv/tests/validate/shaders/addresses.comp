// targets: vulkan1.1 vulkan1.3
#version 460
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_debug_printf : require
layout(buffer_reference) buffer Node;
layout(buffer_reference, scalar, buffer_reference_align = 8) buffer Node { Node next; vec3 a; vec3 b; uint n; float rest[]; };
layout(push_constant) uniform Push { Node root; uvec2 raw; };
layout(binding = 0) devicecoherent buffer Flags { uint flag; };
layout(binding = 1, r32ui) queuefamilycoherent uniform uimage2D image;
struct Walk { Node at; int steps; };

Node after(Node node) { return node.n > 0 ? node.next : Node(uint64_t(node) + 64); }

void main() {
    Walk walk = Walk(Node(raw), 0);
    [[dont_unroll, dependency_length(2)]] for (; uvec2(walk.at) != uvec2(root); walk.steps++) walk.at = after(walk.at);
    [[flatten]] if (flag > 1) walk.at.rest[2] = walk.at.b.y;
    atomicStore(flag, atomicLoad(root.n, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire | gl_SemanticsMakeVisible),
        gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsRelease | gl_SemanticsMakeAvailable);
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
    imageStore(image, ivec2(0), imageLoad(image, ivec2(1)));
    flag = walk.steps;
    debugPrintfEXT("%d %v3f", walk.steps, root.a);
}
