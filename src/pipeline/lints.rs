//! Warns of faults in a shader itself, where the `lint` setting asks for that.

use super::profile::Profile;
use super::task::Context;
use crate::binary::{self, ByteOrder};
use crate::cache::Entry;
use crate::compile::{Source, Variant, translate};
use crate::error::Result;
use crate::report::{self, Diagnostic, ShaderReport};
use crate::{compare, lint};

/// In WGSL a fence is a barrier.
const FENCE_LINT: &str = "divergent-barrier";

/// A module's findings: for each a line, and as texts its code, its message and its file. The line is zero if unknown.
pub(super) fn find(module: &[u8]) -> Entry {
    let module = report::parse(module)
        .ok()
        .filter(|module| compare::check_comparable(module).is_ok());
    let mut entry = Entry::default();
    for finding in module.iter().flat_map(lint::lint) {
        let (file, line) = finding
            .location
            .map(|at| (at.file, at.line))
            .unwrap_or_default();
        entry.numbers.push(line);
        entry
            .texts
            .extend([finding.kind.code().into(), finding.message, file]);
    }
    entry
}

/// Whether the lint with this code is to warn.
pub(super) fn is_on(profile: &Profile, code: &str) -> bool {
    let options = &profile.options;
    options.lint && !options.allowed_lints.contains(&code)
}

impl Context<'_> {
    /// Lints `module`, as it was read or compiled. A source is compiled once more, for its lines.
    pub(super) fn lint(
        &self,
        module: &[u8],
        source: Option<(&Source, &Variant)>,
        profile: &Profile,
        shader: &mut ShaderReport,
    ) -> Result<()> {
        let wgsl = source.filter(|it| it.0.is_wgsl());
        if let Some((source, variant)) = wgsl {
            self.lint_wgsl(source, variant, profile, shader)?;
        }
        let source = source.map(|(source, variant)| (source.with_lines(), variant));
        // A compiler that cannot write lines costs the lints only their lines.
        let job = source
            .as_ref()
            .and_then(|(source, variant)| self.compilers.job(source, variant).ok());
        let compiled = job
            .as_ref()
            .map(|job| self.stages.compile(job, profile, false, shader))
            .transpose()?;
        let with_lines = compiled
            .and_then(Result::ok)
            .map(|it| binary::encode(&it.words, ByteOrder::Little));
        let module = with_lines.as_deref().unwrap_or(module);
        let mut found = self.stages.lint(module, shader)?;
        if wgsl.is_none()
            && let Some(fence) = translate::doubtful_fence(module, &profile.options.compile)
        {
            let (file, line) = fence.line().unwrap_or_default();
            found.numbers.push(line);
            found.texts.extend([FENCE_LINT.into(), fence.text, file]);
        }
        for (&line, [code, message, file]) in found.numbers.iter().zip(found.texts.as_chunks().0) {
            if !is_on(profile, code) {
                continue;
            }
            let text = format!("{code}: {message}");
            let placed = source
                .as_ref()
                .and_then(|(source, _)| source.warning_at(file, line, &text));
            shader.diagnostics.push(match (placed, &job) {
                (Some(message), Some(job)) => job.locate(&message),
                // The module's own sources need not be on this machine.
                _ if line > 0 => Diagnostic::warning(format!("{text} (at {file}:{line})")),
                _ => Diagnostic::warning(text),
            });
        }
        Ok(())
    }

    /// What the front end found in the text. That depends on `emit` and `targets`, so the source is taken as it is.
    fn lint_wgsl(
        &self,
        source: &Source,
        variant: &Variant,
        profile: &Profile,
        shader: &mut ShaderReport,
    ) -> Result<()> {
        let job = self.compilers.job(source, variant)?;
        let compiled = self.stages.compile(&job, profile, false, shader)?;
        let lints = compiled.iter().flat_map(|it| &it.lints);
        let shown = lints.filter(|it| is_on(profile, it.code()));
        shader.diagnostics.extend(shown.map(|it| job.locate(it)));
        Ok(())
    }
}
