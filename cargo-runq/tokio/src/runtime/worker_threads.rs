//! The threads that run a multi-thread runtime's workers.

use std::cell::RefCell;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use super::context::{self, Role};
use super::primitives::lock;
use super::shutdown::note_worker_stopped;
use super::state::{RuntimeState, Scheduler};

thread_local! {
    /// The runtime that started this thread as a worker, whichever it has entered since.
    pub(super) static WORKER_OF: RefCell<Option<Arc<RuntimeState>>> = const { RefCell::new(None) };
}

/// After a failure, the runtime must be shut down.
pub(super) fn start_all(runtime: &Arc<RuntimeState>) -> io::Result<()> {
    let count = runtime.counters.len();
    for index in (0..count).filter(|_| runtime.has_worker_threads) {
        let give_up = |_: &_| (index..count).for_each(|it| note_worker_stopped(runtime, it));
        start(runtime, index, Arc::default()).inspect_err(give_up)?;
    }
    Ok(())
}

/// Has a thread of the pool run a worker, unless another sets `is_claimed` before that one starts.
pub(super) fn start(
    runtime: &Arc<RuntimeState>,
    index: usize,
    is_claimed: Arc<AtomicBool>,
) -> io::Result<()> {
    let own = runtime.clone();
    runtime.pool.start_worker(move || {
        if !is_claimed.swap(true, SeqCst) {
            run(&own, index);
        }
    })
}

fn run(runtime: &Arc<RuntimeState>, index: usize) {
    WORKER_OF.set(Some(runtime.clone()));
    lock(&runtime.counters[index]).set_working(true);
    let with_hooks = &|park: &mut dyn FnMut()| runtime.park_with_hooks(index, park);
    let role = Some(Role::of(runtime, Some(index)));
    let has_stopped = context::with_role(role, || match &runtime.scheduler {
        Scheduler::Executor(executor) => executor.run_worker(with_hooks),
        Scheduler::Workers(workers) => workers.run_worker(index, with_hooks),
    });
    WORKER_OF.set(None);
    if has_stopped {
        lock(&runtime.counters[index]).set_working(false);
        note_worker_stopped(runtime, index);
    }
}
