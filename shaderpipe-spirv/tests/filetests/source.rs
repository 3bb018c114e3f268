//! Makes a whole module of a file test's few lines. docs/testing.md describes the format.

use std::collections::BTreeSet;

/// The parts of a module, in the order that SPIR-V wants them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Capability,
    Extension,
    Import,
    MemoryModel,
    EntryPoint,
    Mode,
    Source,
    Name,
    Decoration,
    Scalar,
    Literal,
    Global,
    Function,
    Entry,
    Local,
    Body,
}

/// The id that a line defines.
pub fn result(line: &str) -> Option<&str> {
    line.split_once(" = ")
        .map(|(id, _)| id)
        .filter(|id| id.starts_with('%'))
}

pub fn opcode(line: &str) -> &str {
    let at = if result(line).is_some() { 2 } else { 0 };
    line.split_whitespace().nth(at).unwrap_or_default()
}

fn ids(line: &str) -> impl Iterator<Item = &str> {
    line.split_whitespace().filter(|word| word.starts_with('%'))
}

/// The instructions of a text, one to a line.
pub fn instructions(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with(';'))
}

/// Where a line that is in no function belongs.
fn section(line: &str) -> Section {
    match opcode(line) {
        "OpCapability" => Section::Capability,
        "OpExtension" => Section::Extension,
        "OpExtInstImport" => Section::Import,
        "OpMemoryModel" => Section::MemoryModel,
        "OpEntryPoint" => Section::EntryPoint,
        "OpExecutionMode" => Section::Mode,
        "OpString" | "OpSource" => Section::Source,
        "OpName" | "OpMemberName" => Section::Name,
        "OpTypeVoid" | "OpTypeBool" | "OpTypeInt" | "OpTypeFloat" => Section::Scalar,
        "OpVariable" if line.split_whitespace().nth(4) == Some("Function") => Section::Local,
        "OpVariable" | "OpUndef" => Section::Global,
        op if op.contains("Decorat") => Section::Decoration,
        op if op.starts_with("OpType") || op.contains("Constant") => Section::Global,
        _ => Section::Body,
    }
}

/// The declaration of a constant that is named as the disassembler would, such as `%float_n0_5`.
fn literal(id: &str) -> Option<String> {
    let (ty, value) = id.split_once('_')?;
    let value = value.replace('n', "-").replace('_', ".");
    let is_number = ["%uint", "%int", "%float"].contains(&ty) && value.parse::<f64>().is_ok();
    is_number.then(|| format!("{id} = OpConstant {ty} {value}"))
}

/// A buffer with a member for each observed value, and the stores to it. `type_of` gives an id's type.
fn observations(observed: &[&str], type_of: impl Fn(&str) -> String) -> Vec<String> {
    let (mut lines, mut members) = (Vec::new(), String::new());
    for (at, id) in observed.iter().enumerate() {
        let (mut ty, mut value) = (type_of(id), id.to_string());
        if ty == "%bool" {
            (ty, value) = ("%uint".into(), format!("{id}_bit"));
            lines.push(format!("{value} = OpSelect %uint {id} %uint_1 %uint_0"));
        }
        members += &format!(" {ty}");
        lines.extend([
            format!("OpMemberDecorate %Results {at} Offset {}", 16 * at),
            format!(
                "{id}_out = OpAccessChain %buffer_{} %results %int_{at}",
                &ty[1..]
            ),
            format!("OpStore {id}_out {value}"),
        ]);
    }
    if !observed.is_empty() {
        lines.extend([
            format!("%Results = OpTypeStruct{members}"),
            "%buffer_Results = OpTypePointer StorageBuffer %Results".into(),
            "%results = OpVariable %buffer_Results StorageBuffer".into(),
            "OpDecorate %Results Block".into(),
            "OpDecorate %results DescriptorSet 1".into(),
            "OpDecorate %results Binding 0".into(),
        ]);
    }
    lines
}

