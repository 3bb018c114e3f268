//! Turns what a compiler prints into messages.

use super::Message;

/// How many messages of one compilation are kept.
const MAX_MESSAGES: usize = 50;

/// Lines that only sum up, or follow from, an earlier error.
const SUMMARIES: [&str; 4] = [
    "compilation terminated",
    "No code generated",
    "missing #endif",
    "Missing entry point",
];

/// The errors and warnings in `log`. `file_named` gives the index of a file that the compiler names.
pub(super) fn parse(log: &str, file_named: &dyn Fn(&str) -> Option<usize>) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::new();
    // Whether the lines that follow belong to the last message.
    let mut open = false;
    for line in log.lines() {
        if let Some((severity, place, text)) = headline(line) {
            // glslang starts with the token at fault, even where there is none.
            let text = text.trim().trim_start_matches("'' :").trim_start();
            let mut message = Message {
                error: severity == Severity::Error,
                text: text.into(),
                ..Message::default()
            };
            set_place(&mut message, place, file_named);
            let is_summary = SUMMARIES.iter().any(|summary| text.contains(summary))
                && messages.iter().any(|earlier| earlier.error);
            open = severity != Severity::Note && !is_summary;
            match messages.last_mut() {
                Some(last) if severity == Severity::Note => last.notes.push(message.text),
                _ if open => messages.push(message),
                _ => {}
            }
        } else if let Some(last) = messages.last_mut().filter(|_| open) {
            // slangc prints in rustc's style, with the place and the detail on later lines.
            if let Some(place) = line
                .trim_start()
                .strip_prefix("--> ")
                .filter(|_| last.line == 0)
            {
                set_place(last, place, file_named);
            } else if let Some(marks) = line.trim_start().strip_prefix('|').map(str::trim_start) {
                let detail = marks.trim_start_matches('^');
                if detail.len() < marks.len() && last.width == 0 {
                    last.width = marks.len() - detail.len();
                    last.notes
                        .extend(Some(detail.trim().to_owned()).filter(|detail| !detail.is_empty()));
                }
            }
        }
    }
    // Errors go first, so that warnings cannot crowd them out.
    messages.sort_by_key(|message| !message.error);
    // slangc repeats itself for each entry point.
    let mut distinct = Vec::new();
    for message in messages {
        if distinct.len() < MAX_MESSAGES && !distinct.contains(&message) {
            distinct.push(message);
        }
    }
    distinct
}

#[derive(Clone, Copy, PartialEq)]
enum Severity {
    Error,
    Warning,
    Note,
}

/// Splits `ERROR: place: text` (glslang), `place: error: text` (glslc, dxc), `place(line): error 1: text` and
/// `error[E1]: text` (slangc).
fn headline(line: &str) -> Option<(Severity, &str, &str)> {
    for (prefix, severity) in [
        ("ERROR: ", Severity::Error),
        ("WARNING: ", Severity::Warning),
    ] {
        if let Some(rest) = line.strip_prefix(prefix) {
            let after_number = |&(at, _): &(usize, &str)| number_at_end(&rest[..at], ':').is_some();
            return Some(match rest.match_indices(": ").find(after_number) {
                Some((at, _)) => (severity, &rest[..at], &rest[at + 2..]),
                None => (severity, "", rest),
            });
        }
    }
    // Source text that a compiler echoes is indented, or follows a gutter.
    if line.starts_with([' ', '\t'])
        || line
            .trim_start_matches(|c: char| c.is_ascii_digit())
            .starts_with(" |")
    {
        return None;
    }
    let mut start = 0;
    for (end, _) in line.match_indices(": ") {
        let label = line[start..end]
            .trim_start_matches("fatal ")
            .trim_start_matches("internal ");
        let (word, code) = label.split_once(['[', ' ']).unwrap_or((label, ""));
        let severity = match word {
            _ if !code
                .trim_matches(['E', ']'])
                .bytes()
                .all(|byte| byte.is_ascii_digit()) =>
            {
                None
            }
            "error" => Some(Severity::Error),
            "warning" => Some(Severity::Warning),
            "note" => Some(Severity::Note),
            _ => None,
        };
        if let Some(severity) = severity {
            return Some((severity, &line[..start.saturating_sub(2)], &line[end + 2..]));
        }
        start = end + 2;
    }
    None
}

/// Reads `file`, `file:line`, `file:line:column` or `file(line)`.
fn set_place(message: &mut Message, place: &str, file_named: &dyn Fn(&str) -> Option<usize>) {
    let in_brackets = place
        .strip_suffix(')')
        .and_then(|place| number_at_end(place, '('));
    let (name, line, column) = match in_brackets.or_else(|| number_at_end(place, ':')) {
        Some((rest, last)) => {
            number_at_end(rest, ':').map_or((rest, last, 0), |(name, line)| (name, line, last))
        }
        None => (place, 0, 0),
    };
    match file_named(name) {
        Some(file) => (message.file, message.line, message.column) = (file, line, column),
        // A `#line` directive, or a file of the compiler's own.
        None if line > 0 => message.notes.push(format!("at {place}")),
        None => {}
    }
}

fn number_at_end(text: &str, separator: char) -> Option<(&str, usize)> {
    let (rest, digits) = text.rsplit_once(separator)?;
    Some((rest, digits.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(log: &str) -> Vec<(bool, usize, usize, usize, String)> {
        let files = |name: &str| {
            ["./a b.frag", "C:\\x\\b.h"]
                .iter()
                .position(|&file| file == name)
        };
        parse(log, &files)
            .into_iter()
            .map(|m| (m.error, m.file, m.line, m.column, m.text))
            .collect()
    }

    #[test]
    fn each_compilers_format_is_read() {
        let glslang = "./a b.frag\nERROR: C:\\x\\b.h:3: 'x' : bad \nERROR: C:\\x\\b.h:3: '' : compilation terminated \n\
                       ERROR: 2 compilation errors.  No code generated.\n";
        assert_eq!(places(glslang), [(true, 1, 3, 0, "'x' : bad".into())]);
        let syntax = "ERROR: ./a b.frag:2: '' :  syntax error, unexpected IDENTIFIER\n";
        assert_eq!(
            places(syntax),
            [(true, 0, 2, 0, "syntax error, unexpected IDENTIFIER".into())]
        );
        let glslc =
            "./a b.frag:2: warning: a: b\n./a b.frag: error: no entry\n1 error generated.\n";
        assert_eq!(
            places(glslc),
            [
                (true, 0, 0, 0, "no entry".into()),
                (false, 0, 2, 0, "a: b".into())
            ]
        );
        let dxc = "In file included from ./a b.frag:1:\nC:\\x\\b.h:4:9: fatal error: bad\n  x ? error: y;\n  ^\n";
        assert_eq!(places(dxc), [(true, 1, 4, 9, "bad".into())]);
        assert_eq!(
            places("./a b.frag(7): error 30015: undefined\n"),
            [(true, 0, 7, 0, "undefined".into())]
        );
        assert_eq!(
            places(&"./a b.frag(1): warning 1: a\n./a b.frag(2): warning 1: b\n".repeat(2)).len(),
            2
        );
        let slangc = "error[E30015]: undefined\n --> ./a b.frag:6:2\n  |\n6 | a: error: b\n  | ^^ detail\n--'\n";
        assert_eq!(places(slangc), [(true, 0, 6, 2, "undefined".into())]);
    }
}
