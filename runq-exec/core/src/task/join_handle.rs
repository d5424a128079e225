//! The handle to a spawned task.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::{AbortHandle, JoinError};
use crate::runq::{self, Claim, Failure, Id, WaitNote, note_wait};

/// A future for the output of a spawned task. Dropping it detaches the task, which runs on.
///
/// It is `Send` and `Sync` if the output is `Send`, even when the task's future is not, and can be
/// awaited on any executor.
///
/// ```
/// runq_exec::block_on(async {
///     let answer = runq_exec::spawn(async { 42 });
///     assert_eq!(answer.await.unwrap(), 42);
///
///     let stuck = runq_exec::spawn(std::future::pending::<()>());
///     stuck.abort();
///     assert!(stuck.await.unwrap_err().is_cancelled());
/// });
/// ```
pub struct JoinHandle<T>(Claim<T>);

impl<T> JoinHandle<T> {
    #[inline]
    pub(crate) fn new(claim: Claim<T>) -> Self {
        Self(claim)
    }

    /// Cancels the task, from any thread. This only marks and wakes it: it is never polled again,
    /// and its executor drops it. A task that has finished, or finishes in the poll that is under
    /// way, keeps its output.
    pub fn abort(&self) {
        runq::abort(self.0.task());
    }

    /// A handle that can abort the task, but not await it.
    pub fn abort_handle(&self) -> AbortHandle {
        AbortHandle::new(self.0.task().clone())
    }

    /// Whether the task has ended, in any way, and its future has been dropped.
    pub fn is_finished(&self) -> bool {
        self.0.task().is_finished()
    }

    /// The id of the task.
    pub fn id(&self) -> Id {
        self.0.task().id()
    }

    /// Has the task wake `waker` when it ends. False if it has ended already.
    pub(crate) fn wake_at_end(&mut self, waker: Waker) -> bool {
        self.0.wake_at_end(waker)
    }

    /// Apart from `poll`, so that a debug build has fewer copies of the output on the stack at once.
    #[inline]
    fn deliver(&self, polled: Poll<Option<Result<T, Failure>>>) -> Poll<Result<T, JoinError>> {
        Poll::Ready(match polled {
            Poll::Ready(Some(Ok(output))) => Ok(output),
            Poll::Ready(Some(Err(failure))) => Err(JoinError::new(self.id(), failure)),
            Poll::Ready(None) => panic!("a JoinHandle was polled after it had given its result"),
            Poll::Pending => {
                note_wait(WaitNote::Task(self.id()));
                return Poll::Pending;
            }
        })
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let polled = self.0.poll(cx);
        self.deliver(polled)
    }
}

impl<T> UnwindSafe for JoinHandle<T> {}
impl<T> RefUnwindSafe for JoinHandle<T> {}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle")
            .field("id", &self.id())
            .field("finished", &self.is_finished())
            .finish()
    }
}
