//! Forests that belong to no thread, and stand in for a thread's own while it runs them.

use std::cell::RefCell;

use super::inbox::Inbox;
use super::local::{self, Local};
use crate::runq::ids::Word;
use crate::runq::task::without_current_task;
use crate::sync::per_thread;
use crate::unwind::on_exit;

/// A forest, with its inbox.
pub(crate) struct LooseForest(Box<Link>);

struct Link {
    local: Local,
    below: Option<Box<Link>>,
}

per_thread! {
    static DISPLACED: RefCell<Option<Box<Link>>> = RefCell::new(None);
}

impl LooseForest {
    pub fn new() -> Self {
        let (local, below) = (Local::new(), None);
        Self(Box::new(Link { local, below }))
    }

    /// Makes this the thread's forest, until [`take_off_thread`](Self::take_off_thread).
    pub fn put_on_thread(self) {
        let mut link = self.0;
        local::with(|local| local.swap_forests(&link.local));
        DISPLACED.with(|displaced| {
            link.below = displaced.take();
            displaced.replace(Some(link));
        });
    }

    /// Takes the forest that was last put on the thread, which gets back the one before.
    pub fn take_off_thread() -> Self {
        let link = DISPLACED.with(|displaced| {
            let mut link = displaced.take().expect("a forest was put on this thread");
            displaced.replace(link.below.take());
            link
        });
        local::with(|local| local.swap_forests(&link.local));
        Self(link)
    }

    /// Swaps this with the thread's forest, and keeps no record of it. That is for a search, whose
    /// threads all use one forest, so each thread keeps its own [pin](replace_pin).
    pub fn swap_with_thread(&self) {
        local::with(|local| {
            local.swap_forests(&self.0.local);
            local.is_pinned.swap(&self.0.local.is_pinned);
        });
    }

    /// Frees it and hands its number on, unless it still has queues: then it is leaked.
    pub fn retire(self) {
        self.0.local.exiting.set(true);
        self.0.local.retire_if_done();
        if self.0.local.owner.get() != 0 {
            std::mem::forget(self);
        }
    }
}

/// Runs `body` on the forest of `inbox`, if this thread has it, even below another.
pub(crate) fn on_forest_of<T>(inbox: &Inbox, body: impl FnOnce() -> T) -> Option<T> {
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
pub(crate) fn between_steps<T>(body: impl FnOnce() -> T) -> T {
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

/// Runs `make` without pinning the thread's forest. What it makes must go wherever the forest does.
pub(crate) fn unpinned<T>(make: impl FnOnce() -> T) -> T {
    let before = replace_pin(true);
    let _restore = on_exit(|| _ = replace_pin(before));
    make()
}

/// Sets whether the thread's forest has held something that is not `Send`, and gives the old value.
pub(crate) fn replace_pin(is_pinned: bool) -> bool {
    local::with(|local| local.is_pinned.replace(is_pinned))
}

/// Whether the thread is in the middle of using its forest, and so cannot give it up.
pub(crate) fn is_forest_in_use() -> bool {
    local::with(|local| local.forest.try_borrow_mut().is_err())
}
