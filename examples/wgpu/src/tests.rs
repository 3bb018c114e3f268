//! The particles end where arithmetic says, and are drawn there.

use super::*;

#[test]
fn a_particle_falls_by_the_override_and_is_drawn_in_its_variants_shape() {
    let gpu = match Gpu::open(shaders::features()) {
        Ok(gpu) => gpu,
        Err(error) => return shaderpipe_testkit::tools::skip(&format!("a wgpu adapter ({error})")),
    };
    let thrown = Particle {
        position: [0.0, 0.5],
        velocity: [2.0, 0.0],
        color: [1.0, 0.0, 1.0],
        ..Particle::ZERO
    };
    let resting = Particle {
        position: [-0.5, -0.9],
        color: [0.0, 1.0, 0.0],
        ..Particle::ZERO
    };
    for round in [false, true] {
        let (particles, pixels) = simulate(&gpu, &[resting, thrown], 15, 16.0, draw::Key { round });
        // Step n adds n / 256 to its fall, and 1 + 2 + ... + 15 is 120. All of this is exact in floats.
        let [x, y] = [30.0 / 64.0, 0.5 - 120.0 / 256.0];
        assert_eq!(
            (particles[1].position, particles[1].velocity),
            ([x, y], [2.0, -3.75])
        );
        assert_eq!(particles[0].position, [-0.5, step::constant::FLOOR]);

        // The particle is 16 pixels wide.
        let center = [(x + 1.0) * 128.0, (1.0 - y) * 128.0].map(|at| at as i32);
        let pixel = |right: i32, down: i32| {
            let at = ((center[1] + down) * SIDE as i32 + center[0] + right) as usize * 4;
            &pixels[at..at + 3]
        };
        assert_eq!(
            [pixel(-3, 3), pixel(3, 3), pixel(9, 0)],
            [[255, 0, 255], [153, 0, 153], [0; 3]]
        );
        assert_eq!(pixel(-8, 7), if round { [0; 3] } else { [255, 0, 255] });
    }
}
