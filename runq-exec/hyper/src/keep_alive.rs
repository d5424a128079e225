//! Keeps HTTP/2's keep-alive from closing a connection that is only slow.
//!
//! A ping and its answer queue behind the bytes that were sent before them, in buffers that the
//! server cannot see. So the keep-alive timer waits as long as those bytes could take.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use hyper::rt;
use runq_exec_core::time::{self, Instant};

/// The slowest peer that is sure to be kept, in bytes a second.
const SLOWEST_RATE: u64 = 1024;
/// The most bytes that are waited for at once: Linux's largest send buffer, by default.
const LARGEST_BACKLOG: u64 = 4 * 1024 * 1024;

/// The bytes that one connection has moved and its timer has not yet allowed for.
#[derive(Clone, Default)]
pub(super) struct Traffic(Arc<AtomicU64>);

impl Traffic {
    pub fn add(&self, count: usize) -> usize {
        self.0.fetch_add(count as u64, Relaxed);
        count
    }

    fn take_allowance(&self) -> Duration {
        Duration::from_secs(self.0.swap(0, Relaxed).min(LARGEST_BACKLOG) / SLOWEST_RATE)
    }
}

/// The timer of one HTTP/2 connection, which hyper uses only to send pings and to give up on them.
pub(super) struct KeepAliveTimer(pub Traffic);

impl rt::Timer for KeepAliveTimer {
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn rt::Sleep>> {
        self.sleep_until(self.now() + duration)
    }

    fn sleep_until(&self, deadline: std::time::Instant) -> Pin<Box<dyn rt::Sleep>> {
        Box::pin(KeepAliveSleep {
            timer: time::sleep_until(deadline.into()),
            traffic: self.0.clone(),
            busy_until: Instant::now(),
        })
    }

    fn now(&self) -> std::time::Instant {
        Instant::now().into_std()
    }

    fn reset(&self, sleep: &mut Pin<Box<dyn rt::Sleep>>, deadline: std::time::Instant) {
        match sleep.as_mut().downcast_mut_pin::<KeepAliveSleep>() {
            Some(mut ours) => {
                let deadline = ours.busy_until.max(deadline.into());
                ours.timer.reset(deadline);
            }
            None => *sleep = self.sleep_until(deadline),
        }
    }
}

struct KeepAliveSleep {
    timer: time::Sleep,
    traffic: Traffic,
    /// When the slowest peer has read all the bytes that have been allowed for.
    busy_until: Instant,
}

impl rt::Sleep for KeepAliveSleep {}

impl Future for KeepAliveSleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        loop {
            ready!(Pin::new(&mut this.timer).poll(cx));
            let allowance = this.traffic.take_allowance();
            if allowance.is_zero() {
                return Poll::Ready(());
            }
            this.busy_until = Instant::now() + allowance;
            this.timer.reset(this.busy_until);
        }
    }
}
