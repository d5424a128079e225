//! The loop of tokio's current-thread runtime, and the search's model of the multi-thread one.

use std::cell::Cell;
use std::panic::Location;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use runq_exec_core::seam::runtime::{
    self as seam, MainFuture, MainSlot, MovingExecutorExt, RemoteExt, RootExt,
};
use runq_exec_core::seam::{
    Burst, Directed, ExecutorExt, Run, RunqExt, Unspawned, on_exit, spawn_at,
};
use runq_exec_core::time::ManualClock;
use runq_exec_core::{JoinHandle, Runq};

use super::movable_executor::{Core, MovableExecutor};
use crate::coop;

thread_local! {
    /// Whether another thread has claimed this one's worker, during `block_in_place` in a search.
    /// If so, this one stops running tasks after its poll.
    pub(super) static IS_REPLACED: Cell<bool> = const { Cell::new(false) };
}

/// The executor of a current-thread runtime. In a search, also of a multi-thread one.
pub(crate) struct RuntimeExecutor {
    pub(super) movable: MovableExecutor,
    is_closed: AtomicBool,
    /// How many tasks it had at the last count. Other threads cannot count them.
    tasks: AtomicUsize,
}

impl RuntimeExecutor {
    /// One with no tasks, which no thread runs yet.
    pub fn new(clock: Option<ManualClock>, has_worker_threads: bool) -> Self {
        Self {
            movable: MovableExecutor::new(clock, has_worker_threads),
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

    /// Adds a task to a `LocalRuntime`, on its thread.
    #[track_caller]
    pub fn spawn_local<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        let (future, place) = (&mut Unspawned::Here(future), Location::caller());
        let spawn = |_: &Core| spawn_at(self.movable.root, future, None, place);
        (self.movable.try_with_core(spawn)).expect("only this thread runs it")
    }

    /// The tasks that have not ended. From another thread, the count may lag by a few polls.
    pub fn alive_tasks(&self) -> usize {
        self.movable
            .if_holder(|it| self.count_tasks(&it.executor.runq()));
        self.tasks.load(Relaxed) + self.injected_tasks()
    }

    /// The tasks that other threads have sent, and that it has yet to take in.
    pub fn injected_tasks(&self) -> usize {
        self.movable.handle.tasks_in_transit()
    }

    fn count_tasks(&self, root: &Runq) {
        self.tasks.store(root.member_count(), Relaxed);
    }

    /// Runs tasks as a current-thread runtime does, until `main` ends. Returns false at once if
    /// another thread is running them. Each park is passed to `with_hooks` to carry out.
    #[track_caller]
    pub fn try_block_on(
        &self,
        main: &mut MainFuture<'_>,
        event_interval: u32,
        with_hooks: &dyn Fn(&mut dyn FnMut()),
    ) -> bool {
        assert!(
            !self.movable.is_pinned_elsewhere(),
            "this runtime has run tasks that are not `Send` on another thread, so it can run only there"
        );
        let run = |core: &Core| self.run_until_main_ends(core, main, event_interval, with_hooks);
        self.movable.try_take_turn(run).is_some()
    }

    /// Each round follows tokio's order, on which tests rely:
    ///
    /// 1. Poll the main future, if it has been woken.
    /// 2. Poll up to `event_interval` tasks.
    /// 3. Look at timers and I/O, parking only if nothing is ready.
    /// 4. Wake the tasks that have yielded.
    fn run_until_main_ends(
        &self,
        core: &Core,
        main: &mut MainFuture<'_>,
        event_interval: u32,
        with_hooks: &dyn Fn(&mut dyn FnMut()),
    ) {
        let (run, main_queue) = (core.executor.start("block_on"), &core.main_queue);
        let (root, timers) = (run.executor().root(), run.executor().timers());
        let _deferred = coop::keep_deferred();
        let _slot = MainSlot::new(main_queue);
        let _count = on_exit(|| self.count_tasks(root));
        timers.checked_at.set(Some(timers.fired_until()));
        loop {
            if main_queue.has_work() && run.burst_outside_tree(main_queue, burst(1, Some(main))) {
                return;
            }
            seam::collect_mail();
            let mut limit = event_interval;
            while limit > 0 && root.has_work() {
                limit -= run.burst(burst(limit, None)).polls;
            }
            self.count_tasks(root);
            if limit == 0 || coop::any_deferred() {
                run.look();
                coop::wake_deferred();
            } else if main_queue.has_work() {
                run.look_except_io();
            } else {
                with_hooks(&mut || self.park(&run, Some(main_queue)));
            }
            timers.checked_at.set(Some(timers.now()));
        }
    }

    fn park(&self, run: &Run<'_>, main_queue: Option<&Runq>) {
        let (root, timers) = (run.executor().root(), run.executor().timers());
        let has_work = || root.has_work() || main_queue.is_some_and(Runq::has_work);
        if has_work() || coop::any_deferred() {
            // A hook that always makes work must not starve timers and I/O.
            run.look();
        } else if self.movable.is_searched() || !timers.may_skip() {
            run.sleep();
        } else {
            // The clock is paused. It skips to the next timer, unless I/O has made work.
            run.look();
            if !has_work() {
                timers.skip();
                run.look();
            }
        }
    }

    /// In a search, runs tasks as one of several workers. Returns true after a shutdown, or false if
    /// another thread has claimed this one's worker.
    pub fn run_worker(&self, with_hooks: &dyn Fn(&mut dyn FnMut())) -> bool {
        let work = |core: &Core| {
            let run = core.executor.start("block_on");
            loop {
                run.look_if_due();
                self.count_tasks(run.executor().root());
                if self.is_closed.load(SeqCst) || IS_REPLACED.get() {
                    break;
                } else if run.executor().root().has_work() {
                    let _ = run.burst(burst(u32::MAX, None));
                } else {
                    with_hooks(&mut || self.park(&run, None));
                }
            }
            drop(run);
            // It is set meanwhile, so that `block_in_place` in a destructor starts no new worker.
            let was_replaced = IS_REPLACED.replace(true);
            let _reset = on_exit(|| IS_REPLACED.set(false));
            let is_closed = self.is_closed.load(SeqCst);
            if is_closed {
                self.drop_tasks(core);
            }
            is_closed && !was_replaced
        };
        (self.movable.if_holder(work)).expect("in a search, the running thread has the forest")
    }

    /// Has the threads in `run_worker` drop the tasks, and return.
    pub fn stop_workers(&self) {
        self.is_closed.store(true, SeqCst);
        runq_bridge::search().inspect(|it| it.rouse(self.movable.root));
    }

    /// Drops the tasks on this thread, unless another is running them or they are pinned to another.
    pub fn close(&self) {
        if !self.movable.is_pinned_elsewhere() {
            self.movable.try_with_core(|core| self.drop_tasks(core));
        }
    }

    fn drop_tasks(&self, core: &Core) {
        core.executor.close();
        self.tasks.store(0, Relaxed);
    }
}

#[inline]
fn burst<'a, 'b>(limit: u32, main: Option<&'a mut MainFuture<'b>>) -> Burst<'a, 'b> {
    Burst {
        limit,
        main,
        ..Burst::default()
    }
}
