//! `check` against `shaders.lock`.

use crate::support::{Project, assembled, scaler, unknown_module};

fn blessed(shaders: u32) -> Project {
    let project = Project::with_shaders(shaders);
    project.run("check shaders --bless").passes();
    project
}

#[test]
fn a_lock_of_version_1_opens_and_plain_shaders_are_written_alike() {
    let project = Project::with_shaders(2);
    project.write("shaders/sub folder/é.spv", assembled(&scaler(9)));
    project
        .run("check shaders --preset none --lock new.lock --bless")
        .passes();
    assert_eq!(
        project.read("new.lock"),
        include_str!("data/version-1.lock").replace("version 1", "version 2")
    );
    project.write("shaders.lock", include_str!("data/version-1.lock"));
    project.run("check shaders --preset none --exact").passes();
    project.remove("shaders/s0.spv");
    project.run("check shaders --preset none").exits(1);
}

#[test]
fn added_and_removed_shaders_fail_until_blessed() {
    let project = blessed(2);
    project.run("check shaders --exact").passes();
    project.remove("shaders/s0.spv");
    project.write("shaders/new.spv", unknown_module());
    let lock = project.read("shaders.lock");
    project
        .run("check shaders")
        .exits(1)
        .says("new.spv: it was added")
        .says("s0.spv was removed")
        .says("--bless");
    assert_eq!(project.read("shaders.lock"), lock);
    project.run("check shaders --bless").passes();
    project.run("check shaders --exact").passes();
    assert!(!project.path("out").exists());
}

#[test]
fn an_interface_change_says_what_moved_from_where_to_where() {
    let project = blessed(2);
    project.write(
        "shaders/s0.spv",
        assembled(&scaler(3).replace("Binding 1", "Binding 7")),
    );
    project.write(
        "shaders/s1.spv",
        assembled(&scaler(4).replace("Offset 4", "Offset 16")),
    );
    let run = project.run("check shaders --message-format short");
    let text = run.exits(1).text();
    let has_line = |words: [&str; 4]| {
        text.lines()
            .any(|line| words.iter().all(|word| line.contains(word)))
    };
    assert!(
        has_line(["s0.spv", "data", "binding 1", "binding 7"]),
        "{text}"
    );
    assert!(has_line(["s1.spv", "result", " 4", " 16"]), "{text}");
}

#[test]
fn growth_fails_only_past_the_budget() {
    let project = blessed(1);
    let longer = "%a = OpIMul %uint %x %x\n%b = OpBitwiseXor %uint %a %x\n%product = OpIMul %uint %b %factor";
    project.write(
        "shaders/s0.spv",
        assembled(&scaler(3).replace("%product = OpIMul %uint %x %factor", longer)),
    );
    project
        .run("check shaders")
        .exits(1)
        .says("instructions (+")
        .says("past its budget of 10%");
    project.run("check shaders --budget 50").passes();
    project.run("check shaders --bless").passes();
    project.write("shaders/s0.spv", assembled(&scaler(3)));
    project.run("check shaders --budget 0").passes();
}

#[test]
fn hashes_count_only_with_exact() {
    let project = blessed(1);
    project.write("shaders/s0.spv", assembled(&scaler(11)));
    project.run("check shaders").passes();
    project
        .run("check shaders --exact")
        .exits(1)
        .says("its hash changed");
}

#[test]
fn a_shader_that_fails_or_lies_in_another_shard_is_not_removed() {
    let project = blessed(4);
    let lock = project.read("shaders.lock");
    project.run("check shaders --shard 1/2").passes();
    project.write("shaders/s1.spv", "not a module");
    project
        .run("check shaders")
        .exits(1)
        .does_not_say("removed");
    project.run("check shaders --bless").exits(1);
    assert_eq!(project.read("shaders.lock"), lock);
}

#[test]
fn a_lock_reads_the_same_however_an_editor_saved_it() {
    let project = blessed(2);
    let lock = project.read("shaders.lock");
    let utf16: Vec<u8> = format!("\u{feff}{lock}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        format!("\u{feff}{lock}"),
        lock.replace('\n', "\r\n"),
        lock.replace('\n', "\r"),
        lock.replace('\n', " \t\n\n"),
        lock.replace("\n  ", "\n\t")
            .replace("\nshader", "\n# a remark\nshader"),
        lock.trim_end().to_owned(),
    ];
    for saved in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        project.write("shaders.lock", &saved);
        project.run("check shaders --exact").passes();
        project.run("check shaders --bless").passes();
        assert_eq!(std::fs::read(project.path("shaders.lock")).unwrap(), saved);
    }
}

#[test]
fn a_faulty_lock_names_its_line_and_cause() {
    let project = blessed(2);
    let lock = project.read("shaders.lock");
    for (text, cause) in [
        (String::new(), "the file is empty"),
        (
            lock.replace("version 2", "version 3"),
            "line 2: version 3 needs a newer shaderpipe",
        ),
        (lock.replace("version 2", ""), "expected `version 2`"),
        (
            lock.replacen("  size", "<<<<<<< HEAD\n  size", 1),
            "line 5: the file holds an unresolved merge conflict",
        ),
        (
            lock.replace("bytes=", "bytes=x"),
            "line 5: expected `bytes=`",
        ),
        (
            lock.replace("sha256 ", "sha256 é"),
            "line 6: expected 64 hexadecimal digits",
        ),
        (lock.replacen("  binding", "  bidning", 1), "line 8: "),
        (lock.replace("s1.spv", "s0.spv"), "`s0.spv` is listed twice"),
    ] {
        project.write("shaders.lock", text);
        project
            .run("check shaders")
            .exits(1)
            .says("shaders.lock")
            .says(cause);
    }
    project.run("check shaders --bless").passes();
    assert_eq!(project.read("shaders.lock"), lock);
}
