//! Dispatches give what running their workgroups in order gives, on any number of threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use shaderpipe_spirv::run::{FindingKind, Shader, Value};

use crate::{fails, shader};

const HEAD: &str =
    "layout(local_size_x = 8) in; layout(binding = 0) coherent buffer B { uint d[]; };";

/// The buffer, which must be the same on each number of threads, as must all that is reported.
fn on_any_threads(shader: Shader, groups: u32, words: usize) -> Vec<u32> {
    let shader = shader.buffer("B", vec![0u32; words]);
    let runs = [1, 2, 7].map(|threads| {
        let results = shader
            .clone()
            .threads(threads)
            .dispatch([groups, 1, 1])
            .unwrap();
        let reported = format!("{:?} {:?}", results.findings(), results.printed());
        (results.buffer::<u32>("B").unwrap(), reported)
    });
    assert!(runs.iter().all(|run| *run == runs[0]));
    runs[0].0.clone()
}

#[test]
fn every_invocation_of_a_grid_runs_once() {
    let (calls, seen) = (Arc::new(AtomicU64::new(0)), Arc::new(AtomicU64::new(0)));
    let counters = (calls.clone(), seen.clone());
    let shader = shader!("grid.comp", "layout(local_size_x = 2, local_size_y = 3) in;
        layout(binding = 0) buffer B { uint d[2][6][6]; };
        void main() { uvec3 at = gl_GlobalInvocationID; d[at.z][at.y][at.x] += at.z * 36 + at.y * 6 + at.x; }")
    .on_progress(move |done, all| {
        counters.0.fetch_add(1, Ordering::Relaxed);
        counters.1.fetch_max(done * 100 + all, Ordering::Relaxed);
    });
    let results = shader
        .buffer("B", &[0u32; 72])
        .dispatch_invocations([5, 4, 2])
        .unwrap();
    assert_eq!(results.buffer::<u32>("B").unwrap(), Vec::from_iter(0..72));
    assert_eq!(
        [calls, seen].map(|it| it.load(Ordering::Relaxed)),
        [12, 1212]
    );
}

#[test]
fn a_histogram_adds_up() {
    let source = format!(
        "{HEAD} void main() {{ uint i = gl_GlobalInvocationID.x; atomicAdd(d[i % 3], 1); atomicMax(d[3], i); }}"
    );
    assert_eq!(
        on_any_threads(shader!("sum.comp", &source), 300, 4),
        [800, 800, 800, 2399]
    );
}

#[test]
fn an_append_buffer_fills_in_order() {
    let source =
        format!("{HEAD} void main() {{ d[1 + atomicAdd(d[0], 1)] = gl_GlobalInvocationID.x; }}");
    let filled = on_any_threads(shader!("append.comp", &source), 200, 1601);
    assert_eq!(
        (filled[0], &filled[1..]),
        (1600, &Vec::from_iter(0..1600)[..])
    );
}

#[test]
fn a_workgroup_may_wait_for_an_earlier_one() {
    let source = format!("{HEAD} void main() {{
        uint me = 2 * gl_WorkGroupID.x, before = 0;
        if (gl_LocalInvocationIndex != 0) return;
        if (me > 0) {{ while (atomicOr(d[me - 2], 0) == 0) {{}} memoryBarrierBuffer(); before = d[me - 1]; }}
        d[me + 1] = before + 3;
        memoryBarrierBuffer();
        atomicExchange(d[me], 1);
    }}");
    assert_eq!(
        on_any_threads(shader!("chain.comp", &source), 100, 200)[199],
        300
    );
}

#[test]
fn a_race_between_workgroups_is_reported_alike_on_any_threads() {
    let source = format!(
        "{HEAD}\nvoid main() {{ if (gl_LocalInvocationIndex == 0) {{ uint seen = d[0];\nd[0] = seen + 1; }} }}"
    );
    let shader = shader!("count.comp", &source);
    let expected = [
        "count.comp:2: race: invocation 8 reads `d[0]` where workgroup 0 writes it at",
        "count.comp:3",
    ];
    fails(
        shader.clone().buffer("B", &[0u32]).dispatch([50, 1, 1]),
        &expected,
    );
    assert_eq!(on_any_threads(shader.allow(FindingKind::Race), 50, 1), [50]);
}

#[test]
fn workgroups_may_share_a_word_if_they_share_no_byte() {
    let shader = shader!(
        "bytes.comp",
        "#extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0) buffer B { uint8_t d[]; };
        void main() { d[gl_WorkGroupID.x] += uint8_t(gl_WorkGroupID.x % 4 + 1); }"
    );
    assert_eq!(on_any_threads(shader, 400, 100), [0x0403_0201; 100]);
}

#[test]
fn an_endless_loop_ends_with_its_line() {
    let source = format!(
        "#extension GL_EXT_debug_printf : require\n{HEAD} void main() {{
        debugPrintfEXT(\"started\");
        while (gl_WorkGroupID.x >= 2) {{
            for (int i = 0; i < 20; i++)
                d[gl_GlobalInvocationID.x]++;
        }}
    }}"
    );
    let shader = shader!("spin.comp", &source)
        .buffer("B", &[0u32; 64])
        .steps(200_000);
    for threads in [1, 4] {
        let expected = [
            "spin.comp:4: in workgroup 2, the shader has not ended after 200000 steps",
            "spin.comp:3: started",
        ];
        fails(
            shader.clone().threads(threads).dispatch([8, 1, 1]),
            &expected,
        );
    }
}

#[test]
fn the_subgroup_size_can_be_chosen() {
    let source = format!(
        "#extension GL_KHR_shader_subgroup_arithmetic : require\n{HEAD}
        void main() {{ d[gl_GlobalInvocationID.x] = subgroupInclusiveAdd(1); }}"
    );
    let shader = shader!("scan.comp", &source);
    assert_eq!(
        on_any_threads(shader.clone().subgroup_size(4), 1, 8),
        [1, 2, 3, 4, 1, 2, 3, 4]
    );
    fails(
        shader.subgroup_size(3).dispatch([1, 1, 1]),
        &["power of two"],
    );
}

#[test]
fn cooperative_matrices_multiply_and_add() {
    for scalar in ["float", "int"] {
        let source = format!(
            "#extension GL_KHR_cooperative_matrix : require\n#extension GL_KHR_memory_scope_semantics : require
            layout(local_size_x = 32) in; layout(binding = 0) buffer B {{ {scalar} d[]; }};
            void main() {{
                coopmat<{scalar}, gl_ScopeSubgroup, 2, 3, gl_MatrixUseA> a; coopMatLoad(a, d, 0, 3, 0);
                coopmat<{scalar}, gl_ScopeSubgroup, 3, 2, gl_MatrixUseB> b; coopMatLoad(b, d, 0, 2, 0);
                coopMatStore(coopMatMulAdd(a, b, coopmat<{scalar}, gl_ScopeSubgroup, 2, 2, gl_MatrixUseAccumulator>(100)), d, 0, 2, 0);
            }}"
        );
        let shader = shader!("product.comp", &source).buffer("B", Value::from([1, 2, 3, 4, 5, -6]));
        let results = shader.dispatch([1, 1, 1]).unwrap();
        assert_eq!(
            results.value("B").unwrap()["d"],
            [122, 92, 89, 164, 5, -6].into()
        );
    }
}
