//! A difference names its output and its inputs as the shader's author would.

use shaderpipe_spirv::Counterexample;

use crate::support::{compare, compare_with, kernels, versions};

fn input(example: &Counterexample, name: &str) -> f64 {
    let found = example.inputs.iter().find(|input| input.0 == name);
    found
        .unwrap_or_else(|| panic!("no {name} in {example}"))
        .1
        .parse()
        .unwrap()
}

#[test]
fn the_inputs_listed_give_the_values_shown() {
    let Some([old, new]) = kernels([
        "result.list[2] = given.n + given.i;",
        "result.list[2] = given.n * given.i;",
    ]) else {
        return;
    };
    let example = compare(&old, &new).counterexample.unwrap();
    assert_eq!(
        example.output,
        "result.list[2] (set 0, binding 0, offset 16)"
    );
    let n = input(&example, "given.n (set 1, binding 2, offset 0)");
    let i = input(&example, "given.i (set 1, binding 2, offset 4)");
    assert_eq!(
        (example.old, example.new, example.inputs.len()),
        ((n + i).to_string(), (n * i).to_string(), 2)
    );
}

#[test]
fn inputs_that_only_the_new_module_reads_are_listed_too() {
    let Some([old, new]) = kernels(["result.x = given.x;", "result.x = given.y;"]) else {
        return;
    };
    let example = compare(&old, &new).counterexample.unwrap();
    assert_eq!(
        input(&example, "given.x (set 1, binding 2, offset 8)"),
        example.old.parse::<f64>().unwrap()
    );
    assert_eq!(
        input(&example, "given.y (set 1, binding 2, offset 12)"),
        example.new.parse::<f64>().unwrap()
    );
}

#[test]
fn stage_inputs_textures_and_spec_constants_have_names() {
    let template = "
        layout(constant_id = 4) const float GAIN = 2;
        layout(binding = 1) uniform sampler2D albedo;
        layout(location = 3) in vec2 uv;
        layout(location = 1) out vec2 color;
        void main() { color = vec2(0, textureLod(albedo, uv, 0).g * GAIN BODY); }";
    let Some([old, new]) = versions("x.frag", template, ["", "+ 1"]) else {
        return;
    };
    let example = compare(&old, &new).counterexample.unwrap();
    assert_eq!(example.output, "color.y (location 1)");
    let product = input(&example, "GAIN (spec constant 4)")
        * input(&example, "channel 1 of albedo (set 0, binding 1)");
    assert!(
        (product - example.old.parse::<f64>().unwrap()).abs() < 1e-6,
        "{example}"
    );
    assert!(
        example.to_string().contains("\n  uv.x (location 3) = "),
        "{example}"
    );
}

#[test]
fn a_replay_runs_its_seed_and_no_other() {
    let Some([old, new]) = kernels(["result.n = given.n;", "result.n = max(given.n, 1);"]) else {
        return;
    };
    let example = compare(&old, &new).counterexample.unwrap();
    let replay = |seed| compare_with(&old, &new, |options| options.replay = Some(seed));
    assert_eq!(replay(example.seed).seeds_compared, 1);
    // The first seed has no zeros.
    assert_eq!(
        (
            replay(example.seed).counterexample,
            replay(0).counterexample
        ),
        (Some(example), None)
    );
}

#[test]
fn a_long_list_of_inputs_is_cut_short() {
    let sum = |start: u32| {
        format!(
            "uint sum = {start}; for (int at = 0; at < 500; at++) sum += result.list[at]; result.n = sum;"
        )
    };
    let Some([old, new]) = kernels([&sum(0), &sum(1)]) else {
        return;
    };
    let inputs = compare(&old, &new).counterexample.unwrap().inputs;
    assert_eq!((inputs.len(), inputs[64].0.as_str()), (65, "..."));
}
