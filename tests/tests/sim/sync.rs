//! Plain functions that make their own executors and pools.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::future::pending;
use std::rc::Rc;

use futures::task::LocalSpawnExt;
use runq_exec::pool::{self, LocalPool};
use runq_exec::sim::FailureKind;
use runq_exec::time::{Instant, ManualClock, advance, sleep};
use runq_exec::{Executor, block_on, yield_now};
use runq_exec_tests::{Log, yield_times};

use crate::support::{SECOND, assert_says, sim};

fn logs(test: impl Fn(&Log)) -> Vec<String> {
    let (log, mut logs) = (Log::new(), BTreeSet::new());
    let summary = sim().exhaustive().check_sync(|| {
        test(&log);
        logs.insert(log.take());
    });
    assert!(summary.unwrap().is_complete());
    Vec::from_iter(logs)
}

#[test]
fn a_pools_tasks_interleave_in_every_way() {
    let logs = logs(|log| {
        let mut pool = LocalPool::new();
        for name in ["a", "b"] {
            pool.spawner().spawn_local(log.yielder(name, 2)).unwrap();
        }
        pool.run();
    });
    assert_eq!(logs.len(), 6);
}

#[test]
fn a_race_in_a_pool_test_is_found_and_replayed() {
    let test = || {
        let (mut pool, value) = (LocalPool::new(), Rc::new(Cell::new(0)));
        let (writer, reader) = (value.clone(), value);
        pool.spawner()
            .spawn_local(async move { writer.set(1) })
            .unwrap();
        let read = pool
            .spawner()
            .spawn_local_with_handle(async move { reader.get() });
        assert_eq!(pool.run_until(read.unwrap()), 1);
    };
    let failure = sim().check_sync(test).unwrap_err();
    assert!(
        failure.schedules() > 1 && failure.deviations() == 1,
        "{failure}"
    );
    assert!(sim().replay(failure.token()).check_sync(test).is_err());
}

#[test]
fn a_pools_own_future_sleeps_advances_and_deadlocks_as_a_task_does() {
    let search = sim().schedules(30).spurious_polls().new_wakers();
    let summary = search.check_sync(|| {
        LocalPool::new().run_until(async {
            let began = Instant::now();
            sleep(3600 * SECOND).await;
            yield_now().await;
            advance(SECOND).await;
            assert_eq!(began.elapsed(), 3601 * SECOND);
        });
        pool::block_on(async { sleep(3600 * SECOND).await });
    });
    summary.unwrap();
    let stuck = sim().check_sync(|| LocalPool::new().run_until(pending()));
    assert_says(&stuck.unwrap_err(), &["deadlock", "main waits"]);
}

#[test]
fn several_executors_each_take_choices() {
    let logs = logs(|log| {
        for names in [["a", "b"], ["c", "d"]] {
            let executor = Executor::fair();
            drop(names.map(|name| executor.spawn(log.yielder(name, 1))));
            executor.run();
        }
    });
    assert_eq!(
        logs,
        ["a1 b1 c1 d1", "a1 b1 d1 c1", "b1 a1 c1 d1", "b1 a1 d1 c1"]
    );
}

#[test]
fn executors_and_the_code_between_them_share_one_clock() {
    let summary = sim().schedules(2).check_sync(|| {
        let began = Instant::now();
        block_on(sleep(3600 * SECOND));
        assert_eq!(began.elapsed(), 3600 * SECOND);
        LocalPool::new().run_until(sleep(SECOND));
        assert_eq!(began.elapsed(), 3601 * SECOND);
    });
    summary.unwrap();
    let ahead = Instant::now()
        .into_std()
        .saturating_duration_since(std::time::Instant::now());
    assert!(ahead.is_zero(), "the virtual clock outlived its simulation");
}

#[test]
fn an_executor_keeps_a_clock_that_it_is_given() {
    let summary = sim().schedules(2).check_sync(|| {
        let clock = ManualClock::new();
        let executor = Executor::builder().clock(clock.clone()).build();
        let nap = executor.spawn(async { sleep(SECOND).await });
        executor.run_until_stalled();
        assert!(!nap.is_finished());
        clock.advance(SECOND);
        executor.run_until_stalled();
        assert!(nap.is_finished());
    });
    summary.unwrap();
}

#[test]
fn a_panic_that_the_executor_ignores_still_fails_the_run() {
    let failure = sim().check_sync(|| {
        let executor = Executor::fair();
        executor.spawn(async { panic!("unseen") });
        executor.run();
    });
    assert_says(&failure.unwrap_err(), &["panic:", "unseen"]);
}

#[test]
fn an_executor_that_outlives_its_simulation_still_runs() {
    let mut kept = None;
    sim()
        .schedules(1)
        .check_sync(|| kept = Some(Executor::fair()))
        .unwrap();
    let executor = kept.unwrap();
    assert!(executor.block_on(executor.spawn(yield_times(2))).is_ok());
}

#[test]
fn a_returned_error_fails_the_run() {
    let failure = sim()
        .try_check_sync(|| "x".parse::<u8>().map(drop))
        .unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Error);
    assert_says(&failure, &["InvalidDigit"]);
    assert!(
        sim()
            .schedules(2)
            .try_check(|| async { Ok::<_, ()>(()) })
            .is_ok()
    );
}
