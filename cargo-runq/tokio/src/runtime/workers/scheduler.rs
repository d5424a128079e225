//! Spawning, the worker's loop and shutdown.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::{io, ptr};

use runq_exec_core::JoinHandle;
use runq_exec_core::seam::runtime::{self as seam, AfterPoll, Movable, Schedule};
use runq_exec_core::seam::{catch, discard, per_thread};

use super::driver::Driver;
use super::live::{Entry, LiveTasks};
use super::primitives::{Mutex, lock, thread};
use super::queues::{Queues, Worker};

type Task = Movable<TaskScheduler>;

/// The scheduler of one runtime. Aligned to keep its fields away from the count of its `Arc`.
#[repr(align(128))]
pub(crate) struct Workers {
    queues: Queues<Task>,
    live: LiveTasks,
    /// Each worker, while no thread has it: at first, and during `block_in_place`.
    unclaimed: Box<[Mutex<Option<Worker<Task>>>]>,
    /// The threads in `run_worker`, including those that have lost their worker and are in a poll.
    threads: Mutex<usize>,
}

/// What a task keeps: its runtime, and its place among the live tasks.
pub(crate) struct TaskScheduler {
    workers: Arc<Workers>,
    entry: OnceLock<Entry>,
}

/// The worker that a thread has.
struct Current {
    workers: Arc<Workers>,
    worker: Worker<Task>,
}

enum Step {
    Poll(Task),
    Maintenance,
    FindWork,
}

per_thread! {
    // It is never borrowed while the user's code runs. `run_worker` leaves it empty, so it needs no
    // destructor, and a wake may come from another thread-local's.
    static CURRENT: RefCell<Option<Current>> = RefCell::new(None);
}

#[inline(always)]
fn with_current<T>(body: impl FnOnce(&RefCell<Option<Current>>) -> T) -> T {
    // Unlike `with`, this is inlined however a user's profile splits the crate.
    (CURRENT.try_with(|current| body(current))).expect("it has no destructor")
}

impl Schedule for TaskScheduler {
    #[inline]
    fn schedule(task: Task) {
        let of_task = Arc::as_ptr(&task.scheduler().workers);
        let unqueued = with_current(|current| match &mut *current.borrow_mut() {
            Some(Current { workers, worker }) if ptr::eq(&**workers, of_task) => {
                worker.push_woken(task, &workers.queues);
                None
            }
            _ => Some(task),
        });
        if let Some(task) = unqueued {
            // Once it is queued, the task may end and let go of its runtime.
            let workers = task.scheduler().workers.clone();
            workers.queues.idle.inject(task);
        }
    }
}

impl Workers {
    /// Nothing runs until a thread calls [`run_worker`](Self::run_worker) for each worker.
    pub fn new(count: usize, event_interval: u32, has_io: bool) -> io::Result<Arc<Self>> {
        let (queues, workers) = Queues::new(count, event_interval, Driver::new(has_io)?);
        Ok(Arc::new(Self {
            queues,
            live: LiveTasks::new(count),
            unclaimed: workers.into_iter().map(Some).map(Mutex::new).collect(),
            threads: Mutex::new(0),
        }))
    }

    #[inline]
    pub fn driver(&self) -> &Driver {
        &self.queues.idle.driver
    }

    pub fn alive_tasks(&self) -> usize {
        self.live.count(|| self.queues.idle.spawned())
    }

    pub fn injected_tasks(&self) -> usize {
        self.queues.idle.injected()
    }

    /// Once the runtime is closed, this drops the future.
    #[inline]
    #[track_caller]
    pub fn spawn<F>(self: &Arc<Self>, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let (workers, entry) = (self.clone(), OnceLock::new());
        let (task, handle) = seam::new_movable(future, TaskScheduler { workers, entry });
        self.add(task);
        handle
    }

    fn add(&self, task: Task) {
        let unqueued = self.with_worker(|worker| match worker {
            Some(worker) if !self.queues.idle.is_closed() => {
                self.live.count_spawn(worker.index);
                worker.push_last(task, &self.queues);
                None
            }
            _ => Some(task),
        });
        let _refused = unqueued.map(|task| self.queues.idle.inject_new(task));
    }

    /// Calls `body` with the calling thread's worker, if it has one of this runtime.
    #[inline(always)]
    fn with_worker<T>(&self, body: impl FnOnce(Option<&mut Worker<Task>>) -> T) -> T {
        with_current(|current| {
            let current = &mut *current.borrow_mut();
            let own = current.as_mut().filter(|it| ptr::eq(&*it.workers, self));
            body(own.map(|it| &mut it.worker))
        })
    }

    #[inline]
    fn own_index(&self) -> Option<usize> {
        self.with_worker(|worker| Some(worker?.index))
    }

    /// Claims a worker and runs its tasks. Each park is passed to `with_hooks` to carry out. Returns
    /// true after a shutdown, or false if the thread has released the worker.
    pub fn run_worker(
        self: &Arc<Self>,
        index: usize,
        with_hooks: &dyn Fn(&mut dyn FnMut()),
    ) -> bool {
        *lock(&self.threads) += 1;
        self.claim_worker(index);
        self.driver().with_worker(|| {
            let woken = &mut Vec::new();
            while let Some(step) = self.next_step() {
                match step {
                    Step::Poll(task) => self.poll(task),
                    Step::Maintenance => self.maintenance(woken),
                    Step::FindWork => self.find_work(woken, with_hooks),
                }
            }
            // First, or `block_in_place` in a destructor would pass the worker to a new thread. That
            // would stop at once, and close the driver while the destructor is using it.
            let has_worker = with_current(|current| current.take()).is_some();
            self.exit_thread();
            has_worker
        })
    }

