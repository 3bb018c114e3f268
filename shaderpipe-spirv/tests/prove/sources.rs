//! The values that are undefined although no `OpUndef` or unwritten local goes into them.

use crate::support::{COMPUTE, FRAGMENT, check};

/// Lines in which the new module alone relies on the value of `v`, which `setup` declares. Each must end as `expected`.
fn reliances(expected: &str, setup: &str) -> Vec<String> {
    [
        "uint w; << ~ if (v > 3) w = 1;>> a[0] = 1;",
        "uint w = 0; <<w = uint(v > 3); ~ if (v > 3) w = 1;>> a[0] = w;",
        "uint w; << ~ switch (v) { case 1: w = 1; }>> a[0] = 1;",
        "uint w; <<if (m > 0) ~ >> if (v > 3) w = 1; a[0] = 1;",
        "a[0] = <<0 ~ v - v>>;",
        "a[0] = <<m ~ m + v - v>>;",
        "a[0] = <<1 ~ uint(v == v)>>;",
        "a[<<0 ~ v & 0>>] = 1;",
        "a[0] = m / (<<n ~ n + v * 0>>);",
        "a[0] = v ^ v; a[1] = <<0 ~ v ^ v>>;",
        "bool p = v > 3; a[0] = <<0 ~ uint(p != p)>>;",
        "bool p = v > 3, q = m > 3; a[0] = uint(<<q ~ (p && q) || (!p && q)>>);",
        "bool p = v > 3; a[0] = <<0 ~ uint(mix(false, !p, p))>>;",
        "bool p = v > 3; bvec2 no = bvec2(false), q = bvec2(!p); a[0] = <<0 ~ uint((p ? q : no).x)>>;",
        "a[0] = <<0 ~ uint(all(bvec2(v == 1, v == 2)))>>;",
        "uint w; if (m > 0) switch (v) { case 1: w = 1; } a[0] = <<0 ~ uint(all(bvec2(v == 1, v == 2)))>>;",
        "uint w = m; for (uint i = 0; i < n; i++) { a[i] = <<0 ~ w - w>>; w = v; }",
    ]
    .map(|rest| format!("{expected} | {setup} {rest}"))
    .into()
}

/// Lines in which the new module relies on `v` no more than the old one.
fn controls(setup: &str) -> Vec<String> {
    [
        "if (v > 3) a[0] = <<n + m ~ m + n>>;",
        "uint w = 0; <<if (v > 3) w = 1; ~ w = uint(v > 3);>> a[0] = w;",
        "<<if (v > 3) if (m > 0) ~ if (m > 0) if (v > 3)>> a[0] = 1;",
        "uint i = 0; bool is_found = false; for (; i < n; i++) if (v > i) { is_found = true; break; } <<a[0] = uint(is_found); ~ uint w = 0; if (is_found) w = 1; a[0] = w;>>",
        "a[0] = <<v - v ~ 0>>;",
        "a[0] = v - v; a[1] = <<n + m ~ m + n>>;",
        "switch (v) { <<case 1: a[0] = 1; break; ~ >> case 2: a[1] = 2; break; << ~ case 1: a[0] = 1;>> }",
    ]
    .map(|rest| format!("proved | {setup} {rest}"))
    .into()
}

fn check_all(lines: Vec<String>) {
    let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
    check("comp", COMPUTE, &lines);
}

fn assert_undefined(setup: &str) {
    check_all([reliances("unproved", setup), controls(setup)].concat());
}

fn assert_defined(setup: &str) {
    check_all(reliances("proved", setup));
}

#[test]
fn a_shift_may_be_too_long() {
    assert_undefined("uint v = m >> n;");
    assert_defined("uint v = m >> (n & 31);");
}

#[test]
fn workgroup_memory_may_be_unwritten() {
    assert_undefined("shared uint s[64]; @ uint v = s[I];");
    assert_defined("shared uint s[64]; @ s[I] = n; uint v = s[I];");
}

