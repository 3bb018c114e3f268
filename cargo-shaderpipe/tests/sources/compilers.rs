//! Finding and running compilers. Scripts stand in for them where a test must see or steer what they do.

use crate::project::{Project, fragment};

#[test]
fn a_missing_compiler_is_one_error_that_says_how_to_get_it() {
    let (glsl, slang) = (
        fragment("", "1.0"),
        "[shader(\"compute\")] [numthreads(1, 1, 1)] void main() {}",
    );
    let files = [
        ("a.frag", &*glsl),
        ("b.frag", &glsl),
        ("c.slang", slang),
        ("d.rmiss.hlsl", "void main() {}"),
    ];
    let project = Project::with_compiler("glslc", "", &files);
    let build = project
        .build_with(|command| command.env("PATH", ""))
        .fails_with(&["glslc", "slangc", "dxc"]);
    assert_eq!(
        build.stderr.matches("Install the Vulkan SDK").count(),
        3,
        "{}",
        build.stderr
    );
    assert_eq!(build.failed().len(), 4);

    project.write("settings.toml", "compiler-paths.glslc = 'tools/glslc'");
    project
        .build()
        .fails_with(&["tools/glslc", "no program is there"]);
}

#[cfg(unix)]
mod scripted {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::project::assert_has;

    /// Copies a module to the last argument.
    const SUCCEED: &str = "for last; do :; done; cp \"$here/module.spv\" \"$last\"";

    /// A compiler that logs its arguments, one call a line, and then does `action`.
    fn install(project: &Project, path: &str, version: &str, action: &str) {
        let module = "; Version: 1.0\nOpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint Vertex %1 \"main\"\n\
                      %2 = OpTypeVoid\n%3 = OpTypeFunction %2\n%1 = OpFunction %2 None %3\n%4 = OpLabel\nOpReturn\nOpFunctionEnd";
        project.write(
            "module.spv",
            shaderpipe_testkit::tools::to_bytes(&shaderpipe::assemble(module).unwrap()),
        );
        let log = "(printf '[%s]' \"$@\"; echo) >> \"$here/calls\"";
        let here = project.path("").display().to_string();
        project.write(
            path,
            format!("#!/bin/sh\nhere='{here}'\n{log}\n[ \"$1\" = --version ] && exec echo {version}\n{action}\n"),
        );
        fs::set_permissions(project.path(path), Permissions::from_mode(0o755)).unwrap();
    }

    fn take_calls(project: &Project) -> String {
        let calls = project.read("calls");
        project.write("calls", "");
        calls
    }

    #[test]
    fn the_version_is_in_the_key_and_a_warm_build_starts_nothing() {
        let project = Project::new(
            "compiler-paths.glslc = 'tools/cc'",
            &[("a.vert", "void main() {}")],
        );
        install(&project, "tools/cc", "1", SUCCEED);
        project.build().ok();
        assert_eq!(take_calls(&project).lines().count(), 2);
        project.build().ok();
        assert_eq!(take_calls(&project), "");

        install(
            &project,
            "tools/cc",
            "1",
            &format!("{SUCCEED} # reinstalled"),
        );
        project.build().ok();
        assert_eq!(take_calls(&project), "[--version]\n");
        install(&project, "tools/cc", "2.0", SUCCEED);
        project.build().ok();
        assert_has(&take_calls(&project), &["[./a.vert]"]);
    }

    #[test]
    fn the_sdk_comes_before_the_path_and_no_shell_reads_the_arguments() {
        let settings = "defines.A = '$(touch x); \"*\"'\ncompiler-args = ['-w', 'a b']";
        let project = Project::new(settings, &[("a.vert", "void main() {}")]);
        install(&project, "sdk/bin/glslc", "1", SUCCEED);
        project
            .build_with(|command| command.env("VULKAN_SDK", project.path("sdk")))
            .ok();
        assert_has(
            &take_calls(&project),
            &["[-O0]", "[-w][a b]", "[-DA=$(touch x); \"*\"]"],
        );
    }

    #[test]
    fn a_compiler_that_hangs_crashes_or_lies_is_reported() {
        let project = Project::new(
            "compiler-paths.glslc = 'tools/cc'\ntime-limit = 2",
            &[("a.vert", "void main() {}")],
        );
        for (action, error) in [
            ("exec sleep 600", "time limit of 2 s"),
            ("exec yes", "time limit of 2 s"),
            ("echo out of luck; exit 3", "out of luck"),
            ("exit 0", "wrote no usable module"),
        ] {
            install(&project, "tools/cc", "1", action);
            project.build().fails_with(&["a.vert", error]);
        }
    }

