//! Waiting for a group to empty.

use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::runq::{Runq, WaitNote, note_wait};

/// The future of [`Group::join`](super::Group::join). Dropping it leaves the group as it is.
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct Join {
    queue: Runq,
    joiner: Option<usize>,
    location: &'static Location<'static>,
}

impl Join {
    #[track_caller]
    pub(super) fn new(queue: Runq) -> Self {
        Self {
            queue,
            joiner: None,
            location: Location::caller(),
        }
    }
}

impl Future for Join {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        let poll = this.queue.poll_vacant(&mut this.joiner, cx.waker());
        if poll.is_pending() {
            note_wait(WaitNote::Group(this.location));
        }
        poll
    }
}

impl Drop for Join {
    fn drop(&mut self) {
        if let Some(joiner) = self.joiner {
            self.queue.remove_joiner(joiner);
        }
    }
}
