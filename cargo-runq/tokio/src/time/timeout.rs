//! A deadline on a future.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use base::task::coop::has_budget_remaining;
use base::time::error::Elapsed;
use pin_project_lite::pin_project;
use runq_exec_core::seam::Observed;
use runq_exec_core::seam::runtime::observer;

use super::instant::Instant;
use super::sleep::Timer;

// SAFETY: `base.rs` defines it, as a safe function with this signature.
#[allow(unsafe_code)]
unsafe extern "Rust" {
    /// tokio's own error, whose constructor is private.
    safe fn __runq_elapsed() -> Elapsed;
}

#[track_caller]
pub fn timeout<F>(duration: Duration, future: F) -> Timeout<F::IntoFuture>
where
    F: IntoFuture,
{
    // Not through `timeout_at`, as a debug build would copy the future once more.
    Timeout {
        timer: Timer::new(Instant::now().later(duration)),
        value: future.into_future(),
    }
}

#[track_caller]
pub fn timeout_at<F>(deadline: Instant, future: F) -> Timeout<F::IntoFuture>
where
    F: IntoFuture,
{
    Timeout {
        timer: Timer::new(deadline),
        value: future.into_future(),
    }
}

pin_project! {
    #[project(!Unpin)]
    #[derive(Debug)]
    #[must_use = "futures do nothing unless you `.await` or poll them"]
    pub struct Timeout<T> {
        #[pin]
        value: T,
        timer: Timer,
    }
}

impl<T> Timeout<T> {
    pub fn get_ref(&self) -> &T {
        &self.value
    }

    pub fn get_mut(&mut self) -> &mut T {
        &mut self.value
    }

    pub fn into_inner(self) -> T {
        self.value
    }
}

impl<T: Future> Future for Timeout<T> {
    type Output = Result<T::Output, Elapsed>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let (this, had_budget) = (self.project(), has_budget_remaining());
        if let Poll::Ready(output) = this.value.poll(cx) {
            return Poll::Ready(Ok(output));
        }
        // A future that takes the whole budget each time must still time out.
        let poll = match had_budget && !has_budget_remaining() {
            true => this.timer.poll_deadline(cx),
            false => this.timer.poll(cx),
        };
        poll.map(|()| {
            // For the report of a simulation.
            observer().inspect(|tell| tell(Observed::TimedOut));
            Err(__runq_elapsed())
        })
    }
}
