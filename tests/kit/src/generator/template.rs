//! Source text that knows which of its parts can go without making the program ill defined.

const OPEN: char = '\u{1}';
const OR: char = '\u{2}';
const CLOSE: char = '\u{3}';

/// Marks `full` as a part that `simple` may replace.
pub(super) fn reducible(full: &str, simple: &str) -> String {
    format!("{OPEN}{full}{OR}{simple}{CLOSE}")
}

/// Marks `text` as a part that may go.
pub(super) fn optional(text: &str) -> String {
    reducible(text, "")
}

/// Source text with marked parts, which nest.
#[derive(Clone, Debug)]
pub struct Template {
    text: String,
    /// Whether each part, in the order in which they open, has been replaced.
    reduced: Vec<bool>,
}

impl Template {
    pub(super) fn new(text: String) -> Self {
        Self {
            reduced: vec![false; text.matches(OPEN).count()],
            text,
        }
    }

    /// Gives the text in effect, and each part of it that is still whole, with its length.
    fn expand(&self) -> (String, Vec<(usize, usize)>) {
        let (mut out, mut whole, mut open) = (String::new(), Vec::new(), Vec::new());
        let (mut next, mut shown) = (0, true);
        for character in self.text.chars() {
            match character {
                OPEN => {
                    open.push((next, shown, out.len()));
                    shown &= !self.reduced[next];
                    next += 1;
                }
                OR => {
                    let &(part, outside, start) = open.last().expect("marks nest");
                    if shown {
                        whole.push((part, out.len() - start));
                    }
                    shown = outside && self.reduced[part];
                }
                CLOSE => shown = open.pop().expect("marks nest").1,
                _ if shown => out.push(character),
                _ => {}
            }
        }
        (out, whole)
    }

    /// The source, indented.
    pub fn render(&self) -> String {
        let (mut out, mut depth) = (String::new(), 0);
        for line in self
            .expand()
            .0
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
        {
            depth -= usize::from(line.starts_with('}'));
            out.extend(["  ".repeat(depth).as_str(), line, "\n"]);
            depth += usize::from(line.ends_with('{'));
        }
        out
    }

    /// The parts that can still be reduced, longest first.
    pub fn parts(&self) -> Vec<usize> {
        let mut whole = self.expand().1;
        whole.sort_by_key(|&(_, length)| std::cmp::Reverse(length));
        whole.into_iter().map(|(part, _)| part).collect()
    }

    /// Replaces a part with its simple form. The result may not compile, but is well defined if it does.
    pub fn reduce(&mut self, part: usize) {
        self.reduced[part] = true;
    }
}
