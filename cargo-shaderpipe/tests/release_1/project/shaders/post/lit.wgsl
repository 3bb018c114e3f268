struct Light { direction: vec3f, power: f32 }
struct Scene { view: mat4x4f, normals: mat3x3f, lights: array<Light, 2>, time: f32 }
struct Marks { count: u32, items: array<vec2f> }
override shadows: bool = true;
override quality: u32 = 1;
@group(0) @binding(0) var<uniform> scene: Scene;
@group(0) @binding(1) var<storage, read> marks: Marks;
@group(1) @binding(0) var albedo: texture_2d<f32>;
@group(1) @binding(1) var linear: sampler;

@vertex
fn place(@location(0) position: vec3f, @location(1) index: u32) -> @builtin(position) vec4f {
    return scene.view * vec4f(scene.normals * position, marks.items[index % marks.count].x);
}

@fragment
fn shade(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let power = select(1.0, scene.lights[quality - 1].power, shadows);
    return textureSample(albedo, linear, at.xy) * power * scene.time;
}
