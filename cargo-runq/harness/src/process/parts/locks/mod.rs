//! Who holds each lock, which only the final replay follows.
//!
//! tokio's locks say what they do. For those of std and parking_lot, that is worked out from the
//! functions that make their atomic operations. What is not known for sure is forgotten, so that a
//! report may say nothing of a lock, but never names a task that has released it.
//!
//! The known gaps are a build without instrumented atomics, a blocking lock in a crate whose
//! functions are inlined with no line tables, and any blocking lock in a very long run.

mod blocking;
mod calls;
mod holds;
mod semaphores;
mod stacks;

use runq_bridge::LockEvent;
use runq_exec_search::model::{Record, TaskIndex};
use runq_exec_sim::run::Trace;
use rustc_hash::FxHashSet;

use self::blocking::AtomicLog;
use self::semaphores::Semaphores;
use self::stacks::Stacks;
use super::threads::ThreadNumber;
use crate::callers::hash_calls;

#[derive(Default)]
pub struct LockLog {
    stacks: Stacks,
    atomics: AtomicLog,
    semaphores: Semaphores,
}

impl LockLog {
    /// `thread` is about to make an atomic operation. `task` is not called for an allocator's.
    pub fn note_atomic(
        &mut self,
        address: usize,
        writes: bool,
        thread: ThreadNumber,
        task: impl FnOnce() -> TaskIndex,
    ) {
        if self.atomics.admits(address, writes, thread)
            && let Some(hash) = hash_calls()
        {
            let stack = self.stacks.of_caller(hash);
            self.atomics.begin(address, writes, task(), stack);
        }
    }

    #[cold]
    pub fn note_outcome(&mut self, has_written: bool) {
        self.atomics.end(has_written);
    }

    pub fn note_futex(&mut self, task: TaskIndex, address: usize) {
        self.atomics.futexes.insert(task, address);
    }

    pub fn note_semaphore(&mut self, address: usize, event: LockEvent, task: TaskIndex) {
        let stack = || self.stacks.of_caller(hash_calls()?);
        self.semaphores.note(address, event, task, stack);
    }

    /// Fills in the lock waits of `record`. Only the tasks `on_threads` are in the middle of a call.
    pub fn explain(&self, record: &mut Record, trace: &Trace, on_threads: &FxHashSet<TaskIndex>) {
        let (tasks, stacks) = (record.tasks_to_place(), &self.stacks);
        if !tasks.is_empty() {
            let mut waits = self.atomics.explain(stacks, record, trace, on_threads);
            waits.extend(self.semaphores.explain(stacks, &tasks));
            waits.retain(|wait| tasks.contains(&wait.own.task));
            waits.sort_by_key(|wait| wait.own.task);
            record.lock_waits = waits;
        }
    }
}
