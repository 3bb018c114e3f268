//! Fragment shaders draw the same pictures on the interpreter and on a driver.

use shaderpipe_spirv::run::{Address, Filter, Format, Image, Sampler, Shader};
use shaderpipe_testkit::tools::{glslang, require};
use shaderpipe_testkit::vulkan::{self, Sampling, Texture, vk};

const SIZE: [u32; 2] = [60, 44];
const SIDE: u32 = 16;
const TOLERANCE: u8 = 2;

const SCREEN: &str = "#version 460
layout(location = 0) out vec2 uv;
void main() { uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2; gl_Position = vec4(uv * 2 - 1, 0, 1); }";

/// Each level and layer has a pattern of its own, so that a wrong one shows.
fn texture(layers: u32, is_srgb: bool) -> Texture {
    let level = |level: u32| {
        let (side, mut bytes) = (SIDE >> level, Vec::new());
        for at in 0..side * side * layers {
            let (x, y, layer) = (at % side, at / side % side, at / side / side);
            let texel = [
                40 + 12 * x,
                200 - 11 * y,
                30 + 25 * level + 15 * layer,
                120 + 50 * ((x ^ y) & 1),
            ];
            bytes.extend(texel.map(|channel| channel as u8));
        }
        bytes
    };
    Texture {
        side: SIDE,
        layers,
        is_srgb,
        levels: (0..=SIDE.ilog2()).map(level).collect(),
    }
}

#[track_caller]
fn check(texture: &Texture, filter: Filter, address: Address, body: &str) {
    let (true, Some(device)) = (require(&["glslangValidator"]), vulkan::device()) else {
        return;
    };
    let kind = match texture.layers {
        1 => "2D",
        6 => "Cube",
        _ => "2DArray",
    };
    let source = format!(
        "#version 460\nlayout(binding = 0) uniform sampler{kind} map; layout(location = 0) in vec2 uv;
         layout(location = 0) out vec4 color; void main() {{ {body} }}"
    );
    let [vertex, fragment] = [("x.vert", SCREEN), ("x.frag", &source)]
        .map(|(name, text)| glslang(name, text, &[]).unwrap());
    let sampling = Sampling {
        is_linear: filter == Filter::Linear,
        address: match address {
            Address::Repeat => vk::SamplerAddressMode::REPEAT,
            Address::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
            Address::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
            _ => vk::SamplerAddressMode::CLAMP_TO_BORDER,
        },
    };
    let driven = device
        .draw([&vertex, &fragment], SIZE, texture, sampling)
        .unwrap();
    assert!(
        driven.chunks(4).any(|pixel| *pixel != driven[..4]),
        "the picture is flat"
    );

    let format = if texture.is_srgb {
        Format::Rgba8Srgb
    } else {
        Format::Rgba8
    };
    let first = Image::new(format, SIDE, SIDE * texture.layers, &texture.levels[0])
        .and_then(|it| it.into_layers(texture.layers));
    let image = texture.levels[1..]
        .iter()
        .fold(first.unwrap(), |image, level| {
            image.with_level(level).unwrap()
        });
    let shader = Shader::new(&fragment).unwrap().image("map", image);
    let results = shader
        .sampler("map", Sampler::new().filter(filter).address(address))
        .draw(SIZE[0], SIZE[1])
        .unwrap();
    let expected = Image::new(Format::Rgba8, SIZE[0], SIZE[1], &driven).unwrap();
    if let Err(difference) = results.picture(0).unwrap().compare(&expected, TOLERANCE) {
        panic!("{filter:?}, {address:?}, {body}\n{difference}");
    }
}

#[test]
fn arithmetic_derivatives_and_discards() {
    let body = "float rings = sin(20 * length(uv - 0.5)); color = vec4(rings * 0.5 + 0.5, fwidthFine(rings), gl_FragCoord.xy / 64);
                if (uv.x + uv.y < 0.31) discard;";
    check(&texture(1, false), Filter::Linear, Address::Repeat, body);
}

#[test]
fn filters_and_addressing() {
    for filter in [Filter::Linear, Filter::Nearest] {
        for address in [
            Address::Repeat,
            Address::Mirror,
            Address::Clamp,
            Address::Border,
        ] {
            check(
                &texture(1, false),
                filter,
                address,
                "color = textureLod(map, uv * 2.5 - 0.7519, 0);",
            );
        }
    }
    check(
        &texture(1, true),
        Filter::Linear,
        Address::Repeat,
        "color = texture(map, uv);",
    );
}

#[test]
fn mip_levels() {
    for body in [
        "color = texture(map, uv * 9);",
        "color = texture(map, mat2(5, 4, -2, 3) * uv, 0.5);",
        "color = textureLod(map, uv, uv.x * 5);",
        // lavapipe approximates the logarithm, as Vulkan allows, and is exact at each half level.
        "color = textureGrad(map, uv, vec2(exp2(floor(uv.x * 7.1) / 2) / 16, 0), vec2(0, 0.125));",
        "color = textureProj(map, vec3(uv * 16, 2));",
    ] {
        check(&texture(1, false), Filter::Linear, Address::Mirror, body);
    }
    check(
        &texture(1, false),
        Filter::Nearest,
        Address::Repeat,
        "color = textureLod(map, uv + 0.0019, uv.y * 4.1);",
    );
}

#[test]
fn offsets_gathers_fetches_arrays_and_cubes() {
    for (layers, body) in [
        (1, "color = textureOffset(map, uv, ivec2(3, -2));"),
        (1, "color = textureGather(map, uv + 0.0019, 0);"),
        (1, "color = texelFetch(map, ivec2(gl_FragCoord.xy) / 8, 1);"),
        (3, "color = texture(map, vec3(uv, uv.x * 4.1 - 1));"),
        (
            6,
            "vec2 turn = uv * vec2(6.28, 3.14); color = textureLod(map, vec3(cos(turn.x) * sin(turn.y), cos(turn.y), sin(turn.x) * sin(turn.y)), 2);",
        ),
    ] {
        check(
            &texture(layers, false),
            Filter::Linear,
            Address::Repeat,
            body,
        );
    }
}
