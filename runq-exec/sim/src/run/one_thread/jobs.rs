//! Blocking jobs. Each runs whole while the tasks wait, and the search picks when it seems to have.

use std::future::poll_fn;
use std::panic::Location;
use std::rc::Rc;
use std::sync::mpsc;
use std::task::Poll;
use std::thread;
use std::time::Duration;

use runq_exec_core::Runq;
use runq_exec_core::seam::{
    self, Job, JobDelay, JobRunner, RunqExt, SimulatedTime, catch, discard,
};
use runq_exec_core::time::{Instant, sleep_until};
use runq_exec_search::model::{Cause, OUTSIDE, Topic};

use super::watchdog::Watchdog;
use crate::run::panics::{self, Capture};
use crate::run::simulation::Simulation;

/// A quicker job is taken to need no time, so that the machine's noise does not steer a search.
const SLOW_JOB: Duration = Duration::from_millis(1);

pub(super) struct Jobs {
    pub simulation: Rc<Simulation>,
    pub watchdog: Rc<Watchdog>,
}

impl JobRunner for Jobs {
    fn run(&self, job: Job) -> JobDelay {
        Box::pin(delay(self.run_on_thread(job)))
    }

    /// In production a job starts before its task is polled, and then cannot be stopped.
    fn cancel(&self, job: Job) {
        if thread::panicking() || self.simulation.ask(Topic::JobRuns, 2) == 0 {
            return;
        }
        let run = move || Some(seam::current_director()?.job_runner()?.run(job));
        match seam::current_queue().filter(|&queue| !Runq::from_id(queue).is_closed()) {
            // As a task, so that its work can fall at any later point.
            Some(queue) => {
                let task = &mut seam::Unspawned::Here(async move { drop(run()) });
                seam::spawn_at(queue, task, Some("a cancelled job"), Location::caller());
            }
            None => drop(run()),
        }
    }
}

impl Jobs {
    /// Returns the real time that it took.
    fn run_on_thread(&self, job: Job) -> Duration {
        let ((done, finished), simulation) = (mpsc::channel(), &self.simulation);
        let (echoes, deviation_log) = (
            simulation.is_final_replay(),
            simulation.deviation_log.clone(),
        );
        let time = SimulatedTime {
            clock: simulation.world.clock.clone(),
            starts_timers: false,
        };
        thread::spawn(move || {
            let _capture = Capture::begin(echoes, deviation_log);
            SimulatedTime::install(Some(time));
            let began = std::time::Instant::now();
            let escaped = catch(job).err();
            let took = began.elapsed();
            // The thread-local has no destructor.
            SimulatedTime::install(None);
            let _run_may_be_over = done.send((took, panics::take(), escaped));
        });
        self.watchdog.watch(None);
        let ended = finished.recv_timeout(self.watchdog.limit);
        let mut recorder = simulation.recorder.borrow_mut();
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
        simulation.job_has_run.set(true);
        took
    }
}

/// The next deadline, if a job that really `took` so long is to last past it.
fn deadline_to_outlast(ends: Instant, took: Duration) -> Option<Instant> {
    let simulation = Simulation::current()?;
    let clock = &simulation.world.clock;
    let next = seam::with_timers(|it| it.next_deadline().filter(|_| it.runs_on(clock)));
    let deadline = next.flatten().filter(|next| *next > clock.now())?;
    let mut recorder = simulation.recorder.borrow_mut();
    let may_outlast = took >= SLOW_JOB && deadline <= ends;
    (recorder.ask_if(may_outlast, Topic::JobLasts, 2) == 1).then_some(deadline)
}

/// Holds back the result of a job that really `took` so long.
async fn delay(took: Duration) {
    let ends = Instant::now() + took;
    while let Some(deadline) = deadline_to_outlast(ends, took) {
        sleep_until(deadline).await;
    }
    let mut is_later = Simulation::current().is_some_and(|it| it.ask(Topic::JobResult, 2) == 1);
    poll_fn(|cx| {
        if !std::mem::take(&mut is_later) {
            return Poll::Ready(());
        }
        // As a wake from the job's thread would, even on an exclusive queue.
        seam::yield_to_back(cx);
        Poll::Pending
    })
    .await;
}
