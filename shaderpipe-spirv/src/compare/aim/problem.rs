//! A part of the traces, which can be evaluated again on other inputs.

use std::collections::HashMap;

use crate::interp::{Inputs, Kind, Num, Pins, Resources, TermId, Trace, Variable, mix, tag};

/// The most terms that a problem takes in. Those beyond count as constants.
const MAX_NODES: usize = 2048;
/// How many of the first and of the last guards before a term are kept.
const GUARDS_AT_EACH_END: usize = 48;

/// A place in `Problem::nodes`. Zero is the constant zero.
pub(super) type NodeId = u32;

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub kind: Kind,
    pub args: [NodeId; 3],
    pub num: Num,
    /// Its value in the trace, and now.
    traced: Option<u64>,
    pub value: Option<u64>,
}

impl Node {
    pub fn is_constant(&self) -> bool {
        matches!(self.kind, Kind::Constant)
    }
}

pub(super) struct Problem<'a> {
    traces: [&'a Trace; 2],
    pub inputs: &'a Inputs<'a>,
    resources: &'a Resources,
    /// Each comes after its operands.
    pub nodes: Vec<Node>,
    imported: HashMap<(usize, TermId), NodeId>,
    /// What is pinned, beyond what `inputs` pin.
    pub pins: Pins,
    /// How many nodes have been imported and evaluated.
    pub work: u64,
    random: u64,
}

impl<'a> Problem<'a> {
    pub fn new(
        traces: [&'a Trace; 2],
        inputs: &'a Inputs<'a>,
        resources: &'a Resources,
        salt: u64,
    ) -> Self {
        let mut problem = Self {
            traces,
            inputs,
            resources,
            nodes: Vec::new(),
            imported: HashMap::new(),
            pins: Pins::default(),
            work: 0,
            random: salt,
        };
        problem.constant(Some(0), Num::U32);
        problem
    }

    pub fn random(&mut self) -> u64 {
        self.random = mix(self.random, 1);
        self.random
    }

    /// One of `items`, at random.
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        items
            .get(self.random().checked_rem(items.len() as u64)? as usize)
            .copied()
    }

    #[inline(always)]
    pub fn node(&self, id: NodeId) -> Node {
        self.nodes[id as usize]
    }

    pub fn constant(&mut self, value: Option<u64>, num: Num) -> NodeId {
        self.nodes.push(Node {
            kind: Kind::Constant,
            args: [0; 3],
            num,
            traced: value,
            value,
        });
        self.nodes.len() as NodeId - 1
    }

    /// Takes in a term with all that it depends on. Nothing may be pinned yet.
    pub fn import(&mut self, side: usize, root: TermId) -> NodeId {
        let (trace, mut stack) = (self.traces[side], vec![root]);
        self.imported.insert((side, 0), 0);
        while let Some(&id) = stack.last() {
            self.work += 4;
            let term = trace.term(id);
            if self.imported.contains_key(&(side, id)) {
                stack.pop();
                continue;
            }
            let node = if !term.has(tag::VARIABLE) || self.nodes.len() + stack.len() > MAX_NODES {
                self.constant(term.value, term.num)
            } else if let Some(&missing) = term
                .args
                .iter()
                .find(|&&arg| !self.imported.contains_key(&(side, arg)))
            {
                stack.push(missing);
                continue;
            } else {
                let args = term.args.map(|arg| self.imported[&(side, arg)]);
                self.nodes.push(Node {
                    kind: term.kind,
                    args,
                    num: term.num,
                    traced: term.value,
                    value: term.value,
                });
                self.nodes.len() as NodeId - 1
            };
            self.imported.insert((side, id), node);
        }
        self.imported[&(side, root)]
    }

    /// Takes in the conditions that led to the term `end`, and gives each with the value that it had.
    pub fn import_guards(&mut self, side: usize, end: TermId) -> Vec<(NodeId, u64)> {
        let trace = self.traces[side];
        let earlier = trace
            .guards
            .iter()
            .map(|guard| guard.condition)
            .take_while(|&condition| condition != end);
        let mut guards: Vec<_> = earlier
            .filter(|&condition| condition < end && trace.term(condition).has(tag::VARIABLE))
            .collect();
        self.work += trace.guards.len() as u64 / 4;
        if guards.len() > 2 * GUARDS_AT_EACH_END {
            guards.drain(GUARDS_AT_EACH_END..guards.len() - GUARDS_AT_EACH_END);
        }
        guards
            .into_iter()
            .filter_map(|id| Some((self.import(side, id), trace.term(id).value?)))
            .collect()
    }

    /// The input that a node now stands for.
    pub fn variable(&self, id: NodeId) -> Option<Variable> {
        let node = self.node(id);
        match node.kind {
            Kind::Input(variable) => Some(variable),
            Kind::Memory(offset) => {
                let address = self.node(node.args[0]).value?.wrapping_add(offset as u64);
                Some(Variable::free(self.resources.key(address).0, node.num))
            }
            _ => None,
        }
    }

    pub fn set(&mut self, variable: Variable, bits: u64) {
        self.pins.set(variable.key, variable.clamp(bits));
        self.evaluate();
    }

    pub fn restore(&mut self, pins: &Pins) {
        if self.pins != *pins {
            self.pins.clone_from(pins);
            self.evaluate();
        }
    }

    fn evaluate(&mut self) {
        self.work += self.nodes.len() as u64;
        for at in 1..self.nodes.len() {
            let (nodes, node): (&[Node], _) = (&self.nodes, &self.nodes[at]);
            let (a, b, c) = (
                nodes[node.args[0] as usize].value,
                nodes[node.args[1] as usize].value,
                nodes[node.args[2] as usize].value,
            );
            self.nodes[at].value = match (node.kind, a, b, c) {
                (Kind::Constant, ..) => continue,
                (Kind::Copy, ..) => a,
                (Kind::Select, Some(holds), ..) => {
                    if holds != 0 {
                        b
                    } else {
                        c
                    }
                }
                (Kind::Apply(function, nums), Some(a), Some(b), Some(c)) => {
                    function(nums, a, b, c).map(|bits| bits & nums.to.mask())
                }
                (Kind::Input(variable), ..) => match self.pins.get(variable.key) {
                    None if self.inputs.pinned(variable.key).is_none() => self.drifted(node),
                    pinned => pinned.map(|bits| bits & node.num.mask()).or(node.traced),
                },
                (Kind::Memory(offset), Some(pointer), ..) => {
                    let (key, bulk) = self.resources.key(pointer.wrapping_add(offset as u64));
                    Some(self.pins.get(key).map_or_else(
                        || self.inputs.value(key, node.num, bulk),
                        |bits| bits & node.num.mask(),
                    ))
                }
                (Kind::Opaque, ..) => self.drifted(node),
                _ => None,
            };
        }
    }

    /// A guess at a value that depends on a digest in an unknown way: it moves when that does.
    fn drifted(&self, node: &Node) -> Option<u64> {
        let digest = self.node(node.args[0]);
        if digest.value == digest.traced || node.num == Num::Bool {
            return node.traced;
        }
        let drift = (f64::from_bits(digest.value?) - f64::from_bits(digest.traced?)).sin();
        Some(match node.num.is_float() {
            true => node.num.encode(node.num.decode(node.traced?) + drift / 4.0),
            false => node.traced?.wrapping_add(1 + (drift.abs() * 16.0) as u64) & node.num.mask(),
        })
    }
}
