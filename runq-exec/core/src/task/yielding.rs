//! Giving way to other tasks.

use std::pin::Pin;
use std::task::{Context, Poll};

/// Ends the current poll, leaving the task ready. It works on any executor.
///
/// On a fair queue every other ready strip runs before the task goes on. On an exclusive queue the
/// task goes on at once, so a loop that yields while it waits for a neighbour never ends there.
///
/// ```
/// # runq_exec::block_on(async {
/// let neighbour = runq_exec::spawn(async {});
/// assert!(!neighbour.is_finished());
/// runq_exec::yield_now().await;
/// assert!(neighbour.is_finished());
/// # });
/// ```
pub fn yield_now() -> YieldNow {
    YieldNow { yielded: false }
}

/// The future of [`yield_now`]. Dropping it does nothing.
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct YieldNow {
    yielded: bool,
}

impl Future for YieldNow {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if self.yielded {
            return Poll::Ready(());
        }
        self.yielded = true;
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}
