//! WGSL and WESL through naga: link the files into one text, then validate it and write it in each form.

mod alignment;
mod describe;
mod external;
mod features;
#[cfg(feature = "translate")]
pub(super) mod from_spirv;
mod layouts;
#[cfg(feature = "translate")]
mod limits;
mod lines;
mod linked;
mod needs;
mod open;
mod outline;
mod overrides;
mod pointers;
mod preprocess;
mod queries;
mod repair;
mod spirv;
#[cfg(feature = "translate")]
mod targets;
mod text;
#[cfg(feature = "translate")]
mod uniformity;
#[cfg(feature = "translate")]
mod unsettled;
#[cfg(feature = "wesl")]
mod wesl;

use std::sync::Arc;

use naga::{Module, Span};

use super::graph::File;
use super::includes::Closure;
use super::job::{Outcome, failure};
use super::settings::{DEFAULT_TIME_LIMIT, unknown};
use super::{Compiled, Job, Language, Message, Settings, Value, Variant, process};
use crate::target::TargetEnv;
use features::Checked;
use linked::Linked;
use outline::Outline;

/// A job, in a form that can outlive its time limit.
struct Request {
    closure: Arc<Closure>,
    settings: Arc<Settings>,
    variant: Variant,
    language: Language,
    defines: Vec<(String, Value)>,
    target: TargetEnv,
    /// Each file's name, if there is to be debug information.
    names: Vec<String>,
}

/// Whether a file with no entry point is more than a library, which may use names that its importers declare.
pub(super) fn is_broken(file: &File) -> bool {
    let (files, text) = ([Arc::new(file.clone())], Arc::clone(&file.text));
    let fault = move || {
        naga::front::wgsl::parse_str(&features::without_subgroups_directive(
            text.text.to_string(),
        ))
        .err()
    };
    match process::run_here("naga", &files, DEFAULT_TIME_LIMIT, fault) {
        Ok(fault) => fault.is_some_and(|it| !it.message().starts_with("no definition in scope")),
        Err(_) => true,
    }
}

pub(super) fn compile(job: &Job) -> Outcome {
    let source = job.source;
    let defines = job.define_values().into_iter();
    let request = Request {
        closure: Arc::clone(&source.closure),
        settings: Arc::clone(&source.settings),
        variant: job.variant.clone(),
        language: source.language,
        defines: defines.map(|it| (it.0.to_owned(), it.1.clone())).collect(),
        target: job.target(),
        names: source
            .files()
            .iter()
            .filter(|_| source.settings.debug_info)
            .map(|file| source.name_of(file))
            .collect(),
    };
    process::run_here("naga", source.files(), job.time_limit(), move || {
        request.run()
    })
    .map_err(failure)?
}

impl Request {
    fn run(&self) -> Outcome {
        let linked = match self.language {
            #[cfg(feature = "wesl")]
            Language::Wesl => wesl::link(&self.closure, &self.defines),
            _ => preprocess::link(&self.closure, &self.defines),
        };
        let mut linked = linked?;
        linked.text = features::without_subgroups_directive(linked.text);
        let mut compiled = self.translate(&linked)?;
        compiled
            .lints
            .extend(preprocess::tests_of_zero(&self.closure, &self.defines));
        Ok(compiled)
    }

    fn translate(&self, linked: &Linked) -> Outcome {
        let settings = &self.settings;
        let mut whole = parse(linked, &linked.text)?;
        self.choose_entry_points(&mut whole)?;
        let whole = Checked::new(whole, linked, &linked.text)?;
        let outline = Outline::of(&linked.text);
        let mut values = overrides::Values::new(&whole.module, settings, &self.variant)?;
        let mut facts = describe::facts(&whole.module, &outline, linked, &values);

        // What ships has no unused declarations. With blanks in their place, the spans still hold.
        let kept = text::needed(
            &outline,
            &whole.module,
            settings.for_wgsl.drop_unused_bindings,
        );
        let is_pruned = settings.translates() && kept.contains(&false);
        let blanked = is_pruned.then(|| text::blank_unused(&outline, &kept));
        let shipped = match &blanked {
            Some(text) => Checked::new(parse(linked, text)?, linked, text)?,
            None => whole,
        };
        facts.features = features::names(shipped.needs);
        let written_name = |name: &str| linked.written_name(name).to_owned();
        facts.set_needs(needs::of(&shipped.module, &shipped.info, &written_name));

        let mut compiled = Compiled {
            facts,
            ..Compiled::default()
        };
        if settings.emit.wgsl {
            let edits = values.rewrite(&outline)?;
            let mut text = text::prune(&outline, &kept, &edits);
            if settings.for_wgsl.strip_debug {
                text = text::minify(&text);
            }
            if settings.for_wgsl.strip_debug || !edits.is_empty() {
                check_rewritten(&text)?;
            }
            compiled.wgsl = Some(text);
        }
        let text = blanked.as_ref().unwrap_or(&linked.text);
        if !settings.emit.spirv {
            values.choose_spares(&shipped);
        }
        compiled
            .lints
            .extend(alignment::check(linked, &shipped, text, settings)?);
        compiled.words = spirv::write(self, &shipped, text, &values, &mut compiled.facts)?;
        if settings.debug_info {
            let relocated = lines::relocate(compiled.words, text, linked, &self.names);
            compiled.words = relocated.map_err(|error| Message::error(error.message()))?;
        }
        if compiled.facts.has_no_code {
            let warning = "naga cannot write this shader as SPIR-V, so `diff` sees its interface and not its code";
            compiled.warnings.push(Message::warning(warning));
        }
        if settings.emit.wgsl {
            compiled
                .lints
                .extend(needs::lint(&compiled.facts.needs, linked));
        }
        #[cfg(feature = "translate")]
        {
            self.check_targets(linked, &outline, &shipped, &values, &compiled.words)?;
            compiled.facts.needs.limits = limits::of_layouts(&settings.targets);
        }
        Ok(compiled)
    }

