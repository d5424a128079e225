//! Each runtime's own timers behind one trait, and the futures that use them.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_lite::FutureExt;

use crate::harness::{Meter, OURS};

pub trait Timers: 'static {
    const NAME: &'static str;

    /// Runs `main` as a spawned task of a new executor that has timers.
    fn run(main: impl Future<Output = f64> + 'static) -> f64;

    fn sleep(duration: Duration) -> impl Future;

    fn timeout<F: Future>(limit: Duration, future: F) -> impl Future<Output = Option<F::Output>>;
}

pub struct RunqExec;

impl Timers for RunqExec {
    const NAME: &'static str = OURS;

    fn run(main: impl Future<Output = f64> + 'static) -> f64 {
        runq_exec::block_on(async { runq_exec::spawn(main).await.expect("the task failed") })
    }

    fn sleep(duration: Duration) -> impl Future {
        runq_exec::time::sleep(duration)
    }

    async fn timeout<F: Future>(limit: Duration, future: F) -> Option<F::Output> {
        runq_exec::time::timeout(limit, future).await.ok()
    }
}

/// `LocalRuntime` with its time driver and no I/O driver.
pub struct Tokio;

impl Timers for Tokio {
    const NAME: &'static str = "tokio";

    fn run(main: impl Future<Output = f64> + 'static) -> f64 {
        tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build_local(Default::default())
            .expect("tokio did not start")
            .block_on(async { tokio::task::spawn_local(main).await })
            .expect("the task failed")
    }

    fn sleep(duration: Duration) -> impl Future {
        tokio::time::sleep(duration)
    }

    async fn timeout<F: Future>(limit: Duration, future: F) -> Option<F::Output> {
        tokio::time::timeout(limit, future).await.ok()
    }
}

/// async-executor under async-io's `block_on`, which drives the timers on the same thread.
pub struct AsyncIo;

impl Timers for AsyncIo {
    const NAME: &'static str = "async-io";

    fn run(main: impl Future<Output = f64> + 'static) -> f64 {
        let executor = async_executor::LocalExecutor::new();
        async_io::block_on(executor.run(executor.spawn(main)))
    }

    fn sleep(duration: Duration) -> impl Future {
        async_io::Timer::after(duration)
    }

    async fn timeout<F: Future>(limit: Duration, future: F) -> Option<F::Output> {
        let expiry = async {
            async_io::Timer::after(limit).await;
            None
        };
        async { Some(future.await) }.or(expiry).await
    }
}

/// Polls `future` once with the task's own waker, which sets its timer.
async fn set(mut future: impl Future + Unpin) {
    let is_pending = poll_fn(|cx| Poll::Ready(future.poll(cx).is_pending())).await;
    assert!(is_pending, "a timer fired early");
}

/// Sets a timeout and drops it, while `others` timers are pending. Its deadline comes before all
/// of theirs, which is the worst case for a heap.
pub async fn set_and_cancel<T: Timers>(others: u64, meter: Meter, ops: u64) -> f64 {
    let mut sleeps = Vec::new();
    for n in 0..others {
        // A prime stride scatters the deadlines over an hour.
        let scattered = Duration::from_millis(n * 7_919 % 3_600_000);
        let mut sleep = Box::pin(T::sleep(Duration::from_secs(600) + scattered));
        set(&mut sleep).await;
        sleeps.push(sleep);
    }
    // Lets each runtime file those timers before the meter starts.
    T::sleep(Duration::from_millis(2)).await;
    let started = meter.start();
    for _ in 0..ops {
        set(pin!(T::timeout(Duration::from_secs(30), pending::<()>()))).await;
    }
    started.stop(ops)
}

/// The median time, in nanoseconds, by which `ops` sleeps overrun `duration`.
pub async fn lateness<T: Timers>(duration: Duration, ops: u64) -> f64 {
    let mut overruns = Vec::new();
    for _ in 0..ops {
        let start = Instant::now();
        T::sleep(duration).await;
        let overrun = start.elapsed().checked_sub(duration);
        overruns.push(overrun.expect("a sleep ended early"));
    }
    overruns.sort_unstable();
    overruns[overruns.len() / 2].as_nanos() as f64
}
