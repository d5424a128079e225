//! The director of a run on one thread: it picks among the strips of the one executor that is running.

use std::cell::RefCell;
use std::panic::resume_unwind;
use std::rc::Rc;
use std::thread;
use std::time::Duration;

use runq_exec_core::Runq;
use runq_exec_core::seam::{Burst, Directed, Director, JobRunner, Payload, Progress, RunqExt};
use runq_exec_core::task::Id;
use runq_exec_core::time::{Instant, ManualClock};
use runq_exec_search::model::{Cause, LiveTask, OUTSIDE, WINDOW, Wait};

use super::jobs::Jobs;
use super::watchdog::Watchdog;
use crate::run::simulation::{Executors, Shuffle, Simulation, is_inner};

pub(super) struct OneThread {
    simulation: Rc<Simulation>,
    jobs: Jobs,
    /// The queue in which a pool's own future waits, outside the executor's tree.
    main_queue: RefCell<Option<Runq>>,
}

/// The payload with which an executor unwinds to the end of a run that is over.
struct RunIsOver;

impl Director for OneThread {
    fn clock(&self) -> ManualClock {
        self.simulation.world.clock.clone()
    }

    fn burst(&self, run: &dyn Directed, queue: &Runq, mut burst: Burst<'_, '_>) -> Progress {
        if queue != run.root() {
            self.main_queue.replace(Some(queue.clone()));
        }
        let (simulation, watchdog) = (&*self.simulation, &*self.jobs.watchdog);
        let (rules, world) = (&simulation.rules, &simulation.world);
        let limit = burst.target.map_or(burst.limit, |_| 1);
        let acts_between_steps = rules.spurious_polls
            || rules.time_passes
            || !rules.jitter.is_zero()
            || rules.spin_patience.is_some();
        let recorder = || simulation.recorder.borrow_mut();
        let mut polls = 0;
        recorder().account_for(OUTSIDE);
        loop {
            if recorder().is_over {
                // A destructor is running an executor, and a second unwinding would abort.
                if thread::panicking() {
                    return queue.run(burst);
                }
                self.abandon(None);
            }
            if burst.target.is_none() && queue.drop_killed() {
                recorder().account_for(OUTSIDE);
            }
            let Some((key, task)) = recorder().choose_strip(queue, burst.target) else {
                return Progress {
                    polls,
                    ..Progress::default()
                };
            };
            if simulation.is_at_limit(0) && !thread::panicking() {
                self.abandon(simulation.cause_at_limit(&Running(run), || self.live_tasks(run)));
            }
            let number = recorder().begin_step(task);
            if number == 1 {
                watchdog.introduce(task, &recorder().roster.tasks[task].label);
            }
            watchdog.watch(Some(task));
            let poll = simulation.before_poll(key, number);
            let progress = poll.run(queue, &mut burst);
            watchdog.watch(None);
            polls += 1;

            recorder().end_step(task, &progress);
            let must_return = progress.main_ended || progress.panic.is_some();
            let is_eventful =
                acts_between_steps || simulation.job_has_run.get() || world.network.is_in_use();
            if is_eventful && !must_return {
                let steps = recorder().record.steps.len();
                world.network.after_step(poll.host, steps);
                simulation.after_poll(&Running(run), &poll, progress.outcome);
                simulation.delay_ready_tasks(&Running(run));
                recorder().account_for(OUTSIDE);
            }
            recorder().current = OUTSIDE;
            if must_return || polls >= limit {
                return Progress { polls, ..progress };
            }
        }
    }

    fn look(&self, run: &dyn Directed) {
        self.simulation.fire_timers(&Running(run));
        if self.has_work(run) {
            return;
        }
        self.simulation.note_stall();
        if !self.has_work(run) && !self.hears_outside_world(run, Duration::ZERO) {
            while self.simulation.serve_advance(&Running(run)) && !self.has_work(run) {}
        }
    }

