//! The modules that one source gives: a matrix or a list over defines and spec constants.

use std::collections::HashSet;

use super::settings::{is_identifier, unknown};
use super::{EntryPoint, Settings, Value};
use crate::error::{Error, ErrorKind, Result};
use crate::target::TargetEnv;

/// The most variants of one source.
const MAX_VARIANTS: usize = 4096;
/// The longest name of a variant. It leaves room for the source's own name in a file name of 255 bytes.
const MAX_NAME_BYTES: usize = 160;

/// The variants that the settings ask for.
#[derive(Clone, Debug, Default)]
pub(crate) enum Variants {
    #[default]
    None,
    /// Every combination of the values.
    Matrix {
        defines: Vec<(String, Vec<Value>)>,
        constants: Vec<(String, Vec<Value>)>,
        /// A combination is left out if, in one of these, each key lists the combination's value.
        exclude: Vec<Vec<(String, Vec<Value>)>>,
    },
    List(Vec<Row>),
}

/// One variant in a list.
#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    pub name: String,
    pub defines: Vec<(String, Value)>,
    pub constants: Vec<(String, Value)>,
    pub target: Option<TargetEnv>,
}

/// One module to build.
#[derive(Clone, Debug, Default)]
pub(crate) struct Variant {
    /// Fit for a file name. Empty where the source gives a single module.
    pub name: String,
    /// What selects this variant: a value for each axis of a matrix, or the row's name as `variant`.
    pub keys: Vec<(String, Value)>,
    /// Spec constants, by name or id, for the caller to freeze in the compiled module.
    pub constants: Vec<(String, Value)>,
    /// The variant's own target.
    pub target: Option<TargetEnv>,
    /// Its own defines, on top of the settings'.
    pub(super) defines: Vec<(String, Value)>,
    /// WGSL's overrides, which the compiler fixes itself.
    pub(super) overrides: Vec<(String, Value)>,
    pub(super) entry_points: Vec<EntryPoint>,
}

impl Variants {
    /// Every define that any variant sets.
    pub(super) fn defines(&self) -> Vec<(&String, &Value)> {
        match self {
            Self::None => Vec::new(),
            Self::Matrix { defines, .. } => defines
                .iter()
                .flat_map(|(name, values)| values.iter().map(move |value| (name, value)))
                .collect(),
            Self::List(rows) => rows
                .iter()
                .flat_map(|row| &row.defines)
                .map(|(name, value)| (name, value))
                .collect(),
        }
    }

    fn count(&self) -> usize {
        match self {
            Self::None => 1,
            Self::Matrix {
                defines, constants, ..
            } => defines
                .iter()
                .chain(constants)
                .fold(1, |count: usize, axis| count.saturating_mul(axis.1.len())),
            Self::List(rows) => rows.len(),
        }
    }
}

/// The variants of a module that is compiled already.
pub(crate) fn variants_of_module(settings: &Settings) -> Result<Vec<Variant>> {
    if !settings.variants.defines().is_empty() {
        return Err(wrong(
            "a compiled module has no defines to vary; only `constants` apply to it".into(),
        ));
    }
    expand(settings, &[Vec::new()])
}

/// The variants of a source. `modules` holds the entry points of each module that it gives before any variant.
pub(super) fn expand(settings: &Settings, modules: &[Vec<EntryPoint>]) -> Result<Vec<Variant>> {
    let count = settings.variants.count().saturating_mul(modules.len());
    if count > MAX_VARIANTS {
        return Err(Error::new(
            ErrorKind::Limit,
            format!("{count} variants is past the limit of {MAX_VARIANTS}"),
        ));
    }
    for (name, value) in settings
        .defines
        .iter()
        .map(|(name, value)| (name, value))
        .chain(settings.variants.defines())
    {
        check_define(name, value)?;
    }
    let mut variants = match &settings.variants {
        Variants::None => vec![Variant::default()],
        Variants::Matrix {
            defines,
            constants,
            exclude,
        } => without(matrix(defines, constants)?, exclude)?,
        Variants::List(rows) if rows.is_empty() => {
            return Err(wrong("the list of variants is empty".into()));
        }
        Variants::List(rows) => rows.iter().map(listed).collect::<Result<_>>()?,
    };
    if let [entry_points] = modules {
        variants
            .iter_mut()
            .for_each(|variant| variant.entry_points.clone_from(entry_points));
    } else {
        variants = combine(&variants, modules, |variant, entry_points| {
            variant.select(
                "entry",
                &Value::Text(entry_points[0].name.clone()),
                &entry_points[0].name,
            );
            variant.entry_points.clone_from(entry_points);
        });
    }
    make_names_distinct(&mut variants)?;
    Ok(variants)
}

