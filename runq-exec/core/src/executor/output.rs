//! Where the future of a `block_on` leaves its output.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};

/// Keeps an output out of the run loop, where a debug build would copy it at each level.
#[derive(Debug)]
pub struct MainOutput<T>(Poll<T>);

impl<T> MainOutput<T> {
    /// One that has yet to be given.
    pub const PENDING: Self = Self(Poll::Pending);

    /// Polls `future`, and keeps its output.
    #[inline]
    pub fn poll(
        &mut self,
        future: Pin<&mut impl Future<Output = T>>,
        cx: &mut Context<'_>,
    ) -> Poll<()> {
        let poll = future.poll(cx);
        if poll.is_pending() {
            return Poll::Pending;
        }
        self.0 = poll;
        Poll::Ready(())
    }

    /// Takes the output, once `poll` has been ready.
    #[inline]
    pub fn take(&mut self) -> T {
        match mem::replace(&mut self.0, Poll::Pending) {
            Poll::Ready(output) => output,
            Poll::Pending => unreachable!("the future has completed"),
        }
    }
}
