//! The timers and the reactor of a multi-thread runtime, in which one idle worker parks.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::{Duration, Instant};
use std::{io, mem};

use runq_exec_core::seam::runtime::{self, LazyReactor, Parts, SharedReactor, SharedTimers};
use runq_exec_core::seam::{ExecutorExt, catch, discard, wake_all};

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
    parker: Arc<Parker>,
}

/// Lets other threads unpark the one that is in [`Driver::park`].
struct Parker {
    state: Mutex<ParkState>,
    /// When that thread's park will time out, in nanoseconds from `start`, or zero if there is none.
    /// It is set before the thread reads the timers. So whoever sets a timer that the thread has
    /// missed takes the timers' lock later, and sees this.
    wakes_at: AtomicU64,
    start: Instant,
}

enum ParkState {
    Empty,
    /// The next park must end at once.
    Notified,
    OnThread(Thread),
    InReactor(Waker),
}

impl Driver {
    /// Opens all the descriptors that it will need, if it `has_io`.
    pub fn new(has_io: bool) -> io::Result<Self> {
        let parker = Arc::new(Parker {
            state: Mutex::new(ParkState::Empty),
            wakes_at: AtomicU64::new(0),
            start: Instant::now(),
        });
        let on_set = parker.clone();
        Ok(Self {
            timers: SharedTimers::new(move |deadline| on_set.unpark_by(deadline.into_std())),
            reactor: has_io.then(SharedReactor::new).transpose()?.flatten(),
            parker,
        })
    }

    /// Gathers the wakers of due timers and of I/O events, without blocking.
    pub fn poll(&self, woken: &mut Vec<Waker>) {
        self.reactor.iter().for_each(|it| it.look(woken));
        self.timers.take_due(woken);
    }

    /// Like [`poll`](Self::poll), but first blocks until there is something to gather, or `limit`
    /// has passed, or it is unparked. It may return sooner. One thread at a time may call it.
    pub fn park(&self, limit: Option<Duration>, woken: &mut Vec<Waker>) {
        let parker = &*self.parker;
        let timeout = |state| {
            let before = mem::replace(&mut *lock(&parker.state), state);
            match before {
                ParkState::Notified => Some(Duration::ZERO),
                _ => parker.choose_timeout(limit, &self.timers),
            }
        };
        match &self.reactor {
            Some(reactor) => reactor.wait(woken, |it| timeout(ParkState::InReactor(it.clone()))),
            None => park(timeout(ParkState::OnThread(thread::current()))),
        }
        parker.wakes_at.store(0, Relaxed);
        *lock(&parker.state) = ParkState::Empty;
        self.timers.take_due(woken);
    }

    /// Ends the [`park`](Self::park) that is under way, or else the next.
    pub fn unpark(&self) {
        self.parker.unpark();
    }

    /// Wakes all that waits in it, and closes its descriptors. No thread may be in `park`.
    pub fn close(&self) {
        let mut woken = self.timers.take_all();
        self.reactor.iter().for_each(|it| it.close(&mut woken));
        discard(catch(|| wake_all(woken)));
    }

    /// Runs a worker's loop. The library's timers and sockets wait here meanwhile, and its `spawn`
    /// panics.
    pub fn with_worker<T>(&self, work: impl FnOnce() -> T) -> T {
        let parts = Parts {
            director: None,
            timers: self.timers.for_thread().into(),
            reactor: self.lazy_reactor(),
            refusal: Some(WORKERS_REFUSAL),
        };
        let executor = parts.build();
        let _running = executor.start("block_on");
        // Without `enable_io` there is no reactor, but the library's own sockets need none enabled.
        match self.reactor {
            Some(_) => work(),
            None => runtime::in_background(work),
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
    #[cfg(feature = "time")]
    #[inline]
    pub fn with_timers<T>(&self, poll: impl FnOnce() -> T) -> T {
        runtime::using_timers(self.timers.for_thread(), poll)
    }

    /// Has the thread's sockets wait here until the result is dropped, on any thread.
    #[cfg(any(feature = "net", feature = "process"))]
    #[inline]
    pub fn enter_io(&self) -> Option<impl Sized + use<>> {
        let other = (self.reactor.as_ref()).filter(|it| !runtime::is_current_reactor(it));
        other.map(|_| runtime::enter_reactor(self.lazy_reactor()))
    }

    fn lazy_reactor(&self) -> LazyReactor {
        LazyReactor::sharing(self.reactor.clone())
    }
}

impl Parker {
    /// How long the thread may park: until the next timer, but no longer than `limit`.
    fn choose_timeout(&self, limit: Option<Duration>, timers: &SharedTimers) -> Option<Duration> {
        self.wakes_at.store(u64::MAX, Relaxed);
        let (next, now) = (timers.next_deadline(), Instant::now());
        let until_next = next.map(|it| it.into_std() - now);
        let timeout = until_next.into_iter().chain(limit).min()?;
        self.wakes_at.store(self.nanos(now + timeout), Relaxed);
        Some(timeout)
    }

    /// Ends a park that would last beyond the `deadline` of a new timer.
    fn unpark_by(&self, deadline: Instant) {
        let wakes_at = self.wakes_at.load(Relaxed);
        if wakes_at != 0 && self.nanos(deadline) < wakes_at {
            self.unpark();
        }
    }

    fn unpark(&self) {
        let state = mem::replace(&mut *lock(&self.state), ParkState::Notified);
        match state {
            ParkState::Empty | ParkState::Notified => {}
            ParkState::OnThread(thread) => thread.unpark(),
            ParkState::InReactor(waker) => waker.wake(),
        }
    }

    fn nanos(&self, instant: Instant) -> u64 {
        u64::try_from((instant - self.start).as_nanos()).unwrap_or(u64::MAX)
    }
}
