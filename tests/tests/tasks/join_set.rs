use std::cell::Cell;
use std::future::pending;
use std::panic::AssertUnwindSafe;
use std::thread;

use futures::FutureExt;
use futures::channel::oneshot;
use runq_exec::task::{self, JoinSet};
use runq_exec::{Executor, Group, Handle, spawn, yield_now};
use runq_exec_tests::{DropCounter, Gate, Log, assert_panics_here, panic_message, yield_times};

use crate::run;

#[test]
fn tasks_are_joined_in_the_order_in_which_they_ended() {
    run(async || {
        let mut set: JoinSet<_> = [3, 1]
            .into_iter()
            .map(|n| yield_times(n).map(move |()| n))
            .collect();
        set.extend([yield_times(2).map(|()| 2)]);
        assert!(set.try_join_next().is_none());
        yield_times(10).await;
        assert_eq!(set.len(), 3);
        assert_eq!(set.try_join_next().unwrap().unwrap(), 1);
        assert_eq!(set.join_all().await, [2, 3]);
    });
}

#[test]
fn each_result_carries_its_tasks_id() {
    run(async || {
        let mut set = JoinSet::new();
        let fine = set.spawn_local(async { task::id() }).id();
        let broken = set.spawn(async { panic!("broken") }).id();
        let stopped = set.spawn(pending());
        assert_eq!(
            set.join_next_with_id().await.unwrap().unwrap(),
            (fine, fine)
        );
        let error = set.join_next().await.unwrap().unwrap_err();
        assert_eq!((error.id(), error.is_panic()), (broken, true));
        stopped.abort();
        let error = set.join_next().await.unwrap().unwrap_err();
        assert_eq!((error.id(), error.is_cancelled()), (stopped.id(), true));
        assert!(set.join_next().await.is_none() && set.is_empty());
    });
}

#[test]
fn a_dropped_join_loses_nothing_and_the_next_joiner_is_woken() {
    run(async || {
        let (mut set, gate) = (JoinSet::new(), Gate::new());
        set.spawn(gate.wait().map(|()| 5));
        assert!(set.join_next().now_or_never().is_none());
        let joiner = spawn(set.join_all());
        yield_now().await;
        gate.open();
        assert_eq!(joiner.await.unwrap(), [5]);
    });
}

#[test]
fn dropping_the_set_aborts_its_tasks() {
    run(async || {
        let drops = DropCounter::new();
        let set: JoinSet<()> = (0..3).map(|_| drops.track(pending())).collect();
        yield_now().await;
        assert_eq!(drops.count(), 0);
        drop(set);
        yield_now().await;
        assert_eq!(drops.count(), 3);
    });
}

#[test]
fn shutdown_waits_for_the_drops_and_leaves_the_set_usable() {
    run(async || {
        let drops = DropCounter::new();
        let mut set: JoinSet<u8> = (0..3).map(|_| drops.track(pending())).collect();
        set.shutdown().await;
        assert_eq!((drops.count(), set.len()), (3, 0));
        set.spawn_blocking(|| 1);
        assert_eq!(set.join_all().await, [1]);
    });
}

#[test]
fn detached_tasks_run_on_and_are_not_taken_for_later_ones() {
    run(async || {
        let (mut set, gate, log) = (JoinSet::new(), Gate::new(), Log::new());
        set.spawn(async {});
        set.spawn(log.after(gate.wait(), "ran"));
        yield_now().await;
        set.detach_all();
        set.extend([pending(), pending()]);
        gate.open();
        yield_now().await;
        assert_eq!(log.take(), "ran");
        assert!(set.try_join_next().is_none());
        assert_eq!(set.len(), 2);
    });
}

#[test]
fn join_all_passes_on_a_failure_and_aborts_the_rest() {
    run(async || {
        for (cancel, expected) in [(false, "broken"), (true, "was cancelled")] {
            let (mut set, drops) = (JoinSet::<()>::new(), DropCounter::new());
            set.spawn(drops.track(pending()));
            let failing = set.spawn(async { panic!("broken") });
            if cancel {
                failing.abort();
            }
            let panic = AssertUnwindSafe(set.join_all()).catch_unwind().await;
            assert!(panic_message(panic.unwrap_err()).contains(expected));
            yield_now().await;
            assert_eq!(drops.count(), 1);
        }
    });
}

#[test]
fn it_takes_tasks_that_are_finished_in_a_group_or_on_a_dead_executor() {
    let dead = Executor::fair().handle();
    run(async move || {
        let finished = spawn(async { 1 });
        yield_now().await;
        let mut set = JoinSet::new();
        set.insert(Group::builder().build().spawn(async { 2 }));
        set.spawn_on(async { 0 }, &dead);
        set.insert(finished);
        assert!(set.try_join_next().unwrap().unwrap_err().is_cancelled());
        assert_eq!(set.join_all().await, [1, 2]);
    });
}

#[test]
fn no_result_is_lost_when_tasks_end_on_another_thread() {
    run(async || {
        let (send_handle, handle) = oneshot::channel();
        let (stop, stopped) = oneshot::channel::<()>();
        let worker = thread::spawn(|| {
            runq_exec::block_on(async {
                send_handle.send(Handle::current()).unwrap();
                stopped.await.unwrap();
            });
        });
        let (handle, mut set) = (handle.await.unwrap(), JoinSet::new());
        for n in 0..20_000 {
            set.spawn_on(async move { n }, &handle);
        }
        let mut outputs = set.join_all().await;
        outputs.sort_unstable();
        assert!(outputs.into_iter().eq(0..20_000));
        stop.send(()).unwrap();
        worker.join().unwrap();
    });
}

/// A scan of the set at each join would take 10^10 steps, and miss the deadline.
#[test]
fn joining_does_not_look_at_the_tasks_that_are_still_running() {
    run(async || {
        let mut set: JoinSet<u32> = (0..100_000).map(|_| pending()).collect();
        for n in 0..100_000 {
            set.spawn(async move { n });
            assert_eq!(set.join_next().await.unwrap().unwrap(), n);
        }
    });
}

#[test]
fn a_set_is_send_and_sync_and_needs_an_executor_only_to_spawn() {
    fn shareable<T: Send + Sync + Unpin>(value: T) -> T {
        value
    }
    let mut set = shareable(JoinSet::<Cell<u8>>::new());
    assert!(assert_panics_here(|| set.spawn(pending())).contains("needs an executor"));
    assert!(set.is_empty());
}
