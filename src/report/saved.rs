//! The part of a shader's report that is cached with its module, as plain numbers and texts.

use std::{slice, vec};

use super::{Diagnostic, ShaderReport, Stats, Status};
use crate::compare::{Comparison, Counterexample, Evidence, Unproved, Verdict};

const VERDICTS: [Verdict; 3] = [Verdict::Same, Verdict::Different, Verdict::Inconclusive];
const EVIDENCE: [Evidence; 3] = [Evidence::Proof, Evidence::InexactProof, Evidence::Tests];

impl ShaderReport {
    /// The status, counts, interface changes and verdict, and the diagnostics from `first_diagnostic` on: earlier ones
    /// belong to an earlier stage. These are replayed as warnings about the shader itself, wherever it then lies.
    pub(crate) fn save(&self, first_diagnostic: usize) -> (Vec<u32>, Vec<String>) {
        let (mut numbers, mut texts) = (Vec::with_capacity(48), Vec::new());
        numbers.push(self.status as u32);
        for stats in [&self.before, &self.edited, &self.after] {
            numbers.push(stats.is_some() as u32);
            numbers.extend_from_slice(stats.as_ref().map_or(&[], |stats| &stats.0));
        }
        numbers.push(self.interface.len() as u32);
        texts.extend_from_slice(&self.interface);
        numbers.push(self.verification.is_some() as u32);
        if let Some(comparison) = &self.verification {
            save_comparison(comparison, &mut numbers, &mut texts);
        }
        texts.extend(
            self.diagnostics[first_diagnostic..]
                .iter()
                .map(|warning| warning.message.clone()),
        );
        (numbers, texts)
    }

    /// Undoes `save`. Gives false, and changes nothing, if these are not what it made.
    #[must_use]
    pub(crate) fn restore(&mut self, numbers: &[u32], texts: Vec<String>) -> bool {
        Saved {
            numbers: numbers.iter(),
            texts: texts.into_iter(),
        }
        .restore(self)
        .is_some()
    }
}

fn save_comparison(comparison: &Comparison, numbers: &mut Vec<u32>, texts: &mut Vec<String>) {
    let Comparison {
        verdict,
        evidence,
        unproved,
        untested,
        blocks_run,
        blocks_total,
        seeds_compared,
        reasons,
        counterexample,
        ..
    } = comparison;
    numbers.extend_from_slice(&[
        *verdict as u32,
        *blocks_run,
        *blocks_total,
        *seeds_compared,
        reasons.len() as u32,
    ]);
    for (reason, count) in reasons {
        texts.push(reason.clone());
        numbers.push(*count);
    }
    numbers.push(evidence.is_some() as u32);
    numbers.extend(evidence.map(|evidence| evidence as u32));
    numbers.push(unproved.is_some() as u32);
    if let Some(Unproved { cause, detail, .. }) = unproved {
        texts.extend([cause.clone(), detail.clone()]);
    }
    numbers.push(untested.len() as u32);
    texts.extend_from_slice(untested);
    numbers.push(counterexample.is_some() as u32);
    if let Some(Counterexample {
        seed,
        entry_point,
        output,
        old,
        new,
        inputs,
        ..
    }) = counterexample
    {
        numbers.extend([*seed as u32, (seed >> 32) as u32, inputs.len() as u32]);
        texts.extend([entry_point, output, old, new].map(String::clone));
        texts.extend(
            inputs
                .iter()
                .flat_map(|(name, value)| [name.clone(), value.clone()]),
        );
    }
}

struct Saved<'a> {
    numbers: slice::Iter<'a, u32>,
    texts: vec::IntoIter<String>,
}

impl Saved<'_> {
    fn number(&mut self) -> Option<u32> {
        Some(*self.numbers.next()?)
    }

    fn text(&mut self) -> Option<String> {
        self.texts.next()
    }

    fn optional<T>(&mut self, read: fn(&mut Self) -> Option<T>) -> Option<Option<T>> {
        if self.number()? == 0 {
            Some(None)
        } else {
            read(self).map(Some)
        }
    }

    fn restore(mut self, shader: &mut ShaderReport) -> Option<()> {
        let status = *Status::ALL.get(self.number()? as usize)?;
        let stats = (
            self.optional(Self::stats)?,
            self.optional(Self::stats)?,
            self.optional(Self::stats)?,
        );
        let interface = (0..self.number()?)
            .map(|_| self.text())
            .collect::<Option<_>>()?;
        shader.verification = self.optional(Self::comparison)?.map(Box::new);
        (shader.before, shader.edited, shader.after) = stats;
        (shader.status, shader.interface) = (status, interface);
        shader
            .diagnostics
            .extend(self.texts.map(Diagnostic::warning));
        Some(())
    }

    fn stats(&mut self) -> Option<Stats> {
        let (counts, rest) = self.numbers.as_slice().split_first_chunk()?;
        self.numbers = rest.iter();
        Some(Stats(*counts))
    }

    fn comparison(&mut self) -> Option<Comparison> {
        let mut comparison = Comparison::new(*VERDICTS.get(self.number()? as usize)?);
        comparison.blocks_run = self.number()?;
        comparison.blocks_total = self.number()?;
        comparison.seeds_compared = self.number()?;
        comparison.reasons = (0..self.number()?)
            .map(|_| Some((self.text()?, self.number()?)))
            .collect::<Option<_>>()?;
        comparison.evidence =
            self.optional(|saved| EVIDENCE.get(saved.number()? as usize).copied())?;
        comparison.unproved = self.optional(|saved| {
            let mut unproved = Unproved::default();
            (unproved.cause, unproved.detail) = (saved.text()?, saved.text()?);
            Some(unproved)
        })?;
        comparison.untested = (0..self.number()?)
            .map(|_| self.text())
            .collect::<Option<_>>()?;
        comparison.counterexample = self.optional(Self::counterexample)?;
        Some(comparison)
    }

    fn counterexample(&mut self) -> Option<Counterexample> {
        let mut counterexample = Counterexample::default();
        counterexample.seed = self.number()? as u64 | (self.number()? as u64) << 32;
        counterexample.entry_point = self.text()?;
        counterexample.output = self.text()?;
        counterexample.old = self.text()?;
        counterexample.new = self.text()?;
        counterexample.inputs = (0..self.number()?)
            .map(|_| Some((self.text()?, self.text()?)))
            .collect::<Option<_>>()?;
        Some(counterexample)
    }
}
