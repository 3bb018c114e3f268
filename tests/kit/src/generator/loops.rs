//! Loops. Each has a counter that the body can read and cannot hold back.

use super::template::{optional, reducible};
use super::types::{FLOAT, INT, Scalar, UINT};
use super::writer::Writer;

const MAX_TRIPS: usize = 4;
/// Marks a loop that ends when its unsigned counter wraps around.
pub(super) const UNSIGNED_WRAP: &str = " /* wraps */";

/// The three parts of a counting loop.
struct Counter {
    name: String,
    scalar: Scalar,
    start: String,
    test: String,
    step: String,
    /// Whether the loop still ends after an extra step.
    can_skip: bool,
}

impl Writer {
    /// The number of trips: a literal, or something that is only known later or at run time.
    fn bound(&mut self, trips: usize, scalar: Scalar, before: &mut String) -> String {
        let ty = scalar.one();
        let literal = format!("{ty}({trips})");
        match self.rng.below(10) {
            0 | 1 => {
                let name = self.name("bound");
                *before += &format!("{ty} {name} = {ty}({} & 3u);\n", self.value(&UINT.one(), 0));
                name
            }
            2 => {
                let name = self.name("bound");
                *before += &format!("{ty} {name} = {literal};\n");
                name
            }
            3 => reducible(
                &format!("{ty}({} & 3u)", self.value(&UINT.one(), 1)),
                &literal,
            ),
            _ => literal,
        }
    }

    fn counter(&mut self, trips: usize, before: &mut String) -> Counter {
        let (name, scalar) = (self.name("trip"), self.any_integer());
        let (ty, i) = (scalar.one(), name.as_str());
        let Scalar::Int { bits, signed } = scalar else {
            unreachable!("an integer was asked for")
        };
        let zero = format!("{ty}(0)");
        let (mut scalar, mut can_skip) = (scalar, false);
        let (start, test, step) = match self.rng.below(16) {
            0 => (
                format!("{ty}({trips})"),
                format!("{i} > {zero}"),
                format!("{i}--"),
            ),
            1 if signed => (
                format!("{ty}({trips} - 1)"),
                format!("{i} >= {zero}"),
                format!("--{i}"),
            ),
            1 => (
                format!("{ty}({trips} - 1)"),
                format!("{i} < {ty}(9)"),
                format!("--{i}"),
            ),
            2 => (
                format!("{ty}(1)"),
                format!("{i} <= {ty}({trips})"),
                format!("{i} += {ty}(1)"),
            ),
            3 => (
                zero,
                format!("{i} != {ty}({})", 2 * trips),
                format!("{i} += {ty}(2)"),
            ),
            4 => (
                format!("{ty}(1)"),
                format!("{ty}({}) > {i}", 3 * trips),
                format!("{i} = {ty}(3) + {i}"),
            ),
            5 => (
                format!("{ty}(1)"),
                format!("{i} < {ty}({})", 1 << trips),
                format!("{i} *= {ty}(2)"),
            ),
            6 => (
                format!("{ty}({})", (1 << trips) - 1),
                format!("{i} != {zero}"),
                format!("{i} >>= 1"),
            ),
            7 => (
                format!("{ty}(-2)"),
                format!("{i} != {ty}({trips} - 2)"),
                format!("{i}++"),
            ),
            8 if bits <= 32 => {
                // Runs up to the largest value, and ends by wrapping around.
                let top = (1u64 << (bits - u32::from(signed))) - 1;
                let mark = if signed { "" } else { UNSIGNED_WRAP };
                (
                    format!("{ty}({}u){mark}", top - trips.max(1) as u64 + 1),
                    format!("{i} > {ty}(9)"),
                    format!("{i}++"),
                )
            }
            9 => {
                scalar = FLOAT;
                (
                    "0.0".into(),
                    format!("{i} < {trips}.0"),
                    format!("{i} += 1.0"),
                )
            }
            10 => (
                zero,
                format!("!({i} >= {ty}({trips}))"),
                format!("{i} -= {ty}(-1)"),
            ),
            _ => {
                can_skip = true;
                (
                    zero,
                    format!("{i} < {}", self.bound(trips, scalar, before)),
                    format!("{i}++"),
                )
            }
        };
        Counter {
            name,
            scalar,
            start,
            test,
            step,
            can_skip,
        }
    }

