//! What is drawn, in the structs that were generated from the shader.

use std::f32::consts::{PI, TAU};
use std::ops::Range;

use crate::shaders::scene_wgsl::{Ball, Camera, Draw, Vertex};

pub const WIDTH: u32 = 800;
pub const HEIGHT: u32 = 450;
/// The shader's fog has this colour too, so that the floor fades into it.
pub const BACKGROUND: [f32; 4] = [0.62, 0.72, 0.85, 1.0];

pub struct Scene {
    pub camera: Camera,
    pub balls: Vec<Ball>,
    pub vertices: Vec<Vertex>,
    /// The push constants of each draw call, with its vertices.
    pub draws: Vec<(Draw, Range<u32>)>,
}

pub fn build() -> Scene {
    let camera = Camera {
        eye: [0.0, 2.2, 6.5],
        focal_length: 2.4,
        look_at: [0.0, 0.7, 0.0],
        aspect: WIDTH as f32 / HEIGHT as f32,
        sun: [-0.6, 0.8, 0.45],
        ..Camera::ZERO
    };
    let mut balls = vec![Ball {
        center: [0.0, 1.1, 0.0],
        radius: 1.1,
        color: [0.7; 3],
        gloss: 0.7,
    }];
    balls.extend((0..7).map(|index| {
        let (angle, radius) = (
            (index as f32 + 0.3) * TAU / 7.0,
            0.35 + 0.08 * (index % 3) as f32,
        );
        let color =
            [0.0, 1.0, 2.0].map(|channel| 0.45 + 0.43 * (angle + channel * TAU / 3.0).cos());
        Ball {
            center: [2.4 * angle.cos(), radius, 2.2 * angle.sin()],
            radius,
            color,
            gloss: 0.05,
        }
    }));

    let mut vertices = grid(1, |u, v| Vertex {
        position: [80.0 * u - 40.0, 0.0, 80.0 * v - 40.0],
        normal: [0.0, 1.0, 0.0],
    });
    let floor = 0..vertices.len() as u32;
    vertices.extend(grid(64, |u, v| {
        let ring = (PI * v).sin();
        let normal = [
            ring * (TAU * u).cos(),
            (PI * v).cos(),
            ring * (TAU * u).sin(),
        ];
        Vertex {
            position: normal,
            normal,
        }
    }));
    let sphere = floor.end..vertices.len() as u32;
    let mut draws = vec![(Draw { ball: -1 }, floor)];
    draws.extend((0..balls.len() as i32).map(|ball| (Draw { ball }, sphere.clone())));
    Scene {
        camera,
        balls,
        vertices,
        draws,
    }
}

/// The triangles of a surface over the unit square, with `cells` quads along each side.
fn grid(cells: u32, surface: impl Fn(f32, f32) -> Vertex) -> Vec<Vertex> {
    let corners = (0..cells * cells).flat_map(|cell| {
        [(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)]
            .map(|(x, y)| (cell % cells + x, cell / cells + y))
    });
    corners
        .map(|(x, y)| surface(x as f32 / cells as f32, y as f32 / cells as f32))
        .collect()
}
