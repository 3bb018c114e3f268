//! One variant of one source, with the compiler that will build it.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::programs::Program;
use super::settings::{DEFAULT_TARGET, DEFAULT_TIME_LIMIT};
use super::staging::Staged;
use super::{
    Compilers, Language, Located, Message, Source, Stage, Tool, Variant, commands, counters, logs,
    process,
};
use crate::binary::{self, ByteOrder};
use crate::error::Result;
use crate::files;
use crate::target::TargetEnv;

/// How many lines are shown of a failed compiler's output that has no message we can read.
const MAX_RAW_LINES: usize = 20;

pub(crate) struct Job<'a> {
    pub(super) source: &'a Source,
    pub(super) variant: &'a Variant,
    pub(super) tool: Tool,
    program: Option<Arc<Program>>,
    compilers: &'a Compilers,
}

/// A front end's output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Compiled {
    pub words: Vec<u32>,
    pub warnings: Vec<Message>,
}

/// On failure there is at least one error, and there may be warnings.
pub(super) type Outcome = Result<Compiled, Vec<Message>>;

impl<'a> Job<'a> {
    pub(super) fn new(
        compilers: &'a Compilers,
        source: &'a Source,
        variant: &'a Variant,
    ) -> Result<Self> {
        let is_library = source.language == Language::Hlsl && variant.entry_points.is_empty();
        let (tool, program) =
            compilers
                .programs
                .choose(source.language, is_library, &source.settings)?;
        Ok(Self {
            source,
            variant,
            tool,
            program,
            compilers,
        })
    }

    /// Whether the output may keep opaque types where Vulkan allows none.
    pub fn needs_legalization(&self) -> bool {
        self.source.language == Language::Hlsl
    }

    /// All that the output depends on, in named parts. None holds an absolute path or a time.
    pub fn key_parts(&self) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let (source, mut includes) = (self.source, Vec::new());
        for (index, file) in source.files().iter().enumerate() {
            includes.extend(if index == 0 {
                [0; 32]
            } else {
                file.text.digest
            });
            includes.extend((file.links.len() as u32).to_le_bytes());
            for (directive, target) in &file.links {
                includes.extend(
                    [directive.span.start, *target]
                        .map(|number| (number as u32).to_le_bytes())
                        .as_flattened(),
                );
            }
        }
        // A file's name reaches the module only as debug information, which an argument can ask for too.
        let shows_names = source.settings.debug_info || !source.settings.compiler_args.is_empty();
        let names: Vec<String> = source
            .files()
            .iter()
            .filter(|_| shows_names)
            .map(|file| source.name_of(file))
            .collect();
        let options = (
            source.language,
            self.target(),
            &self.variant.entry_points,
            commands::options(self),
            names,
        );
        let version = match &self.program {
            Some(program) => self
                .compilers
                .programs
                .version(program, self.time_limit())?,
            None => built_in_version(self.tool).into(),
        };
        Ok(vec![
            ("source", source.files()[0].text.digest.to_vec()),
            ("includes", includes),
            (
                "defines",
                format!("{:?}", (self.defines(), &self.variant.overrides)).into_bytes(),
            ),
            ("compiler settings", format!("{options:?}").into_bytes()),
            (
                "compiler",
                format!("{} {version}", self.tool.name()).into_bytes(),
            ),
        ])
    }

    pub fn run(&self) -> Outcome {
        match (self.tool, &self.program) {
            (_, Some(program)) => self.run_program(program),
            #[cfg(feature = "wgsl")]
            (Tool::Naga, _) => super::wgsl::compile(self),
            #[cfg(feature = "glslang")]
            (Tool::GlslangInProcess, _) => super::glslang::compile(self),
            _ => unreachable!("only a compiler that is built in is chosen without a program"),
        }
    }

    /// Places one of this job's messages in the user's files.
    pub fn locate(&self, message: &Message) -> Located {
        message.locate(
            self.source.files(),
            (!self.variant.keys.is_empty()).then(|| self.variant.describe()),
        )
    }

    fn run_program(&self, program: &Program) -> Outcome {
        let name = self.tool.name();
        let staged = Staged::new(&self.compilers.scratch, self.source, &self.preamble())
            .map_err(|error| failure(error.to_string()))?;
        let mut command = Command::new(&program.path);
        command
            .current_dir(&staged.root)
            .args(commands::arguments(self, &staged));
        let (status, log) = process::run(&mut command, self.time_limit()).map_err(failure)?;
        let mut messages = logs::parse(&log, &|name| staged.file_named(name));
        for message in &mut messages {
            std::iter::once(&mut message.text)
                .chain(&mut message.notes)
                .for_each(|text| *text = staged.hide_in(text));
        }
        let stands_in_for_dxc = self.source.language == Language::Hlsl && self.tool != Tool::Dxc;
        if stands_in_for_dxc {
            suggest_dxc(&mut messages, name);
        }
        if !status.success() {
            if !messages.iter().any(|message| message.error) {
                let notes = staged
                    .hide_in(&log)
                    .lines()
                    .take(MAX_RAW_LINES)
                    .map(String::from)
                    .collect();
                messages.push(Message {
                    notes,
                    ..Message::error(format!("{name} failed ({status})"))
                });
            }
            return Err(messages);
        }
        let output = files::read_file(&staged.output).and_then(|bytes| binary::decode(&bytes));
        let (mut words, _) = output.map_err(|error| {
            failure(format!(
                "{name} wrote no usable module: {}",
                error.message()
            ))
        })?;
        if stands_in_for_dxc {
            words = counters::unbind_unused(words);
        }
        messages
            .iter_mut()
            .for_each(|message| message.error = false);
        Ok(Compiled {
            words: staged.hide_in_module(words, self.source, &program.path),
            warnings: messages,
        })
    }

    pub(super) fn target(&self) -> TargetEnv {
        self.variant
            .target
            .or(self.source.settings.target)
            .unwrap_or(DEFAULT_TARGET)
    }

    pub(super) fn stage(&self) -> Option<Stage> {
        self.variant.entry_points.first()?.stage
    }

    pub(super) fn time_limit(&self) -> Duration {
        self.source
            .settings
            .time_limit
            .unwrap_or(DEFAULT_TIME_LIMIT)
    }

    /// WGSL has no preprocessor, so defines that are meant for other sources pass it by.
    pub(super) fn defines(&self) -> Vec<(&str, &str)> {
        if self.source.language == Language::Wgsl {
            Vec::new()
        } else {
            self.variant.all_defines(&self.source.settings)
        }
    }

    /// Lines to put after `#version`. glslc takes `#include` as it is, and glslang does not.
    pub(super) fn preamble(&self) -> String {
        let directives = &self.source.files()[0].text.directives;
        let is_glslang = matches!(self.tool, Tool::GlslangValidator | Tool::GlslangInProcess);
        let has_includes =
            self.source.language == Language::Glsl && !directives.includes.is_empty();
        let lacks_extension = is_glslang && has_includes && !directives.enables_includes;
        if lacks_extension {
            "#extension GL_GOOGLE_include_directive : enable\n".into()
        } else {
            String::new()
        }
    }
}

