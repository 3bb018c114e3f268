//! Tests the shaders as they ship, with no GPU. They are stripped of names, so values go by position and by location.

use shaderpipe_spirv::Result;
use shaderpipe_spirv::run::{Format, Image, Shader, Value};

mod shaders {
    include!(concat!(env!("OUT_DIR"), "/shaders.rs"));
}

use shaders::particles::step_wgsl as step;
use shaders::post::fade_spvasm as fade;
use shaders::sprite_wgsl as sprite;

/// The identity matrix, and a tint that halves green.
const CAMERA: [[f32; 4]; 5] = [
    [1.0, 0.0, 0.0, 0.0],
    [0.0, 1.0, 0.0, 0.0],
    [0.0, 0.0, 1.0, 0.0],
    [0.0, 0.0, 0.0, 1.0],
    [1.0, 0.5, 1.0, 1.0],
];

#[test]
fn particles_fall_and_bounce() -> Result<()> {
    let results = Shader::new(step::WORDS)?
        .buffer(step::binding::FRAME, "[[0, -10], 0.5, 2]".parse::<Value>()?)
        .buffer(
            step::binding::PARTICLES,
            &[[0f32, 9.0, 1.0, 0.0], [0.0, 1.0, 0.0, 0.0]],
        )
        .dispatch([1, 1, 1])?;
    let moved = results.buffer::<[f32; 4]>(step::binding::PARTICLES)?;
    assert_eq!(moved, [[0.5, 6.5, 1.0, -5.0], [0.0, 1.5, 0.0, 3.0]]);
    Ok(())
}

#[test]
fn a_sprite_turns_about_its_center() -> Result<()> {
    let shader = Shader::new(sprite::WORDS)?
        .entry_point("place")
        .buffer(sprite::binding::CAMERA, &CAMERA);
    let results = shader
        .input(0, [1, 0])
        .input(1, [5, 5])
        .input(2, std::f32::consts::FRAC_PI_2)
        .shade()?;
    assert!(results.output("Position")?.is_near([5, 6, 0, 1], 1e-6));
    Ok(())
}

#[test]
fn a_sprite_is_tinted_and_cut_out() -> Result<()> {
    let atlas = Image::new(Format::Rgba8, 2, 1, &[[255u8; 4], [255, 255, 255, 0]])?;
    let shader = Shader::new(sprite::WORDS)?.buffer(sprite::binding::CAMERA, &CAMERA);
    let results = shader.image(sprite::binding::ATLAS, atlas).draw(2, 1)?;
    let expected = Image::new(Format::Rgba8, 2, 1, &[[255u8, 128, 255, 255], [0; 4]])?;
    results.picture(0)?.compare(&expected, 0)
}

#[test]
fn each_variant_fades_to_its_color() -> Result<()> {
    for (to_white, level) in [(false, 0.0), (true, 1.0)] {
        let words = fade::select(fade::Key { to_white }).words;
        let results = Shader::new(words)?.push_constants(&0.25f32).shade()?;
        assert_eq!(results.output(0)?, &[level, level, level, 0.25].into());
    }
    Ok(())
}
