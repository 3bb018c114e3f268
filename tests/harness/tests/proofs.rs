//! A short search for a false proof. `bench false-proofs` makes the long one.

use shaderpipe_harness::proofs::Hunt;
use shaderpipe_testkit::tools::require;
use shaderpipe_testkit::vulkan;

#[test]
fn no_proved_mutant_differs() {
    let (true, Some(device)) = (require(&["glslc", "glslangValidator"]), vulkan::device()) else {
        return;
    };
    let mut hunt = Hunt::default();
    hunt.generated(0..12, 12, Some(device), 1);
    let score = hunt.score;
    let stories: Vec<_> = score.false_proofs.iter().map(|it| &it.story).collect();
    assert!(stories.is_empty(), "{stories:#?}");
    assert!(score.controls_caught > 0, "{score}");
    // Mutants that are all proved, or none, would show nothing.
    assert!(
        score.proved >= 10 && score.mutants >= score.proved + 30,
        "{score}"
    );
    assert!(
        score.on_driver > 0 && score.modules_proved * 2 > score.modules,
        "{score}"
    );
}
