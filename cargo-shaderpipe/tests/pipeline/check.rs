//! `check`, apart from the lock file's own rules.

use crate::support::{Project, module};

const VERTEX: &str =
    "struct Out { @builtin(position) position: vec4<f32>, @location(0) uv: vec2<f32> }
    @vertex fn place() -> Out { return Out(vec4(1.0), vec2(0.5)); }";

fn fragment(location: u32) -> String {
    format!(
        "@fragment fn paint(@location({location}) uv: vec2<f32>) -> @location(0) vec4<f32> {{ return uv.xyxy; }}"
    )
}

#[test]
fn it_verifies_on_more_seeds_than_a_build_and_writes_no_shaders() {
    let project = Project::new();
    // Calls this deep are past the prover's limit, so the shader is tested.
    let calls: String = (0..140)
        .map(|at| format!("fn f{at}(x: u32) -> u32 {{ return f{}(x); }}\n", at + 1))
        .collect();
    let main = "fn f140(x: u32) -> u32 { return x * 3; }
        @group(0) @binding(0) var<storage, read_write> n: u32;
        @compute @workgroup_size(1) fn main() { n = f0(n); }";
    project
        .package(".", "game", "")
        .write("shaders/a.wgsl", calls + main);
    let seeds_of = |command| {
        let run = project.run(&[command]).succeeds();
        assert_eq!(run.shader("a.wgsl")["evidence"], "tests");
        run.shader("a.wgsl")["seeds_compared"].as_u64().unwrap()
    };
    assert!(seeds_of("check") >= 32);
    assert!(
        !project.path("target/shaderpipe/game/shaders").exists()
            && !project.path("shaders.lock").exists()
    );
    assert!(seeds_of("build") < 32);
    project
        .write("shaders/b.spv", "")
        .run(&["check", "--message-format", "github"])
        .ends(1, &["::error file="]);
}

#[test]
fn the_lock_lies_beside_the_manifest_and_a_failed_check_is_not_blessed() {
    let project = Project::new();
    project
        .package("game", "game", "")
        .write("game/shaders/a.spv", module(1));
    let check = |flags: &[&str]| {
        project.run(&[&["check", "--manifest-path", "game/Cargo.toml"], flags].concat())
    };
    check(&["--exact"]).ends(1, &["no such lock file"]);
    check(&["--lock", "typo.lock"]).ends(1, &["typo.lock"]);
    check(&["--bless"]).succeeds();
    let lock = project.read("game/shaders.lock");
    check(&["--exact"]).succeeds();
    check(&["--preset", "none"]).ends(1, &["a.spv"]);
    check(&["--preset", "none", "--budget", "500%"]).succeeds();
    project.write("game/shaders/b.spv", "");
    check(&["--bless"]).ends(1, &["not blessed"]);
    assert_eq!(project.read("game/shaders.lock"), lock);
}

#[test]
fn paired_stages_must_fit() {
    let project = Project::new();
    project
        .write("in/a.vert.wgsl", VERTEX)
        .write("in/a.frag.wgsl", fragment(0))
        .write("in/b.wgsl", fragment(3));
    let check =
        |flags: &[&str]| project.run(&[&["check", "in", "--verify", "off"], flags].concat());
    check(&[
        "--pair",
        "a.vert.wgsl",
        "a.frag.wgsl",
        "--set",
        "pair-by-name=true",
    ])
    .succeeds();
    check(&["--set", "pairs=[['a.vert.wgsl', 'b.wgsl']]"])
        .ends(1, &["b.wgsl", "a.vert.wgsl", "location 3"]);
    check(&["--pair", "b.wgsl", "a.frag.wgsl"]).ends(1, &["b.wgsl", "no such entry point"]);
    check(&["--pair", "a.vertt.wgsl", "b.wgsl"]).ends(1, &["did you mean `a.vert.wgsl`"]);

    project
        .write("in/a.frag.wgsl", fragment(1))
        .write("in/b.wgsl", format!("{VERTEX}\n{}", fragment(2)));
    check(&[]).succeeds();
    check(&["--set", "pair-by-name=true"]).ends(1, &["location 1", "location 2"]);
}
