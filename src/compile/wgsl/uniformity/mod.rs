//! WGSL's uniformity analysis, which browsers enforce and naga does not.
//!
//! It follows the specification's section "Uniformity", on naga's IR, where `for`, `while`, `&&` and `||` are already
//! in the forms that the rules take. Each function becomes a graph of what depends on what, and is then summarized for
//! its callers.

mod expressions;
mod graph;
mod invocations;
mod statements;

use naga::diagnostic_filter::{FilterableTriggeringRule, Severity};
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{AddressSpace, Binding, BuiltIn, Function, Module, ShaderStage, Span, TypeInner};

use graph::{Cause, Graph, Node};
use invocations::Invocations;
use statements::Join;

/// A kind of operation that invocations must reach together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rule {
    Barrier,
    Derivative,
    /// Held to the subgroup's scope, which is the laxer of the two that a browser may use.
    Subgroup,
}

impl Rule {
    pub const ALL: [Self; 3] = [Self::Barrier, Self::Derivative, Self::Subgroup];

    /// Its name in a `diagnostic` filter, if it can be filtered.
    pub fn filter(self) -> Option<&'static str> {
        match self {
            Self::Barrier => None,
            Self::Derivative => Some("derivative_uniformity"),
            Self::Subgroup => Some("subgroup_uniformity"),
        }
    }

    fn is_error_in(self, function: &Function, module: &Module) -> bool {
        let filters = &module.diagnostic_filters;
        let mut chain =
            std::iter::successors(function.diagnostic_filter_leaf, |&it| filters[it].parent);
        let nearest = chain.find(|&leaf| match &filters[leaf].inner.triggering_rule {
            FilterableTriggeringRule::Standard(_) => self == Self::Derivative,
            FilterableTriggeringRule::Unknown(name) => self.filter() == Some(&**name),
            FilterableTriggeringRule::User(_) => false,
        });
        nearest.is_none_or(|leaf| filters[leaf].inner.new_severity == Severity::Error)
    }
}

/// A call of a built-in function that needs uniformity.
#[derive(Clone, Copy)]
pub(super) struct Operation {
    pub name: &'static str,
    pub span: Span,
    /// Whether it is an argument that must be uniform, and not the control flow.
    pub is_of_argument: bool,
}

pub(super) struct Violation {
    pub operation: Operation,
    /// The call of the user's function that leads to the operation. Undefined if the fault is in its own function.
    pub call: Span,
    pub cause: Cause,
}

/// What a browser would refuse the module for, under one rule.
pub(super) fn violations(module: &Module, info: &ModuleInfo, rule: Rule) -> Vec<Violation> {
    analyse(module, info, rule, None)
}

/// The first barrier that an invocation's id or an atomic's result decides on, in a module that is read from SPIR-V.
pub(super) fn parted_barrier(module: &Module, info: &ModuleInfo) -> Option<Span> {
    let known = Some(Invocations::of(module)).filter(|it| it.are_several)?;
    let found = analyse(module, info, Rule::Barrier, Some(&known));
    Some(found.first()?.operation.span)
}

fn analyse(
    module: &Module,
    info: &ModuleInfo,
    rule: Rule,
    known: Option<&Invocations>,
) -> Vec<Violation> {
    let (mut summaries, mut found) = (Vec::new(), Vec::new());
    // In a valid module, callees come first.
    for (handle, function) in module.functions.iter() {
        let analysis = Analysis::new(module, function, &info[handle], rule, known, &summaries);
        summaries.push(analysis.run(None, &mut found));
    }
    for (index, entry) in module.entry_points.iter().enumerate() {
        let info = info.get_entry_point(index);
        Analysis::new(module, &entry.function, info, rule, known, &summaries)
            .run(Some(entry.stage), &mut found);
    }
    found
}

/// What a caller needs to know of a function. Its inputs are the first nodes of its graph: `CALLER`, and then each
/// parameter's value and what it points to.
struct Summary {
    /// For each input, an operation that needs it to be uniform.
    needs: Vec<Option<Operation>>,
    result: Output,
    /// For each parameter that points to a local variable, what that holds after the call.
    pointees: Vec<Option<Output>>,
}

struct Output {
    inputs: Vec<Node>,
    /// Why it may differ even if those are uniform.
    cause: Option<Cause>,
}

/// The control flow at the call.
const CALLER: Node = 0;

fn value_of_parameter(index: usize) -> Node {
    1 + 2 * index
}

fn pointee_of_parameter(index: usize) -> Node {
    2 + 2 * index
}

