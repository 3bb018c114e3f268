//! Draws a scene offscreen and saves it: `example-render [--unoptimized] OUT.png`.

mod frame;
mod gpu;
mod pipeline;
mod scene;
mod shaders {
    include!(concat!(env!("OUT_DIR"), "/shaders.rs"));
}

use std::fs::File;
use std::io::{BufWriter, Cursor};
use std::path::Path;
use std::process::ExitCode;

use shaders::Shader;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

const UNOPTIMIZED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/unoptimized/scene.wgsl.spv"));

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    let drawn = match &args[..] {
        [file] if !file.to_string_lossy().starts_with('-') => {
            render(&shaders::scene_wgsl::SHADER, file.as_ref())
        }
        [flag, file] if flag == "--unoptimized" => {
            unoptimized().and_then(|shader| render(&shader, file.as_ref()))
        }
        _ => Err("usage: example-render [--unoptimized] OUT.png".into()),
    };
    drawn
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Optimizing keeps a shader's interface, so one description serves for both modules.
fn unoptimized() -> Result<Shader> {
    let mut shader = shaders::scene_wgsl::SHADER;
    shader.words = ash::util::read_spv(&mut Cursor::new(UNOPTIMIZED))?.leak();
    Ok(shader)
}

fn render(shader: &Shader, file: &Path) -> Result<()> {
    let gpu = gpu::Gpu::open()?;
    let pixels = frame::draw(&gpu, shader, &scene::build())?;

    let created = File::create(file).map_err(|cause| format!("{}: {cause}", file.display()))?;
    let mut encoder = png::Encoder::new(BufWriter::new(created), scene::WIDTH, scene::HEIGHT);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    println!(
        "drew {} on {}, with a module of {} words",
        file.display(),
        gpu.name,
        shader.words.len()
    );
    Ok(())
}
