//! Values that may be undefined, but that the new module relies on only where the old one does.

use crate::support::{COMPUTE, check};

/// Checks lines in which `v`, `w` and the conditions `p`, `q` and `r` may be undefined.
fn check_doubtful(lines: &[&str]) {
    const SETUP: &str = "uint u, v = s[I], w = s[m]; bool p = v > 3, q = w > 3, r = s[n] > 3;";
    let lines: Vec<String> = (lines.iter())
        .map(|line| line.replacen(" | ", &format!(" | {SETUP} "), 1))
        .collect();
    let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
    check("comp", &format!("{COMPUTE}\nshared uint s[64];"), &lines);
}

#[test]
fn what_the_old_module_branches_on_or_indexes_with_is_defined_there() {
    check_doubtful(&[
        "proved | if (v + w > 3) u = 1; a[0] = <<0 ~ v - v>>;",
        "proved | a[0] = <<0 ~ (v + 1) * 0>>; b[v / 3] = 1;",
        "proved | a[0] = m / v; a[1] = <<0 ~ v ^ v>>;",
        "proved | if (n > 0) b[v] = 1; else b[v + 1] = 1; a[0] = <<0 ~ v - v>>;",
        "proved | if (n > 0) { b[v] = 1; a[0] = <<0 ~ v - v>>; }",
        "unproved | if (n > 0) b[v] = 1; a[0] = <<0 ~ v - v>>;",
        "unproved | b[v] = 1; a[0] = <<0 ~ (v + w) * 0>>;",
        "unproved | b[v] = 1; a[0] = <<0 ~ bitfieldExtract(m, int(v), 8) * 0>>;",
        "unproved | b[n > 0 ? v : m] = 1; a[0] = <<0 ~ v - v>>;",
        "unproved | b[uvec2(v, m)[n]] = 1; a[0] = <<0 ~ v - v>>;",
        "unproved | if (n > 0 && v > 3) u = 1; a[0] = <<0 ~ v - v>>;",
        "unproved | b[0] = v; a[0] = <<0 ~ v - v>>;",
    ]);
}

#[test]
fn a_use_after_a_loop_speaks_only_of_its_last_trip() {
    let body = "uint i = 0; do { v = s[i]; a[i] = <<0 ~ v - v>>;";
    check_doubtful(&[
        &format!("proved | {body} b[v] = 1; }} while (++i < n);"),
        &format!("unproved | {body} }} while (++i < n); b[v] = 1;"),
        &format!("unproved | {body} }} while (++i < n); if (v > 3) u = 1;"),
    ]);
}

#[test]
fn a_condition_may_be_used_twice_if_it_pulls_one_way() {
    check_doubtful(&[
        "proved | a[0] = uint(<<p && (q || r) ~ any(bvec2(p && q, p && r))>>);",
        "proved | bool t = !p; a[0] = uint(<<t || (q && r) ~ all(bvec2(t || q, t || r))>>);",
        "unproved | bool t = !p; a[0] = uint(<<false ~ all(bvec2(p && q, t && q))>>);",
        "unproved | bool t = !p, o = !q; a[0] = uint(<<false ~ all(bvec2(p && q, t && o))>>);",
        "unproved | a[0] = uint(<<false ~ (p && q) != (q && p)>>);",
        "proved | a[0] = uint(<<p || q ~ mix(q, p, p)>>);",
        "unproved | a[0] = uint(<<true ~ mix(!p, p, p)>>);",
        "unproved | a[0] = uint(<<true ~ mix(any(bvec2(!p, q)), p, p)>>);",
    ]);
}

#[test]
fn a_product_with_zero_may_stay_while_another_goes() {
    check_doubtful(&[
        "proved | uvec2 z = uvec2(v, w), k = uvec2(0, 1), o = uvec2(0); k *= z; <<o *= z; ~ >> a[0] = k.x + o.x + n;",
        "unproved | uvec2 z = uvec2(v, w), k = uvec2(0, 1), o = uvec2(0); k *= z; << ~ o *= z;>> a[0] = k.x; a[1] = o.y;",
    ]);
}

#[test]
fn a_branch_may_be_on_a_value_that_is_chosen_another_way() {
    let choices =
        "<<if (n > 0) u = m > 0 ? v : w; else u = w; ~ u = all(bvec2(n > 0, m > 0)) ? v : w;>>";
    let others = "<<u = n > 0 ? v : m; if (n > 0) ~ u = v;>>";
    check_doubtful(&[
        &format!("proved | {choices} if (u > 3) a[0] = 1;"),
        "proved | u = n > 0 ? v : <<w ~ m>>; if (n > 0) if (u > 3) a[0] = 1;",
        &format!("unproved | uint t; {others} if (u > 3) t = 1; a[0] = 1;"),
    ]);
}

#[test]
fn a_long_short_circuit_condition_may_become_logical_instructions() {
    let condition = |arm: usize, wrap: &str| {
        let tests = (0..5).map(|at| {
            let [x, y, z] = [arm % 4, (arm + at) % 5, (arm * at + at) % 4];
            format!("all(equal(c, uvec3({x}, {y}, {z})))")
        });
        (tests.reduce(|all, test| wrap.replace('A', &all).replace('B', &test))).unwrap()
    };
    let chain = |wrap: &str| -> String {
        let arms = (0..14).map(|arm| format!("if ({}) a[0] = {arm}; else ", condition(arm, wrap)));
        arms.collect()
    };
    let [old, new] = ["A || B", "any(bvec2(A, B))"].map(chain);
    check_doubtful(&[&format!(
        "proved | uvec3 c = uvec3(v, w, s[n]); <<{old} ~ {new}>> a[1] = 1;"
    )]);
}

#[test]
fn conditions_that_only_turn_out_to_be_equal_do_not_cancel() {
    let cases = [
        "u = n > 0 ? v : w; uint t = n > 0 ? v : m; a[1] = uint(u > 3); if (n > 0) a[0] = <<0 ~ uint((u > 3) != (t > 3))>>;",
        "u = n > 0 ? v : w; uint t = n > 0 ? v : m, o = n > 0 ? v : n; a[1] = uint(u > 3); if (n > 0) a[0] = <<0 ~ uint((o > 3) != (t > 3))>>;",
        "mediump uint t = v; u = t; a[1] = uint(u > 5); a[0] = <<0 ~ uint((u > 5) != (v > 5))>>;",
    ];
    for case in cases {
        check_doubtful(&[
            &format!("unproved: less defined | {case}"),
            &format!("proved | v = I; w = n; {case}"),
        ]);
    }
}
