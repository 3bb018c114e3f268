//! A shader's WGSL output, and the check of its targets, for the languages that reach them through SPIR-V.

use super::profile::Profile;
use crate::cache::{Entry, Recipe, Stored, stored};
use crate::compare::{self, Counterexample, Verdict};
use crate::compile::facts::Facts;
use crate::compile::translate::{self, Refusal};
use crate::report::words;
use crate::{binary, opt::SpecKey};

/// naga spells some float operations in ways that round differently.
const TOLERANCE: f64 = 1e-3;

/// What a shader has beside its module.
#[derive(Default)]
pub(super) struct Linked {
    pub wgsl: Option<String>,
    pub facts: Facts,
}

stored! { Linked { wgsl, facts } }

/// What is known of the WGSL that was translated from a module.
pub(super) struct RoundTrip {
    pub is_same: bool,
    pub text: String,
}

impl Linked {
    /// Whether one of the WGSL's overrides is the constant that the settings call this.
    pub fn has_constant(&self, key: &str) -> bool {
        self.facts.overrides.iter().any(|declared| {
            let id = declared.id.map(|id| SpecKey::Id(id.into()));
            let mut keys = id.into_iter().chain([SpecKey::Name(declared.name.clone())]);
            keys.any(|own| own.to_string() == key)
        })
    }

    pub fn unpack(entry: Entry) -> Option<(Self, Option<RoundTrip>)> {
        let (&[is_same], [text]) = (entry.numbers.as_array()?, entry.texts.as_array()?);
        let linked = Self::from_bytes(&entry.bytes)?;
        let (is_same, text) = (is_same == 1, text.clone());
        Some((
            linked,
            (!text.is_empty()).then_some(RoundTrip { is_same, text }),
        ))
    }
}

pub(super) fn recipe(module: &[u8], profile: &Profile) -> Recipe {
    let settings = &profile.options.compile;
    let asked = (
        settings.emit.wgsl,
        &settings.targets,
        settings.for_wgsl.strip_debug,
    );
    Recipe::new("translate")
        .content("the optimized module", module)
        .setting("naga", &translate::translator_version())
        .setting("the output and its targets", &format!("{asked:?}"))
        .setting("the number of seeds", &profile.seeds().to_string())
}

/// Translates a finished module, and compares it with the WGSL compiled again.
pub(super) fn translate(
    module: &[u8],
    profile: &Profile,
    name: &str,
) -> Result<Entry, Vec<Refusal>> {
    let refuse = |text: String| vec![Refusal::new(text)];
    let (module, _) = binary::decode(module).map_err(|error| refuse(error.to_string()))?;
    let translated = translate::translate(module, &profile.options.compile, name)?;
    let (mut is_same, mut verdict) = (false, String::new());
    if translated.wgsl.is_some() && profile.seeds() > 0 {
        let mut options = compare::Options::default();
        options.tolerance = TOLERANCE;
        (options.seeds, options.may_drop_unused) = (profile.seeds(), true);
        options.steps = profile
            .verification
            .as_ref()
            .map_or(options.steps, |it| it.steps);
        let compared =
            compare::compare_words(&translated.original, &translated.round_trip, &options);
        verdict = match compared {
            Ok(found) if found.verdict == Verdict::Different => {
                let evidence = words::evidence(&found, None, 12).join("\n");
                let advice = match found.counterexample.as_ref().is_some_and(may_be_rounding) {
                    true => {
                        "; the cause may be rounding or a wrong translation, and `verify = \"off\"` would ship either"
                    }
                    false => "",
                };
                return Err(refuse(format!(
                    "the WGSL that naga writes behaves differently from the module{advice}\n{evidence}"
                )));
            }
            Ok(found) => {
                is_same = found.verdict == Verdict::Same;
                let evidence = found.evidence.map(|it| format!(", by {}", it.name()));
                let why = || {
                    words::evidence(&found, None, 0)
                        .first()
                        .map(|it| format!(": {it}"))
                };
                format!(
                    "{}{}",
                    found.verdict,
                    evidence.or_else(why).unwrap_or_default()
                )
            }
            Err(_) => "inconclusive, since naga makes no valid module of it".into(),
        };
        verdict = format!("the round trip through WGSL: {verdict}");
    }
    let (wgsl, facts) = (translated.wgsl, translated.facts);
    Ok(Entry {
        numbers: vec![is_same.into()],
        texts: vec![verdict],
        bytes: Linked { wgsl, facts }.to_bytes(),
    })
}

/// Whether both values are finite floats. An integer is shown with neither a point nor an exponent.
fn may_be_rounding(found: &Counterexample) -> bool {
    [&found.old, &found.new]
        .iter()
        .all(|value| value.contains(['.', 'e']) && value.parse::<f64>().is_ok_and(f64::is_finite))
}
