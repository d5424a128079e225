//! A queue's ready lists for priorities other than 0.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use super::slots::{List, ReadyList, Slot};
use crate::runq::ids::Key;

/// The most lanes that an insertion may have to move.
const MAX_HIGHEST: usize = 32;

/// One lane for each priority that has a turn waiting.
#[derive(Default)]
pub(in crate::runq) struct Ranked {
    /// Highest first. The first comes and goes with each burst, which is cheaper here than in a
    /// tree. It is empty only if `lower` is too.
    highest: VecDeque<(i32, ReadyList)>,
    lower: BTreeMap<Reverse<i32>, ReadyList>,
    turns: usize,
}

impl Ranked {
    /// The number of turns in all lanes.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.turns
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.highest.is_empty()
    }

    #[inline(always)]
    pub fn first(&self) -> Option<&(i32, ReadyList)> {
        self.highest.front()
    }

    /// Highest priority first.
    pub fn iter(&self) -> impl Iterator<Item = (i32, ReadyList)> {
        let lower = self.lower.iter().map(|(rank, lane)| (rank.0, *lane));
        self.highest.iter().copied().chain(lower)
    }

    /// The lane of `priority`, to which the caller must add one turn.
    pub fn lane_to_join(&mut self, priority: i32) -> &mut ReadyList {
        self.turns += 1;
        let rank = match self.rank_of(priority) {
            Ok(rank) => rank,
            Err(rank) => {
                let is_full = self.highest.len() == MAX_HIGHEST;
                if rank == self.highest.len() && (is_full || !self.lower.is_empty()) {
                    return self.lower_lane(priority);
                }
                if is_full && let Some((last, lane)) = self.highest.pop_back() {
                    *self.lower_lane(last) = lane;
                }
                self.highest.insert(rank, (priority, List::new()));
                rank
            }
        };
        &mut self.highest[rank].1
    }

    pub fn unlink(&mut self, slots: &mut [Slot], priority: i32, key: Key) {
        self.turns -= 1;
        let Ok(rank) = self.rank_of(priority) else {
            return self.unlink_lower(slots, priority, key);
        };
        let (_, lane) = &mut self.highest[rank];
        lane.remove(slots, key);
        if lane.is_empty() {
            self.highest.remove(rank);
            if self.highest.is_empty() && !self.lower.is_empty() {
                self.promote();
            }
        }
    }

    fn rank_of(&self, priority: i32) -> Result<usize, usize> {
        self.highest
            .binary_search_by(|(other, _)| priority.cmp(other))
    }

    #[cold]
    fn lower_lane(&mut self, priority: i32) -> &mut ReadyList {
        self.lower.entry(Reverse(priority)).or_insert(List::new())
    }

    #[cold]
    fn unlink_lower(&mut self, slots: &mut [Slot], priority: i32, key: Key) {
        let lane = self.lower_lane(priority);
        lane.remove(slots, key);
        if lane.is_empty() {
            self.lower.remove(&Reverse(priority));
        }
    }

    #[cold]
    fn promote(&mut self) {
        let next = self.lower.pop_first();
        self.highest.extend(next.map(|(rank, lane)| (rank.0, lane)));
    }
}
