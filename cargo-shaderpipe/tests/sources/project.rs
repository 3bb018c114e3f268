//! A folder of shaders with settings, built by the plugin.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use shaderpipe_testkit::tools;
use tempfile::TempDir;

pub struct Project(TempDir);

pub struct Build {
    pub succeeded: bool,
    pub stderr: String,
    report: Value,
}

/// The GLSL compilers that are there to test.
pub fn glsl_compilers() -> Vec<&'static str> {
    let programs = ["glslc", "glslangValidator"]
        .into_iter()
        .filter(|program| tools::require(&[program]));
    programs
        .chain(cfg!(feature = "glslang").then_some("glslang-in-process"))
        .collect()
}

/// A GLSL fragment shader that writes `value`, after the lines in `head`.
pub fn fragment(head: &str, value: &str) -> String {
    format!(
        "#version 450\n{head}\nlayout(location = 0) out float color;\nvoid main() {{ color = {value}; }}\n"
    )
}

pub fn plugin() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-shaderpipe"));
    for name in [
        "SHADERPIPE_OPT",
        "SHADERPIPE_CACHE_DIR",
        "SHADERPIPE_REMOTE_CACHE",
        "VULKAN_SDK",
    ] {
        command.env_remove(name);
    }
    command
}

impl Project {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// `files` are below `shaders/`.
    pub fn new(settings: &str, files: &[(&str, &str)]) -> Self {
        let project = Self::empty();
        project.write("settings.toml", settings);
        files
            .iter()
            .for_each(|(name, text)| project.write(&format!("shaders/{name}"), text));
        project
    }

    pub fn with_compiler(compiler: &str, settings: &str, files: &[(&str, &str)]) -> Self {
        Self::new(&format!("compiler = '{compiler}'\n{settings}"), files)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, name: &str) -> Command {
        let mut command = plugin();
        command.current_dir(&self.0).args([
            name,
            "shaders",
            "--config",
            "settings.toml",
            "--out-dir",
            "out",
        ]);
        command.env("SHADERPIPE_CACHE_DIR", self.path("cache"));
        command
    }

    pub fn build(&self) -> Build {
        self.build_with(|command| command)
    }

    pub fn build_with(&self, adjust: impl FnOnce(&mut Command) -> &mut Command) -> Build {
        let output = adjust(self.command("build").args(["--report", "report.json"]))
            .output()
            .unwrap();
        let report =
            serde_json::from_slice(&fs::read(self.path("report.json")).unwrap_or_default())
                .unwrap_or_default();
        Build {
            succeeded: output.status.success(),
            stderr: String::from_utf8_lossy(&output.stderr).replace('\\', "/"),
            report,
        }
    }

    pub fn words(&self, output: &str) -> Vec<u32> {
        tools::to_words(
            &fs::read(self.path("out").join(output))
                .unwrap_or_else(|cause| panic!("{output}: {cause}")),
        )
    }

    pub fn listing(&self, output: &str) -> String {
        shaderpipe::disassemble(&self.words(output)).unwrap()
    }

    #[track_caller]
    pub fn assert_holds(&self, output: &str, parts: &[&str]) {
        assert_has(&self.listing(output), parts);
    }
}

impl Build {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert!(
            self.succeeded
                && self
                    .those(|shader| shader["status"] == "reverted")
                    .is_empty(),
            "{}",
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn fails_with(self, parts: &[&str]) -> Self {
        assert!(!self.succeeded, "the build succeeded: {}", self.stderr);
        assert_has(&self.stderr, parts);
        self
    }

    pub fn outputs(&self) -> Vec<String> {
        self.those(|_| true)
    }

    pub fn rebuilt(&self) -> Vec<String> {
        self.those(|shader| shader["cache"] == "miss")
    }

    pub fn failed(&self) -> Vec<String> {
        self.those(|shader| shader["status"] == "failed")
    }

    fn those(&self, wanted: impl Fn(&Value) -> bool) -> Vec<String> {
        let shaders = self.report["shaders"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|shader| wanted(shader));
        let output = |shader: &Value| {
            shader
                .get("output")
                .unwrap_or(&shader["path"])
                .as_str()
                .unwrap()
                .to_owned()
        };
        let mut outputs: Vec<String> = shaders.map(output).collect();
        outputs.sort();
        outputs
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

/// A WGSL compute shader that stores `value`, after the lines in `head`.
pub fn kernel(head: &str, value: &str) -> String {
    format!(
        "{head}\n@group(0) @binding(0) var<storage, read_write> result: f32;\n\
         @compute @workgroup_size(1) fn main() {{ result = {value}; }}\n"
    )
}

/// What wgpu makes of the text, which must be valid.
#[track_caller]
pub fn parse_wgsl(text: &str) -> naga::Module {
    let module = naga::front::wgsl::parse_str(text).unwrap();
    let mut validator =
        naga::valid::Validator::new(Default::default(), naga::valid::Capabilities::all());
    validator.validate(&module).unwrap();
    module
}
