//! The rules for control flow and calls.

use naga::{Barrier, Block, CollectiveOperation, GatherMode, Span, Statement, SwitchCase};

use super::expressions::Value;
use super::graph::{Graph, Node};
use super::{Analysis, Output, Rule, Summary};

/// The ways in which a statement can end, as bits.
type Behavior = u8;
const NEXT: Behavior = 1;
const BREAK: Behavior = 2;
const CONTINUE: Behavior = 4;
const RETURN: Behavior = 8;

const SUBGROUP: &str = "a subgroup operation";

/// A place where paths meet. It has a node for each variable that may differ between them.
pub(super) struct Join(Vec<(usize, Node)>);

impl Join {
    pub fn new(variables: Vec<usize>, graph: &mut Graph) -> Self {
        Self(variables.iter().map(|&it| (it, graph.add(&[]))).collect())
    }

    pub fn node_of(&self, variable: usize) -> Option<Node> {
        self.0.iter().find(|it| it.0 == variable).map(|it| it.1)
    }

    /// Adds a path on which the variables hold these.
    fn arrive(&self, variables: &[Node], graph: &mut Graph) {
        for &(variable, node) in &self.0 {
            graph.depend(node, variables[variable]);
        }
    }

    /// Goes on from here.
    fn leave(&self, variables: &mut [Node]) {
        for &(variable, node) in &self.0 {
            variables[variable] = node;
        }
    }
}

