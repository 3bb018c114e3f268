//! Diagnostics for people, editors, scripts and GitHub.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::{Component, Path};
use std::str::FromStr;

use super::escape::{for_terminal, github_message, github_property, one_line};
use super::{Diagnostic, Report, ShaderReport, json};
use crate::error::{Error, ErrorKind, did_you_mean};
use crate::files;
use crate::json::Json;

/// How diagnostics are printed.
///
/// ```
/// # let _package = unsafe { shaderpipe_testkit::example::enter_package() };
/// let output = shaderpipe::Builder::new().input("missing").run()?;
/// assert!(output.report().messages("short".parse()?).starts_with("missing: error: cannot read"));
/// # Ok::<(), shaderpipe::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MessageFormat {
    /// As rustc prints them.
    #[default]
    Human,
    /// One line each: `file:line:column: error: message`.
    Short,
    /// One JSON object a line.
    Json,
    /// Workflow commands, which GitHub Actions shows as annotations.
    Github,
}

impl FromStr for MessageFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let all = [
            ("human", Self::Human),
            ("short", Self::Short),
            ("json", Self::Json),
            ("github", Self::Github),
        ];
        all.iter()
            .find(|known| known.0 == name)
            .map(|known| known.1)
            .ok_or_else(|| {
                let hint = did_you_mean(name, all.map(|known| known.0));
                Error::new(
                    ErrorKind::Settings,
                    format!("`{name}` is not one of human, short, json and github{hint}"),
                )
            })
    }
}

/// A diagnostic, with the first shader that has it and the number of others.
pub(crate) struct Group<'a> {
    pub diagnostic: &'a Diagnostic,
    pub shader: Option<&'a ShaderReport>,
    pub others: usize,
}

impl Report {
    /// Its errors and warnings as text. One that several shaders share is given once, with their number.
    pub fn messages(&self, format: MessageFormat) -> String {
        let groups = self.grouped_diagnostics();
        groups.iter().map(|group| format.render(group)).collect()
    }

    /// All diagnostics in order, with those that say the same of one place in a file, such as a shared include, as one.
    pub(crate) fn grouped_diagnostics(&self) -> Vec<Group<'_>> {
        let (mut groups, mut places) = (Vec::<Group>::new(), HashMap::new());
        let mut real_paths = HashMap::new();
        for (shader, diagnostic) in self.all_diagnostics() {
            let key = diagnostic.file().filter(|_| shader.is_some()).map(|file| {
                let file = real_paths
                    .entry(file)
                    .or_insert_with(|| files::real_path(file));
                let said = diagnostic.message.rsplit_once(", in variant ");
                let said = said.map_or(&*diagnostic.message, |parts| parts.0);
                (
                    file.clone(),
                    diagnostic.line,
                    diagnostic.column,
                    diagnostic.severity,
                    said,
                )
            });
            let (at, last) = match key {
                Some(key) => places.entry(key).or_insert((groups.len(), shader)),
                None => &mut (groups.len(), shader),
            };
            match groups.get_mut(*at) {
                Some(group) => {
                    let is_same = last.map(std::ptr::from_ref) == shader.map(std::ptr::from_ref);
                    (group.others, *last) = (group.others + usize::from(!is_same), shader);
                }
                None => groups.push(Group {
                    diagnostic,
                    shader,
                    others: 0,
                }),
            }
        }
        groups
    }
}

