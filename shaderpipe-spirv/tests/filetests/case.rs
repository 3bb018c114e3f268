//! One file test: its directives, and what each asks.

use std::fs;
use std::path::{Path, PathBuf};

use shaderpipe_spirv::{CompareOptions, Verdict, assemble, compare, disassemble, optimize};

use crate::{source, summary::summary};

/// The line between a file's input and its expectation.
const EXPECT: &str = "; expect:\n";
const DIRECTIVES: [&str; 9] = [
    "run",
    "prelude",
    "observe",
    "unchanged",
    "fails",
    "exempt",
    "show",
    "once",
    "never",
];

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/filetests")
}

pub struct Case {
    /// Its folder and file.
    pub name: String,
    input: String,
    expectation: String,
}

impl Case {
    pub fn read(name: &str) -> Self {
        let text = fs::read_to_string(root().join(name))
            .unwrap()
            .replace("\r\n", "\n");
        let (input, expectation) = text.split_once(EXPECT).unwrap_or((&text, ""));
        Self {
            name: name.into(),
            input: input.trim_end().into(),
            expectation: expectation.into(),
        }
    }

    /// Each comment of the form `; word` or `; word: value`, in lower case.
    fn directives(&self) -> impl Iterator<Item = (&str, &str)> {
        let comments = self
            .input
            .lines()
            .filter_map(|line| line.strip_prefix("; "));
        comments
            .map(|comment| comment.split_once(": ").unwrap_or((comment, "")))
            .filter(|(key, _)| key.chars().all(|letter| letter.is_ascii_lowercase()))
    }

    pub fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        self.directives()
            .filter(move |it| it.0 == key)
            .map(|it| it.1)
    }

    pub fn has(&self, key: &str) -> bool {
        self.values(key).next().is_some()
    }

    fn prelude(&self) -> String {
        let read = |name: &str| {
            fs::read_to_string(root().join(format!("preludes/{name}.spvasm"))).unwrap()
        };
        read(self.values("prelude").next().unwrap_or("compute")) + &read("common")
    }

    pub fn words(&self) -> Result<Vec<u32>, String> {
        let observed: Vec<&str> = self
            .values("observe")
            .flat_map(str::split_whitespace)
            .collect();
        let text = if self.values("prelude").any(|name| name == "none") {
            // The assembler takes the version from a leading comment.
            let version = self
                .input
                .lines()
                .find(|line| line.starts_with("; Version"));
            format!("{}\n{}", version.unwrap_or_default(), self.input)
        } else {
            source::complete(&self.input, &self.prelude(), &observed)
        };
        assemble(&source::with_names(&text)).map_err(|error| error.to_string())
    }

    /// Whether its input is valid as it stands, and so is no raw HLSL.
    pub fn is_legal(&self) -> bool {
        !self.values("run").any(|flags| flags.contains("legaliz"))
    }

    /// Runs it. With `blesses`, a result that passes every other check becomes the expectation.
    pub fn check(&self, blesses: bool) -> Result<(), String> {
        if let Some((key, _)) = self.directives().find(|it| !DIRECTIVES.contains(&it.0)) {
            return Err(format!("`{key}` is no directive"));
        }
        if !self.has("run")
            || self
                .values("exempt")
                .chain(self.values("fails"))
                .any(str::is_empty)
        {
            return Err("it needs a `run` line, and `exempt` and `fails` need their text".into());
        }
        let input = self.words()?;
        let mut expectation = (!blesses).then(|| self.expectation.clone());
        for flags in self.values("run") {
            let found = self
                .run(&input, flags)
                .map_err(|fault| format!("{flags}: {fault}"))?;
            let expected = expectation.get_or_insert_with(|| found.clone());
            if found != *expected {
                return Err(format!("{flags} should give\n{expected}but gives\n{found}"));
            }
        }
        if let Some(new) = expectation.filter(|new| *new != self.expectation) {
            let tail = if new.is_empty() {
                new
            } else {
                format!("\n{EXPECT}{new}")
            };
            fs::write(root().join(&self.name), format!("{}\n{tail}", self.input)).unwrap();
        }
        Ok(())
    }

    /// The expectation that `flags` meet.
    fn run(&self, input: &[u32], flags: &str) -> Result<String, String> {
        let flags: Vec<&str> = flags
            .split_whitespace()
            .chain(["--validate-after-all"])
            .collect();
        let output = match (optimize(input, &flags), self.values("fails").next()) {
            (Err(error), Some(phrase)) if error.to_string().contains(phrase) => {
                return Ok(String::new());
            }
            (Err(error), _) => return Err(error.to_string()),
            (Ok(_), Some(_)) => return Err("it should fail".into()),
            (Ok(output), None) => output,
        };
        let rewritten = optimize(input, &["--passes=rewrite", "--skip-validation"])
            .map_err(|error| error.to_string())?;
        // What rewriting itself does shows only against the input.
        let before = if self.name.starts_with("rewrite/") {
            input
        } else {
            &rewritten
        };
        let prelude = if self.values("prelude").any(|name| name == "none") {
            String::new()
        } else {
            self.prelude()
        };
        let lines = summary(before, &output, &prelude, self.has("show"));
        let shown: String = lines.iter().map(|line| format!("; {line}\n")).collect();
        match (self.has("unchanged"), lines.is_empty()) {
            (true, false) => return Err(format!("it should change nothing, but gives\n{shown}")),
            (false, true) => return Err("it changes nothing".into()),
            _ => {}
        }
        let text = disassemble(&output).unwrap();
        for (key, count) in [("once", 1), ("never", 0)] {
            if let Some(part) = self
                .values(key)
                .find(|part| text.matches(part).count() != count)
            {
                return Err(format!("`{part}` should appear {key} in\n{text}"));
            }
        }
        if !self.has("exempt") {
            behaves_alike(input, &output).map_err(|fault| format!("{fault}\n{shown}"))?;
        }
        Ok(shown)
    }
}

/// Runs both modules in the interpreter, and asks for equal bits.
pub fn behaves_alike(old: &[u32], new: &[u32]) -> Result<(), String> {
    let mut options = CompareOptions::default();
    (options.prove, options.tolerance, options.may_drop_unused) = (false, 0.0, true);
    let found = compare(old, new, &options).map_err(|error| error.to_string())?;
    // Dead code never runs, and its removal leaves the verdict open.
    let has_run = found.seeds_compared > 0;
    match found.verdict {
        Verdict::Same if has_run || old == new => Ok(()),
        Verdict::Inconclusive if has_run && !found.untested.is_empty() => Ok(()),
        _ => Err(format!("{found:?}")),
    }
}
