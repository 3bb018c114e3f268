//! `same` needs evidence, for every entry point.

use shaderpipe_spirv::Verdict::{Different, Inconclusive, Same};

use crate::support::{
    assert_verdict, compare, compare_with, compile, kernels, seeds_lost, versions,
};

const ENDLESS: &str = "uint n = 0; while (n != 1) n += 2; result.n = n;";

/// Fragment entry points, each of which stores the result of one instruction.
fn entry_points(entries: &[(&str, &str)]) -> Vec<u32> {
    let each = |text: &str| -> String {
        entries
            .iter()
            .map(|(name, value)| text.replace("NAME", name).replace("VALUE", value))
            .collect()
    };
    let text = [
        "OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450\n",
        &each("OpEntryPoint Fragment %NAME \"NAME\" %out\n"),
        &each("OpExecutionMode %NAME OriginUpperLeft\n"),
        "OpDecorate %out Location 0 OpDecorate %imported LinkageAttributes \"imported\" Import
         %void = OpTypeVoid %int = OpTypeInt 32 1 %two = OpConstant %int 2 %six = OpConstant %int 6
         %procedure = OpTypeFunction %void %function = OpTypeFunction %int
         %pointer = OpTypePointer Output %int %out = OpVariable %pointer Output
         %imported = OpFunction %int None %function OpFunctionEnd\n",
        &each(
            "%NAME = OpFunction %void None %procedure %NAME_start = OpLabel
             %NAME_value = VALUE OpStore %out %NAME_value OpReturn OpFunctionEnd\n",
        ),
    ];
    shaderpipe_spirv::assemble(&text.concat()).unwrap()
}

const FOUR: &str = "OpIAdd %int %two %two";
const ALSO_FOUR: &str = "OpISub %int %six %two";
const THREE: &str = "OpSDiv %int %six %two";
const UNKNOWN: &str = "OpFunctionCall %int %imported";

#[test]
fn entry_points_are_paired_by_name_and_each_is_run() {
    let old = entry_points(&[("first", FOUR), ("second", THREE)]);
    let found = compare(
        &old,
        &entry_points(&[("second", THREE), ("first", ALSO_FOUR)]),
    );
    assert_eq!(
        (
            found.verdict,
            found.seeds_compared,
            found.blocks_run,
            found.blocks_total
        ),
        (Same, 64, 2, 2)
    );

    let changed = compare(&old, &entry_points(&[("first", FOUR), ("second", FOUR)]))
        .counterexample
        .unwrap();
    assert_eq!(
        [changed.entry_point, changed.old, changed.new],
        ["second", "3", "4"]
    );
    let lost = compare(&old, &entry_points(&[("first", FOUR)]))
        .counterexample
        .unwrap();
    assert_eq!([lost.entry_point, lost.new], ["second", "missing"]);
    assert_verdict(
        &compare(
            &entry_points(&[("first", FOUR)]),
            &entry_points(&[("renamed", FOUR)]),
        ),
        Same,
    );
}

#[test]
fn what_cannot_be_run_is_inconclusive_even_against_itself() {
    let (known, unknown) = (
        entry_points(&[("main", FOUR)]),
        entry_points(&[("main", UNKNOWN)]),
    );
    let found = compare(&unknown, &unknown);
    assert_eq!(
        (found.verdict, found.seeds_compared, found.blocks_run),
        (Inconclusive, 0, 0)
    );
    assert_eq!(
        found.reasons,
        [(
            "the old module met unsupported call to an imported function".into(),
            32
        )]
    );
    assert_verdict(&compare(&known, &unknown), Inconclusive);

    let half = entry_points(&[("first", UNKNOWN), ("second", FOUR)]);
    assert_verdict(&compare(&half, &half), Inconclusive);
    assert_verdict(
        &compare(
            &half,
            &entry_points(&[("first", UNKNOWN), ("second", THREE)]),
        ),
        Different,
    );
    assert_verdict(
        &compare(&entry_points(&[]), &entry_points(&[])),
        Inconclusive,
    );
}

#[test]
fn no_seeds_are_no_evidence() {
    let module = entry_points(&[("main", FOUR)]);
    assert_verdict(
        &compare_with(&module, &module, |options| options.seeds = 0),
        Inconclusive,
    );
}

#[test]
fn an_endless_loop_is_inconclusive_on_either_side() {
    let sometimes = format!("result.n = 0; if (given.n == 3) {{ {ENDLESS} }}");
    let Some([endless, ending, sometimes]) = kernels([ENDLESS, "result.n = 0;", &sometimes]) else {
        return;
    };
    let compare = |old, new| compare_with(old, new, |options| options.steps = 10_000);
    let found = compare(&endless, &endless);
    assert_verdict(&found, Inconclusive);
    assert_eq!(
        found.reasons,
        [("the old module ran out of steps".into(), 32)]
    );

    // The seeds on which both end do not outweigh one on which only the old module does.
    let found = compare(&ending, &sometimes);
    assert_verdict(&found, Inconclusive);
    assert!(
        found.seeds_compared > 0 && seeds_lost(&found, "only the new module ran out of steps") > 0,
        "{found:?}"
    );
}

