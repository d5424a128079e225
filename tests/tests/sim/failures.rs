//! What counts as a failure, and of which kind.

use std::cell::Cell;
use std::future::pending;
use std::rc::Rc;

use runq_exec::sim::{self, FailureKind};
use runq_exec::time::{interval, settle, sleep};
use runq_exec::{Group, spawn, spawn_blocking, yield_now};
use runq_exec_tests::{DropCounter, OnDrop, yield_times};

use crate::support::{SECOND, assert_says, found_and_replayed, lost_update, named, sim};

#[test]
fn a_panic_fails_the_run_unless_its_error_is_received() {
    for fate in ["detached", "kept", "dropped unread", "received"] {
        let result = sim().schedules(20).check(|| async move {
            let mut handle = Some(named("culprit", async { panic!("boom") }));
            handle.take_if(|_| fate == "detached");
            settle().await;
            match fate {
                "dropped unread" => drop(handle),
                "received" => assert!(handle.unwrap().await.is_err()),
                _ => yield_now().await,
            }
        });
        match result {
            Ok(_) => assert_eq!(fate, "received"),
            Err(failure) => {
                assert_ne!(fate, "received");
                assert_eq!(failure.kind(), FailureKind::Panic);
                assert_says(&failure, &["panic: culprit (spawned at", "boom"]);
            }
        }
    }
}

#[test]
fn a_panic_that_the_test_catches_is_no_failure() {
    let test = || async { assert!(std::panic::catch_unwind(|| panic!("meant")).is_err()) };
    sim().schedules(2).check(test).unwrap();
}

#[test]
fn an_unheard_panic_is_blamed_for_the_deadlock_that_follows() {
    let failure = found_and_replayed(sim(), || async {
        let _kept = named("worker", async { panic!("root cause") });
        pending::<()>().await;
    });
    assert_says(&failure, &["panic: worker", "root cause"]);
}

#[test]
fn a_blocking_jobs_panic_is_reported_with_its_line() {
    let line = format!("failures.rs:{}:", line!() + 2);
    let failure = found_and_replayed(sim(), || async {
        spawn_blocking(|| panic!("in a job"));
        settle().await;
    });
    assert_says(
        &failure,
        &["in a job", &format!("panicked at tests/tests/sim/{line}")],
    );
}

#[test]
fn a_destructors_panic_at_the_end_of_a_run_is_a_failure() {
    let failure = found_and_replayed(sim(), || async {
        spawn(OnDrop::new(|| panic!("in a destructor")).hold_for_ever());
    });
    assert_says(&failure, &["in a destructor"]);
}

#[test]
fn a_destructor_that_panics_after_a_deadlock_does_not_hide_it() {
    let failure = sim().check(|| OnDrop::new(|| panic!("late")).hold_for_ever());
    assert_eq!(failure.unwrap_err().kind(), FailureKind::Deadlock);
}

#[test]
fn every_run_of_a_failing_search_drops_its_tasks() {
    let (drops, mut runs) = (DropCounter::new(), 0);
    let failure = sim().check(|| {
        runs += 1;
        spawn(drops.track(pending::<()>()));
        drops.track(pending())
    });
    assert_eq!(failure.unwrap_err().kind(), FailureKind::Deadlock);
    assert_eq!(drops.count(), 2 * runs);
}

#[test]
fn schedules_counts_the_runs_up_to_the_first_failure() {
    let first = sim().check(lost_update).unwrap_err().schedules();
    assert!(first > 1);
    assert!(sim().schedules(first - 1).check(lost_update).is_ok());
    assert!(sim().schedules(first).check(lost_update).is_err());
}

#[test]
fn only_the_last_run_is_the_final_replay() {
    let mut runs = Vec::new();
    let failure = sim().check(|| {
        runs.push(sim::is_final_replay());
        lost_update()
    });
    assert!(failure.is_err());
    assert_eq!(runs.iter().position(|&it| it), Some(runs.len() - 1));
}

#[test]
fn spinning_for_a_neighbour_is_a_livelock_on_an_exclusive_queue_alone() {
    let test = || async {
        let neighbour = named("neighbour", async {});
        while !neighbour.is_finished() {
            yield_now().await;
        }
    };
    sim().max_steps(20).check(test).unwrap();
    let failure = found_and_replayed(sim().max_steps(500).exclusive(), test);
    assert_eq!(failure.kind(), FailureKind::Livelock);
    assert_says(
        &failure,
        &["after 500 steps", "exclusive queue", "neighbour (spawned"],
    );
}

#[test]
fn timers_that_tick_for_ever_are_a_livelock_that_names_the_blocked() {
    let failure = found_and_replayed(sim().max_steps(500), || async {
        named("heartbeat", async {
            let mut ticks = interval(SECOND);
            loop {
                ticks.tick().await;
            }
        });
        named("stuck", pending::<()>()).await.unwrap();
    });
    assert_eq!(failure.kind(), FailureKind::Livelock);
    assert_says(
        &failure,
        &[
            "Timers tick for ever",
            "main waits for stuck",
            "std's `Instant`",
        ],
    );
}

#[test]
fn a_schedule_that_starves_a_task_is_not_a_livelock() {
    let summary = sim().max_steps(40).exhaustive().check(|| async {
        let stop = Rc::new(Cell::new(false));
        let setter = stop.clone();
        spawn(async move { setter.set(true) });
        while !stop.get() {
            yield_now().await;
        }
    });
    assert!(!summary.unwrap().is_complete());
}

#[test]
fn tasks_left_alive_fail_only_where_leaks_are_forbidden() {
    let test = || async {
        named("brief", yield_times(5));
        named("napper", sleep(SECOND));
        let group = Group::builder().name("idle").build();
        group.spawn(async {});
        group.pause();
    };
    sim().schedules(5).check(test).unwrap();
    let failure = found_and_replayed(sim().forbid_leaks(), test);
    assert_eq!(failure.kind(), FailureKind::Leak);
    assert_says(
        &failure,
        &[
            "left 2 tasks alive",
            "waits for a timer",
            "in a paused group",
        ],
    );

    let tidy = || async { spawn(pending::<()>()).abort() };
    sim().forbid_leaks().schedules(5).check(tidy).unwrap();
}
