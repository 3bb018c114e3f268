//! Lints as a user meets them: opt-in, placed in the source, cached, and allowed by glob.

use crate::project::{Project, assert_has, glsl_compilers};

const KERNEL: &str = "#version 450
#extension GL_GOOGLE_include_directive : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer B { float d[]; };
shared float tile[64];
#include \"flip.glsl\"
void main() {
    tile[gl_LocalInvocationIndex] = d[gl_LocalInvocationIndex];
    flip(gl_LocalInvocationIndex);
}";
const FLIP: &str = "void flip(uint i) {\n    d[i] = tile[63 - i];\n}\n";

const WGSL: &str = "@group(0) @binding(0) var<storage, read_write> total: u32;
@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) i: u32) {
    total = i;
}";

#[test]
fn a_lint_names_both_lines_and_changes_no_output() {
    for compiler in glsl_compilers() {
        let project = Project::with_compiler(
            compiler,
            "deny-warnings = true",
            &[("a.comp", KERNEL), ("flip.glsl", FLIP)],
        );
        project.build().ok();
        let plain = project.words("a.comp.spv");
        for rebuilt in [1, 0] {
            let build = project.build_with(|command| command.arg("--lint"));
            if compiler == "glslang-in-process" {
                build.fails_with(&["race: ", "a.comp"]);
                continue;
            }
            let build = build.fails_with(&[
                "race: ",
                "`tile`",
                "at a.comp:8",
                "shaders/flip.glsl:2",
                "d[i] = tile[63 - i];",
            ]);
            assert_eq!(build.rebuilt().len(), rebuilt);
        }
        assert_eq!(project.words("a.comp.spv"), plain);
    }
}

#[test]
fn a_lint_is_allowed_by_glob() {
    let settings = "lint = true\noverrides = [{ glob = 'old/**', allow = ['race'] }]";
    let build = Project::new(settings, &[("new.wgsl", WGSL), ("old/old.wgsl", WGSL)])
        .build()
        .ok();
    assert_has(&build.stderr, &["race: ", "shaders/new.wgsl:4"]);
    assert!(!build.stderr.contains("old.wgsl"), "{}", build.stderr);
    Project::new("allow = ['rase']", &[("new.wgsl", WGSL)])
        .build()
        .fails_with(&["rase", "race"]);
}
