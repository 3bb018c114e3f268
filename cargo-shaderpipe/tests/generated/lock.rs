//! What `shaders.lock` notices, and locks of the first version.

use shaderpipe_testkit::tools::require;

use crate::support::Project;

/// Blesses `source`, and for each edit of it expects `check` to fail with these words.
fn notices(name: &str, source: &str, flags: &str, edits: &[[&str; 3]]) {
    let (project, file) = (Project::new(), format!("shaders/{name}"));
    let check = format!("check shaders --verify off --budget 1000 {flags}");
    project.write(&file, source);
    project.run(&format!("{check} --bless"), 0);
    project.run(&check, 0);
    for [old, new, words] in edits {
        assert!(source.contains(old), "{old}");
        project.write(&file, &source.replace(old, new));
        let text = project.run(&check, 1);
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn members_that_change_places_are_noticed_even_when_names_are_stripped() {
    let source = "struct Range { low: f32, high: f32 }
        struct Params { gain: f32, bias: f32 }
        @group(0) @binding(0) var<uniform> params: Params;
        @group(0) @binding(1) var<storage> ranges: array<Range>;
        @fragment fn main(@location(0) @interpolate(flat) shade: f32) -> @location(0) vec4f {
            return vec4f(params.gain * shade, params.bias, ranges[0].low, ranges[0].high);
        }";
    let edits = [
        [
            "gain: f32, bias: f32",
            "bias: f32, gain: f32",
            "`gain` of binding `params` moved from offset 0 to offset 4",
        ],
        [
            "low: f32, high: f32",
            "high: f32, low: f32",
            "low` of binding `ranges` moved from offset 0 to offset 4",
        ],
        [
            "@interpolate(flat)",
            "",
            "changed its interpolation from flat to smooth",
        ],
        [
            "flat",
            "linear, centroid",
            "changed its sampling from center to centroid",
        ],
        [
            "bias: f32",
            "@size(60) bias: f32",
            "changed its size from 8 to 64",
        ],
    ];
    notices("x.wgsl", source, "", &edits);
    notices("x.wgsl", source, "--strip-debug", &edits);
}

#[test]
fn execution_modes_and_qualifiers_are_noticed() {
    if !require(&["glslc"]) {
        return;
    }
    let edits = [
        ["cw)", "ccw)", "changed its winding from cw to ccw"],
        [
            "equal_spacing",
            "fractional_odd_spacing",
            "changed its spacing from equal to fractional-odd",
        ],
        [
            "triangles",
            "quads",
            "changed its primitive from triangles to quads",
        ],
        [
            "flat out",
            "noperspective out",
            "from flat to no-perspective",
        ],
        [
            "void main",
            "invariant gl_Position; void main",
            "invariant-position from false to true",
        ],
    ];
    notices("x.tese", include_str!("cases/modes.tese"), "", &edits);
    let source = "#version 450\nlayout(early_fragment_tests) in;\nlayout(location = 0) in Block { flat vec4 tint; } block;
        layout(location = 0) out vec4 color; void main() { color = block.tint; }";
    let edits = [
        [
            "layout(early_fragment_tests) in;",
            "",
            "early-fragment-tests from true to false",
        ],
        [
            "flat vec4",
            "vec4",
            "`block.tint` of entry point `main` changed its interpolation",
        ],
    ];
    notices("x.frag", source, "", &edits);
    let source =
        "#version 450\nlayout(vertices = 3) out;\nvoid main() { gl_TessLevelInner[0] = 1.0; }";
    notices(
        "x.tesc",
        source,
        "",
        &[["= 3", "= 4", "output-vertices from 3 to 4"]],
    );
}

#[test]
fn a_lock_of_version_1_passes_for_the_same_shaders_and_blessing_upgrades_it() {
    if !require(&["glslc", "slangc"]) {
        return;
    }
    let project = Project::of_cases(&[
        "addresses.comp",
        "modes.tese",
        "one_slot.spvasm",
        "pointer_stride.slang",
        "short_size.wgsl",
        "uniform_matcx2.wgsl",
        "wrapper_struct.wgsl",
    ]);
    // Sizes depend on the compilers that are installed.
    let check = "check shaders --verify off --budget 100";
    project.write("shaders.lock", include_str!("data/version-1.lock"));
    project.run(check, 0);
    project.run(&format!("{check} --strip-debug"), 0);

    let source = project.read("shaders/short_size.wgsl");
    project.write(
        "shaders/short_size.wgsl",
        &source.replace("gain: f32", "gain: f32, more: f32"),
    );
    assert!(
        project
            .run(check, 1)
            .contains("changed its size from 20 to 24")
    );
    project.write("shaders/short_size.wgsl", &source);

    project.run(&format!("{check} --bless"), 0);
    let lock = project.read("shaders.lock");
    for line in [
        "\nversion 2\n",
        "binding params set=0 binding=1 kind=storage-buffer access=read size=32\n    member tint offset=0",
        "binding t set=0 binding=1 kind=combined-image-sampler",
        "buffer-reference Vertex_std430 size=16",
        "primitive=triangles spacing=equal winding=cw",
    ] {
        assert!(lock.contains(line), "{line} is not in {lock}");
    }
    project.run(&format!("{check} --exact"), 0);
}
