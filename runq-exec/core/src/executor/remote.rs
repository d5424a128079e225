//! What other threads send to an executor.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::diagnostics::DumpRequest;
use crate::runq::SendTask;
use crate::runq::{self, Inbox, QueueId, Runq};
use crate::sync::{AtomicBool, Mutex, lock};

/// The state that an executor shares with other threads.
pub(super) struct Remote {
    pub inbox: &'static Inbox,
    /// Valid on the inbox's thread, while the executor is alive.
    pub root: QueueId,
    /// Mirrors whether `arrivals` has any. The inbox's lock orders it before the thread sleeps.
    has_arrivals: AtomicBool,
    /// `None` once the executor has been dropped.
    arrivals: Mutex<Option<Arrivals>>,
}

/// What other threads have sent since the executor last looked.
#[derive(Default)]
pub(super) struct Arrivals {
    /// Each with its group, unless that is the root.
    pub tasks: Vec<(SendTask, Option<Arc<GroupRef>>)>,
    /// The keys of the `GroupRef`s that have been dropped.
    pub released: Vec<usize>,
    pub dump_requests: Vec<DumpRequest>,
}

/// Keeps a group alive from any thread, while its executor is.
pub(super) struct GroupRef {
    pub remote: Arc<Remote>,
    pub queue: QueueId,
    /// Its place in the executor's `GroupTable`.
    pub key: usize,
    /// Written under the lock of `remote`, so that a spawn has either arrived by then or fails.
    pub refusing: Arc<AtomicBool>,
}

impl GroupRef {
    pub(super) fn set_refusing(&self, refusing: bool) {
        let _arrivals = lock(&self.remote.arrivals);
        self.refusing.store(refusing, Relaxed);
    }

    fn is_refusing(&self) -> bool {
        self.refusing.load(Relaxed)
    }
}

impl Drop for GroupRef {
    fn drop(&mut self) {
        // This can wait for the executor's next look, so it does not wake the thread.
        if let Some(arrivals) = &mut *lock(&self.remote.arrivals) {
            arrivals.released.push(self.key);
            self.remote.has_arrivals.store(true, Relaxed);
        }
    }
}

impl Remote {
    pub(super) fn new(root: &Runq) -> Self {
        Self {
            inbox: runq::inbox(),
            root: root.id(),
            has_arrivals: AtomicBool::new(false),
            arrivals: Mutex::new((!root.is_closed()).then(Arrivals::default)),
        }
    }

    #[inline]
    pub(super) fn has_arrivals(&self) -> bool {
        self.has_arrivals.load(Relaxed)
    }

    /// Whether a task for `group`, or with none for the root, would be taken.
    pub(super) fn accepts(&self, group: Option<&GroupRef>) -> bool {
        lock(&self.arrivals).is_some() && !group.is_some_and(GroupRef::is_refusing)
    }

    /// Hands `item` back if the executor is gone, or `group` refuses it.
    pub(super) fn send<T>(
        &self,
        item: T,
        group: Option<&GroupRef>,
        list: impl FnOnce(&mut Arrivals) -> &mut Vec<T>,
    ) -> Result<(), T> {
        let mut arrivals = lock(&self.arrivals);
        let is_refused = group.is_some_and(GroupRef::is_refusing);
        let (Some(open), false) = (&mut *arrivals, is_refused) else {
            return Err(item);
        };
        list(open).push(item);
        self.has_arrivals.store(true, Relaxed);
        drop(arrivals);
        self.inbox.nudge();
        Ok(())
    }

    #[cfg(feature = "runtime")]
    pub(super) fn tasks_in_transit(&self) -> usize {
        lock(&self.arrivals).as_ref().map_or(0, |it| it.tasks.len())
    }

    pub(super) fn take_arrivals(&self) -> Arrivals {
        let mut arrivals = lock(&self.arrivals);
        self.has_arrivals.store(false, Relaxed);
        arrivals.as_mut().map(mem::take).unwrap_or_default()
    }

    /// Takes only the keys of dropped `GroupRef`s. A task in transit holds its own, so none is lost.
    pub(super) fn take_released(&self) -> Vec<usize> {
        let mut arrivals = lock(&self.arrivals);
        let take = |open: &mut Arrivals| mem::take(&mut open.released);
        arrivals.as_mut().map(take).unwrap_or_default()
    }

    /// Refuses further arrivals, and returns those that were never taken in.
    pub(super) fn close(&self) -> Arrivals {
        lock(&self.arrivals).take().unwrap_or_default()
    }
}
