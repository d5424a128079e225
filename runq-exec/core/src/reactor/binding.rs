//! One source's place in one reactor, and the wakers that wait there.

use std::io;
use std::sync::Arc;
use std::task::Waker;

use mio::{Interest, Token};

use super::Direction;
use super::descriptor::Descriptor;
use super::registry::Registry;
use super::waiters::{Waiter, Waiters};

/// Dropping it leaves the reactor, so the descriptor must still be open then.
pub(super) struct Binding<W> {
    registry: Arc<Registry<W>>,
    token: Token,
    descriptor: Descriptor,
    interest: Option<Interest>,
    waiters: [Waiters; 2],
}

impl<W> Binding<W> {
    /// Takes charge of `token`, which `registry` has given out.
    pub(super) fn new(registry: Arc<Registry<W>>, token: Token, descriptor: Descriptor) -> Self {
        Self {
            registry,
            token,
            descriptor,
            interest: None,
            waiters: Default::default(),
        }
    }

    pub(super) fn is_in(&self, registry: &Arc<Registry<W>>) -> bool {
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
        if !self.is_awaited(direction) {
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

    /// Sets or removes the waker of `waiter`, and returns the one that it had.
    pub(super) fn replace(
        &mut self,
        direction: Direction,
        waiter: Waiter,
        waker: Option<Waker>,
    ) -> Option<Waker> {
        self.edit(direction, |waiters| waiters.replace(waiter, waker))
    }

    pub(super) fn take_waiters(&mut self, direction: Direction, woken: &mut Vec<Waker>) {
        self.edit(direction, |waiters| waiters.take_all(woken));
    }

    pub(super) fn take_first_call(&mut self, direction: Direction) -> Option<Waker> {
        self.edit(direction, Waiters::take_first_call)
    }

    pub(super) fn take_observers(&mut self, direction: Direction, woken: &mut Vec<Waker>) {
        self.edit(direction, |waiters| waiters.take_observers(woken));
    }

    pub(super) fn has_calls(&self, direction: Direction) -> bool {
        self.waiters[direction as usize].has_calls()
    }

    fn is_awaited(&self, direction: Direction) -> bool {
        self.waiters[direction as usize].any()
    }

    fn edit<T>(&mut self, direction: Direction, change: impl FnOnce(&mut Waiters) -> T) -> T {
        let waiters = &mut self.waiters[direction as usize];
        let before = waiters.any();
        let result = change(waiters);
        self.registry.count_awaited(before, waiters.any());
        result
    }
}

impl<W> Drop for Binding<W> {
    fn drop(&mut self) {
        // This fails only if the descriptor has left the poller already.
        let _ = self.set_interest(None);
        self.registry.remove(self.token);
        for waiters in &self.waiters {
            self.registry.count_awaited(waiters.any(), false);
        }
    }
}
