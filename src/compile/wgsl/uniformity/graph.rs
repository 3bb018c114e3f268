//! Values and points of control flow. Each is uniform if all that it depends on is.

use naga::Span;

pub(super) type Node = usize;

/// Why a node may differ between invocations.
#[derive(Clone, Copy)]
pub(in crate::compile::wgsl) struct Cause {
    /// As in "an input".
    pub source: &'static str,
    pub span: Span,
    /// The last branch on the way from there, if any.
    pub branch: Span,
}

impl Cause {
    pub(super) fn new(source: &'static str, span: Span) -> Self {
        Self {
            source,
            span,
            branch: Span::UNDEFINED,
        }
    }
}

#[derive(Clone, Default)]
struct Entry {
    dependencies: Vec<Node>,
    cause: Option<Cause>,
    branch: Span,
}

pub(super) struct Graph(Vec<Entry>);

impl Graph {
    pub fn with_nodes(count: usize) -> Self {
        Self(vec![Entry::default(); count])
    }

    pub fn add(&mut self, dependencies: &[Node]) -> Node {
        self.0.push(Entry {
            dependencies: dependencies.to_vec(),
            ..Entry::default()
        });
        self.0.len() - 1
    }

    /// The control flow behind a branch on `condition`.
    pub fn add_branch(&mut self, flow: Node, condition: Node, span: Span) -> Node {
        let taken = self.add(&[condition]);
        self.0[taken].branch = span;
        self.add(&[flow, taken])
    }

    pub fn depend(&mut self, node: Node, dependency: Node) {
        self.0[node].dependencies.push(dependency);
    }

    /// Makes a node non-uniform in itself.
    pub fn mark(&mut self, node: Node, cause: Cause) {
        self.0[node].cause = Some(cause);
    }

    /// For each node that may be non-uniform, the nearest cause.
    pub fn causes(&self) -> Vec<Option<Cause>> {
        let (mut dependents, mut causes) = (vec![Vec::new(); self.0.len()], Vec::new());
        let (mut queue, mut next) = (Vec::new(), 0);
        for (node, entry) in self.0.iter().enumerate() {
            for &dependency in &entry.dependencies {
                dependents[dependency].push(node);
            }
            causes.push(entry.cause);
            queue.extend(entry.cause.map(|cause| (node, cause)));
        }
        while let Some(&(node, cause)) = queue.get(next) {
            next += 1;
            for &dependent in &dependents[node] {
                if causes[dependent].is_none() {
                    let own = self.0[dependent].branch;
                    let branch = if own.is_defined() { own } else { cause.branch };
                    causes[dependent] = Some(Cause { branch, ..cause });
                    queue.push((dependent, Cause { branch, ..cause }));
                }
            }
        }
        causes
    }

    /// The nodes below `limit` that `start` depends on, by paths not yet seen.
    pub fn reached(&self, start: Node, limit: Node, is_seen: &mut [bool]) -> Vec<Node> {
        let (mut waiting, mut found) = (vec![start], Vec::new());
        while let Some(node) = waiting.pop() {
            if !std::mem::replace(&mut is_seen[node], true) {
                waiting.extend_from_slice(&self.0[node].dependencies);
                found.extend((node < limit).then_some(node));
            }
        }
        found
    }
}
