//! The files that real repositories hold in place of a module.

use shaderpipe_spirv::ErrorKind;
use shaderpipe_spirv::internal::{encode_module, parse_module};

use super::shader;

fn cause(bytes: &[u8]) -> String {
    let error = parse_module(bytes).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Malformed, "{error}");
    error.message().to_owned()
}

/// What git does at checkout: each lone LF gains a CR.
fn to_crlf(bytes: &[u8]) -> Vec<u8> {
    let mut converted = Vec::new();
    for &byte in bytes {
        converted.extend((byte == b'\n' && converted.last() != Some(&b'\r')).then_some(b'\r'));
        converted.push(byte);
    }
    converted
}

/// What git does at commit.
fn to_lf(bytes: &[u8]) -> Vec<u8> {
    (0..bytes.len())
        .filter(|&at| !bytes[at..].starts_with(b"\r\n"))
        .map(|at| bytes[at])
        .collect()
}

/// Modules with from one to nine CRLFs, so that the damage comes to every size modulo four: in embedded source, and
/// in the id whose bytes they are.
fn modules() -> impl Iterator<Item = Vec<u8>> {
    let each = |count: usize, big_endian: bool| {
        let source = format!(
            "%file = OpString \"a\"\nOpSource GLSL 450 %file \"{}\"",
            "abc\r\ndefg".repeat(count)
        );
        let id = if big_endian { 0x0D0A } else { 0x0A0D };
        let uses: String = (0..count)
            .map(|index| format!("%s{index} = OpIAdd %int %{id} %ten "))
            .collect();
        let uses = format!("%{id} = OpCopyObject %int %ten {uses}");
        [shader(&source, ""), shader("", &uses)].map(|words| encode_module(&words, big_endian))
    };
    (1..10)
        .flat_map(move |count| [each(count, false), each(count, true)])
        .flatten()
}

#[test]
fn conversions_of_line_endings_are_named() {
    let mut lost = 0;
    for bytes in modules() {
        for damaged in [to_crlf(&bytes), to_lf(&bytes)]
            .into_iter()
            .filter(|damaged| *damaged != bytes)
        {
            let cause = cause(&damaged);
            assert!(
                cause.contains("line endings") && cause.contains(".gitattributes"),
                "{cause}"
            );
            lost += usize::from(damaged.len() < bytes.len());
        }
    }
    assert!(lost >= 27, "only {lost} modules had a CR to lose");
}

#[test]
fn a_file_cut_anywhere_is_truncated_and_not_blamed_on_line_endings() {
    for bytes in modules().step_by(5) {
        // A cut between global instructions leaves a module that only the validator can refuse.
        let refused = (1..bytes.len()).filter_map(|length| parse_module(&bytes[..length]).err());
        let causes: Vec<_> = refused.map(|error| error.message().to_owned()).collect();
        assert!(causes.len() > bytes.len() - 16);
        causes.iter().for_each(|cause| {
            assert!(
                cause.contains("truncated") && !cause.contains("line endings"),
                "{cause}"
            )
        });
    }
}

#[test]
fn gained_returns_that_fall_back_into_step_are_no_unknown_opcode() {
    // The four CRs push a whole word out of the constant. It reads as a one-word instruction of a newer grammar.
    let globals = "%float = OpTypeFloat 64 %number = OpConstant %float !0x0a0a0a0a !0x0001f000";
    let text =
        format!("OpCapability Linkage OpMemoryModel Logical GLSL450 {globals} %void = OpTypeVoid");
    let bytes = encode_module(&shaderpipe_spirv::assemble(&text).unwrap(), false);
    assert!(cause(&to_crlf(&bytes)).contains("line endings"));
}

#[test]
fn a_cut_between_instructions_and_a_final_line_break_are_named() {
    let words = shader("", "");
    for length in 0..words.len() {
        let error = shaderpipe_spirv::validate(&words[..length], &Default::default()).unwrap_err();
        assert!(
            error.message().contains("truncated"),
            "{length} words: {error}"
        );
    }
    for ending in [&b"\n"[..], b"\r\n"] {
        assert!(
            cause(&[&encode_module(&words, false), ending].concat())
                .contains("a line break follows")
        );
    }
}

#[test]
fn other_files_are_recognized() {
    let lfs = b"version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 1204\n";
    for (bytes, phrase) in [
        (&b""[..], "empty"),
        (lfs, "Git LFS"),
        (&to_crlf(lfs), "Git LFS"),
        (b"#version 450\nvoid main() {}\n", "text"),
        (b"\xEF\xBB\xBF; SPIR-V\r\n; Version: 1.0\r\n", ".spvasm"),
        (b"\xFF\xFE\x03\0\x02\0#\0\x07\0", "UTF-16"),
        (b"DXBC\x12\x34\x56\x78\0\0\0\0", "DXIL"),
        (b"BC\xC0\xDE\x21\x0C\0\0", "DXIL"),
        (b"\x89PNG\r\n\x1A\n\0\0\0\r", "not SPIR-V"),
    ] {
        assert!(cause(bytes).contains(phrase), "{}", cause(bytes));
    }
}

#[test]
fn a_module_saved_as_utf_8_says_so() {
    for bytes in modules() {
        let replaced = String::from_utf8_lossy(&bytes).into_owned();
        let from_latin_1: String = bytes.iter().map(|&byte| char::from(byte)).collect();
        for text in [format!("\u{FEFF}{replaced}"), replaced, from_latin_1] {
            assert!(cause(text.as_bytes()).contains("re-encoded as UTF-8"));
        }
    }
}
