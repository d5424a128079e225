//! Tasks that count on staying on one thread. Each `racy` test needs one move, and the others pass.

use std::cell::Cell;
use std::thread;
use std::time::Duration;

use tokio::runtime::Builder;
use tokio::sync::oneshot;
use tokio::task::{self, LocalSet, yield_now};
use tokio::time::sleep;

const TICK: Duration = Duration::from_millis(1);

thread_local!(static REQUEST: Cell<usize> = const { Cell::new(0) });
tokio::task_local!(static OWN_REQUEST: usize);

struct Guard;

impl Guard {
    fn enter() -> Self {
        REQUEST.set(REQUEST.get() + 1);
        Self
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        REQUEST.set(REQUEST.get().checked_sub(1).expect("it was entered here"));
    }
}

async fn stays_during(wait: impl Future) {
    let before = thread::current().id();
    wait.await; // compared
    assert_eq!(thread::current().id(), before);
}

async fn stays() {
    for _ in 0..3 {
        tokio::spawn(yield_now());
        stays_during(sleep(TICK)).await;
        stays_during(yield_now()).await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn thread_local_racy() {
    let task = tokio::spawn(async {
        REQUEST.set(7);
        for _ in 0..50 {
            tokio::spawn(async {});
            sleep(TICK).await; // set
            assert_eq!(REQUEST.get(), 7);
        }
    });
    task.await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn thread_id_racy() {
    tokio::spawn(stays()).await.unwrap();
}

/// Each task is polled once.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn one_of_two_tasks_starts_elsewhere_racy() {
    let thread_of_a_task = || tokio::spawn(async { std::thread::current().id() });
    let first = thread_of_a_task().await.unwrap();
    tokio::time::sleep(std::time::Duration::from_millis(1)).await;
    assert_eq!(first, thread_of_a_task().await.unwrap());
}

#[tokio::test(flavor = "multi_thread")]
async fn guard_across_yield_racy() {
    let task = async {
        let _guard = Guard::enter();
        yield_now().await; // yielded
    };
    tokio::spawn(task).await.unwrap();
}

/// The task begins while the workers are starting, and is woken from another thread.
#[test]
fn guard_across_receive_racy() {
    let runtime = Builder::new_multi_thread().enable_all().build().unwrap();
    let (sender, receiver) = oneshot::channel();
    let task = runtime.spawn(async {
        let _guard = Guard::enter();
        receiver.await.unwrap(); // received
    });
    runtime.block_on(async {
        sleep(TICK).await;
        sender.send(()).unwrap();
        task.await.unwrap();
    });
}

#[tokio::test(flavor = "multi_thread")]
async fn one_late_await_racy() {
    let tasks = [0, 1, 2].map(|number| {
        tokio::spawn(async move {
            for round in 0..100 {
                match (number, round) {
                    (1, 87) => stays_during(sleep(TICK)).await,
                    _ => sleep(TICK).await,
                }
            }
        })
    });
    for task in tasks {
        task.await.unwrap();
    }
}

/// A move at both awaits would bring it back.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn one_of_two_awaits_racy() {
    let twice = async {
        sleep(TICK).await;
        sleep(TICK).await;
    };
    tokio::spawn(stays_during(twice)).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn task_local() {
    let task = OWN_REQUEST.scope(7, async {
        for _ in 0..5 {
            sleep(TICK).await;
            assert_eq!(OWN_REQUEST.get(), 7);
        }
    });
    tokio::spawn(task).await.unwrap();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn one_worker() {
    tokio::spawn(stays()).await.unwrap();
}

#[tokio::test]
async fn current_thread() {
    tokio::spawn(stays()).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn future_of_block_on() {
    stays().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn block_on_in_place() {
    let block = || tokio::runtime::Handle::current().block_on(stays());
    let task = tokio::spawn(async move { task::block_in_place(block) });
    task.await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn local_set() {
    let set = LocalSet::new();
    set.run_until(set.spawn_local(stays())).await.unwrap();
}
