// Moves each particle by one frame, bouncing it off the floor.

struct Particle {
    position: vec2<f32>,
    velocity: vec2<f32>,
}

struct Frame {
    gravity: vec2<f32>,
    seconds: f32,
    count: u32,
}

@group(0) @binding(0) var<uniform> frame: Frame;
@group(0) @binding(1) var<storage, read_write> particles: array<Particle>;

fn bounce(particle: Particle) -> Particle {
    if particle.position.y >= 0.0 {
        return particle;
    }
    return Particle(particle.position * vec2(1.0, -1.0), particle.velocity * vec2(0.9, -0.6));
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= frame.count {
        return;
    }
    var particle = particles[id.x];
    particle.velocity += frame.gravity * frame.seconds;
    particle.position += particle.velocity * frame.seconds;
    particles[id.x] = bounce(particle);
}
