//! Sockets and timers that are awaited where their runtime does not run.

mod support;

use std::future::poll_fn;
use std::io::{self, Write};
use std::os::unix::net;
use std::pin::pin;
use std::sync::mpsc;
use std::task::{Context, Waker};
use std::thread;
use std::time::Duration;

use futures::executor::block_on;
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::runtime::{Builder, Runtime, is_rt_shutdown_err};
use tokio::time::sleep;

use support::multi_thread;

/// A read on a socket of `runtime`, and a call that returns the peer once the read has to wait.
fn waiting_read(
    runtime: &Runtime,
) -> (
    impl Future<Output = io::Result<u8>> + use<>,
    impl FnOnce() -> net::UnixStream + use<>,
) {
    let (near, far) = net::UnixStream::pair().unwrap();
    near.set_nonblocking(true).unwrap();
    let _entered = runtime.enter();
    let mut near = UnixStream::from_std(near).unwrap();
    let (waits, has_waited) = mpsc::channel();
    let read = async move {
        let mut read = pin!(near.read_u8());
        poll_fn(|cx| {
            let poll = read.as_mut().poll(cx);
            let _ = waits.send(());
            poll
        })
        .await
    };
    (read, move || has_waited.recv().map(|()| far).unwrap())
}

/// A read that another thread answers with 7 once it has to wait.
fn answered_read(runtime: &Runtime) -> impl Future<Output = io::Result<u8>> + use<> {
    let (read, peer) = waiting_read(runtime);
    thread::spawn(|| peer().write_all(&[7]).unwrap());
    read
}

#[test]
fn another_block_on_reads_inside_the_main_future() {
    let runtime = multi_thread();
    let read = answered_read(&runtime);
    assert_eq!(runtime.block_on(async { block_on(read) }).unwrap(), 7);
}

#[test]
fn another_block_on_reads_inside_a_blocking_job() {
    let runtime = multi_thread();
    let read = answered_read(&runtime);
    let job = runtime.spawn_blocking(|| block_on(read));
    assert_eq!(runtime.block_on(job).unwrap().unwrap(), 7);
}

#[test]
fn another_block_on_reads_outside_the_runtime() {
    let runtime = multi_thread();
    assert_eq!(block_on(answered_read(&runtime)).unwrap(), 7);
}

#[test]
fn another_block_on_sleeps_inside_the_main_future() {
    let (start, delay) = (std::time::Instant::now(), Duration::from_millis(20));
    multi_thread().block_on(async { block_on(sleep(delay)) });
    assert!(start.elapsed() >= delay);
}

#[test]
fn a_shutdown_fails_a_read_on_a_plain_thread() {
    let runtime = multi_thread();
    let (read, peer) = waiting_read(&runtime);
    let reader = thread::spawn(|| block_on(read));
    let _open = peer();
    drop(runtime);
    assert!(is_rt_shutdown_err(&reader.join().unwrap().unwrap_err()));
}

#[test]
fn a_shutdown_fails_a_read_in_a_task_of_another_runtime() {
    let (runtime, other) = (multi_thread(), multi_thread());
    let (read, peer) = waiting_read(&runtime);
    let reader = other.spawn(read);
    let _open = peer();
    drop(runtime);
    let error = other.block_on(reader).unwrap().unwrap_err();
    assert!(is_rt_shutdown_err(&error));
}

#[test]
fn a_shutdown_fails_a_read_in_the_block_on_of_a_handle() {
    let runtime = Builder::new_current_thread().enable_io().build().unwrap();
    let ((read, peer), handle) = (waiting_read(&runtime), runtime.handle().clone());
    let reader = thread::spawn(move || handle.block_on(read));
    let _open = peer();
    drop(runtime);
    assert!(is_rt_shutdown_err(&reader.join().unwrap().unwrap_err()));
}

#[test]
fn a_shutdown_ends_a_sleep_on_a_plain_thread_with_a_panic() {
    let runtime = multi_thread();
    let mut long = runtime.block_on(async { Box::pin(sleep(Duration::from_secs(3600))) });
    let (waits, has_waited) = mpsc::channel();
    let sleeper = thread::spawn(move || {
        block_on(poll_fn(|cx| {
            let poll = long.as_mut().poll(cx);
            let _ = waits.send(());
            poll
        }))
    });
    has_waited.recv().unwrap();
    drop(runtime);
    assert!(sleeper.join().is_err());
}

#[test]
fn a_sleep_keeps_its_paused_clock_outside_the_runtime() {
    let mut builder = Builder::new_current_thread();
    let runtime = builder.enable_time().start_paused(true).build().unwrap();
    let mut short = runtime.block_on(async { Box::pin(sleep(Duration::from_millis(1))) });
    thread::sleep(Duration::from_millis(5));
    let cx = &mut Context::from_waker(Waker::noop());
    assert!(short.as_mut().poll(cx).is_pending());
    assert!(!short.is_elapsed());
}
