//! Wakers that own nothing: the data pointer is a [`Word`], and is never dereferenced. Also
//! the wakers of a scope's children, whose clones a simulation can see.

#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;
use std::task::{RawWaker, RawWakerVTable, Wake, Waker};

use super::local;
use super::observed::Observed;
use crate::runq::ids::Word;
use crate::runq::task::TaskKind;

static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake, |_| ());

#[inline]
fn clone(data: *const ()) -> RawWaker {
    if let Some(observer) = local::observer() {
        return clone_observed(data, observer);
    }
    RawWaker::new(data, &VTABLE)
}

#[cold]
#[inline(never)]
fn clone_observed(data: *const (), observer: fn(Observed)) -> RawWaker {
    observer(Observed::WakerCloned);
    RawWaker::new(data, &VTABLE)
}

#[inline]
fn wake(data: *const ()) {
    local::wake(Word(data.addr()));
}

/// The waker of a slot. Dropping one does nothing, so the call is spared.
#[inline(always)]
pub(in crate::runq) fn for_word(word: Word) -> ManuallyDrop<Waker> {
    // SAFETY: the vtable's functions are safe for any data pointer, on any thread, at any time.
    // They treat it as an integer, and reach only the caller's own thread-local state or an inbox
    // behind its lock. There is no resource to retain or release.
    ManuallyDrop::new(unsafe { Waker::new(ptr::without_provenance(word.0), &VTABLE) })
}

/// The word in `waker`, if it is one of ours.
#[inline]
pub(in crate::runq) fn word_of(waker: &Waker) -> Option<Word> {
    ptr::eq(waker.vtable(), &VTABLE).then(|| Word(waker.data().addr()))
}

/// Whether `waker` wakes a strip directly, rather than through some combinator.
#[inline]
pub fn is_strip_waker(waker: &Waker) -> bool {
    word_of(waker).is_some()
}

/// Has a task polled with the waker of its slot.
pub(in crate::runq) struct SlotWaker;

// SAFETY: `for_word` only pairs two pointers, which cannot panic.
unsafe impl TaskKind for SlotWaker {
    #[inline(always)]
    unsafe fn waker(_: *const (), word: Word) -> ManuallyDrop<Waker> {
        for_word(word)
    }
}

/// `Waker::from(target)`, but the thread's observer hears of its clones too.
#[inline]
pub(crate) fn observable_waker<W: Wake + Send + Sync + 'static>(target: Arc<W>) -> Waker {
    if local::observer().is_none() {
        return Waker::from(target);
    }
    // SAFETY: `observed` keeps the contract of a `RawWaker`, and `W` may go to any thread.
    unsafe { Waker::from_raw(observed(target)) }
}

/// Each such waker owns one count of the `Arc`. This is never inlined, so that all have the same
/// vtable, and `will_wake` answers as it does in any other run.
#[cold]
#[inline(never)]
fn observed<W: Wake>(target: Arc<W>) -> RawWaker {
    /// # Safety
    /// `data` is that of a live waker from `observed::<W>`. Only its last use may drop the result.
    unsafe fn target_of<W>(data: *const ()) -> ManuallyDrop<Arc<W>> {
        // SAFETY: the pointer came from `Arc::into_raw`, and the waker still has its count.
        ManuallyDrop::new(unsafe { Arc::from_raw(data.cast()) })
    }
    let vtable = &const {
        RawWakerVTable::new(
            |data| {
                if let Some(observer) = local::observer() {
                    observer(Observed::WakerCloned);
                }
                // SAFETY: the waker is borrowed, and keeps its count.
                observed(Arc::clone(&*unsafe { target_of::<W>(data) }))
            },
            // SAFETY: this is the waker's last use.
            |data| W::wake(ManuallyDrop::into_inner(unsafe { target_of(data) })),
            // SAFETY: the waker is borrowed, and keeps its count.
            |data| W::wake_by_ref(&*unsafe { target_of(data) }),
            // SAFETY: this is the waker's last use.
            |data| drop(ManuallyDrop::into_inner(unsafe { target_of::<W>(data) })),
        )
    };
    RawWaker::new(Arc::into_raw(target).cast(), vtable)
}
