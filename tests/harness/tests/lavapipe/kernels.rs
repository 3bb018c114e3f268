//! The benchmarks' kernels give the same results on the interpreter and on a driver.

use shaderpipe_harness::{interpreter, kernels};
use shaderpipe_testkit::random::Rng;
use shaderpipe_testkit::tools::{glslang, require, to_bytes};
use shaderpipe_testkit::vulkan::{self, Buffer, Job};

/// `buffers` has the words of each.
fn check(name: &str, source: &str, buffers: &[usize], workgroups: [u32; 3], pushed: u32) {
    let (true, Some(device)) = (require(&["glslangValidator"]), vulkan::device()) else {
        return;
    };
    let mut rng = Rng::new(0);
    let mut filled = |(binding, &words): (u32, &usize)| {
        let words: Vec<_> = (0..words)
            .map(|_| ((rng.bits() >> 40) as f32 / (1 << 25) as f32 - 0.25).to_bits())
            .collect();
        Buffer::storage(0, binding, to_bytes(&words))
    };
    let job = Job {
        buffers: (0..).zip(buffers).map(&mut filled).collect(),
        push_constants: to_bytes(&[pushed]),
        workgroups,
        ..Job::default()
    };
    let words = glslang("x.comp", source, &[]).unwrap();
    let expected = device.run(&words, &job).unwrap();
    assert_ne!(
        expected.last(),
        job.buffers.last().map(|buffer| &buffer.bytes)
    );
    let shader = interpreter::shader(&words, &job, device.subgroup_size()).unwrap();
    let results = shader.threads(2).dispatch(workgroups).unwrap();
    assert_eq!(results.findings(), []);
    let found = interpreter::buffers(&job, &results).unwrap();
    assert_eq!(kernels::difference(name, &expected, &found), None);
}

macro_rules! kernel {
    ($name:literal) => {
        include_str!(concat!("../../../../benches/gpu/", $name, ".comp"))
    };
}

#[test]
fn blur() {
    check("blur", kernel!("blur"), &[4096; 2], [2, 1, 1], 32);
}

#[test]
fn fourier() {
    check("fourier", kernel!("fourier"), &[2048; 2], [2, 1, 1], 2);
}

#[test]
fn lighting() {
    check(
        "lighting",
        kernel!("lighting"),
        &[28 * 12, 1 << 16, 1 << 16],
        [2, 1, 1],
        12,
    );
}

#[test]
fn raymarch() {
    // A coarser screen, so that a few workgroups see the whole scene.
    let source = kernel!("raymarch")
        .replace("/ 512.0", "/ 16.0")
        .replace("* 1024", "* 32");
    check("raymarch", &source, &[4096], [2, 2, 1], 30);
}

#[test]
fn sorting() {
    check("sorting", kernel!("sorting"), &[4096; 2], [2, 1, 1], 3);
}