    pub fn any_loop(&mut self) -> String {
        let hint = self
            .rng
            .weighted(&[(5, ""), (4, "[[unroll]] "), (1, "[[dont_unroll]] ")]);
        let trips = self
            .rng
            .weighted(&[(1, 0), (2, 1), (4, 2), (4, 3), (2, MAX_TRIPS)]);
        let mut before = String::new();
        let outlives = self.rng.percent(25);
        let (counter, text) = self.nested(|writer| {
            writer.at.rate.steps *= MAX_TRIPS;
            writer.at.rate.size *= if hint == "[[unroll]] " {
                trips.max(1)
            } else {
                1
            };
            let counter = writer.counter(trips, &mut before);
            writer.declare(&counter.name, &counter.scalar.one(), false);
            let text = writer.loop_around(&counter, &optional(hint));
            (counter, text)
        });
        let (name, ty) = (&counter.name, counter.scalar.one());
        let after = if outlives {
            self.observe(name, &ty)
        } else {
            String::new()
        };
        format!(
            "{{\n{before}{ty} {name} = {};\n{text}{after}}}\n",
            counter.start
        )
    }

    fn loop_around(&mut self, counter: &Counter, hint: &str) -> String {
        let Counter {
            name, test, step, ..
        } = counter;
        let mut test = test.clone();
        if self.rng.percent(20) {
            let extra = match self.call_for(&Scalar::Bool.one()) {
                Some(call) if self.rng.percent(60) => call,
                _ => self.condition(),
            };
            test = match self.rng.below(2) {
                0 => format!("{}{test}", optional(&format!("{extra} && "))),
                _ => format!("{test}{}", optional(&format!(" && {extra}"))),
            };
        }
        let mut step = step.clone();
        if self.rng.percent(25)
            && let Some(effect) = self.effect()
        {
            step += &optional(&format!(", {effect}"));
        }

        let form = self.rng.below(16);
        // `continue` must not skip a step that stands last in the body.
        (self.at.can_break, self.at.can_continue, self.at.uniform) = (true, form != 0, false);
        let mut body = self.block();
        if counter.can_skip && self.rng.percent(10) {
            body = optional(&format!("if ({}) {name}++;\n", self.condition())) + &body;
        }
        match form {
            0 => format!("{hint}while ({test}) {{\n{{\n{body}}}\n{step};\n}}\n"),
            1 => format!("{hint}while ({test}) {{\n{step};\n{body}}}\n"),
            2 => format!("{hint}while (true) {{\nif (!({test})) break;\n{step};\n{body}}}\n"),
            3 => format!(
                "{hint}for (;; {step}) {{\nif ({test}) {{\n{body}}} else {{\nbreak;\n}}\n}}\n"
            ),
            4 | 5 => format!(
                "{hint}do {{\n{body}}} while ({});\n",
                self.late_test(&test, &step, name)
            ),
            6 => format!("{hint}do {{\n{body}}} while (false);\n"),
            _ => format!("{hint}for (; {test}; {step}) {{\n{body}}}\n"),
        }
    }

    /// The test of a `do` loop, whose first trip is unconditional and must not step past the end.
    fn late_test(&mut self, test: &str, step: &str, name: &str) -> String {
        match self.rng.below(2) {
            0 => format!("({test}) && ({step}, {test})"),
            _ => format!("({test}) ? ({step}, true) : {name} != {name}"),
        }
    }

    /// A `do` loop in its plainest form, with the test alone in the continue construct.
    pub fn plain_do_loop(&mut self) -> String {
        let (name, trips) = (self.name("trip"), self.rng.between(0, MAX_TRIPS));
        let hint = self.rng.pick(&["", "[[unroll]] "]);
        let body = self.nested(|writer| {
            writer.at.rate.steps *= MAX_TRIPS;
            writer.at.rate.size *= if hint.is_empty() { 1 } else { trips.max(1) };
            (
                writer.at.can_break,
                writer.at.can_continue,
                writer.at.uniform,
            ) = (true, true, false);
            writer.declare(&name, &INT.one(), false);
            writer.block()
        });
        let test = self.rng.pick(&[
            format!("++{name} < {trips}"),
            format!("{name}++ < {trips} - 1"),
        ]);
        format!(
            "{{\nint {name} = 0;\n{}do {{\n{body}}} while ({test});\n}}\n",
            optional(hint)
        )
    }

    /// A loop that all invocations go round together, so that it may hold barriers.
    pub fn uniform_loop(&mut self) -> String {
        let (name, hint) = (self.name("trip"), self.rng.pick(&["", "[[unroll]] "]));
        let bound = self.rng.pick(&["2u", "(pushed.x & 1u) + 1u"]);
        let body = self.nested(|writer| {
            writer.at.rate.steps *= 2;
            writer.at.rate.size *= 2;
            writer.declare(&name, &UINT.one(), false);
            writer.block()
        });
        format!("{hint}for (uint {name} = 0u; {name} < {bound}; {name}++) {{\n{body}}}\n")
    }
}
