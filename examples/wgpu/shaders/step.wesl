// Moves each particle, and bounces it off the floor.

import package::common::{Particle, world};

const FLOOR = -0.9;
override gravity: f32 = 9.8;

@group(1) @binding(0) var<storage, read_write> particles: array<Particle>;

@compute @workgroup_size(64)
fn advance(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) {
        return;
    }
    var particle = particles[id.x];
    particle.velocity.y -= gravity * world.time_step;
    particle.position += particle.velocity * world.time_step;
    if particle.position.y < FLOOR {
        particle.position.y = FLOOR;
        particle.velocity.y *= -0.5;
    }
    particles[id.x] = particle;
}
