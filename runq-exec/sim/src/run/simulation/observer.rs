//! Hearing from the thread what no step shows: wakes, waits, and what is dropped.

use std::rc::Rc;

use super::Simulation;
use crate::executor::Run;
use crate::runq::{self, Observed, Observer, TaskRef};
use crate::sim::model::{Cause, Wait, WakeSource};

/// Keeps the thread reporting to its simulation, until it is dropped.
pub(in crate::sim::run) struct Observing(Option<Observer>, Option<fn(TaskRef)>);

impl Observing {
    pub fn begin(simulation: &Rc<Simulation>) -> Self {
        Self(
            runq::set_observer(simulation.is_final_replay().then_some(trace)),
            runq::observe_destructor_panics(Some(destructor_panicked)),
        )
    }
}

impl Drop for Observing {
    fn drop(&mut self) {
        runq::set_observer(self.0);
        runq::observe_destructor_panics(self.1);
    }
}

fn trace(observed: Observed) {
    if let Some(simulation) = Simulation::current()
        && let Some(trace) = &simulation.trace
        && let Ok(mut recorder) = simulation.recorder.try_borrow_mut()
    {
        trace.observe(observed, &mut recorder);
    }
}

fn destructor_panicked(task: TaskRef) {
    if let Some(simulation) = Simulation::current()
        && let Ok(recorder) = simulation.recorder.try_borrow_mut().as_deref_mut()
    {
        recorder.take_panics(recorder.current);
        let panic = recorder.record.panics.len().checked_sub(1);
        recorder.roster.note_destructor_panic(task, panic);
    }
}

impl Simulation {
    /// Has the report credit `source` with the wakes that `cause` makes.
    pub(in crate::sim::run) fn waking(&self, source: WakeSource, cause: impl FnOnce()) {
        let outer = self.trace.as_ref().map(|it| it.source.replace(source));
        cause();
        if let Some((trace, outer)) = self.trace.as_ref().zip(outer) {
            trace.source.set(outer);
        }
    }

    /// The cause of a run in which nothing is ready, and the clock has nowhere to go.
    pub(super) fn deadlock(&self, run: &Run<'_>) -> Cause {
        let mut live = self.live_tasks(run.root());
        if run.timers().next_deadline().is_none() {
            // A poll may set a timer and drop it again.
            for task in &mut live {
                task.waits.retain(|wait| !matches!(wait, Wait::Timer));
            }
        }
        Cause::Deadlock(live)
    }
}
