//! One blocking job, shared by the thread that runs it and the task that waits for it.

use std::panic::resume_unwind;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};
use std::{io, thread};

use super::threads::{Job, Pool};
use crate::executor::director::{self, JobDelay};
use crate::sync::lock_std;
use crate::unwind;

/// Where the waiter leaves the work, and the thread leaves the result.
struct Exchange<F, T>(Mutex<State<F, T>>);

struct State<F, T> {
    /// Whoever takes this decides: a thread runs it, and the waiter cancels it.
    work: Option<F>,
    result: Option<thread::Result<T>>,
    waker: Option<Waker>,
}

impl<F: FnOnce() -> T + Send, T: Send> Job for Exchange<F, T> {
    fn run(&self) {
        let Some(work) = lock_std(&self.0).work.take() else {
            return;
        };
        let result = unwind::catch(work);
        let mut state = lock_std(&self.0);
        state.result = Some(result);
        let waker = state.waker.take();
        drop(state);
        unwind::wake_all(waker);
    }

    fn is_cancelled(&self) -> bool {
        lock_std(&self.0).work.is_none()
    }

    fn code(&self) -> &'static str {
        std::any::type_name::<F>()
    }

    fn resume_panic(&self) {
        let result = lock_std(&self.0).result.take();
        if let Some(Err(payload)) = result {
            resume_unwind(payload);
        }
    }
}

/// Queues `work` at once, or in a simulation leaves it for the first poll. The future gives its
/// output or resumes its panic.
pub(crate) fn submit<F, T>(work: F) -> Waiter<F, T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    let exchange = Arc::new(Exchange(Mutex::new(State {
        work: Some(work),
        result: None,
        waker: None,
    })));
    let start = match director::current().filter(|it| it.job_runner().is_some()) {
        Some(_) => Start::Deferred(exchange.clone()),
        None => queue(exchange.clone()),
    };
    Waiter {
        exchange,
        start,
        must_run: false,
    }
}

/// Like [`submit`], for work or an output that is too large to be passed around on the stack.
pub(crate) fn submit_boxed<T: Send + 'static>(
    work: Box<dyn FnOnce() -> T + Send>,
) -> impl Future<Output = T> + Send {
    let job = submit(move || Box::new(work()));
    async { *job.await }
}

fn queue(job: Arc<dyn Job>) -> Start {
    let pool = Pool::current();
    pool.submit(job, None)
        .map_or_else(Start::Refused, |()| Start::Queued(pool))
}

/// Dropping it cancels a job that has not started.
pub(crate) struct Waiter<F, T> {
    exchange: Arc<Exchange<F, T>>,
    start: Start,
    must_run: bool,
}

enum Start {
    Queued(Arc<Pool>),
    /// The result is there, or will be.
    Ran,
    Refused(io::Error),
    Deferred(Arc<dyn Job>),
    /// It has run, and the simulation says when that may show.
    Simulated(JobDelay),
}

impl<F, T> Future for Waiter<F, T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        Poll::Ready(ready!(self.try_poll(cx)).unwrap_or_else(|error| {
            panic!("`spawn_blocking` could not start a thread, so the job did not run: {error}")
        }))
    }
}

impl<F, T> Waiter<F, T> {
    /// Lets a queued job run even if this is dropped.
    #[cfg(all(feature = "net", unix))]
    pub(crate) fn must_run(mut self) -> Self {
        self.must_run = true;
        self
    }

    /// Fails if the pool has refused the job.
    pub(crate) fn try_poll(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<T>> {
        if let Start::Deferred(job) = &self.start {
            let job = job.clone();
            self.start = Start::Ran;
            self.start = match director::current().as_ref().and_then(|it| it.job_runner()) {
                Some(runner) => Start::Simulated(runner.run(Box::new(move || job.run()))),
                None => queue(job),
            };
        }
        if let Start::Simulated(delay) = &mut self.start {
            ready!(delay.as_mut().poll(cx));
            self.start = Start::Ran;
        }
        if let Start::Refused(error) = &self.start {
            return Poll::Ready(Err(io::Error::other(error.to_string())));
        }
        let mut state = lock_std(&self.exchange.0);
        let Some(result) = state.result.take() else {
            state.waker = Some(cx.waker().clone());
            return Poll::Pending;
        };
        drop(state);
        Poll::Ready(Ok(result.unwrap_or_else(|payload| resume_unwind(payload))))
    }
}

impl<F, T> Drop for Waiter<F, T> {
    fn drop(&mut self) {
        if let Start::Deferred(job) = &self.start
            && let Some(runner) = director::current().as_ref().and_then(|it| it.job_runner())
        {
            let job = job.clone();
            return runner.cancel(Box::new(move || {
                job.run();
                job.resume_panic();
            }));
        }
        let mut state = lock_std(&self.exchange.0);
        let work = state.work.take_if(|_| !self.must_run);
        let unwanted = (work, state.result.take(), state.waker.take());
        // Their destructors must not run under the lock.
        drop(state);
        if let (Some(_), Start::Queued(pool)) = (&unwanted.0, &self.start) {
            pool.note_cancelled();
        } else if let Some(Err(payload)) = &unwanted.1
            && let Some(director) = director::current()
        {
            director.lose_job_panic(payload);
        }
    }
}
