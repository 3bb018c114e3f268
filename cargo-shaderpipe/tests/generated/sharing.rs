//! Structs that several shaders use, and WGSL's constants.

use shaderpipe_testkit::tools::require;

use crate::support::Project;

const SAME: &str = "fn same<A: 'static, B: 'static>() -> bool { std::any::TypeId::of::<A>() == std::any::TypeId::of::<B>() }";

#[test]
fn an_imported_struct_is_one_type_in_every_kind_of_buffer() {
    let project = Project::new();
    project.write(
        "shaders/config.wgsl",
        "struct Size { width: u32 }
        struct Config { count: u32, turn: mat2x2f, scale: f32 }
        struct List { first: Size, rest: array<Size> }",
    );
    let shader = |name: &str, space: &str| {
        let text = format!(
            "#import config
            struct Own {{ x: f32 }}
            @group(0) @binding(0) var<{space}> config: Config;
            @group(0) @binding(1) var<storage> own: Own;
            @group(0) @binding(2) var<storage> list: List;
            @compute @workgroup_size(1) fn main() {{}}"
        );
        project.write(&format!("shaders/{name}.wgsl"), &text);
    };
    shader("a", "uniform");
    shader("b", "storage");
    project.build("");
    project.execute(&format!(
        "use shaders::{{a_wgsl as a, b_wgsl as b}}; {SAME}
        assert!(same::<a::Config, b::Config>() && same::<a::List, b::List>() && same::<a::Size, b::ListElement>());
        assert!(!same::<a::Own, b::Own>());
        assert_eq!([size_of::<a::Config>(), b::List::ARRAY_OFFSET], [32, 4]);"
    ));
}

#[test]
fn included_structs_are_one_type_only_on_request() {
    if !require(&["glslc"]) {
        return;
    }
    let project = Project::new();
    project.write("shaders/light.glsl", "struct Light { float weights[2]; };");
    for (name, extra) in [("a", ""), ("b", "float more;")] {
        let text = format!(
            "#version 450\n#include \"light.glsl\"\nlayout(binding = 0) uniform Scene {{ Light sun; float time; {extra} }};\nvoid main() {{}}"
        );
        project.write(&format!("shaders/{name}.comp"), &text);
    }
    for is_shared in [false, true] {
        project.build(&format!("--set shared-structs={is_shared}"));
        project.execute(&format!(
            "use shaders::{{a_comp as a, b_comp as b}}; {SAME}
            assert_eq!([same::<a::Light, b::Light>(), same::<a::Scene, b::Scene>()], [{is_shared}, false]);
            let _ = a::Scene {{ sun: a::Light {{ weights: [a::LightWeights::ZERO; 2] }}, ..a::Scene::ZERO }};"
        ));
    }
}

#[test]
fn wgsl_constants_are_rust_constants() {
    let project = Project::new();
    project.write(
        "shaders/x.wgsl",
        "const tileSize = 16u; const PI = 3.14159265; const WHOLE = 2.0; const DOWN = -3; const BIG = 4294967295;
        const ON = !false; const AXES = array(vec2f(1, 0), vec2f(0, 1e-30)); const WORDS = tileSize * 2;
        @compute @workgroup_size(1) fn main() {}",
    );
    project.build("");
    project.execute(
        "use shaders::x_wgsl::constant::*;
        let found: (u32, f32, f32, i32, u32, bool, u32) = (TILE_SIZE, PI, WHOLE, DOWN, BIG, ON, WORDS);
        assert_eq!(found, (16, std::f32::consts::PI, 2.0, -3, u32::MAX, true, 32));
        assert_eq!(AXES, [[1.0, 0.0], [0.0, 1e-30]]);",
    );
}
