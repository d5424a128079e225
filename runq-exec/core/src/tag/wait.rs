//! The future that waits for a tag.

use std::fmt;
use std::hash::Hash;
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::locked::LockedTable;
use super::table::WaiterKey;
use crate::runq::{WaitNote, note_wait};

/// A wait on a [`Tags`](super::Tags) table, which gives the tag that was signalled.
///
/// It counts from its creation, not its first poll, and is claimed by one signal at most. Dropping
/// it leaves nothing behind; if a `signal_one` had claimed it, that goes to the next waiter.
#[must_use = "a wait is withdrawn when it is dropped"]
pub struct Wait<T: Eq + Hash + Clone> {
    tags: Arc<LockedTable<T>>,
    /// `None` once it has completed.
    waiter: Option<WaiterKey>,
    location: &'static Location<'static>,
}

impl<T: Eq + Hash + Clone> Wait<T> {
    #[track_caller]
    pub(super) fn register(
        tags: &Arc<LockedTable<T>>,
        add_interest: impl FnOnce(&mut super::table::Table<T>, WaiterKey),
    ) -> Self {
        // Made first, so that it withdraws the waiter if hashing or cloning a tag panics.
        let mut wait = Self {
            tags: tags.clone(),
            waiter: None,
            location: Location::caller(),
        };
        let mut locked = tags.lock();
        let waiter = *wait.waiter.insert(locked.table.add_waiter());
        add_interest(&mut locked.table, waiter);
        drop(locked);
        wait
    }

    /// Hands on a `signal_one` that had claimed the waiter.
    #[inline(never)]
    fn withdraw(&self, waiter: WaiterKey) {
        let _dropped_outside_the_lock = self.tags.change(|table, after| {
            let (delivery, waker) = table.remove(waiter, after);
            if let Some(delivery) = delivery.as_ref().filter(|delivery| delivery.is_single) {
                table.signal_one(&delivery.tag, after);
            }
            (delivery, waker)
        });
    }

    /// Withdraws the wait, and gives the tag if a signal had claimed it. One lock covers both, so
    /// no signal can count the waiter and then go unseen.
    pub(crate) fn finish_now(&mut self) -> Option<T> {
        let waiter = self.waiter.take()?;
        let (delivery, _waker) = self.tags.change(|table, after| table.remove(waiter, after));
        delivery.map(|delivery| delivery.tag)
    }
}

impl<T: Eq + Hash + Clone> Future for Wait<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let waiter = self
            .waiter
            .expect("a tag wait was polled after it had completed");
        let waker = cx.waker().clone();
        let mut locked = self.tags.lock();
        let Some(delivery) = locked.table.take_delivery(waiter) else {
            let _dropped_outside_the_lock = locked.table.set_waker(waiter, waker);
            drop(locked);
            note_wait(WaitNote::Tag(self.location));
            return Poll::Pending;
        };
        drop(locked);
        self.waiter = None;
        Poll::Ready(delivery.tag)
    }
}

impl<T: Eq + Hash + Clone> futures_core::FusedFuture for Wait<T> {
    fn is_terminated(&self) -> bool {
        self.waiter.is_none()
    }
}

impl<T: Eq + Hash + Clone> Drop for Wait<T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(waiter) = self.waiter {
            self.withdraw(waiter);
        }
    }
}

impl<T: Eq + Hash + Clone> fmt::Debug for Wait<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wait")
            .field("made_at", &self.location)
            .finish_non_exhaustive()
    }
}
