enable wgpu_binding_array;

struct Object { model: mat4x4f, normals: mat3x3f, turn: mat2x2f, tint: vec3f, cells: vec2u, slant: mat3x2f }
struct Corner { @location(0) position: vec3f, @location(2) bones: vec4u }
struct Push { index: u32, gain: f32 }

@group(0) @binding(0) var<uniform> object: Object;
@group(0) @binding(3) var<storage> spare: array<f32>;
@group(2) @binding(0) var atlas: binding_array<texture_2d<f32>>;
var<immediate> push: Push;

@vertex
fn place(corner: Corner, @location(5) shift: f32) -> @builtin(position) vec4f {
    return object.model * vec4f(corner.position + shift, f32(corner.bones.x));
}

@fragment
fn shade() -> @location(0) vec4f {
    return textureLoad(atlas[push.index], vec2u(), 0) * vec4f(object.tint, push.gain);
}
