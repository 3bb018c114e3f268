//! Tests the shader with no GPU: whole stages as they ship, and single functions in the unoptimized module.

use shaderpipe_spirv::Result;
use shaderpipe_spirv::run::{Format, Image, Shader, Value};

mod shaders {
    include!(concat!(env!("OUT_DIR"), "/shaders.rs"));
}

use shaders::scene_wgsl::{Ball, Camera, Draw, WORDS, binding};

const UNOPTIMIZED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/unoptimized/scene.wgsl.spv"));

/// One ball of radius 1, two units above the origin, with the sun straight above it.
fn scene(words: &[u32], ball: i32) -> Result<Shader> {
    let camera = Camera {
        eye: [0.0, 2.0, 5.0],
        look_at: [0.0, 2.0, 0.0],
        focal_length: 1.0,
        aspect: 1.0,
        sun: [0.0, 1.0, 0.0],
        ..Camera::ZERO
    };
    let balls = [Ball {
        center: [0.0, 2.0, 0.0],
        radius: 1.0,
        color: [1.0, 0.0, 0.0],
        gloss: 0.5,
    }];
    let shader = Shader::new(words)?
        .buffer(binding::CAMERA, &camera)
        .buffer(binding::BALLS, &balls);
    Ok(shader.push_constants(&Draw { ball }))
}

fn unoptimized(ball: i32) -> Result<Shader> {
    let words: Vec<u32> = UNOPTIMIZED
        .chunks(4)
        .map(bytemuck::pod_read_unaligned)
        .collect();
    Ok(scene(&words, ball)?.source_folder("shaders"))
}

#[test]
fn the_near_pole_of_the_ball_is_in_the_middle_of_the_screen() -> Result<()> {
    let results = scene(WORDS, 0)?
        .entry_point("place")
        .input(0, [0, 0, 1])
        .input(1, [0, 0, 1])
        .shade()?;
    assert!(
        results
            .output("Position")?
            .is_near([0.0, 0.0, 3.9, 4.0], 1e-6)
    );
    Ok(())
}

#[test]
fn the_ball_shadows_the_floor_below_it() -> Result<()> {
    let shader = unoptimized(-1)?;
    let sunlight =
        |x: f32| shader.call("light_reaching", &[[x, 0.0, 0.0].into(), [0, 1, 0].into()]);
    assert_eq!(sunlight(0.0)?.returned()[0], Value::from(0));
    assert_eq!(sunlight(3.0)?.returned()[0], Value::from(1));
    Ok(())
}

#[test]
fn optimizing_keeps_the_color_of_the_floor() -> Result<()> {
    let floor = |shader: Shader| {
        shader
            .input(0, [1.0, 0.0, 0.5])
            .input(1, [0, 1, 0])
            .draw(2, 2)
    };
    let (shipped, plain) = (floor(scene(WORDS, -1)?)?, floor(unoptimized(-1)?)?);
    assert!(
        shipped
            .picture(0)?
            .compare(&Image::blank(Format::Rgba8, 2, 2)?, 64)
            .is_err()
    );
    shipped.picture(0)?.compare(plain.picture(0)?, 0)
}

#[test]
fn the_floor_and_the_ball_run_every_line_of_the_fragment_stage() -> Result<()> {
    let shade = |ball, at: [f32; 3]| {
        unoptimized(ball)?
            .entry_point("shade")
            .input(0, at)
            .input(1, [0, 0, 1])
            .shade()
    };
    let mut coverage = shade(-1, [0.0; 3])?.coverage();
    coverage.merge(&shade(0, [0.0, 2.0, 1.0])?.coverage());
    let source = include_str!("../shaders/scene.wgsl");
    let start = 1 + source
        .lines()
        .position(|line| line.starts_with("fn shade"))
        .unwrap() as u32;
    let counts: Vec<u64> = coverage
        .lines()
        .filter(|line| line.1 > start)
        .map(|line| line.2)
        .collect();
    assert!(counts.len() > 10 && !counts.contains(&0), "{coverage}");
    coverage.save(concat!(env!("CARGO_TARGET_TMPDIR"), "/scene.info"))
}
