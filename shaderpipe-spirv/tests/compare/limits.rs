//! Valid modules that ask for too much are inconclusive, and say what they ask for.

use shaderpipe_spirv::Verdict;

use crate::support::{assert_verdict, compare_with, seeds_lost, versions};

#[track_caller]
fn assert_stopped(globals: &str, body: &str, reason: &str) {
    let template = format!(
        "layout(binding = 0) buffer Result {{ uint result[]; }}; {globals} void main() {{ BODY }}"
    );
    let Some([module]) = versions("x.comp", &template, [body]) else {
        return;
    };
    let found = compare_with(&module, &module, |options| {
        (options.seeds, options.steps) = (2, 100_000)
    });
    assert_verdict(&found, Verdict::Inconclusive);
    assert_eq!(seeds_lost(&found, reason), 2, "{found:?}");
}

#[test]
fn a_huge_variable() {
    assert_stopped(
        "",
        "uint a[2000000000]; a[result[0]] = 1; result[1] = a[7];",
        "limit on an invocation's variables",
    );
}

#[test]
fn huge_shared_memory() {
    assert_stopped(
        "shared uint a[2000000000];",
        "a[0] = 1; result[0] = a[0];",
        "limit on shared memory",
    );
}

#[test]
fn large_variables_in_many_invocations() {
    let body = "uint a[2000000]; a[result[0]] = 1; barrier(); result[1] = a[7];";
    assert_stopped(
        "layout(local_size_x = 1024) in;",
        body,
        "limit on a workgroup's variables",
    );
}

#[test]
fn one_store_of_millions_of_scalars() {
    let globals = "layout(local_size_x = 64) in; shared uint a[40000]; uint b[40000];";
    assert_stopped(globals, "a = b; result[0] = 1;", "ran out of steps");
}

#[test]
fn a_barrier_in_an_endless_loop() {
    let body = "for (uint n = 0; n != 1; n += 2) barrier(); result[0] = 1;";
    assert_stopped("layout(local_size_x = 256) in;", body, "ran out of steps");
}

#[test]
fn calls_that_double_at_each_level() {
    let levels: String = (1..60)
        .map(|level| format!("void f{level}() {{ f{0}(); f{0}(); }}", level - 1))
        .collect();
    assert_stopped(
        &format!("void f0() {{}} {levels}"),
        "f59(); result[0] = 1;",
        "ran out of steps",
    );
}
