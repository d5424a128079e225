//! A set of tasks, joined in the order in which they end.

use std::fmt;
use std::future::poll_fn;
use std::panic::resume_unwind;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::dense_slab::DenseSlab;
use crate::executor::{Handle, spawn_current};
use crate::runq::{Unspawned, WaitNote, note_wait};
use crate::task::woken::Woken;
use crate::task::{AbortHandle, Id, JoinError, JoinHandle, spawn_blocking};
use crate::unwind::{DropEach, drop_each};

/// Tasks with one type of output, joined in the order in which they end. Dropping the set aborts
/// them.
///
/// Joining a task takes the same time however many others there are. The set is `Send` and `Sync`
/// if the output is `Send`.
///
/// ```
/// use runq_exec::task::JoinSet;
///
/// runq_exec::block_on(async {
///     let mut squares = JoinSet::new();
///     for n in 1..=3 {
///         squares.spawn(async move { n * n });
///     }
///     let mut sum = 0;
///     while let Some(square) = squares.join_next().await {
///         sum += square.unwrap();
///     }
///     assert_eq!(sum, 14);
/// });
/// ```
pub struct JoinSet<T> {
    entries: DenseSlab<JoinHandle<T>>,
    ended: Woken,
}

impl<T> JoinSet<T> {
    /// An empty set. This needs no executor.
    pub fn new() -> Self {
        Self {
            entries: DenseSlab::new(),
            ended: Woken::default(),
        }
    }

    /// The number of tasks that have not been joined, ended or not.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether no task is left to join.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds a task that was spawned in another way: in a [`Group`](crate::Group), say, or with a
    /// [name](super::Builder). The handle must not have given its result, or joining it panics.
    pub fn insert(&mut self, mut handle: JoinHandle<T>) -> AbortHandle {
        let abort_handle = handle.abort_handle();
        let member = self.ended.member(self.entries.vacant_key());
        // The result stays in the task, so a panic counts as received only once it is joined.
        if !handle.wake_at_end(member.waker()) {
            member.waker().wake();
        }
        self.entries.insert(handle);
        abort_handle
    }

    /// Waits for a task to end, and takes it out. Gives `None` if the set is empty.
    ///
    /// Dropping the future loses no result. It takes nothing from the task's budget.
    pub async fn join_next(&mut self) -> Option<Result<T, JoinError>> {
        poll_fn(|cx| self.poll_ended(cx)).await.map(result_of)
    }

    /// Like [`join_next`](Self::join_next), with the task's id. An error has [one](JoinError::id)
    /// too.
    pub async fn join_next_with_id(&mut self) -> Option<Result<(Id, T), JoinError>> {
        poll_fn(|cx| self.poll_ended(cx)).await.map(result_with_id)
    }

    /// Takes out a task that has ended, if there is one.
    pub fn try_join_next(&mut self) -> Option<Result<T, JoinError>> {
        self.take_ended().map(result_of)
    }

    /// Like [`try_join_next`](Self::try_join_next), with the task's id.
    pub fn try_join_next_with_id(&mut self) -> Option<Result<(Id, T), JoinError>> {
        self.take_ended().map(result_with_id)
    }

    pub(crate) fn take_ended(&mut self) -> Option<JoinHandle<T>> {
        // A member's waker is given to its task alone, which wakes it once, when it has ended.
        Some(self.entries.remove(self.ended.pop()?))
    }

    /// Polls [`join_next`](Self::join_next). Only the waker of the latest call is woken.
    pub fn poll_join_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, JoinError>>> {
        self.poll_ended(cx).map(|ended| ended.map(result_of))
    }

