//! The injector, and the protocol that parks and wakes workers.
//!
//! A worker is *active* while it may run the user's code, *searching* while it looks for work, or
//! asleep. Every change between these is made under one lock, which also guards the injector.
//!
//! Waking a thread costs more than most polls, so a worker that adds to its own queue seldom wakes
//! another. But its poll may then block. So while any worker is active, one sleeper *watches*: it
//! wakes every [`PERIOD`] to steal, and to take over the timers and sockets. That gives four rules.
//!
//! 1. While the injector has tasks, a worker is searching, or none is asleep.
//! 2. A worker that goes to sleep takes the driver, if no other has it. But if another has had it in
//!    the last period, a watcher only looks into it and watches on. Otherwise the sockets' tasks
//!    would change threads in every period.
//! 3. While one worker is active and another is asleep, one is searching or watching.
//! 4. The watch slows down only while no poll begins and a sleeper has the driver. Any task that is
//!    queued then, and any worker that becomes active, restores it.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::Duration;

use super::driver::Driver;
use super::primitives::thread::{self, Thread};
use super::primitives::{AtomicBool, AtomicU8, CachePadded, Mutex, MutexGuard, lock, park};

/// With the time that a thread takes to wake, a ready task waits for about a millisecond at most.
const PERIOD: Duration = Duration::from_micros(750);
/// After this many periods in which no poll has begun, each is twice as long as the last.
const PATIENCE: u32 = 8;
/// The longest period is about three seconds.
const MOST_DOUBLINGS: u32 = 12;
/// The most tasks that a worker takes from the injector at once.
const BATCH: usize = 128;

/// When a worker that has added to its own queue should call [`Idle::ask_for_help`].
mod help {
    /// No worker is asleep, or one is searching already.
    pub const NEVER: u8 = 0;
    pub const WITH_BACKLOG: u8 = 1;
    /// The watch has slowed down.
    pub const ALWAYS: u8 = 2;
}

pub(super) struct Idle<T> {
    state: CachePadded<Mutex<State<T>>>,
    /// These mirror the state, for workers to read between polls. A stale value only delays work:
    /// a worker goes to sleep under the lock, and the watch never stops while one is active.
    help: AtomicU8,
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
    /// In the order in which they went to sleep.
    sleepers: Vec<Sleeper>,
    /// A sleeper counts from the moment that it is chosen to be woken.
    searching: usize,
    /// Only the worker that has the driver clears this, once it has left [`Driver::wait`].
    is_driven: bool,
    /// Whether any has taken it since a watcher last woke.
    was_driven: bool,
    /// The periods in a row in which no poll has begun, and how many had begun before them.
    quiet_periods: u32,
    polls: u64,
}

struct Sleeper {
    worker: usize,
    /// `None` if it sleeps in the driver.
    thread: Option<Thread>,
    /// Present if it watches.
    period: Option<Duration>,
}

/// How a sleep has ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Slept {
    /// The worker was woken by another thread, or had no need to sleep.
    Called,
    /// Its period has passed, or the driver has had news.
    ByItself,
    /// Its period has passed, in which another worker has had the driver and left it.
    BesideDriver,
}

impl<T> Idle<T> {
    /// All the workers start out active.
    pub fn new(workers: usize, driver: Driver) -> Self {
        let state = State {
            injected: VecDeque::new(),
            spawned: 0,
            sleepers: Vec::with_capacity(workers),
            searching: 0,
            is_driven: false,
            was_driven: false,
            quiet_periods: 0,
            polls: 0,
        };
        Self {
            state: CachePadded::new(Mutex::new(state)),
            help: AtomicU8::new(help::NEVER),
            is_closed: AtomicBool::new(false),
            has_injected: CachePadded::new(AtomicBool::new(false)),
            workers,
            driver,
        }
    }

