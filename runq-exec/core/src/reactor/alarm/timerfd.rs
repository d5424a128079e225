//! Ends a wait with a timerfd, since epoll's own timeout counts whole milliseconds.

use std::cell::Cell;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

use mio::unix::SourceFd;
use mio::{Interest, Token};

use crate::sys::linux::{open_timer, set_timer};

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
        let timer = open_timer()?;
        registry.register(&mut SourceFd(&timer.as_raw_fd()), token, Interest::READABLE)?;
        Ok(Self {
            timer,
            due: Cell::new(None),
        })
    }

    /// Rings after `timeout` or sooner, and gives the timeout that the poller must keep itself.
    ///
    /// An earlier setting is left alone. So a timeout that every request restarts costs one
    /// needless wake-up each time that it would have run out, and not a system call in each turn.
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
        set_timer(&self.timer, delay).expect("cannot set the reactor's timer");
        self.due.set(due);
    }
}
