//! Reading interfaces, storing them and comparing them.

mod compare;
mod peer;

use serde_json::json;
use shaderpipe_spirv::internal::{Interface, interface_of};
use shaderpipe_spirv::{ErrorKind, assemble};
use shaderpipe_testkit::random::Rng;
use shaderpipe_testkit::tools::{glslang, require, spirv_opt};

/// The stored form of scene.frag's interface. Locks hold this form, so a change to it needs a new version.
const SCENE: &str = include_str!("scene.txt");

fn scene() -> Option<Vec<u32>> {
    require(&["glslangValidator", "spirv-opt"])
        .then(|| glslang("scene.frag", include_str!("scene.frag"), &[]).unwrap())
}

fn lines(text: &str) -> Vec<String> {
    interface_of(&assemble(text).unwrap()).unwrap().lines()
}

#[test]
fn every_kind_of_resource_is_found() {
    let Some(words) = scene() else { return };
    let interface = interface_of(&words).unwrap();
    assert_eq!(interface.lines().join("\n"), SCENE.trim_end());
    assert_eq!(
        Interface::parse(SCENE.lines().map(str::trim)).unwrap(),
        interface
    );
}

fn reflection_json(words: &[u32]) -> shaderpipe_spirv::Result<serde_json::Value> {
    Ok(shaderpipe_spirv::reflect(words)?.to_json().parse().unwrap())
}

#[test]
fn json_has_the_layout() {
    let Some(words) = scene() else { return };
    let found = reflection_json(&words).unwrap();
    assert_eq!(
        found["push_constant_range"],
        json!({ "offset": 16, "size": 12 })
    );
    assert_eq!(
        found["spec_constants"][1],
        json!({ "name": "GAIN", "id": 4, "type": "f32", "default": 0.5 })
    );
    assert_eq!(found["bindings"][3]["count"], json!(null));
    let lights = json!({
        "name": "lights", "offset": 192, "size": 64, "type": "struct[4(spec)]", "struct": "Light",
        "array": [{ "length": 4, "stride": 16 }],
        "members": [
            { "name": "position", "offset": 0, "size": 12, "type": "vec3<f32>" },
            { "name": "range", "offset": 12, "size": 4, "type": "f32" },
        ],
    });
    assert_eq!(found["bindings"][0]["members"][3], lights);
}

#[test]
fn stripping_names_changes_nothing() {
    let Some(words) = scene() else { return };
    let [named, bare] = [spirv_opt(&words, &["--strip-debug"]).unwrap(), words]
        .map(|words| interface_of(&words).unwrap());
    assert_ne!(named, bare);
    for (old, new) in [(&named, &bare), (&bare, &named)] {
        assert_eq!([old.changes(new), old.renames(new)].concat(), [""; 0]);
    }
}

#[test]
fn arrays_over_vertices_take_no_locations() {
    if !require(&["glslangValidator"]) {
        return;
    }
    let source = "#version 450
        layout(vertices = 3) out;
        layout(location = 0) in vec2 uv[];
        layout(location = 1) out Corner { float a[2]; vec3 b; } corners[];
        layout(location = 5) patch out float levels[2];
        void main() { corners[gl_InvocationID].b.xy = uv[0]; levels[0] = gl_in[0].gl_Position.x; }";
    let expected = [
        "entry main stage=tessellation-control output-vertices=3",
        "  input uv location=0 type=vec2<f32>",
        "  output corners.a location=1 type=f32[2]",
        "  output corners.b location=3 type=vec3<f32>",
        "  output levels location=5 type=f32[2] patch=true",
    ];
    assert_eq!(
        interface_of(&glslang("x.tesc", source, &[]).unwrap())
            .unwrap()
            .lines(),
        expected
    );
}

#[test]
fn the_workgroup_size_comes_from_any_of_its_three_places() {
    let module = |mode: &str, decoration: &str| {
        let constants = "%int = OpTypeInt 32 0 %v3 = OpTypeVector %int 3 %two = OpConstant %int 2
            %x = OpSpecConstant %int 64 %half = OpSpecConstantOp %int UDiv %x %two
            %size = OpSpecConstantComposite %v3 %two %x %two";
        lines(&format!("OpEntryPoint GLCompute %main \"a b\" {mode} OpDecorate %x SpecId 7 {decoration} {constants}"))
            .remove(0)
    };
    let literal = "OpExecutionMode %main LocalSize 8 4 1";
    assert_eq!(
        module(literal, ""),
        "entry a%20b stage=compute workgroup=8x4x1"
    );
    assert!(
        module("OpExecutionModeId %main LocalSizeId %x %half %two", "")
            .ends_with("=64(spec7)x32(spec)x2")
    );
    assert!(module(literal, "OpDecorate %size BuiltIn WorkgroupSize").ends_with("=2x64(spec7)x2"));
}

