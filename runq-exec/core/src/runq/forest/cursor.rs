//! Moving turns: from a queue down to the strip that runs next, and back up once it has.

use super::data::Forest;
use super::node::{End, Node, Place, Policy};
use super::slots::State;
use super::turn::{Charge, Unit};
use crate::runq::ids::{Key, QueueId};

/// The queue whose front strip runs next. The turns that lead to it are `Place::Running`.
pub(in crate::runq) struct Cursor {
    pub queue: QueueId,
    /// How many strips may run before one of those turns ends.
    pub allowance: i64,
    /// Whether one of them is measured in time.
    pub timed: bool,
    /// Whether each of them is counted in polls and has no sibling waiting, so that it would be
    /// granted again as soon as it ended.
    pub uncontested: bool,
}

impl Cursor {
    /// Begins or resumes the turn of `queue`. False if all of it goes to pay a debt.
    #[inline(always)]
    fn enter(&mut self, queue: QueueId, node: &mut Node, waiting: bool) -> bool {
        if !node.turn.has_begun() {
            let len = if node.turn.unit() == Unit::Steps {
                node.len()
            } else {
                0
            };
            if !node.turn.begin(len, waiting) {
                return false;
            }
        }
        node.place = Place::Running;
        match node.turn.unit() {
            Unit::Polls => self.allowance = self.allowance.min(node.turn.left()),
            Unit::Nanos => (self.timed, self.uncontested) = (true, false),
            Unit::Steps => self.uncontested = false,
        }
        self.uncontested &= !waiting;
        self.queue = queue;
        true
    }
}

impl Forest {
    /// Follows front turns from `top`, which is not empty, down to a strip.
    #[inline(always)]
    pub fn descend(&mut self, top: QueueId) -> Cursor {
        let mut cursor = self.start_at(top);
        let mut node = &mut self.queues[top];
        loop {
            let slots = &mut *self.slots;
            let (priority, lane) = node.first_lane();
            let (key, waiting) = (lane.head, lane.len() > 1);
            let slot = &slots[key as usize];
            if slot.state != State::Turn {
                // Only in the last queue is each poll a step of a `Turn::Length`.
                if cursor.queue != top {
                    cursor.allowance = cursor.allowance.min(node.turn.left());
                }
                return cursor;
            }
            let inferior = slot.queue;
            if priority == 0 {
                node.ready.pop_front(slot);
            } else {
                node.unlink(slots, priority, key);
                node.must_announce |= priority < 0;
            }
            node = &mut self.queues[inferior];
            if !cursor.enter(inferior, node, waiting) {
                self.queue_turn(inferior, End::Back);
                node = &mut self.queues[cursor.queue];
            }
        }
    }

    /// Goes from `top` to the ready strip `key`, out of turn. No queue on the way is paused.
    #[inline]
    pub fn descend_to(&mut self, top: QueueId, key: Key) -> Cursor {
        let leaf = self.slots[key].queue;
        let ready = &mut self.queues[leaf].ready;
        if ready.head != key {
            ready.remove(&mut self.slots, key);
            ready.push_front(&mut self.slots, key);
        }
        let mut cursor = self.start_at(top);
        if leaf != top {
            self.enter_turns_above(leaf, top, &mut cursor);
        }
        Cursor {
            queue: leaf,
            allowance: 1,
            uncontested: false,
            ..cursor
        }
    }

    #[inline(never)]
    fn enter_turns_above(&mut self, leaf: QueueId, top: QueueId, cursor: &mut Cursor) {
        let (mut queue, mut inferior) = (leaf, None);
        loop {
            let superior = self.queues[queue].superior.filter(|_| queue != top);
            // Entered first, so that a `Turn::Length` counts the turn below it.
            if superior.is_some() {
                let entered = cursor.enter(queue, &mut self.queues[queue], false);
                debug_assert!(entered, "a ready queue that owes nothing has a turn");
            }
            if let Some(inferior) = inferior {
                self.unlink_turn(inferior);
            }
            let Some(superior) = superior else { break };
            (queue, inferior) = (superior.queue, Some(queue));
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
            allowance: i64::MAX,
            timed: false,
            uncontested: true,
        }
    }

    /// How many of `wanted` strips may run from `cursor`. Uncontested turns follow one another in
    /// one burst, which an arrival in any queue above them ends after the poll that caused it.
    #[inline(always)]
    pub fn grant(&mut self, cursor: &Cursor, wanted: u32) -> u32 {
        if i64::from(wanted) <= cursor.allowance {
            return wanted;
        } else if !cursor.uncontested {
            return cursor.allowance as u32;
        }
        let mut node = &mut self.queues[cursor.queue];
        while let Some(superior) = node.superior {
            node = &mut self.queues[superior.queue];
            node.must_announce = true;
        }
        wanted
    }

    /// Charges the turns from `queue` up to `top`, and puts each where it belongs: one that goes
    /// on keeps its place at the front. True if the strip that was taken from `top` has ended.
    #[inline(always)]
    pub fn ascend(&mut self, top: QueueId, mut queue: QueueId, mut charge: Charge) -> bool {
        let mut node = &mut self.queues[queue];
        loop {
            node.polls += u64::from(charge.polls);
            node.busy_nanos += charge.nanos.unsigned_abs();
            let Some(superior) = node.superior.filter(|_| queue != top) else {
                return charge.steps > 0;
            };
            let goes_on = node.turn.charge(charge);
            if node.is_empty() || node.paused {
                self.switch_off(queue);
                self.free_if_unused(queue);
                (queue, node, charge.steps) = (superior.queue, &mut self.queues[superior.queue], 1);
                continue;
            }
            node.place = Place::Queued;
            let (priority, follows_policy) = (node.priority, !node.is_group && !charge.ends_turns);
            (queue, node) = (superior.queue, &mut self.queues[superior.queue]);
            let end = match (goes_on, follows_policy) {
                (true, _) => End::Front,
                (false, true) => node.put_back_end(),
                (false, false) => End::Back,
            };
            node.link(&mut self.slots, priority, superior.turn, end);
            charge.steps = u32::from(!goes_on);
            if node.must_announce {
                self.announce(queue);
                node = &mut self.queues[queue];
            }
        }
    }

    #[inline(always)]
    pub fn queue_turn(&mut self, queue: QueueId, end: End) {
        let superior = self.link_turn(queue, end);
        if self.queues[superior].must_announce {
            self.announce(superior);
        }
    }

    /// Acts on the arrival of a ready strip in `queue`, as far up as it matters.
    #[inline(never)]
    pub fn announce(&mut self, mut queue: QueueId) {
        self.interrupt = true;
        loop {
            let node = &mut self.queues[queue];
            node.must_announce = false;
            self.deferred_wakers.extend(node.watcher.take());
            let wants_turn = node.place == Place::Off && !node.paused;
            let Some(superior) = node.superior.filter(|_| wants_turn) else {
                return;
            };
            if self.queues[superior.queue].policy == Policy::Void {
                return;
            }
            queue = self.link_turn(queue, End::Back);
            if !self.queues[queue].must_announce {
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
        node.must_announce = true;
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
