//! Dominator trees, without recursion: in one pass where that is enough, and by the Semi-NCA method for any graph.

use super::{Graph, NONE};
use crate::table::{List, Span};

/// A node in the order of the depth-first search. Its fields are places in that order.
#[derive(Clone, Copy, Debug)]
struct Visit {
    node: u32,
    /// The search's parent at first, the immediate dominator at last.
    idom: u32,
    ancestor: u32,
    semi: u32,
    best_semi: u32,
    /// The size of the dominator subtree.
    size: u32,
    /// The place in a preorder of the dominator tree.
    enter: u32,
}

impl Visit {
    #[inline(always)]
    fn of(node: u32, parent: u32) -> Self {
        Self {
            node,
            idom: parent,
            ancestor: parent,
            semi: NONE,
            best_semi: NONE,
            size: 1,
            enter: 0,
        }
    }

    #[inline(always)]
    fn dominates(&self, other: &Self) -> bool {
        self.enter <= other.enter && other.enter < self.enter + self.size
    }
}

/// The dominator tree of the nodes that a root reaches.
#[derive(Clone, Debug, Default)]
pub struct Dominators {
    /// Each node's place in `visits`, or `NONE`.
    place: List<u32>,
    visits: List<Visit>,
    postorder: List<u32>,
    stack: List<(u32, u32)>,
}

impl Dominators {
    /// Computes the tree. Swap the two graphs for post-dominators.
    pub fn compute(&mut self, successors: &Graph, predecessors: &Graph, root: u32) {
        self.search(successors, root);
        let (place, visits) = (self.place.as_slice(), self.visits.as_mut_slice());
        for at in (1..visits.len()).rev() {
            let mut semi = visits[at].idom;
            for &predecessor in predecessors.edges(visits[at].node) {
                let from = place[predecessor as usize];
                if from != NONE {
                    let best = if from as usize <= at {
                        from
                    } else {
                        evaluate(visits, &mut self.stack, from, at)
                    };
                    semi = if best < semi { best } else { semi };
                }
            }
            (visits[at].semi, visits[at].best_semi) = (semi, semi);
        }
        for at in 1..visits.len() {
            while visits[at].idom > visits[at].semi {
                visits[at].idom = visits[visits[at].idom as usize].idom;
            }
        }
        self.number_tree();
    }

    /// Like `compute`, but in one pass and with no predecessors. Gives up, and says `false`, if a cycle is entered at
    /// two nodes, or if it would take more than linear time.
    pub fn try_compute(&mut self, successors: &Graph, root: u32) -> bool {
        const STEPS_FOR_EACH_NODE: usize = 16;
        self.search(successors, root);
        let (place, visits) = (self.place.as_slice(), self.visits.as_mut_slice());
        let (mut steps, mut nodes) = (STEPS_FOR_EACH_NODE * visits.len(), self.postorder.iter());
        // Here `semi` is what dominates each predecessor so far, and `best_semi` is set once a node has been passed.
        visits[0].semi = 0;
        while let Some(node) = nodes.next_back() {
            let (at, mut targets) = (place[node as usize], successors.edges(node));
            let visit = &mut visits[at as usize];
            (visit.idom, visit.best_semi) = (visit.semi, at);
            while let [target, rest @ ..] = targets {
                let to = place[*target as usize];
                targets = rest;
                if visits[to as usize].best_semi != NONE {
                    self.stack.push((at, to));
                    continue;
                }
                let (mut from, mut idom) = (at, visits[to as usize].semi);
                while idom != NONE && from != idom {
                    if steps == 0 {
                        return false;
                    } else if from > idom {
                        from = visits[from as usize].idom;
                    } else {
                        idom = visits[idom as usize].idom;
                    }
                    steps -= 1;
                }
                visits[to as usize].semi = from;
            }
        }
        self.number_tree();
        let visits = &self.visits;
        self.stack
            .iter()
            .all(|(from, to)| visits[to].dominates(&visits[from]))
    }

