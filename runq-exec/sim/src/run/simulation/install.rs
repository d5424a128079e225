//! Putting a simulation on a thread, and hearing from that thread what no step shows.

use std::mem::take;
use std::rc::{Rc, Weak};

use runq_exec_core::seam::{self, Chooser, Director, Observed, Observer, TaskRef};

use super::{CURRENT, Simulation};
use crate::run::panics::Capture;
use crate::world::Entered;

/// Keeps a simulation on its thread, and restores what was there before when dropped.
pub struct Installed {
    simulation: Weak<Simulation>,
    chooser: Option<Rc<dyn Chooser>>,
    director: Option<Weak<dyn Director>>,
    observer: Option<Observer>,
    destructor_observer: Option<fn(TaskRef)>,
    _world: Entered,
    _panics: Capture,
}

impl Simulation {
    pub fn install(
        self: &Rc<Self>,
        director: Weak<dyn Director>,
        chooser: Rc<dyn Chooser>,
    ) -> Installed {
        let echoes = self.is_final_replay() && self.rules.process.is_none_or(|it| it.prints_panics);
        Installed {
            simulation: CURRENT.with(|it| it.replace(Rc::downgrade(self))),
            chooser: seam::install_chooser(Some(chooser)),
            director: seam::install_director(Some(director)),
            observer: seam::set_observer(self.is_final_replay().then_some(trace)),
            destructor_observer: seam::observe_destructor_panics(Some(destructor_panicked)),
            _world: self.world.enter(),
            _panics: Capture::begin(echoes, self.journal.clone()),
        }
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        CURRENT.with(|it| it.replace(take(&mut self.simulation)));
        seam::install_chooser(self.chooser.take());
        seam::install_director(self.director.take());
        seam::set_observer(self.observer);
        seam::observe_destructor_panics(self.destructor_observer);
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
