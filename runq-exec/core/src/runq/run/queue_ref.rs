//! A counted reference to a queue, as a `Runq` or a started sequence holds one.

use std::marker::PhantomData;
use std::mem;
use std::rc::Rc;
use std::task::Waker;

use super::kill::drop_killed;
use crate::runq::forest::{End, Node, Policy};
use crate::runq::ids::QueueId;
use crate::runq::strip::Strip;
use crate::runq::thread::{Local, local, waker};

/// Dropping the last reference into a tree of queues drops its strips.
#[derive(PartialEq, Eq, Hash)]
pub(in crate::runq) struct QueueRef {
    id: QueueId,
    /// The id means something on one thread only.
    not_send: PhantomData<Rc<()>>,
    /// And in one forest only, where a thread may have several.
    #[cfg(feature = "runtime")]
    owner: crate::runq::ids::Owner,
}

impl QueueRef {
    pub fn new(policy: Policy) -> Self {
        local::inbox();
        local::with(Local::pin);
        Self::held(local::edit(|forest| {
            forest.queues.insert(Node::new(policy))
        }))
    }

    /// Another handle to a queue that is alive.
    pub fn from_id(id: QueueId) -> Self {
        local::edit(|forest| forest.hold(id));
        Self::held(id)
    }

    #[inline]
    fn held(id: QueueId) -> Self {
        Self {
            id,
            not_send: PhantomData,
            #[cfg(feature = "runtime")]
            owner: local::with(|local| local.owner.get()),
        }
    }

    #[inline]
    fn is_in_reach(&self) -> bool {
        #[cfg(feature = "runtime")]
        return local::with(|local| local.owner.get() == self.owner);
        #[cfg(not(feature = "runtime"))]
        true
    }

    #[inline]
    pub fn id(&self) -> QueueId {
        assert!(
            self.is_in_reach(),
            "a runq-exec executor, group or queue that is made inside a runtime or `LocalSet` \
             works only there, and one that is made outside works only outside; use a `Handle`"
        );
        self.id
    }

    #[inline]
    pub fn read<T>(&self, look: impl FnOnce(&Node) -> T) -> T {
        local::read(|forest| look(&forest.queues[self.id()]))
    }

    pub fn insert(&self, strip: Strip, end: End) {
        local::with(Local::pin);
        let (queue, id) = (self.id(), local::with(Local::next_id));
        let refused = local::edit(|forest| forest.add_strip(queue, id, strip, end));
        drop(refused);
    }

    /// Whether a burst would do anything.
    pub fn has_work(&self) -> bool {
        self.read(|node| !node.is_empty() || !node.killed.is_empty())
    }

    /// Whether no strip is here or below, ready or blocked.
    pub fn is_vacant(&self) -> bool {
        self.read(|node| node.occupancy == 0)
    }

    /// Wakes `waker` once, now or later, when this root may have work.
    pub fn watch(&self, waker: &Waker) {
        if self.has_work() {
            return waker.wake_by_ref();
        }
        // Whatever runs one of this thread's own strips also collects its mail.
        let is_local = waker::word_of(waker)
            .is_some_and(|word| local::with(|local| word.owner() == local.owner.get()));
        let watcher = waker.clone();
        let replaced = local::edit(|forest| {
            let node = &mut forest.queues[self.id];
            node.must_announce = true;
            node.watches_inbox |= !is_local;
            node.watcher.replace(watcher)
        });
        if !is_local {
            local::inbox().watch(self.id, waker.clone());
        }
        drop(replaced);
    }

    pub fn unwatch(&self) {
        let (watcher, watches_inbox) = local::edit(|forest| {
            let node = &mut forest.queues[self.id];
            (node.watcher.take(), mem::take(&mut node.watches_inbox))
        });
        if watches_inbox {
            local::inbox().unwatch(self.id);
        }
        drop(watcher);
    }
}

impl Clone for QueueRef {
    fn clone(&self) -> Self {
        Self::from_id(self.id())
    }
}

impl Drop for QueueRef {
    fn drop(&mut self) {
        if !self.is_in_reach() {
            return;
        }
        if self.read(|node| node.holds == 1 && node.watches_inbox) {
            self.unwatch();
        }
        local::with(|local| {
            let killed =
                local.edit(|forest| forest.release(self.id).map(|root| forest.close(root)));
            let panic = drop_killed(local, killed.unwrap_or_default());
            local.retire_if_done();
            panic.resume_unless_unwinding();
        });
    }
}
