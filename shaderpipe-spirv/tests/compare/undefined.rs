//! What the old module leaves undefined is no difference. What only the new one does, is.

use shaderpipe_spirv::Verdict::{Different, Inconclusive, Same};

use crate::support::{assert_verdict, compare, kernels, seeds_lost, versions};

#[test]
fn a_new_module_may_define_more_but_not_less() {
    let pairs = [
        [
            "uint n; if (given.n > 2) n = 5; result.n = n;",
            "result.n = 5;",
        ],
        [
            "result.n = 100 / given.n;",
            "result.n = 100 / max(given.n, 1);",
        ],
        [
            "result.n = 1u << given.n;",
            "result.n = 1u << (given.n & 31);",
        ],
        [
            "result.x = sqrt(given.x);",
            "result.x = sqrt(abs(given.x));",
        ],
        [
            "uint a[2] = {4, 9}; result.n = a[given.n];",
            "uint a[2] = {4, 9}; result.n = a[given.n & 1];",
        ],
    ];
    let Some(modules) = kernels::<10>(pairs.as_flattened().try_into().unwrap()) else {
        return;
    };
    for ([loose, strict], bodies) in modules.as_chunks().0.iter().zip(pairs) {
        assert_verdict(&compare(loose, strict), Same);
        assert_eq!(
            compare(strict, loose).counterexample.expect(bodies[0]).new,
            "undefined"
        );
    }
}

#[test]
fn an_undefined_component_does_not_hide_the_others() {
    let template =
        "layout(location = 0) out vec2 color; void main() { vec2 v; BODY color = v * 2; }";
    let Some([old, filled, wrong]) = versions(
        "x.frag",
        template,
        ["v.x = 1;", "v = vec2(1, 7);", "v.x = 2;"],
    ) else {
        return;
    };
    let found = compare(&old, &filled);
    assert_verdict(&found, Inconclusive);
    assert!(found.untested[0].starts_with("color.y (location 0) was never compared"));
    assert_verdict(&compare(&old, &wrong), Different);
}

#[test]
fn a_seed_on_which_the_old_module_misbehaves_is_left_out() {
    let Some([wild, tame]) = kernels([
        "uint a[4] = {0, 0, 0, 0}; a[given.n] = 1; result.n = a[1];",
        "uint a[4] = {0, 0, 0, 0}; a[given.n & 3] = 1; result.n = a[1];",
    ]) else {
        return;
    };
    let found = compare(&wild, &tame);
    assert_verdict(&found, Same);
    assert!(seeds_lost(&found, "out of bounds") > 0, "{found:?}");
    assert!(
        compare(&tame, &wild)
            .counterexample
            .unwrap()
            .new
            .contains("out of bounds")
    );
}

#[test]
fn results_that_are_never_defined_are_no_evidence() {
    let Some([old, new]) = kernels(["uint n; result.n = n + 1;", "result.n = 5;"]) else {
        return;
    };
    let found = compare(&old, &new);
    assert_verdict(&found, Inconclusive);
    assert_eq!(seeds_lost(&found, "no defined output"), 32);
}

#[test]
fn invocations_that_race_leave_an_undefined_value() {
    let template =
        "layout(local_size_x = 4) in; layout(binding = 0) buffer Result { uint raced, agreed; };
                    void main() { BODY }";
    let bodies = [
        "raced = gl_LocalInvocationIndex; agreed = 1;",
        "raced = 2; agreed = 1;",
        "raced = 2; agreed = 3;",
    ];
    let Some([old, settled, wrong]) = versions("x.comp", template, bodies) else {
        return;
    };
    assert_verdict(&compare(&old, &settled), Inconclusive);
    assert_verdict(&compare(&old, &wrong), Different);
}

#[test]
fn what_stands_in_for_an_undefined_local_keeps_its_precision() {
    let template = "
        layout(binding = 0) buffer Data { float t, full, narrow; int count; };
        layout(binding = 1, r32f) uniform image2D image;
        shared float passed;
        void main() { float y = t * t, u; full = y * y; BODY }";
    let branch = "if (count > 0) x = y;";
    let selection = "x = mix(u, y, count > 0);";
    for (choice, rest) in [
        (selection, "narrow = x;"),
        (selection, "narrow = x * x;"),
        (branch, "imageStore(image, ivec2(0), vec4(x));"),
        (branch, "passed = x; barrier(); narrow = passed;"),
    ] {
        let bodies = [
            format!("mediump float x; {choice} {rest}"),
            format!("float x; {choice} {rest}"),
            format!("mediump float x = y; {rest}"),
        ];
        let Some([relaxed, full, new]) =
            versions("x.comp", template, bodies.each_ref().map(String::as_str))
        else {
            return;
        };
        assert_eq!(compare(&relaxed, &new).counterexample, None, "{rest}");
        let found = compare(&full, &new).counterexample.expect(rest);
        assert_eq!(found.new, "RelaxedPrecision");
    }
}

#[test]
fn a_relaxed_choice_between_defined_values_excuses_neither() {
    let template = "
        layout(binding = 0) buffer Data { float t, u, full, narrow; uint count; };
        void main() {
            BODY float y = t * u;
            full = y;
            mediump float x = mix(t, t * u, count * count != 2u);
            narrow = x;
        }";
    let Some([old, new]) = versions("x.comp", template, ["highp", "mediump"]) else {
        return;
    };
    let found = compare(&old, &new).counterexample.unwrap();
    assert_eq!(found.new, "RelaxedPrecision");
}
