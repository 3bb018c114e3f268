//! What reports and messages say, and that names and source text stay text in them.

use serde_json::{Value, json};

use crate::support::{Project, assembled, scaler, unknown_module};

const BROKEN_WGSL: &str =
    "@fragment\nfn main() -> @location(0) vec4f {\n    return missing; // 100% `x` <b>\n}\n";

/// Two folders: `same` is renumbered, `scaled` behaves differently, and `moved` has another binding.
pub fn two_sides() -> Project {
    let project = Project::with_shaders(0);
    for name in ["same", "scaled", "moved", "gone"] {
        project.write(&format!("old/{name}.spv"), assembled(&scaler(3)));
    }
    let renumbered = scaler(3)
        .replace("%product", "%1")
        .replace("%uint", "%90")
        .replace("%value", "%2");
    project.write("new/same.spv", assembled(&renumbered));
    project.write(
        "new/scaled.spv",
        assembled(&scaler(3).replace("OpIMul", "OpIAdd")),
    );
    project.write(
        "new/moved.spv",
        assembled(&scaler(3).replace("Binding 1", "Binding 2")),
    );
    project.write("new/fresh.spv", assembled(&scaler(3)));
    project
}

/// Each field of `expected` must be in `found`, with the same value. Times only have to be numbers.
#[track_caller]
fn assert_holds(found: &Value, expected: &Value, place: &str) {
    match expected {
        _ if place.ends_with("microseconds") => assert!(found.is_u64(), "{place}"),
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, value)| assert_holds(&found[key], value, &format!("{place}.{key}"))),
        Value::Array(items) => {
            assert_eq!(found.as_array().map(Vec::len), Some(items.len()), "{place}");
            items
                .iter()
                .enumerate()
                .for_each(|(at, item)| assert_holds(&found[at], item, &format!("{place}[{at}]")));
        }
        _ => assert_eq!(found, expected, "{place}"),
    }
}

#[test]
fn the_json_report_keeps_the_fields_of_version_1() {
    let project = Project::with_shaders(1);
    project.write("shaders/empty.spv", "");
    let run = project.build("--verify 2");
    let mut expected: Value = serde_json::from_str(include_str!("data/version-1.json")).unwrap();
    // The shader is proved, so no test runs.
    for count in ["blocks_run", "blocks_total", "seeds_compared"] {
        expected["shaders"][1][count] = 0.into();
    }
    assert_holds(&run.exits(1).report, &expected, "report");
}

#[test]
fn instructions_are_counted_by_kind() {
    let project = Project::with_shaders(0);
    let source =
        "@group(0) @binding(0) var t: texture_2d<f32>; @group(0) @binding(1) var s: sampler;
        @fragment fn main(@location(0) uv: vec2f) -> @location(0) vec4f {
            let color = textureSample(t, s, uv) + textureLoad(t, vec2(0), 0);
            if color.a < 0.5 { discard; }
            return color;
        }";
    project.write("shaders/cut.wgsl", source);
    let run = project.build("");
    let after = &run.passes().shader("cut.wgsl")["after"];
    let count = |kind: &str| after[kind].as_u64().unwrap();
    assert!(
        count("texture") >= 2 && count("branches") >= 1 && count("arithmetic") >= 2,
        "{after}"
    );
    let kinds = [
        "arithmetic",
        "composite",
        "memory",
        "texture",
        "calls",
        "branches",
        "flow",
        "other",
    ];
    assert_eq!(kinds.map(count).iter().sum::<u64>(), count("instructions"));
    assert_eq!(
        count("bytes"),
        project.path("out/cut.wgsl.spv").metadata().unwrap().len()
    );
}

#[test]
fn a_build_says_what_changed_since_the_last() {
    let project = Project::with_shaders(3);
    project.build("").passes().does_not_say("added");
    project.build("").passes().says("no change");
    let edited = scaler(3)
        .replace("Binding 1", "Binding 2")
        .replace("OpReturn\n", "OpStore %source %scaled\nOpReturn\n");
    project.write("shaders/s0.spv", assembled(&edited));
    project.write("shaders/new.spv", assembled(&scaler(8)));
    project.remove("shaders/s2.spv");
    let run = project.build("");
    run.passes()
        .says("1 modified, 1 added, 1 removed")
        .says("memory +1")
        .says("binding 2");
    assert_eq!(
        (&run.report["added"], &run.report["removed"]),
        (&json!(["new.spv"]), &json!(["s2.spv"]))
    );
    assert_eq!(
        (
            &run.shader("s0.spv")["change"],
            &run.shader("s1.spv")["change"]
        ),
        (&json!("modified"), &json!("none"))
    );
    assert_eq!(run.shader("s0.spv")["last_build"]["verdict"], "different");
}

#[test]
fn each_message_format_gives_the_place() {
    let mut project = Project::with_shaders(0);
    project.write("shaders/a,b.wgsl", BROKEN_WGSL);
    let check = |project: &Project, format| {
        project.run(&format!("check shaders --message-format {format}"))
    };
    check(&project, "human")
        .exits(1)
        .says("a,b.wgsl:3:12")
        .says("return missing;");
    check(&project, "short")
        .exits(1)
        .says("a,b.wgsl:3:12: error: ")
        .does_not_say("return missing;");

    let text = check(&project, "json").exits(1).text();
    let message: Value =
        serde_json::from_str(text.lines().find(|line| line.starts_with('{')).unwrap()).unwrap();
    assert_holds(
        &message,
        &json!({"severity": "error", "line": 3, "column": 12, "shader": "a,b.wgsl"}),
        "message",
    );

    check(&project, "github")
        .exits(1)
        .says("::error file=shaders/a%2Cb.wgsl,line=3,col=12,")
        .says("100%25");
    project.set("GITHUB_WORKSPACE", project.path("").display());
    let below = project.finish(
        project
            .command("check . --message-format github")
            .current_dir(project.path("shaders")),
    );
    below.says("::error file=shaders/a%2Cb.wgsl,");
    check(&project, "xml").exits(2);
}

