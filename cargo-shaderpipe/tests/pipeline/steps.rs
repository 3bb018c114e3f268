//! Each setting that changes a module has its effect, and its place in the cache key.

use shaderpipe_testkit::tools::require;

use crate::support::{Project, SCALE, assembled, module};

const LIBRARY: &str = include_str!("cases/library.spvasm");
const WRAPPERS: &str = include_str!("cases/wrappers.tsv");

#[test]
fn each_setting_has_its_effect_although_the_cache_is_warm() {
    let project = Project::new();
    project.write("in/a.spv", module(3)).write(
        "flags.txt",
        "\u{feff}# Inline only\r\n--inline-entry-points-exhaustive",
    );
    let cases: [(&str, &[&str], &[&str]); 13] = [
        (
            "",
            &["OpName", "Binding 2", "SpecId 7", "SpecId 8"],
            &["OpFunctionCall"],
        ),
        (
            "preset = 'light'",
            &["OpFunctionCall"],
            &["OpVariable %_ptr_Function"],
        ),
        (
            "preset = 'none'",
            &["OpFunctionCall", "OpVariable %_ptr_Function"],
            &[],
        ),
        (
            "passes = ['-Oconfig=flags.txt']",
            &["OpVariable %_ptr_Function"],
            &["OpFunctionCall"],
        ),
        (
            "passes = ['-O']",
            &["Binding 2", "SpecId 7"],
            &["OpFunctionCall"],
        ),
        (
            "passes = ['--set-spec-const-default-value=7:6', '--freeze-spec-const', '-O']",
            &["%uint 6"],
            &["SpecId"],
        ),
        ("strip-debug = true", &["Binding 2"], &["OpName"]),
        (
            "drop-unused-bindings = true",
            &["Binding 1"],
            &["Binding 2"],
        ),
        (
            "spec-defaults = { FACTOR = 11, 8 = true }",
            &["OpSpecConstant %uint 11", "OpSpecConstantTrue"],
            &[],
        ),
        (
            "freeze = ['BIAS']",
            &["SpecId 7"],
            &["SpecId 8", "OpSelect"],
        ),
        (
            "freeze = true\npreset = 'none'",
            &["OpFunctionCall"],
            &["SpecId"],
        ),
        (
            "remap = ['0:1=3:4']",
            &[
                "%data DescriptorSet 3",
                "%data Binding 4",
                "%spare DescriptorSet 0",
            ],
            &[],
        ),
        (
            "remap = ['0=5']",
            &["%data DescriptorSet 5", "%spare DescriptorSet 5"],
            &[],
        ),
    ];
    for (settings, present, absent) in cases {
        for cache in ["miss", "hit"] {
            let run = project.build_with(settings).succeeds();
            assert_eq!(
                (run.each("cache"), &*run.stderr),
                (vec![cache], ""),
                "{settings}"
            );
            let listing = project.listing("out/a.spv");
            assert!(
                present.iter().all(|text| listing.contains(text)),
                "{settings}\n{listing}"
            );
            assert!(
                !absent.iter().any(|text| listing.contains(text)),
                "{settings}\n{listing}"
            );
        }
    }
}

#[test]
fn preset_none_copies_the_bytes() {
    let project = Project::new();
    let run = project
        .write("in/a.spv", module(3))
        .build(&["--preset", "none"])
        .succeeds();
    assert_eq!(
        (project.read("out/a.spv"), run.each("status")),
        (module(3), vec!["unchanged"])
    );
}

#[test]
fn a_constant_may_be_missing_from_some_shaders_but_not_from_all() {
    let project = Project::new();
    project
        .write("in/a.spv", module(3))
        .write("in/library.spvasm", LIBRARY);
    project.build(&["--specialize", "FACTOR=5"]).succeeds();
    assert!(project.listing("out/a.spv").contains("OpConstant %uint 5"));
    for _ in ["cold", "warm"] {
        project
            .build(&["--specialize", "FACTR=5"])
            .ends(1, &["`FACTR`"]);
    }
    project
        .build(&["--specialize", "FACTOR=many"])
        .ends(1, &["a.spv", "many"]);
}

#[test]
fn verification_is_cached_for_each_number_of_seeds() {
    let project = Project::new();
    project.write("in/a.spv", module(3));
    let runs = [
        ("off", "miss", ""),
        ("2", "miss", "same"),
        ("2", "hit", "same"),
        ("9", "miss", "same"),
        ("off", "hit", ""),
    ];
    for (seeds, cache, verdict) in runs {
        let run = project.build(&["--verify", seeds]).succeeds();
        assert_eq!(
            (run.each("cache"), run.each("verdict")),
            (vec![cache], vec![verdict]),
            "{seeds}"
        );
    }
}

