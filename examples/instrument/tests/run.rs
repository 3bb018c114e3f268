//! Runs the instrumented, optimized shader on the interpreter and on a Vulkan device.

use std::mem::offset_of;

use shaderpipe_spirv::run::Shader;
use shaderpipe_testkit::tools::{to_bytes, to_words};
use shaderpipe_testkit::vulkan::{self, Buffer, Job};

mod shaders {
    include!(concat!(env!("OUT_DIR"), "/shaders.rs"));
}

use shaders::collatz_spvasm::{Calls, WORDS, binding};

#[test]
fn the_counters_need_no_gpu_and_add_no_race() -> shaderpipe_spirv::Result<()> {
    let results = Shader::new(WORDS)?
        .buffer(binding::NUMBERS, &[1u32, 6, 7, 27])
        .buffer(binding::CALLS, &[0u8; size_of::<Calls>()])
        .dispatch([1, 1, 1])?;
    assert_eq!(results.buffer::<u32>(binding::NUMBERS)?, [0, 8, 16, 111]);
    assert_eq!(
        results.value(binding::CALLS)?["step"],
        (8 + 16 + 111).into()
    );
    Ok(())
}

#[test]
fn the_shader_counts_its_calls_and_still_does_its_job() {
    let Some(device) = vulkan::device() else {
        return;
    };
    let buffers = vec![
        Buffer::storage(
            binding::NUMBERS.set,
            binding::NUMBERS.binding,
            to_bytes(&[1, 6, 7, 27]),
        ),
        Buffer::storage(
            binding::CALLS.set,
            binding::CALLS.binding,
            vec![0; size_of::<Calls>()],
        ),
    ];
    let buffers = device
        .run(
            WORDS,
            &Job {
                buffers,
                ..Job::default()
            },
        )
        .unwrap();
    assert_eq!(to_words(&buffers[0]), [0, 8, 16, 111]);
    let calls = to_words(&buffers[1]);
    assert_eq!(calls[offset_of!(Calls, main) / 4], 4);
    assert_eq!(calls[offset_of!(Calls, step) / 4], 8 + 16 + 111);
}
