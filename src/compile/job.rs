//! One variant of one source, with the compiler that will build it.

use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::facts::Facts;
use super::graph::File;
use super::programs::Program;
use super::registers::Registers;
use super::settings::{DEFAULT_TARGET, DEFAULT_TIME_LIMIT};
use super::staging::Staged;
use super::{
    Compilers, Language, Message, Source, Stage, Tool, Value, Variant, commands, counters, logs,
    process, versions,
};
use crate::binary::{self, ByteOrder};
use crate::cache::{Reader, Stored};
use crate::edit;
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
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Compiled {
    pub words: Vec<u32>,
    /// The linked text, if the settings ask for it.
    pub wgsl: Option<String>,
    pub facts: Facts,
    pub warnings: Vec<Message>,
    /// Warnings that are shown only under `lint`.
    pub lints: Vec<Message>,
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
        self.source.language == Language::Hlsl && self.tool != Tool::Slangc
    }

    /// Whether dxc is to leave the module as its front end makes it. Ray tracing stages are compiled as a library
    /// too, but they are shaders like any other unless the source exports a function.
    pub(super) fn is_raw_library(&self) -> bool {
        let signs = || self.source.files().iter().map(|file| file.text.signs());
        let profile = self.source.settings.profile.as_deref();
        self.tool == Tool::Dxc
            && self.variant.entry_points.is_empty()
            && (profile.is_some_and(|it| it.starts_with("lib_")) || signs().any(|it| it.has_export))
    }

    /// All that the output depends on, in named parts. None holds an absolute path or a time.
    pub fn key_parts(&self) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let (source, mut includes) = (self.source, self.source.closure.digest.to_vec());
        for file in &source.settings.file_arguments {
            includes.extend(file.at.to_le_bytes());
            includes.extend(self.compilers.arguments.of(&file.path)?);
        }
        includes.extend(source.extras.iter().flat_map(|closure| closure.digest));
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
            source.is_wgsl().then(|| {
                let settings = &source.settings;
                (settings.emit, &settings.targets, &settings.for_wgsl)
            }),
        );
        let version = match &self.program {
            Some(program) => self
                .compilers
                .programs
                .version(program, self.time_limit())?,
            None => versions::of_built_in(self.tool),
        };
        Ok(vec![
            ("source", source.files()[0].text.digest.to_vec()),
            ("includes", includes),
            (
                "defines",
                format!("{:?}", (self.define_values(), &self.variant.overrides)).into_bytes(),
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
    pub fn locate(&self, message: &Message) -> crate::Diagnostic {
        message.locate(
            &self.source.closure,
            (!self.variant.keys.is_empty()).then(|| self.variant.describe()),
        )
    }

    /// Turns the files' indices in a result of this job into names, which a cached result may not hold.
    pub fn name_files(&self, facts: &mut Facts) {
        for origin in &mut facts.structs {
            let file = origin
                .file
                .parse()
                .ok()
                .and_then(|at: usize| self.source.files().get(at));
            origin.file = file
                .map(|file| self.source.name_of(file))
                .unwrap_or_default();
        }
    }

    /// Runs the compiler in the copy, and gives how it ended and what it printed.
    fn invoke(&self, program: &Program, staged: &Staged) -> Result<(ExitStatus, String), String> {
        let mut arguments = commands::arguments(self, staged);
        let is_old = program.is_old_glslc.load(Ordering::Relaxed);
        arguments.retain(|argument| !is_old || argument != commands::PRESERVE_BINDINGS);
        let mut command = Command::new(&program.path);
        command.current_dir(&staged.root).args(arguments);
        let (status, log) = process::run(&mut command, self.time_limit())?;
        let refusal = format!("unknown argument: '{}'", commands::PRESERVE_BINDINGS);
        if !is_old && !status.success() && log.contains(&refusal) {
            program.is_old_glslc.store(true, Ordering::Relaxed);
            return self.invoke(program, staged);
        }
        Ok((status, log))
    }

    /// Mends what an HLSL compiler wrote, and warns of registers that collide.
    fn finish_hlsl(&self, mut words: Vec<u32>, messages: &mut Vec<Message>) -> Vec<u32> {
        if self.tool.is_glslang() {
            words = counters::unbind_unused(words);
        } else if self.is_raw_library() {
            // dxc declares a dozen capabilities in every module, and trims them only when it legalizes.
            words = edit::trim_capabilities(&words).unwrap_or(words);
        }
        let Some(mut registers) = Registers::of(&words, &self.source.closure) else {
            return words;
        };
        if self.tool.is_glslang() {
            let shifts = self.source.settings.register_shifts;
            words = registers.unshift_explicit(shifts).unwrap_or(words);
        }
        messages.extend(registers.collisions());
        words
    }

    fn run_program(&self, program: &Program) -> Outcome {
        let name = self.tool.name();
        let staged = Staged::new(&self.compilers.copies, self.source, &self.preamble())
            .map_err(|error| failure(error.to_string()))?;
        let (status, log) = self.invoke(program, &staged).map_err(failure)?;
        let mut messages = logs::parse(&log, &|name| staged.file_named(name));
        for message in &mut messages {
            std::iter::once(&mut message.text)
                .chain(&mut message.notes)
                .for_each(|text| *text = staged.hide_in(text));
        }
        let stands_in_for_dxc = self.source.language == Language::Hlsl && self.tool.is_glslang();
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
        messages
            .iter_mut()
            .for_each(|message| message.error = false);
        if self.source.language == Language::Hlsl {
            words = self.finish_hlsl(words, &mut messages);
        }
        let words = staged.hide_in_module(words, self.source, &program.path);
        self.compilers.copies.put_back(staged);
        Ok(Compiled {
            words,
            warnings: messages,
            ..Compiled::default()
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

    /// Defines that are meant for other sources pass by a WGSL that tests none.
    pub(super) fn define_values(&self) -> Vec<(&str, &Value)> {
        let has_conditions = |file: &Arc<File>| file.text.imports().has_conditions();
        match self.source.language {
            Language::Wgsl if !self.source.files().iter().any(has_conditions) => Vec::new(),
            _ => self.variant.all_defines(&self.source.settings),
        }
    }

    /// The defines as a preprocessor gets them.
    pub(super) fn defines(&self) -> Vec<(&str, &str)> {
        let values = self.define_values().into_iter();
        let defined = values.filter_map(|(name, value)| match value {
            Value::Bool(on) => on.then_some((name, "1")),
            Value::Text(text) => Some((name, text.as_str())),
        });
        defined.collect()
    }

    /// Lines to put after `#version`. glslc takes `#include` as it is, and glslang does not.
    pub(super) fn preamble(&self) -> String {
        let directives = self.source.files()[0].text.directives();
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

impl Compiled {
    /// For the cache. The module comes last.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = self.warnings.to_bytes();
        self.lints.put(&mut bytes);
        self.wgsl.put(&mut bytes);
        self.facts.put(&mut bytes);
        bytes.extend_from_slice(&binary::encode(&self.words, ByteOrder::Little));
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let reader = &mut Reader(bytes);
        Some(Self {
            warnings: Stored::take(reader)?,
            lints: Stored::take(reader)?,
            wgsl: Stored::take(reader)?,
            facts: Stored::take(reader)?,
            words: binary::decode(reader.0).ok()?.0,
        })
    }
}
