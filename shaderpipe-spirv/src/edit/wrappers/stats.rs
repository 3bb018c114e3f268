//! How a module's functions line up with a table of wrappers.

use std::collections::BTreeSet;
use std::fmt;

use super::Table;
use super::survey::{Survey, Wrapper};
use crate::edit::Editor;
use crate::error::Result;
use crate::json::Json;

/// Counts, and the names behind each problem.
#[derive(Clone, Debug)]
pub struct Stats(Vec<Figure>);

#[derive(Clone, Debug)]
struct Figure {
    key: &'static str,
    label: &'static str,
    count: usize,
    /// For a problem: each case in words, and as JSON.
    cases: Option<Vec<(String, String)>>,
}

/// Surveys a module. A problem with a wrapper is a finding here, not an error.
pub fn stats(words: &[u32], table: &Table) -> Result<Stats> {
    let survey = &Survey::of(&Editor::new(words)?, table)?;
    let count = |key, label, count| Figure {
        key,
        label,
        count,
        cases: None,
    };
    let problem = |key, label, cases: Vec<_>| Figure {
        key,
        label,
        count: cases.len(),
        cases: Some(cases),
    };
    let rows = |rows: &[&super::table::Row]| {
        rows.iter()
            .map(|row| (row.to_string(), json(|json| json.text(&row.wrapper))))
            .collect()
    };
    let with_calls = |wanted: fn(usize) -> bool| {
        let found = survey
            .found
            .iter()
            .filter(|wrapper| wanted(survey.calls[&wrapper.id].len()));
        rows(&Vec::from_iter(found.map(|wrapper| wrapper.row)))
    };
    let names = |wrappers: &[Wrapper]| {
        Vec::from_iter(wrappers.iter().map(|wrapper| wrapper.row.wrapper.clone()))
    };

    let called = survey
        .still_called()
        .into_iter()
        .map(|(Wrapper { row, .. }, callers)| {
            (
                format!("{row}, by `{}`", callers.join("`, `")),
                object(|json| {
                    json.field("wrapper", &*row.wrapper)
                        .key("callers")
                        .texts(&callers)
                }),
            )
        });
    let shared = survey
        .callees
        .iter()
        .filter(|(_, wrappers)| wrappers.len() > 1)
        .map(|(&callee, wrappers)| {
            let (callee, wrappers) = (survey.shown(callee), names(wrappers));
            (
                format!("`{callee}`, by `{}`", wrappers.join("`, `")),
                object(|json| {
                    json.field("callee", &*callee)
                        .key("wrappers")
                        .texts(&wrappers)
                }),
            )
        });
    let misnamed = survey.callees.iter().filter_map(|(callee, wrappers)| {
        let name = survey.names.get(callee);
        let row = wrappers
            .iter()
            .find(|wrapper| Some(&wrapper.row.source) != name)?
            .row;
        let words = format!(
            "`{}` should be `{}`, says {row}",
            survey.shown(*callee),
            row.source
        );
        Some((
            words,
            object(|json| {
                json.field("name", name.map(String::as_str))
                    .field("source_name", &*row.source)
                    .field("wrapper", &*row.wrapper);
            }),
        ))
    });
    let wrappers: BTreeSet<_> = survey.found.iter().map(|wrapper| wrapper.id).collect();
    Ok(Stats(vec![
        count("functions", "functions", survey.calls.len()),
        count("wrappers", "wrappers in the table", survey.rows()),
        count("found", "wrappers found", survey.found.len()),
        problem("missing", "wrappers missing", rows(&survey.missing)),
        problem(
            "ambiguous",
            "wrappers whose name several functions have",
            rows(&survey.ambiguous),
        ),
        problem(
            "no_call",
            "wrappers with no call (inlined)",
            with_calls(|calls| calls == 0),
        ),
        problem(
            "several_calls",
            "wrappers with more than one call",
            with_calls(|calls| calls > 1),
        ),
        problem(
            "still_called",
            "wrappers that are still called",
            called.collect(),
        ),
        count("callees", "distinct callees", survey.callees.len()),
        problem(
            "shared_callees",
            "callees shared by several wrappers",
            shared.collect(),
        ),
        problem(
            "misnamed_callees",
            "callees misnamed or unnamed",
            misnamed.collect(),
        ),
        count("calls", "calls", survey.calls.values().map(Vec::len).sum()),
        count(
            "other_functions",
            "functions that are not wrappers",
            survey.calls.len() - wrappers.len(),
        ),
    ]))
}

impl Stats {
    /// Each count under its key, and the cases of each problem under the same key in `problems`.
    pub fn to_json(&self) -> String {
        object(|json| {
            json.field("version", 1_u32);
            for figure in &self.0 {
                json.field(figure.key, figure.count as u64);
            }
            json.key("problems").open(b'{');
            for figure in &self.0 {
                if let Some(cases) = &figure.cases {
                    json.key(figure.key)
                        .list(cases, |json, case| json.raw(&case.1));
                }
            }
            json.close(b'}');
        })
    }
}

fn json(write: impl FnOnce(&mut Json)) -> String {
    let mut json = Json::with_capacity(64);
    write(&mut json);
    json.finish()
}

fn object(fields: impl FnOnce(&mut Json)) -> String {
    json(|json| {
        fields(json.open(b'{'));
        json.close(b'}');
    })
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for figure in &self.0 {
            writeln!(f, "{}: {}", figure.label, figure.count)?;
            figure
                .cases
                .iter()
                .flatten()
                .try_for_each(|(words, _)| writeln!(f, "  {words}"))?;
        }
        Ok(())
    }
}