    fn number_tree(&mut self) {
        let (visits, mut upwards) = (&mut self.visits, Span::new(1, self.postorder.len()));
        while let Some(at) = upwards.next_back() {
            let Visit { idom, size, .. } = visits[at];
            visits[idom].size += size;
        }
        // `ancestor` is free now, and holds the next unused preorder number below each node.
        visits[0].ancestor = 1;
        for at in Span::new(1, visits.len()) {
            let Visit { idom, size, .. } = visits[at];
            let enter = visits[idom].ancestor;
            visits[idom].ancestor += size;
            (visits[at].enter, visits[at].ancestor) = (enter, enter + 1);
        }
    }

    fn search(&mut self, successors: &Graph, root: u32) {
        self.place.reset(successors.node_count() as u32, NONE);
        self.visits.clear();
        self.postorder.clear();
        self.stack.clear();
        self.place[root] = self.visits.push(Visit::of(root, 0));
        let (mut node, mut next, mut edges) = (root, 0, successors.edges(root));
        loop {
            if (next as usize) < edges.len() {
                let target = edges[next as usize];
                next += 1;
                if self.place[target] == NONE {
                    self.place[target] = self.visits.push(Visit::of(target, self.place[node]));
                    self.stack.push((node, next));
                    (node, next, edges) = (target, 0, successors.edges(target));
                }
            } else {
                self.postorder.push(node);
                let Some(parent) = self.stack.pop() else {
                    return;
                };
                (node, next, edges) = (parent.0, parent.1, successors.edges(parent.0));
            }
        }
    }

    /// The immediate dominator, or `NONE` for the root and for unreachable nodes.
    #[inline]
    pub fn idom(&self, node: u32) -> u32 {
        match self.place[node] {
            0 | NONE => NONE,
            place => self.visits[self.visits[place].idom].node,
        }
    }

    /// Whether every path from the root to `b` passes `a`. False if either is unreachable.
    #[inline]
    pub fn dominates(&self, a: u32, b: u32) -> bool {
        let (a, b) = (self.place[a], self.place[b]);
        a != NONE && b != NONE && self.visits[a].dominates(&self.visits[b])
    }

    /// The reachable nodes in the postorder of a search that takes edges in the graph's order.
    pub fn postorder(&self) -> &[u32] {
        self.postorder.as_slice()
    }
}

/// The least semidominator on the path up from `from` through the nodes after `linked`, compressing that path.
fn evaluate(visits: &mut [Visit], path: &mut List<(u32, u32)>, from: u32, linked: usize) -> u32 {
    let mut at = from;
    while visits[at as usize].ancestor as usize > linked {
        path.push((at, visits[at as usize].ancestor));
        at = visits[at as usize].ancestor;
    }
    while let Some((at, ancestor)) = path.pop() {
        let above = visits[ancestor as usize];
        let visit = &mut visits[at as usize];
        visit.best_semi = visit.best_semi.min(above.best_semi);
        visit.ancestor = above.ancestor;
    }
    visits[from as usize].best_semi
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reaches(graph: &Graph, without: u32, goal: u32) -> bool {
        let (mut seen, mut stack) = (vec![false; graph.node_count()], vec![0]);
        while let Some(node) = stack.pop() {
            if node != without && !std::mem::replace(&mut seen[node as usize], true) {
                stack.extend(graph.edges(node));
            }
        }
        seen[goal as usize]
    }

    #[test]
    fn agrees_with_the_definition_on_random_graphs() {
        let mut state = 1u64;
        let mut below = |limit: u32| {
            state = state
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407);
            (state >> 33) as u32 % limit
        };
        let (mut graph, mut reverse, mut tree) =
            (Graph::default(), Graph::default(), Dominators::default());
        let mut quick = 0;
        for _ in 0..2000 {
            let count = 1 + below(14);
            graph.clear();
            for _ in 0..count {
                (0..below(4)).for_each(|_| graph.push_edge(below(count)));
                graph.close_node();
            }
            reverse.reverse_of(&graph);
            if below(2) == 0 && tree.try_compute(&graph, 0) {
                quick += 1;
            } else {
                tree.compute(&graph, &reverse, 0);
            }
            for (a, b) in (0..count).flat_map(|a| (0..count).map(move |b| (a, b))) {
                assert_eq!(
                    tree.dominates(a, b),
                    reaches(&graph, NONE, b) && !reaches(&graph, a, b),
                    "{graph:?}"
                );
            }
        }
        assert!((500..950).contains(&quick), "{quick}");
    }
}
