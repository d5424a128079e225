//! Dropping an executor, and using what it leaves behind.

use std::cell::RefCell;
use std::future::pending;
use std::rc::Rc;

use futures::FutureExt;
use futures::task::{LocalSpawn, LocalSpawnExt, Spawn, SpawnExt};
use runq_exec::{Executor, JoinHandle, Runq, UnhandledPanic, spawn};
use runq_exec_tests::{
    DropCounter, Gate, OnDrop, catch_panic, on_another_thread, panic_message, with_deadline,
};
use tokio_test::{assert_pending, assert_ready, task};

use crate::support::{doomed, stuck};

fn is_cancelled<T>(handle: JoinHandle<T>) -> bool {
    matches!(handle.now_or_never(), Some(Err(error)) if error.is_cancelled())
}

#[test]
fn dropping_the_executor_drops_every_strip_once_even_while_its_queues_are_held() {
    let (ex, drops) = (Executor::fair(), DropCounter::new());
    let (root, _spawner, _handle) = (ex.runq(), ex.spawner(), ex.handle());
    let sub = Runq::subordinate(&root, Runq::fair());
    let blocked = ex.spawn(drops.track(pending::<()>()));
    sub.add(stuck(&drops));
    ex.run_until_stalled();
    let unpolled = ex.spawn(drops.track(async {}));
    root.add(doomed(&drops));
    assert_eq!(drops.count(), 0);
    drop(ex);
    assert_eq!(drops.count(), 4);
    assert!(is_cancelled(blocked) && is_cancelled(unpolled));
}

#[test]
fn dropping_the_executor_wakes_a_joiner_and_keeps_a_finished_tasks_output() {
    let ex = Executor::fair();
    let (finished, mut joiner) = (
        ex.spawn(async { 7 }),
        task::spawn(ex.spawn(pending::<()>())),
    );
    ex.run_until_stalled();
    assert_pending!(joiner.poll());
    drop(ex);
    assert!(joiner.is_woken());
    assert!(assert_ready!(joiner.poll()).unwrap_err().is_cancelled());
    assert_eq!(finished.now_or_never().unwrap().unwrap(), 7);
}

#[test]
fn dropping_the_executor_cancels_a_spawn_still_on_its_way_from_another_thread() {
    let (ex, drops) = (Executor::fair(), DropCounter::new());
    let handle = ex.handle();
    let task = on_another_thread(|| handle.spawn(drops.track(async {})));
    drop(ex);
    assert_eq!(drops.count(), 1);
    assert!(is_cancelled(task));
}

#[test]
fn spawning_on_a_dead_executor_is_refused_and_drops_the_future() {
    let (ex, drops) = (Executor::fair(), DropCounter::new());
    let (spawner, handle) = (ex.spawner(), ex.handle());
    assert!(spawner.status().is_ok() && spawner.status_local().is_ok() && handle.status().is_ok());
    drop(ex);
    let future = || drops.track(async {});
    for refusal in [
        spawner.status(),
        spawner.status_local(),
        handle.status(),
        SpawnExt::spawn(&spawner, future()),
        LocalSpawnExt::spawn_local(&spawner, future()),
        SpawnExt::spawn(&handle, future()),
    ] {
        assert!(refusal.unwrap_err().is_shutdown());
    }
    assert!(is_cancelled(spawner.spawn(future())));
    assert!(is_cancelled(handle.spawn(future())));
    assert!(on_another_thread(|| is_cancelled(handle.spawn(future()))));
    assert_eq!(drops.count(), 6);
}

#[test]
fn a_spawn_from_a_destructor_at_shutdown_is_cancelled_also_during_a_panic() {
    with_deadline(|| {
        for panicking in [false, true] {
            let (ex, drops, handles) = (
                Executor::fair(),
                DropCounter::new(),
                Rc::new(RefCell::new(Vec::new())),
            );
            let (spawner, handle, counter, spawned) =
                (ex.spawner(), ex.handle(), drops.clone(), handles.clone());
            let destructor = OnDrop::new(move || {
                let future = || counter.track(async {});
                spawned.replace(vec![
                    spawner.spawn(future()),
                    handle.spawn(future()),
                    spawn(future()),
                ]);
            });
            ex.spawn(destructor.hold_for_ever());
            ex.run_until_stalled();
            let outcome = catch_panic(move || {
                let _dropped_here = ex;
                assert!(!panicking, "boom");
            });
            assert_eq!((outcome.is_err(), drops.count()), (panicking, 3));
            assert_eq!(
                handles
                    .take()
                    .into_iter()
                    .map(is_cancelled)
                    .collect::<Vec<_>>(),
                [true; 3]
            );
        }
    });
}

