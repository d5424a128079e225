//! The ways in which a thread blocks or gives way.

use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::Duration;

use runq_exec_core::seam::runtime::{between_steps, is_forest_in_use};
use runq_exec_search::model::{Ending, Wait};

use super::Process;
use super::thread::Activity;

impl Process {
    /// Blocks until [`wake_futex`](Self::wake_futex) reaches this thread. False if the monotonic
    /// clock got to `deadline` first.
    pub fn wait_futex(&self, address: usize, deadline: Option<Duration>) -> bool {
        let _inside = self.mark_inside(true);
        self.log_futex_wait(address);
        let mut wait = self.futexes.wait(address);
        // The wait is the thread's, and not that of the task which it is polling.
        let mut poll = |waker: &Waker| Pin::new(&mut wait).poll(&mut Context::from_waker(waker));
        self.wait(Wait::Futex, deadline, |waker| {
            between_steps(|| poll(waker).is_ready())
        })
    }

    /// Wakes up to `most` threads, and says how many it woke.
    pub fn wake_futex(&self, address: usize, most: usize) -> usize {
        let _inside = self.mark_inside(true);
        let woken = (0..most).take_while(|_| self.futexes.signal_one(&address));
        woken.count()
    }

    /// Blocks until the monotonic clock shows `deadline`.
    pub fn sleep_until(&self, deadline: Duration) {
        self.wait(Wait::Timer, Some(deadline), |_| false);
    }

    /// Lets the other threads run.
    pub fn yield_thread(&self) {
        if self.may_switch() {
            self.give_way(1);
        }
    }

    /// Blocks until `is_done`, which has the waker woken when it may be. False at the deadline.
    pub(super) fn wait(
        &self,
        wait: Wait,
        deadline: Option<Duration>,
        mut is_done: impl FnMut(&Waker) -> bool,
    ) -> bool {
        let _inside = self.mark_inside(true);
        let is_late = || deadline.is_some_and(|deadline| deadline <= self.now());
        let me = self.me();
        // A user's waker may block as the thread is picking another, in the middle of a wait.
        let outer = me.activity.borrow().clone();
        let is_nested = !matches!(outer, Activity::Ready);
        if is_late() && !is_nested {
            // A loop of waits that take no time is a spin.
            self.give_way(1);
        }
        let was_done = loop {
            if is_done(&me.slot.waker()) {
                break true;
            } else if is_late() {
                break false;
            }
            self.end_own_step(&me, Ending::Blocked);
            me.activity
                .replace(Activity::Waiting(wait.clone(), deadline));
            me.slot.take();
            me.readings.set(0);
            me.file_calls.set(0);
            self.delay_ready_threads();
            self.switch(&me, false);
        };
        me.activity.replace(outer);
        if is_nested {
            me.slot.put(false);
        }
        was_done
    }

    /// Stops a thread that may be spinning, until another has done something.
    pub(super) fn give_way(&self, steps: usize) {
        let _inside = self.mark_inside(true);
        let me = self.me();
        self.end_own_step(&me, Ending::Spun);
        me.spun_at.set(Some(self.progress.get()));
        me.slot.put(false);
        self.extra_steps.set(self.extra_steps.get() + steps - 1);
        self.charge_for_spin(steps);
        self.switch(&me, false);
    }

    /// Whether the running thread is at a point where it need not go on.
    pub(super) fn may_switch(&self) -> bool {
        !self.is_inside.get() && !self.is_keeping_books() && !is_forest_in_use()
    }
}
