//! The handles of a task.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use base::task::coop::poll_proceed;
use runq_exec_core::seam::catch;

use super::error::JoinError;
use super::id::Id;
use crate::search::before_task_operation;

/// Holds `None` only as it is dropped.
pub struct JoinHandle<T>(Option<runq_exec_core::JoinHandle<T>>);

#[derive(Clone)]
pub struct AbortHandle(pub(super) runq_exec_core::task::AbortHandle);

impl<T> JoinHandle<T> {
    #[inline]
    pub(crate) fn of(native: runq_exec_core::JoinHandle<T>) -> Self {
        Self(Some(native))
    }

    pub(crate) fn into_native(mut self) -> runq_exec_core::JoinHandle<T> {
        self.0.take().expect("it is not being dropped")
    }

    fn native(&self) -> &runq_exec_core::JoinHandle<T> {
        self.0.as_ref().expect("it is not being dropped")
    }

    pub fn abort(&self) {
        before_task_operation();
        self.native().abort();
    }

    pub fn is_finished(&self) -> bool {
        before_task_operation();
        self.native().is_finished()
    }

    #[must_use = "abort handles do nothing unless `.abort` is called"]
    pub fn abort_handle(&self) -> AbortHandle {
        AbortHandle(self.native().abort_handle())
    }

    pub fn id(&self) -> Id {
        Id::of(self.native().id())
    }
}

impl<T> Drop for JoinHandle<T> {
    #[inline]
    fn drop(&mut self) {
        // An output that nobody took is the task's to drop, so its panic is not the caller's.
        let _panic = catch(|| drop(self.0.take()));
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let budget = ready!(poll_proceed(cx));
        let native = self.0.as_mut().expect("it is not being dropped");
        let polled = Pin::new(native).poll(cx);
        if polled.is_ready() {
            budget.made_progress();
        }
        convert(polled)
    }
}

/// Apart from `poll`, so that a debug build has fewer copies of the output on the stack at once.
#[inline]
fn convert<T>(polled: Poll<Result<T, runq_exec_core::JoinError>>) -> Poll<Result<T, JoinError>> {
    Poll::Ready(match polled {
        Poll::Ready(Ok(output)) => Ok(output),
        Poll::Ready(Err(error)) => Err(JoinError::of(error)),
        Poll::Pending => return Poll::Pending,
    })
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
        before_task_operation();
        self.0.abort();
    }

    pub fn is_finished(&self) -> bool {
        before_task_operation();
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
