//! The idle step: what the thread does when no strip is ready.

use std::cell::OnceCell;
use std::sync::Arc;
use std::task::{Wake, Waker};

use crate::runq;
use crate::sync::thread::{self, Thread};

#[derive(Default)]
pub(super) struct Idle {
    unpark: OnceCell<Waker>,
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl Idle {
    /// Sleeps until another thread posts to this one. It may return sooner.
    ///
    /// `has_work` is asked once a post is sure to end the sleep, so nothing can slip in between.
    /// No user code runs from then on either, so none can take the thread's unpark token.
    pub(super) fn sleep_unless(&self, has_work: impl FnOnce() -> bool) {
        let unpark = self
            .unpark
            .get_or_init(|| Arc::new(Unpark(thread::current())).into());
        runq::inbox().sleep_unless_mail(unpark, || {
            if !has_work() {
                thread::park();
            }
        });
    }
}
