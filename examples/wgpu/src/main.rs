//! Throws particles with a compute shader and draws them offscreen. Usage: `example-wgpu [PICTURE.png]`.

mod gpu;
mod shaders {
    include!(concat!(env!("OUT_DIR"), "/shaders.rs"));
}
#[cfg(test)]
mod tests;

use std::error::Error;
use std::fs::File;

use wgpu::BufferUsages;

use gpu::Gpu;
use shaders::draw_wesl::{self as draw, Corner};
use shaders::step_wesl::{self as step, Particle, World};

const SIDE: u32 = 256;
const WORLD: World = World {
    time_step: 1.0 / 64.0,
    radius: 0.0625,
};

/// Runs the steps, then draws. Gives the particles as they end, and the picture.
fn simulate(
    gpu: &Gpu,
    start: &[Particle],
    steps: u32,
    gravity: f32,
    key: draw::Key,
) -> (Vec<Particle>, Vec<u8>) {
    let device = &gpu.device;
    let corners = [
        [-1.0, -1.0],
        [1.0, -1.0],
        [1.0, 1.0],
        [-1.0, -1.0],
        [1.0, 1.0],
        [-1.0, 1.0],
    ];
    let corners = gpu.buffer(
        BufferUsages::VERTEX,
        &corners.map(|offset| Corner { offset }),
    );
    let particles = gpu.buffer(BufferUsages::STORAGE | BufferUsages::VERTEX, start);
    let world = gpu.buffer(BufferUsages::UNIFORM, &[WORLD]);
    let (pattern, target) = (gpu.chequers(), gpu.target(SIDE));

    // Both shaders import `world`, so this one bind group serves both pipelines.
    let world = step::Group0 {
        world: world.as_entire_buffer_binding(),
    }
    .create(device);
    let state = step::Group1 {
        particles: particles.as_entire_buffer_binding(),
    }
    .create(device);
    let nearest = &device.create_sampler(&Default::default());
    let looks = draw::Group1 {
        pattern: &pattern,
        nearest,
    }
    .create(device);

    let overrides = step::Overrides {
        gravity: Some(gravity),
    };
    let advance = step::Program::new(device, &overrides).advance(device);
    let program = draw::Program::new(device, key);
    let paint = device.create_render_pipeline(&program.render_descriptor(
        program.place(&[
            draw::vertex::CORNER.per_vertex(),
            draw::vertex::PARTICLE.per_instance(),
        ]),
        Some(program.paint(&[Some(target.format().into())])),
    ));

    let (mut encoder, count) = (
        device.create_command_encoder(&Default::default()),
        start.len() as u32,
    );
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&advance);
    world.set(&mut pass);
    state.set(&mut pass);
    for _ in 0..steps {
        pass.dispatch_workgroups(count.div_ceil(step::WORKGROUP_SIZE[0]), 1, 1);
    }
    drop(pass);

    let mut pass = gpu::begin_drawing(&mut encoder, &target);
    pass.set_pipeline(&paint);
    world.set(&mut pass);
    looks.set(&mut pass);
    pass.set_vertex_buffer(0, corners.slice(..));
    pass.set_vertex_buffer(1, particles.slice(..));
    pass.draw(0..6, 0..count);
    drop(pass);

    gpu.queue.submit([encoder.finish()]);
    (gpu.read(&particles), gpu.pixels(&target))
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).unwrap_or("particles.png".into());
    let thrown = (0..100).map(|index| {
        let (share, turn) = (index as f32 / 99.0, index as f32 * 2.4);
        Particle {
            position: [0.0, step::constant::FLOOR],
            velocity: [
                1.6 * share.sqrt() * turn.cos(),
                3.4 + 1.6 * share.sqrt() * turn.sin(),
            ],
            color: [1.0, share, 1.0 - share],
            ..Particle::ZERO
        }
    });
    let gpu = Gpu::open(shaders::features())?;
    let (_, pixels) = simulate(
        &gpu,
        &Vec::from_iter(thrown),
        32,
        6.0,
        draw::Key { round: true },
    );
    let mut encoder = png::Encoder::new(File::create(&path)?, SIDE, SIDE);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header()?.write_image_data(&pixels)?;
    println!("wrote {path}");
    Ok(())
}
