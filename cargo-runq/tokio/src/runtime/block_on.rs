//! Blocking a thread on a future, inside a runtime.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;

use runq_bridge::Flavor;
use runq_exec_core::seam::on_exit;
use runq_exec_core::seam::runtime::outside_executors;

use super::context::{self, Role};
use super::primitives::lock;
use super::state::{RuntimeState, Scheduler};
use crate::search::new_executor;

/// `Runtime::block_on`, which also runs the tasks of a current-thread runtime.
#[track_caller]
pub(super) fn on_runtime(
    runtime: &Arc<RuntimeState>,
    mut future: Pin<&mut impl Future<Output = ()>>,
) {
    refuse_nesting();
    let _entered = context::enter(runtime);
    let executor = match &runtime.scheduler {
        Scheduler::Executor(executor) if !runtime.has_worker_threads => executor,
        _ => return without_tasks(runtime, future),
    };
    // One thread at a time runs the tasks. Any other polls only its own future, until its turn.
    loop {
        let has_ended = context::with_role(Some(Role::of(runtime, Some(0))), || {
            lock(&runtime.counters[0]).set_working(true);
            let _stop = on_exit(|| lock(&runtime.counters[0]).set_working(false));
            let with_hooks = &|park: &mut dyn FnMut()| runtime.park_with_hooks(0, park);
            let interval = runtime.options.event_interval;
            executor.try_block_on(&mut |cx| future.as_mut().poll(cx), interval, with_hooks)
        });
        let until_free = pin!(poll_fn(|cx| match executor.movable.is_free(cx.waker()) {
            true => Poll::Ready(None),
            false => future.as_mut().poll(cx).map(Some),
        }));
        if has_ended || without_tasks(runtime, until_free).is_some() {
            return;
        }
    }
}

/// `Handle::block_on`, which never runs tasks. If the runtime shuts down, `future` is polled again.
#[track_caller]
pub(super) fn on_handle(runtime: &Arc<RuntimeState>, future: Pin<&mut impl Future<Output = ()>>) {
    refuse_nesting();
    let _entered = context::enter(runtime);
    let woken_by_shutdown = pin!(async {
        let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        let wakers = &runtime.block_on_wakers;
        lock(wakers).push(waker.clone());
        let _remove = on_exit(|| lock(wakers).retain(|it| it.data() != waker.data()));
        future.await
    });
    without_tasks(runtime, woken_by_shutdown);
}

/// Runs `future` alone, on an executor that lasts only for this call.
fn without_tasks<F: Future>(runtime: &RuntimeState, future: Pin<&mut F>) -> F::Output {
    let run = || match runtime.driver() {
        Some(driver) => driver.block_on(future),
        None => new_executor(runtime.clock.clone(), Flavor::MultiThread, None).block_on(future),
    };
    context::with_role(Some(Role::of(runtime, None)), || outside_executors(run))
}

#[track_caller]
pub(super) fn refuse_nesting() {
    assert!(
        context::role().is_none(),
        "Cannot start a runtime from within a runtime. This happens because a function (like \
         `block_on`) attempted to block the current thread while the thread is being used to drive \
         asynchronous tasks. If you are in an async function, use `.await` on the future instead \
         of blocking on it."
    );
}
