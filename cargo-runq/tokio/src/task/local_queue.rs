//! The tasks of a `LocalSet`: a queue that runs only while something polls it.

use std::panic::Location;
use std::task::Waker;

use runq_exec_core::seam::runtime::{self as seam, DetachedForest, Inbox, RootExt};
use runq_exec_core::seam::{Burst, RunqExt, Unspawned, spawn_at};
use runq_exec_core::{Handle, JoinHandle, Runq};

use crate::search::is_searched;

/// The most polls in one tick, as in tokio.
const TICK: u32 = 61;

/// It has a forest of its own, so that its tasks do not tie a runtime to this thread.
pub(super) struct LocalQueue {
    /// `None` in a search, where there is only one forest.
    forest: Option<DetachedForest>,
    inbox: &'static Inbox,
    /// `None` only as this is dropped.
    root: Option<Runq>,
}

impl Default for LocalQueue {
    fn default() -> Self {
        let forest = (!is_searched()).then(DetachedForest::default);
        let make = || (seam::inbox(), Some(without_pinning(Runq::fair)));
        let (inbox, root) = forest.as_ref().map_or_else(make, |it| it.enter(make));
        Self {
            forest,
            inbox,
            root,
        }
    }
}

/// In a search the runtime shares the forest, and must not be tied to this thread by `body`.
#[allow(unsafe_code)]
fn without_pinning<T>(body: impl FnOnce() -> T) -> T {
    // SAFETY: what enters the forest is below the root of a `LocalQueue`, which is not `Send`.
    unsafe { seam::with_pin(&true.into(), body) }
}

impl LocalQueue {
    /// Adds a task at the back.
    #[track_caller]
    pub fn spawn<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        let (future, place) = (&mut Unspawned::Here(future), Location::caller());
        self.with_root(|root| spawn_at(root.id(), future, None, place))
    }

    /// Runs some tasks, and has `waker` woken when more can run. True if none is left.
    pub fn tick(&self, waker: &Waker) -> bool {
        // A task may ask for the executor's handle, and the first can be made only on the
        // executor's own forest. So it is made before this thread changes forests.
        Handle::try_current();
        self.with_root(|root| {
            root.unwatch();
            seam::collect_mail();
            let mut limit = TICK;
            while limit > 0 && root.has_work() {
                let progress = root.run(Burst {
                    limit,
                    by_executor: true,
                    ..Burst::default()
                });
                limit -= progress.polls;
                progress.panic.resume();
            }
            root.watch(waker);
            root.is_vacant()
        })
    }

    /// Drops every task, and refuses more.
    pub fn close(&self) {
        self.with_root(Runq::close);
    }

    fn with_root<T>(&self, body: impl FnOnce(&Runq) -> T) -> T {
        let root = self.root.as_ref().expect("only the destructor takes it");
        self.on_forest(|| without_pinning(|| body(root)))
    }

    fn on_forest<T>(&self, body: impl FnOnce() -> T) -> T {
        match &self.forest {
            Some(forest) if !forest.is_entered() => forest.enter(body),
            _ => seam::on_forest_of(self.inbox, body).expect("this thread has the forest"),
        }
    }
}

impl Drop for LocalQueue {
    fn drop(&mut self) {
        self.close();
        let root = self.root.take();
        self.on_forest(|| drop(root));
    }
}
