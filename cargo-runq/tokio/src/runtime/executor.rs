//! The loop of tokio's current-thread runtime, and the search's model of the multi-thread one.

use std::cell::Cell;
use std::fmt;
use std::panic::Location;
use std::pin::Pin;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::{Context, Waker};

use super::coop;
use super::shared::{SharedExecutor, Unshared};
use crate::executor::Run;
use crate::executor::director::{self, Order};
use crate::runq::{self, Burst, MainSlot, Runq, Unspawned};
use crate::task::JoinHandle;
use crate::time::ManualClock;

/// Is given each sleep of a worker, to carry out.
pub type AroundSleep<'a> = dyn Fn(&mut dyn FnMut()) + 'a;

/// How a thread's work as a worker has ended.
#[derive(Debug, PartialEq)]
pub enum Served {
    /// The runtime has stopped, and the thread has dropped the tasks that it could reach.
    ToTheEnd,
    /// Another thread goes on as that worker.
    HandedOver,
}

thread_local! {
    /// Whether another thread has taken over this one's work as a worker.
    static IS_RETIRED: Cell<bool> = const { Cell::new(false) };
}

/// The executor of a current-thread runtime. In a search, also of a multi-thread one.
pub struct RuntimeExecutor {
    shared: SharedExecutor,
    is_closed: AtomicBool,
    /// Its tasks, when it last counted them.
    tasks: AtomicUsize,
}

impl RuntimeExecutor {
    /// One with no tasks, which no thread runs yet.
    pub fn new(clock: Option<ManualClock>, is_multi_thread: bool) -> Self {
        let order = match is_multi_thread {
            true => Order::TokioMultiThread,
            false => Order::TokioCurrentThread,
        };
        Self {
            shared: SharedExecutor::new(clock, order),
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
        let (future, shared) = (&mut Unspawned::Here(future), &self.shared);
        if !runq::owns(shared.handle.inbox()) {
            return shared.handle.try_spawn(future).0;
        }
        let queue = runq::running_queue_below(shared.root);
        JoinHandle::new(runq::spawn_send(queue, future, Location::caller()))
    }

    /// Adds a task that ties it to the calling thread. `None` if another thread has it.
    #[track_caller]
    pub fn spawn_local<F: Future + 'static>(&self, future: F) -> Option<JoinHandle<F::Output>> {
        let (future, place) = (&mut Unspawned::Here(future), Location::caller());
        let spawn = |_: &Unshared| runq::spawn_from(self.shared.root, future, None, place);
        self.briefly(spawn).map(JoinHandle::new)
    }

    fn briefly<T>(&self, mut body: impl FnMut(&Unshared) -> T) -> Option<T> {
        let shared = &self.shared;
        shared.if_held(&mut body).or_else(|| shared.try_hold(body))
    }

    /// The tasks that have not ended. From another thread, the count may lag by a few polls.
    pub fn alive_tasks(&self) -> usize {
        self.shared
            .if_held(|it| self.count_tasks(&it.executor.runq()));
        self.tasks.load(Relaxed) + self.tasks_in_transit()
    }

    /// The tasks that other threads have sent, and that it has yet to take in.
    pub fn tasks_in_transit(&self) -> usize {
        self.shared.handle.tasks_in_transit()
    }

    fn count_tasks(&self, root: &Runq) {
        self.tasks.store(root.member_count(), Relaxed);
    }

    /// Whether no thread is running it. If one is, `waker` is woken when that stops.
    pub fn is_free(&self, waker: &Waker) -> bool {
        self.shared.is_free(waker)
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
            !self.shared.is_pinned_elsewhere(),
            "this runtime has run tasks that are not `Send` on another thread, so it can run only there"
        );
        let mut output = None;
        let main = &mut |cx: &mut Context<'_>| {
            output = std::task::ready!(future.as_mut().poll(cx).map(Some));
            std::task::Poll::Ready(())
        };
        self.shared
            .try_hold(|it| self.run_rounds(it, main, tick, around))?;
        output
    }

    /// tokio's order: the main future, up to `tick` tasks, a look outside, and then the yielded.
    fn run_rounds(
        &self,
        held: &Unshared,
        main: &mut runq::MainFuture<'_>,
        tick: u32,
        around: &AroundSleep<'_>,
    ) {
        let (run, aside) = (held.executor.start("block_on"), &held.aside);
        let _deferred = coop::keep_deferred();
        let _slot = MainSlot::new(aside);
        let _count = crate::unwind::on_exit(|| self.count_tasks(run.root()));
        let timers = run.timers();
        timers.last_turn.set(Some(timers.driver_time()));
        loop {
            if aside.has_work() {
                let burst = Burst {
                    limit: 1,
                    main: Some(&mut *main),
                    ..Burst::default()
                };
                if run.burst_aside(aside, burst) {
                    return;
                }
            }
            runq::collect_mail();
            let mut limit = tick;
            while limit > 0 && run.root().has_work() {
                limit -= run
                    .burst(Burst {
                        limit,
                        ..Burst::default()
                    })
                    .polls;
            }
            self.count_tasks(run.root());
            if limit == 0 || coop::any_deferred() {
                run.look();
                coop::wake_deferred();
            } else if aside.has_work() {
                run.glance();
            } else {
                around(&mut || self.sleep(&run, Some(aside)));
            }
            timers.last_turn.set(Some(timers.now()));
        }
    }

    fn sleep(&self, run: &Run<'_>, aside: Option<&Runq>) {
        let has_work = || run.root().has_work() || aside.is_some_and(Runq::has_work);
        if has_work() || coop::any_deferred() {
            // A hook that always makes work must not starve timers and I/O.
            run.look();
        } else if self.shared.is_searched || !run.timers().may_skip() {
            run.sleep();
        } else {
            run.look();
            if !has_work() {
                run.timers().skip();
                run.look();
            }
        }
    }

    /// In a search, runs tasks as a worker does, beside other threads that do the same.
    pub fn serve(&self, around: &AroundSleep<'_>) -> Served {
        let serve = |held: &Unshared| {
            let run = held.executor.start("block_on");
            loop {
                run.look_if_due();
                self.count_tasks(run.root());
                if self.is_closed.load(SeqCst) || IS_RETIRED.get() {
                    break;
                } else if run.root().has_work() {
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
            let _reset = crate::unwind::on_exit(|| IS_RETIRED.set(false));
            let is_closed = self.is_closed.load(SeqCst);
            if is_closed {
                self.drop_tasks(held);
            }
            match is_closed && !was_retired {
                true => Served::ToTheEnd,
                false => Served::HandedOver,
            }
        };
        (self.shared.if_held(serve)).expect("in a search, the running thread has the forest")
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
        if let Some(director) = director::of_process() {
            director.rouse(self.shared.root);
        }
    }

    /// Drops its tasks on this thread, unless another has it or it is tied to another.
    pub fn close(&self) {
        if !self.shared.is_pinned_elsewhere() {
            self.briefly(|held| self.drop_tasks(held));
        }
    }

    fn drop_tasks(&self, held: &Unshared) {
        held.executor.close();
        self.tasks.store(0, Relaxed);
    }
}

impl fmt::Debug for RuntimeExecutor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RuntimeExecutor").finish_non_exhaustive()
    }
}
