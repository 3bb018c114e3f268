//! wgpu checks each layout against its shader when a pipeline is made, and panics if they differ.

#![cfg(test)]
#![forbid(unsafe_code)]

#[allow(dead_code)]
#[path = "../../src/gpu.rs"]
mod gpu;
mod wgsl {
    include!(concat!(env!("OUT_DIR"), "/wgsl.rs"));
}
mod glsl {
    include!(concat!(env!("OUT_DIR"), "/glsl.rs"));
}
mod hlsl {
    include!(concat!(env!("OUT_DIR"), "/hlsl.rs"));
}

use gpu::Gpu;
use wgpu::{BindingType, BufferUsages, ShaderStages, TextureFormat, TextureSampleType};

fn open(features: wgpu::Features) -> Option<Gpu> {
    let skip = |error: &_| shaderpipe_testkit::tools::skip(&format!("a wgpu adapter ({error})"));
    Gpu::open(features).inspect_err(skip).ok()
}

fn dispatch(
    gpu: &Gpu,
    pipeline: &wgpu::ComputePipeline,
    bind: impl FnOnce(&mut wgpu::ComputePass),
) {
    let mut encoder = gpu.device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(pipeline);
    bind(&mut pass);
    pass.dispatch_workgroups(1, 1, 1);
    drop(pass);
    gpu.queue.submit([encoder.finish()]);
}

#[test]
fn every_kind_of_texture_has_the_layout_that_wgpu_wants() {
    use wgsl::textures_wgsl::{Group0, Program, features};
    let Some(gpu) = open(features()) else { return };
    let program = Program::new(&gpu.device);
    let targets = [
        Some(TextureFormat::Rgba8Unorm.into()),
        None,
        Some(TextureFormat::R32Uint.into()),
    ];
    let descriptor =
        program.render_descriptor(program.fullscreen(&[]), Some(program.shade(&targets)));
    let _ = gpu.device.create_render_pipeline(&descriptor);

    let filters = |binding: usize| match Group0::ENTRIES[binding].ty {
        BindingType::Texture { sample_type, .. } => {
            sample_type == TextureSampleType::Float { filterable: true }
        }
        ty => ty == BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
    };
    assert_eq!(
        Vec::from_iter((0..11).filter(|&binding| filters(binding))),
        [0, 1]
    );
    let stages = [0, 2, 10].map(|binding| Group0::ENTRIES[binding].visibility);
    assert_eq!(
        stages,
        [
            ShaderStages::FRAGMENT,
            ShaderStages::VERTEX,
            ShaderStages::NONE
        ]
    );
}

#[test]
fn buffers_of_the_generated_sizes_bind_with_offsets_immediates_and_overrides() {
    use wgsl::buffers_wgsl::{Group0, Object, Overrides, Program, Push, features};
    let Some(gpu) = open(features()) else { return };
    let mut objects = [Object::ZERO; 9];
    objects[8] = Object {
        tint: [1.0, 2.0, 3.0, 4.0],
        gain: 5.0,
        ..Object::ZERO
    };
    let objects = gpu.buffer(BufferUsages::UNIFORM, &objects);
    let sums = gpu.buffer(BufferUsages::STORAGE, &[0.0f32; 8]);
    let size = wgpu::BufferSize::new(size_of::<Object>() as u64);
    let object = wgpu::BufferBinding {
        buffer: &objects,
        offset: 0,
        size,
    };
    let group = Group0 {
        object,
        sums: sums.as_entire_buffer_binding(),
    }
    .create(&gpu.device);
    let overrides = Overrides {
        bias: 0.5,
        negates: Some(true),
        type_: None,
    };
    dispatch(
        &gpu,
        &Program::new(&gpu.device, &overrides).sum(&gpu.device),
        |pass| {
            group.set(pass, [256]);
            pass.set_immediates(0, bytemuck::bytes_of(&Push { scale: 10.0 }));
        },
    );
    assert_eq!(gpu.read::<f32>(&sums)[..5], [10.0, 20.0, 30.0, 40.0, -11.0]);
}

#[test]
fn kernels_that_use_one_slot_for_different_things_get_a_layout_each() {
    use wgsl::kernels_wgsl::{count, features, measure};
    let Some(gpu) = open(features()) else { return };
    let (device, buffer) = (&gpu.device, gpu.buffer(BufferUsages::STORAGE, &[0u32]));
    let atlas = &[&gpu.chequers(), &gpu.chequers()];
    let group = measure::Group0 {
        atlas,
        width: buffer.as_entire_buffer_binding(),
    }
    .create(device);
    dispatch(
        &gpu,
        &measure::Program::new(device).measure(device),
        |pass| group.set(pass),
    );
    let group = count::Group0 {
        numbers: buffer.as_entire_buffer_binding(),
    }
    .create(device);
    dispatch(&gpu, &count::Program::new(device).count(device), |pass| {
        group.set(pass)
    });
    assert_eq!(gpu.read::<u32>(&buffer), [3]);
}

#[test]
fn a_fragment_shader_in_spirv_has_the_layout_of_its_pair() {
    use glsl::{quad_frag as fragment, quad_vert as vertex};
    let Some(gpu) = open(wgpu::Features::empty()) else {
        return;
    };
    let (device, target) = (&gpu.device, gpu.target(64));
    let first = vertex::Program::new(device);
    let second = fragment::Program::new(device, &fragment::Overrides { blue: Some(1.0) });
    let pipeline = device.create_render_pipeline(&second.render_descriptor(
        first.main(&[vertex::vertex::VERTEX.per_vertex()]),
        Some(second.main(&[Some(target.format().into())])),
    ));
    // GLSL's block is 20 bytes long, and wgpu wants 32.
    let placement = gpu.buffer(
        BufferUsages::STORAGE,
        &[vertex::Placement {
            scale: 4.0,
            ..Default::default()
        }],
    );
    let group = fragment::Group0 {
        placement: placement.as_entire_buffer_binding(),
        pattern: &gpu.chequers(),
        nearest: &device.create_sampler(&Default::default()),
    };
    let corners = [[-1.0, -1.0], [1.0, -1.0], [0.0, 1.0]]
        .map(|position| vertex::Vertex { position, index: 1 });

    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = gpu::begin_drawing(&mut encoder, &target);
    pass.set_pipeline(&pipeline);
    group.create(device).set(&mut pass);
    pass.set_vertex_buffer(0, gpu.buffer(BufferUsages::VERTEX, &corners).slice(..));
    pass.draw(0..3, 0..1);
    drop(pass);
    gpu.queue.submit([encoder.finish()]);
    assert_eq!(gpu.pixels(&target)[..4], [255, 0, 255, 255]);
}

#[test]
fn translated_wgsl_has_the_sources_names_and_a_sampler_split_from_its_texture() {
    use hlsl::pick_comp_hlsl::{Group0, Program, features};
    let Some(gpu) = open(features()) else { return };
    let (device, picked) = (&gpu.device, gpu.buffer(BufferUsages::STORAGE, &[0.0f32]));
    let group = Group0 {
        picked: picked.as_entire_buffer_binding(),
        pattern2: &gpu.chequers(),
        nearest: &device.create_sampler(&Default::default()),
    };
    dispatch(&gpu, &Program::new(device).main(device), |pass| {
        group.create(device).set(pass)
    });
    assert_eq!(gpu.read::<f32>(&picked), [1.0]);
}