/// The lines of `prelude` that `own` needs. Its own definitions, and its own memory model, take precedence.
fn needed(prelude: &str, own: &[String]) -> Vec<String> {
    let defined: BTreeSet<&str> = own.iter().filter_map(|line| result(line)).collect();
    let has_model = own.iter().any(|line| opcode(line) == "OpMemoryModel");
    let mut used: BTreeSet<&str> = own.iter().flat_map(|line| ids(line)).collect();
    let is_needed = |used: &BTreeSet<&str>, line: &str| match ids(line).next() {
        Some(id) => used.contains(id) && !defined.contains(id) || id == "%main",
        None => !(has_model && opcode(line) == "OpMemoryModel"),
    };
    used.extend(["%void", "%signature", "%int", "%uint"]);
    for line in instructions(prelude).collect::<Vec<_>>().into_iter().rev() {
        if is_needed(&used, line) {
            used.extend(ids(line));
        }
    }
    instructions(prelude)
        .filter(|line| is_needed(&used, line))
        .map(str::to_owned)
        .collect()
}

/// Sorts `text` and what it needs of `prelude` into a module. Lines of code that are in no function make `%main`.
pub fn complete(text: &str, prelude: &str, observed: &[&str]) -> String {
    let type_of = |id: &str| {
        let definition = instructions(text).find(|line| result(line) == Some(id));
        let ty = definition.and_then(|line| ids(line).nth(1));
        ty.unwrap_or_else(|| panic!("{id} is observed, but not defined"))
            .to_owned()
    };
    let mut own: Vec<String> = instructions(text).map(str::to_owned).collect();
    own.extend(observations(observed, type_of));
    let literals = |lines: &[String]| -> BTreeSet<String> {
        let all = lines.iter().flat_map(|line| ids(line));
        all.filter_map(literal).collect()
    };
    let borrowed = needed(
        prelude,
        &[own.clone(), Vec::from_iter(literals(&own))].concat(),
    );
    let lines = [borrowed, own].concat();

    let mut sorted = vec![
        (
            Section::Entry,
            "%main = OpFunction %void None %signature".to_owned(),
        ),
        (Section::Entry, "%entry = OpLabel".to_owned()),
    ];
    sorted.extend(
        literals(&lines)
            .into_iter()
            .map(|line| (Section::Literal, line)),
    );
    let mut is_in_function = false;
    for line in lines {
        is_in_function |= opcode(&line) == "OpFunction";
        let place = if is_in_function {
            Section::Function
        } else {
            section(&line)
        };
        is_in_function &= opcode(&line) != "OpFunctionEnd";
        sorted.push((place, line));
    }
    sorted.sort_by_key(|(place, _)| *place);

    let interface: String = sorted
        .iter()
        .filter(|(place, line)| *place == Section::Global && opcode(line) == "OpVariable")
        .filter_map(|(_, line)| result(line).map(|id| format!(" {id}")))
        .collect();
    let mut module = String::from("; Version: 1.5\n");
    for (_, line) in &sorted {
        let rest = if line.ends_with("%main \"main\"") {
            &interface
        } else {
            ""
        };
        module += &format!("{line}{rest}\n");
    }
    module + "OpReturn\nOpFunctionEnd\n"
}

/// Gives ids their spelling as a debug name, so that a result can be read. The disassembler names the rest itself.
pub fn with_names(module: &str) -> String {
    let is_named = |id: &str| module.contains(&format!("OpName {id} "));
    let names: String = instructions(module)
        .filter(|line| {
            let op = opcode(line);
            !(op.starts_with("OpConstant") || ["OpTypeFunction", "OpDecorationGroup"].contains(&op))
        })
        .filter_map(result)
        .filter(|id| !is_named(id) && id[1..].parse::<u32>().is_err())
        .map(|id| format!("OpName {id} \"{}\"\n", &id[1..]))
        .collect();
    let mut lines: Vec<&str> = module.lines().collect();
    let at = lines
        .iter()
        .position(|line| instructions(line).any(|line| section(line) >= Section::Name));
    lines.insert(at.unwrap_or(0), &names);
    lines.join("\n")
}
