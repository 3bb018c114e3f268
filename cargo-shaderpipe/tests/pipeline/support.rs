//! A folder to build in, and the plugin run there.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use serde_json::Value;
pub use shaderpipe_testkit::example::SCALE;
use shaderpipe_testkit::tools::{to_bytes, to_words};

/// The module of `SCALE`, with another default factor.
pub fn module(factor: u32) -> Vec<u8> {
    assembled(&SCALE.replace(
        "OpSpecConstant %uint 3",
        &format!("OpSpecConstant %uint {factor}"),
    ))
}

pub fn assembled(text: &str) -> Vec<u8> {
    to_bytes(&shaderpipe::assemble(text).unwrap())
}

/// A module that ends with an opcode from the future.
pub fn module_with_unknown_opcode() -> Vec<u8> {
    [module(3), to_bytes(&[1 << 16 | 60_000])].concat()
}

pub struct Project(tempfile::TempDir);

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    /// Null if none was written.
    pub report: Value,
}

impl Project {
    pub fn new() -> Self {
        Self(
            tempfile::Builder::new()
                .prefix("project")
                .tempdir()
                .unwrap(),
        )
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
        self
    }

    /// Makes `folder` a package with an empty library. `rest` ends its manifest.
    pub fn package(&self, folder: &str, name: &str, rest: &str) -> &Self {
        let manifest = format!(
            "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n{rest}\n"
        );
        self.write(&format!("{folder}/Cargo.toml"), manifest)
            .write(&format!("{folder}/src/lib.rs"), "")
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).unwrap();
    }

    pub fn read(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn listing(&self, path: &str) -> String {
        shaderpipe::disassemble(&to_words(&self.read(path))).unwrap()
    }

    pub fn modified(&self, path: &str) -> SystemTime {
        fs::metadata(self.path(path)).unwrap().modified().unwrap()
    }

    /// Every file below `folder`, hidden ones too.
    pub fn tree(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        tree(&self.path(folder))
    }

    /// The files below `folder` that are not hidden.
    pub fn files(&self, folder: &str) -> Vec<String> {
        self.tree(folder)
            .into_keys()
            .filter(|name| !name.starts_with('.') && !name.contains("/."))
            .collect()
    }

    /// A command that starts here, with none of the caller's settings.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env("XDG_CACHE_HOME", self.path(".caches"))
            .env_remove("CARGO_TARGET_DIR");
        for (name, _) in std::env::vars_os()
            .filter(|(name, _)| name.to_string_lossy().starts_with("SHADERPIPE_"))
        {
            command.env_remove(name);
        }
        command
    }

    pub fn plugin(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_cargo-shaderpipe"));
        command.args(args);
        command
    }

    pub fn finish(&self, command: &mut Command) -> Run {
        let _ = fs::remove_file(self.path("report.json"));
        let output = command.output().unwrap();
        let report = fs::read(self.path("report.json"))
            .map_or(Value::Null, |it| serde_json::from_slice(&it).unwrap());
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        Run {
            code: output.status.code().unwrap(),
            stdout,
            stderr,
            report,
        }
    }

    /// Runs the plugin with a JSON report.
    pub fn run(&self, args: &[&str]) -> Run {
        self.finish(self.plugin(args).args(["--report", "report.json"]))
    }

    /// Builds `in` into `out`.
    pub fn build(&self, args: &[&str]) -> Run {
        self.run(&[&["build", "in", "--out-dir", "out"], args].concat())
    }

    /// Builds `in` into `out` with these settings.
    pub fn build_with(&self, settings: &str) -> Run {
        self.write("settings.toml", settings)
            .build(&["--config", "settings.toml"])
    }
}

pub fn tree(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(Result::unwrap)
    {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            files.extend(
                tree(&entry.path())
                    .into_iter()
                    .map(|(below, bytes)| (format!("{name}/{below}"), bytes)),
            );
        } else if entry.path().exists() {
            // A build script leaves links to files that may never come.
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
}

impl Run {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self
    }

    /// Asserts the exit status, and that standard error holds each of `phrases`.
    #[track_caller]
    pub fn ends(self, code: i32, phrases: &[&str]) -> Self {
        assert_eq!(self.code, code, "{}", self.stderr);
        for phrase in phrases {
            assert!(
                self.stderr.contains(phrase),
                "no `{phrase}` in:\n{}",
                self.stderr
            );
        }
        self
    }

    /// One field of every shader in the report.
    pub fn each(&self, field: &str) -> Vec<&str> {
        self.report["shaders"]
            .as_array()
            .unwrap()
            .iter()
            .map(|shader| shader[field].as_str().unwrap_or(""))
            .collect()
    }

    #[track_caller]
    pub fn shader(&self, path: &str) -> &Value {
        let found = self.report["shaders"]
            .as_array()
            .unwrap()
            .iter()
            .find(|shader| shader["path"] == path);
        found.unwrap_or_else(|| panic!("no {path} in {}", self.report))
    }
}
