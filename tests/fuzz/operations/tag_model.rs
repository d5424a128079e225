//! A table of eight tags, beside the list of waits that it should hold. A set of tags is a bit mask.

use std::collections::VecDeque;

use runq_exec::tag::{Tags, Wait};

#[derive(Default)]
pub struct TagWaits {
    pub table: Tags<usize>,
    /// Oldest first.
    pub waiters: Vec<Waiter>,
    /// The waiters that the call under way must wake, in order.
    pub wakes_due: VecDeque<usize>,
}

pub struct Waiter {
    pub wait: Option<Wait<usize>>,
    pub wanted: usize,
    pub is_predicate: bool,
    pub has_waker: bool,
    /// The tags that it may give, and whether `signal_one` sent that.
    pub claim: Option<(usize, bool)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    All,
    One,
    Where,
}

impl TagWaits {
    /// Returns how many waiters the signal claims.
    pub fn expect(&mut self, signal: Signal, tags: usize) -> usize {
        let mut count = 0;
        for (index, waiter) in self.waiters.iter_mut().enumerate() {
            let is_open = waiter.wait.is_some() && waiter.claim.is_none();
            let is_passed = match signal {
                Signal::All => false,
                Signal::One => count == 1,
                Signal::Where => waiter.is_predicate,
            };
            if is_open && !is_passed && waiter.wanted & tags != 0 {
                waiter.claim = Some((waiter.wanted & tags, signal == Signal::One));
                self.wakes_due.extend(waiter.has_waker.then_some(index));
                count += 1;
            }
        }
        count
    }
}

impl Drop for TagWaits {
    /// Newest first, so that no wait has a waiter left to hand its signal to.
    fn drop(&mut self) {
        while self.waiters.pop().is_some() {}
    }
}
