// Sample masks in both directions, and an array of textures with no length.
enable wgpu_binding_array;

struct Painted { @location(0) color: vec4<f32>, @builtin(sample_mask) covered: u32 }

@group(0) @binding(0) var textures: binding_array<texture_2d<f32>>;

@fragment
fn main(@builtin(sample_mask) covered: u32) -> Painted {
    return Painted(textureLoad(textures[countOneBits(covered)], vec2(0), 0), covered & 5);
}
