//! Traces, debug printf and coverage.

use shaderpipe_spirv::run::Message;

use crate::{fails, shader};

const SOURCE: &str = "#extension GL_EXT_debug_printf : require
layout(local_size_x = 2) in; layout(binding = 0) buffer B { float d[]; };
float half_of(float x) { return x / 2; }
void main() {
    uint i = gl_GlobalInvocationID.x;
    vec2 pair = vec2(i, d[i]);
    if (i > 8)
        pair.x = 0;
    else if (i % 2 == 1)
        debugPrintfEXT(\"%u has %.1v2f\\n\", i, pair);
    d[i] = half_of(pair.y);
}";

fn brief(messages: &[Message]) -> Vec<String> {
    let line = |message: &Message| message.location.as_ref().unwrap().line;
    messages
        .iter()
        .map(|it| format!("{} {}", line(it), it.text))
        .collect()
}

#[test]
fn a_trace_has_one_invocations_values_by_line_and_name() {
    let shader = shader!("half.comp", SOURCE).buffer("B", &[1.0f32, 2.0, 3.0, 5.0]);
    let results = shader.clone().trace([3, 0, 0]).dispatch([2, 1, 1]).unwrap();
    let expected = [
        "5 i = 3",
        "6 pair = [3.0, 5.0]",
        "11 param = 5.0",
        "11 half_of(...) = 2.5",
        "11 d[3] = 2.5",
    ];
    assert_eq!(brief(results.trace()), expected);
    assert_eq!(
        brief(results.printed()),
        ["10 1 has 1.0, 2.0", "10 3 has 3.0, 5.0"]
    );
    assert_eq!(results.printed()[1].invocation, [3, 0, 0]);
    fails(
        shader.trace([4, 0, 0]).dispatch([2, 1, 1]),
        &["cannot trace (4, 0, 0): the run has 4x1x1"],
    );
}

#[test]
fn coverage_counts_the_invocations_of_each_line() {
    let shader = shader!("half.comp", SOURCE).buffer("B", &[0f32; 10]);
    let mut coverage = shader.dispatch([2, 1, 1]).unwrap().coverage();
    let lcov = coverage.to_string();
    for line in [
        "DA:3,4",
        "DA:7,4",
        "DA:8,0",
        "DA:10,2",
        "FNDA:4,half_of(f1;",
        "end_of_record",
    ] {
        assert!(lcov.lines().any(|it| it == line), "no {line} in\n{lcov}");
    }
    coverage.merge(&shader.dispatch([5, 1, 1]).unwrap().coverage());
    assert!(coverage.lines().all(|line| line.2 > 0));
    assert!(coverage.lines().any(|line| (line.1, line.2) == (8, 1)));
}
