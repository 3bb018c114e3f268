//! Buffers, push constants and spec constants, and what is said when they do not fit.

use shaderpipe_spirv::run::{FindingKind, Value};

use crate::{fails, shader};

const SCENE: &str = "#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x_id = 1) in;
layout(constant_id = 4) const float GAIN = 1.0;
struct Body { vec3 at; float16_t mass; int8_t charge; double spin; };
layout(binding = 0) uniform Frame { layout(row_major) mat2x3 turn; float weights[2]; bool on; } frame;
layout(set = 1, binding = 2) buffer Bodies { uint count; Body bodies[]; };
layout(push_constant) uniform Push { layout(offset = 8) int step; } push;
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i == 0) count = bodies.length();
    if (frame.on) bodies[i].at += frame.turn * vec2(frame.weights[0], frame.weights[1]) * GAIN;
    bodies[i].charge -= int8_t(push.step);
}";

fn json(text: &str) -> Value {
    text.parse().unwrap()
}

#[test]
fn values_go_in_and_come_out_by_member_name() {
    let body = r#"{"at": [1, 2, 3], "mass": 0.5, "charge": -126, "spin": 0.1}"#;
    let results = shader!("scene.comp", SCENE)
        .buffer(
            "frame",
            json(r#"{"turn": [[1, 2, 3], [10, 20, 30]], "weights": [1, 2], "on": true}"#),
        )
        .buffer(
            "1:2",
            json(&format!(r#"{{"count": 0, "bodies": [{body}, {body}]}}"#)),
        )
        .push_constants(json(r#"{"step": 2}"#))
        .spec_constant("GAIN", 0.5)
        .spec_constant(1, 2)
        .dispatch([1, 1, 1])
        .unwrap();
    let moved = r#"{"at": [11.5, 23.0, 34.5], "mass": 0.5, "charge": -128, "spin": 0.1}"#;
    let expected = format!(r#"{{"count": 2, "bodies": [{moved}, {moved}]}}"#);
    assert_eq!(results.value("Bodies").unwrap().to_string(), expected);
    assert_eq!(results.buffer::<u8>("Bodies").unwrap().len(), 16 + 2 * 32);
    assert_eq!(
        results.buffer::<f32>("frame").unwrap()[..6],
        [1.0, 10.0, 0.0, 0.0, 2.0, 20.0]
    );
    assert_eq!(
        format!("{:.1}", results.resource("Bodies").unwrap()),
        "Bodies.count = 2\nBodies.bodies[0] = {at: [11.5, 23.0, 34.5], mass: 0.5, charge: -128, spin: 0.1}\n... and 1 more in Bodies.bodies\n"
    );
}

#[test]
fn missing_and_short_inputs_are_named_with_their_sizes() {
    let shader = shader!("scene.comp", SCENE);
    let missing = [
        "`frame` (0:0) is not given; it needs 84 bytes",
        "`Bodies` (1:2) is not given; it needs 16 bytes, and 32 for each element",
        "the push constant block is not given; it needs 12 bytes",
    ];
    fails(shader.dispatch([1, 1, 1]), &missing);
    let shader = shader
        .push_constants(&[0u32; 3])
        .buffer("Bodies", &[0u8; 48]);
    let short = shader.clone().buffer("frame", &[0u8; 83]);
    fails(
        short.dispatch([1, 1, 1]),
        &["`frame` (0:0) has 83 bytes, and needs 84"],
    );
    let shader = shader.buffer("frame", &[0u8; 84]);
    shader.dispatch([1, 1, 1]).unwrap();
    let past_end = [
        "scene.comp:12: out-of-bounds",
        "(set 1, binding 2) has 48 bytes, and needs 127",
    ];
    fails(shader.dispatch([4, 1, 1]), &past_end);
}

#[test]
fn values_that_do_not_fit_are_named_by_their_path() {
    let shader = shader!("scene.comp", SCENE)
        .push_constants(&[0u32; 3])
        .buffer("frame", &[0u8; 84]);
    for (body, expected) in [
        (
            r#""at": [1, 2], "mass": 1, "charge": 1, "spin": 1"#,
            "`Bodies.bodies[0].at` takes 3 values, and has 2",
        ),
        (
            r#""at": [1, 2, 3], "mass": 1e9, "charge": 1, "spin": 1"#,
            ".mass` takes a 16-bit float",
        ),
        (
            r#""at": [1, 2, 3], "mass": 1, "charge": 128, "spin": 1"#,
            "an integer from -128 to 127, not 128",
        ),
        (
            r#""at": [1, 2, 3], "mass": 1, "charge": 1.5, "spin": 1"#,
            "not 1.5",
        ),
        (
            r#""at": [1, 2, 3], "mass": 1, "charge": 1"#,
            "`Bodies.bodies[0].spin` has no value",
        ),
        (
            r#""at": [1, 2, 3], "mas": 1"#,
            "no member `mas`; did you mean `mass`?",
        ),
    ] {
        let bodies = json(&format!(r#"{{"count": 0, "bodies": [{{{body}}}]}}"#));
        fails(
            shader.clone().buffer("Bodies", bodies).dispatch([1, 1, 1]),
            &[expected],
        );
    }
    fails(
        shader.clone().buffer("0:7", &[0u8]).dispatch([1, 1, 1]),
        &["no binding `0:7`", "`frame` (0:0)"],
    );
    fails(
        shader.clone().spec_constant("GAME", 1).dispatch([1, 1, 1]),
        &["`GAME`", "GAIN"],
    );
    fails(
        shader.clone().entry_point("mian").dispatch([1, 1, 1]),
        &["no entry point `mian`"],
    );
    fails(shader.draw(4, 4), &["expected a fragment shader"]);
    fails(shader.dispatch([u32::MAX; 3]), &["at most"]);
}

#[test]
fn descriptor_arrays_and_device_addresses_have_real_bounds() {
    let shader = shader!(
        "reach.comp",
        "#extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Words { uint at[]; };
        layout(binding = 0) readonly buffer Table { uint value; } tables[3];
        layout(push_constant) uniform Push { Words words; uint table; };
        void main() { words.at[gl_GlobalInvocationID.x] = tables[table].value; }"
    )
    .buffer("tables[0]", &[5u32])
    .buffer("0:0[2]", &[7u32])
    .buffer("@0x1000", &[0u32; 2]);
    let with = |table: u64| shader.clone().push_constants(&[0x1000, table]);
    assert_eq!(
        with(2)
            .dispatch([2, 1, 1])
            .unwrap()
            .buffer::<u32>("@0x1000")
            .unwrap(),
        [7, 7]
    );
    fails(
        with(1).dispatch([1, 1, 1]),
        &["at element 1, where nothing is bound"],
    );
    fails(with(0).dispatch([3, 1, 1]), &["at address 0x1008"]);
    fails(
        with(0).buffer("tables[3]", &[0u32]).dispatch([1, 1, 1]),
        &["has no element 3"],
    );
}

#[test]
fn an_undefined_result_is_never_given_as_a_number() {
    let shader = shader!(
        "divide.comp",
        "layout(binding = 0) buffer B { int d[]; };
        void main() { d[gl_GlobalInvocationID.x] = 12 / d[gl_GlobalInvocationID.x]; }"
    )
    .buffer("B", &[3, 0, 4]);
    fails(
        shader.dispatch([3, 1, 1]),
        &["divide.comp:2: undefined: in invocation 1, a division is by zero"],
    );
    let results = shader
        .allow(FindingKind::Undefined)
        .dispatch([3, 1, 1])
        .unwrap();
    assert_eq!(
        results.value("B").unwrap().to_string(),
        r#"{"d": [4, null, 3]}"#
    );
    let refusal = results.buffer::<i32>("B").unwrap_err().to_string();
    assert!(
        refusal.contains("4 bytes are undefined, from `B.d[1]` on"),
        "{refusal}"
    );
}
