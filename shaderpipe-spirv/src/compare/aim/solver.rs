//! Finds inputs that meet conditions, by local search: it pushes a wanted value down one path to an input, refines that
//! by the secant method, and then mends the conditions that this broke. A run confirms whatever it finds.

use super::inverse::{difference, invert};
use super::problem::{NodeId, Problem};
use crate::interp::{Kind, Num, Variable};

const ATTEMPTS: u32 = 9;
const SECANT_STEPS: u32 = 8;
const REPAIRS: u32 = 12;
/// How deep in a tree of conditions to look.
const MAX_DEPTH: u32 = 12;

/// Where a value is to lie beside another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Margin {
    None,
    JustBelow,
    JustAbove,
    Below,
    Above,
    FarBelow,
    FarAbove,
}

impl Margin {
    pub const ALL: [Self; 7] = [
        Self::JustBelow,
        Self::JustAbove,
        Self::Below,
        Self::Above,
        Self::None,
        Self::FarAbove,
        Self::FarBelow,
    ];

    /// How far above `mark` that is.
    fn offset(self, num: Num, mark: u64) -> f64 {
        let size = difference(num, mark, 0).abs();
        let [just, plain, far] = match num.is_float() {
            true if size == 0.0 => [1e-5, 0.25, 40.0],
            true => [
                size * (32.0 * num.epsilon()).clamp(1e-4, 0.25),
                size * 0.9,
                size * 30.0 + 2.0,
            ],
            false => [
                1.0,
                (size / 2.0).floor().min(1e4) + 2.0,
                size.min(1e4) * 3.0 + 300.0,
            ],
        };
        match self {
            Self::None => 0.0,
            Self::JustBelow => -just,
            Self::JustAbove => just,
            Self::Below => -plain,
            Self::Above => plain,
            Self::FarBelow => -far,
            Self::FarAbove => far,
        }
    }
}

