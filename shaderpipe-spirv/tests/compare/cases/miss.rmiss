#extension GL_EXT_ray_tracing : require
layout(location = 0) rayPayloadInEXT vec3 light;

void main() {
    light = vec3(<<0.2 ~~ 0.3>>) * <<gl_WorldRayDirectionEXT.y ~~ gl_WorldRayOriginEXT.y>>;
}
