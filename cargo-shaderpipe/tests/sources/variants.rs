use crate::project::{Project, fragment, glsl_compilers};

const HEAD: &str =
    "layout(constant_id = 3) const float GAIN = 1.0;\n#ifndef BOOST\n#define BOOST 0\n#endif";

#[test]
fn a_matrix_covers_defines_and_constants() {
    let settings = "defines = { BASE = '(0.25 * 2.0)' }\n\
                    variants = { defines = { BOOST = [false, true] }, constants = { GAIN = [3, 5] } }";
    for compiler in glsl_compilers() {
        let project = Project::with_compiler(
            compiler,
            settings,
            &[("a.frag", &fragment(HEAD, "(BASE + BOOST) * GAIN"))],
        );
        assert_eq!(project.build().ok().outputs().len(), 4);
        for (name, value) in [
            ("false.GAIN-3", "1.5"),
            ("false.GAIN-5", "2.5"),
            ("true.GAIN-3", "4.5"),
            ("true.GAIN-5", "7.5"),
        ] {
            let output = format!("a.frag.BOOST-{name}.spv");
            project.assert_holds(&output, &[&format!("OpConstant %float {value}")]);
            assert!(!project.listing(&output).contains("OpSpecConstant"));
        }
    }
}

#[test]
fn a_list_names_the_variant_that_fails() {
    let settings = "variants = [{ name = 'old', defines = { VALUE = 1.5 }, target-env = 'vulkan1.0' },\n\
                    { name = 'broken', defines = { VALUE = 'missing' } }]";
    for compiler in glsl_compilers() {
        let project =
            Project::with_compiler(compiler, settings, &[("a.frag", &fragment("", "VALUE"))]);
        let build =
            project
                .build()
                .fails_with(&["'missing'", "variant `broken`", "shaders/a.frag:4"]);
        assert_eq!(build.failed(), ["a.frag.broken.spv"]);
        assert_eq!(project.words("a.frag.old.spv")[1], 0x1_0000);
    }
}

#[test]
fn a_huge_matrix_is_refused_before_any_compiler_runs() {
    let axes: Vec<String> = (0..40).map(|axis| format!("A{axis} = [0, 1]")).collect();
    let project = Project::new(
        &format!("variants.defines = {{ {} }}", axes.join(", ")),
        &[("a.frag", &fragment("", "1.0"))],
    );
    project
        .build()
        .fails_with(&["a.frag", "past the limit of 4096"]);
}
