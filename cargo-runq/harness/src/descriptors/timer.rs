//! timerfd_create(2). Times are on the monotonic clock.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use super::error::{Result, require};
use super::file::{Events, File, IN, Kind, Message, State, only_if};

/// When a timer next expires, and how it repeats.
#[derive(Clone, Copy, Default)]
pub struct Countdown {
    pub deadline: Option<Duration>,
    /// Zero if it expires once.
    pub interval: Duration,
}

impl Countdown {
    /// Moves on past `now`, and says how often it has expired by then.
    pub fn advance(&mut self, now: Duration) -> u64 {
        let Some(deadline) = self.deadline.take_if(|it| *it <= now) else {
            return 0;
        };
        let (late, interval) = ((now - deadline).as_nanos(), self.interval.as_nanos());
        let Some(repeats) = late.checked_div(interval) else {
            return 1;
        };
        let into_period = Duration::from_nanos((late % interval) as u64);
        self.deadline = Some(now.saturating_add(self.interval - into_period));
        1 + repeats as u64
    }

    /// The time until it next expires, or zero.
    pub fn left(mut self, now: Duration) -> Duration {
        self.advance(now);
        self.deadline.map_or(Duration::ZERO, |it| it - now)
    }
}

#[derive(Default)]
pub struct Timers {
    now: Cell<Duration>,
    all: RefCell<Vec<Weak<Timer>>>,
}

pub struct Timer {
    state: State,
    pub clock: libc::clockid_t,
    /// As in Linux, it moves on only when it is read, so one that nobody reads is quiet.
    countdown: Cell<Countdown>,
    has_expired: Cell<bool>,
    timers: Rc<Timers>,
}

impl Timers {
    pub fn add(self: &Rc<Self>, clock: libc::clockid_t) -> Rc<Timer> {
        let timer = Rc::new(Timer {
            state: State::default(),
            clock,
            countdown: Cell::default(),
            has_expired: Cell::new(false),
            timers: self.clone(),
        });
        let mut all = self.all.borrow_mut();
        all.retain(|it| it.strong_count() > 0);
        all.push(Rc::downgrade(&timer));
        timer
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        let all = self.all.borrow();
        all.iter().filter_map(|it| it.upgrade()?.deadline()).min()
    }

    pub fn fire(&self, now: Duration) {
        self.now.set(now);
        for timer in self.all.borrow().iter().filter_map(Weak::upgrade) {
            if timer.deadline().is_some_and(|it| it <= now) {
                timer.has_expired.set(true);
                timer.state.notify(IN);
            }
        }
    }
}

impl Timer {
    pub fn get(&self) -> Countdown {
        self.countdown.get()
    }

    pub fn set(&self, countdown: Countdown) {
        self.countdown.set(countdown);
        self.has_expired.set(false);
    }

    fn deadline(&self) -> Option<Duration> {
        self.get().deadline.filter(|_| !self.has_expired.get())
    }
}

impl File for Timer {
    fn kind(&self) -> Kind {
        Kind::Timer
    }

    fn state(&self) -> &State {
        &self.state
    }

    fn readiness(&self) -> Events {
        only_if(self.has_expired.get(), IN)
    }

    fn receive(&self, room: usize, _: bool) -> Result<Message<Vec<u8>>> {
        require(room >= 8, libc::EINVAL)?;
        require(self.has_expired.get(), libc::EAGAIN)?;
        let mut countdown = self.get();
        let count = countdown.advance(self.timers.now.get());
        self.set(countdown);
        Ok(count.to_ne_bytes().to_vec().into())
    }
}
