//! File tests: assembly in, passes, assembly out. The folders are read at run time, so a new test needs no build.
//! docs/testing.md describes them.

mod case;
mod round_trip;
mod source;
mod specializer;
mod summary;

use std::collections::BTreeSet;
use std::{env, fs};

use case::{Case, behaves_alike, root};
use shaderpipe_spirv::opt::{self, Optimizer, Plan, Preset, Settings};
use shaderpipe_spirv::{disassemble, module::Module, optimize};

/// Every file test whose path holds the text in `SHADERPIPE_FILETESTS`.
fn cases() -> Vec<Case> {
    let filter = env::var("SHADERPIPE_FILETESTS").unwrap_or_default();
    let names = |path| {
        let entries = fs::read_dir(root().join(path)).into_iter().flatten();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap())
    };
    let files: BTreeSet<String> = names(String::new())
        .filter(|folder| folder != "preludes")
        .flat_map(|folder| names(folder.clone()).map(move |file| format!("{folder}/{file}")))
        .filter(|name| name.ends_with(".spvasm") && name.contains(&filter))
        .collect();
    assert!(!files.is_empty(), "no file test's path holds `{filter}`");
    files.iter().map(|name| Case::read(name)).collect()
}

/// Reports every case that fails, not only the first.
fn for_each(cases: &[Case], check: impl Fn(&Case) -> Result<(), String>) {
    let fault = |case: &Case| Some(format!("{}: {}", case.name, check(case).err()?));
    let faults: Vec<String> = cases.iter().filter_map(fault).collect();
    assert!(
        faults.is_empty(),
        "{} of {} fail:\n\n{}",
        faults.len(),
        cases.len(),
        faults.join("\n\n")
    );
}

fn run(words: &[u32], flags: &[&str]) -> Result<Vec<u32>, String> {
    optimize(words, flags).map_err(|error| format!("{flags:?}: {error}"))
}

#[test]
fn files() {
    let blesses = env::var_os("SHADERPIPE_BLESS").is_some();
    for_each(&cases(), |case| case.check(blesses));
}

#[test]
fn every_pass_and_flag_has_a_file_in_which_it_does_something() {
    let mut cases = cases();
    cases.retain(|case| !case.has("unchanged") && !case.has("fails"));
    let words = |case: &Case| -> Vec<String> {
        let flags = case
            .values("run")
            .flat_map(|flags| flags.split([' ', '=', ',']));
        flags.map(str::to_owned).collect()
    };
    let mut missing: Vec<&str> = opt::pass_names()
        .filter(|&pass| {
            let mut own = cases
                .iter()
                .filter(|case| case.name.starts_with(&format!("{pass}/")));
            !own.any(|case| words(case).iter().any(|word| word == pass))
        })
        .collect();

    let (help, used) = (
        opt::flag_help(),
        cases.iter().flat_map(words).collect::<BTreeSet<_>>(),
    );
    let (passes, _) = help.split_once("\nOptions:").unwrap();
    let flags: Vec<&str> = passes
        .lines()
        .filter_map(|line| line.trim_start().split([' ', '=']).next())
        .filter(|&flag| flag.starts_with('-') && flag != "-Oconfig")
        .collect();
    assert!(flags.len() > 40, "{help}");
    missing.extend(flags.iter().filter(|&&flag| !used.contains(flag)));
    assert_eq!(missing, [""; 0]);
}

#[test]
fn each_preset_keeps_what_each_input_does_and_size_never_grows_it() {
    let mut cases = cases();
    cases.retain(Case::is_legal);
    for_each(&cases, |case| {
        let input = run(&case.words()?, &["--strip-debug"])?;
        for preset in ["-O", "-Os", "--light"] {
            let output = run(
                &input,
                &[preset, "--validate-after-all", "--preserve-spec-constants"],
            )?;
            if preset == "-Os" && output.len() > input.len() {
                return Err(format!(
                    "-Os makes {} words of {}",
                    output.len(),
                    input.len()
                ));
            } else if !case.has("exempt") {
                behaves_alike(&input, &output).map_err(|fault| format!("{preset}: {fault}"))?;
            }
        }
        Ok(())
    });
}