#[test]
fn a_buffer_may_give_an_undefined_value_back() {
    assert_undefined("uint u; b[m] = u; uint v = b[n];");
    assert_defined("b[m] = I; uint v = b[n];");
}

#[test]
fn each_kind_of_undefined_result_is_known() {
    let line = |expected: &str, setup: &str| reliances(expected, setup).swap_remove(0);
    let undefined = [
        "uint v = bitfieldExtract(m, int(n), 8);",
        "uint v = int(n) % int(m);",
        "layout(constant_id = 0) const uint S = 1; const uint Q = 8 / S; @ uint v = Q;",
        "uint v = uint(x);",
        "uint v = floatBitsToUint(sqrt(x));",
        "uint v = floatBitsToUint(normalize(vec2(x, y)).x);",
        "uint v = clamp(I, n, m);",
        "uint v = subgroupAdd(m >> n);",
        "if (I == 0) b[0] = m >> n; barrier(); uint v = b[0];",
        "for (uint i = 0; i < n; i++) b[i] = m >> i; uint v = b[0];",
        "uint v = atomicAdd(b[0], 1);",
    ];
    let defined = [
        "uint v = m >> 31;",
        "uint v = m / 3;",
        "uint v = min(I, n);",
        "uint v = floatBitsToUint(length(vec2(x, y)));",
        "uint v = floatBitsToUint(floor(x * y));",
        "for (uint i = 0; i < n; i++) b[i] = i; uint v = b[0];",
    ];
    let lines = (undefined
        .iter()
        .map(|it| line("unproved: less defined", it)))
    .chain(defined.iter().map(|it| line("proved", it)));
    check_all(lines.collect());
}

#[test]
fn zero_shifted_too_far_is_not_zero() {
    check(
        "comp",
        &format!(
            "{COMPUTE}\n#define SHIFTED(count) (zero << (count))\n#define ONE(count) (1u << (count))"
        ),
        &[
            "unproved: less defined | uint zero = 0; a[0] = <<0 ~ SHIFTED(n)>>;",
            "unproved: less defined | uint zero = 0; a[0] = SHIFTED(n); a[1] = <<0 ~ SHIFTED(n)>>;",
            "unproved | uint zero = 0; a[0] = <<0 ~ SHIFTED(32)>>;",
            "proved | uint zero = 0; a[0] = <<0 ~ SHIFTED(n & 31)>>;",
            "proved | uint zero = 0; a[0] = <<SHIFTED(n) ~ 0>>;",
            "proved | uint zero = 0; a[0] = SHIFTED(n); a[1] = <<n + m ~ m + n>>;",
            "unproved: less defined | layout(constant_id = 0) const uint S = 1; @ a[0] = S; a[1] = <<0 ~ ONE(S) - ONE(S)>>;",
        ],
    );
}

#[test]
fn an_unwritten_output_is_undefined_when_it_is_read() {
    check(
        "vert",
        "layout(push_constant) uniform P { float x; int n; };",
        &[
            // A point whose size is not written may have the size 1.
            "unproved | gl_Position = vec4(x); << ~ gl_PointSize = gl_PointSize;>>",
            "unproved | if (n > 0) gl_PointSize = x; << ~ gl_PointSize = gl_PointSize;>>",
            "unproved | for (int i = 0; i < n; i++) gl_PointSize = x; << ~ gl_PointSize = gl_PointSize;>>",
            "unproved | float w; gl_Position = vec4(x); << ~ if (gl_PointSize > 0) w = 1;>>",
            "proved | gl_Position = vec4(x); <<gl_PointSize = gl_PointSize; ~ >>",
            "proved | gl_PointSize = x; << ~ gl_PointSize = gl_PointSize;>>",
        ],
    );
    check(
        "frag",
        FRAGMENT,
        &[
            "unproved | color.x = t; << ~ color = color;>>",
            "proved | color.x = t; color.y = <<color.x ~ t>>;",
            "proved | color.x = 0; for (int i = 0; i < which; i++) color.x += <<t * uv.x ~ uv.x * t>>;",
        ],
    );
}
