//! The scheduler's state on one thread, and the path of a wake into it.

use std::cell::{Cell, RefCell};
use std::mem;

use super::inbox::Inbox;
use super::observed::Observed;
use crate::runq::forest::{Forest, Marks};
use crate::runq::ids::{Id, Owner, QueueId, Word};
use crate::sync::per_thread;
use crate::unwind::{FirstPanic, wake_all};

/// Ids are drawn from the inbox this many at a time.
const SERIAL_BLOCK: u64 = 4096;

pub(in crate::runq) struct Local {
    /// Never borrowed while a user's code runs: no poll, destructor or waker.
    pub forest: RefCell<Forest>,
    /// The slot that is being polled; the innermost, if queues are stepped inside each other.
    pub running: Cell<Word>,
    /// Whether `running` has woken itself.
    pub yielded: Cell<bool>,
    /// How much of its cooperative budget `running` has used.
    pub spent: Cell<u8>,
    /// The queue of the running executor in which the current strip stands.
    pub running_queue: Cell<Option<QueueId>>,
    /// The queue of the killed strip that is being dropped.
    pub dropping_from: Cell<Option<QueueId>>,
    /// Sequences and subtasks that are being stepped inside each other.
    pub nesting: Cell<usize>,
    /// Zero until the thread makes a queue.
    pub owner: Cell<Owner>,
    /// `owner`, but zero while there is an observer. So wakes reach it with no test of their own.
    unobserved_owner: Cell<Owner>,
    /// Set in a simulation's final replay.
    observer: Cell<Option<fn(Observed)>>,
    inbox: Cell<Option<&'static Inbox>>,
    next_serial: Cell<u64>,
    serials_end: Cell<u64>,
    spare_words: Cell<Vec<Word>>,
    pub(super) exiting: Cell<bool>,
    /// Whether the forest has held something that is not `Send`.
    #[cfg(feature = "runtime")]
    pub(super) is_pinned: Cell<bool>,
}

per_thread! {
    static LOCAL: Local = Local::new();
}

/// Tells `LOCAL`, which has no destructor of its own, that the thread is ending.
struct ExitNotice;

impl Drop for ExitNotice {
    fn drop(&mut self) {
        with(|local| {
            local.exiting.set(true);
            local.retire_if_done();
        });
    }
}

thread_local!(static EXIT_NOTICE: ExitNotice = const { ExitNotice });

#[inline(always)]
pub(in crate::runq) fn with<T>(body: impl FnOnce(&Local) -> T) -> T {
    // Unlike `with`, this is inlined however a user's profile splits the crate.
    let result = LOCAL.try_with(|local| body(local));
    result.expect("it has no destructor")
}

/// Changes the thread's forest, then wakes whoever was watching for the change.
#[inline(always)]
pub(in crate::runq) fn edit<T>(change: impl FnOnce(&mut Forest) -> T) -> T {
    with(|local| local.edit(change))
}

#[inline(always)]
pub(in crate::runq) fn read<T>(look: impl FnOnce(&Forest) -> T) -> T {
    with(|local| look(&local.forest.borrow()))
}

/// What every one of our wakers does.
#[inline(always)]
pub(in crate::runq) fn wake(word: Word) {
    with(|local| {
        if word == local.running.get() {
            local.yielded.set(true);
        } else {
            wake_other(word);
        }
    });
}

#[inline(never)]
fn wake_other(word: Word) {
    with(|local| {
        if word.owner() != local.unobserved_owner.get() {
            return wake_indirectly(word);
        }
        let to_announce = local.forest.borrow_mut().wake_quietly(word, Marks::YIELDED);
        if let Some(queue) = to_announce {
            local.announce(queue);
        }
    });
}

#[inline(never)]
fn wake_indirectly(word: Word) {
    match observer().filter(|_| with(|local| word.owner() == local.owner.get())) {
        Some(observer) => wake_observed(word, observer),
        None => Inbox::of(word.owner()).post(word),
    }
}

#[cold]
fn wake_observed(word: Word, observer: fn(Observed)) {
    observer(Observed::Wake(word));
    edit(|forest| forest.wake(word, Marks::YIELDED));
}

/// Who is to be told what the thread does, if anyone.
#[inline(always)]
pub fn observer() -> Option<fn(Observed)> {
    if cfg!(feature = "sim") {
        with(|local| local.observer.get())
    } else {
        None
    }
}

/// Keeps the thread's forest from moving to another thread.
pub(crate) fn pin_forest() {
    with(Local::pin);
}

/// The calling thread's inbox.
pub fn inbox() -> &'static Inbox {
    with(Local::inbox)
}

/// Whether the calling thread owns `inbox`.
pub(crate) fn owns(inbox: &Inbox) -> bool {
    with(|local| local.owner.get() == inbox.owner())
}

/// Delivers the wakes that other threads have posted.
#[inline]
pub fn collect_mail() {
    with(Local::collect_mail);
}

