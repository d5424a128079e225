//! The state that a source shares with the reactors that watch it.
//!
//! A waiter is always bound to its own executor's reactor, so it never depends on another executor
//! being run. A direction leaves a reactor once it is awaited elsewhere and no longer there.
//!
//! An event wakes only the call that has waited longest. While the source stays ready, the next is
//! woken whenever a call ends or is dropped, and at each turn of the reactor, since a woken task
//! may be paused or may never poll its call again.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::task::{Poll, Waker};

use mio::event::Event;

use super::Direction;
use super::binding::Binding;
use super::descriptor::Descriptor;
use super::readiness::{Readiness, Snapshot};
use super::registry::Registry;
use super::waiters::Waiter;
use crate::sync::{Mutex, lock};
use crate::unwind::wake_all;

#[derive(Default)]
pub(super) struct Watch {
    readiness: [Readiness; 2],
    /// Seldom more than one. A waiter has its waker in one of them at most.
    bindings: Mutex<Vec<Binding<Self>>>,
    calls: AtomicU64,
}

impl Watch {
    #[inline]
    pub(super) fn readiness(&self, direction: Direction) -> &Readiness {
        &self.readiness[direction as usize]
    }

    pub(super) fn new_call(&self) -> Waiter {
        Waiter::next_call(&self.calls)
    }

    pub(super) fn new_observer(&self) -> Waiter {
        Waiter::next_observer(&self.calls)
    }

    /// Has the reactor of `registry` record events, although nobody waits for them.
    pub(super) fn listen(
        self: &Arc<Self>,
        registry: &Arc<Registry<Self>>,
        descriptor: Descriptor,
        direction: Direction,
    ) -> io::Result<()> {
        registry.note_observer();
        let bindings = &mut *lock(&self.bindings);
        self.bind(bindings, registry, descriptor, direction)
            .listen(direction)
    }

    /// Has the reactor of `registry` wake `waker` at the next event. Ready if the readiness has changed
    /// since `seen`.
    pub(super) fn wait(
        self: &Arc<Self>,
        registry: &Arc<Registry<Self>>,
        descriptor: Descriptor,
        direction: Direction,
        seen: Snapshot,
        waiter: Waiter,
        waker: &Waker,
    ) -> Poll<io::Result<()>> {
        // Both outlive the lock.
        let waker = waker.clone();
        let mut displaced = [None, None];
        let bindings = &mut *lock(&self.bindings);
        // Events are recorded under this lock, so none can slip in after the check.
        if self.readiness(direction).get() != seen {
            return Poll::Ready(Ok(()));
        }
        let here = match &mut bindings[..] {
            [only] if only.is_in(registry) => only,
            _ => {
                displaced[0] = remove_waker(bindings, direction, waiter);
                self.bind(bindings, registry, descriptor, direction)
            }
        };
        here.listen(direction)?;
        displaced[1] = here.replace(direction, waiter, Some(waker));
        Poll::Pending
    }

