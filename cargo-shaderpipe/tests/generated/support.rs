//! A folder of shaders, the plugin, and a program that includes what it generates.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use shaderpipe_testkit::tools::to_words;
use tempfile::TempDir;

pub struct Project(TempDir);

impl Project {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With these files of `cases/` as its shaders.
    pub fn of_cases(names: &[&str]) -> Self {
        let (project, cases) = (
            Self::new(),
            Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/generated/cases"),
        );
        for name in names {
            project.write(
                &format!("shaders/{name}"),
                &fs::read_to_string(cases.join(name)).unwrap(),
            );
        }
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn module(&self, name: &str) -> Vec<u32> {
        to_words(&fs::read(self.path(&format!("out/{name}.spv"))).unwrap())
    }

    /// Runs the plugin, which must exit with `status`, and gives all that it printed.
    #[track_caller]
    pub fn run(&self, arguments: &str, status: i32) -> String {
        self.finish(&mut self.plugin(arguments), status)
    }

    /// Runs the plugin, which must fail, and gives its messages.
    #[track_caller]
    pub fn fail(&self, arguments: &str) -> String {
        let mut command = self.plugin(arguments);
        let output = command.current_dir(self.0.path()).output().unwrap();
        assert!(matches!(output.status.code(), Some(1 | 2)), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    fn plugin(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-shaderpipe"));
        command
            .args(arguments.split_whitespace())
            .env("SHADERPIPE_CACHE_DIR", self.path("cache"));
        command
    }

    #[track_caller]
    pub fn build(&self, arguments: &str) {
        self.run(
            &format!("build shaders --out-dir out --code out/shaders.rs --verify off {arguments}"),
            0,
        );
    }

    /// Compiles a program whose `main` is `body` with warnings denied, runs it, and gives what it printed.
    #[track_caller]
    pub fn execute(&self, body: &str) -> String {
        let head = "#![deny(warnings)]\nmod shaders { include!(\"out/shaders.rs\"); }";
        self.write("main.rs", &format!("{head}\nfn main() {{\n{body}\n}}\n"));
        let program = self.path(&format!("main{}", std::env::consts::EXE_SUFFIX));
        self.finish(
            Command::new("rustc")
                .args(["main.rs", "--edition=2021", "-o"])
                .arg(&program),
            0,
        );
        self.finish(&mut Command::new(program), 0)
    }

    #[track_caller]
    fn finish(&self, command: &mut Command, status: i32) -> String {
        let output = command.current_dir(self.0.path()).output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(output.status.code(), Some(status), "{text}");
        text
    }
}
