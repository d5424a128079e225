//! What happens when nothing is ready: the clock moves, or the run is a deadlock.

use std::task::Waker;
use std::thread;
use std::time::Duration;

use super::Simulation;
use crate::executor::Run;
use crate::runq::Runq;
use crate::runq::is_strip_waker;
use crate::sim::model::{Event, Format, Topic, WINDOW, WakeSource};
use crate::sim::run::spin::Spin;
use crate::time::{Instant, Stall};

impl Simulation {
    fn has_work(&self, run: &Run<'_>) -> bool {
        run.root().has_work() || self.aside.borrow().as_ref().is_some_and(Runq::has_work)
    }

    /// If nothing is ready, does what can be done about that without sleeping.
    pub(super) fn relieve_stall(&self, run: &Run<'_>) {
        if self.has_work(run) {
            return;
        }
        self.spin
            .set(Spin::since(self.recorder.borrow().record.steps.len()));
        self.late.borrow_mut().clear();
        self.waking(WakeSource::Network, || self.world.flush());
        if !self.has_work(run) && !self.hear(run, Duration::ZERO) {
            while self.serve_advance(run) && !self.has_work(run) {}
        }
    }

    pub(super) fn wait_out_stall(&self, run: &Run<'_>) {
        self.fire_timers(run);
        self.relieve_stall(run);
        if self.has_work(run) {
            return;
        }
        if let Some(deadline) = self.next_deadline(run) {
            self.move_clock(run, deadline);
            // The task that this has woken may be slow to run, though it is the only one.
            if self.rules.format != Format::One {
                self.delay_ready_tasks(run);
            }
            return;
        }
        let waiting_since = std::time::Instant::now();
        while let Some(left) = self.rules.foreign_wait.checked_sub(waiting_since.elapsed())
            && !left.is_zero()
        {
            if self.hear(run, left) {
                return;
            }
            // Another thread may advance a clock that is the executor's own.
            self.fire_timers(run);
            if self.has_work(run) {
                return;
            }
        }
        // Unwinding again would abort the process, and the caller will only come back.
        if !thread::panicking() {
            self.abandon(Some(self.deadlock(run)));
        }
    }

    /// True if another thread or a real descriptor has woken something.
    fn hear(&self, run: &Run<'_>, patience: Duration) -> bool {
        run.collect_outside_work(patience);
        let heard = self.has_work(run);
        self.recorder.borrow_mut().record.heard_outside_world |= heard;
        heard
    }

    /// Takes the earliest `advance` to its next deadline, or ends it. False if there is none.
    pub(super) fn serve_advance(&self, run: &Run<'_>) -> bool {
        let Some(stall) = Stall::earliest() else {
            return false;
        };
        let target = stall.not_before;
        match self.next_deadline(run).filter(|next| *next <= target) {
            Some(deadline) => self.move_clock(run, deadline),
            None => {
                self.move_clock(run, target);
                self.waking(WakeSource::Timer, || stall.reach());
            }
        }
        true
    }

    /// `None` too if the executor has been given a clock of its own.
    pub(super) fn next_deadline(&self, run: &Run<'_>) -> Option<Instant> {
        let timers = run.timers();
        let deadlines = timers
            .next_deadline()
            .into_iter()
            .chain(self.world.next_deadline());
        deadlines
            .min()
            .filter(|_| timers.runs_on(&self.world.clock))
    }

    /// Tasks that wake together are ordered as any ready tasks are. This is for the timers of one
    /// task, where a combinator's own wakers tell them apart.
    pub(super) fn fire_timers(&self, run: &Run<'_>) {
        self.waking(WakeSource::Network, || self.world.deliver_due());
        let reorder = |due: &mut [Waker]| {
            let is_inner = |&place: &usize| !is_strip_waker(&due[place]);
            let inner: Vec<usize> = (0..due.len()).filter(is_inner).collect();
            for (rank, &place) in inner.iter().enumerate() {
                let pick = self.ask(Topic::TimerTie, (inner.len() - rank).min(WINDOW));
                due.swap(place, inner[rank + pick]);
            }
        };
        self.waking(WakeSource::Timer, || run.timers().fire_due_with(reorder));
    }

    pub(super) fn move_clock(&self, run: &Run<'_>, to: Instant) {
        if to > self.world.clock.now() {
            self.world.clock.advance_to(to);
            self.recorder
                .borrow_mut()
                .log(Event::Clock(self.world.elapsed()));
        }
        self.fire_timers(run);
    }
}
