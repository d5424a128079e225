//! What happens when nothing is ready: the clock moves, or the run is a deadlock.

use std::task::Waker;
use std::thread;
use std::time::Duration;

use super::Simulation;
use super::executors::Executors;
use crate::executor::Run;
use crate::runq::Runq;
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
        self.note_stall();
        if !self.has_work(run) && !self.hear(run, Duration::ZERO) {
            while self.serve_advance(run) && !self.has_work(run) {}
        }
    }

    /// Nothing is ready, so nothing is spinning or late, and no write has anything to wait for.
    pub(in crate::sim::run) fn note_stall(&self) {
        self.spin
            .set(Spin::since(self.recorder.borrow().record.steps.len()));
        self.late.borrow_mut().clear();
        self.waking(WakeSource::Network, || self.world.flush());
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
    pub(in crate::sim::run) fn serve_advance(&self, run: &dyn Executors) -> bool {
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
    pub(in crate::sim::run) fn next_deadline(&self, run: &dyn Executors) -> Option<Instant> {
        let deadlines = [run.next_deadline(), self.world.next_deadline()];
        let earliest = deadlines.into_iter().flatten().min();
        earliest.filter(|_| run.run_on(&self.world.clock))
    }

    pub(in crate::sim::run) fn fire_timers(&self, run: &dyn Executors) {
        self.waking(WakeSource::Network, || self.world.deliver_due());
        let shuffle = |due: &mut [Waker], may_move: fn(&Waker) -> bool| {
            let places = Vec::from_iter((0..due.len()).filter(|&place| may_move(&due[place])));
            for (rank, &place) in places.iter().enumerate() {
                let pick = self.ask(Topic::TimerTie, (places.len() - rank).min(WINDOW));
                due.swap(place, places[rank + pick]);
            }
        };
        self.waking(WakeSource::Timer, || run.fire_timers(&shuffle));
    }

    pub(in crate::sim::run) fn move_clock(&self, run: &dyn Executors, to: Instant) {
        if to > self.world.clock.now() {
            self.world.clock.advance_to(to);
            let mut recorder = self.recorder.borrow_mut();
            let time = recorder.clocks().map_or(self.world.elapsed(), |it| it.std);
            recorder.log(Event::Clock(time));
        }
        self.fire_timers(run);
    }
}
