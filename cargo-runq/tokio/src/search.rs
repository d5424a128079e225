//! What the runtime tells a search, and does otherwise in one.

use runq_bridge::{Flavor, search};
use runq_exec_core::Executor;
use runq_exec_core::seam::runtime::Parts;
use runq_exec_core::seam::{RunqExt, Timers, current_director};
use runq_exec_core::time::ManualClock;

/// Whether the calling thread belongs to a schedule of `cargo runq test`.
pub(crate) fn is_searched() -> bool {
    search().is_some()
}

/// Lets a search preempt the caller, which is about to abort a task or see whether it has ended.
#[inline]
pub(crate) fn before_task_operation() {
    search().inspect(|it| it.before_task_operation());
}

/// Lets a search run the task or job that the caller has just started, on another thread.
#[inline]
pub(crate) fn after_spawn() {
    search().inspect(|it| it.after_spawn());
}

/// An executor for a runtime. A search schedules it, but a `Sim` does not.
pub(crate) fn new_executor(
    clock: Option<ManualClock>,
    flavor: Flavor,
    refusal: Option<&'static str>,
) -> Executor {
    let parts = Parts {
        director: search().and_then(|_| current_director()),
        timers: (clock.map_or_else(Timers::default, Timers::with_clock)).into(),
        refusal,
        ..Parts::default()
    };
    let executor = parts.build();
    search().inspect(|it| it.note_runtime(executor.runq().id(), flavor));
    executor
}