    fn lock(&self) -> MutexGuard<'_, State<T>> {
        lock(&self.state)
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
        self.lock().injected.len()
    }

    /// The tasks that [`inject_new`](Self::inject_new) has taken.
    pub fn spawned(&self) -> u64 {
        self.lock().spawned
    }

    /// Gives a new task back once the runtime is closed.
    pub fn inject_new(&self, task: T) -> Result<(), T> {
        let mut state = self.lock();
        if self.is_closed() {
            return Err(task);
        }
        state.spawned += 1;
        state.injected.push_back(task);
        self.unlock_and_wake(state);
        Ok(())
    }

    pub fn inject(&self, task: T) {
        let mut state = self.lock();
        state.injected.push_back(task);
        self.unlock_and_wake(state);
    }

    /// Gives an active worker its share of the injector.
    pub fn take_injected(&self, take: impl FnMut(T)) {
        let mut state = self.lock();
        state.share_out(self.workers, take);
        self.unlock(state);
    }

    /// Takes one task, for a shutdown.
    pub fn pop_injected(&self) -> Option<T> {
        let mut state = self.lock();
        let task = state.injected.pop_front();
        self.unlock(state);
        task
    }

    /// Whether a worker that has added to its own queue should ask for help.
    #[inline]
    pub fn needs_help(&self, has_backlog: impl FnOnce() -> bool) -> bool {
        match self.help.load(Relaxed) {
            help::NEVER => false,
            help::WITH_BACKLOG => has_backlog(),
            _ => true,
        }
    }

    /// Has a worker search, and restores the watch (rule 4).
    #[cold]
    pub fn ask_for_help(&self) {
        let mut state = self.lock();
        state.quiet_periods = 0;
        self.unlock_and_wake(state);
    }

    /// The calling worker has run out of tasks.
    pub fn start_search(&self) {
        let mut state = self.lock();
        state.searching += 1;
        self.unlock(state);
    }

    /// Makes a searching worker active, with its share of the injector. `has_backlog` then says
    /// whether it has work for another.
    pub fn end_search(&self, take: impl FnMut(T), has_backlog: impl FnOnce() -> bool) {
        let mut state = self.lock();
        state.searching -= 1;
        state.quiet_periods = 0;
        state.share_out(self.workers, take);
        let is_watched = state.sleepers.iter().any(|it| it.period == Some(PERIOD));
        match is_watched && state.injected.is_empty() && !has_backlog() {
            true => self.unlock(state),
            false => self.unlock_and_wake(state),
        }
    }

    /// Has a searching worker sleep, unless the injector has tasks or the runtime is closed. `last`
    /// is how its last sleep in this search ended, and `polls` counts those that all the workers
    /// have begun. It is searching again when this returns.
    pub fn sleep(
        &self,
        worker: usize,
        last: Slept,
        polls: impl Fn() -> u64,
        woken: &mut Vec<Waker>,
    ) -> Slept {
        let mut state = self.lock();
        if self.is_closed() || !state.injected.is_empty() {
            return Slept::Called;
        }
        let (drives, period) = match (!state.is_driven, last) {
            (true, Slept::BesideDriver) => (false, Some(PERIOD)),
            (drives, _) => (drives, state.period_of_new_sleeper(self.workers, drives)),
        };
        state.is_driven |= drives;
        state.was_driven |= drives;
        state.searching -= 1;
        state.sleepers.push(Sleeper {
            worker,
            thread: (!drives).then(thread::current),
            period,
        });
        self.unlock(state);

        match drives {
            true => self.driver.wait(period, woken),
            false => park(period),
        }

        let mut state = self.lock();
        state.is_driven &= !drives;
        let Some(place) = state.sleepers.iter().rposition(|it| it.worker == worker) else {
            return Slept::Called;
        };
        state.sleepers.remove(place);
        state.searching += 1;
        if period.is_some() {
            state.count_period(polls());
        }
        let is_beside_driver = !drives && state.was_driven && !state.is_driven;
        state.was_driven &= drives;
        self.unlock(state);
        if !is_beside_driver {
            return Slept::ByItself;
        }
        self.driver.look(woken);
        Slept::BesideDriver
    }

    /// Wakes every worker. None sleeps again, and no new task is taken.
    pub fn close(&self) {
        let mut state = self.lock();
        self.is_closed.store(true, Relaxed);
        let sleepers = std::mem::take(&mut state.sleepers);
        state.searching += sleepers.len();
        self.unlock(state);
        sleepers.into_iter().for_each(|it| self.wake(it));
    }

    /// Also wakes a worker, unless one is searching.
    fn unlock_and_wake(&self, mut state: MutexGuard<'_, State<T>>) {
        let chosen = (state.searching == 0).then(|| state.choose_sleeper());
        self.unlock(state);
        chosen.flatten().into_iter().for_each(|it| self.wake(it));
    }

    /// Ends a change of the state.
    fn unlock(&self, state: MutexGuard<'_, State<T>>) {
        let (help, has_injected) = (state.help(), !state.injected.is_empty());
        // A store that changes nothing would still take the line from its readers' caches.
        if self.help.load(Relaxed) != help {
            self.help.store(help, Relaxed);
        }
        if self.has_injected() != has_injected {
            self.has_injected.store(has_injected, Relaxed);
        }
    }

    fn wake(&self, sleeper: Sleeper) {
        match sleeper.thread {
            Some(thread) => thread.unpark(),
            None => self.driver.rouse(),
        }
    }
}

impl<T> State<T> {
    fn share_out(&mut self, workers: usize, take: impl FnMut(T)) {
        let share = self.injected.len().div_ceil(workers).min(BATCH);
        self.injected.drain(..share).for_each(take);
        if self.injected.is_empty() {
            self.injected.shrink_to(32 * BATCH);
        }
    }

    /// Prefers one with no duty, and of those the one whose cache is warmest.
    fn choose_sleeper(&mut self) -> Option<Sleeper> {
        let newest_first = self.sleepers.iter().enumerate().rev();
        let duties = |it: &Sleeper| (it.thread.is_none(), it.period.is_some());
        let (place, _) = newest_first.min_by_key(|(_, it)| duties(it))?;
        self.searching += 1;
        Some(self.sleepers.remove(place))
    }

    /// `None` if it need not watch.
    fn period_of_new_sleeper(&self, workers: usize, drives: bool) -> Option<Duration> {
        let any_active = self.sleepers.len() + self.searching < workers;
        // A watch that outlasts the work spares the next worker that becomes active a wake.
        let lingers = !drives && self.quiet_periods == 0;
        let doublings = self.quiet_periods.saturating_sub(PATIENCE);
        let period = PERIOD * (1 << doublings.min(MOST_DOUBLINGS));
        // The worker in the driver is the likeliest to become active, so it is best relieved.
        let covers = |it: &Sleeper| it.thread.is_some() && it.period.is_some_and(|it| it <= period);
        ((any_active || lingers) && !self.sleepers.iter().any(covers)).then_some(period)
    }

    fn count_period(&mut self, polls: u64) {
        self.quiet_periods = match std::mem::replace(&mut self.polls, polls) == polls {
            true => self.quiet_periods.saturating_add(1),
            false => 0,
        };
    }

    fn help(&self) -> u8 {
        if self.quiet_periods > PATIENCE {
            help::ALWAYS
        } else if self.searching == 0 && !self.sleepers.is_empty() {
            help::WITH_BACKLOG
        } else {
            help::NEVER
        }
    }
}
