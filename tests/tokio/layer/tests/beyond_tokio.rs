//! No ready task, due timer or ready socket waits while a worker is idle, whatever other tasks do.
//!
//! tokio does not promise that, so these tests may hang on it. Their real sleeps only let the idle
//! worker fall asleep: each test must pass whatever the timing.

mod support;

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use futures::FutureExt;
use futures::executor::block_on;
use futures::future::BoxFuture;
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio::task::yield_now;
use tokio::time::sleep;

use support::{block_a_worker, multi_thread, once_waiting, spawn_and_poll, with_deadline};

const MOMENT: Duration = Duration::from_millis(20);
/// The idle worker may still be searching, or have just fallen asleep.
const SHORT: &[Duration] = &[Duration::ZERO, Duration::from_micros(300), MOMENT];
/// The idle worker may have stopped watching the blocked one.
const LONG: &[Duration] = &[Duration::from_millis(1500)];

/// For each pause, a task blocks its worker that long, and then calls what `prepare` returned.
fn blocks<F: FnOnce() + Send + 'static>(pauses: &'static [Duration], prepare: fn(&Runtime) -> F) {
    with_deadline(move || {
        for &pause in pauses {
            let runtime = multi_thread();
            let then = prepare(&runtime);
            thread::sleep(MOMENT);
            let blocker = runtime.spawn(async move {
                thread::sleep(pause);
                then();
            });
            // The runtime's own `block_on` might do the idle worker's job.
            block_on(blocker).unwrap();
        }
    });
}

fn spawn(_: &Runtime) -> fn() {
    || block_on(tokio::spawn(async {})).unwrap()
}

fn wake(runtime: &Runtime) -> impl FnOnce() + use<> {
    let (wake, woken) = oneshot::channel();
    let task = spawn_and_poll(runtime, woken);
    || {
        wake.send(()).unwrap();
        block_on(task).unwrap().unwrap();
    }
}

fn wait_for_timer(_: &Runtime) -> fn() {
    || block_on(sleep(MOMENT))
}

fn wait_for_socket(_: &Runtime) -> fn() {
    || {
        let (mut near, far) = UnixStream::pair().unwrap();
        block_on(once_waiting(near.read(&mut [0]), || drop(far))).unwrap();
    }
}

#[test]
fn a_task_runs_while_its_spawner_blocks() {
    blocks(SHORT, spawn);
}

#[test]
fn a_task_runs_while_its_waker_blocks() {
    blocks(SHORT, wake);
}

#[test]
fn a_timer_fires_for_a_task_that_blocks_on_it() {
    blocks(SHORT, wait_for_timer);
}

#[test]
fn a_socket_is_served_for_a_task_that_blocks_on_it() {
    blocks(SHORT, wait_for_socket);
}

#[test]
fn a_task_runs_while_its_long_blocked_spawner_blocks() {
    blocks(LONG, spawn);
}

#[test]
fn a_task_runs_while_its_long_blocked_waker_blocks() {
    blocks(LONG, wake);
}

#[test]
fn a_timer_fires_for_a_long_blocked_task() {
    blocks(LONG, wait_for_timer);
}

#[test]
fn a_socket_is_served_for_a_long_blocked_task() {
    blocks(LONG, wait_for_socket);
}

/// A wait, and for a socket the peer that ends it by being dropped. A timer takes the given time.
type Event = fn(Duration) -> (BoxFuture<'static, ()>, Option<UnixStream>);

const TIMER: Event = |time| (sleep(time).boxed(), None);
const SOCKET: Event = |_| {
    let (mut near, far) = UnixStream::pair().unwrap();
    let read = async move { assert_eq!(near.read(&mut [0]).await.unwrap(), 0) };
    (read.boxed(), Some(far))
};

/// The task that `first` wakes blocks until `second` has woken another.
fn is_served_after(first: Event, second: Event) {
    with_deadline(move || {
        for _ in 0..3 {
            let runtime = multi_thread();
            let _entered = runtime.enter();
            let ((first, first_peer), (second, second_peer)) =
                (first(2 * MOMENT), second(4 * MOMENT));
            // Both tasks start on one worker, and neither can block it before both wait.
            let (blocked, (start, started)) = (block_a_worker(&runtime), oneshot::channel());
            let served = spawn_and_poll(&runtime, second);
            let blocker = spawn_and_poll(&runtime, async {
                futures::join!(first, started).1.unwrap();
                drop(second_peer);
                block_on(served).unwrap();
            });
            drop(blocked);
            start.send(()).unwrap();
            thread::sleep(MOMENT);
            drop(first_peer);
            block_on(blocker).unwrap();
        }
    });
}

#[test]
fn a_socket_is_served_while_a_task_that_a_socket_woke_blocks() {
    is_served_after(SOCKET, SOCKET);
}

#[test]
fn a_socket_is_served_while_a_task_that_a_timer_woke_blocks() {
    is_served_after(TIMER, SOCKET);
}

#[test]
fn a_timer_fires_while_a_task_that_a_socket_woke_blocks() {
    is_served_after(SOCKET, TIMER);
}

#[test]
fn a_timer_fires_while_a_task_that_a_timer_woke_blocks() {
    is_served_after(TIMER, TIMER);
}

#[test]
fn a_task_that_yielded_runs_while_the_next_on_its_worker_blocks() {
    with_deadline(|| {
        let runtime = multi_thread();
        // Until the second task has started, both have one worker to run on.
        let blocked = block_a_worker(&runtime);
        let yielder = runtime.spawn(async {
            let ((tell, told), (resume, resumed)) = (mpsc::channel(), mpsc::channel());
            let next = tokio::spawn(async move {
                tell.send(()).unwrap();
                drop(blocked);
                resumed.recv().unwrap()
            });
            while told.try_recv().is_err() {
                yield_now().await;
            }
            resume.send(()).unwrap();
            next.await.unwrap()
        });
        block_on(yielder).unwrap();
    });
}
