//! Bugs that lose a wake.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};

use futures::channel::oneshot;
use runq_exec::select;
use tokio::sync::Notify;

use super::Version::{self, Buggy, Fixed};
use super::{Spawner, work};

/// A notification comes between the check and the wait. The fix listens before it checks.
pub async fn missed_notification<S: Spawner>(version: Version) {
    let shared = Rc::new((Cell::new(false), Notify::new()));
    let for_waiter = shared.clone();
    let waiter = S::spawn(async move {
        let (is_ready, changed) = &*for_waiter;
        work(1).await;
        let listening = (version == Fixed).then(|| changed.notified());
        if !is_ready.get() {
            work(1).await;
            listening.unwrap_or_else(|| changed.notified()).await;
        }
        assert!(is_ready.get());
    });
    let notifier = S::spawn(async move {
        work(7).await;
        shared.0.set(true);
        shared.1.notify_waiters();
    });
    waiter.await;
    notifier.await;
}

/// A pool of one connection.
#[derive(Default)]
struct Pool {
    is_free: Cell<bool>,
    waiters: RefCell<VecDeque<oneshot::Sender<()>>>,
}

impl Pool {
    async fn acquire(&self) {
        while !self.is_free.replace(false) {
            let (wake, woken) = oneshot::channel();
            self.waiters.borrow_mut().push_back(wake);
            woken.await.unwrap();
        }
    }

    fn release(&self) {
        self.is_free.set(true);
        self.wake_one();
    }

    fn wake_one(&self) {
        let mut waiters = self.waiters.borrow_mut();
        while waiters.pop_front().is_some_and(|it| it.send(()).is_err()) {}
    }
}

/// A pool wakes one waiter, which is cancelled before it runs. The fix passes the wake on.
pub async fn cancelled_waiter<S: Spawner>(version: Version) {
    let pool = Rc::new(Pool::default());
    let (cancel, cancelled) = oneshot::channel();
    let (for_patient, for_hasty) = (pool.clone(), pool.clone());
    let patient = S::spawn(async move {
        work(1).await;
        for_patient.acquire().await;
        for_patient.release();
    });
    let hasty = S::spawn(async move {
        work(3).await;
        select! {
            biased;
            _ = cancelled => if version == Fixed {
                for_hasty.wake_one();
            },
            () = for_hasty.acquire() => for_hasty.release(),
        }
    });
    let holder = S::spawn(async move {
        work(5).await;
        pool.release();
    });
    let canceller = S::spawn(async move {
        work(10).await;
        let _waiter_may_be_done = cancel.send(());
    });
    patient.await;
    hasty.await;
    holder.await;
    canceller.await;
}

/// A future that one task has tried is handed to another, but keeps the first task's waker. The
/// fix keeps the latest.
pub async fn stale_waker<S: Spawner>(version: Version) {
    let latch = Rc::new((Cell::new(false), RefCell::new(None::<Waker>)));
    let for_future = latch.clone();
    let mut opened = poll_fn(move |cx| {
        let (is_open, waker) = &*for_future;
        if is_open.get() {
            return Poll::Ready(());
        }
        if version != Buggy || waker.borrow().is_none() {
            waker.replace(Some(cx.waker().clone()));
        }
        Poll::Pending
    });
    let opener = S::spawn(async move {
        work(2).await;
        latch.0.set(true);
        if let Some(waker) = latch.1.take() {
            waker.wake();
        }
    });
    let caller = S::spawn(async move {
        work(5).await;
        if futures::poll!(&mut opened).is_pending() {
            S::spawn(async {
                work(2).await;
                opened.await;
            })
            .await;
        }
    });
    opener.await;
    caller.await;
}
