//! The injector, and the protocol that parks and unparks workers.
//!
//! A worker is *active* while it may run the user's code, *searching* while it looks for work, and
//! a *sleeper* while it is parked. Every change between these is made under one lock, which also
//! guards the injector. At most one sleeper parks in the driver, where timers and sockets wake it.
//!
//! Unparking a thread costs more than most polls, so a worker that adds to its own queue seldom
//! notifies another. But its poll may then block, with tasks queued behind it. So while any worker
//! is active, one sleeper parks with a [`TIMEOUT`]. When that passes, it steals what it can, and
//! takes the driver if that is free. These are the rules.
//!
//! 1. **Injected tasks are found.** While there are any, a worker is searching, or none is parked.
//! 2. **A worker parks in the driver if that is free.** There is one exception. If a sleeper times
//!    out and finds that another worker has just left the driver, that one will probably be back. So
//!    the sleeper polls the driver once, and parks outside it again. Otherwise the sockets' tasks
//!    would change threads at every timeout.
//! 3. **Queued tasks are found.** While one worker is active and another is parked, some worker is
//!    searching or has a timeout.
//! 4. **The timeout grows only while nothing happens:** no poll begins, and a sleeper has the driver.
//!    It is reset by any task that is queued then, and by any worker that becomes active.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::Duration;

use super::driver::Driver;
use super::primitives::thread::{self, Thread};
use super::primitives::{AtomicBool, AtomicU8, CachePadded, Mutex, MutexGuard, lock, park};

/// With the time that a thread takes to wake, a ready task waits for about a millisecond at most.
const TIMEOUT: Duration = Duration::from_micros(750);
/// After this many timeouts with no poll begun, each is twice as long as the last.
const TIMEOUTS_BEFORE_BACKOFF: u32 = 8;
/// The longest timeout is about three seconds.
const MOST_DOUBLINGS: u32 = 12;
/// The most tasks that a worker takes from the injector at once.
const BATCH: usize = 128;

/// When a worker that has added to its own queue should call [`Idle::notify`].
mod notify_when {
    /// No worker is parked, or one is searching already.
    pub const NEVER: u8 = 0;
    pub const WITH_BACKLOG: u8 = 1;
    /// The timeout has grown, so the task would wait too long if this worker blocked.
    pub const ALWAYS: u8 = 2;
}

pub(super) struct Idle<T> {
    state: CachePadded<Mutex<State<T>>>,
    /// These mirror the state, for workers to read between polls. A stale value only delays work,
    /// as a worker parks under the lock, and rule 3 holds meanwhile.
    notify_when: AtomicU8,
    has_injected: CachePadded<AtomicBool>,
    /// It is set under the lock, so it is exact there.
    is_closed: AtomicBool,
    workers: usize,
    pub driver: Driver,
}

struct State<T> {
    injected: VecDeque<T>,
    /// The tasks that have been spawned into the injector.
    spawned: u64,
    /// In the order in which they parked.
    sleepers: Vec<Sleeper>,
    /// A sleeper counts as searching from the moment that it is chosen to be unparked.
    searching: usize,
    /// Only the worker that has the driver clears this, once it has left [`Driver::park`].
    is_driver_taken: bool,
    /// Whether any has taken the driver since a sleeper outside it last woke by itself.
    was_driver_taken: bool,
    /// The timeouts in a row with no poll begun, and how many polls had begun before them.
    quiet_timeouts: u32,
    polls: u64,
}

struct Sleeper {
    worker: usize,
    /// `None` if it is parked in the driver.
    thread: Option<Thread>,
    timeout: Option<Duration>,
}

/// Why a park has ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unparked {
    /// Another thread has notified the worker, or it had no need to park.
    Notified,
    /// Its timeout has passed, or the driver has had an event.
    TimeoutOrEvent,
    /// Its timeout has passed, and meanwhile another worker has had the driver and left it (rule 2).
    DriverJustLeft,
}

impl<T> Idle<T> {
    /// All the workers start out active.
    pub fn new(workers: usize, driver: Driver) -> Self {
        let state = State {
            injected: VecDeque::new(),
            spawned: 0,
            sleepers: Vec::with_capacity(workers),
            searching: 0,
            is_driver_taken: false,
            was_driver_taken: false,
            quiet_timeouts: 0,
            polls: 0,
        };
        Self {
            state: CachePadded::new(Mutex::new(state)),
            notify_when: AtomicU8::new(notify_when::NEVER),
            is_closed: AtomicBool::new(false),
            has_injected: CachePadded::new(AtomicBool::new(false)),
            workers,
            driver,
        }
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }

