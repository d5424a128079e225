//! What `block_in_place` leaves running, and what its closure sees.

mod support;

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use futures::future::try_join_all;
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::runtime::{Builder, Handle};
use tokio::task::{self, block_in_place};
use tokio::time::sleep;

use support::{multi_thread, once_waiting, run_tasks, with_deadline, with_workers};

/// A closure that blocks until the sender is dropped, and a receiver that hears it start.
fn gate() -> (impl FnOnce(), mpsc::Receiver<()>, mpsc::Sender<()>) {
    let ((tell, told), (hold, held)) = (mpsc::channel(), mpsc::channel());
    let block = move || {
        tell.send(()).unwrap();
        held.recv().unwrap_err();
    };
    (block, told, hold)
}

#[test]
fn it_returns_while_every_worker_waits_for_its_lock() {
    with_deadline(|| {
        for workers in [1, 4] {
            let (runtime, lock) = (with_workers(workers), Arc::new(Mutex::new(0)));
            let ((block, started, hold), held_lock) = (gate(), lock.clone());
            let mut tasks = vec![runtime.spawn(async move {
                let mut guard = held_lock.lock().unwrap();
                block_in_place(block);
                *guard += 1;
            })];
            started.recv().unwrap();
            for _ in 0..workers {
                let ((tell, told), lock) = (mpsc::channel(), lock.clone());
                tasks.push(runtime.spawn(async move {
                    tell.send(()).unwrap();
                    *lock.lock().unwrap() += 1;
                }));
                told.recv().unwrap();
            }
            drop(hold);
            runtime.block_on(try_join_all(tasks)).unwrap();
            assert_eq!(*lock.lock().unwrap(), workers + 1);
        }
    });
}

#[test]
fn it_frees_its_own_worker_under_the_context_of_another_runtime() {
    with_deadline(|| {
        // tokio moves the worker to a thread of `other`, which must therefore be dropped last.
        let (other, runtime) = (with_workers(1), with_workers(1));
        let ((block, started, _hold), handle) = (gate(), other.handle().clone());
        runtime.spawn(async move {
            let _entered = handle.enter();
            block_in_place(block);
        });
        started.recv().unwrap();
        run_tasks(&runtime, 1);
    });
}

#[test]
fn other_tasks_run_while_the_blocking_pool_is_full() {
    with_deadline(|| {
        let mut builder = Builder::new_multi_thread();
        let runtime = builder
            .worker_threads(2)
            .max_blocking_threads(1)
            .build()
            .unwrap();
        let (job, started, _hold_job) = gate();
        runtime.spawn_blocking(job);
        started.recv().unwrap();
        let (block, started, _hold_task) = gate();
        runtime.spawn(async { block_in_place(block) });
        started.recv().unwrap();
        run_tasks(&runtime, 8);
    });
}

#[test]
fn it_returns_while_the_blocking_pool_is_full() {
    with_deadline(|| {
        let mut builder = Builder::new_multi_thread();
        let runtime = builder
            .worker_threads(1)
            .max_blocking_threads(1)
            .build()
            .unwrap();
        let (job, started, _hold) = gate();
        runtime.spawn_blocking(job);
        started.recv().unwrap();
        runtime
            .block_on(runtime.spawn(async { block_in_place(|| ()) }))
            .unwrap();
        run_tasks(&runtime, 1);
    });
}

#[test]
fn the_only_worker_serves_a_nested_block_on() {
    with_deadline(|| {
        let runtime = with_workers(1);
        let task = runtime.spawn(async {
            let child = tokio::spawn(async {});
            let waits = async {
                child.await.unwrap();
                sleep(Duration::from_millis(2)).await;
                let (mut near, far) = UnixStream::pair().unwrap();
                once_waiting(near.read(&mut [0]), || drop(far)).await
            };
            block_in_place(|| Handle::current().block_on(waits))
        });
        assert_eq!(runtime.block_on(task).unwrap().unwrap(), 0);
    });
}

fn id_in_block_on() -> Option<task::Id> {
    Handle::current().block_on(async { task::try_id() })
}

#[test]
fn a_task_keeps_its_id() {
    let runtime = multi_thread();
    let task = runtime.spawn(async {
        [
            block_in_place(task::try_id),
            block_in_place(id_in_block_on),
            task::try_id(),
        ]
    });
    let id = task.id();
    assert_eq!(runtime.block_on(task).unwrap(), [Some(id); 3]);
}

#[test]
fn a_blocking_job_keeps_its_id() {
    let runtime = multi_thread();
    let job = runtime.spawn_blocking(|| {
        [
            block_in_place(task::try_id),
            id_in_block_on(),
            task::try_id(),
        ]
    });
    let id = job.id();
    assert_eq!(runtime.block_on(job).unwrap(), [Some(id); 3]);
}
