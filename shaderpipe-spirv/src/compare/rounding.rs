//! Tells a difference that rounding explains from one that it does not.
//!
//! A rewrite that rounds differently is off by a step or two, but later code may magnify that without limit. So both
//! modules run again, with the results of their changed instructions moved by that much. How far an output then strays
//! is how far the modules may be apart there.

use std::collections::HashMap;

use super::outputs::{Output, Outputs};
use crate::interp::Num;

/// How often each module runs again.
pub(super) const JITTERED_RUNS: u64 = 6;
/// A few runs do not find the worst case, so it is taken to be this many times the worst that they found.
const MARGIN: f64 = 8.0;

/// How far each output may stray. One that is not listed may not.
#[derive(Default)]
pub(super) struct Slack(HashMap<Output, f64>);

impl Slack {
    pub fn of(&self, output: Output) -> f64 {
        if self.0.is_empty() {
            0.0
        } else {
            self.0.get(&output).copied().unwrap_or(0.0)
        }
    }

    /// Allows for what one module gave with and without jitter.
    pub fn widen(&mut self, plain: &Outputs, jittered: &Outputs) {
        for (&output, &(num, value)) in plain.iter().chain(jittered) {
            let values = [plain, jittered].map(|outputs| outputs.get(&output).map(|found| found.1));
            let distance = match values {
                _ if values[0] == values[1] => continue,
                [Some(Some(a)), Some(Some(b))] if value.is_some() => distance(num, a, b),
                _ => f64::INFINITY,
            };
            let slack = self.0.entry(output).or_insert(0.0);
            *slack = slack.max(MARGIN * distance);
        }
    }
}

/// How far apart two values are. Integers wrap.
pub(super) fn distance(num: Num, a: u64, b: u64) -> f64 {
    let distance = match num.is_float() {
        true => num.decode(a) - num.decode(b),
        false => num.signed(a.wrapping_sub(b)) as f64,
    };
    if distance.is_finite() {
        distance.abs()
    } else {
        f64::INFINITY
    }
}
