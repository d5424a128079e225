//! Ends a wait with a timerfd, since epoll's own timeout counts whole milliseconds.

use std::cell::Cell;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

use mio::unix::SourceFd;
use mio::{Interest, Token};
use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create,
    timerfd_settime,
};

/// Deadlines this close count as one: each is worked out from two readings of the clock.
const JITTER: Duration = Duration::from_micros(5);

/// Ten years, which fits every `Instant` and `time_t`.
const LONGEST: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

pub(super) struct Alarm {
    /// Never read: its event is edge-triggered, and setting it clears its count.
    timer: OwnedFd,
    /// When it rings, until the poller reports that it has.
    due: Cell<Option<Instant>>,
}

impl Alarm {
    pub(super) fn new(registry: &mio::Registry, token: Token) -> io::Result<Self> {
        let flags = TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK;
        let timer = timerfd_create(TimerfdClockId::Monotonic, flags)?;
        registry.register(&mut SourceFd(&timer.as_raw_fd()), token, Interest::READABLE)?;
        Ok(Self {
            timer,
            due: Cell::new(None),
        })
    }

    /// Rings after `timeout` or sooner, and gives the timeout that the poller must keep itself.
    ///
    /// An earlier setting is left alone. So a deadline that recedes with every request costs one
    /// needless wake-up in each of its periods, and not a system call in each turn.
    pub(super) fn ring_within(&self, timeout: Duration) -> Option<Duration> {
        let (now, timeout) = (Instant::now(), timeout.min(LONGEST));
        let soon_enough = now..=now + timeout + JITTER;
        if !self.due.get().is_some_and(|due| soon_enough.contains(&due)) {
            self.set(timeout, Some(now + timeout));
        }
        None
    }

    /// Rings after `timeout` and no sooner, or never.
    pub(super) fn ring_after(&self, timeout: Option<Duration>) {
        let Some(timeout) = timeout else {
            if self.due.get().is_some() {
                self.set(Duration::ZERO, None);
            }
            return;
        };
        let timeout = timeout.clamp(Duration::from_nanos(1), LONGEST);
        let wanted = Instant::now() + timeout;
        let near = |due: Instant| due.max(wanted) - due.min(wanted) <= JITTER;
        if !self.due.get().is_some_and(near) {
            self.set(timeout, Some(wanted));
        }
    }

    pub(super) fn note_rung(&self) {
        self.due.set(None);
    }

    /// A `delay` of zero stops the timer.
    fn set(&self, delay: Duration, due: Option<Instant>) {
        let setting = Itimerspec {
            it_interval: Timespec::default(),
            it_value: Timespec::try_from(delay).expect("the delay is at most `LONGEST`"),
        };
        timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &setting)
            .expect("cannot set the reactor's timer");
        self.due.set(due);
    }
}
