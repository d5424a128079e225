//! The part of a cell that does not depend on the future's type. The rules are in the parent module.

use std::cell::UnsafeCell;
use std::panic::Location;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use super::state::State;
use crate::runq::ids::{Id, Key, Word};
use crate::sync::{AtomicU32, RaceCheck};
use crate::unwind::Payload;

/// Why a task has no output. The payload is boxed again to keep small tasks small.
pub(crate) enum Failure {
    Cancelled,
    Panicked(Box<Payload>),
}

pub(super) struct Header {
    pub site: &'static Site,
    pub state: State,
    pub key: AtomicU32,
    pub waker: UnsafeCell<Option<Waker>>,
    pub id: Id,
    pub stage_access: RaceCheck,
    pub waker_access: RaceCheck,
}

/// What the stage holds after a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    Future,
    Result,
    Panic,
}

#[derive(Clone, Copy)]
pub(super) struct Vtable {
    pub poll: unsafe fn(NonNull<Header>, Word) -> Holds,
    pub cancel: unsafe fn(NonNull<Header>) -> Holds,
    pub drop_result: unsafe fn(NonNull<Header>) -> Option<Payload>,
    pub free: unsafe fn(NonNull<Header>),
    pub wake: Option<unsafe fn(*const ())>,
    pub stage_offset: usize,
}

/// What the tasks of one type from one place have in common, so that each needs only one pointer
/// to it. It is never freed.
pub(super) struct Site {
    /// A copy, which spares each poll a load.
    pub vtable: Vtable,
    pub location: &'static Location<'static>,
    original: &'static Vtable,
    next: Link,
}

type Link = OnceLock<Box<Site>>;

/// A hash table of chains that only grow, so a search takes no lock.
static SITES: [Link; 256] = [const { OnceLock::new() }; 256];

impl Site {
    #[inline(never)]
    pub fn of(vtable: &'static Vtable, location: &'static Location<'static>) -> &'static Self {
        // One line of a generic function can spawn many types, so both addresses count.
        let hash = (ptr::from_ref(vtable).addr() ^ ptr::from_ref(location).addr()) / 8;
        let mut link = &SITES[hash % SITES.len()];
        while let Some(site) = link.get() {
            if ptr::eq(site.original, vtable) && ptr::eq(site.location, location) {
                return site;
            }
            link = &site.next;
        }
        Self::add(link, vtable, location)
    }

    #[cold]
    #[inline(never)]
    fn add(
        end: &Link,
        vtable: &'static Vtable,
        location: &'static Location<'static>,
    ) -> &'static Self {
        // If another thread has taken the link, the next search ends further along.
        let _ = end.set(Box::new(Self {
            vtable: *vtable,
            location,
            original: vtable,
            next: OnceLock::new(),
        }));
        Self::of(vtable, location)
    }
}

/// A reference to a task that reaches neither its future nor its result.
pub struct TaskRef(pub(super) NonNull<Header>);

// SAFETY: it reads only the header's atomic and immutable fields, and may free the cell on any
// thread (rule 1).
unsafe impl Send for TaskRef {}
// SAFETY: as for `Send`.
unsafe impl Sync for TaskRef {}

impl TaskRef {
    #[inline(always)]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: our reference keeps the cell alive (rule 1), and nobody borrows a header mutably.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub fn id(&self) -> Id {
        self.header().id
    }

    pub fn location(&self) -> &'static Location<'static> {
        self.header().site.location
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.header().state.load().is_done()
    }

    /// Whether the task has panicked, and no poll of its handle has returned that.
    pub fn has_unreceived_panic(&self) -> bool {
        self.header().state.load().has_unreceived_panic()
    }

    /// The task's slot, if it has been placed in one.
    pub(in crate::runq) fn key(&self) -> Key {
        self.header().key.load(Relaxed)
    }

    /// Marks the task as aborted. The caller must wake the word, so that the task's thread drops it.
    #[must_use]
    pub(in crate::runq) fn mark_aborted(&self) -> Option<Word> {
        let must_wake = self.header().state.abort();
        must_wake.then(|| Word::any_occupant(self.id().owner(), self.key()))
    }

    /// Wakes a task of a kind that has no slot.
    pub(in crate::runq) fn wake_if_slotless(&self) {
        if let Some(wake) = self.header().site.vtable.wake {
            // SAFETY: the vtable is this cell's, and our reference keeps that alive.
            unsafe { wake(self.0.as_ptr().cast_const().cast()) };
        }
    }
}

impl Clone for TaskRef {
    fn clone(&self) -> Self {
        self.header().state.retain();
        Self(self.0)
    }
}

impl Drop for TaskRef {
    #[inline]
    fn drop(&mut self) {
        let free = self.header().site.vtable.free;
        if self.header().state.release() {
            // SAFETY: that was the last reference, and the vtable is this cell's.
            unsafe { free(self.0) };
        }
    }
}
