//! What `--skip-validation` lets through, and what it still stops.

use shaderpipe_spirv::{ErrorKind, assemble, optimize, validate};
use shaderpipe_testkit::random::Rng;
use shaderpipe_testkit::tools::require;

use crate::judge::count_from;
use crate::mutations::{mutation, operands, subjects};
use crate::rules::{cases, edited};

fn skipping(words: &[u32], preset: &str) -> shaderpipe_spirv::Result<Vec<u32>> {
    optimize(words, &["--skip-validation", preset])
}

#[test]
fn each_broken_rule_is_optimized_or_refused() {
    let mut optimized = 0;
    for case in cases() {
        match skipping(&case.words, "-O") {
            Ok(_) => optimized += usize::from(case.expected != "ok"),
            Err(error) => {
                let only_vulkan = validate(&case.words, &case.options)
                    .is_err_and(|it| it.message().contains("Vulkan"));
                let may_refuse =
                    case.expected != "ok" && !only_vulkan && error.kind() != ErrorKind::Internal;
                assert!(may_refuse, "{}: {error}", case.place);
            }
        }
    }
    assert!(
        optimized > 250,
        "only {optimized} invalid modules were optimized"
    );
}

#[test]
fn broken_ids_and_control_flow_are_refused() {
    for (body, phrase) in [
        ("%a = OpIAdd %int %nothing %nothing", "is never defined"),
        ("%a = OpCopyObject %int %a", "is used before its definition"),
        (
            "OpBranch %back %back = OpLabel OpBranch %back %after = OpLabel",
            "loop",
        ),
        ("%a = OpUDiv %void %u2 %u1", "the result must be"),
        (
            "OpBranch %int %after = OpLabel",
            "is not a block of this function",
        ),
    ] {
        let words = assemble(&edited(&[&format!("body: {body}")]).0).unwrap();
        let error = skipping(&words, "-O").unwrap_err();
        assert!(
            error.kind() == ErrorKind::Invalid && error.message().contains(phrase),
            "{body}: {error}"
        );
    }
}

#[test]
fn no_mutant_upsets_the_optimizer() {
    if !require(&["glslangValidator"]) {
        return;
    }
    let mut faults = Vec::new();
    for (seed, shader) in subjects().iter().enumerate() {
        let (mut rng, groups) = (Rng::new(seed as u64), operands(&shader.words));
        for _ in 0..count_from("SHADERPIPE_MUTANTS", 20) {
            let ((at, value), mut words) = (
                mutation(&shader.words, &groups, &mut rng),
                shader.words.clone(),
            );
            words[at] = value;
            if let Some(error) = skipping(&words, rng.pick(&["-O", "-Os"]))
                .err()
                .filter(|it| it.kind() == ErrorKind::Internal)
            {
                let rule = validate(&words, &Default::default());
                faults.push(format!(
                    "{}, word {at} = {value}: {error}; the validator says {rule:?}",
                    shader.name
                ));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
