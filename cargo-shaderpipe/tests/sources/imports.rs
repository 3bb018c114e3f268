//! `#import`, `#include` and `#ifdef` in WGSL.

use crate::project::{Project, assert_has, kernel};

#[test]
fn each_file_is_taken_once_and_tracked() {
    let main = kernel(
        "#import config\n#include \"lib/math.wgsl\" // why\n#import config",
        "twice(GAIN)",
    );
    let files = [
        ("a.wgsl", &*main),
        ("b.wgsl", &kernel("", "1.0")),
        (
            "lib/math.wgsl",
            "enable f16;\n#import config\nfn twice(x: f32) -> f32 { return x * GAIN; }",
        ),
        // It needs its importer's names, and has none.
        ("lib/idle.wgsl", "fn f() -> f32 { return GAIN; }\n"),
    ];
    let project = Project::new(
        "include-dirs = ['shared']\nemit = ['spirv', 'wgsl']",
        &files,
    );
    project.write("shared/config.wgsl", "const GAIN = 2.5;\n");
    assert_eq!(project.build().ok().outputs(), ["a.wgsl.spv", "b.wgsl.spv"]);
    project.assert_holds("a.wgsl.spv", &["6.25"]);
    assert!(project.read("out/a.wgsl.wgsl").starts_with("enable f16;\n"));

    project.write("shared/config.wgsl", "const GAIN = 1.5;\n");
    assert_eq!(project.build().ok().rebuilt(), ["a.wgsl.spv"]);
    project.assert_holds("a.wgsl.spv", &["2.25"]);
    // Both importers look beside the shader last, or first.
    project.write("shaders/config.wgsl", "const GAIN = 0.5;\n");
    project
        .build()
        .fails_with(&["redefinition of `GAIN`", "shared/config.wgsl:1"]);
}

#[test]
fn conditions_nest_and_a_matrix_leaves_combinations_out() {
    let head = "#ifdef FAST\n  #ifndef WIDE\nconst N = 1.5;\n  #else\n#import missing\n  #endif // WIDE\n\
                #else\nconst N = 2.5;\n/*\n#endif /* nested */\n*/\n#endif";
    let matrix = "variants = { defines = { FAST = [false, true], WIDE = [false, true] }";
    let settings = format!("{matrix}, exclude = [{{ FAST = true, WIDE = true }}] }}");
    let project = Project::new(&settings, &[("a.wgsl", &kernel(head, "N"))]);
    assert_eq!(project.build().ok().outputs().len(), 3);
    project.assert_holds("a.wgsl.FAST-true.WIDE-false.spv", &["1.5"]);
    project.assert_holds("a.wgsl.FAST-false.WIDE-true.spv", &["2.5"]);
    for (rest, parts) in [
        (
            " }",
            &[
                "cannot find `missing`",
                "a.wgsl:5:9",
                "FAST=true, WIDE=true",
            ][..],
        ),
        (", exclude = [{ FSAT = true }] }", &["did you mean `FAST`"]),
        (", exclude = [{ FAST = 2 }] }", &["known: false, true"]),
        (
            ", exclude = [{ FAST = [true, false] }] }",
            &["leaves no variant"],
        ),
    ] {
        project.write("settings.toml", format!("{matrix}{rest}"));
        project.build().fails_with(parts);
    }
}

#[test]
fn errors_point_to_the_users_file_and_line() {
    let files = [
        (
            "a.wgsl",
            &*kernel("#ifdef OFF\nnot wgsl\n#endif\n#import lib", "f()"),
        ),
        (
            "lib.wgsl",
            "#ifndef OFF\nfn f() -> f32 {\n    return nothing;\n}\n#endif\n",
        ),
    ];
    let project = Project::new("", &files);
    project
        .build()
        .fails_with(&["shaders/lib.wgsl:3:12", "included from shaders/a.wgsl:4"]);
    for (library, parts) in [
        ("\n#ifdef A\n", ["lib.wgsl:2:1", "no `#endif`"]),
        ("#endif\n", ["lib.wgsl:1:1", "has no `#ifdef`"]),
        (
            "#ifdef A\n#else\n#else\n#endif",
            ["lib.wgsl:3:1", "already"],
        ),
        ("#define A 1\n", ["lib.wgsl:1:1", "unknown or malformed"]),
    ] {
        project.write("shaders/lib.wgsl", library);
        project.build().fails_with(&parts);
    }
}

#[test]
fn naga_oils_syntax_is_named() {
    for line in [
        "#import bevy_pbr::{\n  a,\n}",
        "#import \"a.wgsl\"::b",
        "#import a as b",
        "#define_import_path a",
        "#if N == 2\n#endif",
        "const N = #{N};",
    ] {
        let build = Project::new("", &[("a.wgsl", &kernel(line, "1.0"))]).build();
        assert_has(
            &build.fails_with(&["a.wgsl:1"]).stderr,
            &["naga_oil", "WESL"],
        );
    }
}

#[test]
fn a_condition_on_a_define_of_zero_is_a_lint() {
    let source = kernel("\n#ifdef SKIN\n#endif", "1.0");
    for (values, warns) in [("[0, 1]", true), ("[false, true]", false)] {
        let settings = format!("variants.defines.SKIN = {values}");
        let project = Project::new(&settings, &[("a.wgsl", &source)]);
        project.build_with(|it| it.arg("--deny-warnings")).ok();
        let printed = project.build_with(|it| it.arg("--lint")).ok().stderr;
        let has_warning =
            printed.contains("ifdef-zero: `SKIN` is 0") && printed.contains("a.wgsl:2:");
        assert_eq!(has_warning, warns, "{printed}");
        let allowed = ["--lint", "--deny-warnings", "--allow", "ifdef-zero"];
        project.build_with(|it| it.args(allowed)).ok();
    }
}