fn matrix(
    defines: &[(String, Vec<Value>)],
    constants: &[(String, Vec<Value>)],
) -> Result<Vec<Variant>> {
    if let Some((key, _)) = defines
        .iter()
        .chain(constants)
        .find(|axis| axis.1.is_empty())
    {
        return Err(wrong(format!(
            "`{key}` has no values, so there are no variants"
        )));
    }
    let mut variants = vec![Variant::default()];
    for (axis, (key, values)) in defines.iter().chain(constants).enumerate() {
        if variants[0].keys.iter().any(|earlier| earlier.0 == *key) {
            return Err(wrong(format!("`{key}` is in the matrix of variants twice")));
        }
        variants = combine(&variants, values, |variant, value| {
            variant.select(
                key,
                value,
                &format!("{}-{}", file_safe(key), file_safe(&value.to_string())),
            );
            let list = if axis < defines.len() {
                &mut variant.defines
            } else {
                &mut variant.constants
            };
            list.push((key.clone(), value.clone()));
        });
    }
    Ok(variants)
}

fn without(
    mut variants: Vec<Variant>,
    exclude: &[Vec<(String, Vec<Value>)>],
) -> Result<Vec<Variant>> {
    let value_of = |variant: &Variant, key: &str| {
        let found = variant.keys.iter().find(|own| own.0 == key);
        found.map(|own| own.1.to_string())
    };
    for (key, values) in exclude.iter().flatten() {
        let mut known: Vec<String> = variants.iter().filter_map(|it| value_of(it, key)).collect();
        if known.is_empty() {
            let keys: Vec<&str> = variants[0].keys.iter().map(|own| own.0.as_str()).collect();
            return Err(unknown("key to exclude by,", key, &keys));
        }
        known.sort();
        known.dedup();
        if let Some(value) = values
            .iter()
            .map(Value::to_string)
            .find(|it| !known.contains(it))
        {
            let known: Vec<&str> = known.iter().map(String::as_str).collect();
            return Err(unknown(
                &format!("value of `{key}` to exclude,"),
                &value,
                &known,
            ));
        }
    }
    variants.retain(|variant| {
        let matches = |(key, values): &(String, Vec<Value>)| {
            let own = value_of(variant, key);
            values.iter().any(|value| Some(value.to_string()) == own)
        };
        !exclude.iter().any(|rule| rule.iter().all(matches))
    });
    if variants.is_empty() {
        return Err(wrong("`exclude` leaves no variant".into()));
    }
    Ok(variants)
}

fn listed(row: &Row) -> Result<Variant> {
    let Row {
        name,
        defines,
        constants,
        target,
    } = row.clone();
    if name.is_empty() || file_safe(&name) != name {
        return Err(wrong(format!(
            "variant name `{name}` must be letters, digits, `_`, `-` and `.`"
        )));
    }
    let keys = vec![("variant".into(), Value::Text(name.clone()))];
    Ok(Variant {
        name,
        keys,
        defines,
        constants,
        target,
        ..Variant::default()
    })
}

fn combine<T>(
    variants: &[Variant],
    choices: &[T],
    apply: impl Fn(&mut Variant, &T),
) -> Vec<Variant> {
    let pairs = variants
        .iter()
        .flat_map(|variant| choices.iter().map(move |choice| (variant.clone(), choice)));
    let chosen = pairs.map(|(mut variant, choice)| {
        apply(&mut variant, choice);
        variant
    });
    chosen.collect()
}

impl Variant {
    fn select(&mut self, key: &str, value: &Value, name_part: &str) {
        self.keys.push((key.to_owned(), value.clone()));
        if !self.name.is_empty() {
            self.name.push('.');
        }
        self.name.push_str(name_part);
    }

    /// How a message names the variant.
    pub(super) fn describe(&self) -> String {
        let keys: Vec<String> = self
            .keys
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        match keys.join(", ") {
            keys if self.keys[0].0 == "variant" || keys.is_empty() => format!("`{}`", self.name),
            keys => format!("`{}` ({keys})", self.name),
        }
    }

    /// The settings' defines and then its own, each name once, in order of name.
    pub(super) fn all_defines<'a>(&'a self, settings: &'a Settings) -> Vec<(&'a str, &'a Value)> {
        let all = settings.defines.iter().chain(&self.defines);
        let mut last_first: Vec<_> = all.map(|(name, value)| (&**name, value)).rev().collect();
        last_first.sort_by_key(|define| define.0);
        last_first.dedup_by_key(|define| define.0);
        last_first
    }
}