    fn sleep(&self, run: &dyn Directed) {
        let (simulation, running) = (&self.simulation, &Running(run));
        self.look(run);
        if self.has_work(run) {
            return;
        }
        if let Some(deadline) = simulation.next_deadline(running) {
            simulation.move_clock(running, deadline);
            // The task that this has woken may be slow to run, though it is the only one.
            if simulation.rules.format.delays_after_clock_move() {
                simulation.delay_ready_tasks(running);
            }
            return;
        }
        let (since, limit) = (std::time::Instant::now(), simulation.rules.foreign_wait);
        while let Some(left) = limit
            .checked_sub(since.elapsed())
            .filter(|it| !it.is_zero())
        {
            if self.hears_outside_world(run, left) {
                return;
            }
            // Another thread may advance a clock that is the executor's own.
            simulation.fire_timers(running);
            if self.has_work(run) {
                return;
            }
        }
        // Unwinding again would abort the process, and the caller will only come back.
        if !thread::panicking() {
            self.abandon(Some(self.deadlock(run)));
        }
    }

    fn closing(&self, root: &Runq) {
        (self.simulation).check_leaks(root, self.main_queue.borrow().as_ref());
    }

    fn job_runner(&self) -> Option<&dyn JobRunner> {
        Some(&self.jobs)
    }

    fn lose_job_panic(&self, payload: &Payload) {
        (self.simulation.recorder.borrow_mut()).end_with_panic(payload);
    }
}

impl OneThread {
    pub fn new(simulation: Rc<Simulation>, watchdog: Rc<Watchdog>) -> Self {
        Self {
            simulation: simulation.clone(),
            jobs: Jobs {
                simulation,
                watchdog,
            },
            main_queue: RefCell::default(),
        }
    }

    fn has_work(&self, run: &dyn Directed) -> bool {
        run.root().has_work() || self.main_queue.borrow().iter().any(Runq::has_work)
    }

    /// True if another thread or a real descriptor has woken something.
    fn hears_outside_world(&self, run: &dyn Directed, patience: Duration) -> bool {
        run.collect_outside_work(patience);
        let heard = self.has_work(run);
        let record = &mut self.simulation.recorder.borrow_mut().record;
        record.heard_outside_world |= heard;
        heard
    }

    /// Ends the run, with a failure unless it is being given up.
    fn abandon(&self, cause: Option<Cause>) -> ! {
        self.simulation.recorder.borrow_mut().end(cause);
        resume_unwind(Box::new(RunIsOver))
    }

    fn live_tasks(&self, run: &dyn Directed) -> Vec<LiveTask> {
        let main_queue = self.main_queue.borrow();
        (self.simulation.recorder.borrow_mut()).live_tasks(main_queue.iter().chain([run.root()]))
    }

    /// The cause of a run in which nothing is ready, and the clock has nowhere to go.
    fn deadlock(&self, run: &dyn Directed) -> Cause {
        let mut live = self.live_tasks(run);
        if run.timers().next_deadline().is_none() {
            // A poll may set a timer and drop it again.
            for task in &mut live {
                task.waits.retain(|wait| !matches!(wait, Wait::Timer));
            }
        }
        Cause::Deadlock(live)
    }
}

struct Running<'a>(&'a dyn Directed);

impl Executors for Running<'_> {
    fn has_work(&self) -> bool {
        self.0.root().has_work()
    }

    fn runnable(&self) -> Vec<Id> {
        let mut ids = Vec::new();
        self.0.root().visit_runnable(|strip| {
            ids.push(strip.id);
            ids.len() < WINDOW
        });
        ids
    }

    fn run_on(&self, clock: &ManualClock) -> bool {
        self.0.timers().runs_on(clock)
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.0.timers().next_deadline()
    }

    fn fire_timers(&self, shuffle: &Shuffle<'_>) {
        self.0.timers().fire_due_with(|due| shuffle(due, is_inner));
    }

    fn collect_outside_work(&self) {
        self.0.collect_outside_work(Duration::ZERO);
    }
}
