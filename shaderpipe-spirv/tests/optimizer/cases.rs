//! Runs the files in `cases`. Comments at the top of each say what to run, and what the disassembly must then show:
//!
//! | Line | Meaning |
//! |---|---|
//! | `run: FLAGS \| FLAGS` | The lines up to the next `run` hold for each of these lists of flags |
//! | `gone: PATTERN` | The input has it and the output does not |
//! | `made: PATTERN` | The output has it and the input does not |
//! | `kept: PATTERN` | Both have it, equally often |
//! | `3: PATTERN` | The output has it three times |
//! | `not-compared` | The interpreter does not judge the output, as where a flag is meant to change behaviour |

use shaderpipe_spirv::disassemble;
use shaderpipe_testkit::tools::{require, spirv_val, spirv_val_all};

use crate::{PRESERVE, PRESETS, compile, count, files, judge_with, optimize};

#[derive(Clone)]
struct Run<'a> {
    flags: Vec<&'a str>,
    checks: Vec<(&'a str, &'a str)>,
}

fn runs(text: &str) -> Vec<Run<'_>> {
    let lines = text
        .lines()
        .filter_map(|line| line.strip_prefix("//! ").or(line.strip_prefix(";! ")));
    let lines: Vec<_> = lines
        .map(|line| line.split_once(": ").unwrap_or((line, "")))
        .collect();
    let groups = lines.chunk_by(|_, next| next.0 != "run");
    groups
        .flat_map(|group| {
            group[0].1.split(" | ").map(|flags| Run {
                flags: flags.split(' ').collect(),
                checks: group[1..].to_vec(),
            })
        })
        .collect()
}

fn fault(input: &[u32], output: &[u32], run: &Run) -> Result<(), String> {
    for &(kind, pattern) in &run.checks {
        let (before, after) = (count(pattern, input), count(pattern, output));
        let holds = match kind {
            "gone" => before > 0 && after == 0,
            "made" => before == 0 && after > 0,
            "kept" => before > 0 && after == before,
            "not-compared" => true,
            number => after == number.parse::<usize>().unwrap(),
        };
        if !holds {
            return Err(format!(
                "`{kind}: {pattern}`, but the input has {before} and the output {after}"
            ));
        }
    }
    if run.checks.contains(&("not-compared", "")) {
        spirv_val(output, &[])
    } else {
        judge_with(input, output, run.flags.contains(&"--inexact-floats"))
    }
}

#[test]
fn each_case_holds() {
    if !require(&["glslangValidator", "spirv-val"]) {
        return;
    }
    let mut faults = Vec::new();
    for (name, text) in files("cases") {
        let input = compile(&name, &text, &[]);
        assert!(!runs(&text).is_empty(), "{name} runs nothing");
        for run in runs(&text) {
            assert!(
                !run.checks.is_empty(),
                "{name} checks nothing of {:?}",
                run.flags
            );
            let outcome = optimize(&input, &run.flags)
                .map_err(|error| error.to_string())
                .and_then(|output| {
                    fault(&input, &output, &run)
                        .map_err(|fault| format!("{fault}\n{}", disassemble(&output).unwrap()))
                });
            faults.extend(
                outcome
                    .err()
                    .map(|fault| format!("FAULT {name} {:?}: {fault}", run.flags)),
            );
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn debug_information_stays_valid_and_blocks_nothing() {
    if !require(&["glslangValidator", "spirv-val"]) {
        return;
    }
    const WORK: &str =
        r"= Op(Load|FunctionCall|Phi|Select|[FI](Add|Mul))\b|Op(Store|LoopMerge|SelectionMerge)";
    let sources = files("cases").into_iter().chain(files("traps"));
    let mut outputs = Vec::new();
    for (name, text) in
        sources.filter(|(name, _)| !name.ends_with(".spvasm") && !name.ends_with(".tsv"))
    {
        // The source is embedded, and its comments would match.
        let text: String = text
            .lines()
            .filter(|line| !line.starts_with("//"))
            .map(|line| format!("{line}\n"))
            .collect();
        let [plain, lines, full] =
            [&[][..], &["-g"], &["-gVS"]].map(|args| compile(&name, &text, args));
        for preset in PRESETS {
            let run = |words: &[u32]| {
                optimize(words, &[&PRESERVE[..], &[preset]].concat())
                    .unwrap_or_else(|error| panic!("{name}: {error}"))
            };
            let work = count(WORK, &run(&plain));
            for (input, mark) in [(&lines, "OpLine"), (&full, "DebugLine")] {
                let output = run(input);
                // What the debugger is told can outgrow the savings, and then `size` undoes its work.
                let is_undone = preset == "-Os" && count(WORK, &output) == count(WORK, input);
                assert!(
                    count(WORK, &output) <= work || is_undone,
                    "{name} {preset}: {mark} blocks something"
                );
                assert!(count(mark, &output) > 0, "{name} {preset}: {mark} is lost");
                outputs.push((format!("{name} {preset} {mark}"), output));
            }
        }
    }
    let modules: Vec<&[u32]> = outputs.iter().map(|(_, words)| &words[..]).collect();
    for (verdict, (what, _)) in spirv_val_all(&modules, &["--target-env", "vulkan1.3"])
        .iter()
        .zip(&outputs)
    {
        assert_eq!(verdict, &Ok(()), "{what}");
    }
}
