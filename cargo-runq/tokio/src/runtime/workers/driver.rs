//! The timers and the reactor of a multi-thread runtime, in which one idle worker sleeps.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::Duration;
use std::{io, mem};

use runq_exec_core::seam::runtime::{
    self as seam, LazyReactor, Parts, SharedReactor, SharedTimers,
};
use runq_exec_core::seam::{ExecutorExt, catch, discard, on_exit, wake_all};
use runq_exec_core::time::Instant;

use super::primitives::thread::{self, Thread};
use super::primitives::{AtomicU64, Mutex, lock, park};

/// Why the library's own `spawn` and the like panic on a worker.
pub const WORKERS_REFUSAL: &str = "needs an executor that stays on one thread, and tasks move \
    between the workers of a multi-thread runtime; use `tokio::spawn`, or for a future that is not \
    `Send` a `LocalSet`";

/// Its methods hand wakers to their caller, and run none themselves until it is closed.
pub struct Driver {
    timers: SharedTimers,
    reactor: Option<Arc<SharedReactor>>,
    waiter: Arc<Waiter>,
}

/// The thread that is in [`Driver::wait`].
struct Waiter {
    state: Mutex<WaitState>,
    /// When it will wake by itself, in nanoseconds from `start`. Zero if there is no such thread.
    /// It is set before the timers are read, so their lock orders it for whoever sets one later.
    wakes_at: AtomicU64,
    start: Instant,
}

enum WaitState {
    NotBegun,
    /// The next one must end at once.
    Cancelled,
    Parked(Thread),
    InReactor(Waker),
}

impl Driver {
    /// Opens all the descriptors that it will need, if it `has_io`.
    pub fn new(has_io: bool) -> io::Result<Self> {
        let waiter = Arc::new(Waiter {
            state: Mutex::new(WaitState::NotBegun),
            wakes_at: AtomicU64::new(0),
            start: real_now(),
        });
        let told = waiter.clone();
        Ok(Self {
            timers: SharedTimers::new(move |deadline| told.wake_by(deadline)),
            reactor: has_io.then(SharedReactor::new).transpose()?.flatten(),
            waiter,
        })
    }

    /// Gathers the due timers and the I/O events, without sleeping.
    pub fn look(&self, woken: &mut Vec<Waker>) {
        self.reactor.iter().for_each(|it| it.look(woken));
        self.timers.take_due(woken);
    }

    /// Like [`look`](Self::look), but first sleeps until there is something to gather, or it is
    /// [roused](Self::rouse), or `limit` has passed. It may return sooner. One thread at a time may
    /// call it.
    pub fn wait(&self, limit: Option<Duration>, woken: &mut Vec<Waker>) {
        let waiter = &*self.waiter;
        let timeout = |state| match waiter.begin(state) {
            true => waiter.plan(limit, || self.timers.next_deadline()),
            false => Some(Duration::ZERO),
        };
        match &self.reactor {
            Some(reactor) => reactor.wait(woken, |it| timeout(WaitState::InReactor(it.clone()))),
            None => park(timeout(WaitState::Parked(thread::current()))),
        }
        waiter.wakes_at.store(0, Relaxed);
        *lock(&waiter.state) = WaitState::NotBegun;
        self.timers.take_due(woken);
    }

    /// Ends the [`wait`](Self::wait) that is under way, or else the next.
    pub fn rouse(&self) {
        self.waiter.rouse();
    }

    /// Wakes all that waits in it, and closes its descriptors. No thread may be in `wait`.
    pub fn close(&self) {
        let mut woken = self.timers.take_all();
        self.reactor.iter().for_each(|it| it.close(&mut woken));
        discard(catch(|| wake_all(woken)));
    }

    /// Runs a worker's loop. The library's timers and sockets wait here meanwhile, and its `spawn`
    /// panics.
    pub fn with_worker<T>(&self, serve: impl FnOnce() -> T) -> T {
        let parts = Parts {
            director: None,
            timers: self.timers.for_thread(),
            reactor: self.lazy_reactor(),
            refusal: Some(WORKERS_REFUSAL),
        };
        let executor = parts.build();
        let _running = executor.start("block_on");
        // Without `enable_io` there is no reactor, but the library's own sockets need none enabled.
        match self.reactor {
            Some(_) => serve(),
            None => seam::in_background(serve),
        }
    }

    /// Runs `future` on the calling thread, whose sockets wait here meanwhile.
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let mut parts = Parts::default();
        if self.reactor.is_some() {
            parts.reactor = self.lazy_reactor();
        }
        parts.build().block_on(future)
    }

    /// Has the timers that `poll` sets wait here, on any thread.
    #[inline]
    pub fn with_timers<T>(&self, poll: impl FnOnce() -> T) -> T {
        let outer = seam::set_current_timers(Some(Rc::new(self.timers.for_thread())));
        let _restore = on_exit(|| drop(seam::set_current_timers(outer)));
        poll()
    }

    /// Has the sockets that `poll` uses wait here, on any thread.
    #[inline]
    pub fn with_io<T>(&self, poll: impl FnOnce() -> T) -> T {
        let other = self
            .reactor
            .as_ref()
            .filter(|it| !seam::is_current_reactor(it));
        let _restore = other.map(|_| {
            let outer = seam::set_current_reactor(Some(Rc::new(self.lazy_reactor())));
            on_exit(|| drop(seam::set_current_reactor(outer)))
        });
        poll()
    }

    fn lazy_reactor(&self) -> LazyReactor {
        LazyReactor::sharing(self.reactor.clone())
    }
}

/// The system's time, whatever the current executor's clock.
fn real_now() -> Instant {
    Instant::from_std(std::time::Instant::now())
}

impl Waiter {
    /// False if it has been roused already.
    fn begin(&self, state: WaitState) -> bool {
        !matches!(
            mem::replace(&mut *lock(&self.state), state),
            WaitState::Cancelled
        )
    }

    /// How long it may sleep.
    fn plan(
        &self,
        limit: Option<Duration>,
        next_deadline: impl FnOnce() -> Option<Instant>,
    ) -> Option<Duration> {
        self.wakes_at.store(u64::MAX, Relaxed);
        let (next, now) = (next_deadline(), real_now());
        let timeout = next.map(|it| it - now).into_iter().chain(limit).min()?;
        self.wakes_at.store(self.nanos(now + timeout), Relaxed);
        Some(timeout)
    }

    fn wake_by(&self, deadline: Instant) {
        let wakes_at = self.wakes_at.load(Relaxed);
        if wakes_at != 0 && self.nanos(deadline) < wakes_at {
            self.rouse();
        }
    }

    fn rouse(&self) {
        let state = mem::replace(&mut *lock(&self.state), WaitState::Cancelled);
        match state {
            WaitState::NotBegun | WaitState::Cancelled => {}
            WaitState::Parked(thread) => thread.unpark(),
            WaitState::InReactor(rouser) => rouser.wake(),
        }
    }

    fn nanos(&self, instant: Instant) -> u64 {
        u64::try_from((instant - self.start).as_nanos()).unwrap_or(u64::MAX)
    }
}