    #[inline]
    pub fn has_injected(&self) -> bool {
        self.has_injected.load(Relaxed)
    }

    pub fn injected(&self) -> usize {
        lock(&self.state).injected.len()
    }

    /// The tasks that [`inject_new`](Self::inject_new) has taken.
    pub fn spawned(&self) -> u64 {
        lock(&self.state).spawned
    }

    /// Gives a new task back once the runtime is closed.
    pub fn inject_new(&self, task: T) -> Result<(), T> {
        let mut state = lock(&self.state);
        if self.is_closed() {
            return Err(task);
        }
        state.spawned += 1;
        state.injected.push_back(task);
        self.unlock_and_notify(state);
        Ok(())
    }

    pub fn inject(&self, task: T) {
        let mut state = lock(&self.state);
        state.injected.push_back(task);
        self.unlock_and_notify(state);
    }

    /// Gives an active worker its share of the injector.
    pub fn take_injected(&self, take: impl FnMut(T)) {
        let mut state = lock(&self.state);
        state.take_share(self.workers, take);
        self.unlock(state);
    }

    /// Takes one task, for a shutdown.
    pub fn pop_injected(&self) -> Option<T> {
        let mut state = lock(&self.state);
        let task = state.injected.pop_front();
        self.unlock(state);
        task
    }

    /// Whether a worker that has added to its own queue should notify another.
    #[inline]
    pub fn should_notify(&self, has_backlog: impl FnOnce() -> bool) -> bool {
        match self.notify_when.load(Relaxed) {
            notify_when::NEVER => false,
            notify_when::WITH_BACKLOG => has_backlog(),
            _ => true,
        }
    }

    /// Has a worker search, and resets the timeout (rule 4).
    #[cold]
    pub fn notify(&self) {
        let mut state = lock(&self.state);
        state.quiet_timeouts = 0;
        self.unlock_and_notify(state);
    }

    /// The calling worker has run out of tasks.
    pub fn start_search(&self) {
        let mut state = lock(&self.state);
        state.searching += 1;
        self.unlock(state);
    }

    /// Makes a searching worker active, with its share of the injector. `has_backlog` then says
    /// whether it has work for another.
    pub fn end_search(&self, take: impl FnMut(T), has_backlog: impl FnOnce() -> bool) {
        let mut state = lock(&self.state);
        state.searching -= 1;
        state.quiet_timeouts = 0;
        state.take_share(self.workers, take);
        // Unless a sleeper has the shortest timeout, another worker must search (rule 3).
        let has_timeout = state.sleepers.iter().any(|it| it.timeout == Some(TIMEOUT));
        match has_timeout && state.injected.is_empty() && !has_backlog() {
            true => self.unlock(state),
            false => self.unlock_and_notify(state),
        }
    }

    /// Parks a searching worker, unless the injector has tasks or the runtime is closed. `last` is
    /// why its last park in this search ended, and `polls` counts those that all the workers have
    /// begun. It is searching again when this returns.
    pub fn park(
        &self,
        worker: usize,
        last: Unparked,
        polls: impl Fn() -> u64,
        woken: &mut Vec<Waker>,
    ) -> Unparked {
        let mut state = lock(&self.state);
        if self.is_closed() || !state.injected.is_empty() {
            return Unparked::Notified;
        }
        let leaves_driver_free = !state.is_driver_taken && last == Unparked::DriverJustLeft;
        let takes_driver = !state.is_driver_taken && !leaves_driver_free;
        let timeout = match leaves_driver_free {
            true => Some(TIMEOUT),
            false => state.timeout_of_new_sleeper(self.workers, takes_driver),
        };
        state.is_driver_taken |= takes_driver;
        state.was_driver_taken |= takes_driver;
        state.searching -= 1;
        state.sleepers.push(Sleeper {
            worker,
            thread: (!takes_driver).then(thread::current),
            timeout,
        });
        self.unlock(state);

        match takes_driver {
            true => self.driver.park(timeout, woken),
            false => park(timeout),
        }

        let mut state = lock(&self.state);
        state.is_driver_taken &= !takes_driver;
        let Some(place) = state.sleepers.iter().rposition(|it| it.worker == worker) else {
            // Whoever notified it has counted it as searching.
            return Unparked::Notified;
        };
        state.sleepers.remove(place);
        state.searching += 1;
        if timeout.is_some() {
            state.count_timeout(polls());
        }
        let is_driver_just_left = !takes_driver && state.was_driver_taken && !state.is_driver_taken;
        state.was_driver_taken &= takes_driver;
        self.unlock(state);
        if !is_driver_just_left {
            return Unparked::TimeoutOrEvent;
        }
        self.driver.poll(woken);
        Unparked::DriverJustLeft
    }

