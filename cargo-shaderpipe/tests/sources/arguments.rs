//! The `compiler-args` that make a compiler read files.

use shaderpipe_testkit::tools::require;

use crate::project::{Project, fragment, glsl_compilers};

#[test]
fn an_include_flag_counts_as_an_include_folder() {
    for compiler in glsl_compilers()
        .into_iter()
        .filter(|it| !it.contains("process"))
    {
        let project = Project::new("", &[("a.frag", &fragment("#include <gain.h>", "GAIN"))]);
        let absolute = project.path("my lib").display().to_string();
        project.write("flags.txt", "# Where gain.h is.\n-I \"my lib\"\n");
        for arguments in [
            format!("'-I{absolute}'"),
            format!("'-I', '{absolute}'"),
            "'@flags.txt'".into(),
        ] {
            project.write(
                "settings.toml",
                format!("compiler = '{compiler}'\ncompiler-args = [{arguments}]"),
            );
            for gain in ["2.5", "3.5"] {
                project.write("my lib/gain.h", format!("#define GAIN {gain}\n"));
                project.build().ok();
                project.assert_holds("a.frag.spv", &[gain]);
            }
        }
    }
}

#[test]
fn a_file_that_an_argument_names_is_in_the_key() {
    if !require(&["glslc"]) {
        return;
    }
    let source = fragment("", "float(gl_MaxDrawBuffers) + 0.5");
    let project = Project::with_compiler(
        "glslc",
        "compiler-args = ['-flimit-file', 'limits.conf']",
        &[("a.frag", &source)],
    );
    for most in [5, 7] {
        project.write("limits.conf", format!("MaxDrawBuffers {most}\n"));
        assert_eq!(project.build().ok().rebuilt().len(), 1);
        project.assert_holds("a.frag.spv", &[&format!("{most}.5")]);
    }
    assert!(project.build().ok().rebuilt().is_empty());
    project.write("settings.toml", "compiler-args = ['@loop.txt']");
    project.write("loop.txt", "@loop.txt");
    project
        .build()
        .fails_with(&["compiler-args", "leads back to itself"]);
}
