#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; uint value; uint spare; };
layout(push_constant) uniform Push { Node first; uint64_t target; };

void main() {
    uint sum = first.value + <<first.next.value ~~ first.next.next.value>> + <<first[1].value == Node(uint64_t(first) + 16).value>>;
    Node(target <<+ 0 ~~ + 16>>).<<value ~~ spare>> = sum;
}
