//! A run on the calling thread, as a `Sim` makes them.

mod director;
mod jobs;
mod watchdog;

use std::rc::Rc;

use runq_exec_core::seam::{FirstPanic, catch, discard};
use runq_exec_core::{Budget, Executor};
use runq_exec_search::model::{Plan, Record};
pub(crate) use watchdog::Watchdog;

use self::director::OneThread;
use super::simulation::{Simulation, Test};

pub(crate) fn run(plan: Plan, watchdog: &Rc<Watchdog>, test: &mut Test<'_>) -> Record {
    let simulation = Simulation::new(plan, watchdog.deviation_log.clone());
    let director = Rc::new(OneThread::new(simulation.clone(), watchdog.clone()));
    let _installed = simulation.install(Rc::<OneThread>::downgrade(&director), simulation.clone());
    let result = catch(test);
    let closed = catch(|| simulation.world.network.close());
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
