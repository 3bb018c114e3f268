//! Bad files, and wrong usage.

use crate::support::{Project, SCALE, assembled, module, module_with_unknown_opcode};

#[test]
fn each_bad_file_is_named_with_its_cause_and_hides_no_other() {
    let good = module(10);
    let with_returns = good.iter().flat_map(|&byte| {
        if byte == b'\n' {
            vec![b'\r', byte]
        } else {
            vec![byte]
        }
    });
    let cases: [(&str, Vec<u8>, &str); 9] = [
        ("crlf.spv", with_returns.collect(), "line endings"),
        ("dxil.spv", b"DXBC\0\0\0\0\x01\0\0\0".into(), "DXIL"),
        ("empty.spv", vec![], "empty"),
        (
            "huge.spv",
            [&good[..12], &[0xff; 4], &good[16..]].concat(),
            "past the limit",
        ),
        (
            "invalid.spv",
            assembled(&SCALE.replace("OpIAdd %uint", "OpFAdd %uint")),
            "OpFAdd",
        ),
        (
            "lfs.spv",
            b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n".into(),
            "Git LFS",
        ),
        ("text.spv", b"#version 450\nvoid main() {}\n".into(), "text"),
        ("truncated.spv", good[..good.len() - 8].into(), "truncated"),
        (
            "typo.spvasm",
            SCALE.replace("OpIMul", "OpIMull").into(),
            "OpIMull",
        ),
    ];
    let project = Project::new();
    project.write("in/good.spv", &good);
    for (name, bytes, _) in &cases {
        project.write(&format!("in/{name}"), bytes);
    }
    let run = project.build(&[]).ends(1, &[]);
    for (name, _, cause) in cases {
        let message = run.shader(name)["diagnostics"][0]["message"]
            .as_str()
            .unwrap();
        assert!(
            message.contains(cause) && run.stderr.contains(name),
            "{name}: {message}"
        );
        assert_eq!(run.shader(name)["status"], "failed");
    }
    assert_eq!(project.files("out"), ["good.spv"]);
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_bad_ones_are_named() {
    let project = Project::new();
    project
        .write("elsewhere/real.spv", module(1))
        .write("in/sub/plain.spv", module(2));
    let link =
        |target: &str, name: &str| std::os::unix::fs::symlink(target, project.path(name)).unwrap();
    link("../elsewhere", "in/linked");
    link("../elsewhere/real.spv", "in/file.spv");
    link("nothing", "in/ignored.txt");
    assert_eq!(
        project.build(&[]).succeeds().each("path"),
        ["file.spv", "linked/real.spv", "sub/plain.spv"]
    );

    link("nothing.spv", "in/dangling.spv");
    link("self.spv", "in/self.spv");
    link("..", "in/sub/up");
    let _socket = std::os::unix::net::UnixListener::bind(project.path("in/socket.spv")).unwrap();
    let run = project.build(&[]).ends(1, &[]);
    let causes = [
        ("dangling.spv", "dangling"),
        ("self.spv", "loop"),
        ("sub/up", "loop"),
        ("socket.spv", "regular file"),
    ];
    for (name, cause) in causes {
        assert!(
            run.shader(name)["diagnostics"][0]["message"]
                .as_str()
                .unwrap()
                .contains(cause),
            "{}",
            run.stderr
        );
    }

    // A folder that is out of reach for now has not lost its shaders.
    std::fs::rename(project.path("elsewhere"), project.path("moved")).unwrap();
    project.build(&[]).ends(1, &["linked"]);
    assert_eq!(
        project.files("out"),
        ["file.spv", "linked/real.spv", "sub/plain.spv"]
    );
}

#[test]
fn an_unknown_opcode_is_passed_through_with_a_warning_that_a_hit_replays() {
    let project = Project::new();
    project.write("in/new.spv", module_with_unknown_opcode());
    for cache in ["miss", "hit"] {
        let run = project.build(&[]).ends(0, &["warning", "new.spv", "60000"]);
        assert_eq!(
            (run.each("status"), run.each("cache")),
            (vec!["passed-through"], vec![cache])
        );
        assert_eq!(project.read("out/new.spv"), module_with_unknown_opcode());
    }
    project
        .build(&["--deny-warnings"])
        .ends(1, &["warnings are denied"]);
    project
        .build(&["--set", "remap=0=1"])
        .ends(1, &["60000", "cannot be edited"]);
}

#[test]
fn assembly_reads_the_same_however_it_was_saved() {
    let project = Project::new();
    let utf16: Vec<u8> = format!("\u{feff}{SCALE}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    project
        .write("in/plain.spvasm", SCALE)
        .write("in/utf16.spvasm", utf16);
    project.write("in/cr.spvasm", SCALE.replace('\n', "\r"));
    project.write(
        "in/windows.spvasm",
        format!("\u{feff}{}", SCALE.trim_end().replace('\n', " \t\r\n")),
    );
    project.build(&[]).succeeds();
    for name in ["utf16", "cr", "windows"] {
        assert_eq!(
            project.read(&format!("out/{name}.spvasm.spv")),
            project.read("out/plain.spvasm.spv"),
            "{name}"
        );
    }
}

#[test]
fn a_big_endian_module_stays_big_endian() {
    let swapped = |bytes: Vec<u8>| {
        bytes
            .chunks(4)
            .flat_map(|word| word.iter().rev().copied())
            .collect::<Vec<_>>()
    };
    let project = Project::new();
    project
        .write("in/big.spv", swapped(module(1)))
        .write("in/little.spv", module(1));
    project.build(&["--jobs", "1"]).succeeds();
    assert_eq!(
        project.read("out/big.spv"),
        swapped(project.read("out/little.spv"))
    );
}

#[test]
fn two_inputs_with_one_output_are_both_named() {
    let project = Project::new();
    project
        .write("in/x.spv", module(1))
        .write("more/x.spv", module(2))
        .write("more/y.spv", module(3));
    let run = project
        .run(&["build", "in", "more", "more", "--out-dir", "out"])
        .ends(1, &["clashes"]);
    assert!(run.stderr.contains("in") && run.stderr.contains("more"));
    assert_eq!(project.files("out"), ["y.spv"]);
}

#[test]
fn a_missing_input_is_a_fault_that_the_report_holds() {
    let project = Project::new();
    let run = project.build(&[]).ends(1, &["in: cannot read"]);
    assert_eq!(run.report["diagnostics"][0]["severity"], "error");
    assert!(!project.path("out").exists());
}

#[test]
fn wrong_usage_exits_with_2() {
    let project = Project::new();
    project.write("in/a.spv", module(1));
    let cases: [(&[&str], &str); 9] = [
        (&["--preset", "sise"], "did you mean `size`"),
        (&["--jobs", "0"], "--jobs"),
        (&["--verify", "maybe"], "`off` or a number"),
        (&["--target-env", "vulkan2"], "unknown target"),
        (&["--report", "x.pdf"], ".json"),
        (&["--shard", "3/2"], "I/N"),
        (&["--passes", "--merge-block"], "--merge-blocks"),
        (&["--set", "strip_debug=true"], "did you mean `strip-debug`"),
        (&["-p", "game"], "paths or packages"),
    ];
    for (flags, phrase) in cases {
        project.build(flags).ends(2, &[phrase]);
    }
    assert!(!project.path("out").exists());
}

#[test]
fn completions_know_the_commands_and_flags() {
    let project = Project::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let run = project
            .finish(&mut project.plugin(&["completions", shell]))
            .succeeds();
        assert!(
            run.stdout.contains("wrappers") && run.stdout.contains("bless"),
            "{shell}"
        );
    }
}

#[test]
fn a_build_that_finds_no_shader_warns_but_an_empty_shard_does_not() {
    let project = Project::new();
    project
        .write("in/notes.txt", "")
        .build(&[])
        .ends(0, &["warning: in: it holds no shaders"]);
    project.write("in/a.spv", module(1));
    project
        .build(&["--only", "a.*", "--only", "b.*"])
        .ends(0, &["warning: no shader matches `b.*`"]);
    project
        .build(&["--only", "b.*", "--deny-warnings"])
        .ends(1, &["`b.*`"]);
    assert_eq!(
        project
            .build(&["--only", "a.*", "--shard", "2/2"])
            .succeeds()
            .stderr,
        ""
    );
}

#[test]
fn a_glob_has_to_match_in_only_one_package() {
    let project = Project::new();
    project.write(
        "Cargo.toml",
        "[workspace]\nmembers = ['a', 'b']\nresolver = '2'",
    );
    for name in ["a", "b"] {
        project
            .package(name, name, "")
            .write(&format!("{name}/shaders/{name}.spv"), module(1));
    }
    let check = |glob| project.run(&["check", "--workspace", "--deny-warnings", "--only", glob]);
    assert_eq!(check("b.*").succeeds().each("path"), ["b/b.spv"]);
    assert_eq!(
        check("c.*")
            .ends(1, &[])
            .stderr
            .matches("no shader matches `c.*`")
            .count(),
        1
    );
}

#[test]
fn a_git_lfs_pointer_is_named_in_place_of_any_text() {
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n";
    let said = ["pointer.txt: the file is a Git LFS pointer"];
    let project = Project::new();
    project
        .write("in/a.spv", module(1))
        .write("pointer.txt", pointer);
    project
        .build_with("wrappers = { table = 'pointer.txt', mode = 'drop' }")
        .ends(1, &said);
    project
        .build_with("passes = ['-Oconfig=pointer.txt']")
        .ends(1, &said);
    project
        .run(&["check", "in", "--lock", "pointer.txt"])
        .ends(1, &said);
    project
        .write("in/b.spvasm", pointer)
        .build(&[])
        .ends(1, &["b.spvasm: the file is a Git LFS pointer"]);
}

#[test]
fn short_messages_quote_no_code() {
    let project = Project::new();
    project.write("in/a.spvasm", "OpCapability Shader\n  OpNope %quoted");
    project.write("in/b.spvasm", SCALE.replace("OpIAdd %uint", "OpFAdd %uint"));
    project
        .build(&[])
        .ends(1, &["a.spvasm:2:3", "%quoted", " = OpFAdd"]);
    let short = project.build(&["--message-format", "short"]);
    let short = short
        .ends(
            1,
            &["a.spvasm:2:3: error: unknown opcode", "b.spvasm: error: "],
        )
        .stderr;
    assert!(
        short.lines().count() == 2 && !short.contains("%quoted") && !short.contains(" = OpFAdd"),
        "{short}"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_module_that_there_is_no_room_for_is_refused() {
    let project = Project::new();
    let small = module(1);
    // OpNop, before the last two instructions.
    let (body, end) = small.split_at(small.len() - 8);
    let large = [body, &[0, 0, 1, 0].repeat(10 << 20), end].concat();
    project
        .write("in/large.spv", large)
        .write("in/small.spv", &small);
    for command in [
        "build in --out-dir out",
        "opt -O in/large.spv -o x",
        "validate in",
        "dis in/large.spv",
        "diff in in",
    ] {
        let mut shell = project.command("sh");
        shell.args(["-c", &format!("ulimit -v 524288 && exec \"$0\" {command}")]);
        let run = project.finish(shell.arg(env!("CARGO_BIN_EXE_cargo-shaderpipe")));
        run.ends(1, &["large.spv", "MiB of memory", "limit"]);
    }
    assert_eq!(project.files("out"), ["small.spv"]);
}
