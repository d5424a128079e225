//! What a run finds out about its test, for the command to act on.

use std::cell::{Cell, RefCell, RefMut};

use runq_exec_search::model::{Cause, ProcessRecord, Record, TaskIndex};

#[derive(Default)]
pub struct Findings {
    record: RefCell<ProcessRecord>,
    /// The place among the run's panics of the last that came out of the test's `block_on`.
    escaped_panic: Cell<Option<usize>>,
}

impl Findings {
    pub fn record(&self) -> RefMut<'_, ProcessRecord> {
        self.record.borrow_mut()
    }

    /// The last panic of `run` has come out of the test's `block_on`.
    pub fn note_escaped_panic(&self, run: &Record) {
        self.escaped_panic.set(run.panics.len().checked_sub(1));
    }

    /// Why libtest has failed the test, whose thread is the task `test`.
    pub fn why_failed(&self, run: &Record, test: Option<TaskIndex>) -> Cause {
        let own = run.panics.iter().rposition(|it| Some(it.0) == test);
        match own.max(self.escaped_panic.get()) {
            Some(last) => Cause::Panic(run.panics[last].0, run.panics[last].1.clone()),
            None => Cause::Rejected,
        }
    }
}