#[test]
fn old_and_new_ways_to_declare_a_buffer_are_read() {
    let found = lines(
        "OpCapability !9999 OpUnknown(9999, 2) 1
        OpDecorate %group DescriptorSet 3 %group = OpDecorationGroup OpGroupDecorate %group %old %untyped
        OpDecorate %old Binding 1 OpDecorate %untyped Binding 0 OpDecorate %block BufferBlock
        %int = OpTypeInt 32 1 %block = OpTypeStruct %int
        %pointer = OpTypePointer Uniform %block %any = OpTypeUntypedPointerKHR StorageBuffer
        %old = OpVariable %pointer Uniform %untyped = OpUntypedVariableKHR %any StorageBuffer %block",
    );
    let buffer = |binding| {
        format!("binding - set=3 binding={binding} kind=storage-buffer access=read-write size=4")
    };
    let member = String::from("  member #0 offset=0 type=i32");
    assert_eq!(found, [buffer(0), member.clone(), buffer(1), member]);
}

#[test]
fn types_that_never_end_are_refused() {
    let doubling: String = (2..60)
        .map(|id| format!("%{id} = OpTypeStruct %{0} %{0} ", id - 1))
        .collect();
    for (types, kind) in [
        (format!("%1 = OpTypeBool {doubling}"), ErrorKind::Limit),
        ("%59 = OpTypeStruct %59".into(), ErrorKind::Invalid),
    ] {
        let words = assemble(&format!(
            "{types} %p = OpTypePointer PushConstant %59 %v = OpVariable %p PushConstant"
        ));
        assert_eq!(interface_of(&words.unwrap()).unwrap_err().kind(), kind);
    }
}

#[test]
fn damaged_modules_never_panic_and_their_text_reads_back() {
    let Some(original) = scene() else { return };
    let (mut random, mut read) = (Rng::new(1), 0);
    for _ in 0..1000 {
        let mut words = original.clone();
        let at = 5 + random.below(words.len() - 5);
        words[at] = [
            random.below(original[3] as usize) as u32,
            random.word(),
            u32::MAX,
        ][random.below(3)];
        if let Ok(interface) = interface_of(&words) {
            assert_eq!(
                Interface::parse(interface.lines().iter().map(String::as_str)).unwrap(),
                interface
            );
            read += usize::from(reflection_json(&words).is_ok());
        }
    }
    assert!(read > 200);
}

#[test]
fn each_binding_has_its_stages_and_how_it_is_sampled() {
    if !require(&["glslangValidator"]) {
        return;
    }
    let source = "#version 450
        #extension GL_EXT_samplerless_texture_functions : require
        layout(binding = 0) uniform texture2DArray shadows[2];
        layout(binding = 1) uniform sampler closer;
        layout(binding = 2) uniform utextureCube fetched;
        layout(binding = 3) uniform sampler spare;
        layout(binding = 4) buffer List { uint count; vec4 items[]; };
        layout(location = 0) out float lit;
        float shade(texture2DArray map, sampler how) { return texture(sampler2DArrayShadow(map, how), vec4(0)); }
        float never_called() { return items[0].x; }
        void main() { lit = shade(shadows[1], closer) * textureSize(fetched, 0).x; }";
    let words = glslang("x.frag", source, &["--keep-uncalled"]).unwrap();
    let found = shaderpipe_spirv::reflect(&words).unwrap();
    let uses: Vec<_> = found
        .bindings
        .iter()
        .map(|one| (one.used_by.len(), one.samples, one.compares))
        .collect();
    let unused = (0, false, false);
    assert_eq!(
        uses,
        [
            (1, true, true),
            (1, true, true),
            (1, false, false),
            unused,
            unused
        ]
    );
    let bindings = &reflection_json(&words).unwrap()["bindings"];
    let image = json!({
        "dimension": "2d", "arrayed": true, "multisampled": false, "depth": true, "sample_type": "f32", "format": "unknown",
    });
    assert_eq!(
        (&bindings[0]["image"], &bindings[0]["stages"]),
        (&image, &json!(["fragment"]))
    );
    assert_eq!(bindings[1]["sampler"]["kind"], "comparison");
    assert_eq!(bindings[2]["image"]["sample_type"], "u32");
    assert_eq!([&bindings[4]["size"], &bindings[4]["min_size"]], [16, 32]);
}
