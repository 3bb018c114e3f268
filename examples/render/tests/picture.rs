//! Optimizing the shader does not change the picture.

use std::collections::HashSet;
use std::fs::File;
use std::io::BufReader;
use std::process::Command;

/// The pixels, and what the program said.
fn render(flags: &[&str]) -> (Vec<u8>, String) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_example-render"));
    let output = command
        .current_dir(&folder)
        .args(flags)
        .arg("out.png")
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let file = BufReader::new(File::open(folder.path().join("out.png")).unwrap());
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    (pixels, String::from_utf8(output.stdout).unwrap())
}

#[test]
fn the_picture_is_the_same_with_and_without_optimization() {
    if shaderpipe_testkit::vulkan::device().is_none() {
        return;
    }
    let ((optimized, said), (plain, plain_said)) = (render(&[]), render(&["--unoptimized"]));
    assert_ne!(
        said, plain_said,
        "both runs used a module of the same size, so nothing was compared"
    );
    let colors: HashSet<&[u8]> = plain.chunks(4).collect();
    assert!(
        colors.len() > 5000,
        "with {} colours, the scene was not drawn",
        colors.len()
    );

    // A GPU's compiler may fuse other multiplications and additions once the code has another shape.
    let tolerance = if said.contains("llvmpipe") { 0 } else { 1 };
    let differing = optimized
        .iter()
        .zip(&plain)
        .filter(|(a, b)| a.abs_diff(**b) > tolerance)
        .count();
    assert_eq!(differing, 0, "{said}");
}
