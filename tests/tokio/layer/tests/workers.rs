//! An idle worker takes the work that a busy one cannot.

mod support;

use std::process::Stdio;
use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;

use futures::StreamExt;
use futures::future::try_join_all;
use futures::stream::FuturesUnordered;
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::sync::watch;
use tokio::time::sleep;

use support::{
    block_a_worker, multi_thread, once_waiting, run_tasks, spawn_and_poll, with_deadline,
    with_workers,
};

/// Every `workers`th of these blocks until each worker is running one.
fn uneven_work(workers: usize) -> impl Iterator<Item = impl Future<Output = ()>> {
    let barrier = Arc::new(Barrier::new(workers));
    (0..workers * workers).map(move |index| {
        let barrier = barrier.clone();
        async move {
            if index % workers == 0 {
                barrier.wait();
            }
        }
    })
}

#[test]
fn producers_run_beside_a_blocked_consumer() {
    with_deadline(|| {
        let runtime = multi_thread();
        let ((tell, told), (produce, products)) = (mpsc::channel(), mpsc::channel());
        let consumer = runtime.spawn(async move {
            tell.send(()).unwrap();
            products.iter().count()
        });
        told.recv().unwrap();
        for produce in vec![produce; 8] {
            runtime.spawn(async move { produce.send(()).unwrap() });
        }
        assert_eq!(runtime.block_on(consumer).unwrap(), 8);
    });
}

#[test]
fn timers_fire_beside_a_blocked_worker() {
    with_deadline(|| {
        let runtime = multi_thread();
        let _blocked = block_a_worker(&runtime);
        // On tokio, this makes sure that the free worker is the one with the driver.
        run_tasks(&runtime, 1);
        let sleeps = || async {
            let sleeps = (0..4).map(|_| sleep(Duration::from_millis(5)));
            sleeps.collect::<FuturesUnordered<_>>().count().await
        };
        runtime.block_on(sleeps());
        runtime.block_on(runtime.spawn(sleeps())).unwrap();
    });
}

#[test]
fn sockets_are_served_beside_a_blocked_worker() {
    with_deadline(|| {
        let runtime = multi_thread();
        let _blocked = block_a_worker(&runtime);
        // On tokio, this makes sure that the free worker is the one with the driver.
        run_tasks(&runtime, 1);
        let read = || async {
            let (mut near, far) = UnixStream::pair().unwrap();
            once_waiting(near.read(&mut [0]), || drop(far))
                .await
                .unwrap()
        };
        runtime.block_on(read());
        runtime
            .block_on(try_join_all([runtime.spawn(read()), runtime.spawn(read())]))
            .unwrap();
    });
}

#[test]
fn tasks_spawned_from_outside_reach_every_worker() {
    with_deadline(|| {
        for workers in [2, 4, 64] {
            let runtime = with_workers(workers);
            let tasks = uneven_work(workers).map(|it| runtime.spawn(it));
            runtime.block_on(try_join_all(tasks)).unwrap();
        }
    });
}

#[test]
fn tasks_spawned_by_a_task_reach_every_worker() {
    with_deadline(|| {
        for workers in [2, 4, 64] {
            let runtime = with_workers(workers);
            let parent = async move { try_join_all(uneven_work(workers).map(tokio::spawn)).await };
            runtime.block_on(runtime.spawn(parent)).unwrap().unwrap();
        }
    });
}

#[test]
fn tasks_that_last_ran_on_one_worker_reach_every_worker() {
    with_deadline(|| {
        for is_woken_by_a_task in [false, true] {
            let runtime = multi_thread();
            let (start, started) = watch::channel(());
            let blocked = block_a_worker(&runtime);
            let tasks = Vec::from_iter(uneven_work(2).map(|work| {
                let mut started = started.clone();
                spawn_and_poll(&runtime, async move {
                    started.changed().await.unwrap();
                    work.await
                })
            }));
            drop(blocked);
            if is_woken_by_a_task {
                runtime.spawn(async move { start.send(()) });
            } else {
                start.send(()).unwrap();
            }
            runtime.block_on(try_join_all(tasks)).unwrap();
        }
    });
}

#[test]
fn a_worker_whose_task_keeps_yielding_steals() {
    with_deadline(|| {
        let runtime = multi_thread();
        spawn_and_poll::<()>(&runtime, async {
            loop {
                tokio::task::yield_now().await;
            }
        });
        let blocker = runtime.spawn(async {
            let (tell, told) = mpsc::channel();
            tokio::spawn(async move { tell.send(()) });
            // On tokio, this moves the first out of the slot that cannot be stolen.
            tokio::spawn(async {});
            told.recv()
        });
        runtime.block_on(blocker).unwrap().unwrap();
    });
}

#[test]
fn a_destructor_may_wait_for_the_drop_of_the_next_queued_task() {
    struct Waits(mpsc::Receiver<()>);
    impl Drop for Waits {
        fn drop(&mut self) {
            self.0.recv().unwrap_err();
        }
    }
    with_deadline(|| {
        let runtime = multi_thread();
        let blocked = [(); 2].map(|()| block_a_worker(&runtime));
        let (sender, receiver) = mpsc::channel();
        let waits = Waits(receiver);
        let tasks = [
            runtime.spawn(async move { drop((std::future::pending::<()>().await, waits)) }),
            runtime.spawn(async move { drop((std::future::pending::<()>().await, sender)) }),
        ];
        for _ in 0..8 {
            runtime.spawn(async {});
        }
        runtime.shutdown_background();
        drop(blocked);
        for task in tasks {
            assert!(
                futures::executor::block_on(task)
                    .unwrap_err()
                    .is_cancelled()
            );
        }
    });
}

#[test]
fn a_child_waits_on_its_own_runtime() {
    with_deadline(|| {
        let (own, other) = (multi_thread(), with_workers(1));
        let mut command = tokio::process::Command::new("cat");
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = own.block_on(async { command.spawn() }).unwrap();
        let (input, mut output) = (child.stdin.take(), child.stdout.take().unwrap());
        let _blocked = block_a_worker(&other);
        let mut read = Vec::new();
        let ends = async { futures::join!(child.wait(), output.read_to_end(&mut read)) };
        let (status, length) = other.block_on(once_waiting(ends, || drop(input)));
        assert!(status.unwrap().success() && length.unwrap() == 0);
    });
}
