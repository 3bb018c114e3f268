//! What inputs look like, and when two results are equal.

use shaderpipe_spirv::Verdict::{Different, Same};

use crate::support::{assert_verdict, compare, compare_with, kernels};

#[test]
fn the_tolerance_is_absolute_up_to_one_and_relative_above() {
    let values = ["0.001", "0.0011", "0.0013", "1000", "1000.1", "1000.3"]
        .map(|value| format!("result.x = {value};"));
    let Some(modules) = kernels(values.each_ref().map(String::as_str)) else {
        return;
    };
    for [exact, near, far] in modules.as_chunks().0 {
        assert_verdict(&compare(exact, near), Same);
        assert_verdict(&compare(exact, far), Different);
        assert_verdict(
            &compare_with(exact, far, |options| options.tolerance = 4e-4),
            Same,
        );
        assert_verdict(
            &compare_with(exact, near, |options| options.tolerance = 0.0),
            Different,
        );
    }
}

#[test]
fn no_tolerance_applies_to_integers() {
    let Some([old, new]) = kernels(["result.n = 4000000000u;", "result.n = 4000000001u;"]) else {
        return;
    };
    assert_verdict(
        &compare_with(&old, &new, |options| options.tolerance = 10.0),
        Different,
    );
}

#[test]
fn a_nan_equals_any_nan_and_nothing_else() {
    let bits = [
        "0x7FC00000u",
        "0xFFC00001u",
        "0x7F800000u",
        "0xFF800000u",
        "0x7F7FFFFFu",
    ];
    let bodies = bits.map(|bits| format!("uint bits = {bits}; result.x = uintBitsToFloat(bits);"));
    let Some([nan, other_nan, infinity, negative, largest]) =
        kernels(bodies.each_ref().map(String::as_str))
    else {
        return;
    };
    assert_verdict(&compare(&nan, &other_nan), Same);
    assert_verdict(&compare(&infinity, &infinity), Same);
    for other in [&nan, &negative, &largest] {
        assert_verdict(&compare(&infinity, other), Different);
    }
}

#[test]
fn fast_math_allows_what_holds_for_finite_floats() {
    let Some([old, finite, wrong]) =
        kernels(["result.x = given.x * 0;", "result.x = 0;", "result.x = 1;"])
    else {
        return;
    };
    assert_verdict(
        &compare_with(&old, &finite, |options| options.seeds = 256),
        Different,
    );
    assert_verdict(
        &compare_with(&old, &finite, |options| {
            (options.seeds, options.fast_math) = (256, true)
        }),
        Same,
    );
    assert_verdict(
        &compare_with(&old, &wrong, |options| options.fast_math = true),
        Different,
    );
}

#[test]
fn seeds_mix_plain_and_rare_values() {
    // Each is written so that it holds no constant to take as a hint.
    let conditions = [
        "given.n + given.n == given.n",
        "given.i != abs(given.i)",
        "given.n >> 31 != given.n >> 31 >> 1",
        "given.x + given.x == given.x",
        "fract(given.x) == fract(-given.x) && given.x != floor(given.x)",
        "given.x != abs(given.x)",
        "abs(given.x) > sqrt(abs(given.x)) * 2",
        "isnan(given.x)",
        "isinf(given.x)",
    ];
    let bodies = conditions.map(|condition| format!("result.n = uint({condition});"));
    let (Some(modules), Some([never])) = (
        kernels(bodies.each_ref().map(String::as_str)),
        kernels(["result.n = 0;"]),
    ) else {
        return;
    };
    for (module, condition) in modules.iter().zip(conditions) {
        assert_eq!(
            compare_with(&never, module, |options| options.seeds = 128).verdict,
            Different,
            "{condition}"
        );
    }
}

#[test]
fn the_modules_constants_lead_to_rare_blocks() {
    let body = |value: u32| {
        format!(
            "result.n = 0;
             if (given.n == 81231u) {{ switch (given.i) {{ case -4410: if (given.x == 77.5) result.n = {value}; }} }}"
        )
    };
    let Some([old, new]) = kernels([&body(1), &body(2)]) else {
        return;
    };
    let alone = compare(&old, &old);
    assert_eq!(alone.blocks_run, alone.blocks_total);
    assert_verdict(&compare(&old, &new), Different);
}

#[test]
fn a_constant_in_only_the_new_module_is_a_hint_too() {
    let Some([old, new]) = kernels([
        "result.n = given.n;",
        "result.n = given.n == 81231u ? 0 : given.n;",
    ]) else {
        return;
    };
    assert_verdict(&compare(&old, &new), Different);
}
