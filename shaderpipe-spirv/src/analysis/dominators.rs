//! Dominator trees by the Semi-NCA method, without recursion.

use super::{Graph, NONE};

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

/// The dominator tree of the nodes that a root reaches.
#[derive(Clone, Debug, Default)]
pub struct Dominators {
    /// Each node's place in `visits`, or `NONE`.
    place: Vec<u32>,
    visits: Vec<Visit>,
    postorder: Vec<u32>,
    stack: Vec<(u32, u32)>,
}

impl Dominators {
    /// Computes the tree. Swap the two graphs for post-dominators.
    pub fn compute(&mut self, successors: &Graph, predecessors: &Graph, root: u32) {
        self.search(successors, root);
        let (place, visits): (&[u32], &mut [Visit]) = (&self.place, &mut self.visits);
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
        for at in (1..visits.len()).rev() {
            visits[visits[at].idom as usize].size += visits[at].size;
        }
        // `ancestor` is free now, and holds the next unused preorder number below each node.
        visits[0].ancestor = 1;
        for at in 1..visits.len() {
            let parent = visits[at].idom as usize;
            visits[at].enter = visits[parent].ancestor;
            visits[parent].ancestor += visits[at].size;
            visits[at].ancestor = visits[at].enter + 1;
        }
    }

    fn search(&mut self, successors: &Graph, root: u32) {
        self.place.clear();
        self.place.resize(successors.node_count(), NONE);
        self.visits.clear();
        self.postorder.clear();
        let visit = |node: u32, parent: u32| Visit {
            node,
            idom: parent,
            ancestor: parent,
            semi: 0,
            best_semi: 0,
            size: 1,
            enter: 0,
        };
        let place: &mut [u32] = &mut self.place;
        place[root as usize] = 0;
        self.visits.push(visit(root, 0));
        self.stack.push((root, 0));
        while let Some((node, next)) = self.stack.last_mut() {
            let (node, edges) = (*node, successors.edges(*node));
            if *next as usize == edges.len() {
                self.postorder.push(node);
                self.stack.pop();
                continue;
            }
            let target = edges[*next as usize];
            *next += 1;
            if place[target as usize] == NONE {
                place[target as usize] = self.visits.len() as u32;
                self.visits.push(visit(target, place[node as usize]));
                self.stack.push((target, 0));
            }
        }
    }

    /// The immediate dominator, or `NONE` for the root and for unreachable nodes.
    #[inline]
    pub fn idom(&self, node: u32) -> u32 {
        match self.place[node as usize] {
            0 | NONE => NONE,
            place => self.visits[self.visits[place as usize].idom as usize].node,
        }
    }

    /// Whether every path from the root to `b` passes `a`. False if either is unreachable.
    #[inline]
    pub fn dominates(&self, a: u32, b: u32) -> bool {
        let (place, visits): (&[u32], &[Visit]) = (&self.place, &self.visits);
        let (a, b) = (place[a as usize], place[b as usize]);
        a != NONE && b != NONE && {
            let (a, b) = (&visits[a as usize], &visits[b as usize]);
            a.enter <= b.enter && b.enter < a.enter + a.size
        }
    }

    /// The reachable nodes in the postorder of a search that takes edges in the graph's order.
    pub fn postorder(&self) -> &[u32] {
        &self.postorder
    }
}

/// The least semidominator on the path up from `from` through the nodes after `linked`, compressing that path.
fn evaluate(visits: &mut [Visit], path: &mut Vec<(u32, u32)>, from: u32, linked: usize) -> u32 {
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
        for _ in 0..500 {
            let count = 1 + below(14);
            graph.clear();
            for _ in 0..count {
                (0..below(4)).for_each(|_| graph.push_edge(below(count)));
                graph.close_node();
            }
            reverse.reverse_of(&graph);
            tree.compute(&graph, &reverse, 0);
            for (a, b) in (0..count).flat_map(|a| (0..count).map(move |b| (a, b))) {
                assert_eq!(
                    tree.dominates(a, b),
                    reaches(&graph, NONE, b) && !reaches(&graph, a, b),
                    "{graph:?}"
                );
            }
        }
    }
}
