//! A clock that moves only when it is told to.

use std::fmt;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use super::Instant;
use crate::sync::{Mutex, lock};
use crate::unwind::wake_all;

/// A clock that stands still until it is advanced, for a game loop or a test.
///
/// Give it to an executor's builder. Clones are the same clock, which several executors may share
/// and any thread may advance. Make its sleeps and timeouts inside a task, or with the executor
/// entered: elsewhere, they count from the real time.
///
/// ```
/// use std::time::Duration;
/// use runq_exec::Executor;
/// use runq_exec::time::{ManualClock, sleep};
///
/// let clock = ManualClock::new();
/// let executor = Executor::builder().clock(clock.clone()).build();
/// let nap = executor.spawn(async { sleep(Duration::from_secs(3600)).await });
/// executor.run_until_stalled();
/// assert!(!nap.is_finished());
///
/// clock.advance(Duration::from_secs(3600));
/// executor.run_until_stalled();
/// assert!(nap.is_finished());
/// ```
#[derive(Clone)]
pub struct ManualClock(Arc<Mutex<State>>);

struct State {
    now: Instant,
    /// If it is running: the real time at which it showed `now`.
    running_since: Option<Instant>,
    /// If it skips to the next deadline when its executor is idle: how many `Hold`s prevent that.
    holds: Option<usize>,
    /// It skips by a multiple of this.
    #[cfg_attr(not(feature = "runtime"), expect(dead_code))]
    skip_unit: Duration,
    readings: u64,
    /// Woken by the next advance.
    watchers: Vec<(WatcherId, Waker)>,
    next_watcher: WatcherId,
}

/// Tells apart the executors that share a clock.
pub(super) type WatcherId = u64;

impl ManualClock {
    /// A clock stopped at the system's present time.
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(State {
            now: Instant::real_now(),
            running_since: None,
            holds: None,
            skip_unit: Duration::from_nanos(1),
            readings: 0,
            watchers: Vec::new(),
            next_watcher: 0,
        })))
    }

    /// The time that the clock shows.
    pub fn now(&self) -> Instant {
        let mut state = lock(&self.0);
        state.readings += 1;
        let (now, running_since) = (state.now, state.running_since);
        // A simulated thread may be switched out as it reads std's clock.
        drop(state);
        running_since.map_or(now, |since| now + (Instant::real_now() - since))
    }

    /// How often it has been read, which tells a simulation that a loop is watching it.
    pub(crate) fn readings(&self) -> u64 {
        lock(&self.0).readings
    }

    /// Moves the clock forward in one jump, and rouses the executors that are waiting on it.
    ///
    /// It runs no task: each executor fires the timers that have come due, in the order of their
    /// deadlines, when it next runs.
    pub fn advance(&self, duration: Duration) {
        self.move_with(|now| now + duration);
    }

    /// Does nothing to a clock that is already past `instant`.
    pub(crate) fn advance_to(&self, instant: Instant) {
        self.move_with(|_| instant);
    }

    pub(crate) fn is_running(&self) -> bool {
        lock(&self.0).running_since.is_some()
    }

    /// Whether an idle executor should move it to the next deadline.
    pub(super) fn may_skip(&self) -> bool {
        let state = lock(&self.0);
        state.holds == Some(0) && state.running_since.is_none()
    }

    /// Keeps it from skipping, while the result lives.
    pub(crate) fn hold(&self) -> Hold {
        if let Some(holds) = &mut lock(&self.0).holds {
            *holds += 1;
        }
        Hold(self.clone())
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn move_with(&self, target: impl FnOnce(Instant) -> Instant) {
        let last = Instant::never() - Duration::from_micros(1);
        let mut state = lock(&self.0);
        state.now = target(state.now).clamp(state.now, last);
        let watchers = std::mem::take(&mut state.watchers);
        drop(state);
        wake_all(watchers.into_iter().map(|(_, waker)| waker));
    }

    pub(super) fn new_watcher(&self) -> WatcherId {
        let mut state = lock(&self.0);
        state.next_watcher += 1;
        state.next_watcher
    }

    /// Has the next advance wake `waker`.
    pub(super) fn watch(&self, watcher: WatcherId, waker: &Waker) {
        // Cloned and dropped outside the lock, as either may run a user's code.
        let clone = waker.clone();
        let mut state = lock(&self.0);
        let is_same = |(id, known): &(WatcherId, Waker)| *id == watcher && known.will_wake(waker);
        if !state.watchers.iter().any(is_same) {
            state.watchers.push((watcher, clone));
        }
    }

    pub(super) fn unwatch(&self, watcher: WatcherId) {
        let mut state = lock(&self.0);
        let own = state.watchers.extract_if(.., |(id, _)| *id == watcher);
        let _dropped_outside_the_lock: Vec<_> = own.collect();
        drop(state);
    }
}

/// A clock that can also run, and skip idle time.
#[cfg(feature = "runtime")]
impl ManualClock {
    /// A paused clock that skips to the next deadline whenever its executor is idle, by a multiple
    /// of `unit`.
    pub(crate) fn skipping(unit: Duration) -> Self {
        let clock = Self::new();
        let mut state = lock(&clock.0);
        (state.holds, state.skip_unit) = (Some(0), unit);
        drop(state);
        clock
    }

    pub(super) fn skip_to(&self, deadline: Instant) {
        let unit = lock(&self.0).skip_unit.as_nanos();
        self.move_with(|now| {
            let short = (unit - (deadline - now).as_nanos() % unit) % unit;
            deadline + Duration::from_nanos(short as u64)
        });
    }

    /// Stops it, or has it go on at the speed of real time.
    pub(crate) fn set_paused(&self, is_paused: bool) {
        let (now, real_now) = (self.now(), Instant::real_now());
        let mut state = lock(&self.0);
        (state.now, state.running_since) = (now, (!is_paused).then_some(real_now));
        drop(state);
        self.advance(Duration::ZERO);
    }
}

pub(crate) struct Hold(ManualClock);

impl Drop for Hold {
    fn drop(&mut self) {
        if let Some(holds) = &mut lock(&self.0.0).holds {
            *holds -= 1;
        }
        if self.0.may_skip() {
            self.0.advance(Duration::ZERO);
        }
    }
}

impl Default for ManualClock {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ManualClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ManualClock").field(&self.now()).finish()
    }
}
