//! An executor on a manual clock, and a waker that counts.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use runq_exec::Executor;
use runq_exec::time::ManualClock;

pub const NANOSECOND: Duration = Duration::from_nanos(1);

pub fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub struct Manual {
    pub ex: Executor,
    pub clock: ManualClock,
}

impl Manual {
    pub fn new() -> Self {
        Self::on(ManualClock::new())
    }

    pub fn on(clock: ManualClock) -> Self {
        let ex = Executor::builder().clock(clock.clone()).build();
        Self { ex, clock }
    }

    /// Runs what is ready, advances the clock, and runs what that made ready.
    pub fn pass(&self, duration: Duration) {
        self.ex.run_until_stalled();
        self.clock.advance(duration);
        self.ex.run_until_stalled();
    }
}

/// Polls futures under a waker that is not the executor's.
#[derive(Default)]
pub struct Probe(Arc<Wakes>);

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl Probe {
    pub fn poll<F: Future + Unpin>(&self, future: &mut F) -> Poll<F::Output> {
        let waker = Waker::from(self.0.clone());
        Pin::new(future).poll(&mut Context::from_waker(&waker))
    }

    pub fn wakes(&self) -> usize {
        self.0.0.load(SeqCst)
    }

    /// How many clones of the waker are still held.
    pub fn held(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }
}
