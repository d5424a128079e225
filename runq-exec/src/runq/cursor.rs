//! Moving turns: from a queue down to the strip that runs next, and back up once it has.

use std::time::Duration;

use super::forest::{Forest, QueueId};
use super::node::{End, Place, Policy};
use super::slots::State;
use super::turn::{Charge, Turn};
use super::word::Key;

/// The queue whose front strip runs next. The turns that lead to it are `Place::Running`.
pub(super) struct Cursor {
    pub queue: QueueId,
    /// How many strips may run before one of those turns ends.
    pub allowance: u32,
    /// Whether one of them is measured in time.
    pub timed: bool,
}

impl Forest {
    /// Follows front turns from `top`, which is not empty, down to a strip.
    #[inline(always)]
    pub fn descend(&mut self, top: QueueId) -> Cursor {
        let mut cursor = self.start_at(top);
        loop {
            let node = &mut self.queues[cursor.queue];
            let (priority, lane) = node.first_lane();
            let (key, waiting) = (lane.head, lane.len() > 1);
            if self.slots[key].state != State::Turn {
                return self.arrive(top, cursor);
            }
            let inferior = self.slots[key].queue;
            node.unlink(&mut self.slots, priority, key);
            node.heeds_arrivals |= priority < 0;
            if !self.enter_turn(&mut cursor, inferior, waiting) {
                self.queue_turn(inferior, End::Back);
            }
        }
    }

    /// Goes from `top` to the ready strip `key`, out of turn. No queue on the way is paused.
    pub fn descend_to(&mut self, top: QueueId, key: Key) -> Cursor {
        let leaf = self.slots[key].queue;
        let ready = &mut self.queues[leaf].ready;
        ready.remove(&mut self.slots, key);
        ready.push_front(&mut self.slots, key);

        let mut cursor = self.start_at(top);
        let mut queue = leaf;
        while queue != top {
            self.enter_turn(&mut cursor, queue, false);
            queue = self.unlink_turn(queue);
        }
        Cursor {
            queue: leaf,
            allowance: 1,
            ..cursor
        }
    }

    #[inline(always)]
    fn start_at(&mut self, top: QueueId) -> Cursor {
        let node = &self.queues[top];
        // A subordinate that is stepped by hand is about to be emptied outside its turn.
        if node.place == Place::Queued && node.len() == 1 {
            self.withdraw(top);
        }
        Cursor {
            queue: top,
            allowance: u32::MAX,
            timed: false,
        }
    }

    #[inline(always)]
    fn enter_turn(&mut self, cursor: &mut Cursor, queue: QueueId, waiting: bool) -> bool {
        let node = &mut self.queues[queue];
        if !node.turn.has_begun() && !node.turn.begin(node.len(), waiting) {
            return false;
        }
        node.place = Place::Running;
        match node.turn.size() {
            Turn::Polls(_) => cursor.allowance = cursor.allowance.min(node.turn.left()),
            Turn::Time(_) => cursor.timed = true,
            Turn::Length => {}
        }
        cursor.queue = queue;
        true
    }

    #[inline(always)]
    fn arrive(&self, top: QueueId, mut cursor: Cursor) -> Cursor {
        // Only in the last queue is each poll a step of a `Turn::Length`.
        if cursor.queue != top {
            cursor.allowance = cursor.allowance.min(self.queues[cursor.queue].turn.left());
        }
        cursor
    }

    /// Charges the turns from `queue` up to `top`, and puts each where it belongs: one that goes
    /// on keeps its place at the front. True if the strip that was taken from `top` has ended.
    #[inline(always)]
    pub fn ascend(&mut self, top: QueueId, mut queue: QueueId, mut charge: Charge) -> bool {
        loop {
            let node = &mut self.queues[queue];
            node.polls += u64::from(charge.polls);
            if charge.nanos != 0 {
                node.busy += Duration::from_nanos(charge.nanos.unsigned_abs());
            }
            let Some(superior) = node.superior.filter(|_| queue != top) else {
                return charge.steps > 0;
            };
            let goes_on = node.turn.charge(charge);
            let stays = !node.is_empty() && !node.paused;
            if !stays {
                self.switch_off(queue);
                self.free_if_unused(queue);
            } else if goes_on {
                self.queue_turn(queue, End::Front);
            } else if node.is_group || charge.ends_turns {
                self.queue_turn(queue, End::Back);
            } else {
                self.queue_turn(queue, self.queues[superior.queue].put_back_end());
            }
            charge.steps = u32::from(!(stays && goes_on));
            queue = superior.queue;
        }
    }

    #[inline(always)]
    pub fn queue_turn(&mut self, queue: QueueId, end: End) {
        let superior = self.link_turn(queue, end);
        if self.queues[superior].heeds_arrivals {
            self.announce(superior);
        }
    }

    /// Acts on the arrival of a ready strip in `queue`, as far up as it matters.
    #[inline(never)]
    pub fn announce(&mut self, mut queue: QueueId) {
        self.interrupt = true;
        loop {
            let node = &mut self.queues[queue];
            node.heeds_arrivals = false;
            self.alerts.extend(node.watcher.take());
            let wants_turn = node.place == Place::Off && !node.paused;
            let Some(superior) = node.superior.filter(|_| wants_turn) else {
                return;
            };
            if self.queues[superior.queue].policy == Policy::Void {
                return;
            }
            queue = self.link_turn(queue, End::Back);
            if !self.queues[queue].heeds_arrivals {
                return;
            }
        }
    }

    pub fn withdraw_if_empty(&mut self, queue: QueueId) {
        if self.queues[queue].is_empty() {
            self.withdraw(queue);
        }
    }

    /// Takes the turn of `queue` off its superior, and so on up while that empties a queue.
    #[inline(never)]
    pub fn withdraw(&mut self, mut queue: QueueId) {
        while self.queues[queue].place == Place::Queued {
            let superior = self.unlink_turn(queue);
            self.switch_off(queue);
            if !self.queues[superior].is_empty() {
                return;
            }
            queue = superior;
        }
    }

    #[inline(always)]
    fn switch_off(&mut self, queue: QueueId) {
        let node = &mut self.queues[queue];
        node.place = Place::Off;
        node.heeds_arrivals = true;
        node.turn.end();
    }

    /// Returns the superior.
    #[inline(always)]
    fn link_turn(&mut self, queue: QueueId, end: End) -> QueueId {
        let node = &mut self.queues[queue];
        node.place = Place::Queued;
        let (priority, superior) = (node.priority, node.superior.expect(HAS_SUPERIOR));
        self.queues[superior.queue].link(&mut self.slots, priority, superior.turn, end);
        superior.queue
    }

    /// Returns the superior. The caller gives the turn its new place.
    pub fn unlink_turn(&mut self, queue: QueueId) -> QueueId {
        let node = &self.queues[queue];
        let (priority, superior) = (node.priority, node.superior.expect(HAS_SUPERIOR));
        self.queues[superior.queue].unlink(&mut self.slots, priority, superior.turn);
        superior.queue
    }
}

const HAS_SUPERIOR: &str = "only a subordinate has a turn";
