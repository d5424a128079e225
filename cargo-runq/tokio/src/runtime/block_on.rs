//! Blocking a thread on a future, inside a runtime.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use runq_bridge::Flavor;
use runq_exec_core::seam::on_exit;
use runq_exec_core::seam::runtime::outside_executors;

use super::context::{self, Role};
use super::primitives::lock;
use super::state::{RuntimeState, Scheduler};
use crate::search::new_executor;

/// Polls the future. Behind `dyn`, none of this module is compiled again for each caller.
pub(super) type Main<'a> = &'a mut dyn FnMut(&mut Context<'_>) -> Poll<()>;

/// `Runtime::block_on`, which also runs the tasks of a current-thread runtime.
#[track_caller]
pub(super) fn on_runtime(runtime: &Arc<RuntimeState>, main: Main<'_>) {
    refuse_nesting();
    let _entered = context::enter(runtime);
    let executor = match &runtime.scheduler {
        Scheduler::Executor(executor) if !runtime.has_worker_threads => executor,
        _ => return without_tasks(runtime, main),
    };
    // One thread at a time runs the tasks. Any other polls only its own future, until its turn.
    loop {
        let mut has_ended = context::with_role(Some(Role::of(runtime, Some(0))), || {
            lock(&runtime.counters[0]).set_working(true);
            let _stop = on_exit(|| lock(&runtime.counters[0]).set_working(false));
            let with_hooks = &|park: &mut dyn FnMut()| runtime.park_with_hooks(0, park);
            let interval = runtime.options.event_interval;
            executor.try_block_on(main, interval, with_hooks)
        });
        if !has_ended {
            without_tasks(
                runtime,
                &mut |cx| match executor.movable.is_free(cx.waker()) {
                    true => Poll::Ready(()),
                    false => main(cx).map(|()| has_ended = true),
                },
            );
        }
        if has_ended {
            return;
        }
    }
}

/// `Handle::block_on`, which never runs tasks. If the runtime shuts down, `main` is polled again.
#[track_caller]
pub(super) fn on_handle(runtime: &Arc<RuntimeState>, main: Main<'_>) {
    refuse_nesting();
    let _entered = context::enter(runtime);
    let mut woken_by_shutdown = pin!(async {
        let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        let wakers = &runtime.block_on_wakers;
        lock(wakers).push(waker.clone());
        let _remove = on_exit(|| lock(wakers).retain(|it| it.data() != waker.data()));
        poll_fn(main).await
    });
    without_tasks(runtime, &mut |cx| woken_by_shutdown.as_mut().poll(cx));
}

/// Runs `main` alone, on an executor that lasts only for this call.
fn without_tasks(runtime: &RuntimeState, main: Main<'_>) {
    let future = poll_fn(main);
    let run = || match runtime.driver() {
        Some(driver) => driver.block_on(future),
        None => new_executor(runtime.clock.clone(), Flavor::MultiThread, None).block_on(future),
    };
    context::with_role(Some(Role::of(runtime, None)), || outside_executors(run));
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
