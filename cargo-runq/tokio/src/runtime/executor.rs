//! The loop of tokio's current-thread runtime, and the search's model of the multi-thread one.

use std::cell::Cell;
use std::panic::Location;
use std::pin::Pin;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::{Context, Waker};

use runq_bridge::Flavor;
use runq_exec_core::seam::runtime::{
    self as seam, MainFuture, MainSlot, MovingExecutorExt, RemoteExt, RootExt,
};
use runq_exec_core::seam::{Burst, Directed, ExecutorExt, Run, RunqExt, Unspawned, on_exit};
use runq_exec_core::time::ManualClock;
use runq_exec_core::{JoinHandle, Runq};

use super::movable_executor::{Held, MovableExecutor};
use super::workers::{AroundSleep, Served};
use crate::coop;

thread_local! {
    /// Whether another thread has taken over this one's work as a worker.
    static IS_RETIRED: Cell<bool> = const { Cell::new(false) };
}

/// The executor of a current-thread runtime. In a search, also of a multi-thread one.
pub struct RuntimeExecutor {
    movable: MovableExecutor,
    is_closed: AtomicBool,
    /// Its tasks, when it last counted them.
    tasks: AtomicUsize,
}

impl RuntimeExecutor {
    /// One with no tasks, which no thread runs yet.
    pub fn new(clock: Option<ManualClock>, is_multi_thread: bool) -> Self {
        let flavor = match is_multi_thread {
            true => Flavor::MultiThread,
            false => Flavor::CurrentThread,
        };
        Self {
            movable: MovableExecutor::new(clock, flavor),
            is_closed: AtomicBool::new(false),
            tasks: AtomicUsize::new(0),
        }
    }

