//! Stands in for the layer's file of the same name. A timed sleep ends only when a model says that
//! time passes. What std's types hold here is hidden from loom, and so orders nothing.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, Sub};
use std::sync::Arc;
use std::task::Waker;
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

/// The library's own, but for how its limit passes.
pub(crate) struct Driver(Arc<runq_exec::__internal::Driver>);

impl Driver {
    pub fn new(has_io: bool) -> std::io::Result<Self> {
        runq_exec::__internal::Driver::new(has_io).map(|it| Self(Arc::new(it)))
    }

    pub fn wait(&self, limit: Option<Duration>, woken: &mut Vec<Waker>) {
        let driver = self.0.clone();
        sleep_with(limit, move || driver.rouse(), || self.0.wait(None, woken));
    }
}

impl Deref for Driver {
    type Target = runq_exec::__internal::Driver;

    fn deref(&self) -> &Self::Target {
        &self.0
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
