//! Formats, bounds and files. The harness holds filtering to a driver.

use shaderpipe_spirv::run::{Address, Compare, Filter, Format, Image, Sampler, Value};

use crate::{fails, shader};

fn ramp() -> Image {
    Image::new(Format::R32f, 4, 1, &[0.0f32, 1.0, 2.0, 7.0]).unwrap()
}

#[test]
fn samplers_filter_address_and_choose_levels() {
    let shader = shader!(
        "look.frag",
        "layout(binding = 0) uniform texture2D map; layout(binding = 1) uniform sampler how;
        layout(location = 0) in vec2 at; layout(location = 0) out float color;
        void main() { color = textureLod(sampler2D(map, how), vec2(at.x / 4, 0.5), at.y).r; }"
    )
    .image("map", ramp().with_mipmaps());
    let (linear, nearest) = (Sampler::new(), Sampler::new().filter(Filter::Nearest));
    for (sampler, at, expected) in [
        (linear, [1.75, 0.0], 1.25),
        (nearest, [1.75, 0.0], 1.0),
        (linear, [0.0, 0.0], 3.5),
        (linear.address(Address::Clamp), [-3.0, 0.0], 0.0),
        (nearest.address(Address::Mirror), [5.5, 0.0], 2.0),
        (
            linear.address(Address::Border).border([9.0; 4]),
            [4.0, 0.0],
            8.0,
        ),
        (linear, [1.0, 1.0], 0.5),
        (linear, [1.0, 1.5], 1.5),
        (nearest, [1.0, 1.6], 2.5),
        (linear.lod_range(0.0, 1.0), [3.0, 9.0], 4.5),
        (linear.lod_bias(1.0), [3.0, 0.0], 4.5),
    ] {
        let results = shader
            .clone()
            .sampler("how", sampler)
            .input("at", at)
            .shade()
            .unwrap();
        assert_eq!(
            results.output("color").unwrap(),
            &expected.into(),
            "{sampler:?} {at:?}"
        );
    }
}

#[test]
fn cubes_arrays_and_depth_tests_read_the_right_texels() {
    let faces = Image::new(Format::R32f, 1, 6, &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0]).unwrap();
    let results = shader!("kinds.frag", "layout(binding = 0) uniform samplerCube sky; layout(binding = 1) uniform sampler2DArray pile;
        layout(binding = 2) uniform sampler2DShadow depth; layout(binding = 3) uniform sampler3D fog;
        layout(location = 0) out vec4 color; layout(location = 1) out ivec4 sizes;
        void main() {
            color = vec4(texture(sky, vec3(0, -1, 0)).r, texture(pile, vec3(0, 0, 9)).r, texture(depth, vec3(0.5, 0.5, 1.5)), texture(fog, vec3(0.5)).r);
            sizes = ivec4(textureSize(pile, 0), textureQueryLevels(fog));
        }")
    .image("sky", faces.clone())
    .image("pile", faces.clone().into_layers(6).unwrap())
    .image("depth", ramp())
    .sampler("depth", Sampler::new().compare(Compare::Greater))
    .image("fog", faces.into_slices(6).unwrap().with_mipmaps())
    .shade()
    .unwrap();
    assert_eq!(
        results.output(0).unwrap(),
        &Value::from([4.0, 6.0, 0.5, 3.5])
    );
    assert_eq!(results.output(1).unwrap(), &Value::from([1, 1, 6, 3]));
}

