//! Beginning and ending the steps in the record, and counting them.

use std::cell::Cell;
use std::rc::Rc;

use runq_exec_core::seam::Progress;
use runq_exec_search::model::{Ending, OUTSIDE, TaskIndex};
use runq_exec_sim::run::Simulation;

use crate::protocol::Field;
use crate::shared_file;

pub struct Steps {
    simulation: Rc<Simulation>,
    /// The task whose step has begun and not ended.
    open: Cell<Option<TaskIndex>>,
    /// Counts those that did not end in a spin.
    progress: Cell<u64>,
    /// Those that count towards the step limit and are not in the record, as for a long spin.
    extra: Cell<usize>,
    /// Counts steps, deviations and starts of threads.
    events: Cell<u64>,
    /// In the replay of a run that crashed, the last event before the crash.
    last_event: Option<u64>,
}

impl Steps {
    pub fn new(simulation: Rc<Simulation>, last_event: Option<u64>) -> Self {
        Self {
            simulation,
            open: Cell::new(None),
            progress: Cell::new(0),
            extra: Cell::new(0),
            events: Cell::new(0),
            last_event,
        }
    }

    /// `rest` is zero, unless the step goes on from a preemption.
    pub fn begin(&self, task: TaskIndex, rest: u32) {
        let mut recorder = self.simulation.recorder.borrow_mut();
        match rest {
            0 => recorder.begin_step(task),
            _ => recorder.resume(task, rest),
        };
        self.open.set(Some(task));
    }

    pub fn is_open(&self, task: TaskIndex) -> bool {
        self.open.get() == Some(task)
    }

    /// Ends the open step, if there is one. The current task gets the spawns and panics so far.
    pub fn close(&self, ending: Ending) {
        let mut recorder = self.simulation.recorder.borrow_mut();
        let acting = std::mem::replace(&mut recorder.current, OUTSIDE);
        recorder.account_for(acting);
        if let Some(task) = self.open.take() {
            recorder.mark_ending(task, ending);
        }
    }

    /// Ends the open step, which is that of `task`, as its poll has returned.
    pub fn close_poll(&self, task: TaskIndex, result: &Progress) {
        self.open.set(None);
        self.note_progress();
        self.simulation.recorder.borrow_mut().end_step(task, result);
    }

    /// A test that only starts a runtime has no step worth showing before its future's first.
    pub fn forget_only_step(&self) {
        let record = &mut self.simulation.recorder.borrow_mut().record;
        if self.events.get() == 1 && record.steps.len() == 1 {
            record.steps.clear();
            record.events.clear();
        }
    }

    pub fn note_progress(&self) {
        self.progress.update(|count| count + 1);
    }

    pub fn progress(&self) -> u64 {
        self.progress.get()
    }

    pub fn add_extra(&self, steps: usize) {
        self.extra.update(|extra| extra + steps);
    }

    pub fn extra(&self) -> usize {
        self.extra.get()
    }

    /// Tells the command too, in case the process crashes. True if the run must stop here.
    pub fn count_event(&self) -> bool {
        self.events.update(|count| count + 1);
        shared_file::set(Field::Events, self.events.get());
        Some(self.events.get()) == self.last_event
    }
}
