//! A set of tasks, joined in the order in which they end.

use std::fmt;
use std::future::poll_fn;
use std::panic::resume_unwind;
use std::task::{Context, Poll, ready};

use base::task::coop::poll_proceed;
use runq_exec_core::seam::runtime as seam;

use super::error::JoinError;
use super::handle::{AbortHandle, JoinHandle};
use super::id::Id;
use super::local::{LocalSet, spawn_local};
use crate::runtime::Handle;
use crate::search::before_task_operation;

pub struct JoinSet<T>(runq_exec_core::task::JoinSet<T>);

/// A task that has ended. It is passed around in place of its result, which a debug build would copy
/// at each call.
type Ended<T> = runq_exec_core::JoinHandle<T>;

impl<T> JoinSet<T> {
    pub fn new() -> Self {
        Self(runq_exec_core::task::JoinSet::new())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T: 'static> JoinSet<T> {
    fn insert(&mut self, task: JoinHandle<T>) -> AbortHandle {
        AbortHandle(self.0.insert(task.into_native()))
    }

    #[track_caller]
    pub fn spawn<F>(&mut self, task: F) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        self.insert(Handle::current().spawn(task))
    }

    #[track_caller]
    pub fn spawn_on<F>(&mut self, task: F, handle: &Handle) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        self.insert(handle.spawn(task))
    }

    #[track_caller]
    pub fn spawn_local<F>(&mut self, task: F) -> AbortHandle
    where
        F: Future<Output = T> + 'static,
    {
        self.insert(spawn_local(task))
    }

    #[track_caller]
    pub fn spawn_local_on<F>(&mut self, task: F, local_set: &LocalSet) -> AbortHandle
    where
        F: Future<Output = T> + 'static,
    {
        self.insert(local_set.spawn_local(task))
    }

    #[track_caller]
    pub fn spawn_blocking<F>(&mut self, f: F) -> AbortHandle
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send,
    {
        self.insert(Handle::current().spawn_blocking(f))
    }

    #[track_caller]
    pub fn spawn_blocking_on<F>(&mut self, f: F, handle: &Handle) -> AbortHandle
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send,
    {
        self.insert(handle.spawn_blocking(f))
    }

    pub async fn join_next(&mut self) -> Option<Result<T, JoinError>> {
        self.next_ended().await.map(result_of)
    }

    pub async fn join_next_with_id(&mut self) -> Option<Result<(Id, T), JoinError>> {
        self.next_ended().await.map(result_with_id)
    }

    pub fn try_join_next(&mut self) -> Option<Result<T, JoinError>> {
        before_task_operation();
        seam::take_ended(&mut self.0).map(result_of)
    }

    pub fn try_join_next_with_id(&mut self) -> Option<Result<(Id, T), JoinError>> {
        before_task_operation();
        seam::take_ended(&mut self.0).map(result_with_id)
    }

    pub async fn shutdown(&mut self) {
        self.abort_all();
        while self.join_next().await.is_some() {}
    }

    pub async fn join_all(mut self) -> Vec<T> {
        let mut outputs = Vec::with_capacity(self.len());
        while let Some(ended) = self.next_ended().await {
            match result_of(ended).map_err(JoinError::try_into_panic) {
                Ok(output) => outputs.push(output),
                Err(Ok(payload)) => resume_unwind(payload),
                Err(Err(cancelled)) => panic!("{cancelled}"),
            }
        }
        outputs
    }

    pub fn abort_all(&mut self) {
        before_task_operation();
        self.0.abort_all();
    }

    pub fn detach_all(&mut self) {
        self.0.detach_all();
    }

    pub fn poll_join_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, JoinError>>> {
        self.poll_ended(cx).map(|ended| ended.map(result_of))
    }

    pub fn poll_join_next_with_id(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<(Id, T), JoinError>>> {
        self.poll_ended(cx).map(|ended| ended.map(result_with_id))
    }

    async fn next_ended(&mut self) -> Option<Ended<T>> {
        poll_fn(|cx| self.poll_ended(cx)).await
    }

    fn poll_ended(&mut self, cx: &mut Context<'_>) -> Poll<Option<Ended<T>>> {
        if self.is_empty() {
            return Poll::Ready(None);
        }
        let budget = ready!(poll_proceed(cx));
        let ended = ready!(seam::poll_ended(&mut self.0, cx));
        budget.made_progress();
        Poll::Ready(ended)
    }
}

fn result_of<T>(ended: Ended<T>) -> Result<T, JoinError> {
    seam::result_of(ended).map_err(JoinError::of)
}

fn result_with_id<T>(ended: Ended<T>) -> Result<(Id, T), JoinError> {
    let id = Id::of(ended.id());
    result_of(ended).map(|output| (id, output))
}

impl<T> Default for JoinSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T, F> Extend<F> for JoinSet<T>
where
    F: Future<Output = T> + Send + 'static,
    T: Send + 'static,
{
    fn extend<I: IntoIterator<Item = F>>(&mut self, iter: I) {
        for task in iter {
            self.spawn(task);
        }
    }
}

impl<T, F> FromIterator<F> for JoinSet<T>
where
    F: Future<Output = T> + Send + 'static,
    T: Send + 'static,
{
    fn from_iter<I: IntoIterator<Item = F>>(iter: I) -> Self {
        let mut set = Self::new();
        set.extend(iter);
        set
    }
}

impl<T> fmt::Debug for JoinSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T> Drop for JoinSet<T> {
    fn drop(&mut self) {
        // Its tasks are about to be aborted.
        if !self.0.is_empty() {
            before_task_operation();
        }
    }
}
