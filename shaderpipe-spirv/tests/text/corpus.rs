//! Whole modules, as compilers write them, through the reader and both ways through text.

use shaderpipe_spirv::internal::parse_module;
use shaderpipe_spirv::{assemble, disassemble};
use shaderpipe_testkit::corpus;
use shaderpipe_testkit::tools::{glslang, require, spirv_dis};

use crate::{raw_text, renumbered};

fn own_modules() -> Vec<(String, Vec<u32>)> {
    let source = include_str!("../validate/shaders/textures.frag");
    ["-g0", "-g", "-gVS"]
        .map(|debug| {
            (
                debug.to_owned(),
                glslang("x.frag", source, &[debug]).unwrap(),
            )
        })
        .into()
}

#[test]
fn modules_come_back_byte_for_byte() {
    if !require(&["glslangValidator", "spirv-dis"]) {
        return;
    }
    let (modules, mut faults) = (corpus::modules().unwrap_or_else(own_modules), Vec::new());
    for (name, words) in &modules {
        let (ours, theirs) = (disassemble(words).unwrap(), spirv_dis(words, &[]).unwrap());
        let swapped: Vec<u8> = words.iter().flat_map(|word| word.to_be_bytes()).collect();
        let checks = [
            (
                "parsing it big-endian",
                parse_module(&swapped).is_ok_and(|parsed| parsed == *words),
            ),
            (
                "dis --raw-id, then as",
                assemble(&raw_text(words)).is_ok_and(|assembled| assembled == *words),
            ),
            ("dis against spirv-dis", ours == theirs),
            (
                "as of spirv-dis's text",
                renumbered(&theirs) == renumbered(&raw_text(words)),
            ),
        ];
        faults.extend(
            checks
                .iter()
                .filter(|check| !check.1)
                .map(|check| format!("{name}: {}", check.0)),
        );
    }
    println!("{} modules, {} faults", modules.len(), faults.len());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
