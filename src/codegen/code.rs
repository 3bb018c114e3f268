//! Indented Rust text.

/// Adds formatted lines to a `Code`.
macro_rules! emit {
    ($code:expr, $($format:tt)*) => { $code.lines(&format!($($format)*)) };
}
pub(super) use emit;

const STEP: &str = "    ";

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Code {
    text: String,
    indent: String,
}

impl Code {
    pub fn lines(&mut self, lines: &str) {
        for line in lines.split('\n') {
            if !line.is_empty() {
                self.text.push_str(&self.indent);
            }
            self.text.push_str(line);
            self.text.push('\n');
        }
    }

    pub fn append(&mut self, other: &Self) {
        other
            .text
            .strip_suffix('\n')
            .into_iter()
            .for_each(|text| self.lines(text));
    }

    /// `head { ... }`.
    pub fn block(&mut self, head: &str, body: impl FnOnce(&mut Self)) {
        emit!(self, "{head} {{");
        self.indent.push_str(STEP);
        body(self);
        self.indent.truncate(self.indent.len() - STEP.len());
        self.lines("}");
    }

    /// `head = &[...];`, with an item on each line.
    pub fn list(&mut self, head: &str, items: impl Iterator<Item = String>) {
        let lines: String = items.map(|item| format!("\n    {item},")).collect();
        emit!(
            self,
            "{head} = &[{lines}{}];",
            if lines.is_empty() { "" } else { "\n" }
        );
    }

    pub fn finish(self) -> String {
        self.text
    }
}
