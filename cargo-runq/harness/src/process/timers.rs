//! Every executor's timers and every thread's deadline, and the jumps of the clock to them.

use std::rc::Rc;
use std::time::Duration;

use runq_bridge::Flavor;
use runq_exec_core::seam::runtime::collect_mail;
use runq_exec_core::seam::{InstantExt, QueueId, Timers};
use runq_exec_core::task::Id;
use runq_exec_core::time::{Instant, ManualClock};
use runq_exec_search::model::{Cause, OUTSIDE};
use runq_exec_sim::run::{Executors, Shuffle, is_inner};

use super::parts::executors::KnownExecutor;
use super::parts::threads::MayPoll;
use super::{Order, Process};
use crate::real;

/// What each jump of the clock past the horizon counts as, towards the step limit.
const LATE_JUMP_STEPS: usize = 100;

/// The process, as the simulation sees it when it moves the clock.
pub(super) struct AllTimers<'a> {
    process: &'a Process,
    /// The root of the executor that is firing its own timers, if one is.
    driving: Option<QueueId>,
    /// Whether this is for making tasks late, which never happens beside a paused clock.
    is_for_delays: bool,
}

impl Process {
    pub(super) fn all_timers(&self) -> AllTimers<'_> {
        AllTimers {
            process: self,
            driving: None,
            is_for_delays: false,
        }
    }

    /// With nothing ready, does the next thing that may make something so, or ends the run.
    pub(super) fn pass_idle_time(&self) {
        let (simulation, all) = (&self.simulation, self.all_timers());
        let busy_steps = self.clock.replace_busy_steps(0);
        // On Linux, what was written has arrived before an overdue timer is seen.
        if (all.next_deadline()).is_some_and(|next| next <= simulation.world.clock.now()) {
            self.flush_writes();
        }
        simulation.fire_timers(&all);
        if all.has_work() {
            return;
        }
        simulation.note_stall();
        all.collect_outside_work();
        if all.has_work() || simulation.serve_advance(&all) {
            return;
        } else if self.skip_paused_clock() {
            // In real time the process was never idle. If it counted so, a loop on a paused clock
            // would keep a sleeping thread asleep for ever.
            self.clock.replace_busy_steps(busy_steps);
            return;
        }
        let Some(deadline) = simulation.next_deadline(&all) else {
            self.end(Some(Cause::Deadlock(self.live_tasks())));
        };
        simulation.move_clock(&all, deadline);
        self.note_order(Order::Jumps);
        if (self.rules.horizon).is_some_and(|horizon| simulation.world.elapsed() > horizon) {
            self.steps.add_extra(LATE_JUMP_STEPS);
        }
        let is_test = |task| {
            self.threads
                .live_tests()
                .iter()
                .any(|it| it.task == Some(task))
        };
        let live = || self.live_tasks();
        if self.rules.is_paced && !self.rules.is_native && self.clock.count_jump(is_test, live) {
            self.end(Some(Cause::Livelock(live())));
        }
        // Whatever this has woken may be slow to run.
        self.delay_ready_threads();
    }

    /// With only a spinning thread ready, looks for anything else to run. True if it found some.
    pub(super) fn find_work_besides_spin(&self) -> bool {
        let all = self.all_timers();
        self.flush_writes();
        self.simulation.fire_timers(&all);
        all.collect_outside_work();
        all.has_work() || self.skip_paused_clock() && all.has_work()
    }

    /// Moves one of tokio's paused clocks to its next deadline. False if none may move. As under
    /// tokio, that does not move std's clock.
    fn skip_paused_clock(&self) -> bool {
        let all = self.all_timers();
        let timers = all.driven().into_iter().map(|it| it.0);
        let paused = timers.filter(|timers| timers.may_skip());
        let Some(first) = paused.min_by_key(|it| it.next_deadline().map(|next| next - it.now()))
        else {
            return false;
        };
        first.skip();
        self.note_order(Order::Jumps);
        self.simulation.fire_timers(&all);
        true
    }

    fn ring_alarm_if_due(&self) {
        let mut alarm = self.alarm.get();
        if alarm.deadline.is_some() && alarm.advance(self.now()) > 0 {
            self.alarm.set(alarm);
            real::signal_process(libc::SIGALRM);
        }
    }

    /// Lets the search make the machine slow, so that time passes before the next step.
    pub(super) fn delay_ready_threads(&self) {
        self.simulation.recorder.borrow_mut().current = OUTSIDE;
        (self.simulation).delay_ready_tasks(&self.all_timers().for_delays());
    }
}

