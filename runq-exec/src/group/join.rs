//! Waiting for a group to empty.

use std::pin::Pin;
use std::task::{Context, Poll};

use crate::runq::Runq;

/// The future of [`Group::join`](super::Group::join). Dropping it leaves the group as it is.
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct Join {
    queue: Runq,
    joiner: Option<usize>,
}

impl Join {
    pub(super) fn new(queue: Runq) -> Self {
        Self {
            queue,
            joiner: None,
        }
    }
}

impl Future for Join {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { queue, joiner } = self.get_mut();
        queue.poll_vacant(joiner, cx.waker())
    }
}

impl Drop for Join {
    fn drop(&mut self) {
        if let Some(joiner) = self.joiner {
            self.queue.remove_joiner(joiner);
        }
    }
}
