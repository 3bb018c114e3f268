//! The values that variants and settings give to overrides.

use std::ops::Range;

use naga::back::{PipelineConstants, pipeline_constants};
use naga::{Module, Override};

use super::describe::scalar_of;
use super::features::Checked;
use super::outline::Outline;
use crate::compile::facts::Scalar;
use crate::compile::settings::unknown;
use crate::compile::tokens::text_at;
use crate::compile::{Message, Settings, Variant, process};
use crate::opt::SpecKey;

/// One for each of `declared`.
pub(super) struct Values(pub Vec<Setting>);

pub(super) struct Setting {
    pub name: String,
    pub id: Option<u16>,
    pub scalar: Scalar,
    pub has_initializer: bool,
    pub value: Option<f64>,
    pub is_frozen: bool,
    /// What stands for it in a module that is not to ship, if it has no value and no default.
    spare: f64,
}

/// The overrides that the text declares. naga adds a nameless one for each expression that is an array's size.
pub(super) fn declared(module: &Module) -> impl Iterator<Item = &Override> {
    module
        .overrides
        .iter()
        .map(|it| it.1)
        .filter(|it| it.name.is_some())
}

impl Values {
    /// The settings may name overrides that only other shaders have. A variant may not.
    pub fn new(module: &Module, settings: &Settings, variant: &Variant) -> Result<Self, Message> {
        let asked = &settings.for_wgsl.specialization;
        let unset = |declared: &Override| Setting {
            name: declared.name.clone().unwrap_or_default(),
            id: declared.id,
            scalar: module.types[declared.ty]
                .inner
                .scalar()
                .map_or(Scalar::F32, scalar_of),
            has_initializer: declared.init.is_some(),
            value: None,
            is_frozen: asked.freeze_all,
            spare: 1.0,
        };
        let mut values = Self(declared(module).map(unset).collect());
        for (key, text) in &asked.defaults {
            values
                .find(key)
                .map(|setting| setting.set(text))
                .transpose()?;
        }
        for key in &asked.freeze {
            values
                .find(key)
                .into_iter()
                .for_each(|setting| setting.is_frozen = true);
        }
        for (key, value) in &variant.overrides {
            let Some(setting) = values.find(&SpecKey::from(key.as_str())) else {
                let names: Vec<&str> = values.0.iter().map(|it| it.name.as_str()).collect();
                return Err(Message::error(unknown("override", key, &names).message()));
            };
            setting.set(&value.to_string())?;
            setting.is_frozen = true;
        }
        Ok(values)
    }

    fn find(&mut self, key: &SpecKey) -> Option<&mut Setting> {
        self.0.iter_mut().find(|setting| match key {
            SpecKey::Id(id) => setting.id.map(u32::from) == Some(*id),
            SpecKey::Name(name) => setting.name == *name,
        })
    }

    /// Finds the least spare values with which the module is valid. With 1, an array of `N / 2` would be empty.
    pub fn choose_spares(&mut self, checked: &Checked) {
        let unset: Vec<usize> = (0..self.0.len())
            .filter(|&at| self.0[at].is_unset())
            .collect();
        let count = unset.len() as i32;
        // As powers of two: all alike, and then rising and falling, for a size such as `A - B`.
        let steps = [0, 1, -1]
            .into_iter()
            .take(if count > 1 { 3 } else { unset.len() });
        let mut tries = steps.flat_map(|step| (0..=10).map(move |least| (step, least)));
        let is_found = tries.any(|(step, least)| {
            for (rank, &at) in (0..).zip(&unset) {
                self.0[at].spare =
                    2f64.powi(least + step * if step < 0 { rank + 1 - count } else { rank });
            }
            self.suit(checked)
        });
        // Most were raised only for the sake of another.
        for at in unset {
            let enough = if is_found {
                self.0[at].spare.min(2f64.powi(32))
            } else {
                1.0
            };
            self.0[at].spare = 1.0;
            while self.0[at].spare < enough && !self.suit(checked) {
                self.0[at].spare *= 2.0;
            }
        }
    }

    fn suit(&self, Checked { module, info, .. }: &Checked) -> bool {
        let constants = self.constants(true);
        let fix = || pipeline_constants::process_overrides(module, info, None, &constants).is_ok();
        process::catch("naga", fix).unwrap_or(false)
    }

