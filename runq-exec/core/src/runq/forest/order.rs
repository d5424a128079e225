//! The order in which ready strips would run. Whatever lists them uses this one walk.

use super::data::Forest;
use super::node::Policy;
use super::slots::{Marks, ReadyList, Slot, State};
use crate::runq::ids::{Key, QueueId};

/// Which ready strips a walk visits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::runq) enum Reach {
    /// All that no paused queue hides.
    All,
    /// Not those behind a higher priority, or behind a strip that a rule keeps at the front.
    Next,
}

impl Forest {
    /// Shows `visit` the ready strips at and below `queue`, in order, while it returns true.
    ///
    /// Its last argument is whether the strip may run out of turn. An exclusive queue starts its
    /// strips in order, so there only the first of those that have never run may.
    #[inline(always)]
    pub fn walk_ready(
        &self,
        queue: QueueId,
        reach: Reach,
        mut visit: impl FnMut(Key, &Slot, bool) -> bool,
    ) -> bool {
        let visit = &mut visit;
        let node = &self.queues[queue];
        let is_exclusive = node.policy == Policy::Exclusive;
        match reach {
            Reach::All => node
                .lanes()
                .all(|lane| self.walk_lane(lane, is_exclusive, reach, visit)),
            Reach::Next => self.walk_lane(*node.first_lane().1, is_exclusive, reach, visit),
        }
    }

    #[inline(always)]
    fn walk_lane(
        &self,
        lane: ReadyList,
        is_exclusive: bool,
        reach: Reach,
        visit: &mut impl FnMut(Key, &Slot, bool) -> bool,
    ) -> bool {
        let mut passed_unstarted = false;
        for key in lane.iter(&self.slots) {
            let slot = &self.slots[key];
            let (goes_on, is_kept_in_front) = if slot.state == State::Turn {
                (self.walk_turn(slot.queue, reach, visit), is_exclusive)
            } else {
                let starts_in_order = is_exclusive && slot.marks.any_of(Marks::UNSTARTED);
                let may_run = !(starts_in_order && passed_unstarted);
                passed_unstarted |= starts_in_order;
                (
                    visit(key, slot, may_run),
                    slot.marks.any_of(Marks::KEPT_IN_FRONT),
                )
            };
            if !goes_on || (reach == Reach::Next && is_kept_in_front && key == lane.head) {
                return goes_on;
            }
        }
        true
    }

    /// Keeps the recursion out of the usual case, in which there are no groups.
    #[inline(never)]
    fn walk_turn(
        &self,
        queue: QueueId,
        reach: Reach,
        visit: &mut dyn FnMut(Key, &Slot, bool) -> bool,
    ) -> bool {
        self.walk_ready(queue, reach, visit)
    }
}
