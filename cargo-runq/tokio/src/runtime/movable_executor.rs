//! An executor that threads take turns to run.
//!
//! It lives in a forest of its own, which goes with it. Its `unsafe` rests on these rules.
//!
//! 1. **One holder.** `Unshared` and the forest are touched only by the thread that has taken the
//!    forest from the shelf. The shelf's lock orders one holder before the next.
//! 2. **Nothing stays behind.** A thread that gives the forest up keeps no reference that it will
//!    use before it has the forest again: `outside_executors` takes those in its thread-locals, and
//!    those on its stack are in calls that have not returned.
//! 3. **Only `Send` strips move.** Whatever else enters it pins it, and it is then given only to
//!    the thread on which that happened. An executor for workers lets nothing else enter.
//! 4. **In a search** there is one forest, and it belongs to the one thread that runs. So any number
//!    of threads may be in the middle of a poll, and the shelf only decides who drives.

#![allow(unsafe_code)]

use std::mem::{self, ManuallyDrop};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::Waker;
use std::thread::{self, ThreadId};

use crate::executor::director::{self, Order};
use crate::executor::{Executor, Handle, outside_executors};
use crate::runq::moving::{self, LooseForest};
use crate::runq::{QueueId, Runq};
use crate::time::ManualClock;
use crate::unwind::{on_exit, wake_all};

pub(super) struct SharedExecutor {
    unshared: ManuallyDrop<Unshared>,
    pub handle: Handle,
    pub root: QueueId,
    pub is_searched: bool,
    shelf: Mutex<Shelf>,
}

pub(super) struct Unshared {
    pub executor: Executor,
    /// Where the future of a `block_on` waits, apart from the tasks.
    pub aside: Runq,
}

#[derive(Default)]
struct Shelf {
    is_taken: bool,
    /// `None` in a search.
    forest: Option<LooseForest>,
    pinned_to: Option<ThreadId>,
    /// Woken when it comes back.
    waiters: Vec<Waker>,
}

// SAFETY: by rules 1 and 2 one thread at a time touches what is not `Sync`, and by rule 3 nothing
// that must stay on its thread is touched on another. In a search, rule 4 gives the same.
unsafe impl Send for SharedExecutor {}
// SAFETY: as for `Send`.
unsafe impl Sync for SharedExecutor {}

impl SharedExecutor {
    pub fn new(clock: Option<ManualClock>, order: Order) -> Self {
        let director = director::of_process();
        let is_searched = director.is_some();
        outside_executors(|| {
            if !is_searched {
                LooseForest::new().put_on_thread();
            }
            let builder = clock
                .into_iter()
                .fold(Executor::builder(), |it, clock| it.clock(clock));
            let builder = match order {
                Order::TokioMultiThread => builder.for_workers(),
                _ => builder,
            };
            let (executor, aside) =
                moving::unpinned(|| (builder.build_under(director, order), Runq::fair()));
            let (handle, root) = (executor.handle(), executor.runq().id());
            let forest = (!is_searched).then(LooseForest::take_off_thread);
            Self {
                unshared: ManuallyDrop::new(Unshared { executor, aside }),
                handle,
                root,
                is_searched,
                shelf: Mutex::new(Shelf {
                    forest,
                    ..Shelf::default()
                }),
            }
        })
    }

    fn shelf(&self) -> MutexGuard<'_, Shelf> {
        self.shelf.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether it can run only on another thread.
    pub fn is_pinned_elsewhere(&self) -> bool {
        self.shelf().is_pinned_elsewhere()
    }

    /// Runs `body` as its holder, unless there is one or it is pinned elsewhere.
    pub fn try_hold<T>(&self, body: impl FnOnce(&Unshared) -> T) -> Option<T> {
        outside_executors(|| {
            let shelf = self.shelf();
            if shelf.is_taken || shelf.is_pinned_elsewhere() {
                return None;
            }
            self.take(shelf);
            // In a search the pin is the thread's, and may be another executor's.
            let outer = moving::replace_pin(false);
            let _give_up = on_exit(|| self.give_up(moving::replace_pin(outer)));
            Some(body(&self.unshared))
        })
    }

    /// Runs `body` if this thread is its holder already, or in a search.
    pub fn if_held<T>(&self, body: impl FnOnce(&Unshared) -> T) -> Option<T> {
        moving::on_forest_of(self.handle.inbox(), || body(&self.unshared))
    }

    /// Whether it has no holder. If it has, `waker` is woken when that one is done.
    pub fn is_free(&self, waker: &Waker) -> bool {
        let (waker, mut shelf) = (waker.clone(), self.shelf());
        if shelf.is_taken && !shelf.waiters.iter().any(|it| it.will_wake(&waker)) {
            shelf.waiters.push(waker);
        }
        !shelf.is_taken
    }

    fn take(&self, mut shelf: MutexGuard<'_, Shelf>) {
        shelf.is_taken = true;
        if let Some(forest) = shelf.forest.take() {
            forest.put_on_thread();
            self.unshared.executor.forget_thread();
        }
    }

    fn give_up(&self, is_pinned: bool) {
        let forest = (!self.is_searched).then(LooseForest::take_off_thread);
        let mut shelf = self.shelf();
        if is_pinned {
            shelf.pinned_to = Some(thread::current().id());
        }
        (shelf.is_taken, shelf.forest) = (false, forest);
        let waiters = mem::take(&mut shelf.waiters);
        drop(shelf);
        wake_all(waiters);
    }
}

impl Shelf {
    fn is_pinned_elsewhere(&self) -> bool {
        self.pinned_to
            .is_some_and(|home| home != thread::current().id())
    }
}

impl Drop for SharedExecutor {
    fn drop(&mut self) {
        let shelf = self.shelf.get_mut().unwrap_or_else(PoisonError::into_inner);
        let forest = shelf.forest.take();
        if shelf.is_pinned_elsewhere() {
            return mem::forget(forest);
        }
        outside_executors(|| {
            forest.into_iter().for_each(LooseForest::put_on_thread);
            // SAFETY: this is its last use. No thread is its holder, as none borrows `self`, and
            // this one has the forest (rules 1 and 3).
            unsafe { ManuallyDrop::drop(&mut self.unshared) };
            if !self.is_searched {
                LooseForest::take_off_thread().retire();
            }
        });
    }
}
