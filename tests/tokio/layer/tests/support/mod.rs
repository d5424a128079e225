#![allow(dead_code, reason = "each file uses only some of these")]

pub mod process;

use std::pin::pin;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{panic, thread};

use futures::poll;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

pub fn current_thread() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

pub fn multi_thread() -> Runtime {
    with_workers(2)
}

pub fn with_workers(count: usize) -> Runtime {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(count).enable_all().build().unwrap()
}

/// Fails if `test` has not ended within a minute.
pub fn with_deadline(test: impl FnOnce() + Send + 'static) {
    let (running, ended) = mpsc::channel::<()>();
    let thread = thread::spawn(move || {
        let _running = running;
        test();
    });
    let waited = ended.recv_timeout(Duration::from_secs(60));
    assert_eq!(waited, Err(RecvTimeoutError::Disconnected), "it hangs");
    thread.join().unwrap_or_else(|it| panic::resume_unwind(it));
}

/// Polls `condition`, for a change that sends no event. The caller needs a deadline.
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    while !condition() {
        thread::sleep(Duration::from_millis(1));
    }
}

/// Has `wake` called once `future` has had to wait.
pub async fn once_waiting<F: Future>(future: F, wake: impl FnOnce() + Send + 'static) -> F::Output {
    let mut future = pin!(future);
    assert!(poll!(&mut future).is_pending());
    futures::join!(future, async { thread::spawn(wake) }).0
}

/// Spawns `future`, and returns when it has been polled once.
pub fn spawn_and_poll<T: Send + 'static>(
    runtime: &Runtime,
    future: impl Future<Output = T> + Send + 'static,
) -> JoinHandle<T> {
    let (tell, told) = mpsc::channel();
    let task = runtime.spawn(async move { futures::join!(future, async { tell.send(()) }).0 });
    told.recv().unwrap();
    task
}

/// Blocks one worker until the result is dropped.
#[must_use]
pub fn block_a_worker(runtime: &Runtime) -> Sender<()> {
    let ((tell, told), (hold, held)) = (mpsc::channel(), mpsc::channel());
    runtime.spawn(async move {
        tell.send(()).unwrap();
        held.recv()
    });
    told.recv().unwrap();
    hold
}

/// Runs `count` empty tasks to their end.
pub fn run_tasks(runtime: &Runtime, count: usize) {
    for _ in 0..count {
        runtime.block_on(runtime.spawn(async {})).unwrap();
    }
}
