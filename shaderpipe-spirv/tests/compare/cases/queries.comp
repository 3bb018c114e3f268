#extension GL_EXT_ray_query : require
layout(binding = <<0 ~~ 2>>) uniform accelerationStructureEXT scene;
layout(binding = 1) buffer Data { vec3 origin, direction; float distance; int primitive; };

void main() {
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, <<0 ~~ 1>>, <<0xFF ~~ 1>>, <<origin ~~ -origin>>, 0.1, direction, <<100 ~~ 10>>);
    while (rayQueryProceedEXT(query)) {
        if (rayQueryGetIntersectionTypeEXT(query, false) == gl_RayQueryCandidateIntersectionTriangleEXT) {
            <<rayQueryConfirmIntersectionEXT(query); ~~ >>
        }
    }
    if (rayQueryGetIntersectionTypeEXT(query, true) != gl_RayQueryCommittedIntersectionNoneEXT) {
        distance = rayQueryGetIntersectionTEXT(query, true) + <<rayQueryGetRayTMinEXT(query) == 0.1>>;
        primitive = <<rayQueryGetIntersectionPrimitiveIndexEXT ~~ rayQueryGetIntersectionInstanceIdEXT>>(query, true);
    }
}
