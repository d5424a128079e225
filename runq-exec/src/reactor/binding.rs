//! One source's place in one reactor, and the wakers that wait there.

use std::collections::BTreeMap;
use std::io;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::task::Waker;

use mio::{Interest, Token};

use super::Direction;
use super::descriptor::Descriptor;
use super::registry::Registry;

/// Where a waker is kept.
#[derive(Clone, Copy)]
pub(super) enum Seat {
    /// The one place for a direction's `poll_` methods. Each waker replaces the last.
    Sole,
    /// A place that one future holds until it is dropped. Lower tickets wake first.
    Ticket(NonZeroU64),
}

#[derive(Default)]
struct Waiters {
    sole: Option<Waker>,
    ticketed: BTreeMap<NonZeroU64, Waker>,
}

impl Waiters {
    fn any(&self) -> bool {
        self.sole.is_some() || !self.ticketed.is_empty()
    }
}

/// Dropping it leaves the reactor, so the descriptor must still be open then.
pub(super) struct Binding {
    registry: Arc<Registry>,
    token: Token,
    descriptor: Descriptor,
    interest: Option<Interest>,
    waiters: [Waiters; 2],
}

impl Binding {
    /// Takes charge of `token`, which `registry` has given out.
    pub(super) fn new(registry: Arc<Registry>, token: Token, descriptor: Descriptor) -> Self {
        Self {
            registry,
            token,
            descriptor,
            interest: None,
            waiters: Default::default(),
        }
    }

    pub(super) fn is_in(&self, registry: &Arc<Registry>) -> bool {
        Arc::ptr_eq(&self.registry, registry)
    }

    /// Whether it listens in either direction. If not, it has no waiters.
    pub(super) fn is_listening(&self) -> bool {
        self.interest.is_some()
    }

    pub(super) fn listen(&mut self, direction: Direction) -> io::Result<()> {
        let added = direction.interest();
        self.set_interest(Some(self.interest.map_or(added, |old| old | added)))
    }

    pub(super) fn stop_listening_unless_awaited(&mut self, direction: Direction) {
        if !self.waiters[direction as usize].any() {
            let rest = self
                .interest
                .and_then(|old| old.remove(direction.interest()));
            // A failure leaves it listening, which costs only needless events.
            let _ = self.set_interest(rest);
        }
    }

    fn set_interest(&mut self, new: Option<Interest>) -> io::Result<()> {
        if new != self.interest {
            let os = self.registry.os();
            self.descriptor
                .change_interest(os, self.token, self.interest, new)?;
            self.interest = new;
        }
        Ok(())
    }

    /// Fills or empties `seat`, and returns the waker that was there.
    pub(super) fn replace(
        &mut self,
        direction: Direction,
        seat: Seat,
        waker: Option<Waker>,
    ) -> Option<Waker> {
        self.edit(direction, |waiters| match (seat, waker) {
            (Seat::Sole, waker) => std::mem::replace(&mut waiters.sole, waker),
            (Seat::Ticket(ticket), Some(waker)) => waiters.ticketed.insert(ticket, waker),
            (Seat::Ticket(ticket), None) => waiters.ticketed.remove(&ticket),
        })
    }

    pub(super) fn take_waiters(&mut self, direction: Direction, woken: &mut Vec<Waker>) {
        self.edit(direction, |waiters| {
            woken.extend(waiters.sole.take());
            while let Some((_, waker)) = waiters.ticketed.pop_first() {
                woken.push(waker);
            }
        });
    }

    fn edit<T>(&mut self, direction: Direction, change: impl FnOnce(&mut Waiters) -> T) -> T {
        let waiters = &mut self.waiters[direction as usize];
        let before = waiters.any();
        let result = change(waiters);
        self.registry.count_awaited(before, waiters.any());
        result
    }
}

impl Drop for Binding {
    fn drop(&mut self) {
        // This fails only if the descriptor has left the poller already.
        let _ = self.set_interest(None);
        self.registry.remove(self.token);
        for waiters in &self.waiters {
            self.registry.count_awaited(waiters.any(), false);
        }
    }
}
