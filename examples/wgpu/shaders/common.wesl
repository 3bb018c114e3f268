// What the other shaders import. It has no entry point, so it is not built by itself.

// The compute shader writes these, and the vertex shader reads the same buffer as its instances.
struct Particle {
    @location(1) position: vec2f,
    @location(2) velocity: vec2f,
    @location(3) color: vec3f,
}

struct World {
    time_step: f32,
    radius: f32,
}

@group(0) @binding(0) var<uniform> world: World;
