//! What the build says of a pipeline that cannot be described. examples/wgpu, tests/ash and tests/vulkano compile and run
//! the code for those that can.

use crate::support::Project;

#[test]
fn what_an_api_cannot_take_is_refused_with_its_cause() {
    let project = Project::of_cases(&["one_slot.spvasm"]);
    project.write(
        "shaders/many.wgsl",
        "enable wgpu_binding_array;
        @group(0) @binding(0) var atlas: binding_array<texture_2d<f32>>;
        @compute @workgroup_size(1) fn main() {}",
    );
    for (flags, words) in [
        (
            "--api wgpu",
            "one_slot.spvasm: `t` is a combined image sampler",
        ),
        (
            "--api wgpu",
            "many.wgsl: the array `atlas` has no length; give it one with `bindings.atlas.count`",
        ),
        ("--api ash", "many.wgsl: the array `atlas` has no length"),
        (
            "--api ash --set bindings.atlas.count=0",
            "a length of at least 1",
        ),
        (
            "--api ash --set bindings={atlas={count=4},spar={}}",
            "`bindings` names `spar`, which no shader has",
        ),
        ("--set bindings.atlas.count=4", "needs `api`"),
        (
            "--set bytemuck=true --set math-types='mint'",
            "mint's types are not `Pod`",
        ),
    ] {
        let text = project.fail(&format!(
            "build shaders --out-dir out --code out/shaders.rs {flags}"
        ));
        assert!(text.contains(words), "{text}");
    }
    project.build("--api ash --set bindings={atlas={count=4},s={}}");
}
