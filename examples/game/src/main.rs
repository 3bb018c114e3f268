//! What a game has at hand once build.rs has run: modules to give to Vulkan, and what it needs to bind them.

mod shaders {
    include!(concat!(env!("OUT_DIR"), "/shaders.rs"));
}

use shaders::particles::step_wgsl as step;
use shaders::post::fade_spvasm as fade;

const PARTICLES: u32 = 10_000;

fn main() {
    for shader in shaders::ALL {
        println!(
            "{} {:?}: {} words",
            shader.path,
            shader.variant,
            shader.words.len()
        );
        for entry in shader.entry_points {
            println!("  {:?} {}", entry.stage, entry.name);
        }
        for binding in shader.bindings {
            println!(
                "  set {} binding {}: {:?} {}",
                binding.set, binding.binding, binding.kind, binding.name
            );
        }
    }

    // The struct has the shader's own layout, so its bytes can go straight into the uniform buffer.
    let frame = step::Frame {
        gravity: [0.0, -9.8],
        seconds: 1.0 / 60.0,
        count: PARTICLES,
    };
    let groups = frame.count.div_ceil(step::WORKGROUP_SIZE[0]);
    println!(
        "a frame uploads {} bytes and dispatches {groups} workgroups",
        size_of_val(&frame)
    );

    let flash = fade::select(fade::Key { to_white: true });
    println!("a flash draws with {} words", flash.words.len());
}

#[test]
fn the_variants_are_distinct_modules() {
    let [black, white] = [false, true].map(|to_white| fade::select(fade::Key { to_white }).words);
    assert_eq!([black[0], white[0]], [0x0723_0203; 2]);
    assert_ne!(black, white);
}
