//! What other threads send to an executor.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;

use crate::diagnostics::DumpRequest;
use crate::runq::cell::SendTask;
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
    pub tasks: Vec<SendTask>,
    pub dump_requests: Vec<DumpRequest>,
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

    pub(super) fn is_open(&self) -> bool {
        lock(&self.arrivals).is_some()
    }

    pub(super) fn send<T>(
        &self,
        item: T,
        list: impl FnOnce(&mut Arrivals) -> &mut Vec<T>,
    ) -> Result<(), T> {
        let mut arrivals = lock(&self.arrivals);
        let Some(open) = &mut *arrivals else {
            return Err(item);
        };
        list(open).push(item);
        self.has_arrivals.store(true, Relaxed);
        drop(arrivals);
        self.inbox.nudge();
        Ok(())
    }

    pub(super) fn take_arrivals(&self) -> Arrivals {
        let mut arrivals = lock(&self.arrivals);
        self.has_arrivals.store(false, Relaxed);
        arrivals.as_mut().map(mem::take).unwrap_or_default()
    }

    /// Refuses further arrivals, and returns those that were never taken in.
    pub(super) fn close(&self) -> Arrivals {
        lock(&self.arrivals).take().unwrap_or_default()
    }
}
