//! Prints and writes what a run left.

use std::fmt::Write as _;
use std::fs;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;
use shaderpipe::tools::one_line;
use shaderpipe_spirv::run::{
    Finding, FindingKind, Format, Image, Message, Resource, Results, Value,
};

use super::source::Source;
use crate::commands::reflect::format::{Format as Style, FormatArgs};
use crate::failure::{Failure, Outcome};
use crate::files;

#[derive(clap::Args, PartialEq)]
#[command(next_help_heading = "Results")]
pub struct OutputArgs {
    /// Draw a fragment shader over a full screen, or save a storage image
    #[arg(long, value_name = "FILE")]
    pub png: Option<PathBuf>,
    /// The output or the storage image to save [default: location 0, or the only image written]
    #[arg(long, value_name = "NAME", requires = "png")]
    png_of: Option<String>,
    /// Take the picture's colors as linear, and encode them as sRGB
    #[arg(long, requires = "png")]
    srgb: bool,
    /// Write the lines that ran as an lcov file
    #[arg(long, value_name = "FILE")]
    coverage: Option<PathBuf>,
    /// The most elements of an array to print as text
    #[arg(long, value_name = "N", default_value_t = 32)]
    limit: u16,
    #[command(flatten)]
    format: FormatArgs,
    /// Pass over faults of this kind
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = kinds())]
    ignore: Vec<FindingKind>,
    /// Fail on any fault
    #[arg(long)]
    deny_warnings: bool,
}

fn kinds() -> impl TypedValueParser<Value = FindingKind> {
    let all = || FindingKind::ALL.iter().copied();
    let parser = PossibleValuesParser::new(all().map(FindingKind::code));
    parser.try_map(move |code| all().find(|kind| kind.code() == code).ok_or("no such code"))
}

impl OutputArgs {
    /// Shows and writes all that it can before it fails.
    pub fn show(
        &self,
        results: &Results,
        out_dir: Option<&Path>,
        source: &Source,
        is_call: bool,
    ) -> Outcome {
        let findings = results.findings().iter();
        let findings: Vec<_> = findings
            .filter(|it| !self.ignore.contains(&it.kind))
            .collect();
        let text = match self.format.get() {
            Style::Text => self.text(results, is_call),
            Style::Json => document(results, &findings, is_call),
        };
        files::print(text.as_bytes())?;

        let (file, mut has_failed) = (source.file.display(), false);
        let mut report = |is_error: bool, text: String| {
            has_failed |= is_error || self.deny_warnings;
            let severity = if is_error { "error" } else { "warning" };
            files::tell(&format!("{severity}: {}\n", one_line(&text)));
        };
        let has_values = is_call || results.outputs().next().is_some();
        for finding in findings {
            let place = if finding.location.is_none() {
                format!("{file}: ")
            } else {
                String::new()
            };
            // Undefined values in buffers and pictures are errors in their own right, below.
            let is_error = match finding.kind {
                FindingKind::OutOfBounds => true,
                FindingKind::Uninitialized | FindingKind::Undefined => has_values,
                _ => false,
            };
            report(is_error, format!("{place}{finding}"));
        }
        let takes_undefined = self.ignore.contains(&FindingKind::Undefined);
        let pictures = results.pictures();
        let pictures = pictures
            .filter_map(|(name, picture)| Some(format!("in `{name}`, {}", picture.undefined()?)));
        let undefined = results
            .resources()
            .iter()
            .filter_map(Resource::undefined)
            .chain(pictures);
        for what in undefined.filter(|_| !takes_undefined) {
            report(true, format!("{file}: {what}"));
        }

        if let Some(folder) = out_dir {
            for resource in results.resources().iter().filter(|it| it.is_writable()) {
                let name = resource
                    .binding()
                    .replace([':', '['], "_")
                    .replace([']', '@'], "");
                let path = folder.join(format!("{name}.bin"));
                if takes_undefined || resource.undefined().is_none() {
                    write(&path, resource.bytes())?;
                } else {
                    let advice = "`--ignore undefined` writes zeros for the undefined bytes";
                    files::tell(&format!(
                        "note: {} is not written; {advice}\n",
                        path.display()
                    ));
                }
            }
        }
        if let Some(path) = &self.png {
            let picture = self
                .picture(results)
                .map_err(|cause| Failure::Fault(format!("{file}: {cause}")))?;
            let bytes = match self.srgb {
                true => picture
                    .convert(Format::Rgba32f)?
                    .convert(Format::Rgba8Srgb)?
                    .to_png()?,
                false => picture.to_png()?,
            };
            write(path, &bytes)?;
        }
        if let Some(path) = &self.coverage {
            results.coverage().save(path)?;
        }
        if has_failed {
            Err(Failure::Reported)
        } else {
            Ok(())
        }
    }