    /// The values by the keys that naga wants.
    pub fn constants(&self, with_spares: bool) -> PipelineConstants {
        let constant = |setting: &Setting| {
            let spare = (with_spares && !setting.has_initializer).then_some(setting.spare);
            let value = setting.value.or(spare)?;
            Some((
                setting.id.map_or(setting.name.clone(), |id| id.to_string()),
                value,
            ))
        };
        self.0.iter().filter_map(constant).collect()
    }

    /// The edits that give the declarations their new defaults, and make the frozen ones constants.
    pub fn rewrite(&self, outline: &Outline) -> Result<Vec<(Range<usize>, String)>, Message> {
        let (tokens, mut edits) = (&outline.tokens, Vec::new());
        let setting_of = |name: &str| self.0.iter().find(|setting| setting.name == name);
        for item in outline
            .items
            .iter()
            .filter(|item| item.keyword == "override")
        {
            let Some(setting) =
                setting_of(item.name).filter(|it| it.is_frozen || it.value.is_some())
            else {
                continue;
            };
            let (name, span) = (item.name, outline.span(item));
            let equals = item.tokens.clone().find(|&at| text_at(tokens, at) == "=");
            let value = match (setting.literal(), equals) {
                (Some(literal), _) => format!(" {literal};"),
                (None, Some(equals)) => {
                    let used = outline.uses(item).map(|used| outline.items[used].name);
                    if let Some(open) = used.filter_map(setting_of).find(|it| !it.is_frozen) {
                        return Err(Message::error(format!(
                            "cannot freeze the override `{name}`: it depends on `{}`, which is not frozen",
                            open.name
                        )));
                    }
                    outline.text[tokens[equals].end()..span.end].to_owned()
                }
                (None, None) => {
                    return Err(Message::error(format!(
                        "cannot freeze the override `{name}`: it has no default; give it one in `spec-defaults`"
                    )));
                }
            };
            let (start, keyword) = match setting.is_frozen {
                true => (span.start, "const"),
                false => (tokens[item.keyword_at].start, "override"),
            };
            let declaration = format!("{keyword} {name}: {} ={value}", setting.scalar.name());
            edits.push((start..span.end, declaration));
        }
        Ok(edits)
    }
}

impl Setting {
    /// Whether only a pipeline gives it a value.
    pub fn is_unset(&self) -> bool {
        self.value.is_none() && !self.has_initializer
    }

    fn set(&mut self, text: &str) -> Result<(), Message> {
        let number = match text.trim() {
            "true" => Some(1.0),
            "false" => Some(0.0),
            text => match text.strip_prefix("0x") {
                Some(digits) => u32::from_str_radix(digits, 16).ok().map(f64::from),
                None => text.parse().ok(),
            },
        };
        let is_whole = |number: f64, least: f64, most: f64| {
            number.fract() == 0.0 && (least..=most).contains(&number)
        };
        let fits = |&number: &f64| match self.scalar {
            Scalar::Bool => number.is_finite(),
            Scalar::I16 => is_whole(number, i16::MIN.into(), i16::MAX.into()),
            Scalar::U16 => is_whole(number, 0.0, u16::MAX.into()),
            Scalar::I32 => is_whole(number, i32::MIN.into(), i32::MAX.into()),
            Scalar::U32 => is_whole(number, 0.0, u32::MAX.into()),
            Scalar::I64 => is_whole(number, i64::MIN as f64, i64::MAX as f64),
            Scalar::U64 => is_whole(number, 0.0, u64::MAX as f64),
            Scalar::F16 => number.abs() <= 65504.0,
            Scalar::F32 => (number as f32).is_finite(),
            Scalar::F64 => number.is_finite(),
        };
        let unfit = || {
            Message::error(format!(
                "`{text}` does not fit the type of override `{}`",
                self.name
            ))
        };
        self.value = Some(number.filter(fits).ok_or_else(unfit)?);
        Ok(())
    }

    /// The new value, as both WGSL and Rust write it.
    pub fn literal(&self) -> Option<String> {
        self.value.map(|number| match self.scalar {
            Scalar::Bool => (number != 0.0).to_string(),
            Scalar::F16 | Scalar::F32 | Scalar::F64 => format!("{number:?}"),
            _ => (number as i128).to_string(),
        })
    }
}
