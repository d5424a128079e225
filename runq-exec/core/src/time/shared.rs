//! Timers that any thread may set, and any may fire.

use std::sync::Arc;
use std::task::Waker;

use super::Instant;
use super::queue::Queue;
use super::timers::{Pending, Timers};
use crate::sync::lock;

/// They run on the real clock.
pub struct SharedTimers(Arc<Pending>);

impl SharedTimers {
    /// `on_set` hears the deadline of each timer, once that is in the queue.
    pub fn new(on_set: impl Fn(Instant) + Send + Sync + 'static) -> Self {
        let mut shared = Pending::new(None);
        shared.on_set = Some(Box::new(on_set));
        Self(Arc::new(shared))
    }

    /// One thread's side of them.
    pub fn for_thread(&self) -> Timers {
        Timers::sharing(self.0.clone())
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        let next = lock(&self.0.queue).next_deadline();
        next.filter(|next| *next < Instant::never())
    }

    /// Reads no clock if none is set.
    pub fn take_due(&self, woken: &mut Vec<Waker>) {
        if self.0.may_have_any() {
            let now = Instant::real_now();
            (self.0).change(|queue| woken.extend(std::iter::from_fn(|| queue.pop_due(now))));
        }
    }

    pub fn take_all(&self) -> Vec<Waker> {
        self.0.change(Queue::pop_all)
    }
}
