//! Past its limits the optimizer does less. It does not explode, and it does not fail.

use shaderpipe_spirv::optimize;
use shaderpipe_testkit::tools::require;

use crate::{compile, count, judge};

const START: &str = "#version 460\n#extension GL_EXT_control_flow_attributes : require
    layout(binding = 0) buffer Data { uint u[]; };\n";

#[test]
fn inlining_stops_where_each_level_doubles_the_code() {
    if !require(&["glslangValidator"]) {
        return;
    }
    let level = |n: u32| {
        format!(
            "void f{}(uint x) {{ f{n}(x + u[0]); f{n}(x ^ u[1]); }}\n",
            n + 1
        )
    };
    let levels: String = (0..40).map(level).collect();
    let source = format!(
        "{START} void f0(uint x) {{ u[x & 7] += x; }}\n{levels} void main() {{ f40(u[2]); }}"
    );
    let output = optimize(&compile("deep.comp", &source, &[]), &["-O"]).unwrap();
    assert!(count("OpFunctionCall", &output) > 0);
    assert!(output.len() < 1_000_000, "{} words", output.len());
}

#[test]
fn calls_that_double_at_each_level_all_go_if_half_of_them_are_dead() {
    if !require(&["glslangValidator"]) {
        return;
    }
    let level = |n: u32| {
        format!(
            "uint f{}(uint x) {{ f{n}(x + 1); return f{n}(x) * x; }}\n",
            n + 1
        )
    };
    let levels: String = (0..40).map(level).collect();
    let source = format!(
        "{START} uint f0(uint x) {{ return x; }}\n{levels} void main() {{ u[0] = f40(u[1]); }}"
    );
    let output = optimize(&compile("dead.comp", &source, &[]), &["-O"]).unwrap();
    assert_eq!(
        (count("OpFunctionCall", &output), count("OpIMul", &output)),
        (0, 40)
    );
}

#[test]
fn a_large_dead_loop_takes_no_budget_from_a_live_one() {
    if !require(&["glslangValidator"]) {
        return;
    }
    let source = format!(
        "{START} void main() {{
            [[unroll]] for (uint i = 0; i < 800; i++) u[i & 3] += i;
            uint never = 0;
            if (never == 1) [[unroll]] for (uint i = 0; i < 1000; i++) u[i & 3] += u[i & 7] * u[i & 15] + i;
        }}"
    );
    let output = optimize(&compile("dead.comp", &source, &[]), &["-O"]).unwrap();
    assert_eq!(count("OpLoopMerge", &output), 0);
}

#[test]
fn a_marked_loop_of_too_many_trips_stays_a_loop() {
    if !require(&["glslangValidator", "spirv-val"]) {
        return;
    }
    for (trips, loops) in [(1024, 0), (1025, 1)] {
        let source = format!(
            "{START} void main() {{ [[unroll]] for (uint i = 0; i < {trips}; i++) u[i & 3] += i; }}"
        );
        let input = compile("long.comp", &source, &[]);
        let output = optimize(&input, &["-O"]).unwrap();
        assert_eq!(count("OpLoopMerge", &output), loops);
        judge(&input, &output).unwrap();
    }
}

#[test]
fn nested_marked_loops_are_unrolled_only_as_far_as_the_growth_limit() {
    if !require(&["glslangValidator"]) {
        return;
    }
    let loops: String = (0..4)
        .map(|n| format!("[[unroll]] for (uint i{n} = 0; i{n} < 100; i{n}++)\n"))
        .collect();
    let source = format!("{START} void main() {{ {loops} u[i0 + i1] += u[i2 * i3]; }}");
    let output = optimize(&compile("nest.comp", &source, &[]), &["-O"]).unwrap();
    assert!((1..4).contains(&count("OpLoopMerge", &output)));
    assert!(output.len() < 1_000_000, "{} words", output.len());
}

#[test]
fn copies_of_debug_information_count_against_the_growth_limits() {
    if !require(&["glslangValidator"]) {
        return;
    }
    let level = |n: u32| format!("void f{}(uint x) {{ f{n}(x); f{n}(x); }}\n", n + 1);
    let levels: String = (0..18).map(level).collect();
    let calls = format!("void f0(uint x) {{}}\n{levels} void main() {{ f18(u[0]); }}");
    let loops: String = (0..3)
        .map(|n| format!("[[unroll]] for (uint i{n} = 0; i{n} < 80; i{n}++)\n"))
        .collect();
    let loops = format!("void main() {{ uint x = u[0]; {loops} x += 1; u[0] = x; }}");
    let wrapper = |n: u32| format!("void w{}(uint x) {{ w{n}(x); }}\n", n + 1);
    let wrappers: String = (0..40).map(wrapper).collect();
    let wrapped = format!(
        "void w0(uint x) {{ u[x]++; }}\n{wrappers} void f0(uint x) {{ w40(x); }}\n{levels} void main() {{ f18(u[0]); }}"
    );
    for source in [calls, loops, wrapped] {
        let input = compile("debug.comp", &format!("{START} {source}"), &["-gV"]);
        let output = optimize(&input, &["-O"]).unwrap();
        assert!(output.len() < 1_000_000, "{} words", output.len());
    }
}

#[test]
fn splitting_stops_where_it_would_multiply_copies_or_phis() {
    if !require(&["glslangValidator"]) {
        return;
    }
    let copies = "uint s[30][30][30], t[30][30][30];
        [[unroll]] for (uint k = 0; k < 30; k++) { s[k][k][0] = u[k]; t = s; t[k][0][k] = k; u[k] = t[k][k][u[0]]; }";
    let phis = "uint a[400];
        [[unroll]] for (uint k = 0; k < 400; k++) { if (u[k] > 0) break; a[k] = u[k + 1]; }
        [[unroll]] for (uint k = 0; k < 400; k++) u[k] = a[k];";
    // Split to the end, each would have one level of arrays fewer.
    for (body, levels) in [(copies, 2), (phis, 1)] {
        let source = format!("{START} void main() {{ {body} }}");
        let output = optimize(&compile("split.comp", &source, &[]), &["-O"]).unwrap();
        assert_eq!(count("OpTypeArray", &output), levels);
        assert!(output.len() < 200_000, "{} words", output.len());
    }
}