    #[cfg(feature = "translate")]
    fn check_targets(
        &self,
        linked: &Linked,
        outline: &Outline,
        checked: &Checked,
        values: &overrides::Values,
        words: &[u32],
    ) -> Result<(), Vec<Message>> {
        let shader = targets::Shader {
            checked,
            text: &linked.text,
            constants: &values.constants(true),
            caveats: &limits::Caveats {
                externals: external::names(&checked.module).collect(),
                unsettled: unsettled::Unsettled::of(outline, values),
            },
            uniformity: &uniformity::Rule::ALL,
        };
        let place = |fault: targets::Fault| {
            let span = match fault.place {
                targets::Place::Span(span) => span,
                targets::Place::Name(name) => linked.span_of(&name).unwrap_or_default(),
            };
            let mut message = Message::error(fault.text);
            for (span, note) in fault.notes {
                message.notes.extend(match span {
                    Some(span) => linked.note(span, &note),
                    None => Some(note),
                });
            }
            linked.place(message, span)
        };
        let faults = self
            .settings
            .targets
            .iter()
            .flat_map(|&it| targets::check(it, Some(&shader), words));
        let faults: Vec<Message> = faults.map(place).collect();
        if faults.is_empty() {
            Ok(())
        } else {
            Err(faults)
        }
    }

    fn choose_entry_points(&self, module: &mut Module) -> Result<(), Message> {
        let asked = &self.variant.entry_points;
        let names: Vec<&str> = module.entry_points.iter().map(|it| &*it.name).collect();
        if names.is_empty() {
            return Err(Message::error(
                "no function is marked @vertex, @fragment or @compute",
            ));
        }
        if let Some(missing) = asked.iter().find(|it| !names.contains(&&*it.name)) {
            return Err(Message::error(
                unknown("entry point", &missing.name, &names).message(),
            ));
        }
        module
            .entry_points
            .retain(|entry| asked.is_empty() || asked.iter().any(|asked| asked.name == entry.name));
        Ok(())
    }
}

/// `text` is the linked text, or that with blanks in it.
fn parse(linked: &Linked, text: &str) -> Result<Module, Message> {
    naga::front::wgsl::parse_str(text).map_err(|error| {
        let (span, label) = error.labels().next().unwrap_or((Span::UNDEFINED, ""));
        let mut message = Message::error(error.message());
        if !label.is_empty() && !message.text.contains(label) {
            message.notes.push(label.into());
        }
        for (span, label) in error.labels().skip(1).filter(|it| !it.1.is_empty()) {
            message.notes.extend(linked.note(span, label));
        }
        message.notes.extend(error.notes().map(String::from));
        linked.place(message, span)
    })
}

/// New values can break a text that was valid, as a divisor of zero does.
fn check_rewritten(text: &str) -> Result<(), Message> {
    let cause = match naga::front::wgsl::parse_str(text) {
        Ok(module) => match features::validate(&module, naga::valid::Capabilities::all()) {
            Ok(_) => return Ok(()),
            Err(error) => with_causes(error.as_inner()),
        },
        Err(error) => error.message().to_owned(),
    };
    Err(Message::error(format!(
        "the linked WGSL is invalid once it is specialized and stripped: {cause}"
    )))
}

/// naga's outer errors say only where the fault is, so the whole chain is the message.
fn with_causes(error: &dyn std::error::Error) -> String {
    let chain: Vec<String> = std::iter::successors(Some(error), |error| error.source())
        .map(ToString::to_string)
        .collect();
    chain.join(": ")
}
