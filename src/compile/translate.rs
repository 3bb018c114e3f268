//! What `emit = ["wgsl"]` and `targets` do with a finished module that is not from WGSL.

use super::facts::Facts;
use super::{Message, Settings, Source};

#[derive(Default)]
pub(crate) struct Translated {
    pub wgsl: Option<String>,
    pub facts: Facts,
    /// The module, with what Vulkan implies spelled out.
    pub original: Vec<u32>,
    /// The WGSL compiled again, to compare with that. Empty if naga cannot do that.
    pub round_trip: Vec<u32>,
}

/// Why a module cannot be translated, or cannot run on a target.
#[derive(Clone)]
pub(crate) struct Refusal {
    pub text: String,
    pub(super) whereabouts: Whereabouts,
}

#[derive(Clone)]
#[cfg_attr(not(feature = "translate"), expect(dead_code))]
pub(super) enum Whereabouts {
    Unknown,
    /// Where the source first has this name.
    Name(String),
    /// By debug information: a file from the shader folder, and a line.
    Line(String, usize),
}

impl Refusal {
    pub fn new(text: String) -> Self {
        let whereabouts = Whereabouts::Unknown;
        Self { text, whereabouts }
    }

    /// The file and the line, if debug information gave them.
    pub fn line(&self) -> Option<(String, u32)> {
        match &self.whereabouts {
            Whereabouts::Line(file, line) => Some((file.clone(), *line as u32)),
            _ => None,
        }
    }

    pub fn locate(&self, source: &Source) -> crate::Diagnostic {
        let (mut message, files) = (Message::error(&self.text), source.files());
        match &self.whereabouts {
            Whereabouts::Name(name) => {
                let in_file = |file: usize| {
                    Some((file, super::scan::find_word(files[file].text.code(), name)?))
                };
                if let Some((file, start)) = (0..files.len()).find_map(in_file) {
                    message = message.at(file, &files[file].text.text, start..start + name.len());
                }
            }
            Whereabouts::Line(name, line) => {
                if let Some(file) = files.iter().position(|file| source.name_of(file) == *name) {
                    (message.file, message.line) = (file, *line);
                }
            }
            Whereabouts::Unknown => {}
        }
        message.locate(&source.closure, None)
    }
}

/// naga's release, for the cache key.
pub(crate) fn translator_version() -> String {
    super::versions::of_built_in(super::Tool::Naga)
}

/// `name` is for messages.
#[cfg(feature = "translate")]
pub(crate) fn translate(
    words: Vec<u32>,
    settings: &Settings,
    name: &str,
) -> Result<Translated, Vec<Refusal>> {
    with_naga(words, settings, name, super::wgsl::from_spirv::translate)
        .map_err(|text| vec![Refusal::new(text)])?
}

/// A fence that becomes a barrier in WGSL, where it is not certain that the whole workgroup reaches it.
#[cfg(feature = "translate")]
pub(crate) fn doubtful_fence(module: &[u8], settings: &Settings) -> Option<Refusal> {
    let (words, _) = settings
        .emit
        .wgsl
        .then(|| crate::binary::decode(module))?
        .ok()?;
    with_naga(
        words,
        settings,
        "the shader",
        super::wgsl::from_spirv::doubtful_fence,
    )
    .ok()?
}

#[cfg(feature = "translate")]
fn with_naga<T: Send + 'static>(
    words: Vec<u32>,
    settings: &Settings,
    name: &str,
    work: fn(&[u32], &Settings) -> T,
) -> Result<T, String> {
    use super::{process, settings::DEFAULT_TIME_LIMIT};
    let (settings, limit) = (
        settings.clone(),
        settings.time_limit.unwrap_or(DEFAULT_TIME_LIMIT),
    );
    // Each operator in a chain takes five words, and the writer recurses over the chain.
    let stack = process::stack_for(words.len() as u64 / 40, 0);
    process::run_with_stack("naga", name, stack, limit, move || work(&words, &settings))
}

#[cfg(not(feature = "translate"))]
pub(crate) fn doubtful_fence(_: &[u8], _: &Settings) -> Option<Refusal> {
    None
}

#[cfg(not(feature = "translate"))]
pub(crate) fn translate(_: Vec<u32>, _: &Settings, _: &str) -> Result<Translated, Vec<Refusal>> {
    unreachable!("`Settings::missing_feature` is asked first")
}

impl Settings {
    /// Whether a module that is not from WGSL goes through `translate`.
    pub fn translates(&self) -> bool {
        self.emit.wgsl || !self.targets.is_empty()
    }

    /// The fault of a shader that these settings cannot be followed for, as shaderpipe is built.
    pub fn missing_feature(&self, is_wgsl: bool) -> Option<crate::Error> {
        let subject = match (self.targets.is_empty(), self.emit.wgsl && !is_wgsl) {
            _ if cfg!(feature = "translate") => return None,
            (false, _) => "the `targets` setting",
            (_, true) => "WGSL from another language",
            _ => return None,
        };
        Some(super::needs_feature(subject, "translate"))
    }
}
