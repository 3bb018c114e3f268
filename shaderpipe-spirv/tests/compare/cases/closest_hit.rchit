#extension GL_EXT_ray_tracing : require
struct Hit { vec3 place; int primitive; float untouched; };
layout(location = 0) rayPayloadInEXT Hit hit;
layout(shaderRecordEXT) buffer Record { int first, second; };

void main() {
    hit.place = <<gl_ObjectToWorldEXT ~~ gl_WorldToObjectEXT>> * vec4(gl_WorldRayOriginEXT + <<gl_HitTEXT ~~ gl_RayTminEXT>> * gl_WorldRayDirectionEXT, 1);
    hit.primitive = <<gl_PrimitiveID ~~ gl_InstanceCustomIndexEXT>> + <<first ~~ second>>;
    << == hit.untouched = hit.untouched;>>
    << ~~ hit.untouched = 0;>>
}
