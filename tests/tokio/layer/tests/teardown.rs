//! Dropping a multi-thread runtime ends every task, whatever it and other threads are doing.

mod support;

use std::future::{pending, poll_fn};
use std::sync::{Arc, Barrier, mpsc};
use std::task::{Poll, Waker};
use std::thread;
use std::time::Duration;

use futures::FutureExt;
use futures::executor::block_on;
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::runtime::{Handle, Runtime};
use tokio::task::{JoinHandle, block_in_place};
use tokio::time::sleep;

use support::{multi_thread, run_tasks, spawn_and_poll, with_deadline, with_workers};

async fn hold<T>(_value: T) {
    pending().await
}

/// Spawns a task that holds `value` and never ends, and returns its waker.
fn waker_of_holder(runtime: &Runtime, value: impl Send + 'static) -> Waker {
    let (tell, told) = mpsc::channel();
    runtime.spawn(async move {
        tell.send(poll_fn(|cx| Poll::Ready(cx.waker().clone())).await)
            .unwrap();
        hold(value).await
    });
    told.recv().unwrap()
}

fn is_cancelled<T>(task: JoinHandle<T>) -> bool {
    block_on(task).is_err_and(|it| it.is_cancelled())
}

#[test]
fn every_future_is_dropped_while_other_threads_wake_it() {
    with_deadline(|| {
        for workers in [1, 2, 4].repeat(20) {
            let (runtime, alive) = (with_workers(workers), Arc::new(()));
            let wakers = [(); 16].map(|()| waker_of_holder(&runtime, alive.clone()));
            let (started, (running, stopped)) = (Barrier::new(3), tokio::sync::watch::channel(()));
            thread::scope(|scope| {
                for wake in [Waker::wake, |it: Waker| it.wake_by_ref()] {
                    let (started, stopped, wakers) = (&started, &stopped, &wakers);
                    scope.spawn(move || {
                        started.wait();
                        while stopped.has_changed().is_ok() {
                            wakers.iter().cloned().for_each(wake);
                        }
                    });
                }
                let _running = running;
                started.wait();
                drop(runtime);
                assert_eq!(Arc::strong_count(&alive), 1);
            });
        }
    });
}

#[test]
fn every_task_is_cancelled_while_another_thread_spawns() {
    with_deadline(|| {
        for workers in [1, 2, 4].repeat(20) {
            let (runtime, alive) = (with_workers(workers), Arc::new(()));
            let (handle, mut tasks) = (runtime.handle().clone(), Vec::new());
            let dropper = thread::spawn(|| drop(runtime));
            while !dropper.is_finished() && tasks.len() < 10_000 {
                tasks.push(handle.spawn(hold(alive.clone())));
            }
            dropper.join().unwrap();
            assert_eq!(Arc::strong_count(&alive), 1);
            assert!(tasks.into_iter().all(is_cancelled));
        }
    });
}

#[test]
fn a_worker_that_waits_for_the_destructors_of_other_tasks_is_released() {
    with_deadline(|| {
        let runtime = multi_thread();
        let ((tell, told), (sender, receiver)) = (mpsc::channel(), mpsc::channel::<()>());
        for sender in vec![sender; 8] {
            spawn_and_poll(&runtime, hold(sender));
        }
        let blocker = runtime.spawn(async move {
            tell.send(()).unwrap();
            receiver.recv()
        });
        told.recv().unwrap();
        drop(runtime);
        assert_eq!(block_on(blocker).unwrap(), Err(mpsc::RecvError));
    });
}

/// Drops a runtime while a task waits for `future` in place, and returns the task.
fn drop_during_nested<T: Send + 'static>(
    future: impl Future<Output = T> + Send + 'static,
) -> JoinHandle<T> {
    let (runtime, (tell, told)) = (with_workers(1), mpsc::channel());
    let wait = async move { futures::join!(future, async { tell.send(()) }).0 };
    let task = runtime.spawn(async { block_in_place(|| Handle::current().block_on(wait)) });
    told.recv().unwrap();
    // tokio hangs if it is dropped before another thread has taken the worker over.
    run_tasks(&runtime, 1);
    drop(runtime);
    task
}

#[test]
fn a_read_inside_block_in_place_fails() {
    with_deadline(|| {
        let task = drop_during_nested(async {
            let (mut near, _far) = UnixStream::pair().unwrap();
            near.read_u8().await
        });
        assert!(block_on(task).unwrap().is_err());
    });
}

#[test]
fn a_sleep_inside_block_in_place_panics() {
    with_deadline(|| {
        let task = drop_during_nested(async { sleep(Duration::from_secs(3600)).await });
        assert!(block_on(task).unwrap_err().is_panic());
    });
}

#[test]
fn a_spawn_after_shutdown_is_cancelled_at_once() {
    let (handle, alive) = (multi_thread().handle().clone(), Arc::new(()));
    let held = alive.clone();
    let tasks = [
        handle.spawn(hold(alive.clone())),
        handle.spawn_blocking(|| drop(held)),
    ];
    assert_eq!(Arc::strong_count(&alive), 1);
    for task in tasks {
        assert!(task.now_or_never().unwrap().unwrap_err().is_cancelled());
    }
}

#[test]
fn a_spawn_by_a_destructor_is_cancelled() {
    struct Spawner(mpsc::Sender<JoinHandle<()>>, Arc<()>);
    impl Drop for Spawner {
        fn drop(&mut self) {
            self.0.send(tokio::spawn(hold(self.1.clone()))).unwrap();
        }
    }
    with_deadline(|| {
        let (runtime, alive, (tell, told)) = (multi_thread(), Arc::new(()), mpsc::channel());
        spawn_and_poll(&runtime, hold(Spawner(tell, alive.clone())));
        drop(runtime);
        assert_eq!(Arc::strong_count(&alive), 1);
        assert!(is_cancelled(told.recv().unwrap()));
    });
}

#[test]
fn a_waker_outlives_its_runtime_but_the_future_does_not() {
    with_deadline(|| {
        let (first, alive) = (multi_thread(), Arc::new(()));
        let waker = waker_of_holder(&first, alive.clone());
        drop(first);
        assert_eq!(Arc::strong_count(&alive), 1);
        waker.wake_by_ref();
        let (second, clone) = (multi_thread(), waker.clone());
        second
            .block_on(second.spawn(async { clone.wake() }))
            .unwrap();
        thread::spawn(|| waker.wake()).join().unwrap();
    });
}