    /// dxc itself is not tested: this holds its command line to what its documentation asks for.
    #[test]
    fn dxc_gets_profiles_entry_points_and_targets() {
        let files = [
            ("a.vert.hlsl", "float4 main() : SV_Position { return 0; }"),
            ("b.hlsl", "[shader(\"miss\")] void missed(inout P p) {}"),
            ("c.hlsl", "export float f() { return 1; }"),
        ];
        let settings = "compiler-paths.dxc = 'tools/dxc'\njobs = 1\n\
                        overrides = [{ glob = 'c.hlsl', profile = 'lib_6_3', target-env = 'spv1.5' }]";
        let project = Project::new(settings, &files);
        install(&project, "tools/dxc", "1", SUCCEED);
        project.build().ok();
        let calls = [
            "[-spirv][-O0][-fspv-preserve-bindings][-fspv-preserve-interface][-Vd][-T][vs_6_5][-E][main]\
             [-fspv-target-env=vulkan1.2][-I./][./a.vert.hlsl][-Fo]",
            "[-fspv-preserve-interface][-Vd][-T][lib_6_5][-fspv-target-env=vulkan1.2][-I./][./b.hlsl]",
            "[-O0][-fcgl][-Vd][-T][lib_6_3][-fspv-target-env=universal1.5][-I./][./c.hlsl]",
        ];
        assert_has(&take_calls(&project), &calls);

        project.write(
            "settings.toml",
            "compiler-paths.dxc = 'tools/dxc'\nregister-shifts.t = 16\ninclude = 'a.*'",
        );
        project.build().ok();
        assert_has(&take_calls(&project), &["[-fvk-t-shift][16][all]"]);
    }

    #[test]
    fn a_library_from_dxc_loses_its_unused_capabilities() {
        let settings = "compiler-paths.dxc = 'tools/dxc'\nprofile = 'lib_6_3'\npreset = 'none'";
        let project = Project::new(settings, &[("a.hlsl", "export float f() { return 1; }")]);
        install(&project, "tools/dxc", "1", SUCCEED);
        let raw = shaderpipe::assemble(include_str!("dxc_raw.spvasm")).unwrap();
        project.write("module.spv", shaderpipe_testkit::tools::to_bytes(&raw));
        project.build().ok();
        let listing = project.listing("a.hlsl.spv");
        assert!(
            listing.matches("OpCapability").count() == 1 && !listing.contains("OpExtension"),
            "{listing}"
        );
    }

    /// As Debian 12 has it.
    #[test]
    fn hlsl_builds_with_a_glslc_that_cannot_preserve_bindings() {
        let source = "float4 main() : SV_Position { return 0; }";
        let files = [
            ("a.vert.hlsl", source),
            ("b.vert.hlsl", &*format!("{source}\n")),
        ];
        let project = Project::new("compiler-paths.glslc = 'tools/cc'\njobs = 1", &files);
        let refuse = "case \"$*\" in *-fpreserve-bindings*) \
                      echo \"glslc: error: unknown argument: '-fpreserve-bindings'\"; exit 1; esac";
        install(&project, "tools/cc", "1", &format!("{refuse}\n{SUCCEED}"));
        project.build().ok();
        assert_eq!(
            take_calls(&project).matches("-fpreserve-bindings").count(),
            1
        );
    }

    /// The compiler's child holds a pipe, which reads to its end only once that child is gone.
    fn with_a_lingering_child(settings: &str) -> Project {
        let project = Project::new(
            &format!("compiler-paths.glslc = 'tools/cc'\n{settings}"),
            &[("a.vert", "void main() {}")],
        );
        let made = std::process::Command::new("mkfifo")
            .arg(project.path("pipe"))
            .status();
        assert!(made.unwrap().success());
        install(
            &project,
            "tools/cc",
            "1",
            "(sleep 20; echo survived) > \"$here/pipe\" & wait",
        );
        project
    }

    #[test]
    fn a_compilers_children_end_with_it() {
        let project = with_a_lingering_child("time-limit = 1");
        std::thread::scope(|scope| {
            scope.spawn(|| project.build().fails_with(&["time limit"]));
            assert_eq!(project.read("pipe"), "");
        });
    }

    #[test]
    fn a_compiler_ends_with_an_interrupted_build() {
        let project = with_a_lingering_child("");
        let mut build = project.command("build").spawn().unwrap();
        let pipe = std::fs::File::open(project.path("pipe")).unwrap();
        build.kill().unwrap();
        build.wait().unwrap();
        assert_eq!(std::io::read_to_string(pipe).unwrap(), "");
    }
}
