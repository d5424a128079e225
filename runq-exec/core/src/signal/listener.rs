//! A listener, which compares a signal's count with the count that it last saw.

use std::ffi::c_int;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use signal_hook_registry::FORBIDDEN;

use super::arrivals;
use super::watcher::Watcher;
use crate::reactor::is_cut_off;
use crate::runq::budget;
use crate::tag::Wait;

/// Hears one signal, on any executor.
#[derive(Debug)]
pub struct Listener {
    number: c_int,
    /// The count up to which it has given the signal. `None` if it was made in a `Sim`.
    seen: Option<u64>,
    change: Option<Wait<()>>,
}

impl Listener {
    /// One that also hears an earlier signal, if no [`Watcher`] has collected it yet.
    #[cfg(feature = "runtime")]
    pub fn new(number: c_int) -> io::Result<Self> {
        Self::starting_at(number, || arrivals::counted(number, |it| it.count))
    }

    /// One that hears what comes from now on, and what a dropped one has missed.
    pub(super) fn taking_over(number: c_int) -> io::Result<Self> {
        Self::starting_at(number, || {
            arrivals::latest(number, |it| match std::mem::take(&mut it.lost_listener) {
                true => it.heard,
                false => it.count,
            })
        })
    }

    fn starting_at(number: c_int, seen: impl FnOnce() -> u64) -> io::Result<Self> {
        if number <= 0 || FORBIDDEN.contains(&number) {
            return Err(io::Error::other(format!(
                "Refusing to register signal {number}"
            )));
        }
        let catch = || {
            arrivals::catch(number)?;
            let _none_free = arrivals::socket();
            io::Result::Ok(seen())
        };
        Ok(Self {
            number,
            seen: (!is_cut_off()).then(catch).transpose()?,
            change: None,
        })
    }

    pub(super) fn number(&self) -> c_int {
        self.number
    }

    /// Polls for a signal that it has not yet given. Fails if it must wait and nothing can watch.
    pub fn poll(&mut self, cx: &mut Context<'_>, watcher: Watcher) -> Poll<io::Result<()>> {
        if is_cut_off() {
            return Poll::Pending;
        }
        let Some(seen) = self.seen else {
            *self = Self::taking_over(self.number)?;
            return self.poll(cx, watcher);
        };
        loop {
            // The wait and the watcher come before the check, so that no arrival falls in between.
            let change = self.change.insert(arrivals::next_change());
            let watching = watcher.start();
            let count = arrivals::latest(self.number, |it| it.count);
            if count != seen {
                self.change = None;
                ready!(budget::spend(cx));
                arrivals::counted(self.number, |it| it.heard = it.heard.max(count));
                self.seen = Some(count);
                return Poll::Ready(Ok(()));
            }
            watching?;
            ready!(Pin::new(change).poll(cx));
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if self.seen.is_some() {
            arrivals::counted(self.number, |it| it.lost_listener = true);
        }
    }
}
