//! The counters of groups and executors.

use std::future::pending;
use std::time::{Duration, Instant};

use runq_exec::sim::Sim;
use runq_exec::{Executor, Group, Turn};
use runq_exec_tests::{Log, yield_times};

/// Holds the thread for at least `time`.
pub fn work_for(time: Duration) {
    let start = Instant::now();
    while start.elapsed() < time {}
}

#[test]
fn counters_include_subgroups_and_not_siblings() {
    let executor = Executor::fair();
    let [outer, sibling] = [(); 2].map(|()| Group::builder().build_in(&executor.root()));
    let inner = Group::builder().build_in(&outer);
    outer.spawn(pending::<()>());
    inner.spawn(pending::<()>());
    inner.spawn(yield_times(99));
    sibling.spawn(yield_times(4));
    assert_eq!(executor.stats().tasks, 4);
    executor.run_until_stalled();

    let all = [
        inner.stats(),
        outer.stats(),
        sibling.stats(),
        executor.stats(),
    ];
    let counts = all.map(|stats| (stats.tasks, stats.polls));
    assert_eq!(counts, [(1, 101), (2, 102), (0, 5), (2, 107)]);
    assert_eq!(executor.dump().root.groups[0].stats, outer.stats());
}

#[test]
fn busy_time_is_absent_unless_switched_on_even_for_a_timed_turn() {
    let executor = Executor::fair();
    let timed = Group::builder().turn(Turn::Time(Duration::from_millis(1)));
    let group = timed.build_in(&executor.root());
    group.spawn(async {});
    executor.run();
    assert_eq!(
        (group.stats().busy_time, executor.stats().busy_time),
        (None, None)
    );
}

#[test]
fn busy_time_goes_to_the_group_that_worked_and_those_above() {
    let work = Duration::from_millis(2);
    let executor = Executor::builder().measure_busy_time().build();
    let [busy, idle] = [(); 2].map(|()| Group::builder().build_in(&executor.root()));
    busy.spawn(async move { work_for(work) });
    executor.run();
    assert!(busy.stats().busy_time >= Some(work));
    assert_eq!(executor.stats().busy_time, busy.stats().busy_time);
    assert_eq!(idle.stats().busy_time, Some(Duration::ZERO));
}

#[test]
fn timing_polls_does_not_change_their_order() {
    let trace = |executor: Executor| {
        let log = Log::new();
        let group = Group::builder()
            .turn(Turn::Polls(3))
            .build_in(&executor.root());
        group.spawn(log.yielder("a", 70));
        group.spawn(log.yielder("b", 5));
        executor.spawn(log.yielder("c", 40));
        executor.block_on(log.yielder("main", 50));
        log.take()
    };
    let timed = Executor::builder().measure_busy_time().build();
    assert_eq!(trace(timed), trace(Executor::fair()));
}

#[test]
fn a_simulation_charges_each_poll_a_fixed_time_and_reports_none_as_slow() {
    let test = || {
        let executor = Executor::builder()
            .measure_busy_time()
            .on_slow_poll(Duration::ZERO, |slow| panic!("{slow}"))
            .build();
        executor.block_on(yield_times(2));
        assert_eq!(executor.stats().busy_time, Some(Duration::from_micros(30)));
    };
    Sim::new().schedules(1).check_sync(test).unwrap();
}
