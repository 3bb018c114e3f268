@group(0) @binding(0) var picture: texture_2d<f32>;

@fragment
fn main() -> @location(0) vec4f {
    return textureLoad(picture, vec2u(), 0);
}