/// The walk over one function.
struct Analysis<'a> {
    module: &'a Module,
    function: &'a Function,
    info: &'a FunctionInfo,
    rule: Rule,
    /// If given, only what is known to differ counts.
    known: Option<&'a Invocations>,
    is_enforced: bool,
    summaries: &'a [Summary],
    graph: Graph,
    /// The control flow at the statement in hand.
    flow: Node,
    expressions: Vec<Node>,
    /// What each variable holds here: first each parameter's pointee, then each local.
    variables: Vec<Node>,
    /// Where `break`, `continue` and `return` lead. Innermost last.
    breaks: Vec<Join>,
    continues: Vec<Join>,
    returns: Join,
    result: Node,
    /// What must be uniform, for which operation, and through which call.
    needs: Vec<(Node, Operation, Span)>,
}

impl<'a> Analysis<'a> {
    fn new(
        module: &'a Module,
        function: &'a Function,
        info: &'a FunctionInfo,
        rule: Rule,
        known: Option<&'a Invocations>,
        summaries: &'a [Summary],
    ) -> Self {
        let parameters = 0..function.arguments.len();
        let mut graph = Graph::with_nodes(value_of_parameter(parameters.end));
        let mut variables: Vec<Node> = parameters.clone().map(pointee_of_parameter).collect();
        variables.resize(parameters.end + function.local_variables.len(), CALLER);
        let is_pointer = |&index: &usize| {
            let ty = &module.types[function.arguments[index].ty];
            ty.inner.pointer_space() == Some(AddressSpace::Function)
        };
        Self {
            module,
            function,
            info,
            rule,
            known,
            is_enforced: rule.is_error_in(function, module),
            summaries,
            flow: CALLER,
            expressions: vec![CALLER; function.expressions.len()],
            variables,
            breaks: Vec::new(),
            continues: Vec::new(),
            returns: Join::new(parameters.filter(is_pointer).collect(), &mut graph),
            result: graph.add(&[]),
            graph,
            needs: Vec::new(),
        }
    }

    /// `stage` is an entry point's.
    fn run(mut self, stage: Option<ShaderStage>, found: &mut Vec<Violation>) -> Summary {
        let parameters = &self.function.arguments;
        for (handle, expression) in self.function.expressions.iter() {
            if let naga::Expression::FunctionArgument(index) = *expression {
                let (parameter, node) = (
                    &parameters[index as usize],
                    value_of_parameter(index as usize),
                );
                self.expressions[handle.index()] = node;
                if stage
                    .is_some_and(|it| !self.is_uniform_input(&parameter.binding, parameter.ty, it))
                {
                    let span = self.function.expressions.get_span(handle);
                    self.graph.mark(node, Cause::new("an input", span));
                }
            }
        }
        self.body();

        let (causes, inputs) = (self.graph.causes(), value_of_parameter(parameters.len()));
        let (mut needs, mut is_seen) = (vec![None; inputs], vec![false; causes.len()]);
        for &(node, operation, call) in &self.needs {
            match causes[node] {
                Some(cause) => found.push(Violation {
                    operation,
                    call,
                    cause,
                }),
                None => {
                    for input in self.graph.reached(node, inputs, &mut is_seen) {
                        needs[input] = Some(operation);
                    }
                }
            }
        }
        let output = |node: Node| Output {
            inputs: self
                .graph
                .reached(node, inputs, &mut vec![false; causes.len()]),
            cause: causes[node],
        };
        Summary {
            needs,
            result: output(self.result),
            pointees: (0..parameters.len())
                .map(|index| self.returns.node_of(index).map(output))
                .collect(),
        }
    }

    /// A struct is uniform only if all its members are.
    fn is_uniform_input(
        &self,
        binding: &Option<Binding>,
        ty: naga::Handle<naga::Type>,
        stage: ShaderStage,
    ) -> bool {
        match (binding, &self.module.types[ty].inner) {
            (Some(Binding::BuiltIn(built_in)), _) => match built_in {
                BuiltIn::WorkGroupId | BuiltIn::NumWorkGroups | BuiltIn::NumSubgroups => true,
                BuiltIn::SubgroupSize => stage == ShaderStage::Compute,
                BuiltIn::SubgroupId => self.rule == Rule::Subgroup,
                _ => false,
            },
            (None, TypeInner::Struct { members, .. }) => members
                .iter()
                .all(|member| self.is_uniform_input(&member.binding, member.ty, stage)),
            _ => false,
        }
    }

    /// Notes that an operation under `rule` needs uniform control flow or, if one is given, a uniform argument.
    fn need(&mut self, rule: Rule, name: &'static str, span: Span, argument: Option<Node>) {
        if rule == self.rule && self.is_enforced {
            let operation = Operation {
                name,
                span,
                is_of_argument: argument.is_some(),
            };
            let node = argument.unwrap_or(self.flow);
            self.needs.push((node, operation, Span::UNDEFINED));
        }
    }
}
