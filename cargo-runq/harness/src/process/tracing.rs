//! What only the final replay notes, for its report.

use runq_exec_search::model::{Clocks, Record, TaskIndex};

use super::Process;
use super::parts::locks::LockLog;
use super::parts::threads::Thread;

impl Process {
    /// The time as the test sees it.
    pub fn clocks(&self) -> Clocks {
        let world = &self.simulation.world;
        let start = world.clock.now() - world.elapsed();
        let paused = self.executors.paused_time(&world.clock);
        Clocks {
            std: self.clock.elapsed(),
            paused: paused.map(|now| now - start),
        }
    }

    /// `thread` is to take a step of `task`. The future of a `block_on` was never spawned, so its
    /// first step notes where `block_on` was called.
    pub(super) fn trace_block_on(&self, thread: &Thread, task: TaskIndex) {
        if let Some(trace) = &self.simulation.trace {
            let recorder = self.use_second_heap();
            let own = &recorder.roster.tasks[task];
            let is_caller = thread.number == self.threads.running_number();
            if own.label.is_main && own.polls == 1 && is_caller {
                trace.note_start(task);
            }
        }
    }

    /// Adds to the log of locks. `add` can ask for the calling task, but must not for an allocator's
    /// operation, which may come while the list of threads is growing.
    pub(super) fn log_locks(&self, add: impl FnOnce(&mut LockLog, &dyn Fn() -> TaskIndex)) {
        // If the second heap is in use already, the caller is an allocator that we have called.
        if let Some(log) = self.locks.as_ref().filter(|_| !self.is_using_second_heap()) {
            // An allocator's operations must not use up the point after the one being logged.
            let _guards = (self.use_second_heap(), self.mark_inside(true));
            let task = || self.threads.running().task_or_outside();
            add(&mut log.borrow_mut(), &task);
        }
    }

    /// The running thread makes this operation next, with no preemption before it.
    #[cold]
    pub(super) fn log_atomic(&self, address: usize, writes: bool) {
        let thread = self.threads.running_number();
        self.log_locks(|log, task| log.note_atomic(address, writes, thread, task));
    }

    /// Adds to `record` what is known of the locks that its tasks wait for.
    pub(super) fn explain_lock_waits(&self, record: &mut Record) {
        if let Some((log, trace)) = self.locks.as_ref().zip(self.simulation.trace.as_ref()) {
            // This also keeps an allocator's atomic operations from being logged meanwhile.
            let (_heap, live) = (self.use_second_heap(), self.threads.live());
            let on_threads = live.values().filter_map(|it| it.acting_task()).collect();
            log.take().explain(record, trace, &on_threads);
        }
    }
}