#[test]
fn a_binary_has_variants_over_its_constants() {
    let project = Project::new();
    project.write("in/a.spv", module(3));
    let run = project
        .build_with("variants.constants = { FACTOR = [5, 6], BIAS = [true] }")
        .succeeds();
    assert_eq!(
        project.files("out"),
        ["a.FACTOR-5.BIAS-true.spv", "a.FACTOR-6.BIAS-true.spv"]
    );
    assert_eq!(run.each("verdict"), ["same"; 2]);
    for factor in [5, 6] {
        let listing = project.listing(&format!("out/a.FACTOR-{factor}.BIAS-true.spv"));
        assert!(
            listing.contains(&format!("OpConstant %uint {factor}")) && !listing.contains("SpecId"),
            "{listing}"
        );
    }
    project
        .build_with("variants = [{ name = 'big', constants = { 7 = 99 } }]")
        .succeeds();
    assert_eq!(project.files("out"), ["a.big.spv"]);
    project
        .build_with("variants.constants.NOPE = [1]")
        .ends(1, &["NOPE"]);
}

#[test]
fn the_optimizer_keeps_what_the_wrapper_edit_leaves() {
    let project = Project::new();
    project
        .write("in/library.spvasm", LIBRARY)
        .write("in/a.spv", module(3))
        .write("table.tsv", WRAPPERS);
    let settings = |rest: &str| {
        format!("[[overrides]]\nglob = 'library.*'\nwrappers = {{ table = 'table.tsv', {rest} }}")
    };
    for (mode, exports) in [("drop", false), ("export", true)] {
        project
            .build_with(&settings(&format!("mode = '{mode}'")))
            .succeeds();
        let listing = project.listing("out/library.spvasm.spv");
        let names = |name: &str| {
            listing
                .lines()
                .filter(|it| it.contains("OpName") && it.contains(name))
                .count()
        };
        assert_eq!(
            [names("\"twice\""), names("\"quad\""), names("\"wrap_")],
            [2, 1, 0],
            "{listing}"
        );
        assert_eq!(
            listing.contains("\"wrap_quad_f\" Export"),
            exports,
            "{listing}"
        );
    }

    project.write("table.tsv", WRAPPERS.replace("\tquad\t", "\tfourfold\t"));
    assert_eq!(
        project
            .build_with(&settings("mode = 'export'"))
            .succeeds()
            .each("cache"),
        ["hit", "miss"]
    );
    assert!(
        project
            .listing("out/library.spvasm.spv")
            .contains("\"fourfold\"")
    );

    project.write("table.tsv", "wrap_nothing\tnothing");
    project
        .build_with(&settings("mode = 'drop'"))
        .ends(1, &["library.spvasm", "wrap_nothing"]);
    project.remove("table.tsv");
    assert_eq!(
        project
            .build_with(&settings("mode = 'drop'"))
            .ends(1, &["table.tsv"])
            .each("status")[0],
        "optimized"
    );
}

#[test]
fn the_target_and_the_validator_settings_decide_what_is_refused() {
    let project = Project::new();
    project
        .write("in/a.spv", module(3))
        .build(&["--target-env", "vulkan1.0"])
        .ends(1, &["a.spv", "vulkan1.0"]);

    let unbound = SCALE.replace("OpDecorate %data Binding 1", "");
    project
        .write("in/a.spv", assembled(&unbound))
        .build(&[])
        .ends(1, &["a.spv", "Binding"]);
    for _ in ["cold", "warm"] {
        let run = project
            .build_with("vulkan-rules = 'warn'")
            .ends(0, &["warning", "Binding"]);
        assert_eq!(run.each("status"), ["optimized"]);
    }

    let packed = SCALE
        .replace("OpTypeStruct %uint", "OpTypeStruct %uint %four")
        .replace(
            "OpDecorate %Data Block",
            "OpDecorate %Data Block\nOpMemberDecorate %Data 1 Offset 4",
        );
    project.write(
        "in/a.spv",
        assembled(&packed.replace("%Data = ", "%four = OpTypeVector %uint 4\n%Data = ")),
    );
    project
        .build(&["--target-env", "vulkan1.2"])
        .ends(1, &["a.spv"]);
    project
        .build(&["--target-env", "vulkan1.2", "--scalar-block-layout"])
        .succeeds();
}

#[test]
fn spirv_val_gives_a_second_opinion_or_is_missed() {
    let project = Project::new();
    project.write("in/a.spv", module(3));
    let mut without = project.plugin(&["build", "in", "--set", "spirv-val=true"]);
    project
        .finish(without.env("PATH", project.path("nothing")))
        .ends(1, &["needs spirv-val"]);
    if require(&["spirv-val"]) {
        assert_eq!(
            project
                .build_with("spirv-val = true")
                .succeeds()
                .each("status"),
            ["optimized"]
        );
    }
}
