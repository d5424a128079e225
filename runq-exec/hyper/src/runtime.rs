//! Spawning and timers for hyper.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use hyper::rt;
use runq_exec_core::seam::{Unspawned, spawn_current};
use runq_exec_core::time::{self, Instant};

/// Runs hyper's background futures as tasks, in the group of the task that drives the connection.
/// They need not be `Send`.
///
/// Like [`spawn`](runq_exec_core::spawn), it panics on a thread with no executor running or entered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Exec;

impl<F: Future + 'static> rt::Executor<F> for Exec {
    fn execute(&self, future: F) {
        spawn_current(&mut Unspawned::Here(future));
    }
}

/// Gives hyper the executor's clock, be it real, manual or simulated.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timer;

impl rt::Timer for Timer {
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn rt::Sleep>> {
        Box::pin(Sleep::until(Instant::now() + duration))
    }

    fn sleep_until(&self, deadline: std::time::Instant) -> Pin<Box<dyn rt::Sleep>> {
        Box::pin(Sleep::until(deadline.into()))
    }

    fn now(&self) -> std::time::Instant {
        Instant::now().into_std()
    }

    fn reset(&self, sleep: &mut Pin<Box<dyn rt::Sleep>>, deadline: std::time::Instant) {
        match sleep.as_mut().downcast_mut_pin::<Sleep>() {
            Some(mut ours) => ours.reset(deadline.into()),
            None => *sleep = self.sleep_until(deadline),
        }
    }
}

/// hyper puts off a connection's deadline at every request, and it seldom comes. So the timer stays
/// where it is, and moves only if it fires.
struct Sleep {
    deadline: Instant,
    /// Fires at `deadline` or before.
    timer: time::Sleep,
}

impl Sleep {
    fn until(deadline: Instant) -> Self {
        let timer = time::sleep_until(deadline);
        Self { deadline, timer }
    }

    fn reset(&mut self, deadline: Instant) {
        self.deadline = deadline;
        if deadline < self.timer.deadline() {
            self.timer.reset(deadline);
        }
    }
}

impl rt::Sleep for Sleep {}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { deadline, timer } = self.get_mut();
        loop {
            ready!(Pin::new(&mut *timer).poll(cx));
            if timer.deadline() == *deadline {
                return Poll::Ready(());
            }
            timer.reset(*deadline);
        }
    }
}
