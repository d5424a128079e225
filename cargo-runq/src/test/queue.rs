//! The turns that wait in one round, and how a budget is shared among them.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A search that goes on after a pause starts its binary again, so a shorter turn would be wasteful.
const SHORTEST_TURN: Duration = Duration::from_millis(80);

pub struct Queue<T> {
    /// By the time that each has been charged, and then by its job's place.
    turns: Mutex<BTreeMap<(Duration, usize), T>>,
    threads: usize,
}

impl<T> Queue<T> {
    pub fn new(turns: Vec<(usize, T)>, threads: usize) -> Self {
        let threads = threads.min(turns.len());
        let turns = turns
            .into_iter()
            .map(|(index, turn)| ((Duration::ZERO, index), turn));
        let turns = Mutex::new(turns.collect());
        Self { turns, threads }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Those that have not begun come first.
    pub fn pop(&self) -> Option<(usize, T)> {
        (self.turns().pop_first()).map(|((_, index), turn)| (index, turn))
    }

    pub fn push(&self, index: usize, turn: T, charged: Duration) {
        self.turns().insert((charged, index), turn);
    }

    /// When a turn that begins now is to end, if each that waits is to get as long before `deadline`.
    pub fn fair_end(&self, deadline: Instant) -> Instant {
        let (now, sharing) = (Instant::now(), self.turns().len() + self.threads);
        let share = deadline.saturating_duration_since(now) * self.threads as u32 / sharing as u32;
        deadline.min(now + share.max(SHORTEST_TURN))
    }

    /// The same for a search that may go on later. Its turns double in length, from a short one that
    /// shows how much it has to try.
    pub fn next_pause(&self, deadline: Instant, time_so_far: Duration) -> Instant {
        let is_contested = !self.turns().is_empty();
        let doubled = Instant::now() + time_so_far.max(SHORTEST_TURN);
        if is_contested {
            self.fair_end(deadline).min(doubled)
        } else {
            deadline
        }
    }

    fn turns(&self) -> MutexGuard<'_, BTreeMap<(Duration, usize), T>> {
        self.turns.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
