//! Blocking jobs. Each runs whole while the tasks wait, and the search picks when it seems to have.

use std::future::poll_fn;
use std::panic::Location;
use std::sync::mpsc;
use std::task::Poll;
use std::thread;
use std::time::Duration;

use super::Simulation;
use crate::executor::current_queue;
use crate::executor::director::Job;
use crate::runq::{self, Runq, budget};
use crate::sim::model::{Cause, OUTSIDE, Topic};
use crate::sim::run::panics::{self, Capture};
use crate::time::{self, Instant, SimulatedTime, sleep_until};
use crate::unwind::{catch, discard};

/// A quicker job is taken to need no time, so that the machine's noise does not steer a search.
const SLOW_JOB: Duration = Duration::from_millis(1);

impl Simulation {
    /// Returns the real time that it took.
    pub(super) fn run_on_thread(&self, job: Job) -> Duration {
        let (done, finished) = mpsc::channel();
        let (echoes, journal) = (self.is_final_replay(), self.watchdog.journal.clone());
        let clock = self.world.clock.clone();
        thread::spawn(move || {
            let _capture = Capture::begin(echoes, journal);
            SimulatedTime::install(Some(SimulatedTime::for_job(clock)));
            let began = std::time::Instant::now();
            let escaped = catch(job).err();
            let took = began.elapsed();
            // The thread-local has no destructor.
            SimulatedTime::install(None);
            let _run_may_be_over = done.send((took, panics::take(), escaped));
        });
        self.watchdog.watch(None);
        let ended = finished.recv_timeout(self.watchdog.limit);
        let mut recorder = self.recorder.borrow_mut();
        let task = recorder.current;
        self.watchdog.watch(Some(task).filter(|_| task != OUTSIDE));
        let Ok((took, caught, escaped)) = ended else {
            recorder.end(Some(Cause::Stuck(task, self.watchdog.limit)));
            return Duration::ZERO;
        };
        recorder
            .record
            .panics
            .extend(caught.into_iter().map(|caught| (task, caught)));
        if let Some(payload) = &escaped {
            recorder.end_with_panic(payload);
        }
        drop(recorder);
        discard(escaped);
        self.job_has_run.set(true);
        took
    }

    /// In production a job starts before its task is polled, and then cannot be stopped.
    pub(super) fn run_if_started(&self, job: Job) {
        if thread::panicking() || self.ask(Topic::JobRuns, 2) == 0 {
            return;
        }
        let run = move || Self::current().map(|simulation| simulation.run_on_thread(job));
        if let Some(queue) = current_queue().filter(|&queue| !Runq::from_id(queue).is_closed()) {
            // As a task, so that its work can fall at any later point.
            let name = Some("a cancelled job".into());
            runq::spawn(queue, async move { run() }, name, Location::caller());
        } else {
            run();
        }
    }

    /// The next deadline, if the job is to last past it. It cannot if it took less than that.
    fn deadline_to_outlast(&self, ends: Instant, is_slow: bool) -> Option<Instant> {
        let timers = time::with_current(|timers| {
            timers
                .next_deadline()
                .filter(|_| timers.runs_on(&self.world.clock))
        });
        let deadline = timers
            .flatten()
            .filter(|next| *next > self.world.clock.now())?;
        let mut recorder = self.recorder.borrow_mut();
        (recorder.ask_if(is_slow && deadline <= ends, Topic::JobLasts, 2) == 1).then_some(deadline)
    }
}

/// Holds back the result of a job that really `took` so long.
pub(super) async fn delay(took: Duration) {
    let ends = Instant::now() + took;
    let next_deadline = || Simulation::current()?.deadline_to_outlast(ends, took >= SLOW_JOB);
    while let Some(deadline) = next_deadline() {
        sleep_until(deadline).await;
    }
    let mut is_later = Simulation::current().is_some_and(|it| it.ask(Topic::JobResult, 2) == 1);
    poll_fn(|cx| {
        if !std::mem::take(&mut is_later) {
            return Poll::Ready(());
        }
        // As a wake from the job's thread would, even on an exclusive queue.
        budget::yield_to_back(cx);
        Poll::Pending
    })
    .await;
}
