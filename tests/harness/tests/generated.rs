//! A short run of generated programs. `shaderpipe-benches generated` makes long ones.

use shaderpipe_harness::stress::{Harness, Tally};
use shaderpipe_testkit::generator::{Program, compile};
use shaderpipe_testkit::{tools, vulkan};

const TOOLS: &[&str] = &["glslc", "glslangValidator", "spirv-val"];

fn check(programs: impl Iterator<Item = Program>) {
    let (true, device @ Some(_)) = (tools::require(TOOLS), vulkan::device()) else {
        return;
    };
    let harness = Harness {
        device,
        spirv_val_share: 100,
        driver_runs: 200,
        drives_input: false,
        progress: &|_| {},
    };
    let programs: Vec<_> = programs.collect();
    let mut tally = Tally::default();
    for (program, module) in programs.iter().zip(compile(&programs)) {
        if let Some(failure) = harness.check(program, &module, &mut tally) {
            let (small, failure) = harness.shrink(program.clone(), failure);
            panic!("seed {}: {failure}\n{}", program.seed, small.source());
        }
    }
    assert!(tally.unusable * 10 <= tally.programs, "{tally}");
    assert!(
        tally.by_interpreter > 10 * tally.programs && tally.by_driver > tally.programs,
        "{tally}"
    );
}

#[test]
fn first_programs_keep_their_behaviour() {
    check((0..20).map(Program::new));
}

#[test]
fn further_programs_keep_their_behaviour() {
    check((20..40).map(Program::new));
}

#[test]
fn programs_with_resources_keep_their_behaviour() {
    check((0..12).map(Program::with_resources));
}

#[test]
fn a_program_reduced_to_the_end_still_compiles() {
    if !tools::require(TOOLS) {
        return;
    }
    let mut program = Program::new(7);
    let whole = program.source();
    assert_eq!(whole, Program::new(7).source());
    while let Some(&part) = program.template.parts().first() {
        program.template.reduce(part);
    }
    assert!(
        program.source().len() * 3 < whole.len() * 2,
        "{}",
        program.source()
    );
    compile(&[program]).remove(0).unwrap();
}
