//! Names and source text are the user's, or a pull request's author's. Here they are made to stay text.

use std::fmt::Write;

/// Whether a terminal, a log or an editor would act on this character rather than show it.
pub(crate) fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// `text` on one line, with control and direction characters spelled out.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => line.push_str("\\n"),
            '\r' => line.push_str("\\r"),
            '\t' => line.push(c),
            _ if is_active(c) => _ = write!(line, "\\u{{{:x}}}", c as u32),
            _ => line.push(c),
        }
    }
    line
}

/// Lines for a terminal or a log. Besides control characters, this defuses what Cargo, GitHub Actions and Azure
/// Pipelines would take for a command. Each line ends with a line feed.
pub(super) fn for_terminal(text: &str) -> String {
    let mut safe = String::with_capacity(text.len() + 1);
    for line in text.lines() {
        let line = one_line(line)
            .replace("##[", "##\\[")
            .replace("##vso[", "##vso\\[");
        let content = line.trim_start();
        safe.push_str(&line[..line.len() - content.len()]);
        if content.starts_with("::") || content.starts_with("cargo:") {
            safe.push('\\');
        }
        safe.push_str(content);
        safe.push('\n');
    }
    safe
}

/// `text` as one word of a command that a reader will paste into a shell.
pub fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "_-+=./:,@".contains(c));
    if is_plain {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', "'\\''"))
    }
}

/// The message of a GitHub workflow command.
pub(super) fn github_message(text: &str) -> String {
    let lines: Vec<String> = text
        .lines()
        .map(|line| one_line(line).replace('%', "%25"))
        .collect();
    lines.join("%0A")
}

/// A property of a GitHub workflow command, such as its file.
pub(super) fn github_property(text: &str) -> String {
    one_line(text)
        .replace('%', "%25")
        .replace(':', "%3A")
        .replace(',', "%2C")
}

/// A Markdown code span. Inside one nothing is a link, a mention, an emoji or HTML.
pub(super) fn markdown_span(text: &str) -> String {
    let line = one_line(text);
    let fence = "`".repeat(longest_run_of_backticks(&line) + 1);
    let padding = if fence.len() > 1 || line.is_empty() {
        " "
    } else {
        ""
    };
    format!("{fence}{padding}{line}{padding}{fence}")
}

/// A code span for a table, where a bar would end the cell even inside one.
pub(super) fn markdown_cell(text: &str) -> String {
    // Renderers disagree on a backslash before a bar, so that one is spelled out.
    markdown_span(&text.replace("\\|", "\\u{5c}|")).replace('|', "\\|")
}

/// A Markdown code block that no line of `text` can close.
pub(super) fn markdown_block(text: &str) -> String {
    let fence = "`".repeat(longest_run_of_backticks(text).max(2) + 1);
    format!("{fence}text\n{}{fence}\n", for_terminal(text))
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
