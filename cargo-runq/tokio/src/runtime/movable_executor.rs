//! An executor that threads take turns to run.
//!
//! It lives in a forest of its own, which goes with it. Its `unsafe` rests on these rules.
//!
//! 1. **One holder.** `Held` and the forest are touched only by the thread that has taken the forest
//!    from the `Custody`. That one's lock orders one holder before the next.
//! 2. **Nothing stays behind.** A thread that gives the forest up keeps no reference that it will
//!    use before it has the forest again: `outside_executors` takes those in its thread-locals, and
//!    those on its stack are in calls that have not returned.
//! 3. **Only `Send` strips move.** Whatever else enters it pins it, and it is then given only to
//!    the thread on which that happened. An executor for workers lets nothing else enter.
//! 4. **In a search** there is one forest, and it belongs to the one thread that runs. So any number
//!    of threads may be in the middle of a poll, and the `Custody` only decides who drives.

#![allow(unsafe_code)]

use std::mem::{self, ManuallyDrop};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::Waker;
use std::thread::{self, ThreadId};

use runq_bridge::Flavor;
use runq_exec_core::seam::runtime::{
    DetachedForest, MovingExecutorExt, RemoteExt, on_forest_of, outside_executors, replace_pin,
};
use runq_exec_core::seam::{QueueId, RunqExt, on_exit, wake_all};
use runq_exec_core::time::ManualClock;
use runq_exec_core::{Executor, Handle, Runq};

use super::workers::WORKERS_REFUSAL;
use crate::search::{is_searched, new_executor};

pub(super) struct MovableExecutor {
    held: ManuallyDrop<Held>,
    pub handle: Handle,
    pub root: QueueId,
    pub is_searched: bool,
    custody: Mutex<Custody>,
}

pub(super) struct Held {
    pub executor: Executor,
    /// Where the future of a `block_on` waits, apart from the tasks.
    pub main_queue: Runq,
}

/// Who may run it next.
#[derive(Default)]
struct Custody {
    is_taken: bool,
    /// `None` in a search.
    forest: Option<DetachedForest>,
    pinned_to: Option<ThreadId>,
    /// Woken when it comes back.
    waiters: Vec<Waker>,
}

// SAFETY: by rules 1 and 2 one thread at a time touches what is not `Sync`, and by rule 3 nothing
// that must stay on its thread is touched on another. In a search, rule 4 gives the same.
unsafe impl Send for MovableExecutor {}
// SAFETY: as for `Send`.
unsafe impl Sync for MovableExecutor {}

impl MovableExecutor {
    pub fn new(clock: Option<ManualClock>, flavor: Flavor) -> Self {
        let is_searched = is_searched();
        let mut forest = (!is_searched).then(DetachedForest::default);
        let (held, handle, root) = on_forest(&mut forest, || {
            // SAFETY: the pin is put back as it was. Only these two queues enter meanwhile, and
            // they go wherever the forest does.
            let _pin = unsafe { restore_pin() };
            let refusal = (flavor == Flavor::MultiThread).then_some(WORKERS_REFUSAL);
            let (executor, main_queue) = (new_executor(clock, flavor, refusal), Runq::fair());
            let (handle, root) = (executor.handle(), executor.runq().id());
            (
                Held {
                    executor,
                    main_queue,
                },
                handle,
                root,
            )
        });
        Self {
            held: ManuallyDrop::new(held),
            handle,
            root,
            is_searched,
            custody: Mutex::new(Custody {
                forest,
                ..Custody::default()
            }),
        }
    }

    fn custody(&self) -> MutexGuard<'_, Custody> {
        self.custody.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether it can run only on another thread.
    pub fn is_pinned_elsewhere(&self) -> bool {
        self.custody().is_pinned_elsewhere()
    }

    /// Runs `body` as its holder, unless there is one or it is pinned elsewhere.
    pub fn try_hold<T>(&self, body: impl FnOnce(&Held) -> T) -> Option<T> {
        let mut custody = self.custody();
        if custody.is_taken || custody.is_pinned_elsewhere() {
            return None;
        }
        custody.is_taken = true;
        let mut holding = Holding {
            of: self,
            forest: custody.forest.take(),
            is_pinned: false,
        };
        drop(custody);
        on_forest(&mut holding.forest, || {
            if !self.is_searched {
                self.held.executor.forget_thread();
            }
            // SAFETY: `pinned_to` has any earlier pin of this forest, and gets a new one (rule 3). In
            // a search the pin is the thread's and may be another executor's, so it is put back.
            let outer = unsafe { replace_pin(false) };
            // SAFETY: as above.
            let _note_pin = on_exit(|| holding.is_pinned = unsafe { replace_pin(outer) });
            Some(body(&self.held))
        })
    }

    /// Runs `body` if this thread is its holder already, or in a search.
    pub fn if_held<T>(&self, body: impl FnOnce(&Held) -> T) -> Option<T> {
        on_forest_of(self.handle.inbox(), || body(&self.held))
    }

    /// Whether it has no holder. If it has, `waker` is woken when that one is done.
    pub fn is_free(&self, waker: &Waker) -> bool {
        let (waker, mut custody) = (waker.clone(), self.custody());
        if custody.is_taken && !custody.waiters.iter().any(|it| it.will_wake(&waker)) {
            custody.waiters.push(waker);
        }
        !custody.is_taken
    }
}

/// Gives the executor up when it is dropped.
struct Holding<'a> {
    of: &'a MovableExecutor,
    forest: Option<DetachedForest>,
    is_pinned: bool,
}

impl Drop for Holding<'_> {
    fn drop(&mut self) {
        let mut custody = self.of.custody();
        if self.is_pinned {
            custody.pinned_to = Some(thread::current().id());
        }
        (custody.is_taken, custody.forest) = (false, self.forest.take());
        let waiters = mem::take(&mut custody.waiters);
        drop(custody);
        wake_all(waiters);
    }
}

/// Runs `body` outside the thread's executors, and on `forest` if there is one.
fn on_forest<T>(forest: &mut Option<DetachedForest>, body: impl FnOnce() -> T) -> T {
    outside_executors(|| match forest {
        Some(forest) => forest.enter(body),
        None => body(),
    })
}

/// Puts the pin of the thread's forest back as it is now, when the result is dropped.
///
/// # Safety
/// The caller must itself keep on this thread whatever enters the forest meanwhile and is not `Send`.
pub(crate) unsafe fn restore_pin() -> impl Drop {
    // SAFETY: setting the pin is always safe, and the caller answers for clearing it.
    let before = unsafe { replace_pin(true) };
    // SAFETY: as above.
    on_exit(move || _ = unsafe { replace_pin(before) })
}

impl Custody {
    fn is_pinned_elsewhere(&self) -> bool {
        self.pinned_to
            .is_some_and(|home| home != thread::current().id())
    }
}

impl Drop for MovableExecutor {
    fn drop(&mut self) {
        let custody = self
            .custody
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        let mut forest = custody.forest.take();
        if custody.is_pinned_elsewhere() {
            return mem::forget(forest);
        }
        // SAFETY: this is its last use. No thread is its holder, as none borrows `self`, and this
        // one has the forest (rules 1 and 3).
        on_forest(&mut forest, || unsafe {
            ManuallyDrop::drop(&mut self.held)
        });
    }
}