/// Numbers the names that are too long, or that a file system which ignores case could not tell apart.
fn make_names_distinct(variants: &mut [Variant]) -> Result<()> {
    let (mut selections, mut names) = (HashSet::new(), HashSet::new());
    for (index, variant) in variants.iter_mut().enumerate() {
        if !selections.insert(
            variant
                .keys
                .iter()
                .map(|key| key.1.to_string())
                .collect::<Vec<_>>(),
        ) {
            return Err(wrong(format!(
                "variant {} is given twice",
                variant.describe()
            )));
        }
        if variant.name.len() > MAX_NAME_BYTES || !names.insert(variant.name.to_lowercase()) {
            variant
                .name
                .truncate(variant.name.floor_char_boundary(MAX_NAME_BYTES - 8));
            variant.name += &format!("+{index}");
        }
    }
    Ok(())
}

fn file_safe(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c.is_alphanumeric() || matches!(c, '-' | '.') {
                c
            } else {
                '_'
            }
        })
        .collect()
}

fn check_define(name: &str, value: &Value) -> Result<()> {
    // A define may take parameters, as in `SQUARE(x)`.
    let (bare, parameters) = name
        .strip_suffix(')')
        .and_then(|name| name.split_once('('))
        .unwrap_or((name, ""));
    if !is_identifier(bare)
        || !parameters
            .split(',')
            .map(str::trim)
            .all(|part| part.is_empty() || is_identifier(part))
    {
        return Err(wrong(format!(
            "`{}` is not a name that can be defined",
            name.escape_debug()
        )));
    }
    match value {
        Value::Text(text) if text.contains(['\n', '\r', '\0']) || text.ends_with('\\') => Err(
            wrong(format!("the value of the define `{name}` must be one line")),
        ),
        _ => Ok(()),
    }
}

fn wrong(message: String) -> Error {
    Error::new(ErrorKind::Settings, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn axis(name: &str, values: &[&str]) -> (String, Vec<Value>) {
        (
            name.into(),
            values
                .iter()
                .map(|&value| Value::Text(value.into()))
                .collect(),
        )
    }

    fn names(defines: Vec<(String, Vec<Value>)>) -> Result<Vec<String>> {
        let settings = Settings {
            variants: Variants::Matrix {
                defines,
                constants: Vec::new(),
                exclude: Vec::new(),
            },
            ..Settings::default()
        };
        Ok(expand(&settings, &[Vec::new()])?
            .into_iter()
            .map(|variant| variant.name)
            .collect())
    }

    #[test]
    fn names_are_distinct_file_names() {
        assert_eq!(
            names(vec![axis("A", &["1", "2"]), axis("B", &["x"])]).unwrap(),
            ["A-1.B-x", "A-2.B-x"]
        );
        assert_eq!(
            names(vec![axis("OP", &["+", "/", "a", "A"])]).unwrap(),
            ["OP-_", "OP-_+1", "OP-a", "OP-A+3"]
        );
        assert!(names(vec![axis("A", &[&"é".repeat(300)])]).unwrap()[0].len() <= MAX_NAME_BYTES);
    }

    #[test]
    fn bad_matrices_are_refused() {
        let refusal = |defines| names(defines).unwrap_err().to_string();
        assert!(
            refusal(
                (0..70)
                    .map(|n| axis(&format!("A{n}"), &["0", "1"]))
                    .collect()
            )
            .contains("past the limit")
        );
        assert!(refusal(vec![axis("A", &[])]).contains("no values"));
        assert!(refusal(vec![axis("A", &["1", "1"])]).contains("twice"));
        assert!(refusal(vec![axis("A", &["1\n#error"])]).contains("one line"));
        assert!(refusal(vec![axis("A B", &["1"])]).contains("not a name"));
    }

    #[test]
    fn a_variant_overrides_and_undefines() {
        let on = |name: &str| (name.to_owned(), Value::Bool(true));
        let settings = Settings {
            defines: vec![on("C"), on("B"), on("A")],
            ..Settings::default()
        };
        let defines = vec![
            ("A".into(), Value::Bool(false)),
            ("B".into(), Value::Text("2".into())),
        ];
        assert_eq!(
            Variant {
                defines,
                ..Variant::default()
            }
            .all_defines(&settings),
            [
                ("A", &Value::Bool(false)),
                ("B", &Value::Text("2".into())),
                ("C", &Value::Bool(true))
            ]
        );
    }
}
