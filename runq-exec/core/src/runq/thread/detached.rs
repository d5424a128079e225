//! Forests that belong to no thread, and stand in for a thread's own while it runs them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::inbox::Inbox;
use super::local::{self, Local};
use crate::runq::ids::Word;
use crate::runq::task::without_current_task;
use crate::sync::per_thread;
use crate::unwind::on_exit;

/// A forest, with its inbox.
pub struct DetachedForest(Rc<Link>);

/// While its forest is entered, `local` holds the one that was displaced from the thread.
struct Link {
    local: Local,
    below: RefCell<Option<Rc<Link>>>,
}

per_thread! {
    static LAST_ENTERED: RefCell<Option<Rc<Link>>> = RefCell::new(None);
}

impl Default for DetachedForest {
    fn default() -> Self {
        let (local, below) = (Local::new(), RefCell::new(None));
        Self(Rc::new(Link { local, below }))
    }
}

impl DetachedForest {
    /// Runs `body` with this as the thread's forest, and outside any step.
    pub fn enter<T>(&self, body: impl FnOnce() -> T) -> T {
        assert!(!self.is_entered(), "a forest was entered twice");
        let below = LAST_ENTERED.with(|last| last.replace(Some(self.0.clone())));
        self.0.below.replace(below);
        let _unlink = on_exit(|| _ = LAST_ENTERED.with(|last| last.replace(self.0.below.take())));
        while_swapped(&self.0.local, body)
    }

    /// Whether a call of [`enter`](Self::enter) has yet to return.
    pub fn is_entered(&self) -> bool {
        Rc::strong_count(&self.0) > 1
    }

    /// Swaps this with the thread's forest, and keeps no record of it. The thread keeps its own
    /// [pin](with_pin).
    ///
    /// # Safety
    /// Every thread must use this one forest, one at a time, and poll only its own strips of those
    /// that are not `Send`.
    #[allow(unsafe_code)]
    pub unsafe fn swap_with_thread(&self) {
        local::with(|local| {
            local.swap_forests(&self.0.local);
            local.is_pinned.swap(&self.0.local.is_pinned);
        });
    }
}

/// Frees it and hands its number on, unless it still has queues: then it is leaked.
impl Drop for DetachedForest {
    fn drop(&mut self) {
        self.0.local.exiting.set(true);
        self.0.local.retire_if_done();
        if self.0.local.owner.get() != 0 {
            std::mem::forget(self.0.clone());
        }
    }
}

/// Runs `body` on the forest of `inbox`, if this thread has it, even below another.
pub fn on_forest_of<T>(inbox: &Inbox, body: impl FnOnce() -> T) -> Option<T> {
    if local::owns(inbox) {
        return Some(body());
    }
    let last = LAST_ENTERED.with(|last| last.borrow().clone());
    let mut links = std::iter::successors(last, |link| link.below.borrow().clone());
    let link = links.find(|link| link.local.owner.get() == inbox.owner())?;
    Some(while_swapped(&link.local, body))
}

fn while_swapped<T>(other: &Local, body: impl FnOnce() -> T) -> T {
    let swap = || local::with(|local| local.swap_forests(other));
    swap();
    let _restore = on_exit(swap);
    between_steps(body)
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
