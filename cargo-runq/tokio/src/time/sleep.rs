//! The future that waits for a deadline.

use std::fmt;
use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use base::task::coop::poll_proceed;
use pin_project_lite::pin_project;
use runq_exec_core::JoinHandle;
use runq_exec_core::seam::{is_strip_waker, runtime as seam, with_timers};

use super::instant::Instant;
use crate::runtime::{Handle, SHUTTING_DOWN, context};

#[track_caller]
pub fn sleep(duration: Duration) -> Sleep {
    sleep_until(Instant::now().later(duration))
}

#[track_caller]
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep {
        timer: Timer::new(deadline),
    }
}

pin_project! {
    #[project(!Unpin)]
    #[derive(Debug)]
    #[must_use = "futures do nothing unless you `.await` or poll them"]
    pub struct Sleep {
        timer: Timer,
    }
}

impl Sleep {
    pub fn deadline(&self) -> Instant {
        self.timer.deadline
    }

    pub fn is_elapsed(&self) -> bool {
        self.timer.is_registered && self.timer.is_due()
    }

    pub fn reset(self: Pin<&mut Self>, deadline: Instant) {
        self.project().timer.reset(deadline);
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.project().timer.poll(cx)
    }
}

/// A sleep that is `Unpin`. Where it waits depends on who polls it:
///
/// 1. A thread that is running its runtime uses the timers of that thread's executor.
/// 2. Any other thread uses the runtime's driver, if it has one.
/// 3. Otherwise no other thread can set the runtime's timers, so a task is spawned to sleep there.
pub(super) struct Timer {
    pub deadline: Instant,
    native: runq_exec_core::time::Sleep,
    runtime: Handle,
    /// Whether it has been polled or reset.
    is_registered: bool,
    sleep_task: Option<Box<SleepTask>>,
}

/// The task that sleeps in a timer's place.
struct SleepTask {
    task: JoinHandle<()>,
    waker: Waker,
    has_ended: bool,
}

impl Timer {
    #[track_caller]
    pub fn new(deadline: Instant) -> Self {
        let runtime = Handle::current();
        assert!(
            runtime.runtime().is_none_or(|it| it.options.has_time),
            "A Tokio 1.x context was found, but timers are disabled. Call `enable_time` on the \
             runtime builder to enable timers."
        );
        Self {
            deadline,
            native: runq_exec_core::time::sleep_until(round_up(&runtime, deadline)),
            runtime,
            is_registered: false,
            sleep_task: None,
        }
    }

    pub fn reset(&mut self, deadline: Instant) {
        let is_earlier = deadline < self.deadline;
        (self.deadline, self.is_registered) = (deadline, true);
        self.native.reset(round_up(&self.runtime, deadline));
        if is_earlier && self.is_due() {
            seam::wake_sleeper(&mut self.native);
        }
        if let Some(sleep_task) = self.sleep_task.take() {
            sleep_task.waker.wake_by_ref();
        }
    }

    #[inline]
    pub fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let budget = ready!(poll_proceed(cx));
        ready!(self.poll_deadline(cx));
        budget.made_progress();
        Poll::Ready(())
    }

    /// Polls without the budget.
    #[inline]
    pub fn poll_deadline(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.is_registered = true;
        if self.can_wait_here(cx.waker()) {
            self.sleep_task = None;
            return seam::poll_deadline(&mut self.native, cx);
        }
        self.poll_elsewhere(cx)
    }

    /// Goes by its own runtime's clock, which the calling thread may not have entered. On a worker
    /// of that runtime, a timer is due only once the worker has looked at its timers.
    fn is_due(&self) -> bool {
        let runtime = self.runtime.runtime();
        let role = context::role().filter(|role| runtime.is_some_and(|it| it.id == role.runtime));
        let fired_until =
            role.and_then(|role| (role.worker).and(with_timers(|it| it.fired_until().into_std())));
        let now = match runtime.map(|it| &it.clock) {
            Some(Some(clock)) => clock.now().into_std(),
            Some(None) => std::time::Instant::now(),
            None => return self.native.is_elapsed(),
        };
        self.native.deadline().into_std() <= fired_until.unwrap_or(now)
    }

    #[inline]
    fn can_wait_here(&self, waker: &Waker) -> bool {
        let Some(runtime) = self.runtime.runtime() else {
            return with_timers(|_| ()).is_some();
        };
        // In a `block_on` that runs no tasks, another crate's executor may be about to block this
        // thread until the timer fires. Its waker gives that away.
        let is_own_waker = || is_strip_waker(waker) || crate::search::is_searched();
        let has_workers = || runtime.has_worker_threads && !runtime.has_stopped.load(Relaxed);
        let role = context::role().filter(|role| role.runtime == runtime.id);
        role.is_some_and(|role| role.worker.is_some() || has_workers() && is_own_waker())
    }

    fn poll_elsewhere(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let poll = match self.runtime.runtime().and_then(|it| it.driver()) {
            Some(driver) => driver.with_timers(|| seam::poll_deadline(&mut self.native, cx)),
            None => return self.poll_sleep_task(cx),
        };
        // This check comes last, as a shutdown wakes no timer that is set after it.
        self.assert_not_stopped();
        poll
    }

    fn assert_not_stopped(&self) {
        let runtime = self.runtime.runtime();
        let has_stopped = runtime.is_some_and(|it| it.has_stopped.load(Relaxed));
        assert!(!has_stopped, "{SHUTTING_DOWN}");
    }

    #[cold]
    fn poll_sleep_task(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let (deadline, is_due) = (self.native.deadline(), self.is_due());
        self.assert_not_stopped();
        let sleep_task = self.sleep_task.get_or_insert_with(|| {
            let sleep = runq_exec_core::time::sleep_until(deadline);
            Box::new(SleepTask {
                task: self.runtime.spawn(sleep).into_native(),
                waker: cx.waker().clone(),
                has_ended: false,
            })
        });
        if !sleep_task.has_ended && !is_due {
            sleep_task.waker.clone_from(cx.waker());
            let slept = ready!(Pin::new(&mut sleep_task.task).poll(cx));
            assert!(slept.is_ok(), "{SHUTTING_DOWN}");
        }
        sleep_task.has_ended = true;
        Poll::Ready(())
    }
}

/// tokio's timers fire on whole milliseconds, and tests on a paused clock see that.
fn round_up(runtime: &Handle, deadline: Instant) -> runq_exec_core::time::Instant {
    const MILLISECOND: u32 = 1_000_000;
    let deadline = runq_exec_core::time::Instant::from_std(deadline.into_std());
    let since_start = runtime.runtime().map(|it| deadline.into_std() - it.started);
    let beyond = since_start.map_or(0, |it| it.subsec_nanos() % MILLISECOND);
    deadline + Duration::from_nanos(((MILLISECOND - beyond) % MILLISECOND).into())
}

impl Drop for SleepTask {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl fmt::Debug for Timer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timer")
            .field("deadline", &self.deadline)
            .finish_non_exhaustive()
    }
}