/// The instructions that compute the value that is stored in the position, as one nested expression.
fn position(words: &[u32]) -> String {
    fn expand(text: &str, id: &str) -> String {
        let line = source::instructions(text).find(|line| source::result(line) == Some(id));
        let Some(line) = line.filter(|line| source::opcode(line) != "OpVariable") else {
            return id.into();
        };
        let operands = line.split(' ').skip(2).map(|word| expand(text, word));
        format!("({})", operands.collect::<Vec<_>>().join(" "))
    }
    let text = disassemble(words).unwrap();
    let store = source::instructions(&text)
        .filter(|line| line.starts_with("OpStore"))
        .last();
    expand(&text, store.unwrap().rsplit(' ').next().unwrap())
}

#[test]
fn an_invariant_position_does_not_depend_on_the_rest_of_the_shader() {
    for flags in [
        &["-O"][..],
        &["-Os"],
        &["--light"],
        &["-O", "--inexact-floats"],
    ] {
        let [depth, colour] = ["depth", "colour"].map(|name| {
            let words = Case::read(&format!("miscompiles/invariant_{name}.spvasm")).words();
            position(&run(&words.unwrap(), flags).unwrap())
        });
        assert_eq!(depth.matches("OpVectorTimesScalar").count(), 2, "{depth}");
        assert_eq!(depth, colour, "{flags:?}");
    }
}

/// A shader with work for several passes.
const LAYERED: &str = "presets/layers.spvasm";

#[test]
fn the_ir_is_printed_after_the_named_passes_alone() {
    let words = Case::read(LAYERED).words().unwrap();
    let printed = |flag: &str| {
        let (flags, mut log) = (["-O", flag].map(String::from), String::new());
        let output = opt::optimize_with_log(
            &flags,
            &mut |_| unreachable!(),
            &mut || Ok(words.clone()),
            &mut |text| log += text,
            &mut |_| {},
        );
        output.map(|output| {
            assert_eq!(output, run(&words, &["-O"]).unwrap());
            log
        })
    };
    let headings = |log: &str| -> BTreeSet<String> {
        let names = log.lines().filter_map(|line| line.strip_prefix("; After "));
        names.map(str::to_owned).collect()
    };
    let log = printed("--print-after=mem2reg,dead-code").unwrap();
    assert_eq!(Vec::from_iter(headings(&log)), ["dead-code", "mem2reg"]);
    let (first, last) = (
        log.split("; After").nth(1).unwrap(),
        log.rsplit("; After").next().unwrap(),
    );
    assert!(
        first.contains("IMul") && !last.contains("IMul") && last.contains("Store"),
        "{log}"
    );
    assert!(headings(&printed("--print-after=all").unwrap()).len() > 8);
    let error = printed("--print-after=mem2rag").unwrap_err().to_string();
    assert!(
        error.contains("mem2rag") && error.contains("mem2reg"),
        "{error}"
    );
}

#[test]
fn blame_names_the_pass_that_first_shows_a_fault() {
    // Each "fault" is the loss of something that one pass removes.
    for (name, lost, culprit) in [
        (LAYERED, "OpFunctionCall", Some("inline")),
        (LAYERED, "OpStore %local", Some("mem2reg")),
        (LAYERED, "OpIMul", Some("simplify")),
        (LAYERED, "OpBitReverse", Some("dead-code")),
        (
            "dead-functions/uncalled.spvasm",
            "%unused",
            Some("dead-functions"),
        ),
        (LAYERED, "OpEntryPoint", None),
        (
            "unroll-marked/counted.spvasm",
            "OpLoopMerge",
            Some("unroll-marked"),
        ),
    ] {
        let module = Module::parse(Case::read(name).words().unwrap()).unwrap();
        let mut fault_of = |plan: &Plan| {
            let mut words = Vec::new();
            Optimizer::default().run(&module, plan, &mut words).unwrap();
            // Whatever run it stops after, the module must be valid.
            shaderpipe_spirv::validate(&words, &Default::default()).unwrap();
            (!disassemble(&words).unwrap().contains(lost)).then_some(())
        };
        let plan = Plan::preset(Preset::Performance, &Settings::default());
        assert_eq!(
            opt::blame(&module, &plan, &mut fault_of).map(|it| it.0),
            culprit,
            "{lost}"
        );
    }
}
