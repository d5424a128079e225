//! A tag table behind its lock.

use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use super::table::{Deferred, Table};

pub(super) struct LockedTable<T> {
    table: Mutex<Table<T>>,
    /// The thread that holds the lock, or zero. Predicates run under the lock, and one that came
    /// back to the table would otherwise hang.
    holder: AtomicUsize,
}

pub(super) struct Locked<'a, T> {
    pub table: MutexGuard<'a, Table<T>>,
    holder: &'a AtomicUsize,
}

impl<T> Drop for Locked<'_, T> {
    fn drop(&mut self) {
        self.holder.store(0, Relaxed);
    }
}

#[inline]
fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| ptr::from_ref(mark).addr())
}

impl<T> LockedTable<T> {
    pub fn new() -> Self {
        Self {
            table: Mutex::new(Table::new()),
            holder: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub fn lock(&self) -> Locked<'_, T> {
        let table = match self.table.try_lock() {
            Ok(table) => table,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => {
                assert!(
                    self.holder.load(Relaxed) != this_thread(),
                    "a predicate used the tag table that is calling it; it may only look at the tag"
                );
                self.table.lock().unwrap_or_else(PoisonError::into_inner)
            }
        };
        self.holder.store(this_thread(), Relaxed);
        Locked {
            table,
            holder: &self.holder,
        }
    }

    /// Changes the table, then wakes waiters and drops predicates outside the lock.
    #[inline]
    pub fn change<R>(&self, change: impl FnOnce(&mut Table<T>, &mut Deferred<T>) -> R) -> R {
        let mut deferred = Deferred::new();
        let mut locked = self.lock();
        change(&mut locked.table, &mut deferred)
    }
}
