use std::fs;
use std::io::{self, BufRead, BufReader};
use std::process::Child;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use shaderpipe::{Builder, Update, Watcher};

use crate::project::{Project, assert_has, fragment, glsl_compilers};

fn shader(binding: u32, gain: &str) -> String {
    format!(
        "@group(0) @binding({binding}) var<uniform> tint: f32;\n@fragment fn main() -> @location(0) f32 {{ return tint * {gain}; }}"
    )
}

fn builder(project: &Project) -> Builder {
    Builder::new()
        .input(project.path("shaders"))
        .cache_dir(project.path("cache"))
}

fn next(watcher: &mut Watcher) -> Update {
    watcher.poll().unwrap().expect("the change was not noticed")
}

fn changed(update: &Update) -> Vec<&str> {
    update
        .changed()
        .iter()
        .map(|module| module.output())
        .collect()
}

#[test]
fn the_library_tells_what_changed_and_keeps_the_last_good_module() {
    let project = Project::new(
        "",
        &[("a.wgsl", &shader(0, "1.5")), ("b.wgsl", &shader(0, "2.5"))],
    );
    // The outputs lie among the inputs, and must not count as changes.
    let mut watcher = builder(&project).out_dir(project.path("shaders")).watch();
    assert_eq!(changed(&next(&mut watcher)), ["a.wgsl.spv", "b.wgsl.spv"]);
    project.write("shaders/notes.txt", "");
    assert!(watcher.poll().unwrap().is_none());

    project.write("shaders/a.wgsl", shader(0, "3.5"));
    let update = next(&mut watcher);
    assert_eq!(changed(&update), ["a.wgsl.spv"]);
    assert!(update.interface_changes(&update.changed()[0]).is_empty());

    for broken in ["@fragment fn", ""] {
        project.write("shaders/a.wgsl", broken);
        let failed = next(&mut watcher);
        assert!(
            failed.report().has_errors()
                && failed.changed().is_empty()
                && failed.removed().is_empty()
        );
        assert_eq!(
            watcher.module("a.wgsl.spv").unwrap().words(),
            update.changed()[0].words()
        );
        assert!(project.path("shaders/a.wgsl.spv").exists());
    }

    project.write("shaders/a.wgsl", shader(4, "3.5"));
    fs::remove_file(project.path("shaders/b.wgsl")).unwrap();
    let update = next(&mut watcher);
    assert_has(
        &update.interface_changes(&update.changed()[0]).concat(),
        &["tint", "4"],
    );
    assert_eq!(update.removed(), ["b.wgsl.spv"]);
    assert!(watcher.poll().unwrap().is_none());
}

#[test]
fn includes_outside_the_folder_are_watched_before_they_exist() {
    let Some(compiler) = glsl_compilers().pop() else {
        return;
    };
    let project = Project::new("", &[("a.frag", &fragment("#include <value.h>", "VALUE"))]);
    let builder = builder(&project)
        .compiler(compiler)
        .include_dir(project.path("first"));
    let mut watcher = builder.include_dir(project.path("second")).watch();
    assert!(next(&mut watcher).report().has_errors());
    for (folder, value) in [("second", "1.5"), ("second", "2.5"), ("first", "3.5")] {
        project.write(
            &format!("{folder}/value.h"),
            format!("#define VALUE {value}\n"),
        );
        assert_has(
            &shaderpipe::disassemble(next(&mut watcher).changed()[0].words()).unwrap(),
            &[value],
        );
    }
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn the_command_survives_errors_in_shaders_and_settings() {
    let project = Project::new("", &[("a.wgsl", &shader(0, "1.5"))]);
    let (reader, writer) = io::pipe().unwrap();
    let _running = Running(
        project
            .command("watch")
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .spawn()
            .unwrap(),
    );
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        BufReader::new(reader)
            .lines()
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
    });
    let expect = |part: &str| {
        while !lines
            .recv_timeout(Duration::from_secs(60))
            .expect(part)
            .contains(part)
        {}
    };

    expect("watching");
    let good = project.words("a.wgsl.spv");
    project.write("shaders/a.wgsl", shader(0, "nothing"));
    expect("last good output stays");
    assert_eq!(project.words("a.wgsl.spv"), good);

    project.write("shaders/a.wgsl", shader(4, "1.5"));
    expect("a.wgsl.spv: interface changed");
    project.write("settings.toml", "strip-debgu = true");
    expect("did you mean `strip-debug`");
    project.write("settings.toml", "strip-debug = true");
    expect("built a.wgsl.spv");
    assert!(!project.listing("a.wgsl.spv").contains("OpName"));
}
