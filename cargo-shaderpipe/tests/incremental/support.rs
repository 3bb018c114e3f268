//! A scratch project, and the binary run in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_cargo-shaderpipe");

/// A compute shader that multiplies a buffer's first word by `factor`, with something for the optimizer to do.
pub fn scaler(factor: u32) -> String {
    include_str!("data/scale.spvasm")
        .replace("OpConstant %uint 3", &format!("OpConstant %uint {factor}"))
}

pub fn assembled(text: &str) -> Vec<u8> {
    shaderpipe_testkit::tools::to_bytes(&shaderpipe::assemble(text).unwrap())
}

/// A module with an opcode that no grammar has, which a build passes through with a warning.
pub fn unknown_module() -> Vec<u8> {
    [
        assembled(&scaler(3)),
        (1u32 << 16 | 60_000).to_le_bytes().to_vec(),
    ]
    .concat()
}

/// Every file below `folder`, by its path from there.
pub fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let (mut files, mut folders) = (BTreeMap::new(), vec![folder.to_owned()]);
    while let Some(next) = folders.pop() {
        for path in fs::read_dir(next)
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
        {
            if path.is_dir() {
                folders.push(path);
            } else {
                files.insert(
                    path.strip_prefix(folder).unwrap().to_owned(),
                    fs::read(path).unwrap(),
                );
            }
        }
    }
    files
}

pub struct Project {
    folder: tempfile::TempDir,
    variables: BTreeMap<String, String>,
}

impl Project {
    /// With the modules `shaders/s0.spv` and on, all different.
    pub fn with_shaders(count: u32) -> Self {
        let project = Self {
            folder: tempfile::tempdir().unwrap(),
            variables: BTreeMap::new(),
        };
        fs::create_dir(project.path("shaders")).unwrap();
        (0..count).for_each(|at| {
            project.write(&format!("shaders/s{at}.spv"), assembled(&scaler(at + 3)))
        });
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn remove(&self, name: &str) {
        let path = self.path(name);
        if path.is_dir() {
            fs::remove_dir_all(path)
        } else {
            fs::remove_file(path)
        }
        .unwrap();
    }

    pub fn set(&mut self, variable: &str, value: impl ToString) {
        self.variables.insert(variable.into(), value.to_string());
    }

    /// `program` in the project's folder, with `cache` there as its cache, and none of the user's own settings.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            if ["SHADERPIPE_", "GITHUB_", "GIT_"]
                .iter()
                .any(|prefix| name.to_string_lossy().starts_with(prefix))
            {
                command.env_remove(name);
            }
        }
        command
            .current_dir(self.folder.path())
            .env("SHADERPIPE_CACHE_DIR", self.path("cache"))
            .envs(&self.variables);
        command
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments.split_whitespace());
        command
    }

    /// Runs the binary with `arguments`, which are split at spaces.
    pub fn run(&self, arguments: &str) -> Run {
        self.finish(&mut self.command(arguments))
    }

    /// Builds `shaders` into `out`, with a JSON report.
    pub fn build(&self, arguments: &str) -> Run {
        self.run(&format!(
            "build shaders --out-dir out --report report.json {arguments}"
        ))
    }

    pub fn finish(&self, command: &mut Command) -> Run {
        let _ = fs::remove_file(self.path("report.json"));
        let output = command.output().unwrap();
        let report = fs::read(self.path("report.json"))
            .map_or(Value::Null, |text| serde_json::from_slice(&text).unwrap());
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
            report,
        }
    }

    pub fn outputs(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        files_in(&self.path("out"))
    }

    /// What a build without any cache gives.
    pub fn right_outputs(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        self.run("build shaders --out-dir right --no-cache")
            .passes();
        let outputs = files_in(&self.path("right"));
        self.remove("right");
        outputs
    }

    pub fn cache_entries(&self) -> Vec<PathBuf> {
        let names = files_in(&self.path("cache")).into_keys();
        let entries = names.filter(|name| {
            name.extension()
                .is_some_and(|extension| extension == "spc-entry")
        });
        entries.map(|name| self.path("cache").join(name)).collect()
    }
}

pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// What it wrote to `report.json`.
    pub report: Value,
}

impl Run {
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{}", self.text());
        self
    }

    #[track_caller]
    pub fn passes(&self) -> &Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(
            self.text().contains(words),
            "no {words:?} in:\n{}",
            self.text()
        );
        self
    }

    #[track_caller]
    pub fn does_not_say(&self, words: &str) -> &Self {
        assert!(
            !self.text().contains(words),
            "{words:?} in:\n{}",
            self.text()
        );
        self
    }

    #[track_caller]
    pub fn warns(&self, times: usize) -> &Self {
        assert_eq!(
            self.stderr
                .lines()
                .filter(|line| line.starts_with("warning:"))
                .count(),
            times,
            "{}",
            self.text()
        );
        self
    }

    pub fn shaders(&self) -> &[Value] {
        self.report["shaders"]
            .as_array()
            .unwrap_or_else(|| panic!("no report after:\n{}", self.text()))
    }

    #[track_caller]
    pub fn shader(&self, path: &str) -> &Value {
        self.shaders()
            .iter()
            .find(|shader| shader["path"] == path)
            .unwrap_or_else(|| panic!("no {path} in {}", self.report))
    }

    /// The paths of the shaders that missed the cache.
    pub fn misses(&self) -> Vec<&str> {
        let missed = self
            .shaders()
            .iter()
            .filter(|shader| shader["cache"] != "hit");
        missed
            .map(|shader| shader["path"].as_str().unwrap())
            .collect()
    }

    #[track_caller]
    pub fn missed(&self, count: usize) -> &Self {
        assert_eq!(self.misses().len(), count, "{}", self.text());
        self
    }
}