    fn picture<'a>(&self, results: &'a Results) -> Result<&'a Image, String> {
        let drawn = results.pictures().next();
        if let Some(name) = &self.png_of {
            let found = match drawn {
                Some(_) => results
                    .picture(name)
                    .or_else(|error| results.image(name).map_err(|_| error)),
                None => results.image(name),
            };
            return found.map_err(|error| error.to_string());
        }
        let written = results.resources().iter().filter(|it| it.is_writable());
        let written: Vec<_> = written
            .filter_map(|it| Some((it.name(), it.image()?)))
            .collect();
        match (drawn, &written[..]) {
            (Some((_, picture)), _) | (None, &[(_, picture)]) => Ok(picture),
            (None, []) => Err(
                "it writes no color and no storage image, so there is no picture to save".into(),
            ),
            _ => {
                let names: Vec<_> = written.iter().map(|it| it.0).collect();
                Err(format!(
                    "choose the image to save with --png-of: {}",
                    names.join(", ")
                ))
            }
        }
    }

    fn text(&self, results: &Results, is_call: bool) -> String {
        let mut text = String::new();
        for message in results.trace() {
            _ = writeln!(text, "{}", one_line(&message.to_string()));
        }
        for line in results
            .printed()
            .iter()
            .flat_map(|message| message.text.split('\n'))
        {
            _ = writeln!(
                text,
                "{}",
                line.replace(|it: char| it.is_control() && it != '\t', "?")
            );
        }
        for (name, operands) in results.commands() {
            _ = writeln!(text, "{name} {operands:?}");
        }
        if is_call && *results.returned() != Value::Undefined {
            _ = writeln!(text, "returned {:?}", results.returned());
        }
        if results.is_discarded() {
            text.push_str("discarded\n");
        }
        for (name, value) in results.outputs() {
            _ = writeln!(text, "{name} = {value:?}");
        }
        for (name, picture) in results.pictures() {
            _ = writeln!(
                text,
                "{name} = a {}x{} picture",
                picture.size()[0],
                picture.size()[1]
            );
        }
        for resource in results.resources().iter().filter(|it| it.is_writable()) {
            _ = write!(text, "{resource:.0$}", usize::from(self.limit));
        }
        text
    }
}

/// Values keep the order of their members, so they are written as they print.
fn document(results: &Results, findings: &[&Finding], is_call: bool) -> String {
    fn object<'a>(members: impl Iterator<Item = (&'a str, Value)>) -> Value {
        Value::Struct(
            members
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
        )
    }
    let place = |location: &Option<shaderpipe_spirv::run::Location>| {
        location
            .as_ref()
            .map(|at| json!({ "file": at.file, "line": at.line }))
    };
    let messages = |messages: &[Message]| -> serde_json::Value {
        let message = |it: &Message| json!({ "location": place(&it.location), "invocation": it.invocation, "text": it.text });
        messages.iter().map(message).collect()
    };
    let finding = |it: &&Finding| json!({ "code": it.kind.code(), "message": it.message, "location": place(&it.location), "related": place(&it.related) });
    let all = results.resources();
    let buffers = all
        .iter()
        .filter(|it| it.is_writable() && it.image().is_none())
        .map(|it| {
            let is_unique = all.iter().filter(|other| other.name() == it.name()).count() == 1;
            (if is_unique { it.name() } else { it.binding() }, it.value())
        });
    let commands = results
        .commands()
        .iter()
        .map(|command| Value::Struct(vec![command.clone()]));
    let mut parts = vec![
        ("version", "1".to_owned()),
        ("buffers", object(buffers).to_string()),
        (
            "outputs",
            object(results.outputs().map(|(name, value)| (name, value.clone()))).to_string(),
        ),
        ("discarded", results.is_discarded().to_string()),
        ("commands", Value::List(commands.collect()).to_string()),
        ("printed", messages(results.printed()).to_string()),
        ("trace", messages(results.trace()).to_string()),
        (
            "findings",
            findings
                .iter()
                .map(finding)
                .collect::<serde_json::Value>()
                .to_string(),
        ),
    ];
    parts.extend(is_call.then(|| ("returned", results.returned().to_string())));
    let parts: Vec<_> = parts
        .iter()
        .map(|(key, value)| format!("  \"{key}\": {value}"))
        .collect();
    format!("{{\n{}\n}}\n", parts.join(",\n"))
}

fn write(path: &Path, bytes: &[u8]) -> Outcome {
    if let Some(folder) = path.parent() {
        let fault = |cause| Failure::Fault(format!("{}: cannot create: {cause}", folder.display()));
        fs::create_dir_all(folder).map_err(fault)?;
    }
    Ok(shaderpipe::tools::write_atomically(path, bytes)?)
}
