//! Forests that belong to no thread, and stand in for a thread's own while it runs them.

use std::cell::{Cell, RefCell};

use super::inbox::Inbox;
use super::local::{self, Local};
use crate::runq::ids::Word;
use crate::runq::task::without_current_task;
use crate::sync::per_thread;
use crate::unwind::on_exit;

/// A forest, with its inbox. It is empty only during [`enter`](Self::enter).
pub struct DetachedForest(RefCell<Option<Box<Link>>>);

struct Link {
    local: Local,
    below: Option<Box<Link>>,
}

per_thread! {
    static DISPLACED: RefCell<Option<Box<Link>>> = RefCell::new(None);
}

impl Default for DetachedForest {
    fn default() -> Self {
        let (local, below) = (Local::new(), None);
        Self(RefCell::new(Some(Box::new(Link { local, below }))))
    }
}

impl DetachedForest {
    /// Runs `body` with this as the thread's forest, and outside any step. It must not be
    /// [entered](Self::is_entered) already.
    pub fn enter<T>(&self, body: impl FnOnce() -> T) -> T {
        between_steps(|| {
            let mut link = self.0.take().expect("it is not entered");
            local::with(|local| local.swap_forests(&link.local));
            DISPLACED.with(|displaced| {
                link.below = displaced.take();
                displaced.replace(Some(link));
            });
            let _take_back = on_exit(|| {
                DISPLACED.with(|displaced| {
                    let mut link = displaced.take().expect("forests come and go in order");
                    displaced.replace(link.below.take());
                    local::with(|local| local.swap_forests(&link.local));
                    self.0.replace(Some(link));
                });
            });
            body()
        })
    }

    /// Whether a call of [`enter`](Self::enter) has yet to return.
    pub fn is_entered(&self) -> bool {
        self.0.borrow().is_none()
    }

    /// Swaps this with the thread's forest, and keeps no record of it. The thread keeps its own
    /// [pin](with_pin).
    ///
    /// # Safety
    /// Every thread must use this one forest, one at a time, and poll only its own strips of those
    /// that are not `Send`.
    #[allow(unsafe_code)]
    pub unsafe fn swap_with_thread(&self) {
        let link = self.0.borrow();
        let own = &link.as_ref().expect("it is not entered").local;
        local::with(|local| {
            local.swap_forests(own);
            local.is_pinned.swap(&own.is_pinned);
        });
    }
}

/// Frees it and hands its number on, unless it still has queues: then it is leaked.
impl Drop for DetachedForest {
    fn drop(&mut self) {
        if let Some(link) = self.0.take() {
            link.local.exiting.set(true);
            link.local.retire_if_done();
            if link.local.owner.get() != 0 {
                std::mem::forget(link);
            }
        }
    }
}

/// Runs `body` on the forest of `inbox`, if this thread has it, even below another.
pub fn on_forest_of<T>(inbox: &Inbox, body: impl FnOnce() -> T) -> Option<T> {
    if local::owns(inbox) {
        return Some(body());
    }
    let depth =
        with_displaced(|mut links| (&mut links).position(|it| it.owner.get() == inbox.owner()))?;
    let swap = || {
        with_displaced(|links| {
            let displaced = links.nth(depth).expect("forests come and go in order");
            local::with(|local| local.swap_forests(displaced));
        });
    };
    swap();
    let _restore = on_exit(swap);
    Some(between_steps(body))
}

fn with_displaced<T>(look: impl FnOnce(&mut dyn Iterator<Item = &Local>) -> T) -> T {
    DISPLACED.with(|top| {
        let top = top.borrow();
        let links = std::iter::successors(top.as_deref(), |link| link.below.as_deref());
        look(&mut links.map(|link| &link.local))
    })
}

/// Runs `body` as if the thread were in no step, so that it may change forests.
pub fn between_steps<T>(body: impl FnOnce() -> T) -> T {
    local::with(|local| {
        let running = local.running.replace(Word::NONE);
        let (yielded, spent) = (local.yielded.get(), local.spent.get());
        let queues = (local.running_queue.take(), local.dropping_from.take());
        let _restore = on_exit(|| {
            local.running.set(running);
            local.yielded.set(yielded);
            local.spent.set(spent);
            local.running_queue.set(queues.0);
            local.dropping_from.set(queues.1);
        });
        without_current_task(body)
    })
}

/// Runs `body` with `pin` in place of the forest's *pin*: the flag that is set when the thread's
/// forest takes in something that is not `Send`. The forest's own flag ends up as it was.
///
/// # Safety
/// Others rely on the pin to keep a forest on its thread. So the caller must itself keep on this
/// thread whatever enters during `body` and is not `Send`.
#[allow(unsafe_code)]
pub unsafe fn with_pin<T>(pin: &Cell<bool>, body: impl FnOnce() -> T) -> T {
    let swap = || local::with(|local| local.is_pinned.swap(pin));
    swap();
    let _restore = on_exit(swap);
    body()
}

/// Whether the thread is in the middle of using its forest, and so cannot give it up.
pub fn is_forest_in_use() -> bool {
    local::with(|local| local.forest.try_borrow_mut().is_err())
}