#[test]
fn destructors_that_panic_at_shutdown_never_unwind_and_every_task_is_dropped() {
    with_deadline(|| {
        for panicking in [false, true] {
            let ex = Executor::builder()
                .unhandled_panic(UnhandledPanic::Unwind)
                .build();
            let (drops, mut kept) = (DropCounter::new(), Vec::new());
            let bomb = || OnDrop::new(|| panic!("destructor"));
            for _ in 0..2 {
                ex.run_until_stalled();
                kept.push(ex.spawn(bomb().hold_for_ever()));
                ex.spawn(bomb().hold_for_ever());
                ex.spawn(drops.track(pending::<()>()));
            }
            let in_a_thunk = bomb();
            ex.runq().push(crate::support::act(|| drop(in_a_thunk)));
            let outcome = catch_panic(move || {
                let _dropped_here = ex;
                assert!(!panicking, "boom");
            });
            assert_eq!(
                outcome.err().map(|panic| panic.message).as_deref(),
                panicking.then_some("boom")
            );
            assert_eq!(drops.count(), 2);
            for handle in kept {
                assert_eq!(
                    panic_message(handle.now_or_never().unwrap().unwrap_err().into_panic()),
                    "destructor"
                );
            }
        }
    });
}

#[test]
fn a_destructor_at_shutdown_may_wake_and_abort_other_tasks_and_none_is_polled() {
    with_deadline(|| {
        let (ex, drops, [before, after]) = (
            Executor::fair(),
            DropCounter::new(),
            [Gate::new(), Gate::new()],
        );
        let victim = ex.spawn(drops.track(before.wait()));
        let gates = [before.clone(), after.clone()];
        let destructor = OnDrop::new(move || {
            gates.iter().for_each(Gate::open);
            victim.abort();
        });
        ex.spawn(destructor.hold_for_ever());
        ex.spawn(drops.track(after.wait()));
        ex.run_until_stalled();
        drop(ex);
        assert_eq!((drops.count(), before.polls(), after.polls()), (2, 1, 1));
    });
}

#[test]
fn a_task_may_drop_another_executor() {
    with_deadline(|| {
        let (ex, other, drops) = (Executor::fair(), Executor::fair(), DropCounter::new());
        let victim = other.spawn(drops.track(pending::<()>()));
        let next = ex.block_on(async {
            drop(other);
            spawn(async { 7 }).await
        });
        assert_eq!(
            (next.unwrap(), drops.count(), is_cancelled(victim)),
            (7, 1, true)
        );
    });
}

#[test]
fn a_task_stepped_by_hand_may_drop_its_own_executor() {
    with_deadline(|| {
        let (ex, drops) = (Executor::fair(), DropCounter::new());
        let (root, spawner, counter) = (ex.runq(), ex.spawner(), drops.clone());
        let task = spawner.spawn(drops.track(async move {
            drop(ex);
            assert_eq!(counter.count(), 0, "dropped in the middle of its poll");
            pending::<()>().await;
        }));
        assert!(root.step());
        assert_eq!((drops.count(), is_cancelled(task)), (1, true));
    });
}

#[test]
fn an_executor_in_a_thread_local_drops_its_tasks_when_the_thread_ends() {
    thread_local!(static EXECUTOR: RefCell<Option<Executor>> = const { RefCell::new(None) });

    with_deadline(|| {
        // Thread-locals are destroyed in an order that depends on their first use.
        for ours_first in [false, true] {
            let drops = DropCounter::new();
            let task = on_another_thread(|| {
                if ours_first {
                    EXECUTOR.set(None);
                }
                let ex = Executor::fair();
                let task = ex.spawn(drops.track(pending::<()>()));
                ex.run_until_stalled();
                EXECUTOR.set(Some(ex));
                task
            });
            assert_eq!((drops.count(), is_cancelled(task)), (1, true));
        }
    });
}
