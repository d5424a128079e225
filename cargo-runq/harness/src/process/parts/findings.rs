//! What a run finds out about its test, for the command to act on.

use std::cell::{Cell, RefCell, RefMut};

use runq_exec_search::model::{Cause, Exit, ProcessRecord, Record, TaskIndex};
use runq_exec_sim::run::Simulation;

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

    /// Notes something outside the simulation that may explain a failure. Only the first is kept.
    pub fn note_possible_cause(&self, why: &str) {
        self.record()
            .possible_cause
            .get_or_insert_with(|| why.to_owned());
    }

    /// Notes what the test asked of the simulated network and did not get.
    pub fn note_network(&self, simulation: &Simulation) {
        let outside = simulation.world.outside();
        if let Some(refusal) = outside.refusal {
            let why = format!("it could not reach {refusal}, where nothing simulated listens");
            self.note_possible_cause(&why);
            self.record().unreached = Some(refusal);
        } else if outside.has_stray_socket {
            self.note_possible_cause("it turns a simulated socket into one of std's");
        }
        if let Some(what) = outside.unsimulated {
            self.record().exit.get_or_insert(Exit::Unsimulated(what));
        }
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
