//! The timers of a whole process: those of its executors, and its threads' deadlines.

use std::rc::Rc;
use std::task::Waker;
use std::time::Duration;

use runq_bridge::Flavor;
use runq_exec_core::seam::InstantExt;
use runq_exec_core::seam::runtime::collect_mail;
use runq_exec_core::seam::{QueueId, Timers};
use runq_exec_core::task::Id;
use runq_exec_core::time::{Instant, ManualClock};
use runq_exec_sim::run::{Executors, Shuffle, is_inner};

use super::Process;
use super::thread::{KnownExecutor, Reach};

pub(super) struct AllExecutors<'a> {
    process: &'a Process,
    /// The executor that is looking at its timers, if one is.
    looking: Option<QueueId>,
    /// Whether this is for making tasks late, which never happens beside a paused clock.
    is_for_delays: bool,
}

impl Process {
    pub(super) fn all_executors(&self) -> AllExecutors<'_> {
        AllExecutors {
            process: self,
            looking: None,
            is_for_delays: false,
        }
    }

    pub(super) fn known_executors(&self) -> Vec<Rc<KnownExecutor>> {
        let mut all = self.executors.take();
        all.retain(|it| it.timers().is_some());
        self.executors.replace(all.clone());
        all
    }
}

impl AllExecutors<'_> {
    pub fn seen_by(self, root: QueueId) -> Self {
        let looking = Some(root);
        Self { looking, ..self }
    }

    pub fn for_delays(self) -> Self {
        let is_for_delays = true;
        Self {
            is_for_delays,
            ..self
        }
    }

    /// The timers that would fire in production, where it takes a thread to look at them.
    pub fn driven_timers(&self) -> Vec<(Rc<Timers>, Option<Flavor>)> {
        let is_driven = |executor: &Rc<KnownExecutor>| {
            let live = self.process.live.borrow();
            let mut reaches = live.values().filter_map(|thread| thread.serves(executor));
            self.looking == Some(executor.root)
                || match executor.flavor.get() {
                    Some(Flavor::MultiThread) => true,
                    Some(Flavor::CurrentThread) => reaches.any(|reach| reach == Reach::Any),
                    None => reaches.next().is_some(),
                }
        };
        let driven = self.process.known_executors().into_iter().filter(is_driven);
        driven
            .filter_map(|it| Some((it.timers()?, it.flavor.get())))
            .collect()
    }
}

impl Executors for AllExecutors<'_> {
    fn has_work(&self) -> bool {
        self.process.offers().has_work()
    }

    fn runnable(&self) -> Vec<Id> {
        let offers = self.process.offers().steps;
        offers.iter().map(|offer| offer.id).collect()
    }

    fn run_on(&self, clock: &ManualClock) -> bool {
        let is_paused = |executor: &Rc<KnownExecutor>| {
            (executor.timers()).is_some_and(|it| !it.is_running() && !it.runs_on(clock))
        };
        !self.is_for_delays || !self.process.known_executors().iter().any(is_paused)
    }

    fn next_deadline(&self) -> Option<Instant> {
        let (process, clock) = (self.process, &self.process.simulation.world.clock);
        let (now, std_now) = (clock.now(), process.now());
        let of_timers = |(timers, _): (Rc<Timers>, Option<Flavor>)| match timers.runs_on(clock) {
            true => timers.next_deadline(),
            false => Some(now + timers.max_sleep()?),
        };
        let of_executors = self.driven_timers().into_iter().filter_map(of_timers);
        let live = process.live.borrow();
        let of_threads = live.values().filter_map(|thread| thread.deadline());
        let of_threads = of_threads.map(|deadline| now + deadline.saturating_sub(std_now));
        let earliest = of_executors.chain(of_threads).min();
        // The clock stops just short of that.
        earliest.filter(|it| *it + Duration::from_secs(1) < Instant::never())
    }

    fn fire_timers(&self, shuffle: &Shuffle<'_>) {
        for (timers, flavor) in self.driven_timers() {
            match flavor {
                // Tasks keep the order in which they wake. On a paused clock that never varies.
                Some(Flavor::CurrentThread) if timers.is_running() => {
                    timers.fire_due_in_ties(|due| shuffle(due, |_| true));
                }
                Some(Flavor::CurrentThread) => timers.fire_due(),
                _ => timers.fire_due_with(|due| shuffle(due, is_inner)),
            }
        }
        let (now, live) = (self.process.now(), self.process.live.borrow());
        let is_due = |(deadline, _): &(_, _)| *deadline <= now;
        let waiting = live.values().filter_map(|it| Some((it.deadline()?, it)));
        let mut due = Vec::from_iter(waiting.filter(is_due));
        due.sort_by_key(|(deadline, thread)| (*deadline, thread.number.0));
        for (_, thread) in due {
            Waker::wake_by_ref(&thread.slot.waker());
        }
    }

    fn collect_outside_work(&self) {
        collect_mail();
        for executor in self.process.known_executors() {
            if (executor.directed.upgrade())
                .is_some_and(|it| it.collect_outside_work(Duration::ZERO))
            {
                self.process.excuse("it waits on a real descriptor");
            }
        }
    }
}