    /// Unparks every worker. None parks again, and no new task is accepted.
    pub fn close(&self) {
        let mut state = lock(&self.state);
        self.is_closed.store(true, Relaxed);
        let sleepers = std::mem::take(&mut state.sleepers);
        state.searching += sleepers.len();
        self.unlock(state);
        sleepers.into_iter().for_each(|it| self.unpark(it));
    }

    /// Also unparks a worker, unless one is searching.
    fn unlock_and_notify(&self, mut state: MutexGuard<'_, State<T>>) {
        let chosen = (state.searching == 0).then(|| state.choose_sleeper());
        self.unlock(state);
        chosen.flatten().into_iter().for_each(|it| self.unpark(it));
    }

    /// Ends a change of the state, by updating the atomics that mirror it.
    fn unlock(&self, state: MutexGuard<'_, State<T>>) {
        let (notify_when, has_injected) = (state.notify_when(), !state.injected.is_empty());
        // A store that changes nothing would still take the line from its readers' caches.
        if self.notify_when.load(Relaxed) != notify_when {
            self.notify_when.store(notify_when, Relaxed);
        }
        if self.has_injected() != has_injected {
            self.has_injected.store(has_injected, Relaxed);
        }
    }

    fn unpark(&self, sleeper: Sleeper) {
        match sleeper.thread {
            Some(thread) => thread.unpark(),
            None => self.driver.unpark(),
        }
    }
}

impl<T> State<T> {
    fn take_share(&mut self, workers: usize, take: impl FnMut(T)) {
        let share = self.injected.len().div_ceil(workers).min(BATCH);
        self.injected.drain(..share).for_each(take);
        if self.injected.is_empty() {
            self.injected.shrink_to(32 * BATCH);
        }
    }

    /// Prefers one that is outside the driver, then one with no timeout, and then the last to park,
    /// whose cache is warmest.
    fn choose_sleeper(&mut self) -> Option<Sleeper> {
        let newest_first = self.sleepers.iter().enumerate().rev();
        let rank = |it: &Sleeper| (it.thread.is_none(), it.timeout.is_some());
        let (place, _) = newest_first.min_by_key(|(_, it)| rank(it))?;
        self.searching += 1;
        Some(self.sleepers.remove(place))
    }

    /// `None` if it needs no timeout.
    fn timeout_of_new_sleeper(&self, workers: usize, takes_driver: bool) -> Option<Duration> {
        let any_active = self.sleepers.len() + self.searching < workers;
        // If one timeout outlasts the work, the next worker to become active need notify no other.
        let was_just_busy = !takes_driver && self.quiet_timeouts == 0;
        let doublings = self.quiet_timeouts.saturating_sub(TIMEOUTS_BEFORE_BACKOFF);
        let timeout = TIMEOUT * (1 << doublings.min(MOST_DOUBLINGS));
        // The worker in the driver is the likeliest to become active, so its timeout does not count.
        let covers =
            |it: &Sleeper| it.thread.is_some() && it.timeout.is_some_and(|it| it <= timeout);
        ((any_active || was_just_busy) && !self.sleepers.iter().any(covers)).then_some(timeout)
    }

    fn count_timeout(&mut self, polls: u64) {
        self.quiet_timeouts = match std::mem::replace(&mut self.polls, polls) == polls {
            true => self.quiet_timeouts.saturating_add(1),
            false => 0,
        };
    }

    fn notify_when(&self) -> u8 {
        if self.quiet_timeouts > TIMEOUTS_BEFORE_BACKOFF {
            notify_when::ALWAYS
        } else if self.searching == 0 && !self.sleepers.is_empty() {
            notify_when::WITH_BACKLOG
        } else {
            notify_when::NEVER
        }
    }
}
