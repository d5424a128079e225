//! Stands in for the layer's file of the same name. A timed sleep ends only when a model says that
//! time passes. What std's types hold here is hidden from loom, and so orders nothing.

use std::cell::{Cell, RefCell};
use std::ops::Sub;
use std::time::Duration;

pub(super) use crossbeam_utils::CachePadded;
pub(super) use loom::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
pub(super) use loom::sync::{Mutex, MutexGuard};

pub(super) use super::deque;

pub(super) type PollCount = std::sync::atomic::AtomicU64;

type Wake = Box<dyn FnOnce()>;

std::thread_local! {
    /// Ends each timed sleep. All of a model's threads run on one real thread.
    static TIMEOUTS: RefCell<Vec<(loom::thread::ThreadId, Wake)>> = RefCell::default();
    static UNTIMED_SLEEPS: Cell<usize> = const { Cell::new(0) };
}

pub(super) fn untimed_sleeps() -> usize {
    UNTIMED_SLEEPS.get()
}

pub(super) fn let_time_pass() {
    TIMEOUTS.take().into_iter().for_each(|(_, wake)| wake());
}

fn sleep_with(timeout: Option<Duration>, wake: impl FnOnce() + 'static, sleep: impl FnOnce()) {
    let own = loom::thread::current().id();
    TIMEOUTS.with_borrow_mut(|all| all.extend(timeout.map(|_| (own, Box::new(wake) as Wake))));
    let untimed = usize::from(timeout.is_none());
    UNTIMED_SLEEPS.set(UNTIMED_SLEEPS.get() + untimed);
    sleep();
    UNTIMED_SLEEPS.set(UNTIMED_SLEEPS.get() - untimed);
    TIMEOUTS.with_borrow_mut(|all| all.retain(|(thread, _)| *thread != own));
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap()
}

pub(super) fn park(timeout: Option<Duration>) {
    if timeout == Some(Duration::ZERO) {
        return thread::yield_now();
    }
    let own = thread::current();
    sleep_with(timeout, move || own.unpark(), thread::park);
}

/// Loom's own `unpark` also wakes a thread that waits for a lock, and loses its token there.
pub(super) mod thread {
    use std::sync::Arc;
    use std::sync::atomic::AtomicI8;
    use std::sync::atomic::Ordering::Relaxed;

    pub use loom::thread::yield_now;

    const PARKED: i8 = -1;
    const UNPARKED: i8 = 1;

    #[derive(Clone)]
    pub struct Thread(loom::thread::Thread, Arc<AtomicI8>);

    loom::thread_local!(static OWN: Thread = Thread(loom::thread::current(), Arc::default()));

    pub fn current() -> Thread {
        OWN.with(Thread::clone)
    }

    pub fn park() {
        let state = current().1;
        if state.swap(PARKED, Relaxed) != UNPARKED {
            loom::thread::park();
        }
        state.store(0, Relaxed);
    }

    impl Thread {
        pub fn unpark(&self) {
            if self.1.swap(UNPARKED, Relaxed) == PARKED {
                self.0.unpark();
            }
        }
    }
}

pub(super) struct AtomicCell<T>(Mutex<T>);

impl<T: Default> AtomicCell<T> {
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn store(&self, value: T) {
        *lock(&self.0) = value;
    }

    pub fn take(&self) -> T {
        std::mem::take(&mut lock(&self.0))
    }
}

pub(super) fn spin_until(_limit: Duration, is_done: impl Fn() -> bool) -> bool {
    is_done()
}

#[derive(Clone, Copy)]
pub(super) struct Instant;

impl Instant {
    pub fn now() -> Self {
        Self
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, _: Self) -> Duration {
        Duration::ZERO
    }
}
