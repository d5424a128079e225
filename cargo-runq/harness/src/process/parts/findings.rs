//! What a run finds out about its test, for the command to act on.

use std::cell::{Cell, RefCell, RefMut};

use runq_exec_search::model::{Cause, ProcessRecord, Record, TaskIndex};
use rustc_hash::FxHashMap;

use super::threads::ThreadNumber;

pub struct Findings {
    record: RefCell<ProcessRecord>,
    /// For each test, the place among the run's panics of the last that came out of its `block_on`.
    escaped_panics: RefCell<FxHashMap<Option<TaskIndex>, usize>>,
    /// The thread of the test that libtest has joined last.
    pub judged_test: Cell<ThreadNumber>,
}

impl Default for Findings {
    fn default() -> Self {
        Self {
            record: RefCell::default(),
            escaped_panics: RefCell::default(),
            judged_test: Cell::new(ThreadNumber::TEST),
        }
    }
}

impl Findings {
    pub fn record(&self) -> RefMut<'_, ProcessRecord> {
        self.record.borrow_mut()
    }

    /// The last panic of `run` has come out of the `block_on` of `test`.
    pub fn note_escaped_panic(&self, run: &Record, test: Option<TaskIndex>) {
        let last = run.panics.len().checked_sub(1);
        (self.escaped_panics.borrow_mut()).extend(last.map(|last| (test, last)));
    }

    /// Why libtest has failed the test, whose thread is the task `test`.
    pub fn why_failed(&self, run: &Record, test: Option<TaskIndex>) -> Cause {
        let own = run.panics.iter().rposition(|it| Some(it.0) == test);
        match own.max(self.escaped_panics.borrow().get(&test).copied()) {
            Some(last) => Cause::Panic(run.panics[last].0, run.panics[last].1.clone()),
            None => Cause::Rejected,
        }
    }
}
