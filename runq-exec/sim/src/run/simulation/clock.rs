//! Moving the clock, and firing what that makes due.

use std::task::Waker;

use runq_exec_core::seam::ClockExt;
use runq_exec_core::time::Instant;
use runq_exec_search::model::{Event, Topic, WINDOW, WakeSource};

use super::executors::Executors;
use super::{Simulation, Spin};

impl Simulation {
    /// Has the report credit `source` with the wakes that `cause` makes.
    pub fn waking(&self, source: WakeSource, cause: impl FnOnce()) {
        let outer = self.trace.as_ref().map(|it| it.source.replace(source));
        cause();
        if let Some((trace, outer)) = self.trace.as_ref().zip(outer) {
            trace.source.set(outer);
        }
    }

    /// Nothing is ready, so nothing is spinning or late, and no write has anything to wait for.
    pub fn note_stall(&self) {
        self.spin
            .set(Spin::since(self.recorder.borrow().record.steps.len()));
        self.late.borrow_mut().clear();
        self.waking(WakeSource::Network, || self.world.network.flush(true));
    }

    /// Takes the earliest `advance` to its next deadline, or ends it. False if there is none.
    pub fn serve_advance(&self, run: &dyn Executors) -> bool {
        let Some(stall) = self.world.stalls.earliest() else {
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

    /// When the next timer or packet is due. `None` if the executor does not run on the world's clock.
    pub fn next_deadline(&self, run: &dyn Executors) -> Option<Instant> {
        let deadlines = [run.next_deadline(), self.world.network.next_deadline()];
        let earliest = deadlines.into_iter().flatten().min();
        earliest.filter(|_| run.run_on(&self.world.clock))
    }

    pub fn fire_timers(&self, run: &dyn Executors) {
        self.waking(WakeSource::Network, || self.world.network.deliver_due());
        let shuffle = |due: &mut [Waker], may_move: fn(&Waker) -> bool| {
            let places = Vec::from_iter((0..due.len()).filter(|&place| may_move(&due[place])));
            for (rank, &place) in places.iter().enumerate() {
                let pick = self.ask(Topic::TimerTie, (places.len() - rank).min(WINDOW));
                due.swap(place, places[rank + pick]);
            }
        };
        self.waking(WakeSource::Timer, || run.fire_timers(&shuffle));
    }

    pub fn move_clock(&self, run: &dyn Executors, to: Instant) {
        if to > self.world.clock.now() {
            self.world.clock.advance_to(to);
            let mut recorder = self.recorder.borrow_mut();
            let time = recorder.clocks().map_or(self.world.elapsed(), |it| it.std);
            recorder.log(Event::Clock(time));
        }
        self.fire_timers(run);
    }
}
