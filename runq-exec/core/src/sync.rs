//! The primitives that cross threads, which the loom models swap for loom's own.

use std::sync::PoisonError;

pub use primitives::*;

/// Wakers in the order of their keys. Each further type of B-tree would add 3% to this crate's code.
pub(crate) type WakerMap = std::collections::BTreeMap<u64, std::task::Waker>;

/// Locks `mutex`. Every lock in this crate guards state that stays valid across a panic.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Locks std's own mutex, which the loom models do not see, even if a panic has poisoned it.
#[inline]
pub fn lock_std<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(not(runq_loom))]
mod primitives {
    #[cfg(feature = "runtime")]
    pub(crate) use std::sync::atomic::AtomicUsize;
    pub(crate) use std::sync::atomic::{AtomicBool, AtomicU32};
    pub(crate) use std::sync::{Mutex, MutexGuard};
    pub(crate) use std::thread;

    pub(crate) fn park(timeout: Option<std::time::Duration>) {
        timeout.map_or_else(thread::park, thread::park_timeout);
    }

    /// Declares a thread-local with no destructor, which therefore works inside other destructors.
    #[doc(hidden)]
    #[macro_export]
    macro_rules! __per_thread {
        (static $name:ident: $type:ty = $init:expr;) => {
            std::thread_local! {
                static $name: std::mem::ManuallyDrop<$type> =
                    const { std::mem::ManuallyDrop::new($init) };
            }
        };
    }

    macro_rules! per_process {
        (static $name:ident: $type:ty = $init:expr;) => {
            static $name: std::sync::LazyLock<$type> = std::sync::LazyLock::new(|| $init);
        };
    }

    pub use __per_thread as per_thread;
    pub(crate) use per_process;

    /// Stands for memory reached through raw pointers, so that loom can see races on it.
    pub(crate) struct RaceCheck;

    impl RaceCheck {
        pub(crate) fn new() -> Self {
            Self
        }

        #[inline(always)]
        pub(crate) fn write(&self) {}
    }
}

#[cfg(runq_loom)]
mod primitives {
    #[cfg(feature = "runtime")]
    pub(crate) use loom::sync::atomic::AtomicUsize;
    pub(crate) use loom::sync::atomic::{AtomicBool, AtomicU32};
    pub(crate) use loom::sync::{Mutex, MutexGuard};
    pub(crate) use loom::thread;

    pub(crate) fn park(timeout: Option<std::time::Duration>) {
        timeout.map_or_else(thread::park, |_| thread::yield_now());
    }

    #[doc(hidden)]
    #[macro_export]
    macro_rules! __per_thread {
        (static $name:ident: $type:ty = $init:expr;) => {
            loom::thread_local! {
                static $name: std::mem::ManuallyDrop<$type> = std::mem::ManuallyDrop::new($init);
            }
        };
    }

    macro_rules! per_process {
        (static $name:ident: $type:ty = $init:expr;) => {
            loom::lazy_static! { static ref $name: $type = $init; }
        };
    }

    pub use __per_thread as per_thread;
    pub(crate) use per_process;

    pub(crate) struct RaceCheck(loom::cell::UnsafeCell<()>);

    impl RaceCheck {
        pub(crate) fn new() -> Self {
            Self(loom::cell::UnsafeCell::new(()))
        }

        pub(crate) fn write(&self) {
            self.0.with_mut(|_| ());
        }
    }
}
