//! `-Oconfig`, which the engine leaves to us because it names a file.

use std::fs;

use shaderpipe::{assemble, disassemble, optimize};

#[test]
fn a_config_file_reads_the_same_however_it_was_saved() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("flags.txt");
    let flag = format!("-Oconfig={}", path.display());
    let input = assemble(
        r#"OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450
        OpName %float "unused" %float = OpTypeFloat 32"#,
    )
    .unwrap();
    let wanted = optimize(&input, &["--strip-debug", "--eliminate-dead-const"]).unwrap();
    let text = disassemble(&wanted).unwrap();
    assert!(!text.contains("OpName") && !text.contains("OpTypeFloat"));
    for text in [
        "# both\n--strip-debug --eliminate-dead-const\n",
        "\u{feff}--strip-debug  \r\n\r\n\t--eliminate-dead-const",
    ] {
        fs::write(&path, text).unwrap();
        assert_eq!(optimize(&input, &[&flag]).unwrap(), wanted);
    }
    fs::write(&path, &flag).unwrap();
    let refusal = |flag: &str| optimize(&input, &[flag]).unwrap_err().to_string();
    assert!(refusal(&flag).contains("inside an -Oconfig file"));
    assert!(refusal("-Oconfig=missing.txt").contains("missing.txt"));
}
