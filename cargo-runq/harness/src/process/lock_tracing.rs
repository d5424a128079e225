//! Keeping the ledger of locks, in the final replay.

use runq_bridge::LockEvent;
use runq_exec_search::model::{OUTSIDE, Record, TaskIndex};

use super::Process;
use super::locks::Ledger;

impl Process {
    fn with_ledger(&self, change: impl FnOnce(&mut Ledger)) {
        // While the recorder is borrowed, nothing is allocated on the program's heap. If it is so
        // already, the caller is an allocator that we have called.
        if let Some(ledger) = &self.locks
            && let Ok(_recorder) = self.simulation.recorder.try_borrow_mut()
        {
            // An allocator's operations must not use up the point after the one being logged.
            let _inside = self.mark_inside(true);
            change(&mut ledger.borrow_mut());
        }
    }

    /// Not for an allocator's operation, which may come while the threads are borrowed.
    fn caller(&self) -> TaskIndex {
        self.me().acting_task().unwrap_or(OUTSIDE)
    }

    /// The running thread makes this operation next, with no preemption before it.
    #[cold]
    pub(super) fn log_atomic(&self, address: usize, writes: bool) {
        self.with_ledger(|ledger| {
            if ledger.log.admits(address, writes, self.running.get())
                && let Some(hash) = self.supervisor.hash_calls()
            {
                let stack = ledger.stacks.of_caller(hash);
                ledger.log.begin(address, writes, self.caller(), stack);
            }
        });
    }

    #[cold]
    pub(super) fn log_outcome(&self, has_written: bool) {
        if let Some(Ok(mut ledger)) = self.locks.as_ref().map(|it| it.try_borrow_mut()) {
            ledger.log.end(has_written);
        }
    }

    pub(super) fn log_semaphore(&self, address: usize, event: LockEvent) {
        self.with_ledger(|ledger| {
            let stack = || ledger.stacks.of_caller(self.supervisor.hash_calls()?);
            ledger.semaphores.note(address, event, self.caller(), stack);
        });
    }

    pub(super) fn log_futex_wait(&self, address: usize) {
        self.with_ledger(|ledger| ledger.log.note_futex(self.caller(), address));
    }

    /// Adds to `record` what is known of the locks that its tasks wait for.
    pub(super) fn explain_lock_waits(&self, record: &mut Record) {
        if let Some((ledger, trace)) = self.locks.as_ref().zip(self.simulation.trace.as_ref()) {
            let (ledger, tasks) = (ledger.take(), record.tasks_to_place());
            // So that an allocator's atomic operations are not logged meanwhile.
            let _recorder = self.simulation.recorder.borrow();
            if !tasks.is_empty() {
                let threads = self.live.borrow();
                let on_threads = threads.values().filter_map(|it| it.acting_task()).collect();
                let mut waits = ledger
                    .log
                    .explain(&ledger.stacks, record, trace, &on_threads);
                waits.extend(ledger.semaphores.explain(&ledger.stacks, &tasks));
                waits.retain(|wait| tasks.contains(&wait.own.task));
                waits.sort_by_key(|wait| wait.own.task);
                record.lock_waits = waits;
            }
        }
    }
}
