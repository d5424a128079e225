//! `Handle::spawn` and `Handle::dump`, against adoption by the executor and against dropping it.

use std::future::pending;

use loom::thread;
use runq_exec::{Executor, Group, block_on};

use crate::model;
use crate::probes::{Probe, is_cancelled, result_of};

#[test]
fn a_spawn_ends_or_prevents_the_sleep() {
    model(|| {
        let executor = Executor::fair();
        let handle = executor.handle();
        // Only the new task lets `run` return.
        let keeper = executor.spawn(pending::<()>());
        let (future, life) = Probe::ready();
        let spawning = thread::spawn(move || {
            handle.spawn(async move {
                keeper.abort();
                future.await
            });
        });
        executor.run();
        spawning.join().unwrap();
        assert!(life.completed());
        life.assert_dropped_once_here();
    });
}

#[test]
fn an_abort_racing_adoption_is_not_lost() {
    model(|| {
        let executor = Executor::fair();
        let handle = executor.handle();
        // With the first slot taken, a wake that misses the task's key goes astray.
        executor.spawn(pending::<()>());
        let (future, life) = Probe::blocked();
        let spawning = thread::spawn(move || {
            let task = handle.spawn(future);
            task.abort();
            task
        });
        executor.run_until_stalled();
        let task = spawning.join().unwrap();
        executor.run_until_stalled();
        assert!(is_cancelled(result_of(task)));
        assert!(life.polls.get() <= 1);
        life.assert_dropped_once_here();
    });
}

#[test]
fn a_spawn_racing_the_executors_drop_is_cancelled() {
    model(|| {
        let executor = Executor::fair();
        let handle = executor.handle();
        let (future, life) = Probe::ready();
        let spawning = thread::spawn(move || is_cancelled(block_on(handle.spawn(future))));
        drop(executor);
        assert!(spawning.join().unwrap());
        assert_eq!(life.polls.get(), 0);
        life.assert_dropped_once();
    });
}

#[test]
fn a_spawn_and_abort_racing_the_last_run_and_the_drop_end_once() {
    model(|| {
        let executor = Executor::fair();
        let handle = executor.handle();
        let (future, life) = Probe::ready();
        let spawning = thread::spawn(move || {
            let task = handle.spawn(future);
            task.abort();
            task
        });
        executor.run_until_stalled();
        drop(executor);
        let task = spawning.join().unwrap();
        assert_eq!(is_cancelled(result_of(task)), !life.completed());
        life.assert_dropped_once();
    });
}

#[test]
fn a_spawn_racing_the_drop_of_its_group_still_runs_there() {
    model(|| {
        let executor = Executor::fair();
        let group = Group::builder().name("tenant").build_in(&executor.root());
        let handle = group.handle();
        let spawning = thread::spawn(move || handle.spawn(async { Group::current().name() }));
        drop(group);
        executor.run_until_stalled();
        let name = executor.block_on(spawning.join().unwrap()).unwrap();
        assert_eq!(name.as_deref(), Some("tenant"));
        assert!(!executor.dump().to_string().contains("tenant"));
    });
}

#[test]
fn a_group_spawn_racing_the_executors_drop_is_cancelled() {
    model(|| {
        let executor = Executor::fair();
        let handle = Group::builder().build_in(&executor.root()).handle();
        let (future, life) = Probe::ready();
        let spawning = thread::spawn(move || handle.spawn(future));
        drop(executor);
        assert!(is_cancelled(result_of(spawning.join().unwrap())));
        assert_eq!(life.polls.get(), 0);
        life.assert_dropped_once();
    });
}

#[test]
fn a_dump_request_racing_the_last_run_and_the_drop_wakes_the_asker() {
    model(|| {
        let executor = Executor::fair();
        let handle = executor.handle();
        let (future, life) = Probe::blocked();
        let id = executor.spawn(future).id();
        let asking = thread::spawn(move || block_on(handle.dump()));
        executor.run_until_stalled();
        drop(executor);
        let dump = asking.join().unwrap();
        assert!(dump.is_none_or(|dump| dump.task(id).is_some()));
        life.assert_dropped_once_here();
    });
}