    /// Polls [`join_next_with_id`](Self::join_next_with_id).
    pub fn poll_join_next_with_id(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<(Id, T), JoinError>>> {
        self.poll_ended(cx).map(|ended| ended.map(result_with_id))
    }

    pub(crate) fn poll_ended(&mut self, cx: &Context<'_>) -> Poll<Option<JoinHandle<T>>> {
        let joined = self.take_ended();
        if joined.is_some() || self.is_empty() {
            return Poll::Ready(joined);
        }
        self.ended.notify(cx.waker());
        note_wait(WaitNote::JoinSet(self.len()));
        Poll::Pending
    }

    /// Waits for every task, and gives their outputs in the order in which they ended.
    ///
    /// Dropping the future aborts the tasks that are left.
    ///
    /// # Panics
    /// If a task panics or is cancelled. The rest are aborted.
    pub async fn join_all(mut self) -> Vec<T> {
        let mut outputs = DropEach(Vec::with_capacity(self.len()));
        while let Some(ended) = poll_fn(|cx| self.poll_ended(cx)).await {
            match result_of(ended).map_err(JoinError::try_into_panic) {
                Ok(output) => outputs.0.push(output),
                Err(Ok(payload)) => resume_unwind(payload),
                Err(Err(error)) => {
                    panic!("`join_all` has no output to give: {error}; `join_next` allows that")
                }
            }
        }
        std::mem::take(&mut outputs.0)
    }

    /// Aborts every task. They stay in the set, to be joined.
    pub fn abort_all(&mut self) {
        self.entries.iter().for_each(JoinHandle::abort);
    }

    /// Empties the set, and leaves its tasks running.
    pub fn detach_all(&mut self) {
        // A new list, since a task on another thread may be about to put its key in the old one.
        self.ended = Woken::default();
        drop_each(self.entries.take_all());
    }

    /// Aborts every task, and waits until all have been dropped. Their results are discarded,
    /// panics too. In a simulation such a panic fails the test, since nobody has received it.
    ///
    /// Dropping the future leaves the tasks that it has not joined in the set.
    pub async fn shutdown(&mut self) {
        self.abort_all();
        while poll_fn(|cx| self.poll_ended(cx)).await.is_some() {}
    }
}

impl<T: 'static> JoinSet<T> {
    /// Like [`spawn`](crate::spawn), into the set.
    ///
    /// # Panics
    /// If no executor is running or entered on this thread.
    #[track_caller]
    pub fn spawn<F: Future<Output = T> + 'static>(&mut self, future: F) -> AbortHandle {
        let future = &mut Unspawned::Here(future);
        self.insert(spawn_current(future))
    }

    /// The same as [`spawn`](Self::spawn), under tokio's name for a future that is not `Send`.
    #[track_caller]
    pub fn spawn_local<F: Future<Output = T> + 'static>(&mut self, future: F) -> AbortHandle {
        let future = &mut Unspawned::Here(future);
        self.insert(spawn_current(future))
    }

    /// Like [`Handle::spawn`], into the set.
    #[track_caller]
    pub fn spawn_on<F>(&mut self, future: F, handle: &Handle) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        let future = &mut Unspawned::Here(future);
        self.insert(handle.try_spawn(future).0)
    }

    /// Like [`spawn_blocking`](crate::spawn_blocking), into the set. An abort does not stop a job
    /// that has started, and [`shutdown`](Self::shutdown) does not wait for it.
    ///
    /// # Panics
    /// If no executor is running or entered on this thread.
    #[track_caller]
    pub fn spawn_blocking<F>(&mut self, work: F) -> AbortHandle
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send,
    {
        self.insert(spawn_blocking(work))
    }
}

/// The result of a task that has ended.
pub fn result_of<T>(mut ended: JoinHandle<T>) -> Result<T, JoinError> {
    match Pin::new(&mut ended).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!("a task woke its set before it had ended"),
    }
}

fn result_with_id<T>(ended: JoinHandle<T>) -> Result<(Id, T), JoinError> {
    let id = ended.id();
    result_of(ended).map(|output| (id, output))
}

impl<T> Default for JoinSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for JoinSet<T> {
    fn drop(&mut self) {
        self.abort_all();
        drop_each(self.entries.take_all());
    }
}

/// Spawns each future.
impl<F: Future + 'static> Extend<F> for JoinSet<F::Output> {
    #[track_caller]
    fn extend<I: IntoIterator<Item = F>>(&mut self, futures: I) {
        for future in futures {
            self.spawn(future);
        }
    }
}

/// Spawns each future.
impl<F: Future + 'static> FromIterator<F> for JoinSet<F::Output> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = F>>(futures: I) -> Self {
        let mut set = Self::new();
        set.extend(futures);
        set
    }
}

impl<T> fmt::Debug for JoinSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinSet").field("len", &self.len()).finish()
    }
}
