//! A short spin before a sleep, for an executor that is in conversation with another thread.
//!
//! Waking a sleeping thread takes a system call on each side, and tens of microseconds. A post to
//! one that is still awake takes neither.

use std::cell::Cell;
use std::hint::spin_loop;
use std::time::{Duration, Instant};

/// Long enough for a sleeping thread to wake and answer. With less, two that have both fallen
/// asleep would never find each other awake again.
const LONGEST_SPIN: Duration = Duration::from_micros(50);
/// Bounds the waste where spinning cannot help, as when both threads share a core.
const MOST_SKIPS: u16 = 1023;
/// A model would have to explore every turn of the loop, and some WebAssembly targets have no clock.
const CAN_SPIN: bool = !cfg!(any(runq_loom, miri, target_family = "wasm"));

/// Learns whether spinning pays.
#[derive(Debug, Default)]
pub struct Spinner {
    expects_post: Cell<bool>,
    /// The chances to pass up after a spin in vain. It doubles with each one in a row.
    penalty: Cell<u16>,
    skips_left: Cell<u16>,
}

impl Spinner {
    /// Says whether a post ended the last wait. Only then does the next one spin.
    pub fn expect_post(&self, expects: bool) {
        self.expects_post.set(CAN_SPIN && expects);
    }

    /// False if the caller must sleep after all. A spin does not outlast `limit`.
    pub fn spin_until(
        &self,
        limit: impl FnOnce() -> Option<Duration>,
        has_news: impl Fn() -> bool,
    ) -> bool {
        if !self.expects_post.get() {
            return false;
        } else if let Some(left) = self.skips_left.get().checked_sub(1) {
            self.skips_left.set(left);
            return false;
        } else if has_news() {
            // That says nothing of whether waiting pays.
            return true;
        }
        let limit = limit().map_or(LONGEST_SPIN, |limit| limit.min(LONGEST_SPIN));
        let began = Instant::now();
        while !has_news() {
            if began.elapsed() >= limit {
                self.penalty.set(MOST_SKIPS.min(2 * self.penalty.get() + 1));
                self.skips_left.set(self.penalty.get());
                return false;
            }
            spin_loop();
        }
        self.penalty.set(0);
        true
    }
}