impl AllTimers<'_> {
    pub fn driving(self, driving: Option<QueueId>) -> Self {
        Self { driving, ..self }
    }

    pub fn for_delays(mut self) -> Self {
        self.is_for_delays = true;
        self
    }

    /// How far off each timer and each thread's deadline is. None counts beside a paused clock,
    /// which would skip far ahead while something was late.
    pub fn times_left(self) -> Vec<Duration> {
        let (process, mut all) = (self.process, Vec::new());
        if self.for_delays().run_on(&process.simulation.world.clock) {
            for timers in process.executors.live().iter().filter_map(|it| it.timers()) {
                let deadlines = timers.deadlines().into_iter();
                all.extend(deadlines.map(|it| it.saturating_duration_since(timers.now())));
            }
            let live = process.threads.live();
            let deadlines = live.values().filter_map(|it| it.deadline());
            let deadlines = deadlines.chain(process.descriptors.timers.next_deadline());
            all.extend(deadlines.map(|it| it.saturating_sub(process.now())));
        }
        all
    }

    /// The timers that would fire in production, where a thread must be driving their executor.
    fn driven(&self) -> Vec<(Rc<Timers>, Option<Flavor>)> {
        let is_driven = |executor: &Rc<KnownExecutor>| {
            let live = self.process.threads.live();
            let mut waiting = live.values().filter_map(|thread| thread.may_poll(executor));
            self.driving == Some(executor.root)
                || match executor.flavor.get() {
                    Some(Flavor::MultiThread) => true,
                    Some(Flavor::CurrentThread) => waiting.any(|it| it == MayPoll::Any),
                    None => waiting.next().is_some(),
                }
        };
        let driven = self.process.executors.live().into_iter().filter(is_driven);
        Vec::from_iter(driven.filter_map(|it| Some((it.timers()?, it.flavor.get()))))
    }
}

impl Executors for AllTimers<'_> {
    fn has_work(&self) -> bool {
        self.process.candidates().has_work()
    }

    fn runnable(&self) -> Vec<Id> {
        Vec::from_iter(self.process.candidates().steps.iter().map(|it| it.id))
    }

    fn run_on(&self, clock: &ManualClock) -> bool {
        let executors = &self.process.executors;
        !self.is_for_delays || !executors.live().iter().any(|it| it.is_paused(clock))
    }

    fn next_deadline(&self) -> Option<Instant> {
        let (process, clock) = (self.process, &self.process.simulation.world.clock);
        let (now, std_now) = (clock.now(), process.now());
        let of_timers = |(timers, _): (Rc<Timers>, Option<Flavor>)| match timers.runs_on(clock) {
            true => timers.next_deadline(),
            false => Some(now + timers.max_sleep()?),
        };
        let of_executors = self.driven().into_iter().filter_map(of_timers);
        let live = process.threads.live();
        let of_threads = live.values().filter_map(|thread| thread.deadline());
        let others = [
            process.descriptors.timers.next_deadline(),
            process.alarm.get().deadline,
        ];
        let of_threads = of_threads.chain(others.into_iter().flatten());
        let of_threads = of_threads.map(|deadline| now + deadline.saturating_sub(std_now));
        let earliest = of_executors.chain(of_threads).min();
        // The clock never quite reaches the time that stands for "never".
        earliest.filter(|it| *it + Duration::from_secs(1) < Instant::never())
    }

    fn fire_timers(&self, shuffle: &Shuffle<'_>) {
        self.process.ring_alarm_if_due();
        self.process.deliver_outside_events(true);
        for (timers, flavor) in self.driven() {
            match flavor {
                // Tasks keep the order in which they wake. On a paused clock that never varies.
                Some(Flavor::CurrentThread) if timers.is_running() => {
                    timers.fire_due_in_ties(|due| shuffle(due, |_| true));
                }
                Some(Flavor::CurrentThread) => timers.fire_due(),
                _ => timers.fire_due_with(|due| shuffle(due, is_inner)),
            }
        }
        let (now, live) = (self.process.now(), self.process.threads.live());
        let waiting = live.values().filter_map(|it| Some((it.deadline()?, it)));
        let mut due = Vec::from_iter(waiting.filter(|(deadline, _)| *deadline <= now));
        due.sort_unstable_by_key(|(deadline, thread)| (*deadline, thread.number.0));
        for (_, thread) in due {
            thread.slot.waker().wake_by_ref();
        }
    }

    fn collect_outside_work(&self) {
        collect_mail();
        for executor in self.process.executors.live() {
            (executor.directed.upgrade()).inspect(|it| it.collect_outside_work(Duration::ZERO));
        }
        self.process.descriptors.unix.tell_readers();
        self.process.descriptors.ip.end_lags();
        self.process.deliver_outside_events(false);
    }
}
