//! The table of one thread's queues.

use std::mem;
use std::ops::{Index, IndexMut};

use super::node::{Node, Policy};
use crate::runq::ids::QueueId;

/// A slab without the test for a vacant entry, which each poll and each wake would pay.
pub(in crate::runq) struct Queues {
    nodes: Vec<Node>,
    vacant: Vec<QueueId>,
    /// Since the last trim.
    removals: usize,
}

impl Queues {
    pub const fn new() -> Self {
        Self {
            nodes: Vec::new(),
            vacant: Vec::new(),
            removals: 0,
        }
    }

    pub fn insert(&mut self, node: Node) -> QueueId {
        if let Some(queue) = self.vacant.pop() {
            self[queue] = node;
            return queue;
        }
        let index = u32::try_from(self.nodes.len()).expect("a thread has fewer than 2^32 queues");
        self.nodes.push(node);
        QueueId(index)
    }

    pub fn remove(&mut self, queue: QueueId) -> Node {
        self.vacant.push(queue);
        let node = mem::replace(&mut self[queue], Node::new(Policy::Void));
        self.removals += 1;
        let (len, live) = (self.nodes.len(), self.nodes.len() - self.vacant.len());
        // A trim looks at every entry, so the removals since the last one must pay for it.
        let is_paid_for = self.removals > live.max(len / 1024);
        let frees_the_end = live < 64 && queue.0 as usize == len - 1;
        if len > 256 && live < len / 4 && (is_paid_for || frees_the_end) {
            self.trim();
        }
        node
    }

    /// Gives back the vacant entries at the end, and has the lowest of the others reused first.
    #[cold]
    fn trim(&mut self) {
        self.removals = 0;
        self.vacant.sort_unstable_by(|a, b| b.cmp(a));
        let last_first = self.vacant.iter().zip((0..self.nodes.len()).rev());
        let tail = last_first
            .take_while(|(queue, index)| queue.0 as usize == *index)
            .count();
        self.vacant.drain(..tail);
        self.nodes.truncate(self.nodes.len() - tail);
        self.nodes.shrink_to(2 * self.nodes.len());
        self.vacant.shrink_to(self.nodes.len());
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.len() == self.vacant.len()
    }
}

impl Index<QueueId> for Queues {
    type Output = Node;

    #[inline(always)]
    fn index(&self, queue: QueueId) -> &Node {
        &self.nodes[queue.0 as usize]
    }
}

impl IndexMut<QueueId> for Queues {
    #[inline(always)]
    fn index_mut(&mut self, queue: QueueId) -> &mut Node {
        &mut self.nodes[queue.0 as usize]
    }
}
