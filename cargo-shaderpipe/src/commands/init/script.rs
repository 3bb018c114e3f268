//! Puts the call to shaderpipe in a build script.

/// The script with `CRATE::build();` first in `main`, or `None` if it uses the crate already.
pub fn add_call(script: &str, crate_name: &str) -> Result<Option<String>, String> {
    let call = format!("{crate_name}::build();");
    if script.trim().is_empty() {
        return Ok(Some(format!("fn main() {{\n    {call}\n}}\n")));
    }
    let tokens = tokens(script);
    let spelled: Vec<&str> = tokens.iter().map(|token| token.1).collect();
    if spelled
        .windows(3)
        .any(|three| three == [crate_name, ":", ":"] || three[..2] == ["use", crate_name])
    {
        return Ok(None);
    }
    // There may be one `main` for each platform.
    let (mut bodies, mut depth, mut in_signature) = (Vec::new(), 0usize, false);
    for (index, &(at, token)) in tokens.iter().enumerate() {
        match token {
            "main" if depth == 0 && index > 0 && spelled[index - 1] == "fn" => in_signature = true,
            "{" => {
                bodies.extend(
                    std::mem::take(&mut in_signature)
                        .then(|| after_attributes(at + 1, &tokens[index + 1..])),
                );
                depth += 1;
            }
            "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    if bodies.is_empty() {
        return Err(format!(
            "found no `fn main`; call `{call}` from the script yourself, and try again"
        ));
    }
    let newline = if script.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let mut script = script.to_owned();
    for &start in bodies.iter().rev() {
        let (line, later) = script[start..]
            .split_once('\n')
            .unwrap_or((&script[start..], ""));
        let (at, text) = match line.trim() {
            "}" => (start, format!("{newline}    {call}{newline}")),
            rest if rest.is_empty() || rest.starts_with("//") => {
                let next = later
                    .lines()
                    .find(|line| !line.trim().is_empty())
                    .unwrap_or_default();
                let indent = &next[..next.len() - next.trim_start().len()];
                let indent = if indent.is_empty() { "    " } else { indent };
                (
                    start + line.trim_end_matches('\r').len(),
                    format!("{newline}{indent}{call}"),
                )
            }
            _ => (start, format!(" {call}")),
        };
        script.insert_str(at, &text);
    }
    Ok(Some(script))
}

/// Where the statements start in a body that opens at `start`: inner attributes must stay first.
fn after_attributes(mut start: usize, mut tokens: &[(usize, &str)]) -> usize {
    while let [(_, "#"), (_, "!"), rest @ ..] = tokens {
        let Some(end) = rest.iter().position(|token| token.1 == "]") else {
            break;
        };
        (start, tokens) = (rest[end].0 + 1, &rest[end + 1..]);
    }
    start
}

/// The words and punctuation of Rust source, with their places. Comments and literals are left out.
fn tokens(source: &str) -> Vec<(usize, &str)> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut tokens, mut at) = (Vec::new(), 0);
    while let Some(first) = source[at..].chars().next() {
        let rest = &source[at..];
        at += skipped_length(rest).unwrap_or_else(|| {
            let length = if is_word(first) {
                rest.find(|c| !is_word(c)).unwrap_or(rest.len())
            } else {
                first.len_utf8()
            };
            tokens.extend((!first.is_whitespace()).then_some((at, &rest[..length])));
            length
        });
    }
    tokens
}

/// The length of the comment, string or character that `rest` starts with.
fn skipped_length(rest: &str) -> Option<usize> {
    let through =
        |from: usize, end: &str| rest.get(from..)?.find(end).map(|at| from + at + end.len());
    let raw = ["r", "br", "cr"]
        .iter()
        .find_map(|prefix| rest.strip_prefix(prefix));
    if let Some((raw, body)) =
        raw.and_then(|raw| Some((raw, raw.trim_start_matches('#').strip_prefix('"')?)))
    {
        return through(
            rest.len() - body.len(),
            &format!("\"{}", &raw[..raw.len() - body.len() - 1]),
        );
    }
    let bytes = rest.as_bytes();
    match bytes {
        [b'/', b'/', ..] => through(2, "\n").or(Some(rest.len())),
        [b'/', b'*', ..] => {
            let (mut at, mut depth) = (2, 1);
            while depth > 0 {
                (at, depth) = match bytes.get(at..at + 2)? {
                    b"/*" => (at + 2, depth + 1),
                    b"*/" => (at + 2, depth - 1),
                    _ => (at + 1, depth),
                };
            }
            Some(at)
        }
        [b'"', ..] => {
            let mut at = 1;
            while *bytes.get(at)? != b'"' {
                at += if bytes[at] == b'\\' { 2 } else { 1 };
            }
            Some(at + 1)
        }
        [b'\'', b'\\', ..] => through(3, "'"),
        // Anything else that starts with a quote is a lifetime.
        [b'\'', ..] => rest
            .char_indices()
            .nth(2)
            .filter(|third| third.1 == '\'')
            .map(|third| third.0 + 1),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::add_call;

    fn added(script: &str) -> String {
        let new = add_call(script, "sp").unwrap().unwrap();
        assert_eq!(add_call(&new, "sp"), Ok(None));
        new
    }

    #[test]
    fn the_call_follows_the_layout() {
        assert_eq!(
            added("fn main() {}\n"),
            "fn main() {\n    sp::build();\n}\n"
        );
        assert_eq!(added("fn main() { a() }"), "fn main() { sp::build(); a() }");
        assert_eq!(
            added("fn main() -> R\r\n{ // c\r\n\ta()\r\n}"),
            "fn main() -> R\r\n{ // c\r\n\tsp::build();\r\n\ta()\r\n}"
        );
        assert_eq!(
            added("fn main() {\n  #![allow(x)]\n  a()\n}"),
            "fn main() {\n  #![allow(x)]\n  sp::build();\n  a()\n}"
        );
    }

    #[test]
    fn comments_strings_and_inner_functions_are_not_main() {
        let decoys = "// sp::build();\n/* /* */ fn main() { */ const A: &'static str = r#\"\" fn main() {\"#;\n\
                      const B: (char, char, &str) = ('{', '\\'', \"\\\" sp::a {\");\nmod m { fn main() { } }\n";
        assert_eq!(
            added(&format!("{decoys}fn main() {{ a() }}")),
            format!("{decoys}fn main() {{ sp::build(); a() }}")
        );
        assert!(add_call(decoys, "sp").unwrap_err().contains("no `fn main`"));
    }
}
