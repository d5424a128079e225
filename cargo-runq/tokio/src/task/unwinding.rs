//! tokio drops a future that panics before it catches the panic, and destructors can see that.

use std::pin::Pin;
use std::task::{Context, Poll};

pin_project_lite::pin_project! {
    pub(super) struct DropOnPanic<F> {
        #[pin]
        future: Option<F>,
    }
}

struct Guard<'a, F>(Pin<&'a mut Option<F>>);

impl<F> DropOnPanic<F> {
    #[inline]
    pub fn new(future: F) -> Self {
        let future = Some(future);
        Self { future }
    }
}

impl<F: Future> Future for DropOnPanic<F> {
    type Output = F::Output;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let mut guard = Guard(self.project().future);
        let future = guard.0.as_mut().as_pin_mut();
        let poll = future.expect("a panic ends a task").poll(cx);
        std::mem::forget(guard);
        poll
    }
}

impl<F> Drop for Guard<'_, F> {
    fn drop(&mut self) {
        self.0.set(None);
    }
}