#[test]
fn seeds_that_run_out_of_steps_are_counted_and_replaced() {
    let Some([module]) = kernels(["for (uint at = 0; at < given.n; at++) result.n += at;"]) else {
        return;
    };
    let found = compare_with(&module, &module, |options| options.steps = 10_000);
    assert_verdict(&found, Same);
    let lost = seeds_lost(&found, "ran out of steps");
    assert!(
        lost > 0 && lost < 16 && found.seeds_compared >= 32,
        "{found:?}"
    );
}

#[test]
fn a_shader_that_never_reaches_its_stores_is_inconclusive() {
    let guarded = |value: u32| format!("if (given.n * 2 != 1) return; result.n = {value};");
    let Some([old, new]) = kernels([&guarded(1), &guarded(2)]) else {
        return;
    };
    let found = compare(&old, &new);
    assert_verdict(&found, Inconclusive);
    assert_eq!(
        (
            found.blocks_run,
            found.blocks_total,
            seeds_lost(&found, "no defined output")
        ),
        (2, 3, 32)
    );
}

#[test]
fn a_shader_that_has_no_output_is_the_same_as_another_such() {
    let bodies = [
        "",
        "for (int idle = 0; idle < 4; idle++) {}",
        "if (gl_FragCoord.x > 4) discard;",
    ];
    let Some([empty, idle, discarding]) = versions("x.frag", "void main() { BODY }", bodies) else {
        return;
    };
    assert_verdict(&compare(&idle, &empty), Same);
    assert_verdict(&compare(&empty, &discarding), Different);
}

#[test]
fn a_module_that_does_not_parse_is_an_error_that_names_its_side() {
    let module = entry_points(&[("main", FOUR)]);
    let error =
        shaderpipe_spirv::compare(&module, &module[..module.len() - 3], &Default::default())
            .unwrap_err();
    assert!(error.to_string().starts_with("the new module: "), "{error}");
}

/// A vertex shader that declares its index with this signedness, and gives out what `code` makes of its bits.
fn of_vertex_index(signedness: u32, code: &str) -> Vec<u32> {
    let text = format!(
        "OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint Vertex %main \"main\" %index %out
         OpDecorate %index BuiltIn VertexIndex OpDecorate %out Location 0
         %void = OpTypeVoid %procedure = OpTypeFunction %void %int = OpTypeInt 32 {signedness}
         %most = OpConstant %int 2147483647 %input = OpTypePointer Input %int %output = OpTypePointer Output %int
         %index = OpVariable %input Input %out = OpVariable %output Output
         %main = OpFunction %void None %procedure %start = OpLabel %bits = OpLoad %int %index
         %value = {code} OpStore %out %value OpReturn OpFunctionEnd"
    );
    shaderpipe_spirv::assemble(&text).unwrap()
}

#[test]
fn a_built_in_has_one_value_whatever_sign_it_is_declared_with() {
    let [unsigned, signed] = [0, 1].map(|sign| of_vertex_index(sign, "OpCopyObject %int %bits"));
    assert_verdict(&compare(&signed, &unsigned), Same);
    assert_verdict(&compare(&unsigned, &signed), Same);
    // Where both are unsigned, an index buffer can set the top bit.
    let masked = of_vertex_index(0, "OpBitwiseAnd %int %bits %most");
    assert_verdict(&compare(&unsigned, &masked), Different);
}

#[test]
fn rounding_excuses_no_difference_from_a_module_without_floats() {
    let template = "layout(location = 0) flat in int k; layout(location = 0) out int rest; void main() { rest = BODY; }";
    let bodies = ["k % 7", "k - int(floor(float(k) / 7.0)) * 7"];
    let Some([exact, rounded]) = versions("x.frag", template, bodies) else {
        return;
    };
    for seeds in [1, 3] {
        let found = compare_with(&exact, &rounded, |options| options.seeds = seeds);
        assert_verdict(&found, Different);
    }
}

#[test]
fn variables_that_share_a_binding_are_told_apart() {
    let source = |dead: &str, qualifier: &str| {
        format!(
            "layout(binding = 0) uniform sampler2DArray layers;
            layout(binding = 0) uniform usampler2D numbers;
            layout(binding = 1) coherent buffer Unread {{ uint word; }} unread;
            layout(binding = 1) buffer Read {{ uint word; }} read;
            layout(binding = 2) {qualifier} buffer Signed {{ int word; }} as_signed;
            layout(binding = 2) buffer Unsigned {{ uint word; }} as_unsigned;
            layout(binding = 3) buffer Result {{ uint sum; }};
            void main() {{
                {dead}
                sum = texelFetch(numbers, ivec2(0), 0).x + read.word + as_signed.word * as_unsigned.word;
            }}"
        )
    };
    let dead = "vec4 unused = texelFetch(layers, ivec3(0), 0) + unread.word;";
    let sources = [
        source(dead, "coherent"),
        source("", "coherent"),
        source("", ""),
    ];
    let Some(modules) = compile("x.comp", &sources) else {
        return;
    };
    assert_eq!(compare(&modules[0], &modules[1]).counterexample, None);
    let lost = compare(&modules[1], &modules[2]).counterexample.unwrap();
    assert!(lost.output.contains("binding 2"), "{lost}");
    assert_eq!([lost.old, lost.new], ["Coherent", "not Coherent"]);
}