#[cfg(unix)]
#[test]
fn names_and_source_text_stay_text() {
    let project = Project::with_shaders(0);
    let name =
        "a\n::error::x\ncargo::rustc-cfg=x\r\u{1b}[31m ##[error] |`` <img src=x> @team \u{202e}";
    project.write(&format!("shaders/{name}.spv"), unknown_module());
    project.write(
        "shaders/b.wgsl",
        "@fragment fn f() { let a = b\n::error::x ```\u{1b}[2J; }",
    );
    for format in ["human", "short", "json", "github"] {
        let text = project
            .build(&format!("--explain --message-format {format}"))
            .exits(1)
            .text();
        assert!(!text.contains(['\r', '\u{1b}']), "{text}");
        for line in text.lines().map(str::trim_start) {
            let is_ours = format == "github"
                && (line.starts_with("::error file=") || line.starts_with("::warning file="));
            assert!(
                is_ours
                    || !(line.starts_with("::")
                        || line.starts_with("cargo:")
                        || line.contains("##[")),
                "{line}"
            );
        }
    }
    project.build("").shader(&format!("{name}.spv"));

    project.run("check shaders --report report.md").exits(1);
    let markdown = project.read("report.md");
    let row = markdown
        .lines()
        .find(|line| line.contains("@team") && line.starts_with('|'))
        .unwrap();
    assert!(
        row.starts_with("| ``` a\\n::error") && row.contains(".spv ``` |"),
        "{row}"
    );
    assert_eq!(row.replace("\\|", "").matches('|').count(), 7, "{row}");
    assert!(markdown.contains("````text\n"), "{markdown}");
}

#[test]
fn markdown_fits_a_comment_and_puts_the_worst_first() {
    let project = Project::with_shaders(700);
    (0..300).for_each(|at| project.write(&format!("shaders/warned-{at}.spv"), unknown_module()));
    project.write("shaders/z.wgsl", BROKEN_WGSL);
    project
        .run("check shaders --verify off --no-cache --report report.md")
        .exits(1);
    let markdown = project.read("report.md");
    assert!(markdown.len() < 65_536, "{} bytes", markdown.len());
    assert!(markdown.starts_with(
        "### shaderpipe: 1,001 shaders: 700 optimized, 300 passed-through, 1 failed\n"
    ));
    assert!(
        markdown
            .lines()
            .find(|line| line.starts_with("| `"))
            .unwrap()
            .starts_with("| `z.wgsl` | failed")
    );
    assert!(markdown.contains("more shaders are in the HTML and JSON reports"));
}

#[test]
fn a_comparison_reads_alike_in_each_format() {
    let project = two_sides();
    let run = project.run("diff old new --report report.json");
    let headline = run.report["summary"].as_str().unwrap();
    assert!(
        headline.starts_with("3 shaders compared: ") && headline.ends_with("1 added, 1 removed"),
        "{headline}"
    );
    run.exits(1)
        .says(headline)
        .says("added fresh.spv")
        .says("removed gone.spv")
        .says("--replay");
    assert_eq!(
        (
            &run.shader("same.spv")["verdict"],
            &run.shader("scaled.spv")["verdict"]
        ),
        (&json!("same"), &json!("different"))
    );
    let output = run.shader("scaled.spv")["counterexample"]["output"]
        .as_str()
        .unwrap();
    let moved = run.shader("moved.spv")["interface"][0].as_str().unwrap();
    for file in ["report.md", "report.txt", "report.html"] {
        project
            .run(&format!("diff old new --report {file}"))
            .exits(1);
        let text = project.read(file);
        assert!(
            [headline, output, moved, "fresh.spv", "gone.spv"]
                .iter()
                .all(|words| text.contains(words)),
            "{text}"
        );
    }
    project
        .run("diff old new --report report.pdf")
        .exits(2)
        .says(".html");
}

#[test]
fn a_disassembly_diff_ignores_renumbering() {
    let project = two_sides();
    project
        .run("diff old/same.spv new/same.spv --disassembly")
        .passes()
        .does_not_say("@@");
    // An inserted instruction shifts every later id, and shows as itself and its one user.
    let inserted = "%value = OpLoad %uint %source\n%twice = OpIAdd %uint %value %value";
    let longer = scaler(3)
        .replace("%value = OpLoad %uint %source", inserted)
        .replace("%scale %value", "%scale %twice");
    project.write("longer.spv", assembled(&longer));
    let text = project
        .run("diff old/same.spv longer.spv --disassembly")
        .text();
    let changed: Vec<&str> = text
        .lines()
        .filter(|line| line.starts_with("+%") || line.starts_with("-%") || line.starts_with("-Op"))
        .collect();
    assert!(
        matches!(changed[..], [a, b, c] if a.contains("OpFunctionCall") && b.contains("OpIAdd") && c.contains("OpFunctionCall")),
        "{text}"
    );
}
