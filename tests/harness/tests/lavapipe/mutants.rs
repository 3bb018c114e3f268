//! What the driver can tell apart, `diff` must too.

use shaderpipe::{CompareOptions, Verdict};
use shaderpipe_harness::mutants;
use shaderpipe_testkit::tools::{glslang, require};
use shaderpipe_testkit::vulkan;

#[test]
fn diff_catches_nearly_all_mutants_that_change_a_result() {
    let (true, Some(device)) = (require(&["glslc", "spirv-val"]), vulkan::device()) else {
        return;
    };
    let score = mutants::measure(device, 0..40);
    let missed: Vec<_> = score.missed.iter().map(|miss| &miss.story).collect();
    println!("{score}");
    assert!(
        score.changed >= 50 && score.percent_caught() >= 95.0,
        "{score}: {missed:#?}"
    );
}

#[test]
fn diff_catches_large_integers_that_differ_by_one() {
    if !require(&["glslangValidator"]) {
        return;
    }
    for (ty, large) in [
        ("uint", "4000000000u"),
        ("int", "-2000000000"),
        ("uint64_t", "18000000000000000000ul"),
    ] {
        let [old, new] = ["", " ^ T(1)"].map(|change| {
            let source = format!(
                "#version 460\n#extension GL_EXT_shader_explicit_arithmetic_types : require\n#define T {ty}\n\
                 layout(binding = 0) buffer Data {{ T given, result; }};\n\
                 void main() {{ result = ((given & T(255)) + {large}){change}; }}"
            );
            glslang("x.comp", &source, &[]).unwrap()
        });
        let comparison = shaderpipe::compare(&old, &new, &CompareOptions::default()).unwrap();
        assert_eq!(comparison.verdict, Verdict::Different, "{ty}");
    }
}
