use std::fs;

use crate::project::{Project, fragment, glsl_compilers};

#[test]
fn an_edit_rebuilds_just_the_users() {
    for compiler in glsl_compilers() {
        let (user, other) = (
            fragment("#include <outer.h>", "VALUE"),
            fragment("// #include <outer.h>", "2.5"),
        );
        let project = Project::with_compiler(
            compiler,
            "include-dirs = ['lib']",
            &[("user.frag", &user), ("other.frag", &other)],
        );
        project.write("lib/outer.h", "#include \"../far/inner.inc\"\n");
        project.write("far/inner.inc", "#define VALUE 3.5\n");
        project.build().ok();
        assert!(project.build().ok().rebuilt().is_empty());

        project.write("far/inner.inc", "#define VALUE 4.5\n");
        assert_eq!(project.build().ok().rebuilt(), ["user.frag.spv"]);
        project.assert_holds("user.frag.spv", &["4.5"]);
    }
}

#[test]
fn a_new_file_shadows_an_include() {
    for compiler in glsl_compilers() {
        let source = fragment("#include \"value.h\"", "VALUE");
        let project = Project::with_compiler(
            compiler,
            "include-dirs = ['first', 'second']",
            &[("a.frag", &source)],
        );
        project.build().fails_with(&["value.h", "shaders/a.frag:2"]);
        for (folder, value) in [("second", "1.5"), ("first", "2.5"), ("shaders", "3.5")] {
            project.write(
                &format!("{folder}/value.h"),
                format!("#define VALUE {value}\n"),
            );
            project.build().ok();
            project.assert_holds("a.frag.spv", &[value]);
        }
        fs::remove_file(project.path("shaders/value.h")).unwrap();
        project.build().ok();
        project.assert_holds("a.frag.spv", &["2.5"]);
    }
}

#[test]
fn another_checkout_hits_the_cache() {
    let Some(compiler) = glsl_compilers().pop() else {
        return;
    };
    let (source, library) = (fragment("#include <value.h>", "VALUE"), Project::empty());
    library.write("value.h", "#define VALUE 1.5\n");
    let settings = format!("include-dirs = ['{}']", library.path("").display());
    let first = Project::with_compiler(compiler, &settings, &[("a.frag", &source)]);
    let second = Project::with_compiler(
        compiler,
        "include-dirs = ['lib']",
        &[("a.frag", &source.replace('\n', "\r\n"))],
    );
    second.write("lib/value.h", library.read("value.h"));
    first.build().ok();
    let build = second
        .build_with(|command| command.env("SHADERPIPE_CACHE_DIR", first.path("cache")))
        .ok();
    assert!(build.rebuilt().is_empty());
}

#[test]
fn include_only_files_are_not_compiled_alone() {
    let Some(compiler) = glsl_compilers().pop() else {
        return;
    };
    let files = [
        (
            "a.comp",
            "#version 450\n#include \"types.comp\"\n#include \"body.comp\"\n#if 0\n#include \"gone.h\"\n#endif\n",
        ),
        ("types.comp", "struct T { int x; };\n"),
        ("body.comp", "void main() { T t; }\n"),
        ("unused.glsl", "float f() { return 1.0; }\n"),
        ("unused.hlsl", "float f() { return 1; }\n"),
        ("unused.slang", "public float f() { return 1; }\n"),
        ("unused.wgsl", "fn f() -> f32 { return 1.0; }\n"),
    ];
    let project = Project::with_compiler(compiler, "", &files);
    assert_eq!(project.build().ok().outputs(), ["a.comp.spv"]);

    project.write("shaders/typo.comp", "#version 450\nvoid mian() {}\n");
    project.build().fails_with(&["typo.comp", "entry point"]);
}

#[test]
fn a_cycle_needs_a_guard() {
    for compiler in glsl_compilers() {
        let source = fragment("#include \"a.h\"", "1.0");
        let files = [
            ("x.frag", &*source),
            ("a.h", "#include \"b.h\"\n"),
            ("b.h", "#include \"a.h\"\n"),
        ];
        let project = Project::with_compiler(compiler, "", &files);
        project.build().fails_with(&["a.h includes itself"]);
        project.write(
            "shaders/a.h",
            "#ifndef A\n#define A\n#include \"b.h\"\n#endif\n",
        );
        project.build().ok();
    }
}

#[cfg(unix)]
#[test]
fn dots_after_a_link_go_where_the_system_says() {
    for compiler in glsl_compilers() {
        let project = Project::with_compiler(
            compiler,
            "",
            &[("x.frag", &fragment("#include \"link/a.h\"", "VALUE"))],
        );
        project.write("engine/lib/a.h", "#include \"../b.h\"\n");
        project.write("engine/b.h", "#define VALUE 6.5\n");
        std::os::unix::fs::symlink("../engine/lib", project.path("shaders/link")).unwrap();
        project.build().ok();
        project.assert_holds("x.frag.spv", &["6.5"]);
    }
}

#[cfg(unix)]
#[test]
fn two_files_that_seem_to_share_a_path_are_told_apart() {
    for compiler in glsl_compilers() {
        let source = fragment("#include \"gain.h\"\n#include \"link/lib.h\"", "NEAR + FAR");
        let files = [("x.frag", &*source), ("gain.h", "#define NEAR 1.0\n")];
        let project = Project::with_compiler(compiler, "", &files);
        project.write("real/deep/lib.h", "#include \"../gain.h\"\n");
        std::os::unix::fs::symlink("../real/deep", project.path("shaders/link")).unwrap();
        for (far, sum) in [("2.5", "3.5"), ("4.5", "5.5")] {
            project.write("real/gain.h", format!("#define FAR {far}\n"));
            project.build().ok();
            project.assert_holds("x.frag.spv", &[sum]);
        }
        project.write("real/gain.h", "\nnonsense;\n");
        project.build().fails_with(&["real/gain.h:2"]);
    }
}

/// Jobs reuse one copy of the includes.
#[test]
fn a_compiler_sees_no_file_of_an_earlier_job() {
    if !shaderpipe_testkit::tools::require(&["glslc"]) {
        return;
    }
    let hidden = fragment("#define NAME(x) #x\n#include NAME(gain.h)", "GAIN");
    let files = [
        ("a.frag", &*fragment("#include \"gain.h\"", "GAIN")),
        ("b.frag", &hidden),
        ("gain.h", "#define GAIN 1.0\n"),
    ];
    let build = Project::with_compiler("glslc", "jobs = 1", &files).build();
    assert_eq!(build.failed(), ["b.frag.spv"]);
}

#[test]
fn a_stage_may_be_the_whole_name() {
    for compiler in glsl_compilers() {
        let files = [
            ("sky/frag.glsl", &*fragment("", "1.0")),
            ("sky/vert.glsl", "#version 450\nvoid main() {}\n"),
            ("mesh.glsl", "struct Mesh { int count; };\n"),
        ];
        let project = Project::with_compiler(compiler, "", &files);
        assert_eq!(project.build().ok().outputs().len(), 2);
        project.assert_holds("sky/frag.glsl.spv", &["OpEntryPoint Fragment"]);
        project.assert_holds("sky/vert.glsl.spv", &["OpEntryPoint Vertex"]);
    }
}
