//! The comments at the top of a listing, which carry the module's header.

use crate::binary::MAX_ID_BOUND;

/// The tools that shaders commonly come from, by their numbers in Khronos's registry.
const GENERATORS: [(u32, &str); 12] = [
    (0, "Khronos"),
    (6, "Khronos LLVM/SPIR-V Translator"),
    (7, "Khronos SPIR-V Tools Assembler"),
    (8, "Khronos Glslang Reference Front End"),
    (13, "Google Shaderc over Glslang"),
    (14, "Google spiregg"),
    (15, "Google rspirv"),
    (17, "Khronos SPIR-V Tools Linker"),
    (23, "Google Tint Compiler"),
    (27, "Embark Studios Rust GPU Compiler Backend"),
    (28, "gfx-rs community Naga"),
    (40, "Khronos Slang Compiler"),
];

pub(super) fn write(module: &[u32]) -> String {
    let [_, major, minor, _] = module[1].to_be_bytes();
    let (tool, revision, bound, schema) =
        (module[2] >> 16, module[2] & 0xFFFF, module[3], module[4]);
    let known = GENERATORS.iter().find(|row| row.0 == tool);
    let tool = known.map_or_else(|| format!("Unknown({tool})"), |row| row.1.to_owned());
    format!(
        "; SPIR-V\n; Version: {major}.{minor}\n; Generator: {tool}; {revision}\n; Bound: {bound}\n; Schema: {schema}\n"
    )
}

/// The value of a `; NAME: value` comment before the first instruction.
fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let lines = text
        .trim_start_matches('\u{FEFF}')
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let mut comments = lines.map_while(|line| line.strip_prefix(';'));
    comments
        .find_map(|comment| comment.trim_start().strip_prefix(name)?.strip_prefix(':'))
        .map(str::trim)
}

/// The version word that the text's leading comments ask for.
pub fn declared_version(text: &str) -> Option<u32> {
    let (major, minor) = field(text, "Version")?.split_once('.')?;
    Some(u32::from_be_bytes([
        0,
        major.parse().ok()?,
        minor.parse().ok()?,
        0,
    ]))
}

pub(super) fn declared_generator(text: &str) -> Option<u32> {
    let (tool, revision) = field(text, "Generator")?.rsplit_once(';')?;
    let number = match GENERATORS.iter().find(|row| row.1 == tool) {
        Some(row) => row.0,
        None => tool
            .strip_prefix("Unknown(")?
            .strip_suffix(')')?
            .parse::<u16>()
            .ok()?
            .into(),
    };
    Some(number << 16 | u32::from(revision.trim().parse::<u16>().ok()?))
}

pub(super) fn declared_bound(text: &str) -> Option<u32> {
    field(text, "Bound")?
        .parse()
        .ok()
        .filter(|&bound| bound <= MAX_ID_BOUND)
}

pub(super) fn declared_schema(text: &str) -> Option<u32> {
    field(text, "Schema")?.parse().ok()
}
