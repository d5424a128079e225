//! Spawning and timers for hyper.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::rt;

use crate::executor::spawn;
use crate::time::{self, Instant};

/// Runs hyper's background futures as tasks, in the group of the task that drives the connection.
/// They need not be `Send`.
///
/// Like [`spawn`], it panics on a thread with no executor running or entered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Exec;

impl<F: Future + 'static> rt::Executor<F> for Exec {
    fn execute(&self, future: F) {
        spawn(future);
    }
}

/// Gives hyper the executor's clock, be it real, manual or simulated.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timer;

impl rt::Timer for Timer {
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn rt::Sleep>> {
        Box::pin(Sleep(time::sleep(duration)))
    }

    fn sleep_until(&self, deadline: std::time::Instant) -> Pin<Box<dyn rt::Sleep>> {
        Box::pin(Sleep(time::sleep_until(deadline.into())))
    }

    fn now(&self) -> std::time::Instant {
        Instant::now().into_std()
    }

    fn reset(&self, sleep: &mut Pin<Box<dyn rt::Sleep>>, deadline: std::time::Instant) {
        match sleep.as_mut().downcast_mut_pin::<Sleep>() {
            Some(mut ours) => ours.0.reset(deadline.into()),
            None => *sleep = self.sleep_until(deadline),
        }
    }
}

struct Sleep(time::Sleep);

impl rt::Sleep for Sleep {}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        Pin::new(&mut self.0).poll(cx)
    }
}
