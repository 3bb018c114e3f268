enable wgpu_binding_array;

// Each kernel has something else in slot 0.
@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;
@group(0) @binding(0) var atlas: binding_array<texture_2d<f32>>;
@group(0) @binding(1) var<storage, read_write> width: u32;

@compute @workgroup_size(1)
fn count() {
    numbers[0] += 1;
}

@compute @workgroup_size(1)
fn measure() {
    width = textureDimensions(atlas[1]).x;
}
