use crate::project::{Project, assert_has, fragment, glsl_compilers};

#[test]
fn every_stage_compiles() {
    let (rays, mesh) = (
        "#extension GL_EXT_ray_tracing : require",
        "#extension GL_EXT_mesh_shader : require",
    );
    let mesh_layout =
        format!("{mesh}\nlayout(triangles, max_vertices = 3, max_primitives = 1) out;");
    let stages = [
        ("vert", "Vertex", ""),
        ("tesc", "TessellationControl", "layout(vertices = 3) out;"),
        ("tese", "TessellationEvaluation", "layout(triangles) in;"),
        (
            "geom",
            "Geometry",
            "layout(points) in; layout(points, max_vertices = 1) out;",
        ),
        ("frag", "Fragment", ""),
        ("comp", "GLCompute", ""),
        ("task", "Task", mesh),
        ("mesh", "Mesh", &mesh_layout),
        ("rgen", "RayGeneration", rays),
        ("rint", "Intersection", rays),
        ("rahit", "AnyHit", rays),
        ("rchit", "ClosestHit", rays),
        ("rmiss", "Miss", rays),
        ("rcall", "Callable", rays),
    ];
    for compiler in glsl_compilers() {
        let project = Project::with_compiler(compiler, "", &[]);
        for (extension, _, head) in stages {
            project.write(
                &format!("shaders/x.{extension}"),
                format!("#version 460\n{head}\nvoid main() {{}}\n"),
            );
        }
        project.build().ok();
        for (extension, model, _) in stages {
            project.assert_holds(
                &format!("x.{extension}.spv"),
                &[&format!("OpEntryPoint {model}")],
            );
        }
    }
}

#[test]
fn the_stage_comes_from_a_name_a_pragma_or_a_setting() {
    let (plain, marked) = (
        fragment("", "1.0"),
        fragment("#pragma shader_stage(fragment)", "1.0"),
    );
    for compiler in glsl_compilers() {
        let files = [
            ("a.frag.glsl", &*plain),
            ("b.glsl", &marked),
            ("c.glsl", &plain),
            ("d.glsl", &plain),
        ];
        let project = Project::with_compiler(
            compiler,
            "overrides = [{ glob = 'c.glsl', stage = 'fragment' }]",
            &files,
        );
        assert_eq!(
            project
                .build()
                .fails_with(&["d.glsl", "stage is unknown"])
                .failed(),
            ["d.glsl.spv"]
        );
        ["a.frag.glsl.spv", "b.glsl.spv", "c.glsl.spv"]
            .iter()
            .for_each(|output| project.assert_holds(output, &["Fragment"]));
    }
}

#[test]
fn the_target_sets_the_version_and_the_front_end_does_not_optimize() {
    let source = fragment("float one() { return 1.0; }", "one()");
    let settings = "preset = 'none'\noverrides = [{ glob = 'old.*', target-env = 'vulkan1.0' }, \
                    { glob = 'odd.*', target-env = 'vulkan1.1spv1.4' }, { glob = 'new.*', target-env = 'spv1.6' }]";
    let versions = [
        ("old.frag", 0),
        ("odd.frag", 4),
        ("default.frag", 5),
        ("new.frag", 6),
    ];
    for compiler in glsl_compilers() {
        let project = Project::with_compiler(
            compiler,
            settings,
            &versions.map(|(name, _)| (name, &*source)),
        );
        project.build().ok();
        for (name, minor) in versions {
            assert_eq!(
                project.words(&format!("{name}.spv"))[1],
                0x1_0000 | minor << 8,
                "{compiler} {name}"
            );
        }
        project.assert_holds("default.frag.spv", &["OpFunctionCall"]);
    }
}

#[test]
fn encodings_and_names_do_not_matter() {
    let source = fragment("#include \"näme with space.glsl\"", "VALUE");
    let include = "// é\n#define VALUE \\\n 7.5\n";
    let utf16: Vec<u8> = format!("\u{feff}{source}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let files = [
        ("plain.frag", source.clone().into_bytes()),
        (
            "LOUD.FRAG",
            format!("\u{feff}{}", source.replace('\n', "\r\n")).into_bytes(),
        ),
        ("-o $(x) 影.frag", source.trim_end().into()),
        ("@wide.frag", utf16),
        ("latin1.frag", [b"// caf\xe9\n", source.as_bytes()].concat()),
    ];
    for compiler in glsl_compilers() {
        let project = Project::with_compiler(compiler, "", &[]);
        project.write(
            "shaders/näme with space.glsl",
            format!("\u{feff}{}", include.replace('\n', "\r\n")),
        );
        files
            .iter()
            .for_each(|(name, bytes)| project.write(&format!("shaders/{name}"), bytes));
        project.build_with(|command| command.arg("--no-cache")).ok();
        project.assert_holds("plain.frag.spv", &["7.5"]);
        for (name, _) in &files {
            assert_eq!(
                project.words(&format!("{name}.spv")),
                project.words("plain.frag.spv"),
                "{compiler} {name}"
            );
        }
    }
}

