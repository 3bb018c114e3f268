//! Whether a fragment shader's inputs fit a vertex shader's outputs.

use std::collections::HashMap;

use super::interface::{Interface, Item};

/// Far more locations than any device has. An array is only followed this far.
const MAX_LOCATIONS: u64 = 1024;

impl Interface {
    /// Where the inputs of `fragment` do not fit this shader's outputs. An output may be unread, or a longer vector
    /// than its input. With several entry points, each fragment one has to fit some vertex one.
    pub fn mismatches(&self, fragment: &Self) -> Vec<String> {
        let (writers, readers) = (
            self.entry_points("vertex"),
            fragment.entry_points("fragment"),
        );
        for (stage, entries) in [("vertex", &writers), ("fragment", &readers)] {
            if entries.is_empty() {
                return vec![format!("the {stage} shader has no {stage} entry point")];
            }
        }
        let best_fit = |reader: &&Item| {
            writers
                .iter()
                .map(|writer| misfits(writer, reader))
                .min_by_key(Vec::len)
        };
        readers.iter().filter_map(best_fit).flatten().collect()
    }

    fn entry_points(&self, stage: &str) -> Vec<&Item> {
        self.items
            .iter()
            .filter(|item| item.get("stage") == Some(stage))
            .collect()
    }
}

fn misfits(vertex: &Item, fragment: &Item) -> Vec<String> {
    let mut written = HashMap::new();
    for output in vertex.parts.iter().filter(|part| part.kind == "output") {
        written.extend(components(output).map(|component| (component, output)));
    }
    let described = |item: &Item| format!("{} ({}, {})", item.title(), item.place(), type_of(item));
    let misfit = |input: &Item| {
        let outputs: Vec<_> = components(input)
            .map(|component| written.get(&component))
            .collect();
        let Some(first) = outputs.iter().flatten().next() else {
            return Some(format!(
                "fragment {} has no vertex output",
                described(input)
            ));
        };
        let wrong = outputs
            .iter()
            .flatten()
            .find(|output| scalar_of(output) != scalar_of(input));
        let output = wrong.or(outputs.iter().any(Option::is_none).then_some(first))?;
        Some(format!(
            "fragment {} does not fit vertex {}",
            described(input),
            described(output)
        ))
    };
    fragment
        .parts
        .iter()
        .filter(|part| part.kind == "input")
        .filter_map(misfit)
        .collect()
}

fn type_of(variable: &Item) -> &str {
    variable.get("type").unwrap_or_default()
}

fn scalar_of(variable: &Item) -> &str {
    let ty = type_of(variable);
    ty.split_once('<')
        .map_or(ty, |halves| halves.1)
        .split(['>', '['])
        .next()
        .unwrap_or(ty)
}

fn leading_number(text: &str) -> Option<u64> {
    text.split(|character: char| !character.is_ascii_digit())
        .next()?
        .parse::<u32>()
        .ok()
        .map(u64::from)
}

/// The 32-bit components that a variable takes, counted from the first of location 0.
fn components(variable: &Item) -> impl Iterator<Item = u64> {
    let ty = type_of(variable);
    let after = |prefix: &str| ty.strip_prefix(prefix).and_then(leading_number);
    let rows = ty
        .strip_prefix("mat")
        .and_then(|shape| leading_number(shape.split_once('x')?.1));
    let width = rows.or(after("vec")).unwrap_or(1).min(4)
        * if scalar_of(variable).ends_with("64") {
            2
        } else {
            1
        };
    let vectors = ty
        .split('[')
        .skip(1)
        .filter_map(leading_number)
        .fold(after("mat").unwrap_or(1), u64::saturating_mul);
    let number = |key: &str| variable.get(key).and_then(leading_number).unwrap_or(0);
    let first = number("location") * 4 + number("component");
    (0..vectors.min(MAX_LOCATIONS)).flat_map(move |vector| {
        let start = first + vector * width.next_multiple_of(4);
        start..start + width
    })
}
