//! What a build does when the optimizer has a bug, which only a test inside the crate can arrange.

use std::cell::Cell;
use std::fs;

use spirv::Op;

use crate::module::Module;
use crate::opt::{Optimizer, Plan};
use crate::report::{MessageFormat, Status};
use crate::{Builder, Output, Result, Verdict, binary, text};

const SHADER: &str = r#"
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint Fragment %main "main" %in %out
    OpExecutionMode %main OriginUpperLeft
    OpName %out "color"
    OpDecorate %in Location 0
    OpDecorate %out Location 0
    %void = OpTypeVoid
    %float = OpTypeFloat 32
    %signature = OpTypeFunction %void
    %input = OpTypePointer Input %float
    %output = OpTypePointer Output %float
    %in = OpVariable %input Input
    %out = OpVariable %output Output
    %half = OpConstant %float 0.5
    %main = OpFunction %void None %signature
    %entry = OpLabel
    %x = OpLoad %float %in
    %sum = OpFAdd %float %x %half
    OpStore %out %sum
    OpReturn
    OpFunctionEnd
"#;

#[derive(Clone, Copy)]
enum Bug {
    /// Puts this in place of each `OpFAdd`.
    Opcode(Op),
    Panic,
}

thread_local! {
    static BUG: Cell<Option<Bug>> = const { Cell::new(None) };
}

/// The optimizer, with this thread's bug, if it has one, in the pass `dead-code`.
pub(super) fn optimize_with_a_bug(
    optimizer: &mut Optimizer,
    input: &Module,
    plan: &Plan,
    out: &mut Vec<u32>,
) -> Result<()> {
    optimizer.run(input, plan, out)?;
    let has_run = optimizer.trace().any(|pass| pass == "dead-code");
    match BUG.get().filter(|_| has_run) {
        Some(Bug::Opcode(wrong)) => {
            for inst in Module::parse(out.clone())?
                .insts
                .iter()
                .filter(|inst| inst.op == Op::FAdd)
            {
                out[inst.offset()] = binary::first_word(wrong as u16, 5);
            }
        }
        Some(Bug::Panic) => panic!("out of cheese"),
        None => {}
    }
    Ok(())
}

fn messages(output: &Output) -> String {
    output.report().messages(MessageFormat::Human)
}

/// The verdict of the replay command in `warning`, if it has one.
fn replayed(warning: &str) -> Option<Verdict> {
    let command = warning.split_once("replay: cargo shaderpipe diff ")?.1;
    let words: Vec<_> = command
        .split_whitespace()
        .map(|word| word.trim_matches(['\'', '"']))
        .collect();
    assert_eq!(
        [words[2], words[4], words[5]],
        ["--replay", "--tolerance", "0"]
    );
    let mut options = crate::CompareOptions::default();
    (options.replay, options.tolerance) = (words[3].parse().ok(), 0.0);
    let report = crate::compare_paths(words[0], words[1], &options).unwrap();
    Some(report.shaders()[0].verification()?.verdict)
}

#[test]
fn a_faulty_result_is_reverted_blamed_and_not_cached() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("x.spvasm");
    fs::write(&file, SHADER).unwrap();
    let builder = Builder::new()
        .input(&file)
        .cache_dir(folder.path().join("cache"))
        .jobs(1)
        .keep_modules(true);
    let bugs = [
        (
            Bug::Opcode(Op::FSub),
            "the pass `dead-code` changed the shader's behaviour: color",
            Some(Verdict::Different),
        ),
        (
            Bug::Opcode(Op::IAdd),
            "the pass `dead-code` made an invalid module",
            None,
        ),
        (
            Bug::Panic,
            "the pass `dead-code` panicked: out of cheese",
            None,
        ),
    ];
    for (bug, phrase, verdict) in bugs {
        BUG.set(Some(bug));
        let built = builder.run().unwrap();
        let shader = &built.report().shaders()[0];
        assert_eq!(
            (
                shader.status(),
                shader.verification().map(|found| found.verdict)
            ),
            (Status::Reverted, verdict)
        );
        assert!(
            messages(&built).contains(phrase) && !built.report().has_errors(),
            "{}",
            messages(&built)
        );
        assert_eq!(replayed(&messages(&built)), verdict);
        assert_eq!(built.modules()[0].words(), text::assemble(SHADER).unwrap());
        assert!(messages(&builder.check().unwrap()).contains("fails a check"));
    }
    BUG.set(None);
    assert!(!builder.check().unwrap().report().has_warnings());
}

#[test]
fn verification_catches_what_an_unverified_build_cached() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("x.spvasm");
    fs::write(&file, SHADER).unwrap();
    let builder = Builder::new()
        .input(&file)
        .cache_dir(folder.path().join("cache"))
        .jobs(1);
    BUG.set(Some(Bug::Opcode(Op::FSub)));
    let status = |seeds| {
        builder
            .clone()
            .verify(seeds)
            .run()
            .unwrap()
            .report()
            .shaders()[0]
            .status()
    };
    assert_eq!(
        [status(0), status(4), status(4)],
        [Status::Optimized, Status::Reverted, Status::Reverted]
    );
}

#[test]
fn strict_fails_on_a_change_that_no_test_reaches_even_from_the_cache() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("x.spvasm");
    let never = "OpStore %out %x %square = OpFMul %float %x %x %raised = OpExtInst %float %glsl Exp %square
        %is_low = OpFOrdLessThan %bool %raised %half OpSelectionMerge %end None OpBranchConditional %is_low %rare %end
        %rare = OpLabel %sum =";
    let shader = SHADER
        .replace(
            "OpMemoryModel",
            "%glsl = OpExtInstImport \"GLSL.std.450\" OpMemoryModel",
        )
        .replace("%half =", "%bool = OpTypeBool %half =")
        .replace("%sum =", never)
        .replace("OpReturn", "OpBranch %end %end = OpLabel OpReturn");
    fs::write(&file, shader).unwrap();
    let builder = Builder::new()
        .input(&file)
        .cache_dir(folder.path().join("cache"))
        .jobs(1);
    BUG.set(Some(Bug::Opcode(Op::FSub)));
    let [first, second] = [(); 2].map(|()| builder.run().unwrap());
    let [first, second] = [&first, &second].map(|built| &built.report().shaders()[0]);
    assert_eq!(first.verification().unwrap().verdict, Verdict::Inconclusive);
    assert!(second.is_cache_hit() && second.verification() == first.verification());

    let strict = builder.strict(true).run().unwrap();
    assert_eq!(strict.report().shaders()[0].status(), Status::Failed);
    assert!(
        messages(&strict).contains("changed code never ran"),
        "{}",
        messages(&strict)
    );
}