    /// Finds or makes the binding to `registry`, and stops listening for `direction` in the other
    /// reactors where nobody awaits it.
    #[cold]
    fn bind<'a>(
        self: &Arc<Self>,
        bindings: &'a mut Vec<Binding<Self>>,
        registry: &Arc<Registry<Self>>,
        descriptor: Descriptor,
        direction: Direction,
    ) -> &'a mut Binding<Self> {
        bindings.retain_mut(|binding| {
            binding.is_in(registry) || {
                binding.stop_listening_unless_awaited(direction);
                binding.is_listening()
            }
        });
        let found = bindings.iter().position(|binding| binding.is_in(registry));
        let index = found.unwrap_or_else(|| {
            let token = registry.insert(self.clone());
            bindings.reserve_exact(1);
            bindings.push(Binding::new(registry.clone(), token, descriptor));
            bindings.len() - 1
        });
        &mut bindings[index]
    }

    /// Ends a call's wait, and wakes the next call if the source may still be ready.
    pub(super) fn stop_waiting(&self, direction: Direction, waiter: Waiter) {
        let mut bindings = lock(&self.bindings);
        let _own = remove_waker(&mut bindings, direction, waiter);
        let next = (bindings.iter_mut()).find_map(|binding| self.next_call(binding, direction));
        drop(bindings);
        wake_all(next);
    }

    fn next_call(&self, binding: &mut Binding<Self>, direction: Direction) -> Option<Waker> {
        let is_ready = self.readiness(direction).get().was_reported();
        is_ready.then(|| binding.take_first_call(direction))?
    }

    /// Records an event from `registry`, and moves the first wakers that waited for it there to
    /// `woken`. Says whether others still wait.
    pub(super) fn deliver(
        &self,
        event: &Event,
        registry: &Arc<Registry<Self>>,
        woken: &mut Vec<Waker>,
    ) -> bool {
        self.wake_first(registry, woken, |direction, here, woken| {
            let is_ready = self.readiness(direction).record(direction, event);
            if is_ready {
                here.take_observers(direction, woken);
            }
            is_ready
        })
    }

    /// Like `deliver`, for earlier events that no operation has used up.
    pub(super) fn redeliver(&self, registry: &Arc<Registry<Self>>, woken: &mut Vec<Waker>) -> bool {
        self.wake_first(registry, woken, |direction, _, _| {
            self.readiness(direction).get().was_reported()
        })
    }

    #[inline]
    fn wake_first(
        &self,
        registry: &Arc<Registry<Self>>,
        woken: &mut Vec<Waker>,
        is_ready: impl Fn(Direction, &mut Binding<Self>, &mut Vec<Waker>) -> bool,
    ) -> bool {
        let mut bindings = lock(&self.bindings);
        let Some(here) = bindings.iter_mut().find(|binding| binding.is_in(registry)) else {
            return false;
        };
        let mut others_wait = false;
        for direction in Direction::BOTH {
            if is_ready(direction, here, woken) {
                woken.extend(here.replace(direction, Waiter::Poll, None));
                woken.extend(here.take_first_call(direction));
                others_wait |= here.has_calls(direction);
            }
        }
        others_wait
    }

    /// Has every operation in `direction` try again, waiting or not.
    pub(super) fn retry(&self, direction: Direction) {
        let mut woken = Vec::new();
        let mut bindings = lock(&self.bindings);
        self.readiness(direction).record_unreported(direction);
        for binding in bindings.iter_mut() {
            binding.take_waiters(direction, &mut woken);
        }
        drop(bindings);
        wake_all(woken);
    }

    /// Leaves `registry`, and moves the wakers that waited there to `woken`.
    pub(super) fn evict(&self, registry: &Arc<Registry<Self>>, woken: &mut Vec<Waker>) {
        let mut bindings = lock(&self.bindings);
        for mut binding in bindings.extract_if(.., |binding| binding.is_in(registry)) {
            for direction in Direction::BOTH {
                binding.take_waiters(direction, woken);
            }
        }
    }

    /// Moves the wakers that wait in `registry` to `woken`.
    #[cfg(feature = "runtime")]
    pub(super) fn take_waiters(&self, registry: &Arc<Registry<Self>>, woken: &mut Vec<Waker>) {
        let mut bindings = lock(&self.bindings);
        for binding in bindings.iter_mut().filter(|it| it.is_in(registry)) {
            for direction in Direction::BOTH {
                binding.take_waiters(direction, woken);
            }
        }
    }

    /// Leaves every reactor.
    pub(super) fn unbind(&self) {
        let bindings = std::mem::take(&mut *lock(&self.bindings));
        drop(bindings);
    }
}

fn remove_waker(
    bindings: &mut [Binding<Watch>],
    direction: Direction,
    waiter: Waiter,
) -> Option<Waker> {
    bindings
        .iter_mut()
        .find_map(|binding| binding.replace(direction, waiter, None))
}
