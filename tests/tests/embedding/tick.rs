use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use runq_exec::time::{ManualClock, sleep};
use runq_exec::{Budget, Executor, Runq, Strip, next_tick, spawn, yield_now};
use runq_exec_tests::{catch_panic, with_deadline};

type Trace = Rc<RefCell<String>>;

fn spin(trace: &Trace, name: char) -> impl Future<Output = ()> + use<> {
    let trace = trace.clone();
    async move {
        loop {
            trace.borrow_mut().push(name);
            yield_now().await;
        }
    }
}

#[test]
fn a_budget_of_polls_runs_exactly_that_many() {
    let (executor, trace) = (Executor::fair(), Trace::default());
    executor.spawn(spin(&trace, 'a'));
    for polls in [0, 1, 61, 1_000] {
        let tick = executor.tick(Budget::Polls(polls));
        assert_eq!((tick.polls(), trace.take().len()), (polls, polls));
        assert!(tick.has_ready() && !tick.is_done());
    }
}

#[test]
fn a_tick_ends_when_nothing_is_ready_and_reports_the_next_deadline() {
    with_deadline(|| {
        for budget in [
            Budget::Polls(usize::MAX),
            Budget::Time(Duration::MAX),
            Budget::Round,
        ] {
            let clock = ManualClock::new();
            let executor = Executor::builder().clock(clock.clone()).build();
            executor.spawn(async { sleep(Duration::from_secs(5)).await });

            let tick = executor.tick(budget);
            assert_eq!(
                (tick.polls(), tick.has_ready(), tick.is_done()),
                (1, false, false)
            );
            assert_eq!(
                tick.next_deadline(),
                Some(clock.now() + Duration::from_secs(5))
            );

            clock.advance(Duration::from_secs(5));
            let tick = executor.tick(budget);
            assert_eq!(
                (tick.polls(), tick.is_done(), tick.next_deadline()),
                (1, true, None)
            );
        }
    });
}

#[test]
fn a_budget_of_time_ends_a_tick_of_tasks_that_never_block() {
    with_deadline(|| {
        let executor = Executor::builder().clock(ManualClock::new()).build();
        executor.spawn(spin(&Trace::default(), 'a'));
        assert_eq!(executor.tick(Budget::Time(Duration::ZERO)).polls(), 0);
        assert!(
            executor
                .tick(Budget::Time(Duration::from_millis(1)))
                .has_ready()
        );
    });
}

#[test]
fn a_round_runs_each_ready_strip_once_on_any_queue_at_any_depth() {
    for executor in [Executor::fair(), Executor::exclusive()] {
        let trace = Trace::default();
        executor.spawn(spin(&trace, 'a'));
        executor.spawn(spin(&trace, 'b'));
        let below = Runq::subordinate(&executor.runq(), Runq::exclusive());
        below.add(Strip::from_future(spin(&trace, 'c')));
        below.add(Strip::from_future(spin(&trace, 'd')));
        for _ in 0..3 {
            assert_eq!(executor.tick(Budget::Round).polls(), 4);
            assert_eq!(trace.take(), "abcd");
        }
    }
}

#[test]
fn what_a_round_spawns_waits_and_what_it_kills_does_not_run() {
    let (executor, trace) = (Executor::fair(), Trace::default());
    let (root, child) = (executor.runq(), spin(&trace, 'c'));
    executor.runq().add(Strip::new(move || {
        root.kill();
        spawn(child);
        None
    }));
    executor.spawn(spin(&trace, 'v'));
    assert_eq!(executor.tick(Budget::Round).polls(), 1);
    executor.tick(Budget::Round);
    assert_eq!(trace.take(), "c");
}

#[test]
fn next_tick_resumes_once_a_tick_whatever_the_budget() {
    let (executor, frames) = (Executor::fair(), Rc::new(Cell::new(0)));
    let counted = frames.clone();
    executor.spawn(async move {
        loop {
            counted.set(counted.get() + 1);
            next_tick().await;
        }
    });
    for frame in 1..=3 {
        assert!(!executor.tick(Budget::Polls(100)).has_ready());
        executor.run_until_stalled();
        assert_eq!(frames.get(), frame);
    }
}

#[test]
fn next_tick_under_block_on_ends_when_nothing_else_is_ready() {
    with_deadline(|| {
        runq_exec::block_on(async {
            let other = spawn(runq_exec_tests::yield_times(100));
            next_tick().await;
            assert!(other.is_finished());
        });
    });
}

#[test]
fn next_tick_outside_an_executor_says_so() {
    let panic = catch_panic(|| futures::executor::block_on(next_tick()));
    assert!(
        panic
            .unwrap_err()
            .message
            .contains("`next_tick` needs an executor")
    );
}