impl MessageFormat {
    /// One diagnostic, ending with a line feed. It holds no other control character than line feeds and tabs, and no
    /// line of it is a command to Cargo or to CI, unless that is the format.
    pub(crate) fn render(self, group: &Group) -> String {
        let &Group {
            diagnostic,
            shader,
            others,
        } = group;
        let file = diagnostic
            .file()
            .or(shader.map(|shader| shader.source.as_deref().unwrap_or(shader.path.as_ref())));
        let (severity, message) = (diagnostic.severity.name(), diagnostic.message.trim_end());
        let (first, rest) = message.split_once('\n').unwrap_or((message, ""));
        // A fault in an include or a variant does not say by itself whose build it stopped.
        let context = shader.filter(|shader| {
            let own = |file: &Path| {
                shader.source.as_deref() == Some(file) || file.ends_with(&shader.path)
            };
            others > 0 || !shader.variant.is_empty() || !file.is_some_and(own)
        });
        let context = context.map(|shader| match one_line(&shader.label()) {
            label if others == 0 => format!("while building {label}"),
            label => format!(
                "while building {} shaders: {label} and {others} more",
                others + 1
            ),
        });
        match self {
            Self::Human => {
                let mut text = match file.map(|file| place(file, diagnostic)) {
                    None => format!("{severity}: {first}\n"),
                    Some(place) if diagnostic.line == 0 => {
                        format!("{severity}: {place}: {first}\n")
                    }
                    Some(place) => format!("{severity}: {first}\n  --> {place}\n"),
                };
                diagnostic
                    .excerpt
                    .lines()
                    .chain(rest.lines())
                    .for_each(|line| _ = writeln!(text, "{line}"));
                context.inspect(|context| _ = writeln!(text, "  = note: {context}"));
                for_terminal(&text)
            }
            Self::Short => {
                let place = file
                    .map(|file| place(file, diagnostic) + ": ")
                    .unwrap_or_default();
                let context = context
                    .map(|context| format!(" ({context})"))
                    .unwrap_or_default();
                let lines: Vec<&str> = message
                    .lines()
                    .map(without_code)
                    .map(str::trim)
                    .filter(|line| !line.is_empty())
                    .collect();
                for_terminal(&format!("{place}{severity}: {}{context}", lines.join(" ")))
            }
            Self::Json => {
                let mut json = Json::with_capacity(512);
                let placed = Diagnostic {
                    file: file.map(Path::to_owned),
                    ..diagnostic.clone()
                };
                json::write_diagnostic_fields(json.open(b'{'), &placed);
                shader.inspect(|shader| json.key("shader").text(&shader.path));
                shader
                    .filter(|shader| !shader.variant.is_empty())
                    .inspect(|shader| json.key("variant").text(&shader.variant));
                if others > 0 {
                    json.key("shaders").number(others as u64 + 1);
                }
                json.key("rendered").text(&Self::Human.render(group));
                json.close(b'}');
                json.finish() + "\n"
            }
            Self::Github => {
                let mut properties = Vec::from_iter(
                    file.map(|file| format!("file={}", github_property(&in_repository(file)))),
                );
                properties.extend(diagnostic.line().map(|line| format!("line={line}")));
                properties.extend(diagnostic.column().map(|column| format!("col={column}")));
                properties.push("title=shaderpipe".into());
                let body = [
                    message,
                    &diagnostic.excerpt,
                    context.as_deref().unwrap_or_default(),
                ]
                .map(str::trim_end);
                let body: Vec<&str> = body.into_iter().filter(|part| !part.is_empty()).collect();
                format!(
                    "::{severity} {}::{}\n",
                    properties.join(","),
                    github_message(&body.join("\n"))
                )
            }
        }
    }
}

/// A line of a message, less the instruction or the source text that the validator quotes there.
fn without_code(line: &str) -> &str {
    let is_instruction =
        |text: &str| text.starts_with("Op") || text.starts_with('%') && text.contains(" = Op");
    match line.split_once(": ") {
        _ if line.strip_prefix("    ").is_some_and(is_instruction) => "",
        Some((place, _))
            if line.starts_with("  at ") && place.ends_with(|last: char| last.is_ascii_digit()) =>
        {
            place
        }
        _ => line,
    }
}

/// `file:line:column`, as far as they are known.
fn place(file: &Path, diagnostic: &Diagnostic) -> String {
    let numbers = [diagnostic.line, diagnostic.column]
        .into_iter()
        .take_while(|&number| number > 0);
    numbers.fold(one_line(&file.to_string_lossy()), |place, number| {
        format!("{place}:{number}")
    })
}

/// GitHub attaches an annotation to a line only if the file is named from the root of the checkout.
fn in_repository(file: &Path) -> String {
    let whole = std::env::var_os("GITHUB_WORKSPACE").and_then(|root| {
        Some(
            file.canonicalize()
                .ok()?
                .strip_prefix(Path::new(&root).canonicalize().ok()?)
                .ok()?
                .to_owned(),
        )
    });
    let here = std::env::current_dir().unwrap_or_default();
    let file = whole
        .as_deref()
        .unwrap_or_else(|| file.strip_prefix(&here).unwrap_or(file));
    let tidy: std::path::PathBuf = file
        .components()
        .filter(|part| *part != Component::CurDir)
        .collect();
    tidy.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
