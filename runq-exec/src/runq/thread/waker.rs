//! Wakers that own nothing: the data pointer is a [`Word`], and is never dereferenced.

#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::ptr;
use std::task::{RawWaker, RawWakerVTable, Waker};

use super::local;
use super::observed::{Observed, Observer};
use crate::runq::ids::Word;
use crate::runq::task::MakeWaker;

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
fn clone_observed(data: *const (), observer: Observer) -> RawWaker {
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

/// Has a task polled with the waker of its slot.
pub(in crate::runq) struct SlotWaker;

// SAFETY: `for_word` only pairs two pointers, which cannot panic.
unsafe impl MakeWaker for SlotWaker {
    #[inline(always)]
    fn for_word(word: Word) -> ManuallyDrop<Waker> {
        for_word(word)
    }
}
