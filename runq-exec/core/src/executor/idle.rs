//! The idle step: what the thread does when no strip is ready.

use std::cell::RefCell;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use super::spinner::Spinner;
use crate::reactor::LazyReactor;
use crate::runq::{self, Strip};
use crate::sync::park;
use crate::sync::thread::{self, Thread};
use crate::time::Timers;

pub(super) type IdleHook = Box<dyn FnMut() -> Option<Strip>>;

pub(super) struct Idle {
    hook: Option<RefCell<IdleHook>>,
    unpark: RefCell<Option<Waker>>,
    spinner: Spinner,
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Linux ends a thread's timed wait up to 50 µs late, and on an idle processor takes all of that.
/// So this asks for less. If the wait then ends early, the executor sleeps again for the rest.
fn less_slack(timeout: Duration) -> Duration {
    const SLACK: Duration = Duration::from_micros(50);
    if cfg!(target_os = "linux") && timeout > SLACK {
        timeout - SLACK
    } else {
        timeout
    }
}

impl Idle {
    pub(super) fn new(hook: Option<IdleHook>) -> Self {
        Self {
            hook: hook.map(RefCell::new),
            unpark: RefCell::new(None),
            spinner: Spinner::default(),
        }
    }

    #[cfg(feature = "runtime")]
    pub(super) fn forget_thread(&self) {
        self.unpark.take();
    }

    pub(super) fn has_hook(&self) -> bool {
        self.hook.is_some()
    }

    /// The hook cannot be re-entered, since it cannot run the executor.
    pub(super) fn ask_hook(&self) -> Option<Strip> {
        self.hook.as_ref()?.borrow_mut()()
    }

    /// Like `sleep_unless`, but may first spin for a post from another thread.
    pub(super) fn spin_or_sleep_unless(
        &self,
        timers: &Timers,
        reactor: &LazyReactor,
        has_work: impl FnOnce() -> bool,
    ) {
        let (inbox, poller) = (runq::inbox(), reactor.get());
        let has_news = || poller.is_some_and(|it| it.has_events()) || inbox.has_mail();
        if !self.spinner.spin_until(|| timers.max_sleep(), has_news) {
            self.sleep_unless(timers, reactor, None, has_work);
        } else if let Some(poller) = poller {
            poller.dispatch();
        }
        self.spinner.expect_post(inbox.has_mail());
    }

    /// Sleeps until the next deadline, I/O event or post from another thread, and for no longer
    /// than `limit`. It may return sooner.
    ///
    /// `has_work` is asked once a post is sure to end the sleep, so nothing can slip in between.
    /// No user code runs from then on either, so none can take the thread's unpark token.
    pub(super) fn sleep_unless(
        &self,
        timers: &Timers,
        reactor: &LazyReactor,
        limit: Option<Duration>,
        has_work: impl FnOnce() -> bool,
    ) {
        let max_sleep = || timers.max_sleep().into_iter().chain(limit).min();
        if let Some(reactor) = reactor.get() {
            timers.watch_clock(reactor.rouser());
            runq::inbox().sleep_unless_mail(reactor.rouser(), || {
                if !has_work() {
                    reactor.wait(max_sleep());
                }
            });
            return reactor.dispatch();
        }
        let mut unpark = self.unpark.borrow_mut();
        let unpark = unpark.get_or_insert_with(|| Arc::new(Unpark(thread::current())).into());
        timers.watch_clock(unpark);
        runq::inbox().sleep_unless_mail(unpark, || {
            if !has_work() {
                park(max_sleep().map(less_slack));
            }
        });
    }
}
