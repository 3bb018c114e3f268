//! Identities that reach through `RelaxedPrecision`, and values that have it already.

use crate::support::{COMPUTE, PROVED, check, pairs, prove};

fn check_relaxed(lines: &[&str]) {
    let head = format!("{COMPUTE}\nmediump float g; highp float h;");
    check("comp", &head, lines);
}

#[test]
fn a_relaxed_constant_may_be_folded_and_never_unfolded() {
    check_relaxed(&[
        "proved | g = 0.3; f[0] = <<-(g * 4.0 * 2.0) ~ -2.4>>;",
        "proved | g = 0.3; h = g; f[0] = <<h * 4.0 ~ 1.2>>;",
        "proved | g = 0.3; h = g; f[0] = <<h < 0.5 ? x : y ~ x>>;",
        "proved | g = 0.3; h = g; f[0] = h * x; f[1] = <<g * 4.0 ~ 1.2>>;",
        "proved | g = 0.3; h = g; f[0] = h * 4.0; f[1] = <<x + y ~ y + x>>;",
        "refuted: spread | g = 0.3; f[0] = <<1.2 ~ g * 4.0>>;",
        "refuted: spread | g = 0.3; h = <<0.3 ~ g>>; f[0] = h * x;",
        "refuted: spread | g = 0.3; h = <<0.3 ~ g>>; f[0] = max(x, h);",
        "unproved | g = 0.3; h = g; f[0] = <<1.2 ~ h * 4.0>>;",
        "unproved | g = 0.3; h = g; f[0] = <<x ~ h < 0.30001 ? x : y>>;",
        "unproved | g = 0.3; h = g; f[0] = h * 4.0; f[1] = <<1.2 ~ h * 4.0>>;",
        // The difference is 1 only if the operands are not rounded.
        "unproved | mediump float v = x; g = 4097.0; f[0] = v * <<1.0 ~ (g - 4096.0)>>;",
    ]);
}

#[test]
fn a_relaxed_constant_may_be_chosen_before_it_is_used() {
    check_relaxed(&[
        "proved | mediump float v = x, w = y; g = 0.3; g = n > 0 ? g : w; <<if (n > 0) f[0] = v * g; ~ mediump float p = v * g; if (n > 0) f[0] = p;>>",
        "proved | mediump float v = x, w = y, k = 0.3; <<if (n > 0) g = v * k; else g = v * w; ~ g = v * (n > 0 ? k : w);>> f[0] = g;",
    ]);
}

#[test]
fn a_sign_moves_through_a_relaxed_value() {
    check_relaxed(&[
        "proved | g = x; f[0] = <<-(-g) ~ g>>;",
        "proved | g = x; f[0] = <<(-g) * 3.0 ~ g * -3.0>>;",
        "proved | g = x; f[0] = <<abs(abs(g)) + floor(floor(g)) ~ abs(g) + floor(g)>>;",
        "unproved | g = x; f[0] = <<-(-g) ~ -g>>;",
        // A relaxed negation does not relax what computed its operand.
        "refuted: spread | mediump float v = x, w = y; highp float p = v, q = w; g = <<p * q ~ v * w>>; f[0] = -g;",
    ]);
}

#[test]
fn what_is_held_already_may_be_held_again() {
    let array = "float t[4] = float[4](1, 2, 3, 4); g = x; t[n] = g;";
    let sum = "h = 0.0; for (uint i = 0; i < n; i++)";
    let again = "<<f[0] = h; ~ g = h; f[0] = g;>>";
    check_relaxed(&[
        &format!("proved | {array} h = t[m]; {again}"),
        &format!("refuted: spread | {array} t[I] = y; h = t[m]; {again}"),
        &format!("refuted: spread | {array} t[I] = 0.3; h = t[m]; {again}"),
        &format!("proved | {sum} {{ g = h + x; h = g; }} {again}"),
        &format!("refuted: spread | {sum} {{ g = h; h = g + x; }} {again}"),
    ]);
}

#[test]
fn relaxed_variables_become_phis() {
    if !shaderpipe_testkit::tools::require(&["glslc"]) {
        return;
    }
    let lines = [
        "g = x; for (uint i = 0; i < n; i++) if (f[i] > 0.0) for (uint j = 0; j < m; j++) g += f[j]; f[0] = g;",
        "mediump vec3 v = vec3(0); for (uint i = 0; i < n; i++) v.yz += f[i]; v *= 3.0; f[0] = v.x; f[1] = v.y + v.z;",
    ];
    let head = format!("{COMPUTE}\nmediump float g;");
    for ([old, _], line) in pairs("comp", &head, &lines).iter().zip(lines) {
        let new =
            shaderpipe_spirv::optimize(old, &["-O", "--preserve-bindings", "--preserve-interface"])
                .unwrap();
        assert_eq!(prove(old, &new), PROVED, "{line}");
    }
}