#[test]
fn storage_images_have_their_formats_and_bounds() {
    let shader = shader!("paint.comp", "layout(binding = 0, rgba8) uniform image2D bytes; layout(binding = 1, r11f_g11f_b10f) uniform image2D small;
        layout(binding = 2, r32ui) uniform uimage2D count;
        void main() {
            ivec2 at = ivec2(gl_GlobalInvocationID.xy);
            imageStore(small, at, vec4(1.5, -1, 1e9, 0));
            imageStore(bytes, at, vec4(0.5, 2, -1, imageLoad(small, at).r - 1.3));
            imageAtomicAdd(count, ivec2(0), 1);
        }");
    fails(
        shader.dispatch([1, 1, 1]),
        &["`bytes` (0:0) is not given; it needs a storage image in rgba8"],
    );
    let shader = shader.blank_images(3, 2);
    let results = shader.dispatch([3, 2, 1]).unwrap();
    assert_eq!(
        results.image("bytes").unwrap().bytes()[20..],
        [128, 255, 0, 51]
    );
    assert_eq!(
        results.image("small").unwrap().texel(2, 1),
        Some([1.5, 0.0, 64512.0, 1.0])
    );
    assert_eq!(results.buffer::<u32>("count").unwrap(), [6, 0, 0, 0, 0, 0]);

    let shader = shader!("shift.comp", "layout(binding = 0, r32f) uniform image2D from; layout(binding = 1, r32f) uniform image2D to;
        layout(push_constant) uniform Push { int shift; };
        void main() { ivec2 at = ivec2(gl_GlobalInvocationID.xy); imageStore(to, at, imageLoad(from, at + ivec2(shift, 0))); }")
    .image("from", ramp())
    .blank_images(4, 1);
    let results = shader
        .clone()
        .push_constants(&0)
        .dispatch([6, 2, 1])
        .unwrap();
    assert_eq!(results.image("to").unwrap().bytes(), ramp().bytes());
    let expected = [
        "shift.comp:3: out-of-bounds",
        "`from` is read outside its texels (as at texel (4, 0), and the image is 4x1",
    ];
    fails(shader.push_constants(&1).dispatch([4, 1, 1]), &expected);
}

#[test]
fn every_format_keeps_what_it_can_hold() {
    let source = Image::new(Format::Rgba32f, 1, 1, &[1.0f32, 0.0, 1.0, 1.0]).unwrap();
    for name in
        "rgba8_srgb rg8 r16 rgb10_a2 rgba16_snorm rg16f r11f_g11f_b10f rgb10_a2ui r64i rgba8i"
            .split(' ')
    {
        let format: Format = name.parse().unwrap();
        let image = source.convert(format).unwrap();
        assert_eq!(
            (format.to_string().as_str(), image.bytes().len()),
            (name, format.size())
        );
        assert_eq!(image.texel(0, 0).unwrap()[..2], [1.0, 0.0], "{name}");
    }
    let grey = Image::new(Format::Rgba8, 1, 1, &[188u8; 4])
        .unwrap()
        .convert(Format::Rgba8Srgb)
        .unwrap();
    assert!(Value::from(grey.texel(0, 0).unwrap()).is_near([0.503, 0.503, 0.503, 0.737], 0.001));
}

#[test]
fn pngs_of_every_kind_read_alike() {
    use png::{BitDepth::*, ColorType::*};
    let kinds: [(_, _, &[u8]); 6] = [
        (Grayscale, One, &[0b1000_0000]),
        (Grayscale, Sixteen, &[255, 255, 0, 0]),
        (GrayscaleAlpha, Eight, &[255, 255, 0, 255]),
        (Rgb, Eight, &[255, 255, 255, 0, 0, 0]),
        (Indexed, Four, &[0x10]),
        (Rgba, Eight, &[255, 255, 255, 255, 0, 0, 0, 255]),
    ];
    for (color, depth, data) in kinds {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, 2, 1);
        encoder.set_color(color);
        encoder.set_depth(depth);
        if color == Indexed {
            encoder.set_palette(&[0, 0, 0, 255, 255, 255][..]);
        }
        encoder
            .write_header()
            .unwrap()
            .write_image_data(data)
            .unwrap();
        let image = Image::from_png(&bytes).unwrap();
        assert_eq!(
            [image.texel(0, 0), image.texel(1, 0)],
            [Some([1.0; 4]), Some([0.0, 0.0, 0.0, 1.0])],
            "{color:?}"
        );
        assert!(Image::from_png(&bytes[..bytes.len() - 20]).is_err());
    }
}

#[test]
fn a_picture_is_compared_with_a_stored_one() {
    let shader = shader!(
        "fade.frag",
        "layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
        layout(push_constant) uniform Push { float blue; };
        void main() { color = vec4(uv, blue, 1); }"
    );
    let draw = |blue: f32| {
        shader
            .clone()
            .push_constants(&blue)
            .draw(10, 5)
            .unwrap()
            .picture("color")
            .unwrap()
            .clone()
    };
    assert_eq!(draw(0.0).texel(9, 0), Some([0.95, 0.1, 0.0, 1.0]));
    let folder = tempfile::tempdir().unwrap();
    let (stored, actual) = (
        folder.path().join("fade.png"),
        folder.path().join("fade.actual.png"),
    );
    assert!(draw(0.0).compare_with_file(&stored, 2).is_err());
    std::fs::rename(&actual, &stored).unwrap();
    let refusal = draw(3.0 / 255.0)
        .compare_with_file(&stored, 2)
        .unwrap_err()
        .to_string();
    assert!(
        refusal.contains("50 of 50 pixels differ by more than 2") && actual.exists(),
        "{refusal}"
    );
    draw(2.0 / 255.0).compare_with_file(&stored, 2).unwrap();
    assert!(!actual.exists());
}