    /// Gives up the calling thread's worker, for any thread to claim. False if it has none.
    #[cfg(feature = "rt-multi-thread")]
    pub fn release_worker(&self) -> bool {
        let Some(Current { worker, .. }) = with_current(|current| current.take()) else {
            return false;
        };
        let index = worker.index;
        *lock(&self.unclaimed[index]) = Some(worker);
        true
    }

    /// Gives the calling thread a worker that no thread has.
    pub fn claim_worker(self: &Arc<Self>, index: usize) {
        let worker = lock(&self.unclaimed[index]).take();
        let worker = worker.expect("only one thread claims a released worker");
        let workers = self.clone();
        with_current(|current| current.replace(Some(Current { workers, worker })));
    }

    #[inline]
    fn next_step(&self) -> Option<Step> {
        self.with_worker(|worker| {
            let worker = worker.filter(|_| !self.queues.idle.is_closed())?;
            Some(match worker.stats.is_maintenance_due() {
                true => Step::Maintenance,
                false => worker.pop(&self.queues).map_or(Step::FindWork, Step::Poll),
            })
        })
    }

    #[inline]
    fn poll(&self, task: Task) {
        let entry = task.scheduler().entry.get().copied();
        match seam::poll_movable(task) {
            AfterPoll::Ended => self.live.remove(entry, self.own_index()),
            AfterPoll::Yielded(task) => self.with_worker(|worker| match worker {
                Some(worker) => worker.push_yielded(task, &self.queues),
                None => self.queues.idle.inject(task),
            }),
            // The runtime is closed, so `exit_thread` will drop it.
            AfterPoll::Pending(task) if entry.is_none() && !self.list(&task) => {
                self.queues.idle.inject(task);
            }
            AfterPoll::Pending(task) => task.suspend().into_iter().for_each(Schedule::schedule),
        }
    }

    /// Lists a task that is about to wait for the first time. False once the runtime is closed.
    fn list(&self, task: &Task) -> bool {
        let entry = (self.live).list(seam::abort_handle_of(task), self.own_index());
        entry.is_some_and(|entry| task.scheduler().entry.set(entry).is_ok())
    }

    fn cancel(&self, task: Task) {
        let entry = task.scheduler().entry.get().copied();
        drop(task);
        self.live.remove(entry, self.own_index());
    }

    /// Takes from the injector between two polls. Steals and polls the driver too, if those are due.
    fn maintenance(&self, woken: &mut Vec<Waker>) {
        let is_driver_due = self.with_worker(|worker| {
            let worker = worker.expect("it has not polled since `next_step`");
            worker.take_injected(&self.queues);
            let is_driver_due = worker.stats.start_maintenance();
            if worker.stats.is_rebalance_due() {
                worker.rebalance(&self.queues);
            }
            is_driver_due
        });
        if is_driver_due {
            self.driver().poll(woken);
            wake_all(woken);
        }
    }

    fn find_work(&self, woken: &mut Vec<Waker>, with_hooks: &dyn Fn(&mut dyn FnMut())) {
        let has_found = self.with_worker(|worker| {
            let worker = worker.expect("it has not polled since `next_step`");
            worker.find_tasks(&self.queues)
        });
        if !has_found {
            seam::trim_memory();
            self.live.trim();
            with_hooks(&mut || {
                self.with_worker(|worker| worker.map(|it| it.park(&self.queues, woken)));
                // Before the hook, so that others can steal these tasks if that blocks.
                wake_all(woken);
            });
        }
    }

    /// Has the workers drop every task, and stop.
    pub fn close(&self) {
        self.queues.idle.close();
    }

    /// Takes the calling thread off the count of `threads`. Once the runtime is closed, it first
    /// drops all the tasks that it can reach. It must not wait for a task whose poll or destructor is
    /// blocking another thread, and yet no task may be left over. So:
    ///
    /// 1. It aborts every waiting task, which queues it, and then empties every queue.
    /// 2. Each other thread in `run_worker` holds one task at most, and will come here too. So if
    ///    fewer tasks are alive than there are threads, it leaves the rest to them.
    /// 3. Otherwise a task is in a queue, or a waker is about to put it in one, so it repeats.
    ///
    /// Thus the last thread leaves only when no task is alive.
    fn exit_thread(&self) {
        let mut has_drained = false;
        loop {
            let mut threads = lock(&self.threads);
            // Under the lock, so that a thread which another has counted on sees the closing too.
            if !self.queues.idle.is_closed() || has_drained && self.alive_tasks() < *threads {
                *threads -= 1;
                return;
            }
            drop(threads);
            if has_drained {
                thread::yield_now();
            }
            self.live.close();
            self.queues.drain(|task| self.cancel(task));
            has_drained = true;
        }
    }
}

/// One waker's panic must not stop the others, or the worker.
fn wake_all(woken: &mut Vec<Waker>) {
    for waker in woken.drain(..) {
        discard(catch(|| waker.wake()));
    }
}
