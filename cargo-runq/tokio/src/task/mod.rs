//! Tasks.

mod error;
mod handle;
mod id;
mod join_set;
mod local;
mod local_queue;
mod unwinding;

use std::future::poll_fn;
use std::task::Poll;

pub use base::task::{LocalKey, coop, futures};
#[allow(deprecated)]
#[doc(hidden)]
pub use base::task::{Unconstrained, consume_budget, unconstrained};
pub use error::JoinError;
pub use handle::{AbortHandle, JoinHandle};
pub use id::{Id, id, try_id};
pub use join_set::JoinSet;
pub use local::{LocalEnterGuard, LocalSet, spawn_local};
#[cfg(feature = "rt-multi-thread")]
use runq_exec_core::seam::runtime as seam;
pub(crate) use unwinding::DropOnPanic;

use crate::runtime::Handle;

#[inline]
#[track_caller]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    Handle::current().spawn(future)
}

#[track_caller]
pub fn spawn_blocking<F, R>(f: F) -> JoinHandle<R>
where
    F: FnOnce() -> R + Send + 'static,
    R: Send + 'static,
{
    Handle::current().spawn_blocking(f)
}

#[cfg(feature = "rt-multi-thread")]
#[track_caller]
pub fn block_in_place<F, R>(f: F) -> R
where
    F: FnOnce() -> R,
{
    if const { seam::is_large::<F>() || seam::is_large::<R>() } {
        let f: Box<dyn FnOnce() -> R> = Box::new(f);
        *leave_runtime(|| Box::new(f()))
    } else {
        leave_runtime(f)
    }
}

#[cfg(feature = "rt-multi-thread")]
#[track_caller]
fn leave_runtime<R>(f: impl FnOnce() -> R) -> R {
    use crate::runtime::context;

    let Some(role) = context::role() else {
        return seam::outside_executors(f);
    };
    assert!(
        role.may_block_in_place,
        "cannot call `block_in_place` from a `current_thread` runtime or from within a `LocalSet`; \
         can call blocking only when running on the multi-threaded runtime"
    );
    context::with_role(None, || match context::served().zip(role.worker) {
        Some((runtime, worker)) => runtime.block_in_place(worker, f),
        None => seam::outside_executors(f),
    })
}

pub async fn yield_now() {
    let mut has_yielded = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        crate::coop::defer(cx.waker());
        Poll::Pending
    })
    .await;
}
