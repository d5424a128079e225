//! The tasks of a `LocalSet`: a queue that runs only while something polls it.

use std::cell::Cell;
use std::fmt;
use std::task::Waker;

use crate::executor::Handle;
use crate::executor::director;
use crate::runq::moving::{self, LooseForest};
use crate::runq::{self, Burst, Inbox, Runq, Unspawned};
use crate::task::JoinHandle;
use crate::unwind::on_exit;

/// The most polls in one tick.
const TICK: u32 = 61;

/// It has a forest of its own, so that its tasks do not tie a runtime to this thread.
pub struct LocalQueue {
    /// `None` while it is on the thread, and in a search, where all share one.
    forest: Cell<Option<LooseForest>>,
    inbox: &'static Inbox,
    /// `None` only as this is dropped.
    root: Option<Runq>,
}

impl Default for LocalQueue {
    fn default() -> Self {
        let forest = Cell::new(director::of_process().is_none().then(LooseForest::new));
        let make = || (runq::inbox(), Some(moving::unpinned(Runq::fair)));
        let (inbox, root) = match forest.take() {
            Some(loose) => on_loose(loose, &forest, make),
            None => make(),
        };
        Self {
            forest,
            inbox,
            root,
        }
    }
}

impl LocalQueue {
    /// Adds a task at the back.
    #[track_caller]
    pub fn spawn<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        let (future, place) = (&mut Unspawned::Here(future), std::panic::Location::caller());
        let spawn = |root: &Runq| runq::spawn_from(root.id(), future, None, place);
        JoinHandle::new(self.with_root(spawn))
    }

    /// Runs some tasks, and has `waker` woken when more can run. True if none is left.
    pub fn tick(&self, waker: &Waker) -> bool {
        // An executor's first handle can be made only on its own forest.
        Handle::try_current();
        self.with_root(|root| {
            root.unwatch();
            runq::collect_mail();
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
        self.on_forest(|| moving::unpinned(|| body(root)))
    }

    fn on_forest<T>(&self, body: impl FnOnce() -> T) -> T {
        match self.forest.take() {
            Some(loose) => on_loose(loose, &self.forest, body),
            None => moving::on_forest_of(self.inbox, body).expect("this thread has the forest"),
        }
    }
}

/// Runs `body` on `loose`, and then leaves that in `place`.
fn on_loose<T>(
    loose: LooseForest,
    place: &Cell<Option<LooseForest>>,
    body: impl FnOnce() -> T,
) -> T {
    moving::between_steps(|| {
        loose.put_on_thread();
        let _restore = on_exit(|| place.set(Some(LooseForest::take_off_thread())));
        body()
    })
}

impl Drop for LocalQueue {
    fn drop(&mut self) {
        self.close();
        let root = self.root.take();
        self.on_forest(|| drop(root));
        self.forest.take().into_iter().for_each(LooseForest::retire);
    }
}

impl fmt::Debug for LocalQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalQueue").finish_non_exhaustive()
    }
}
