//! Setting a run up, and taking it down.

use std::rc::{Rc, Weak};

use super::panics::Capture;
use super::simulation::{Observing, Simulation};
use super::watchdog::Watchdog;
use crate::choice::{self, Chooser};
use crate::executor::director::{self, Director};
use crate::executor::{Budget, Executor};
use crate::sim::model::{Cause, Plan, Record};
use crate::sim::world::Entered;
use crate::unwind::{FirstPanic, catch, discard};

pub(crate) type Test<'a> = dyn FnMut() -> Result<(), Cause> + 'a;

pub(crate) fn run(plan: Plan, watchdog: &Rc<Watchdog>, test: &mut Test<'_>) -> Record {
    watchdog.journal.begin(&plan);
    let simulation = Simulation::new(plan, watchdog.clone());
    let _installed = Installed::new(&simulation, &simulation);
    let result = catch(test);
    let closed = catch(|| simulation.world.close());
    match result.and_then(|verdict| closed.map(|()| verdict)) {
        Ok(verdict) => simulation.finish(Ok(verdict.err())),
        Err(payload) => {
            let record = simulation.finish(Err(&payload));
            discard(payload);
            record
        }
    }
}

/// Blocks on the test's future. Nothing is dropped while unwinding, where a destructor's panic would
/// abort the process.
pub(crate) fn block_on_test<F: Future>(executor: &Executor, test: impl FnOnce() -> F) -> F::Output {
    let mut panic = FirstPanic::default();
    let entered = executor.enter();
    let mut future = Box::pin(test());
    let output = panic.guard(|| executor.block_on(future.as_mut()));
    panic.guard(|| drop(future));
    drop(entered);
    panic.resume();
    if let Some(simulation) = Simulation::current().filter(|it| it.rules.forbids_leaks) {
        simulation.test_has_ended.set(true);
        executor.tick(Budget::Polls(usize::MAX));
    }
    output.expect("only a panic leaves no output")
}

/// Fills the thread's seams, and restores them when dropped.
pub(super) struct Installed {
    simulation: Weak<Simulation>,
    chooser: Option<Rc<dyn Chooser>>,
    director: Option<Weak<dyn Director>>,
    _observing: Observing,
    _world: Entered,
    _panics: Capture,
}

impl Installed {
    pub fn new<D: Director + Chooser + 'static>(
        simulation: &Rc<Simulation>,
        seams: &Rc<D>,
    ) -> Self {
        let weak = Rc::downgrade(simulation);
        let echoes = simulation.is_final_replay()
            && (simulation.rules.process).is_none_or(|it| it.prints_panics);
        Self {
            simulation: Simulation::install(weak),
            chooser: choice::install(Some(seams.clone())),
            director: director::install(Some(Rc::<D>::downgrade(seams))),
            _observing: Observing::begin(simulation),
            _world: simulation.world.enter(),
            _panics: Capture::begin(echoes, simulation.watchdog.journal.clone()),
        }
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        Simulation::install(std::mem::take(&mut self.simulation));
        choice::install(self.chooser.take());
        director::install(self.director.take());
    }
}
