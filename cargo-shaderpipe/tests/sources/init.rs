use crate::project::{Project, assert_has, plugin};

const PACKAGE: &str = "[package]\nname = \"game\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";
const OVERRIDES: &str = "\n# Cargo leaves build dependencies unoptimized, in release builds too.\n\
    [profile.dev.package.shaderpipe-spirv]\nopt-level = 2\n\n[profile.release.package.shaderpipe-spirv]\nopt-level = 2\n";

fn package(manifest: &str) -> Project {
    let project = Project::empty();
    project.write("Cargo.toml", manifest);
    project.write("src/main.rs", "fn main() {}\n");
    project
}

/// The exit status and what was printed.
fn init(project: &Project, args: &[&str]) -> (i32, String) {
    let output = plugin()
        .current_dir(project.path(""))
        .arg("init")
        .args(args)
        .output()
        .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

/// The second run shows that Cargo reads the result, and that nothing is added twice.
#[track_caller]
fn init_twice(project: &Project, args: &[&str]) {
    let (status, printed) = init(project, args);
    assert_eq!(status, 0, "{printed}");
    let manifest = project.read("Cargo.toml");
    assert_eq!(
        init(project, args),
        (0, "already set up; nothing changed\n".into()),
        "{manifest}"
    );
    assert_eq!(project.read("Cargo.toml"), manifest);
}

#[test]
fn a_new_package_gets_everything() {
    let before = format!("{PACKAGE}\n[dependencies]\n# none yet\n");
    let project = package(&before);
    init_twice(&project, &[]);
    let checkout = toml_edit::Value::from(shaderpipe::tools::SOURCE_FOLDER);
    let dependency = format!("shaderpipe = {{ path = {checkout}, features = [\"wgsl\"] }}");
    let added = format!(
        "\n[build-dependencies]\n{dependency}\n\n[package.metadata.shaderpipe]\npreset = \"performance\"\n"
    );
    assert_eq!(project.read("Cargo.toml"), before + &added);
    assert_eq!(
        project.read("build.rs"),
        "fn main() {\n    shaderpipe::build();\n}\n"
    );
    assert!(project.path("shaders").is_dir());
}

#[test]
fn the_graphics_crate_and_the_shaders_choose_the_settings_and_features() {
    let all = "api = \"wgpu\"\nemit = [\"wgsl\"]\nbytemuck = true\n";
    let bytemuck = "wgpu = '31.0.1'\nbytemuck = { version = '1', features = ['derive'] }";
    for (dependencies, shaders, settings, features, note) in [
        (
            bytemuck,
            "",
            all,
            r#"["wgsl"]"#,
            "pipelines are generated for wgpu",
        ),
        (
            bytemuck,
            "a.wgsl b.wesl c.frag",
            all,
            r#"["translate", "wesl"]"#,
            "for wgpu",
        ),
        (
            "ash = '0.38'\nvulkano = '0.35.1'",
            "a.wesl",
            "api = \"vulkano\"\n",
            r#"["wesl"]"#,
            "for vulkano",
        ),
        (
            "ash = { version = '0.38.0', features = ['linked'] }",
            "a.wgsl c.frag",
            "api = \"ash\"\n",
            r#"["wgsl"]"#,
            "for ash",
        ),
        (
            "wgpu = '27'",
            "",
            "emit = [\"wgsl\"]\n",
            r#"["wgsl"]"#,
            "it depends on 27, and the code is for 31",
        ),
        (
            "vk = { package = 'ash', version = '0.38' }",
            "",
            "",
            r#"["wgsl"]"#,
            "needs `ash` by that name",
        ),
    ] {
        let project = package(&format!("{PACKAGE}\n[dependencies]\n{dependencies}\n"));
        for name in shaders.split_whitespace() {
            project.write(&format!("shaders/{name}"), "");
        }
        let (status, printed) = init(&project, &[]);
        assert!(status == 0 && printed.contains(note), "{printed}");
        let manifest = project.read("Cargo.toml");
        assert!(
            manifest.contains(&format!("features = {features} }}")),
            "{manifest}"
        );
        assert!(
            manifest.ends_with(&format!("\"performance\"\n{settings}")),
            "{manifest}"
        );
    }
}

#[test]
fn what_is_there_keeps_its_form() {
    let before = format!(
        "\u{feff}# mine\n{PACKAGE}build   =  'tools/make.rs' # odd\n\n[profile.dev.package.shaderpipe-spirv]\nopt-level = 1\n\n\
         [build-dependencies]\ncc  = '1'   # C\n"
    );
    let project = package(&before.replace('\n', "\r\n"));
    project.write(
        "tools/make.rs",
        "// fn main() {\r\nfn main() {\r\n\tcompile_c();\r\n}\r\n",
    );
    project.write("shaders/a.frag", "");
    init_twice(&project, &["--git", "file:///shaderpipe", "--optimize"]);
    let after = project.read("Cargo.toml");
    assert!(
        after.starts_with(
            &format!("{before}shaderpipe = {{ git = \"file:///shaderpipe\" }}\n")
                .replace('\n', "\r\n")
        ),
        "{after}"
    );
    assert_eq!(after.matches('\n').count(), after.matches("\r\n").count());
    assert_eq!(after.matches("opt-level = 2").count(), 1);
    assert_eq!(
        project.read("tools/make.rs"),
        "// fn main() {\r\nfn main() {\r\n\tshaderpipe::build();\r\n\tcompile_c();\r\n}\r\n"
    );
    assert!(!project.path("build.rs").exists());
}

#[test]
fn every_way_to_write_a_table_is_extended() {
    for (top, bottom) in [
        ("", "metadata = { other = 1 }\n"),
        (
            "",
            "metadata.other.x = 1\n[profile]\ndev.package.other.opt-level = 1\nrelease = { lto = true }",
        ),
        (
            "profile.dev.debug = false\nbuild-dependencies = { cc = '1' }\n",
            "",
        ),
        (
            "",
            "[build-dependencies.cc]\nversion = '1'\n[profile.dev.package.'*']\nopt-level = 1\n[workspace]",
        ),
    ] {
        let project = package(&format!("{top}{PACKAGE}{bottom}"));
        init_twice(&project, &["--optimize"]);
        let manifest: toml_edit::DocumentMut = project.read("Cargo.toml").parse().unwrap();
        assert_eq!(
            manifest["profile"]["release"]["package"]["shaderpipe-spirv"]["opt-level"].as_integer(),
            Some(2)
        );
        assert_eq!(
            manifest["package"]["metadata"]["shaderpipe"]["preset"].as_str(),
            Some("performance")
        );
    }
}

#[test]
fn a_member_inherits_and_the_root_gets_the_override() {
    let root = "[workspace]\nresolver = '3'\nmembers = ['game', 'tool']\nmetadata.shaderpipe.preset = 'size'\n\
                dependencies.pipe = { package = 'shaderpipe', version = '0.1' }\n";
    let project = package(root);
    for name in ["game", "tool"] {
        project.write(&format!("{name}/Cargo.toml"), PACKAGE.replace("game", name));
        project.write(&format!("{name}/src/lib.rs"), "");
    }
    project.write("game/shaders/deep/large.frag", " ".repeat(1 << 20));
    assert_eq!(init(&project, &[]).0, 2);
    init_twice(&project, &["-p", "game"]);
    assert_eq!(project.read("Cargo.toml"), format!("{root}{OVERRIDES}"));
    let member = project.read("game/Cargo.toml");
    assert_has(&member, &["pipe = { workspace = true"]);
    assert!(
        !member.contains("preset") && !member.contains("profile"),
        "{member}"
    );
    assert_has(&project.read("game/build.rs"), &[" pipe::build();"]);
    assert!(!project.path("tool/build.rs").exists());
}

#[test]
fn the_override_goes_only_where_it_is_needed() {
    let old = "[profile.dev.package.shaderpipe]\nopt-level = 3\n";
    let dirs = "[package.metadata.shaderpipe]\ndirs = ['gpu']\n";
    for (rest, file, is_added) in [
        ("", "shaders/a.spv", true),
        ("", "shaders/a.png", false),
        ("", "gpu/a.spv", false),
        (dirs, "gpu/a.spv", true),
        (old, "notes.txt", true),
    ] {
        let project = package(&format!("{PACKAGE}{rest}"));
        project.write(file, " ".repeat(3 << 20));
        init_twice(&project, &[]);
        assert_eq!(
            project.read("Cargo.toml").ends_with(OVERRIDES),
            is_added,
            "{rest}{file}"
        );
    }
}

#[test]
fn a_refusal_changes_nothing() {
    let off = format!("{PACKAGE}build = false\n");
    for (manifest, error) in [(PACKAGE, "no `fn main`"), (&off, "build = false")] {
        let project = package(manifest);
        project.write("build.rs", "include!(\"elsewhere.rs\");\n");
        let (status, printed) = init(&project, &[]);
        assert_eq!(status, 1);
        assert_has(&printed, &[error]);
        assert_eq!(project.read("Cargo.toml"), manifest);
        assert!(!project.path("shaders").exists());
    }
}

#[test]
fn a_later_run_turns_on_the_features_that_are_missing() {
    let settings = "[package.metadata.shaderpipe]\ndirs = ['gpu']\nemit = ['wgsl']\n";
    for (before, file, after) in [
        (
            "shaderpipe = '0.1' # mine",
            "a.wesl",
            r#"{ version = "0.1", features = ["wesl"] } # mine"#,
        ),
        (
            "shaderpipe = { version = '0.1' }",
            "a.frag",
            r#"{ version = '0.1', features = ["translate"] }"#,
        ),
        (
            "shaderpipe = { version = '0.1', features = ['wgsl'] }",
            "a.wgsl",
            r#"['wgsl', "wesl"] }"#,
        ),
        (
            "shaderpipe.version = '0.1'",
            "a.wesl",
            r#"shaderpipe.features = ["wesl"]"#,
        ),
        ("shaderpipe = '0.1'", "a.png", "shaderpipe = '0.1'\n"),
    ] {
        let project = package(&format!(
            "{PACKAGE}{settings}[build-dependencies]\n{before}\n"
        ));
        project.write(&format!("gpu/{file}"), "import package::b::c;\n");
        init_twice(&project, &[]);
        assert_has(&project.read("Cargo.toml"), &[after]);
    }
}
