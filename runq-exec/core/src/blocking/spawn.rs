//! Blocking jobs with a `JoinHandle` of their own, which no executor has to drive.

use std::future::poll_fn;
use std::io;
use std::panic::Location;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use crate::blocking::job;
use crate::blocking::threads::{FIND_ENTERED, Job, Pool, ThreadRole};
use crate::executor::Handle;
use crate::executor::director;
use crate::runq::{self, Unspawned};
use crate::sync::lock_std;
use crate::task::JoinHandle;

impl<F: FnOnce() + Send> Job for Mutex<Option<F>> {
    fn run(&self) {
        let work = lock_std(self).take();
        work.into_iter().for_each(|work| work());
    }

    fn is_cancelled(&self) -> bool {
        false
    }
}

fn once(work: impl FnOnce() + Send + 'static) -> Arc<dyn Job> {
    Arc::new(Mutex::new(Some(work)))
}

impl Pool {
    /// Runs `work`, unless the pool is closed already or it is aborted before it starts.
    #[track_caller]
    pub fn spawn<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<JoinHandle<T>> {
        let mut work = Some(work);
        let future = poll_fn(move |_| Poll::Ready(work.take().expect("it is polled once")()));
        let (future, place) = (&mut Unspawned::Here(future), Location::caller());
        // A director takes each of the thread's own ids for a task that the running step has spawned.
        let id = match director::has_threads() {
            true => runq::inbox().issue_id(),
            false => runq::issue_id(),
        };
        let (task, claim) = runq::new_send_task(future, id, place);
        if !self.is_closed() {
            self.submit(once(move || task.poll_once()), Some(place))?;
        }
        Ok(JoinHandle::new(claim))
    }

    /// Gives a thread to `serve`, which polls a runtime's tasks. It fails if the OS refuses one.
    pub fn start_worker(self: &Arc<Self>, serve: impl FnOnce() + Send + 'static) -> io::Result<()> {
        self.submit_as(once(serve), ThreadRole::Worker)
    }
}

/// Like `spawn_blocking`, on the executor of `handle`.
#[track_caller]
pub fn spawn_job_on<T: Send + 'static>(
    handle: &Handle,
    work: Box<dyn FnOnce() -> T + Send>,
) -> JoinHandle<T> {
    handle.spawn(job::submit_boxed(work))
}

/// Has the executor's own jobs go to the pool that `find` gives.
pub fn set_pool_finder(find: fn() -> Option<Arc<Pool>>) {
    FIND_ENTERED.get_or_init(|| find);
}
