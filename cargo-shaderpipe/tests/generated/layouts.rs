//! The sizes and names of generated structs, in the cases that are easy to get wrong.

use shaderpipe_testkit::tools::require;

use crate::support::Project;

#[test]
fn wgsl_structs_have_wgsls_sizes_and_the_sources_names() {
    let project = Project::of_cases(&[
        "short_size.wgsl",
        "uniform_matcx2.wgsl",
        "wrapper_struct.wgsl",
    ]);
    project.write(
        "shaders/plain.wgsl",
        "struct Wide { @align(64) first: f32, @size(72) last: f32 }
        struct List { head: vec4f, rest: array<f32> }
        @group(0) @binding(0) var<storage> bare: vec3f;
        @group(0) @binding(1) var<storage> wide: Wide;
        @group(0) @binding(2) var<storage> list: List;
        @group(0) @binding(3) var<uniform> turns: array<mat4x2f, 2>;
        @compute @workgroup_size(1) fn main() {}",
    );
    let body = "use shaders::{plain_wgsl as plain, short_size_wgsl as short, uniform_matcx2_wgsl as mats, wrapper_struct_wgsl as wrap};
        let sizes = |list: &[shaders::Binding]| list.iter().map(|one| one.size.unwrap()).collect::<Vec<_>>();
        assert_eq!([size_of::<short::Sun>(), size_of::<short::Params>(), size_of::<short::Params2>()], [16, 32, 32]);
        assert_eq!(sizes(short::BINDINGS), [16, 32, 32]);
        assert_eq!(sizes(plain::BINDINGS), [12, 128, 16, 64]);
        assert_eq!([size_of::<plain::Bare>(), size_of::<plain::Wide>()], [12, 128]);

        let sprite = mats::Sprite { xform: [[1.0; 2]; 3], spin: [[2.0; 2]; 2], ..Default::default() };
        let twin = mats::Std140Sprite { xform_col2: [1.0; 2], ..Default::default() };
        assert_eq!((size_of_val(&sprite), mats::binding::SPRITE.size), (size_of_val(&twin), Some(56)));
        assert_eq!(std::mem::offset_of!(mats::Sprite, spin), std::mem::offset_of!(mats::Std140Sprite, spin_col0));
        assert_eq!(size_of_val(&wrap::Globals { camera: wrap::Camera { view: [[0.0; 4]; 4] } }), 64);";
    for flags in ["", "--strip-debug"] {
        project.build(flags);
        project.execute(body);
    }
    project.build("");
    let found = shaderpipe::reflect(&project.module("plain.wgsl")).unwrap();
    let sizes: Vec<_> = found
        .bindings
        .iter()
        .map(|one| one.min_size().unwrap())
        .collect();
    assert_eq!(sizes, [12, 128, 32, 64]);
}

#[test]
fn glsl_structs_say_their_layout_and_are_packed_only_where_they_must_be() {
    if !require(&["glslc"]) {
        return;
    }
    let project = Project::of_cases(&["addresses.comp", "two_layouts.comp"]);
    project.build("");
    project.execute(
        "use shaders::{addresses_comp as addresses, two_layouts_comp as two};
        let push = addresses::P { head: 1, pts: 2, n: 3 };
        assert_eq!(*[&push.head, &push.pts][1], 2);
        assert!(size_of_val(&push) <= addresses::PUSH_CONSTANTS.unwrap().size as usize);

        let sun: two::LightUniform = two::Sun { sun: two::Light::ZERO }.sun;
        let lamp: two::LightStorage = two::Light2 { power: 1.0, range: 2.0 };
        let element: two::LampsElement = lamp;
        assert_eq!([size_of_val(&sun), size_of_val(&element)], [16, 8]);",
    );
}

#[test]
fn what_a_pointer_leads_to_is_as_long_as_its_stride() {
    if !require(&["slangc"]) {
        return;
    }
    let project = Project::of_cases(&["pointer_stride.slang"]);
    project.write(
        "shaders/several.slang",
        r#"struct V { float3 pos; }
        struct Other { float x; }
        struct Args { V* tight; LayoutPtr<V, Std430DataLayout> loose; LayoutPtr<float3, Std430DataLayout> bare; }
        [[vk::push_constant]] Args args;
        [shader("compute")] [numthreads(1, 1, 1)]
        void main() { args.tight[1].pos = args.loose[1].pos + args.bare[1]; }"#,
    );
    project.build("");
    project.execute(
        "use shaders::several_slang as several;
        assert_eq!(size_of::<shaders::pointer_stride_slang::Vertex>(), 16);
        assert_eq!([size_of::<several::V>(), size_of::<several::VNatural>(), size_of::<several::VStd430>()], [12, 12, 16]);
        assert_eq!(size_of::<several::PaddedVec3F32>(), 16);",
    );
}

#[test]
fn a_texture_and_a_sampler_in_one_slot_are_one_binding_with_both_names() {
    let project = Project::of_cases(&["one_slot.spvasm"]);
    let body = r#"use shaders::one_slot_spvasm::{BINDINGS, binding};
        let found: Vec<_> = BINDINGS.iter().map(|one| (one.to_string(), one.kind, one.count)).collect();
        let combined = ("0:1".into(), shaders::BindingKind::CombinedImageSampler, Some(1));
        assert_eq!(found, [combined, ("0:2".into(), shaders::BindingKind::Sampler, Some(1))]);
        assert_eq!([binding::T, binding::S, binding::SPARE], [BINDINGS[0], BINDINGS[0], BINDINGS[1]]);"#;
    for flags in ["", "--strip-debug"] {
        project.build(flags);
        project.execute(body);
    }
    let found = shaderpipe::reflect(&project.module("one_slot.spvasm")).unwrap();
    assert!(found.bindings[0].samples && found.bindings[0].sampler.is_some());
    assert_eq!(
        [
            found.bindings[0].used_by.len(),
            found.bindings[1].used_by.len()
        ],
        [1, 0]
    );
}
