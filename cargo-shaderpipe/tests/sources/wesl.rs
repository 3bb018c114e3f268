use crate::project::{Project, assert_has, kernel};

const WGSL: &str = "emit = ['spirv', 'wgsl']\n";

#[test]
fn paths_conditions_and_constants() {
    let head = "import package::lib::{math::scale as times, shapes};\n@if(FAST) const BIAS = 1.0;\n@else const BIAS = 2.0;";
    let files = [
        (
            "sub/a.wesl",
            &*kernel(
                head,
                "times(shapes::area(BIAS)) + super::near::X + constants::EXTRA",
            ),
        ),
        ("sub/near.wgsl", "const X = 100.0;"),
        (
            "lib/math.wesl",
            "const K = 3.0;\nfn scale(x: f32) -> f32 { return x * K; }\nfn idle() {}",
        ),
        (
            "lib/shapes.wesl",
            "const K = 5.0;\nfn area(x: f32) -> f32 { return super::math::scale(x) + K; }",
        ),
    ];
    let settings = format!("{WGSL}defines.EXTRA = 0.5\nvariants.defines.FAST = [false, true]");
    let project = Project::new(&settings, &files);
    assert_eq!(project.build().ok().outputs().len(), 2);
    project.assert_holds("sub/a.wesl.FAST-true.spv", &["124.5"]);
    project.assert_holds("sub/a.wesl.FAST-false.spv", &["133.5"]);
    let text = project.read("out/sub/a.wesl.FAST-true.wgsl");
    assert_has(
        &text,
        &["fn scale(", "fn area(", "const K ", "_K ", "fn main("],
    );
    assert!(!text.contains("idle"), "{text}");

    assert!(project.build().ok().rebuilt().is_empty());
    project.write("shaders/sub/near.wesl", "const X = 200.0;");
    assert_eq!(project.build().ok().rebuilt().len(), 2);
    project.assert_holds("sub/a.wesl.FAST-true.spv", &["224.5"]);
}

#[test]
fn a_module_is_one_through_whichever_package_it_is_reached() {
    let main = kernel(
        "import {light::sun::glow, core::view::view};\nimport package::own::OWN;",
        "glow() + view + OWN",
    );
    let project = Project::new(
        &format!("{WGSL}packages.core = 'vendor/core'"),
        &[("main/a.wesl", &main)],
    );
    project.write(
        "wesl.toml",
        "edition = '2026_pre'\nroot = './shaders/main'\n[dependencies]\nlight = { path = 'light' }",
    );
    project.write("shaders/main/own.wesl", "const OWN = 1.0;");
    project.write(
        "light/wesl.toml",
        "edition = '2026_pre'\n[dependencies]\nbase = { package = 'core' }",
    );
    project.write(
        "light/shaders/sun.wesl",
        "import base::view::view;\nfn glow() -> f32 { let view = view; return view; }",
    );
    project.write(
        "vendor/core/view.wesl",
        "@group(1) @binding(0) var<uniform> view: f32;",
    );
    project.build().ok();
    assert_eq!(
        project
            .read("out/main/a.wesl.wgsl")
            .matches("var<uniform> view:")
            .count(),
        1
    );

    project.write("settings.toml", WGSL);
    project
        .build()
        .fails_with(&["unknown package", "packages = {"]);
    project.write("wesl.toml", "\nroot = ");
    project.build().fails_with(&["wesl.toml", "line 2"]);
}

#[test]
fn a_conditional_block_opens_no_scope() {
    let head = "@if(A) { const X = 1.0; const Y = package::lib::Z; } @else { const X = 2.0; const Y = gone::Z; }\n\
                fn f() -> f32 {\n@if(!A) { let v = nothing; } @else { let v = X + Y; }\nreturn v; }";
    let project = Project::new(
        "defines.A = true",
        &[
            ("a.wesl", &kernel(head, "f()")),
            ("lib.wesl", "const Z = 0.5;"),
        ],
    );
    project.build().ok();
    project.assert_holds("a.wesl.spv", &["1.5"]);
    project.write(
        "shaders/a.wesl",
        kernel(&head.replace("X + Y", "X + typo"), "f()"),
    );
    project.build().fails_with(&["`typo`", "a.wesl:3:50"]);
}

#[test]
fn lib_is_a_module_and_the_package_whichever_is_reached_first() {
    let project = Project::new(
        "",
        &[
            ("a.wesl", &kernel("import package::Z;", "Z")),
            ("lib.wesl", "const Z = 0.5;"),
            ("z.wesl", &kernel("import package::lib::Z;", "Z")),
        ],
    );
    project.build_with(|command| command.arg("-j1")).ok();
    project.assert_holds("a.wesl.spv", &["0.5"]);
    project.assert_holds("z.wesl.spv", &["0.5"]);
}

