//! Tasks that run inside a `tracing` span.
//!
//! A future is wrapped only if a subscriber wants its span, so other tasks are no larger and their
//! polls no slower. A subscriber is user code: it is never called while the forest is borrowed, and
//! the cell catches its panics in a poll or a drop as it does the future's.

use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;
use tracing::Span;

use super::local;
use super::waker::SlotWaker;
use crate::runq::ids::{Id, QueueId};
use crate::runq::task::{self, Claim, SendTask, Task, Unspawned, is_large};

/// Like [`task::new`], for a task that will join `queue`.
#[inline(always)]
pub(in crate::runq) fn new_task<F: Future + 'static>(
    future: &mut Unspawned<F>,
    id: Id,
    location: &'static Location<'static>,
    name: Option<&str>,
    queue: QueueId,
) -> (Task, Claim<F::Output>) {
    match open(id, name, Some(queue)) {
        None => task::new(future, SlotWaker, id, location),
        Some(span) if is_large::<F>() => {
            new_in_span(&mut Unspawned::Here(future.boxed()), span, id, location)
        }
        Some(span) => new_in_span(future, span, id, location),
    }
}

/// Like [`task::new_send`]. Such a task has no name, and joins a root.
pub(crate) fn new_send_task<F>(
    future: &mut Unspawned<F>,
    id: Id,
    location: &'static Location<'static>,
) -> (SendTask, Claim<F::Output>)
where
    F: Future<Output: Send> + Send + 'static,
{
    match open(id, None, None) {
        None => task::new_send(future, SlotWaker, id, location),
        Some(span) if is_large::<F>() => {
            new_send_in_span(&mut Unspawned::Here(future.boxed()), span, id, location)
        }
        Some(span) => new_send_in_span(future, span, id, location),
    }
}

/// A function of its own, so that only its callers' stacks hold the copies that wrapping makes.
fn new_in_span<F: Future + 'static>(
    future: &mut Unspawned<F>,
    span: Span,
    id: Id,
    location: &'static Location<'static>,
) -> (Task, Claim<F::Output>) {
    let future = &mut Unspawned::Here(InSpan::new(future.take(), span));
    task::new(future, SlotWaker, id, location)
}

fn new_send_in_span<F: Future<Output: Send> + Send + 'static>(
    future: &mut Unspawned<F>,
    span: Span,
    id: Id,
    location: &'static Location<'static>,
) -> (SendTask, Claim<F::Output>) {
    let future = &mut Unspawned::Here(InSpan::new(future.take(), span));
    task::new_send(future, SlotWaker, id, location)
}

fn open(id: Id, name: Option<&str>, queue: Option<QueueId>) -> Option<Span> {
    // A child keeps its parent open, so tasks that spawn their successors would pile spans up.
    let span = tracing::info_span!(
        target: "runq_exec::task",
        parent: None,
        "task",
        %id,
        name,
        group = queue.and_then(group_name).as_deref(),
    );
    if span.is_disabled() {
        return None;
    }
    span.follows_from(Span::current());
    Some(span)
}

fn group_name(queue: QueueId) -> Option<Arc<str>> {
    local::read(|forest| forest.group_name(queue))
}

pin_project! {
    /// Unlike `tracing::Instrumented`, this drops its pinned future even if the subscriber panics.
    struct InSpan<F> {
        #[pin]
        future: Option<F>,
        span: Span,
    }

    impl<F> PinnedDrop for InSpan<F> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            let _entered = this.span.enter();
            this.future.set(None);
        }
    }
}

impl<F> InSpan<F> {
    fn new(future: F, span: Span) -> Self {
        Self {
            future: Some(future),
            span,
        }
    }
}

impl<F: Future> Future for InSpan<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let _entered = this.span.enter();
        let future = this.future.as_pin_mut();
        future.expect("only the destructor takes it").poll(cx)
    }
}
