//! Patterns over the paths of shaders.

use glob::{MatchOptions, Pattern};

use crate::error::{Error, ErrorKind, Result};

/// The most patterns that one glob's braces may stand for.
const MAX_ALTERNATIVES: usize = 1024;

/// Case never counts, so that a project builds alike on every file system.
const MATCHING: MatchOptions = MatchOptions {
    case_sensitive: false,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

/// A glob, read as .gitignore reads one: with no slash it matches at any depth, and a folder stands for its files.
#[derive(Clone, Debug)]
pub(crate) struct Glob {
    pub text: String,
    patterns: Vec<Pattern>,
}

impl Glob {
    pub fn new(text: &str) -> Result<Self> {
        let fault = |why: &str| {
            Error::new(
                ErrorKind::Settings,
                format!("`{text}` is not a valid glob: {why}"),
            )
        };
        let mut pending = vec![text.trim().replace('\\', "/")];
        let mut patterns = Vec::new();
        while let Some(next) = pending.pop() {
            if pending.len() + patterns.len() >= MAX_ALTERNATIVES {
                return Err(fault(&format!(
                    "it has more than {MAX_ALTERNATIVES} alternatives"
                )));
            }
            if let Some((before, rest)) = next.rsplit_once('{') {
                let (choices, after) = rest
                    .split_once('}')
                    .ok_or_else(|| fault("a `{` is not closed"))?;
                pending.extend(
                    choices
                        .split(',')
                        .map(|choice| format!("{before}{}{after}", choice.trim())),
                );
                continue;
            }
            let path = next.trim_end_matches('/');
            let anchored = match path.strip_prefix("./").or_else(|| path.strip_prefix('/')) {
                Some(rest) => rest.to_owned(),
                None if path.contains('/') => path.to_owned(),
                None if path.is_empty() => return Err(fault("it is empty")),
                None => format!("**/{path}"),
            };
            patterns.push(Pattern::new(&anchored).map_err(|error| fault(error.msg))?);
        }
        Ok(Self {
            text: text.to_owned(),
            patterns,
        })
    }

    /// A glob that matches this path from the top, whatever characters it has.
    #[cfg(feature = "tools")]
    pub fn literal(path: &str) -> Self {
        Self {
            text: path.to_owned(),
            patterns: Pattern::new(&Pattern::escape(path)).into_iter().collect(),
        }
    }

    /// A glob that matches what any of `texts` does.
    pub fn any_of(texts: &[&str]) -> Result<Self> {
        let globs = texts
            .iter()
            .map(|text| Self::new(text))
            .collect::<Result<Vec<_>>>()?;
        Ok(Self {
            text: texts.join(", "),
            patterns: globs.into_iter().flat_map(|glob| glob.patterns).collect(),
        })
    }

    /// Whether `path`, or a folder above it, matches. `path` has forward slashes.
    pub fn matches(&self, path: &str) -> bool {
        let mut ends = path
            .match_indices('/')
            .map(|(at, _)| at)
            .chain([path.len()]);
        ends.any(|end| {
            self.patterns
                .iter()
                .any(|pattern| pattern.matches_with(&path[..end], MATCHING))
        })
    }
}
