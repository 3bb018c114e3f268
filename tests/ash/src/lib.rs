//! Layouts, vertex input and specialization for ash. Merging is the same code for vulkano.

#![cfg(test)]
#![forbid(unsafe_code)]

mod shaders {
    include!(concat!(env!("OUT_DIR"), "/shaders.rs"));
}

use ash::vk::{self, DescriptorType as Type, ShaderStageFlags as Stages};
use shaderpipe_testkit::vulkan::{self, Buffer, Job};
use shaders::mesh_wgsl::{self as mesh, stage};
use shaders::{BindingKind, Layout, PipelineStage, PushConstantRange, Slot};

#[test]
fn sets_are_merged_over_the_stages_that_use_each_slot() {
    let layout = Layout::of(&[&mesh::SHADER]).unwrap();
    let row = |one: &vk::DescriptorSetLayoutBinding| {
        (
            one.binding,
            one.descriptor_type,
            one.descriptor_count,
            one.stage_flags,
        )
    };
    let sets: Vec<Vec<_>> = layout
        .set_bindings()
        .iter()
        .map(|set| set.iter().map(row).collect())
        .collect();
    let both = Stages::VERTEX | Stages::FRAGMENT;
    let first = vec![
        (0, Type::UNIFORM_BUFFER_DYNAMIC, 1, both),
        (3, Type::STORAGE_BUFFER, 1, both),
    ];
    assert_eq!(
        sets,
        [
            first,
            vec![],
            vec![(0, Type::SAMPLED_IMAGE, 16, Stages::FRAGMENT)]
        ]
    );
    let [range] = layout.push_constant_ranges()[..] else {
        panic!()
    };
    assert_eq!(
        (range.stage_flags, range.offset, range.size),
        (Stages::FRAGMENT, 0, 8)
    );
    assert_eq!(layout.pool_sizes(2)[2].descriptor_count, 32);
}

#[test]
fn only_slots_that_are_used_can_conflict() {
    let picture = shaders::clash_wgsl::stage::MAIN;
    let error = Layout::of_stages(&[stage::PLACE, picture]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "set 0, binding 0 is both a UniformBuffer and a SampledImage"
    );
    let idle = PipelineStage {
        used_slots: &[],
        ..stage::PLACE
    };
    assert_eq!(
        Layout::of_stages(&[idle, picture]).unwrap().sets[0][0].kind,
        BindingKind::SampledImage
    );

    const SAMPLER: Slot = Slot {
        kind: BindingKind::Sampler,
        ..shaders::clash_wgsl::stage::MAIN.slots[0]
    };
    let sampling = PipelineStage {
        slots: &[SAMPLER],
        used_slots: &[0],
        ..stage::PLACE
    };
    assert_eq!(
        Layout::of_stages(&[sampling, picture]).unwrap().sets[0][0].kind,
        BindingKind::CombinedImageSampler
    );
}

#[test]
fn push_constant_ranges_are_joined_only_where_they_overlap() {
    let ranges = |vertex: [u32; 2], fragment: [u32; 2]| {
        let stages =
            [(stage::PLACE, vertex), (stage::SHADE, fragment)].map(|(stage, [offset, size])| {
                PipelineStage {
                    push_constants: Some(PushConstantRange { offset, size }),
                    uses_push_constants: true,
                    ..stage
                }
            });
        let ranges = Layout::of_stages(&stages).unwrap().push_constant_ranges();
        Vec::from_iter(
            ranges
                .iter()
                .map(|range| (range.offset, range.size, range.stage_flags)),
        )
    };
    assert_eq!(
        ranges([0, 64], [64, 16]),
        [(0, 64, Stages::VERTEX), (64, 16, Stages::FRAGMENT)]
    );
    assert_eq!(
        ranges([0, 64], [48, 32]),
        [(0, 80, Stages::VERTEX | Stages::FRAGMENT)]
    );
}

#[test]
fn each_vertex_struct_is_a_buffer() {
    let rates = [vk::VertexInputRate::VERTEX, vk::VertexInputRate::INSTANCE];
    let layout = shaders::VertexLayout::of(&Vec::from_iter(
        stage::PLACE.vertex_buffers.iter().copied().zip(rates),
    ));
    let strides = Vec::from_iter(
        layout
            .bindings
            .iter()
            .map(|binding| binding.stride as usize),
    );
    assert_eq!(
        strides,
        [size_of::<mesh::Corner>(), size_of::<mesh::Vertex>()]
    );
    let attributes = Vec::from_iter(
        layout
            .attributes
            .iter()
            .map(|one| (one.location, one.binding, one.format, one.offset)),
    );
    let expected = [
        (0, 0, vk::Format::R32G32B32_SFLOAT, 0),
        (
            2,
            0,
            vk::Format::R32G32B32A32_UINT,
            std::mem::offset_of!(mesh::Corner, bones) as u32,
        ),
        (5, 1, vk::Format::R32_SFLOAT, 0),
    ];
    assert_eq!(attributes, expected);
}

#[test]
fn a_driver_reads_the_specialization_data() {
    use shaders::scale_spvasm::{Specialization, WORDS};
    let Some(device) = vulkan::device() else {
        return;
    };
    let data = Specialization {
        enabled: true,
        gain: 2.5,
        ..Default::default()
    }
    .data();
    let value = |entry: &vk::SpecializationMapEntry| {
        (
            entry.constant_id,
            data.bytes[entry.offset as usize..][..entry.size].to_vec(),
        )
    };
    let job = Job {
        buffers: vec![Buffer::storage(0, 0, vec![0; 4])],
        spec_constants: data.entries.iter().map(value).collect(),
        ..Job::default()
    };
    assert_eq!(device.run(WORDS, &job).unwrap()[0], (-7.5f32).to_ne_bytes());
}
