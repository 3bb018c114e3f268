//! The optimizer's reader and writer, with no pass between them, lose nothing and add nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use shaderpipe_spirv::internal::{decode_module, encode_module, read_and_write};
use shaderpipe_spirv::{DisassembleOptions, assemble, disassemble_with};
use shaderpipe_testkit::corpus;
use shaderpipe_testkit::tools::{glslang, require};

use crate::case::Case;
use crate::source::{instructions, opcode, result};
use crate::{cases, for_each};

/// How many definitions deep an id is told from another.
const DEPTH: usize = 8;

/// A module's declarations and blocks, with each id replaced by a hash of what defines it. Renumbering, the order of
/// declarations and of blocks, and duplicates make no difference. Each instruction carries its source line.
fn contents(words: &[u32]) -> BTreeSet<String> {
    let mut options = DisassembleOptions::default();
    options.raw_ids = true;
    let text = disassemble_with(words, &options).unwrap();
    let (mut units, mut is_in_block, mut place): (Vec<Vec<String>>, _, _) = (Vec::new(), false, "");
    for line in instructions(&text) {
        match opcode(line) {
            "OpLine" => place = line,
            "OpNoLine" => place = "",
            "OpFunctionParameter" => units.last_mut().unwrap().push(line.into()),
            op @ ("OpLabel" | "OpFunctionEnd") => {
                (is_in_block, place) = (op == "OpLabel", "");
                units.push(vec![line.into()]);
            }
            _ if is_in_block => units.last_mut().unwrap().push(format!("{line} {place}")),
            _ => units.push(vec![line.into()]),
        }
    }
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let (mut hashes, mut spelled) = (BTreeMap::<&str, String>::new(), BTreeSet::new());
    for _ in 0..DEPTH {
        let old = std::mem::take(&mut hashes);
        let spell = |word| match old.get(word) {
            Some(hash) => hash,
            None if str::starts_with(word, '%') => "%",
            None => word,
        };
        spelled.clear();
        for unit in &units {
            let words = unit.iter().flat_map(|line| line.split_whitespace());
            let whole = words.map(spell).collect::<Vec<_>>().join(" ");
            let hash = hasher.hash_one(&whole);
            let defined = unit.iter().filter_map(|line| result(line)).zip(0..);
            hashes.extend(defined.map(|(id, at)| (id, format!("%{hash:x}.{at}"))));
            spelled.insert(whole);
        }
    }
    spelled
}

fn round_trip(words: &[u32]) -> Result<(), String> {
    let trip = |bytes: &[u8]| read_and_write(bytes).map_err(|error| error.to_string());
    let written = trip(&encode_module(words, false))?;
    let (new, _) = decode_module(&written).unwrap();
    if new[1] != words[1] {
        return Err("the version changes".into());
    } else if trip(&encode_module(words, true))? != encode_module(&new, true) {
        return Err("the byte order makes a difference".into());
    } else if trip(&written)? != written {
        return Err("a second trip changes it again".into());
    }
    let (old, new) = (contents(words), contents(&new));
    match old.symmetric_difference(&new).min_by_key(|unit| unit.len()) {
        Some(unit) => Err(format!("only one side has `{unit}`")),
        None => Ok(()),
    }
}

#[test]
fn the_inputs_of_the_file_tests_come_back() {
    // The tests of rewriting hold what it does change.
    let mut cases = cases();
    cases.retain(|case| !case.name.starts_with("rewrite/") && case.is_legal());
    for_each(&cases, |case| round_trip(&case.words()?));
}

#[test]
fn compiled_modules_come_back() {
    if !require(&["glslangValidator"]) {
        return;
    }
    let source = include_str!("../validate/shaders/textures.frag");
    let compiled = |debug: &str| {
        (
            debug.to_owned(),
            glslang("x.frag", source, &[debug]).unwrap(),
        )
    };
    let modules = corpus::modules().unwrap_or_else(|| ["-g0", "-g", "-gVS"].map(compiled).into());
    let faults: Vec<String> = modules
        .iter()
        .filter_map(|(name, words)| Some(format!("{name}: {}", round_trip(words).err()?)))
        .collect();
    println!("{} modules, {} faults", modules.len(), faults.len());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_comparison_sees_a_change_but_not_a_renumbering() {
    let words = Case::read("miscompiles/rounded_half.spvasm")
        .words()
        .unwrap();
    let text = shaderpipe_spirv::disassemble(&words).unwrap();
    let renumbered = assemble(&text.replace("%xf", "%900")).unwrap();
    assert!(renumbered != words && contents(&renumbered) == contents(&words));
    for (old, new) in [
        ("OpULessThan %bool %x %y", "OpULessThan %bool %y %x"),
        ("OpDecorate %n FPRoundingMode RTZ", ""),
        ("OpDecorate %hb Binding", "OpDecorate %buf Binding"),
        ("OpStore %q %n", ""),
        ("OpStore %p2", "OpStore %p3"),
    ] {
        let changed = assemble(&text.replace(old, new)).unwrap();
        assert!(contents(&changed) != contents(&words), "{old}");
    }
}
