//! A simulation's clock, and the moments with nothing ready that `advance` waits for.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Poll, Waker};

use super::{Instant, ManualClock};
use crate::sync::per_thread;

/// The first moment, from `not_before` on, at which nothing is ready.
pub(crate) struct Stall {
    pub not_before: Instant,
    state: Mutex<State>,
}

enum State {
    Awaited(Option<Waker>),
    Reached,
}

/// What `time` knows of the simulation that its thread is in.
pub(crate) struct SimulatedTime {
    clock: ManualClock,
    /// By time, and then in the order that they were first awaited. Some may have been dropped.
    stalls: BTreeMap<(Instant, u64), Weak<Stall>>,
    stalls_awaited: u64,
    /// A blocking job reads the clock, but any executor that it makes runs on the real one.
    is_job: bool,
}

per_thread! {
    static SIMULATED_TIME: RefCell<Option<SimulatedTime>> = RefCell::new(None);
}

impl SimulatedTime {
    pub(crate) fn new(clock: ManualClock) -> Self {
        Self {
            clock,
            stalls: BTreeMap::new(),
            stalls_awaited: 0,
            is_job: false,
        }
    }

    pub(crate) fn for_job(clock: ManualClock) -> Self {
        Self {
            is_job: true,
            ..Self::new(clock)
        }
    }

    /// What a timer that is made outside any executor counts from.
    pub(super) fn timer_start() -> Option<Instant> {
        Self::with(|simulated| (!simulated.is_job).then(|| simulated.clock.now()))?
    }

    /// Replaces the thread's, and returns the one before.
    pub(crate) fn install(simulated: Option<Self>) -> Option<Self> {
        SIMULATED_TIME.with(|it| it.replace(simulated))
    }

    /// The time for a test's code outside any executor.
    pub(super) fn now() -> Option<Instant> {
        Self::with(|simulated| simulated.clock.now())
    }

    fn with<T>(look: impl FnOnce(&mut Self) -> T) -> Option<T> {
        SIMULATED_TIME.with(|simulated| simulated.borrow_mut().as_mut().map(look))
    }
}

impl Stall {
    pub(super) fn new(not_before: Instant) -> Arc<Self> {
        let state = Mutex::new(State::Awaited(None));
        Arc::new(Self { not_before, state })
    }

    pub(crate) fn earliest() -> Option<Arc<Self>> {
        let is_pending = |stall: &Arc<Self>| matches!(*stall.lock(), State::Awaited(_));
        SimulatedTime::with(|simulated| {
            loop {
                let first = simulated.stalls.first_entry()?;
                match first.get().upgrade().filter(is_pending) {
                    None => first.remove(),
                    pending => return pending,
                };
            }
        })?
    }

    pub(crate) fn reach(&self) {
        let before = std::mem::replace(&mut *self.lock(), State::Reached);
        if let State::Awaited(Some(waker)) = before {
            waker.wake();
        }
    }

    /// `None` outside a simulation.
    pub(super) fn poll(self: &Arc<Self>, waker: &Waker) -> Option<Poll<()>> {
        let waker = waker.clone();
        let replaced = match &mut *self.lock() {
            State::Reached => return Some(Poll::Ready(())),
            State::Awaited(stored) => stored.replace(waker),
        };
        if replaced.is_none() {
            SimulatedTime::with(|simulated| {
                simulated.stalls_awaited += 1;
                let rank = (self.not_before, simulated.stalls_awaited);
                simulated.stalls.insert(rank, Arc::downgrade(self));
            })?;
        }
        Some(Poll::Pending)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