impl Analysis<'_> {
    pub(super) fn body(&mut self) {
        if self.block(&self.function.body) & NEXT != 0 {
            self.returns.arrive(&self.variables, &mut self.graph);
        }
    }

    /// What cannot be reached is not analysed.
    fn block(&mut self, block: &Block) -> Behavior {
        let mut behavior = NEXT;
        for (statement, &span) in block.span_iter() {
            behavior = behavior & !NEXT | self.statement(statement, span);
            if behavior & NEXT == 0 {
                break;
            }
        }
        behavior
    }

    fn statement(&mut self, statement: &Statement, span: Span) -> Behavior {
        match *statement {
            Statement::Block(ref block) => return self.block(block),
            Statement::If {
                condition,
                ref accept,
                ref reject,
            } => {
                return self.choose(condition, &[accept, reject], false);
            }
            Statement::Switch {
                selector,
                ref cases,
            } => {
                // WGSL has no fallthrough. naga gives a clause's other selectors empty cases that fall into it.
                let is_clause = |case: &&SwitchCase| !(case.fall_through && case.body.is_empty());
                let arms = cases.iter().filter(is_clause).map(|case| &case.body);
                return self.choose(selector, &Vec::from_iter(arms), true);
            }
            Statement::Loop {
                ref body,
                ref continuing,
                break_if,
            } => return self.repeat(body, continuing, break_if),
            Statement::Break | Statement::Continue => {
                let (targets, behavior) = match statement {
                    Statement::Break => (&self.breaks, BREAK),
                    _ => (&self.continues, CONTINUE),
                };
                if let Some(target) = targets.last() {
                    target.arrive(&self.variables, &mut self.graph);
                }
                return behavior;
            }
            Statement::Return { value } => {
                if let Some(value) = value {
                    let returned = self.graph.add(&[self.flow, self.node(value)]);
                    self.graph.depend(self.result, returned);
                }
                self.returns.arrive(&self.variables, &mut self.graph);
                return RETURN;
            }
            Statement::Emit(ref values) => values.clone().for_each(|value| self.evaluate(value)),
            Statement::Store { pointer, value } => self.assign(pointer, self.node(value)),
            Statement::Call {
                function,
                ref arguments,
                result,
            } => {
                self.call(&self.summaries[function.index()], arguments, result, span);
            }
            Statement::Atomic {
                result: Some(result),
                ..
            } => self.define_non_uniform(result, "an atomic operation"),
            _ => self.collective(statement, span),
        }
        // Even a `discard`, after which an invocation goes on as a helper.
        NEXT
    }

    fn collective(&mut self, statement: &Statement, span: Span) {
        match *statement {
            Statement::ControlBarrier(barrier) | Statement::MemoryBarrier(barrier) => {
                let name = match barrier {
                    Barrier::SUB_GROUP => return,
                    Barrier::STORAGE => "`storageBarrier`",
                    Barrier::TEXTURE => "`textureBarrier`",
                    _ => "`workgroupBarrier`",
                };
                self.need(Rule::Barrier, name, span, None);
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                let name = "`workgroupUniformLoad`";
                self.need(Rule::Barrier, name, span, None);
                self.need(Rule::Barrier, name, span, Some(self.node(pointer)));
                self.define(result, &[Some(pointer)]);
            }
            Statement::SubgroupBallot { result, .. } => self.subgroup(result, true, span),
            Statement::SubgroupCollectiveOperation {
                collective_op,
                result,
                ..
            } => {
                self.subgroup(result, collective_op == CollectiveOperation::Reduce, span);
            }
            Statement::SubgroupGather { mode, result, .. } => {
                use GatherMode::*;
                self.subgroup(result, matches!(mode, BroadcastFirst | Broadcast(_)), span);
                if let ShuffleUp(distance) | ShuffleDown(distance) | ShuffleXor(distance) = mode {
                    self.need(Rule::Subgroup, SUBGROUP, span, Some(self.node(distance)));
                }
            }
            Statement::SubgroupBallotFindBit {
                argument, result, ..
            } => _ = self.define(result, &[Some(argument)]),
            _ => {}
        }
    }

    /// `is_shared` says whether the whole subgroup gets one result.
    fn subgroup(&mut self, result: Value, is_shared: bool, span: Span) {
        self.need(Rule::Subgroup, SUBGROUP, span, None);
        if is_shared && self.rule == Rule::Subgroup {
            self.define(result, &[]);
        } else {
            self.define_doubtful(result, None, SUBGROUP);
        }
    }

    fn branch(&mut self, condition: Value) {
        let span = self.function.expressions.get_span(condition);
        self.flow = self.graph.add_branch(self.flow, self.node(condition), span);
    }

    /// An `if` or a `switch`. Invocations come together again only if none can leave it sideways.
    fn choose(&mut self, condition: Value, arms: &[&Block], is_switch: bool) -> Behavior {
        let [start, end] = self.joins(arms);
        start.arrive(&self.variables, &mut self.graph);
        let (before, after) = (self.flow, self.graph.add(&[]));
        self.branch(condition);
        let (inside, mut behavior) = (self.flow, 0);
        if is_switch {
            self.breaks.push(Join(end.0.clone()));
        }
        for arm in arms {
            self.flow = inside;
            start.leave(&mut self.variables);
            let own = self.block(arm);
            if own & NEXT != 0 {
                end.arrive(&self.variables, &mut self.graph);
            }
            self.graph.depend(after, self.flow);
            behavior |= own;
        }
        if is_switch {
            self.breaks.pop();
            if behavior & BREAK != 0 {
                behavior = behavior & !BREAK | NEXT;
            }
        }
        end.leave(&mut self.variables);
        self.flow = if behavior == NEXT { before } else { after };
        behavior
    }

    fn repeat(&mut self, body: &Block, continuing: &Block, break_if: Option<Value>) -> Behavior {
        let [head, latch, end] = self.joins(&[body, continuing]);
        head.arrive(&self.variables, &mut self.graph);
        head.leave(&mut self.variables);
        let (before, trip) = (self.flow, self.graph.add(&[self.flow]));
        self.flow = trip;
        self.breaks.push(Join(end.0.clone()));
        self.continues.push(Join(latch.0.clone()));
        let mut behavior = self.block(body);
        self.breaks.pop();
        self.continues.pop();
        if behavior & NEXT != 0 {
            latch.arrive(&self.variables, &mut self.graph);
        }
        if behavior & (NEXT | CONTINUE) != 0 {
            latch.leave(&mut self.variables);
            self.block(continuing);
            if let Some(condition) = break_if {
                self.branch(condition);
                end.arrive(&self.variables, &mut self.graph);
                behavior |= BREAK;
            }
            head.arrive(&self.variables, &mut self.graph);
            self.graph.depend(trip, self.flow);
        }
        end.leave(&mut self.variables);
        if behavior & RETURN == 0 {
            self.flow = before;
        }
        behavior & RETURN | if behavior & BREAK != 0 { NEXT } else { 0 }
    }

    /// Joins over the variables that the blocks may change.
    fn joins<const N: usize>(&mut self, blocks: &[&Block]) -> [Join; N] {
        let (mut waiting, mut changed) = (blocks.to_vec(), Vec::new());
        while let Some(block) = waiting.pop() {
            for statement in block.iter() {
                match statement {
                    Statement::Block(block) => waiting.push(block),
                    Statement::If {
                        accept: first,
                        reject: second,
                        ..
                    }
                    | Statement::Loop {
                        body: first,
                        continuing: second,
                        ..
                    } => waiting.extend([first, second]),
                    Statement::Switch { cases, .. } => {
                        waiting.extend(cases.iter().map(|it| &it.body))
                    }
                    Statement::Store { pointer, .. } => {
                        changed.extend(self.variable_behind(*pointer))
                    }
                    Statement::Call { arguments, .. } => {
                        changed.extend(arguments.iter().filter_map(|&it| self.variable_behind(it)));
                    }
                    _ => {}
                }
            }
        }
        changed.sort_unstable();
        changed.dedup();
        std::array::from_fn(|_| Join::new(changed.clone(), &mut self.graph))
    }

    fn call(&mut self, callee: &Summary, arguments: &[Value], result: Option<Value>, span: Span) {
        let mut inputs = vec![self.flow];
        for &argument in arguments {
            let value = self.graph.add(&[self.flow, self.node(argument)]);
            let pointee = self.graph.add(&[value]);
            if let Some(variable) = self.variable_behind(argument) {
                self.graph.depend(pointee, self.variables[variable]);
            }
            inputs.extend([value, pointee]);
        }
        for (&input, need) in inputs.iter().zip(&callee.needs) {
            self.needs
                .extend(need.map(|operation| (input, operation, span)));
        }
        if let Some(result) = result {
            self.expressions[result.index()] = self.output(&callee.result, &inputs);
        }
        for (&argument, pointee) in arguments.iter().zip(&callee.pointees) {
            if let Some(pointee) = pointee {
                let left = self.output(pointee, &inputs);
                self.assign(argument, left);
            }
        }
    }

    fn output(&mut self, output: &Output, inputs: &[Node]) -> Node {
        let node = self.graph.add(&[self.flow]);
        for &input in &output.inputs {
            self.graph.depend(node, inputs[input]);
        }
        if let Some(cause) = output.cause {
            self.graph.mark(node, cause);
        }
        node
    }
}
