//! Other threads, signals, the watchdog, and what a search prints.

use std::process::{Command, Output};
use std::sync::mpsc;
use std::{env, thread};

use runq_exec::sim::{FailureKind, Sim};
use runq_exec::time::{settle, timeout};
use runq_exec::{spawn, spawn_blocking};
use runq_exec_tests::{Gate, yield_times};

use crate::support::{SECOND, assert_says, lost_update, named, sim};

/// Runs `test` in a child process, and gives its output in the parent alone.
fn output_of(test: impl FnOnce()) -> Option<Output> {
    const IN_CHILD: &str = "RUNQ_TEST_PRINTS";
    if env::var_os(IN_CHILD).is_some() {
        test();
        return None;
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--nocapture", "--exact", thread::current().name().unwrap()]);
    Some(child.env(IN_CHILD, "1").output().unwrap())
}

async fn wait_for_a_thread() {
    let gate = Gate::new();
    let opener = gate.clone();
    thread::spawn(move || opener.open_once_polled());
    gate.wait().await;
}

#[test]
fn a_wake_from_another_thread_lets_the_run_go_on_as_not_repeatable() {
    let patient = Sim::new().foreign_wait(60 * SECOND).exhaustive();
    let summary = patient.check(wait_for_a_thread).unwrap();
    assert!(!summary.is_repeatable() && !summary.is_complete());

    let failure = patient.check(|| async {
        wait_for_a_thread().await;
        panic!("afterwards");
    });
    let failure = failure.unwrap_err();
    assert!(!failure.is_repeatable());
    assert_says(&failure, &["afterwards", "Not repeatable: another thread"]);
}

#[test]
fn a_wake_from_another_thread_is_collected_only_at_a_stall() {
    let summary = sim().schedules(10).check(|| async {
        let gate = Gate::new();
        let waiter = spawn(gate.wait());
        settle().await;
        thread::spawn(move || gate.open()).join().unwrap();
        yield_times(200).await;
        assert!(!waiter.is_finished());
        waiter.await.unwrap();
    });
    summary.unwrap();
}

#[test]
fn only_the_first_deadlock_waits_for_other_threads() {
    let mut starts = Vec::new();
    let failure = Sim::new().foreign_wait(SECOND).check(|| {
        starts.push(std::time::Instant::now());
        std::future::pending()
    });
    assert_says(&failure.unwrap_err(), &["deadlock", "test(real)"]);
    let waited: Vec<bool> = starts
        .windows(2)
        .map(|it| it[1] - it[0] >= SECOND)
        .collect();
    assert!(waited[0] && waited[1..].contains(&false), "{waited:?}");
}

#[cfg(unix)]
#[test]
fn signals_never_arrive() {
    runq_exec_tests::in_child_process(|| {
        use rustix::process::{Signal, getpid, kill_process};
        let real = runq_exec::signal::hangup();
        let summary = sim().schedules(2).check(|| async {
            let simulated = runq_exec::signal::hangup();
            kill_process(getpid(), Signal::HUP).unwrap();
            assert!(timeout(SECOND, simulated).await.is_err());
        });
        assert!(summary.unwrap().is_repeatable());
        runq_exec::block_on(real).unwrap();
    });
}

#[test]
fn a_blocking_job_that_waits_for_a_task_is_named() {
    let failure = sim().watchdog(SECOND / 2).check(|| async {
        let (sender, receiver) = mpsc::channel::<()>();
        let job = spawn_blocking(move || receiver.recv());
        settle().await;
        drop(sender);
        job.await.unwrap().unwrap_err();
    });
    let failure = failure.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Stuck);
    assert_says(
        &failure,
        &["blocking job of task#1 (spawned at tests/tests/sim/outside.rs"],
    );
}

#[test]
fn the_watchdog_names_a_poll_that_never_returns_and_ends_the_process() {
    let hang = || async {
        let hog = named("hog", async { thread::sleep(60 * SECOND) });
        hog.await.unwrap();
    };
    let Some(child) = output_of(|| drop(sim().schedules(1).watchdog(SECOND / 5).check(hang)))
    else {
        return;
    };
    assert_eq!(child.status.code(), Some(101));
    assert_says(
        &String::from_utf8_lossy(&child.stderr),
        &[
            "a poll of hog (spawned at tests/tests/sim/outside.rs",
            "std's `Instant`",
            "exiting",
        ],
    );
}

#[test]
fn only_the_final_replays_panic_is_printed() {
    let Some(child) = output_of(|| {
        sim().check(lost_update).unwrap_err();
        std::panic::catch_unwind(|| panic!("an ordinary panic")).unwrap_err();
    }) else {
        return;
    };
    let printed = String::from_utf8_lossy(&child.stderr);
    assert!(child.status.success(), "{printed}");
    let count = |text| printed.matches(text).count();
    assert_eq!(
        (count("an update was lost"), count("an ordinary panic")),
        (1, 1),
        "{printed}"
    );
}
