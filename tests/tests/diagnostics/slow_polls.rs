//! The hook that reports slow polls.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use runq_exec::diagnostics::{SlowPoll, TaskKind};
use runq_exec::{Executor, Group, Strip, task};
use runq_exec_tests::{catch_panic, yield_times};

use crate::stats::work_for;

fn reporting(threshold: Duration) -> (Executor, Rc<RefCell<Vec<SlowPoll>>>) {
    let reports = Rc::new(RefCell::new(Vec::new()));
    let seen = reports.clone();
    let hook = move |slow: &SlowPoll| seen.borrow_mut().push(slow.clone());
    (
        Executor::builder().on_slow_poll(threshold, hook).build(),
        reports,
    )
}

#[test]
fn a_report_names_a_task_and_group_that_ended_with_the_poll() {
    let limit = Duration::from_millis(1);
    let (executor, reports) = reporting(limit);
    let tenant = Group::builder().name("ten\nant").build_in(&executor.root());
    let unnamed = Group::builder().build_in(&tenant);
    let (hog, work) = (
        task::Builder::new().name("hog"),
        async move { work_for(limit) },
    );
    let (hog, line) = (hog.spawn_in(&unnamed, work), line!());
    drop((tenant, unnamed));
    executor.run();

    let [slow] = &reports.take()[..] else {
        panic!("not one report")
    };
    let place = slow.task.location.unwrap();
    assert_eq!((place.file(), place.line()), (file!(), line));
    assert!(slow.duration >= limit);
    let start = format!(
        r#"task {} "hog" ({place}) in group "ten\nant" held"#,
        hog.id()
    );
    assert!(slow.to_string().starts_with(&start), "{slow}");
}

#[test]
fn polls_below_the_threshold_are_not_reported() {
    let (executor, reports) = reporting(Duration::MAX);
    executor.block_on(yield_times(10));
    assert_eq!(reports.take(), []);
}

#[test]
fn a_threshold_of_zero_reports_every_step_even_one_that_panics() {
    let (executor, reports) = reporting(Duration::ZERO);
    executor.spawn(async {});
    executor.runq().add(Strip::new(|| panic!("thunk")));
    assert!(catch_panic(|| executor.block_on(yield_times(1))).is_err());
    let kinds: Vec<_> = reports.take().iter().map(|slow| slow.task.kind).collect();
    assert_eq!(
        kinds,
        [TaskKind::BlockOn, TaskKind::Spawned, TaskKind::Strip]
    );
}

#[test]
fn a_hook_may_dump_and_its_panic_loses_no_task() {
    let hook = |_: &SlowPoll| assert!(runq_exec::dump().tasks().count() < 2);
    let executor = Executor::builder()
        .on_slow_poll(Duration::ZERO, hook)
        .build();
    let tasks = [1, 2, 3].map(|n| executor.spawn(async move { n }));
    assert!(catch_panic(|| executor.run()).is_err());
    executor.run();
    assert!(tasks.iter().all(|task| task.is_finished()));
}
