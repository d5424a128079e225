//! Blocking jobs do in a search what they can in production, and nothing else.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use runq_exec::sim::FailureKind;
use runq_exec::task::JoinSet;
use runq_exec::time::{Instant, settle, sleep, timeout};
use runq_exec::{JoinHandle, block_on, spawn_blocking, yield_now};
use runq_exec_tests::check_property;

use crate::support::{SECOND, assert_says, found_and_replayed, sim};

#[test]
fn a_job_reads_the_simulations_clock() {
    let search = sim().schedules(3).check(|| async {
        let start = Instant::now();
        sleep(3600 * SECOND).await;
        let job = spawn_blocking(move || {
            // An executor of the job's own is on the real clock, and must not wait out the hour.
            block_on(timeout(SECOND, sleep(Duration::ZERO))).unwrap();
            start.elapsed()
        });
        assert_eq!(job.await.unwrap(), 3600 * SECOND);
    });
    search.unwrap();
}

async fn redo_if_cancelled(work_time: Duration, patience: Duration) {
    let times = Arc::new(AtomicU32::new(0));
    let counter = times.clone();
    let mut job = spawn_blocking(move || {
        // The job's real length is what is under test.
        std::thread::sleep(work_time);
        counter.fetch_add(1, SeqCst);
    });
    if timeout(patience, &mut job).await.is_err() {
        job.abort();
        if job.await.is_err_and(|error| error.is_cancelled()) {
            times.fetch_add(1, SeqCst);
        }
    }
    assert_eq!(times.load(SeqCst), 1, "the work was done twice");
}

#[test]
fn a_job_can_be_cancelled_after_it_has_started() {
    let slow = || redo_if_cancelled(Duration::from_millis(2), Duration::from_millis(1));
    assert_says(
        &found_and_replayed(sim(), slow),
        &["done twice", "last past the next deadline"],
    );
    let quick = || redo_if_cancelled(Duration::ZERO, 3600 * SECOND);
    assert_says(
        &found_and_replayed(sim().time_passes(), quick),
        &["done twice"],
    );
    assert!(sim().exhaustive().check(quick).unwrap().is_complete());
}

#[test]
fn the_panic_of_a_job_that_was_cancelled_fails_the_run() {
    let job = || spawn_blocking(|| panic!("in a job"));
    let failures = [
        found_and_replayed(sim(), || async { drop(job()) }),
        found_and_replayed(sim(), || async {
            job().abort();
            settle().await;
        }),
        found_and_replayed(sim(), || async {
            let mut set = JoinSet::<()>::new();
            set.insert(job());
            set.shutdown().await;
        }),
        // The job has run by the time that its task is dropped.
        found_and_replayed(sim(), || async {
            let has_run = Arc::new(AtomicU32::new(0));
            let count = has_run.clone();
            let job = spawn_blocking(move || assert!(count.fetch_add(1, SeqCst) > 0, "in a job"));
            yield_now().await;
            if has_run.load(SeqCst) > 0 {
                job.abort();
            }
            job.await.unwrap_err();
        }),
    ];
    assert_says(&failures[1], &["panic: a cancelled job"]);
    for failure in failures {
        assert_eq!(failure.kind(), FailureKind::Panic);
        assert_says(
            &failure,
            &["panicked at tests/tests/sim/jobs.rs", "in a job"],
        );
    }
    let received = sim().exhaustive().check(|| async {
        spawn_blocking(|| std::panic::catch_unwind(|| panic!("caught"))).abort();
        assert!(job().await.is_err_and(|error| error.is_panic()));
    });
    assert!(received.unwrap().is_complete());
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Yield,
    Abort(usize),
    Join(usize),
    IsFinished(usize),
}

/// What the task saw, and then which jobs ran.
async fn outcome(actions: &[Action]) -> String {
    let (ran, mut seen) = (Arc::new(Mutex::new(BTreeSet::new())), String::new());
    let (mut jobs, mut ends): (Vec<Option<JoinHandle<()>>>, Vec<_>) = (0..2)
        .map(|job| {
            let (ran, (gone, end)) = (ran.clone(), futures::channel::oneshot::channel::<()>());
            let work = move || {
                ran.lock().unwrap().insert(job);
                drop(gone);
            };
            (Some(spawn_blocking(work)), end)
        })
        .unzip();
    for &action in actions {
        match action {
            Action::Yield => yield_now().await,
            Action::Abort(job) => jobs[job].iter().for_each(JoinHandle::abort),
            Action::IsFinished(job) => {
                seen += &format!("{:?} ", jobs[job].as_ref().map(JoinHandle::is_finished))
            }
            Action::Join(job) => {
                if let Some(handle) = jobs[job].take() {
                    let is_ok = handle.await.is_ok();
                    assert!(
                        !is_ok || ran.lock().unwrap().contains(&job),
                        "a result from nowhere"
                    );
                    seen += &format!("{is_ok} ");
                }
            }
        }
    }
    // A job drops its sender whether it runs or not.
    while let Some(end) = ends.pop() {
        end.await.unwrap_err();
    }
    format!("{seen}{:?}", ran.lock().unwrap())
}

#[test]
fn every_outcome_of_real_jobs_is_among_those_of_the_search() {
    let action = prop_oneof![
        Just(Action::Yield),
        (0..2_usize).prop_map(Action::Abort),
        (0..2_usize).prop_map(Action::Join),
        (0..2_usize).prop_map(Action::IsFinished),
    ];
    check_property(25, vec(action, 1..5), |actions| {
        let searched = Mutex::new(BTreeSet::new());
        let summary = sim().exhaustive().check(|| async {
            let outcome = outcome(&actions).await;
            searched.lock().unwrap().insert(outcome);
        })?;
        prop_assert!(summary.is_complete(), "{summary}");
        let searched = searched.into_inner().unwrap();
        for _ in 0..30 {
            let real = block_on(outcome(&actions));
            prop_assert!(searched.contains(&real), "{real} is not in {searched:?}");
        }
        // Production runs every job that was never aborted.
        for job in (0..2).filter(|&job| {
            !actions
                .iter()
                .any(|it| matches!(it, Action::Abort(own) if *own == job))
        }) {
            prop_assert!(
                searched.iter().all(|it| it.contains(&job.to_string())),
                "{searched:?}"
            );
        }
        Ok(())
    });
}
