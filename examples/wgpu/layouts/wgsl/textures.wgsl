@group(0) @binding(0) var color: texture_2d_array<f32>;
@group(0) @binding(1) var smooth_: sampler;
@group(0) @binding(2) var fetched: texture_3d<f32>;
@group(0) @binding(3) var shadow: texture_depth_cube;
@group(0) @binding(4) var closer: sampler_comparison;
@group(0) @binding(5) var ids: texture_2d<u32>;
@group(0) @binding(6) var gathering: sampler;
@group(0) @binding(7) var resolved: texture_multisampled_2d<f32>;
@group(0) @binding(8) var heights: texture_1d<f32>;
@group(0) @binding(9) var stepped: sampler;
@group(0) @binding(10) var unused: sampler_comparison;
// No shader has group 1.
@group(2) @binding(0) var written: texture_storage_2d<rgba16float, write>;
@group(2) @binding(1) var counted: texture_storage_2d<r32uint, read_write>;

struct Targets {
    @location(0) color: vec4f,
    @location(2) id: u32,
}

@vertex
fn fullscreen(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return textureLoad(fetched, vec3u(index), 0);
}

@fragment
fn shade() -> Targets {
    textureStore(written, vec2u(), textureLoad(resolved, vec2u(), 1));
    textureStore(counted, vec2u(), textureLoad(counted, vec2u(1)));
    let lit = textureSampleCompare(shadow, closer, vec3f(1), 0.5) * textureSample(heights, stepped, 0.5);
    return Targets(lit * textureSample(color, smooth_, vec2f(), 0), textureGather(0, ids, gathering, vec2f()).x);
}
