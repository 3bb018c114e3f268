//! A directed graph in two flat arrays.

/// Nodes are numbered in the order that they are closed: push a node's edges, then call `close_node`.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// Where each node's edges end.
    ends: Vec<u32>,
    targets: Vec<u32>,
}

impl Graph {
    /// An empty graph with room for this many nodes, and for the edges that as many blocks usually have.
    pub fn with_capacity(nodes: usize) -> Self {
        Self {
            ends: Vec::with_capacity(nodes),
            targets: Vec::with_capacity(nodes * 2),
        }
    }

    pub fn clear(&mut self) {
        self.ends.clear();
        self.targets.clear();
    }

    #[inline(always)]
    pub fn push_edge(&mut self, target: u32) {
        self.targets.push(target);
    }

    #[inline(always)]
    pub fn close_node(&mut self) {
        self.ends.push(self.targets.len() as u32);
    }

    #[inline(always)]
    pub fn node_count(&self) -> usize {
        self.ends.len()
    }

    #[inline(always)]
    pub fn edges(&self, node: u32) -> &[u32] {
        let (ends, targets): (&[u32], &[u32]) = (&self.ends, &self.targets);
        let start = if node == 0 {
            0
        } else {
            ends[node as usize - 1]
        };
        &targets[start as usize..ends[node as usize] as usize]
    }

    /// Becomes `other` with every edge turned around. Each node's edges come out in ascending order.
    pub fn reverse_of(&mut self, other: &Graph) {
        self.clear();
        self.ends.resize(other.ends.len(), 0);
        self.targets.resize(other.targets.len(), 0);
        let (cursors, targets): (&mut [u32], &mut [u32]) = (&mut self.ends, &mut self.targets);
        for &target in &other.targets {
            cursors[target as usize] += 1;
        }
        let mut start = 0;
        for cursor in cursors.iter_mut() {
            (*cursor, start) = (start, start + *cursor);
        }
        for node in 0..cursors.len() as u32 {
            for &target in other.edges(node) {
                targets[cursors[target as usize] as usize] = node;
                cursors[target as usize] += 1;
            }
        }
    }
}