#[test]
fn what_is_no_source_is_named_as_such() {
    let lfs = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n";
    let project = Project::new(
        "",
        &[
            ("a.frag", " \n"),
            ("b.frag", lfs),
            ("c.frag", "#\0v\0e\0"),
            ("d.frag", "\x03\x02\x23\x07"),
        ],
    );
    project
        .build()
        .fails_with(&["is empty", "Git LFS", "zero byte", "SPIR-V binary"]);
}

#[test]
fn errors_show_the_users_text_through_includes() {
    let main = fragment("#include \"lib/outer.glsl\"", "after");
    let files = [
        ("a.frag", &*main),
        ("lib/outer.glsl", "// first\n#include \"inner.glsl\"\n"),
        ("lib/inner.glsl", "\n\nfloat f() { return inside; }\n"),
    ];
    for compiler in glsl_compilers() {
        let project = Project::with_compiler(compiler, "defines = { A = 1, B = 2 }", &files);
        project.build().fails_with(&[
            "'inside' : undeclared identifier",
            "--> shaders/lib/inner.glsl:3:20",
            "3 | float f() { return inside; }\n  |                    ^^^^^^\n",
            "included from shaders/lib/outer.glsl:2",
            "included from shaders/a.frag:2",
            "--> shaders/a.frag:4:23",
        ]);
    }
}

#[test]
fn warnings_are_shown_again_from_the_cache() {
    for compiler in glsl_compilers() {
        let project = Project::with_compiler(
            compiler,
            "",
            &[("a.frag", &fragment("#extension GL_none : warn", "1.0"))],
        );
        let (cold, warm) = (project.build().ok(), project.build().ok());
        assert_has(
            &cold.stderr,
            &["warning", "shaders/a.frag:2", "#extension GL_none : warn"],
        );
        assert!(warm.rebuilt().is_empty());
        assert_eq!(cold.stderr, warm.stderr);
    }
}

#[test]
fn debug_information_names_files_from_the_shader_folder() {
    let source = fragment("#include \"../../common/value.glsl\"", "value()");
    for compiler in glsl_compilers()
        .into_iter()
        .filter(|compiler| *compiler != "glslang-in-process")
    {
        let checkouts = [(); 2].map(|()| {
            Project::with_compiler(compiler, "debug-info = true", &[("a/x.frag", &source)])
        });
        for project in &checkouts {
            project.write(
                "common/value.glsl",
                "float value() { return gl_FragCoord.x; }",
            );
            project.build().ok();
        }
        checkouts[0].assert_holds(
            "a/x.frag.spv",
            &[
                "OpString \"a/x.frag\"",
                "OpString \"../common/value.glsl\"",
                "OpLine",
            ],
        );
        assert_eq!(
            checkouts[0].words("a/x.frag.spv"),
            checkouts[1].words("a/x.frag.spv")
        );
    }
}

#[test]
fn combined_samplers_split_through_arrays_and_calls() {
    let head = "#extension GL_EXT_nonuniform_qualifier : require\n\
                layout(binding = 0) uniform sampler2D many[];\nlayout(binding = 1) uniform sampler2DShadow shadow;\n\
                layout(binding = 101) uniform sampler plain; layout(binding = 3) uniform texture2D bare;\n\
                layout(binding = 4) uniform samplerBuffer texels;\nlayout(location = 0) flat in int index;\n\
                float fetch(sampler2D image) { return texelFetch(image, ivec2(0), 0).r + texture(image, vec2(0)).r; }";
    let value = "fetch(many[1]) + texture(many[nonuniformEXT(index)], vec2(0)).r + texture(shadow, vec3(0)) + \
                 texture(sampler2D(bare, plain), vec2(0)).r + texelFetch(texels, 0).r";
    let Some(compiler) = glsl_compilers().pop() else {
        return;
    };
    let has_peer = shaderpipe_testkit::tools::require(&["spirv-val"]);
    let settings = format!("spirv-val = {has_peer}");
    let project =
        Project::with_compiler(compiler, &settings, &[("a.frag", &fragment(head, value))]);
    for (preset, target) in [("none", "vulkan1.0"), ("performance", "vulkan1.2")] {
        let flags = [
            "--split-combined-image-sampler",
            "--preset",
            preset,
            "--target-env",
            target,
        ];
        project.build_with(|command| command.args(flags)).ok();
        let reflection = shaderpipe::reflect(&project.words("a.frag.spv")).unwrap();
        let bindings = reflection.bindings.iter();
        let bindings: Vec<_> = bindings
            .map(|it| format!("{} {} {}", it.binding, it.name, it.kind.name()))
            .collect();
        let expected = "0 many sampled-image, 1 shadow sampled-image, 3 bare sampled-image, 4 texels uniform-texel-buffer, \
                        100 many_sampler sampler, 101 plain sampler, 102 shadow_sampler sampler";
        assert_eq!(bindings.join(", "), expected);
    }
}
