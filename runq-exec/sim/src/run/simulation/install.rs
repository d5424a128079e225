//! Putting a simulation on a thread, and hearing from that thread what no step shows.

use std::rc::{Rc, Weak};

use runq_exec_core::seam::{self, Chooser, Director, Observed, TaskRef};

use super::{CURRENT, Simulation};
use crate::run::panics::Capture;

impl Simulation {
    /// Keeps it on the calling thread while the result lives, and then restores what was there.
    pub fn install(
        self: &Rc<Self>,
        director: Weak<dyn Director>,
        chooser: Rc<dyn Chooser>,
    ) -> impl Sized + use<> {
        let simulation = CURRENT.with(|it| it.replace(Rc::downgrade(self)));
        let chooser = seam::install_chooser(Some(chooser));
        let director = seam::install_director(Some(director));
        let observer = seam::set_observer(self.is_final_replay().then_some(trace));
        let destructor_observer = seam::observe_destructor_panics(Some(destructor_panicked));
        let restore = seam::on_exit(move || {
            CURRENT.with(|it| it.replace(simulation));
            seam::install_chooser(chooser);
            seam::install_director(director);
            seam::set_observer(observer);
            seam::observe_destructor_panics(destructor_observer);
        });
        let echoes = self.is_final_replay() && self.rules.process.is_none_or(|it| it.prints_panics);
        let world = self.world.enter();
        (
            restore,
            world,
            Capture::begin(echoes, self.deviation_log.clone()),
        )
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
