//! `Specializer` on the inputs of the file tests, whose control flow is varied, once constants decide their branches.

use shaderpipe_spirv::{
    CompareOptions, OptimizeOptions, Preset, Specializer, Verdict, compare, disassemble, optimize,
    validate,
};
use shaderpipe_testkit::mutate::steer_by_constants;
use shaderpipe_testkit::random::Rng;

use crate::{Case, cases, for_each};

#[test]
fn specializing_is_freezing_wherever_constants_decide() {
    let mut cases = cases();
    cases.retain(|case| case.is_legal() && !case.has("exempt"));
    // A constant condition can make a loop endless.
    let mut brief = CompareOptions::default();
    (brief.seeds, brief.steps) = (2, 2000);
    let steered = std::cell::Cell::new(0);
    let check = |case: &Case, seed: u64| -> Result<(), Box<dyn std::error::Error>> {
        let (words, values) = steer_by_constants(&case.words()?, &mut Rng::new(seed));
        // The reference freezes every constant, so the input may have none of its own.
        if values.is_empty() || disassemble(&case.words()?)?.contains("SpecId") {
            return Ok(());
        }
        steered.set(steered.get() + 1);
        let mut options = OptimizeOptions::default();
        options.preset = [Preset::None, Preset::Performance][seed as usize % 2];
        let constants: Vec<_> = values
            .iter()
            .map(|&(id, value)| (id, value.into()))
            .collect();
        let specialized = Specializer::with_options(&words, &options)?.specialize(&constants)?;
        validate(&specialized, &Default::default())?;
        // Folding could make the reference more defined than the module, so it is only frozen.
        let defaults: Vec<_> = values
            .iter()
            .map(|(id, value)| format!("{id}:{value}"))
            .collect();
        let defaults = format!("--set-spec-const-default-value={}", defaults.join(" "));
        let reference = optimize(&words, &[&defaults, "--freeze-spec-const"])?;
        let comparison = compare(&reference, &specialized, &brief)?;
        match comparison.verdict {
            Verdict::Different => Err(format!("{:?}", comparison.counterexample).into()),
            _ => Ok(()),
        }
    };
    for_each(&cases, |case| {
        (0..6)
            .try_for_each(|seed| check(case, seed).map_err(|fault| format!("seed {seed}: {fault}")))
    });
    assert!(steered.get() > cases.len() / 2);
}