    /// Adds a task, from any thread.
    #[inline]
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        seam::spawn_send(&self.movable.handle, self.movable.root, future)
    }

    /// Adds a task that ties it to the calling thread. `None` if another thread has it.
    #[track_caller]
    pub fn spawn_local<F: Future + 'static>(&self, future: F) -> Option<JoinHandle<F::Output>> {
        let (future, place) = (&mut Unspawned::Here(future), Location::caller());
        let spawn = |_: &Held| seam::spawn_local(self.movable.root, future, place);
        self.briefly(spawn)
    }

    fn briefly<T>(&self, mut body: impl FnMut(&Held) -> T) -> Option<T> {
        let movable = &self.movable;
        movable
            .if_held(&mut body)
            .or_else(|| movable.try_hold(body))
    }

    /// The tasks that have not ended. From another thread, the count may lag by a few polls.
    pub fn alive_tasks(&self) -> usize {
        self.movable
            .if_held(|it| self.count_tasks(&it.executor.runq()));
        self.tasks.load(Relaxed) + self.tasks_in_transit()
    }

    /// The tasks that other threads have sent, and that it has yet to take in.
    pub fn tasks_in_transit(&self) -> usize {
        self.movable.handle.tasks_in_transit()
    }

    fn count_tasks(&self, root: &Runq) {
        self.tasks.store(root.member_count(), Relaxed);
    }

    /// Whether no thread is running it. If one is, `waker` is woken when that stops.
    pub fn is_free(&self, waker: &Waker) -> bool {
        self.movable.is_free(waker)
    }

    /// Runs tasks as a current-thread runtime does, until `future` ends. `None` if another thread
    /// is running them.
    ///
    /// # Panics
    /// If it is tied to another thread.
    #[track_caller]
    pub fn try_block_on<F: Future>(
        &self,
        mut future: Pin<&mut F>,
        tick: u32,
        around: &AroundSleep<'_>,
    ) -> Option<F::Output> {
        assert!(
            !self.movable.is_pinned_elsewhere(),
            "this runtime has run tasks that are not `Send` on another thread, so it can run only there"
        );
        let mut output = None;
        let main = &mut |cx: &mut Context<'_>| {
            output = std::task::ready!(future.as_mut().poll(cx).map(Some));
            std::task::Poll::Ready(())
        };
        self.movable
            .try_hold(|it| self.run_rounds(it, main, tick, around))?;
        output
    }

    /// tokio's order: the main future, up to `tick` tasks, a look outside, and then the yielded.
    fn run_rounds(
        &self,
        held: &Held,
        main: &mut MainFuture<'_>,
        tick: u32,
        around: &AroundSleep<'_>,
    ) {
        let (run, main_queue) = (held.executor.start("block_on"), &held.main_queue);
        let _deferred = coop::keep_deferred();
        let _slot = MainSlot::new(main_queue);
        let _count = on_exit(|| self.count_tasks(run.executor().root()));
        let timers = run.executor().timers();
        timers.checked_at.set(Some(timers.fired_until()));
        loop {
            if main_queue.has_work() {
                let burst = Burst {
                    limit: 1,
                    main: Some(&mut *main),
                    ..Burst::default()
                };
                if run.burst_outside_tree(main_queue, burst) {
                    return;
                }
            }
            seam::collect_mail();
            let mut limit = tick;
            while limit > 0 && run.executor().root().has_work() {
                limit -= run
                    .burst(Burst {
                        limit,
                        ..Burst::default()
                    })
                    .polls;
            }
            self.count_tasks(run.executor().root());
            if limit == 0 || coop::any_deferred() {
                run.look();
                coop::wake_deferred();
            } else if main_queue.has_work() {
                run.look_except_io();
            } else {
                around(&mut || self.sleep(&run, Some(main_queue)));
            }
            timers.checked_at.set(Some(timers.now()));
        }
    }

    fn sleep(&self, run: &Run<'_>, main_queue: Option<&Runq>) {
        let has_work =
            || run.executor().root().has_work() || main_queue.is_some_and(Runq::has_work);
        if has_work() || coop::any_deferred() {
            // A hook that always makes work must not starve timers and I/O.
            run.look();
        } else if self.movable.is_searched || !run.executor().timers().may_skip() {
            run.sleep();
        } else {
            run.look();
            if !has_work() {
                run.executor().timers().skip();
                run.look();
            }
        }
    }

    /// In a search, runs tasks as a worker does, beside other threads that do the same.
    pub fn serve(&self, around: &AroundSleep<'_>) -> Served {
        let serve = |held: &Held| {
            let run = held.executor.start("block_on");
            loop {
                run.look_if_due();
                self.count_tasks(run.executor().root());
                if self.is_closed.load(SeqCst) || IS_RETIRED.get() {
                    break;
                } else if run.executor().root().has_work() {
                    let _ = run.burst(Burst {
                        limit: u32::MAX,
                        ..Burst::default()
                    });
                } else {
                    around(&mut || self.sleep(&run, None));
                }
            }
            drop(run);
            let was_retired = IS_RETIRED.replace(true);
            let _reset = on_exit(|| IS_RETIRED.set(false));
            let is_closed = self.is_closed.load(SeqCst);
            if is_closed {
                self.drop_tasks(held);
            }
            match is_closed && !was_retired {
                true => Served::ToTheEnd,
                false => Served::HandedOver,
            }
        };
        (self.movable.if_held(serve)).expect("in a search, the running thread has the forest")
    }

    /// Has the calling thread stop serving after this poll, as another has taken over.
    pub fn retire_caller() {
        IS_RETIRED.set(true);
    }

    /// Whether the calling thread has been retired.
    pub fn is_caller_retired() -> bool {
        IS_RETIRED.get()
    }

    /// Has the threads that serve it drop its tasks, and stop.
    pub fn stop_serving(&self) {
        self.is_closed.store(true, SeqCst);
        runq_bridge::search().inspect(|it| it.rouse(self.movable.root));
    }

    /// Drops its tasks on this thread, unless another has it or it is tied to another.
    pub fn close(&self) {
        if !self.movable.is_pinned_elsewhere() {
            self.briefly(|held| self.drop_tasks(held));
        }
    }

    fn drop_tasks(&self, held: &Held) {
        held.executor.close();
        self.tasks.store(0, Relaxed);
    }
}
