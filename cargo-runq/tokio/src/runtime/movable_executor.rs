//! An executor that threads take turns to run, as they do with tokio's current-thread runtime.
//!
//! Its queues are in a forest of its own, which a thread enters for its turn. Its `unsafe` rests on
//! these rules.
//!
//! 1. **One holder.** The `Core` and the forest are touched only by the thread that has set
//!    `Availability::is_taken`. The lock around that orders one holder before the next.
//! 2. **Nothing stays behind.** A thread that ends its turn keeps no reference that it will use
//!    before its next turn: `outside_executors` takes those in its thread-locals, and those on its
//!    stack are in calls that have not returned.
//! 3. **Only `Send` strips move.** Anything else that enters the forest pins it, and from then on
//!    only that thread gets a turn. An executor for workers lets nothing else enter.
//! 4. **In a search** there is one forest, and it belongs to the one thread that runs. So any number
//!    of threads may be in the middle of a poll, and the turn only decides whose `block_on` runs
//!    the tasks.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::{self, ManuallyDrop};
use std::sync::{Mutex, OnceLock};
use std::task::Waker;
use std::thread::{self, ThreadId};

use runq_bridge::Flavor;
use runq_exec_core::seam::runtime::{
    DetachedForest, MovingExecutorExt, RemoteExt, on_forest_of, outside_executors, with_pin,
};
use runq_exec_core::seam::{QueueId, RunqExt, on_exit, wake_all};
use runq_exec_core::time::ManualClock;
use runq_exec_core::{Executor, Handle, Runq};

use super::primitives::lock;
use super::workers::WORKERS_REFUSAL;
use crate::search::{is_searched, new_executor};

pub(super) struct MovableExecutor {
    core: ManuallyDrop<Core>,
    /// `None` in a search.
    forest: Option<DetachedForest>,
    pub handle: Handle,
    pub root: QueueId,
    availability: Mutex<Availability>,
    /// It is set before a turn ends, so whoever finds the turn free sees it.
    pinned_to: OnceLock<ThreadId>,
}

/// What only the holder may use.
pub(super) struct Core {
    pub executor: Executor,
    /// Where the future of a `block_on` waits, apart from the tasks.
    pub main_queue: Runq,
}

#[derive(Default)]
struct Availability {
    is_taken: bool,
    /// Woken when the turn ends.
    waiters: Vec<Waker>,
}

// SAFETY: by rules 1 and 2 one thread at a time touches what is not `Sync`, and by rule 3 nothing
// that must stay on its thread is touched on another. In a search, rule 4 gives the same.
unsafe impl Send for MovableExecutor {}
// SAFETY: as for `Send`.
unsafe impl Sync for MovableExecutor {}

impl MovableExecutor {
    pub fn new(clock: Option<ManualClock>, has_worker_threads: bool) -> Self {
        let forest = (!is_searched()).then(DetachedForest::default);
        let (flavor, refusal) = match has_worker_threads {
            true => (Flavor::MultiThread, Some(WORKERS_REFUSAL)),
            false => (Flavor::CurrentThread, None),
        };
        let make = || Core {
            executor: new_executor(clock, flavor, refusal),
            main_queue: Runq::fair(),
        };
        let (handle, root, core) = outside_executors(|| {
            enter(&forest, || {
                // SAFETY: only the core's two queues enter, and they go wherever the forest does.
                let core = unsafe { with_pin(&Cell::new(true), make) };
                (core.executor.handle(), core.executor.runq().id(), core)
            })
        });
        Self {
            core: ManuallyDrop::new(core),
            forest,
            handle,
            root,
            availability: Mutex::default(),
            pinned_to: OnceLock::new(),
        }
    }

    pub fn is_searched(&self) -> bool {
        self.forest.is_none()
    }

    /// Whether it can run only on another thread.
    pub fn is_pinned_elsewhere(&self) -> bool {
        (self.pinned_to.get()).is_some_and(|it| *it != thread::current().id())
    }

    /// Runs `body` as the holder, unless there is one already or it is pinned elsewhere.
    pub fn try_take_turn<T>(&self, body: impl FnOnce(&Core) -> T) -> Option<T> {
        // This is outermost, so that the waiters too are woken outside the thread's executors.
        outside_executors(|| {
            let mut turn = lock(&self.availability);
            if self.is_pinned_elsewhere() || mem::replace(&mut turn.is_taken, true) {
                return None;
            }
            drop(turn);
            let is_pinned = Cell::new(false);
            let _end_turn = on_exit(|| {
                if is_pinned.get() {
                    self.pinned_to.get_or_init(|| thread::current().id());
                }
                let Availability { waiters, .. } = mem::take(&mut *lock(&self.availability));
                wake_all(waiters);
            });
            enter(&self.forest, || {
                if !self.is_searched() {
                    self.core.executor.forget_thread();
                }
                // SAFETY: a pin is recorded in `pinned_to`, which is never cleared (rule 3).
                Some(unsafe { with_pin(&is_pinned, || body(&self.core)) })
            })
        })
    }

    /// Runs `body` if this thread is the holder already, or in a search.
    pub fn if_holder<T>(&self, body: impl FnOnce(&Core) -> T) -> Option<T> {
        on_forest_of(self.handle.inbox(), || body(&self.core))
    }

    /// Runs `body` in this thread's turn, taking one if need be. `None` if it cannot have one.
    pub fn try_with_core<T>(&self, mut body: impl FnMut(&Core) -> T) -> Option<T> {
        (self.if_holder(&mut body)).or_else(|| self.try_take_turn(body))
    }

    /// Whether it has no holder. If it has, `waker` is woken when that one's turn ends.
    pub fn is_free(&self, waker: &Waker) -> bool {
        let (waker, mut turn) = (waker.clone(), lock(&self.availability));
        if turn.is_taken && !turn.waiters.iter().any(|it| it.will_wake(&waker)) {
            turn.waiters.push(waker);
        }
        !turn.is_taken
    }
}

fn enter<T>(forest: &Option<DetachedForest>, body: impl FnOnce() -> T) -> T {
    match forest {
        Some(forest) => forest.enter(body),
        None => body(),
    }
}

impl Drop for MovableExecutor {
    fn drop(&mut self) {
        let forest = self.forest.take();
        if self.is_pinned_elsewhere() {
            return mem::forget(forest);
        }
        // SAFETY: this is the core's last use. No thread is the holder, as none borrows `self`, and
        // the forest is not pinned to another (rules 1 and 3).
        let drop_core = || unsafe { ManuallyDrop::drop(&mut self.core) };
        outside_executors(move || enter(&forest, drop_core));
    }
}
