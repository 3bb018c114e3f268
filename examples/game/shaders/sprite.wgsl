// Textured, tinted sprites.

struct Camera {
    view_projection: mat4x4<f32>,
    tint: vec4<f32>,
}

@group(0) @binding(0) var<uniform> camera: Camera;
@group(1) @binding(0) var atlas: texture_2d<f32>;
@group(1) @binding(1) var atlas_sampler: sampler;

struct Corner {
    @builtin(position) position: vec4<f32>,
    @location(0) uv: vec2<f32>,
}

fn rotate(point: vec2<f32>, angle: f32) -> vec2<f32> {
    let c = cos(angle);
    let s = sin(angle);
    return vec2(c * point.x - s * point.y, s * point.x + c * point.y);
}

@vertex
fn place(@location(0) offset: vec2<f32>, @location(1) center: vec2<f32>, @location(2) angle: f32) -> Corner {
    var corner: Corner;
    corner.position = camera.view_projection * vec4(center + rotate(offset, angle), 0.0, 1.0);
    corner.uv = offset * 0.5 + 0.5;
    return corner;
}

@fragment
fn paint(corner: Corner) -> @location(0) vec4<f32> {
    let texel = textureSample(atlas, atlas_sampler, corner.uv);
    if texel.a < 0.01 {
        discard;
    }
    return texel * camera.tint;
}