impl Local {
    pub(super) const fn new() -> Self {
        Self {
            forest: RefCell::new(Forest::new()),
            running: Cell::new(Word::NONE),
            yielded: Cell::new(false),
            spent: Cell::new(0),
            running_queue: Cell::new(None),
            dropping_from: Cell::new(None),
            nesting: Cell::new(0),
            owner: Cell::new(0),
            unobserved_owner: Cell::new(0),
            observer: Cell::new(None),
            inbox: Cell::new(None),
            next_serial: Cell::new(0),
            serials_end: Cell::new(0),
            spare_words: Cell::new(Vec::new()),
            exiting: Cell::new(false),
            #[cfg(feature = "runtime")]
            is_pinned: Cell::new(false),
        }
    }

    /// Swaps the forests, with all that goes with one. What each thread is running stays.
    #[cfg(feature = "runtime")]
    pub(super) fn swap_forests(&self, other: &Self) {
        self.forest.swap(&other.forest);
        self.inbox.swap(&other.inbox);
        self.next_serial.swap(&other.next_serial);
        self.serials_end.swap(&other.serials_end);
        self.spare_words.swap(&other.spare_words);
        self.is_pinned.swap(&other.is_pinned);
        let owner = self.owner.get();
        self.set_owner(other.owner.get());
        other.set_owner(owner);
    }

    /// Something that is not `Send` is about to enter the forest.
    #[inline(always)]
    pub fn pin(&self) {
        #[cfg(feature = "runtime")]
        self.is_pinned.set(true);
    }

    #[inline(always)]
    pub fn edit<T>(&self, change: impl FnOnce(&mut Forest) -> T) -> T {
        let mut forest = self.forest.borrow_mut();
        let result = change(&mut forest);
        let any_deferred = !forest.deferred_wakers.is_empty();
        drop(forest);
        if any_deferred {
            self.wake_deferred();
        }
        result
    }

    #[cold]
    pub fn wake_deferred(&self) {
        let mut deferred_wakers = mem::take(&mut self.forest.borrow_mut().deferred_wakers);
        wake_all(deferred_wakers.drain(..));
        let kept = &mut self.forest.borrow_mut().deferred_wakers;
        if kept.capacity() == 0 {
            *kept = deferred_wakers;
        }
    }

    #[inline(never)]
    fn announce(&self, queue: QueueId) {
        self.edit(|forest| forest.announce(queue));
    }

    #[inline]
    pub fn collect_mail(&self) {
        if let Some(inbox) = self.inbox.get()
            && inbox.has_mail()
        {
            self.deliver(inbox);
        }
    }

    fn deliver(&self, inbox: &Inbox) {
        let mut words = inbox.exchange(self.spare_words.take());
        if let Some(observer) = observer() {
            for &word in &words {
                observer(Observed::PostedWake(word));
            }
        }
        let mut panic = FirstPanic::default();
        for word in words.drain(..) {
            // One at a time, since a wake inside a sequence reaches its queue through a deferred waker.
            panic.guard(|| self.edit(|forest| forest.wake(word, Marks::WOKEN)));
        }
        self.spare_words.set(words);
        panic.resume();
    }

    fn set_owner(&self, owner: Owner) {
        self.owner.set(owner);
        let is_observed = self.observer.get().is_some();
        self.unobserved_owner
            .set(if is_observed { 0 } else { owner });
    }

    pub fn set_observer(&self, observer: Option<fn(Observed)>) -> Option<fn(Observed)> {
        let before = self.observer.replace(observer);
        self.set_owner(self.owner.get());
        before
    }

    pub fn inbox(&self) -> &'static Inbox {
        self.inbox.get().unwrap_or_else(|| {
            let inbox = Inbox::open();
            self.inbox.set(Some(inbox));
            self.set_owner(inbox.owner());
            // A loom thread is not the real thread whose exit this would report.
            if !cfg!(runq_loom) && EXIT_NOTICE.try_with(|_| ()).is_err() {
                self.exiting.set(true);
            }
            inbox
        })
    }

    #[inline]
    pub fn next_id(&self) -> Id {
        if self.next_serial.get() == self.serials_end.get() {
            self.reserve_serials();
        }
        let serial = self.next_serial.get();
        self.next_serial.set(serial + 1);
        Id::new(self.owner.get(), serial)
    }

    /// How far ids have got, and where they go on. Another thread may draw some between two blocks,
    /// so this starts a new block early rather than let one poll's ids straddle the gap.
    #[inline]
    pub fn mark_serials(&self) -> (u64, u64) {
        let reached = self.next_serial.get();
        if self.serials_end.get() - reached < SERIAL_BLOCK / 4 {
            self.reserve_serials();
        }
        (reached, self.next_serial.get())
    }

    #[cold]
    fn reserve_serials(&self) {
        let serials = self.inbox().reserve_serials(SERIAL_BLOCK);
        self.next_serial.set(serials.start);
        self.serials_end.set(serials.end);
    }

    /// Frees everything once the thread is ending and its last queue is gone. Other thread-locals
    /// may hold queues, or make them in their destructors, so this can come late, or twice.
    #[inline]
    pub fn retire_if_done(&self) {
        if self.exiting.get() {
            self.retire_if_empty();
        }
    }

    #[cold]
    fn retire_if_empty(&self) {
        if self.forest.borrow().queues.is_empty()
            && let Some(inbox) = self.inbox.take()
        {
            self.forest.replace(Forest::new());
            self.spare_words.take();
            self.serials_end.set(self.next_serial.get());
            self.set_owner(0);
            inbox.close();
        }
    }
}
