//! Stages other than compute, and calls of one function.

use shaderpipe_spirv::run::Value;

use crate::{fails, shader};

#[test]
fn a_vertex_has_inputs_and_outputs_by_name_location_and_built_in() {
    let shader = shader!("move.vert", "layout(location = 0) in vec2 at; layout(location = 3) in int lift; layout(location = 1) out float shade;
        void main() { gl_Position = vec4(at, lift, gl_VertexIndex); shade = at.y; }");
    fails(
        shader.shade(),
        &[
            "the input `at` (location 0) is not given; it needs 2 values",
            "`lift`",
        ],
    );
    let results = shader
        .input("at", [1.0, 2.0])
        .input(3, -3)
        .input("VertexIndex", 4)
        .shade()
        .unwrap();
    assert_eq!(results.output("Position").unwrap(), &[1, 2, -3, 4].into());
    let names: Vec<_> = results.outputs().map(|output| output.0).collect();
    assert_eq!(names, ["gl_Position", "shade"]);
}

#[test]
fn fragments_have_derivatives_up_to_the_edge_and_may_be_discarded() {
    let shader = shader!("edge.frag", "layout(binding = 0) buffer B { uint count; }; layout(location = 0) out vec2 color;
        void main() { color = vec2(dFdx(gl_FragCoord.x * 3), dFdy(gl_FragCoord.y)); atomicAdd(count, 1); if (gl_FragCoord.x < 1) discard; }")
    .buffer("B", &0u32);
    let results = shader.draw(9, 11).unwrap();
    let picture = results.picture(0).unwrap();
    assert_eq!(
        [picture.texel(8, 10), picture.texel(0, 3)],
        [Some([3.0, 1.0, 0.0, 1.0]), Some([0.0; 4])]
    );
    assert_eq!(results.buffer::<u32>("B").unwrap(), [99]);
    let results = shader.shade().unwrap();
    assert!(results.is_discarded() && results.output(0).is_err());
    assert_eq!(results.buffer::<u32>("B").unwrap(), [1]);
}

#[test]
fn geometry_and_mesh_shaders_give_their_commands() {
    let results = shader!("twin.geom", "layout(points) in; layout(points, max_vertices = 2) out; layout(location = 0) in float size[];
        void main() { for (int i = 1; i <= 2; i++) { gl_Position = vec4(size[0] * i); EmitVertex(); } }")
    .input("size", [1.5])
    .shade()
    .unwrap();
    let positions: Vec<_> = results
        .commands()
        .iter()
        .map(|it| (it.0.as_str(), it.1["gl_Position"][0].as_f64()))
        .collect();
    assert_eq!(
        positions,
        [("EmitVertex", Some(1.5)), ("EmitVertex", Some(3.0))]
    );

    let results = shader!("dot.mesh", "#extension GL_EXT_mesh_shader : require
        layout(local_size_x = 2) in; layout(points, max_vertices = 2, max_primitives = 1) out; layout(location = 0) out uint tag[];
        void main() { SetMeshOutputsEXT(2, 0); tag[gl_LocalInvocationIndex] = 5 + gl_LocalInvocationIndex; }")
    .dispatch([1, 1, 1])
    .unwrap();
    assert_eq!(
        results.commands(),
        [("SetMeshOutputsEXT".to_owned(), [2, 0].into())]
    );
    assert_eq!(results.output("tag").unwrap(), &[5, 6].into());
}

#[test]
fn a_traced_ray_is_refused_and_not_made_up() {
    let shader = shader!("eye.rgen", "#extension GL_EXT_ray_tracing : require
        layout(binding = 0) uniform accelerationStructureEXT scene; layout(location = 0) rayPayloadEXT float hit;
        void main() { traceRayEXT(scene, 0, 255, 0, 0, 0, vec3(0), 0, vec3(1), 9, 0); }");
    fails(shader.shade(), &["eye.rgen:3: cannot run ray traversal"]);
}

#[test]
fn a_function_is_called_by_name() {
    let shader = shader!("tools.comp", "layout(local_size_x = 64) in; layout(binding = 0) buffer B { float scale; float rest[]; };
        struct Ray { vec2 from; vec2 along; };
        vec2 reach(Ray ray, const float t) { return ray.from + ray.along * t * scale; }
        bool split(float x, out int whole, inout float sum) { whole = int(x); sum += x; return x > 0; }
        float twice(float x) { return 2 * x; }
        vec2 twice(vec2 x) { return 2 * x; }
        void main() { int i; float s = 0; split(twice(twice(reach(Ray(vec2(0), vec2(0)), 1)).x), i, s); }");
    let results = shader
        .call("split", &[2.5.into(), Value::Undefined, 1.into()])
        .unwrap();
    let outputs = [
        results.returned(),
        results.output("whole").unwrap(),
        results.output("sum").unwrap(),
    ];
    assert_eq!(outputs, [&true.into(), &2.into(), &3.5.into()]);
    assert_eq!(
        shader.call("twice", &[[1, 2].into()]).unwrap().returned(),
        &[2, 4].into()
    );
    assert_eq!(
        shader.call("twice", &[4.into()]).unwrap().returned(),
        &8.into()
    );

    let arguments = [
        r#"{"from": [1, 1], "along": [0, 2]}"#.parse().unwrap(),
        3.into(),
    ];
    fails(
        shader.call("reach", &arguments),
        &["`B` (0:0) is not given"],
    );
    assert_eq!(
        shader
            .clone()
            .buffer("B", &0.5f32)
            .call("reach", &arguments)
            .unwrap()
            .returned(),
        &[1, 4].into()
    );
    fails(
        shader.call("reach", &arguments[..1]),
        &["`reach` takes 2 arguments, and has 1"],
    );
    fails(
        shader.call("rech", &[]),
        &["no function `rech`", "reach", "preset"],
    );
}