/// glslang reads only part of HLSL, so what it refuses or ignores may be right.
fn suggest_dxc(messages: &mut [Message], compiler: &str) {
    let doubtful =
        |message: &&mut Message| message.error || message.text.contains("unrecognized attribute");
    if let Some(first) = messages.iter_mut().find(doubtful) {
        let effect = if first.error {
            ""
        } else {
            ", and builds the shader as if this were not there"
        };
        first.notes.push(format!(
            "{compiler} reads only part of HLSL{effect}; dxc is used if it is installed"
        ));
    }
}

pub(super) fn failure(text: String) -> Vec<Message> {
    vec![Message::error(text)]
}

/// Neither crate tells its version, so this is the release series in our manifest.
fn built_in_version(tool: Tool) -> &'static str {
    if tool == Tool::Naga { "31" } else { "0.9" }
}

impl Compiled {
    /// For the cache: the warnings as a line of JSON, then the module.
    pub fn to_bytes(&self) -> Vec<u8> {
        let rows = self
            .warnings
            .iter()
            .map(|it| json!([it.text, it.file, it.line, it.column, it.width, it.notes]));
        let mut bytes = format!("{}\n", serde_json::Value::from_iter(rows)).into_bytes();
        bytes.extend_from_slice(&binary::encode(&self.words, ByteOrder::Little));
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (line, module) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n')? + 1);
        let rows: Vec<(String, usize, usize, usize, usize, Vec<String>)> =
            serde_json::from_slice(line).ok()?;
        let warning = |(text, file, line, column, width, notes)| Message {
            error: false,
            text,
            file,
            line,
            column,
            width,
            notes,
        };
        Some(Self {
            words: binary::decode(module).ok()?.0,
            warnings: rows.into_iter().map(warning).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_versions_follow_the_manifest() {
        let manifest = include_str!("../../Cargo.toml");
        for (name, tool) in [("naga", Tool::Naga), ("glslang", Tool::GlslangInProcess)] {
            assert!(manifest.contains(&format!(
                "\n{name} = {{ version = \"{}\"",
                built_in_version(tool)
            )));
        }
    }
}
