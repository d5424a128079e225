//! A loop that is always ready still yields, so a timeout around it fires.

mod support;

use std::future::poll_fn;
use std::os::unix::net;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::io::AsyncReadExt;
use tokio::io::unix::AsyncFd;
use tokio::net::UnixStream;
use tokio::sync::{Mutex, mpsc};
use tokio::time::{Instant, sleep_until, timeout};

use support::{current_thread, multi_thread, with_deadline};

const LIMIT: Duration = Duration::from_millis(10);

#[tokio::test]
async fn a_timeout_ends_a_loop_of_locks() {
    let mutex = Mutex::new(());
    let forever = async {
        loop {
            drop(mutex.lock().await);
        }
    };
    assert!(timeout(LIMIT, forever).await.is_err());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_timeout_ends_a_loop_of_messages_in_a_task() {
    let (sender, mut receiver) = mpsc::channel(1);
    let forever = async move {
        while sender.send(()).await.is_ok() {
            receiver.recv().await;
        }
    };
    let task = tokio::spawn(timeout(LIMIT, forever));
    assert!(task.await.unwrap().is_err());
}

/// Runs `forever` under the waker of a `FuturesUnordered`, on each kind of runtime.
fn times_out_in_a_combinator(forever: impl AsyncFn() + Send + 'static) {
    with_deadline(move || {
        for runtime in [current_thread(), multi_thread()] {
            let mut set = FuturesUnordered::from_iter([forever()]);
            assert!(runtime.block_on(async { timeout(LIMIT, set.next()).await.is_err() }));
        }
    });
}

#[test]
fn a_timeout_ends_a_loop_of_reads_in_a_combinator() {
    times_out_in_a_combinator(async || {
        // At its end, a socket is always ready.
        let (mut ended, _) = UnixStream::pair().unwrap();
        while ended.read(&mut [0]).await.unwrap() == 0 {}
    });
}

#[test]
fn a_timeout_ends_a_loop_of_readiness_in_a_combinator() {
    times_out_in_a_combinator(async || {
        let (near, _far) = net::UnixStream::pair().unwrap();
        let near = AsyncFd::new(near).unwrap();
        loop {
            poll_fn(|cx| near.poll_write_ready(cx))
                .await
                .unwrap()
                .retain_ready();
        }
    });
}

#[test]
fn a_timeout_ends_a_loop_of_timers_in_a_combinator() {
    times_out_in_a_combinator(async || {
        let past = Instant::now();
        loop {
            sleep_until(past).await;
        }
    });
}