fn add(num: Num, bits: u64, offset: f64) -> u64 {
    match num.is_float() {
        true => num.encode(num.decode(bits) + offset),
        false => bits.wrapping_add(offset.round() as i64 as u64) & num.mask(),
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Near {
    pub node: NodeId,
    pub mark: NodeId,
    pub margin: Margin,
    pub num: Num,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Want {
    Is(NodeId, u64),
    Near(Near),
}

pub(super) struct Solver<'p, 'a> {
    problem: &'p mut Problem<'a>,
    /// The inputs that earlier wants were met by, which are changed only as a last resort.
    settled: Vec<u64>,
    /// The problem's `work` at which to give up.
    limit: u64,
}

impl<'p, 'a> Solver<'p, 'a> {
    /// What is pinned already counts as settled.
    pub fn new(problem: &'p mut Problem<'a>, work: u64) -> Self {
        Self {
            settled: problem.pins.keys().collect(),
            limit: problem.work + work,
            problem,
        }
    }

    /// Makes all of `wants` hold, starting with the first.
    pub fn solve(&mut self, wants: &[Want]) -> bool {
        for _ in 0..REPAIRS {
            let Some(&broken) = wants.iter().find(|&&want| !self.holds(want)) else {
                return true;
            };
            if !self.attain(broken, 0) {
                return false;
            }
            self.settled = self.problem.pins.keys().collect();
        }
        false
    }

    fn value(&self, node: NodeId) -> Option<u64> {
        self.problem.node(node).value
    }

    fn holds(&self, want: Want) -> bool {
        match want {
            Want::Is(node, wanted) => self.value(node) == Some(wanted),
            Want::Near(near) => {
                let offset = self
                    .value(near.mark)
                    .map_or(0.0, |mark| near.margin.offset(near.num, mark));
                self.residual(near).abs() <= offset.abs() / 2.0
            }
        }
    }

    /// How far above its place the node is. NaN if that is undefined.
    fn residual(&self, near: Near) -> f64 {
        match (self.value(near.node), self.value(near.mark)) {
            (Some(value), Some(mark)) => {
                difference(near.num, value, mark) - near.margin.offset(near.num, mark)
            }
            _ => f64::NAN,
        }
    }

    fn attain(&mut self, want: Want, depth: u32) -> bool {
        match want {
            _ if self.holds(want) => true,
            _ if depth > MAX_DEPTH || self.problem.work > self.limit => false,
            Want::Near(near) => self.approach(near, want, depth),
            Want::Is(id, wanted) => self.decide(id, wanted, depth + 1),
        }
    }

    /// Gives a boolean the wanted value.
    fn decide(&mut self, id: NodeId, wanted: u64, depth: u32) -> bool {
        let (node, want, start) = (
            self.problem.node(id),
            Want::Is(id, wanted),
            self.problem.pins.clone(),
        );
        let [a, b, c] = node.args.map(|arg| self.value(arg).unwrap_or(0));
        let turn = self.problem.random() as usize;
        match node.kind {
            Kind::Copy => return self.attain(Want::Is(node.args[0], wanted), depth),
            Kind::Select => {
                for arm in [1 + turn % 2, 2 - turn % 2] {
                    let wants = [
                        Want::Is(node.args[arm], wanted),
                        Want::Is(node.args[0], (arm == 1) as u64),
                    ];
                    // Meeting one may break the other.
                    if (0..2).any(|_| {
                        wants.iter().all(|&want| self.attain(want, depth)) && self.holds(want)
                    }) {
                        return true;
                    }
                    self.problem.restore(&start);
                }
            }
            Kind::Apply(function, nums) if nums.from == Num::Bool => {
                for index in [turn % 2, 1 - turn % 2] {
                    let mut args = [a, b];
                    args[index] ^= 1;
                    let helps =
                        function(nums, args[0], args[1], c).map(|bits| bits & 1) == Some(wanted);
                    if helps
                        && self.attain(Want::Is(node.args[index], args[index]), depth)
                        && self.holds(want)
                    {
                        return true;
                    }
                    self.problem.restore(&start);
                }
            }
            Kind::Apply(function, nums) if nums.to == Num::Bool => {
                let gives =
                    |operand| function(nums, operand, b, c).map(|bits| bits & 1) == Some(wanted);
                let mut margins = Margin::ALL[..5].to_vec();
                margins.retain(|margin| gives(add(nums.from, b, margin.offset(nums.from, b))));
                let first = turn % margins.len().max(1);
                margins.rotate_left(first);
                for &margin in margins.iter().take(2) {
                    if self.approach(
                        Near {
                            node: node.args[0],
                            mark: node.args[1],
                            margin,
                            num: nums.from,
                        },
                        want,
                        depth,
                    ) {
                        return true;
                    }
                    self.problem.restore(&start);
                }
                // `isnan(x)` and `x != x`.
                let may_be_odd = nums.from.is_float()
                    && !self.problem.inputs.are_finite()
                    && (margins.is_empty() || a == b);
                for odd in [f64::NAN, f64::INFINITY].map(|odd| nums.from.encode(odd)) {
                    if may_be_odd
                        && (gives(odd) || a == b)
                        && self.push(node.args[0], odd, true, depth).is_some()
                        && self.holds(want)
                    {
                        return true;
                    }
                    self.problem.restore(&start);
                }
            }
            _ => return self.push(id, wanted, true, depth).is_some() && self.holds(want),
        }
        false
    }

    /// Moves toward `near` until `until` holds.
    fn approach(&mut self, near: Near, until: Want, depth: u32) -> bool {
        let sides: Vec<NodeId> = [near.node, near.mark]
            .into_iter()
            .filter(|&id| !self.problem.node(id).is_constant())
            .collect();
        for attempt in 0..ATTEMPTS {
            let (Some(moved), true) = (self.problem.pick(&sides), self.problem.work <= self.limit)
            else {
                return false;
            };
            let (before, miss) = (self.problem.pins.clone(), self.residual(near));
            let (value, mark) = (
                self.value(near.node).unwrap_or(0),
                self.value(near.mark).unwrap_or(0),
            );
            let target = match moved == near.node {
                true => add(near.num, mark, near.margin.offset(near.num, mark)),
                false => add(near.num, value, -near.margin.offset(near.num, value)),
            };
            if let Some((variable, from)) =
                self.push(moved, target, 3 * attempt >= 2 * ATTEMPTS, depth)
            {
                self.refine(near, until, variable, (from, miss));
            }
            if self.holds(until) {
                return true;
            }
            // A step that leaves the miss as it was may have opened a way.
            let now = self.residual(near).abs();
            if now > miss.abs() || now.is_nan() && !miss.is_nan() {
                self.problem.restore(&before);
            }
        }
        false
    }

    /// Goes on moving one input, which had the residual `before.1` at the value `before.0`.
    fn refine(&mut self, near: Near, until: Want, variable: Variable, mut before: (u64, f64)) {
        let Some(mut now) = self.problem.pins.get(variable.key) else {
            return;
        };
        let mut best = (now, f64::INFINITY);
        for _ in 0..SECANT_STEPS {
            let miss = self.residual(near);
            if self.holds(until) {
                return;
            }
            best = if miss.abs() < best.1 {
                (now, miss.abs())
            } else {
                best
            };
            let step = -miss * difference(variable.num, now, before.0) / (miss - before.1);
            let next = variable.clamp(add(variable.num, now, step));
            if !step.is_finite() || next == now || !is_moderate(variable.num, next) {
                break;
            }
            (before, now) = ((now, miss), next);
            self.problem.set(variable, now);
        }
        if best.0 != now && !self.holds(until) {
            self.problem.set(variable, best.0);
        }
    }

    /// Changes one input below `id` so that it comes close to `wanted`, and gives that input with its earlier value.
    fn push(
        &mut self,
        mut id: NodeId,
        mut wanted: u64,
        may_unsettle: bool,
        depth: u32,
    ) -> Option<(Variable, u64)> {
        let is_odd = |num: Num, bits| num.is_float() && !num.decode(bits).is_finite();
        let wants_odd = is_odd(self.problem.node(id).num, wanted);
        loop {
            let node = self.problem.node(id);
            self.problem.work += 16;
            if let Some(variable) = self.problem.variable(id) {
                let is_free = may_unsettle || !self.settled.contains(&variable.key);
                (is_free && (wants_odd || is_moderate(variable.num, wanted))).then_some(())?;
                self.problem.set(variable, wanted);
                return Some((variable, node.value?));
            }
            id = match node.kind {
                Kind::Copy => node.args[0],
                Kind::Select => {
                    let holds = self.value(node.args[0])? != 0;
                    let (taken, other) =
                        (node.args[2 - holds as usize], node.args[1 + holds as usize]);
                    let turns = self.problem.node(taken).is_constant()
                        || self.value(other) == Some(wanted)
                        || self.problem.random().is_multiple_of(4);
                    if turns && self.attain(Want::Is(node.args[0], !holds as u64), depth + 4) {
                        other
                    } else {
                        taken
                    }
                }
                Kind::Apply(_, nums) if nums.to == Num::Bool => {
                    self.attain(Want::Is(id, wanted & 1), depth + 4);
                    return None;
                }
                Kind::Apply(function, nums) => {
                    let args = node.args.map(|arg| self.value(arg).unwrap_or(0));
                    let open =
                        (0..3).filter(|&index| !self.problem.node(node.args[index]).is_constant());
                    let ways: Vec<_> = match wants_odd {
                        true => open
                            .map(|index| (index, nums.from.encode(nums.to.decode(wanted))))
                            .collect(),
                        false => open
                            .filter_map(|index| {
                                Some((index, invert(function, nums, args, index, wanted)?))
                            })
                            .collect(),
                    };
                    self.problem.work += 32;
                    let (index, operand) = self.problem.pick(&ways)?;
                    wanted = operand;
                    node.args[index]
                }
                _ => return None,
            };
        }
    }
}

/// Floats so large or small that products of a few overflow would only show that order matters then.
fn is_moderate(num: Num, bits: u64) -> bool {
    let size = num.decode(bits).abs();
    !num.is_float() || size == 0.0 || (1e-12..1e12).contains(&size)
}
