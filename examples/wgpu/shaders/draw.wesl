// Draws each particle as a square or, in the variant ROUND, a disc.

import package::common::{Particle, world};

struct Corner {
    @location(0) offset: vec2f,
}

struct Spot {
    @builtin(position) clip: vec4f,
    @location(0) offset: vec2f,
    @location(1) color: vec3f,
}

@group(1) @binding(0) var pattern: texture_2d<f32>;
@group(1) @binding(1) var nearest: sampler;

@vertex
fn place(corner: Corner, particle: Particle) -> Spot {
    let position = particle.position + corner.offset * world.radius;
    return Spot(vec4f(position, 0.0, 1.0), corner.offset, particle.color);
}

@fragment
fn paint(spot: Spot) -> @location(0) vec4f {
    let shade = textureSample(pattern, nearest, spot.offset * 0.5 + 0.5).r;
    @if(ROUND)
    if length(spot.offset) > 1.0 {
        discard;
    }
    return vec4f(spot.color * shade, 1.0);
}
