//! An executor's state.

use std::cell::{Cell, OnceCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use super::director::{Directed, Director};
use super::group_table::GroupTable;
use super::idle::Idle;
use super::remote::{Arrivals, Remote};
use super::unfinished::Unfinished;
use crate::diagnostics::{Dump, Meter};
use crate::reactor::LazyReactor;
use crate::rng::Rng;
use crate::runq::{self, Runq};
use crate::tag::Tags;
use crate::time::Timers;

/// The part of an executor that the thread's context shares while it is running or entered.
pub(crate) struct Core {
    pub(super) root: Runq,
    pub(super) timers: Rc<Timers>,
    pub(super) reactor: LazyReactor,
    /// Where each `select!` starts.
    pub(super) rng: Rng,
    pub(super) idle: Idle,
    /// Present if the executor was made in a simulation.
    pub(super) director: Option<Weak<dyn Director>>,
    /// If present, it only lends its timers and reactor, and is never the current executor. This
    /// says why, to a caller that needs one.
    pub(super) refusal: Option<&'static str>,
    /// Present if polls are timed.
    pub(super) meter: Option<Meter>,
    /// Made with the first `Handle`.
    pub(super) remote: OnceCell<Arc<Remote>>,
    pub(super) groups: GroupTable,
    pub(super) unfinished: Unfinished,
    /// Polls that may still run before the executor looks outside its queues.
    pub(super) polls_until_look: Cell<u32>,
    pub(super) tick_waiters: OnceCell<Tags<()>>,
    /// Set once a foreign event loop waits for this executor, to prepare for that wait.
    pub(super) after_run: Cell<Option<fn(&Core)>>,
}

impl Core {
    /// An executor that outlives its simulation runs as in production, on a clock that has stopped.
    #[inline]
    pub(super) fn director(&self) -> Option<Rc<dyn Director>> {
        self.director.as_ref()?.upgrade()
    }

    /// Called whenever control returns to a foreign event loop, which may now wait.
    pub(super) fn prepare_for_foreign_loop(&self) {
        if let Some(prepare) = self.after_run.get() {
            prepare(self);
        }
    }

    /// True if any task was waiting.
    pub(super) fn release_tick_waiters(&self) -> bool {
        self.tick_waiters
            .get()
            .is_some_and(|waiters| waiters.signal(&()) > 0)
    }

    pub(super) fn dump(&self) -> Dump {
        Dump::take(&self.root, self.timers.now())
    }

    /// Tasks that other threads have spawned exist, so they are taken in first.
    pub(super) fn dump_with_arrivals(&self) -> Dump {
        self.adopt_remote_work();
        self.dump()
    }

    pub(super) fn remote(&self) -> &Arc<Remote> {
        self.remote
            .get_or_init(|| Arc::new(Remote::new(&self.root)))
    }

    #[inline]
    pub(super) fn has_remote_work(&self) -> bool {
        self.remote
            .get()
            .is_some_and(|remote| remote.has_arrivals())
    }

    #[inline]
    pub(super) fn has_work(&self) -> bool {
        self.root.has_work() || self.has_remote_work()
    }

    #[inline]
    pub(super) fn look_at_io(&self) {
        if let Some(reactor) = self.reactor.get() {
            reactor.wait(Some(Duration::ZERO));
            reactor.dispatch();
        }
    }

    #[inline]
    pub(super) fn collect_from_threads(&self) {
        runq::collect_mail();
        self.adopt_remote_work();
    }

    #[inline]
    pub(super) fn adopt_remote_work(&self) {
        if self.has_remote_work()
            && let Some(remote) = self.remote.get()
        {
            self.take_in(remote.take_arrivals());
        }
    }

    #[inline(never)]
    fn take_in(&self, arrivals: Arrivals) {
        for (task, group) in arrivals.tasks {
            match group {
                None => self.root.adopt(task),
                Some(group) => Runq::from_id(group.queue).adopt(task),
            }
        }
        self.groups.release(arrivals.released);
        for request in arrivals.dump_requests {
            request.answer(|| self.dump());
        }
    }
}

impl Directed for Core {
    fn root(&self) -> &Runq {
        &self.root
    }

    fn timers(&self) -> &Rc<Timers> {
        &self.timers
    }

    fn collect_outside_work(&self, timeout: Duration) {
        if !timeout.is_zero() {
            let (timers, reactor) = (&self.timers, &self.reactor);
            (self.idle).sleep_unless(timers, reactor, Some(timeout), || self.has_work());
        }
        self.look_at_io();
        self.collect_from_threads();
    }
}

impl AsRef<LazyReactor> for Core {
    fn as_ref(&self) -> &LazyReactor {
        &self.reactor
    }
}
