//! What the simulation's tests share.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::rc::Rc;
use std::time::Duration;

use runq_exec::sim::{Failure, Sim};
use runq_exec::{Group, JoinHandle, task, yield_now};
use runq_exec_tests::Log;

pub const SECOND: Duration = Duration::from_secs(1);

/// A search that does not wait for other threads before it reports a deadlock.
pub fn sim() -> Sim {
    Sim::new().foreign_wait(Duration::ZERO)
}

#[track_caller]
pub fn named<F: Future + 'static>(name: &str, future: F) -> JoinHandle<F::Output> {
    task::Builder::new().name(name).spawn(future)
}

/// The log of each schedule of an exhaustive search, which must finish.
#[track_caller]
pub fn every_log(sim: Sim, test: impl AsyncFn(Log)) -> Vec<String> {
    let (log, logs) = (Log::new(), std::cell::RefCell::new(Vec::new()));
    let summary = sim.exhaustive().check(|| async {
        test(log.clone()).await;
        logs.borrow_mut().push(log.take());
    });
    let summary = summary.unwrap();
    assert!(summary.is_complete(), "{summary}");
    assert_eq!(summary.schedules(), logs.borrow().len());
    logs.into_inner()
}

/// The different logs that any schedule gives, sorted.
#[track_caller]
pub fn outcomes(sim: Sim, test: impl AsyncFn(Log)) -> Vec<String> {
    Vec::from_iter(BTreeSet::from_iter(every_log(sim, test)))
}

/// Runs `spawn_all` in a new group, and wakes once, when all that it spawned has ended.
pub async fn in_group(spawn_all: impl FnOnce(&Group)) {
    let group = Group::builder().build();
    spawn_all(&group);
    group.join().await;
}

/// The failure that `sim` finds, whose token must give the same one again.
#[track_caller]
pub fn found_and_replayed<F: Future<Output = ()>>(sim: Sim, test: impl Fn() -> F) -> Failure {
    let failure = sim.check(&test).expect_err("no schedule failed");
    assert!(failure.is_repeatable(), "{failure}");
    let again = sim.replay(failure.token()).check(&test);
    let again = again.expect_err("the token's schedule passed");
    let facts = |it: &Failure| (it.kind(), it.token().to_owned());
    assert_eq!(facts(&again), facts(&failure));
    failure
}

/// The line of the caller's file that ends with the comment `marker`, as a report gives it.
#[track_caller]
pub fn line_of(marker: &str) -> String {
    let file = std::panic::Location::caller().file();
    let text = std::fs::read_to_string(format!("{}/../{file}", env!("CARGO_MANIFEST_DIR")));
    let is_marked = |line: &str| line.ends_with(&format!("// {marker}"));
    let index = text.unwrap().lines().position(is_marked);
    format!("{file}:{}:", index.unwrap() + 1)
}

#[track_caller]
pub fn assert_says(report: &impl Display, parts: &[&str]) {
    let report = report.to_string();
    for part in parts {
        assert!(report.contains(part), "{part:?} is not in:\n{report}");
    }
}

/// Passes in production's order, where the first task has written before the second reads.
pub async fn lost_update() {
    let count = Rc::new(Cell::new(0));
    let add = |delay: usize| {
        let count = count.clone();
        async move {
            runq_exec_tests::yield_times(delay).await;
            let seen = count.get();
            yield_now().await;
            count.set(seen + 1);
        }
    };
    for task in [named("early", add(0)), named("late", add(2))] {
        task.await.unwrap();
    }
    assert_eq!(count.get(), 2, "an update was lost");
}
