//! The handles of a task.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use base::task::coop::poll_proceed;

use super::error::JoinError;
use super::id::Id;

pub struct JoinHandle<T>(pub(crate) runq_exec::JoinHandle<T>);

#[derive(Clone)]
pub struct AbortHandle(pub(super) runq_exec::task::AbortHandle);

impl<T> JoinHandle<T> {
    pub fn abort(&self) {
        self.0.abort();
    }

    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    #[must_use = "abort handles do nothing unless `.abort` is called"]
    pub fn abort_handle(&self) -> AbortHandle {
        AbortHandle(self.0.abort_handle())
    }

    pub fn id(&self) -> Id {
        Id::of(self.0.id())
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let budget = ready!(poll_proceed(cx));
        let result = ready!(Pin::new(&mut self.0).poll(cx));
        budget.made_progress();
        Poll::Ready(result.map_err(JoinError::of))
    }
}

impl<T: fmt::Debug> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle")
            .field("id", &self.id())
            .finish()
    }
}

impl AbortHandle {
    pub fn abort(&self) {
        self.0.abort();
    }

    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    pub fn id(&self) -> Id {
        Id::of(self.0.id())
    }
}

impl fmt::Debug for AbortHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AbortHandle")
            .field("id", &self.id())
            .finish()
    }
}