/// A name keeps its meaning though its module's is left off.
#[test]
fn names_are_not_captured() {
    let main = "import package::lib::{f, gain as outer};\nconst SECRET = 1.0;\nfn min(x: f32) -> f32 { return 100.0; }\n\
                fn g() -> f32 { let gain = 4.0; return gain + outer; }";
    let library = "const gain = 0.5;\nfn f() -> f32 { return min(2.0, 3.0); }";
    let project = Project::new(
        WGSL,
        &[
            ("a.wesl", &kernel(main, "f() + g() + min(0.0)")),
            ("lib.wesl", library),
        ],
    );
    project.build().ok();
    project.assert_holds("a.wesl.spv", &["106.5"]);
    project.write("shaders/lib.wesl", library.replace("2.0", "SECRET"));
    project.build().fails_with(&["`SECRET`", "lib.wesl:2:28"]);
}

#[test]
fn errors_point_to_the_users_file_and_line() {
    let project = Project::new(
        "",
        &[("a.wesl", &kernel("\nimport package::lib::f;", "f()"))],
    );
    let branches = "fn f() -> f32 {\n    @if(A)\n    let x = package::other::g(1.);\n    @else\n    \
                    let x = package::other::g(true);\n    return x;\n}";
    project.write(
        "shaders/other.wesl",
        "fn g(x: f32) -> f32 { return x; }\n@if(B) const B = 1;",
    );
    for (library, parts) in [
        (
            branches,
            &["shaders/lib.wesl:5:", "included from shaders/a.wesl:2"][..],
        ),
        (
            "import package::other::g;\nfn f() -> f32 { return package::other::g(1.0) + ; }",
            &["lib.wesl:2:49"],
        ),
        (
            "fn ff() {}",
            &["a.wesl:2:8", "has no `f`", "did you mean `ff`"],
        ),
        (
            "\n\nfn f() -> f32 { return super::gone::x; }",
            &["lib.wesl:3:24", "gone.wesl"],
        ),
        (
            "fn f() -> f32 { return package::other::B; }",
            &["lib.wesl:1:24", "under an `@if`"],
        ),
        (
            "fn f() -> f32 { return constants::N; }",
            &["lib.wesl:1:24", "`defines`"],
        ),
        (
            "fn f() -> f32 { return 1.0; }\n\nconst_assert 1 > 2;",
            &["lib.wesl:3:"],
        ),
        ("#import a::b\n", &["lib.wesl:1:1", "naga_oil"]),
    ] {
        project.write("shaders/lib.wesl", library);
        project.build().fails_with(parts);
    }
}

#[test]
fn linking_changes_no_expression() {
    let values = [
        "0x1p4",
        "0x1.8p-1f",
        "0X1P+4",
        "3.402823466e38f",
        "f32(0xFF00u)",
        "1.e+3",
        "- -result",
        "- - -result",
        "select(0.0, 1.0, all(vec2(0x10 < result, result > 2)))",
    ];
    let project = Project::new("emit = ['wgsl']\ndefines.TINY = '0x1p-20'", &[]);
    for (number, value) in values.iter().enumerate() {
        project.write(&format!("shaders/{number}.wesl"), kernel("", value));
    }
    let counting = "fn f() -> f32 { var n = 9; for (; n > 5; n--) { n--; } return f32(n); }";
    project.write("shaders/x.wesl", kernel(counting, "f() * constants::TINY"));
    project.build().ok();
    for (number, value) in values.iter().enumerate() {
        let linked = project.read(&format!("out/{number}.wesl.wgsl"));
        assert_has(&linked, &[&format!("result = {value};")]);
    }
    assert_has(
        &project.read("out/x.wesl.wgsl"),
        &["n--)", "n--;", "TINY = 0x1p-20;"],
    );

    project.write("shaders/x.wesl", kernel("", "0x1p4 + 1.5e3 + missing"));
    project.build().fails_with(&["x.wesl:3:66"]);
}

#[test]
fn a_wildcard_and_a_path_above_the_root_are_named() {
    for (import, cause) in [
        ("package::lib::*", "wildcard imports"),
        (
            "super::super::lib::f",
            "`super::super::lib` leads above the root",
        ),
        ("super::super::super::lib::f", "leads above the root"),
    ] {
        let source = kernel(&format!("\nimport {import};"), "f()");
        let files = [
            ("a.wesl", &*source),
            ("lib.wesl", "fn f() -> f32 { return 1.0; }"),
        ];
        Project::new("", &files)
            .build()
            .fails_with(&[cause, "a.wesl:2:"]);
    }
}
