//! Tasks.

mod error;
mod handle;
mod id;
mod join_set;
mod local;
mod local_queue;
mod spawning;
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

use crate::runtime::Handle;
#[cfg(feature = "rt-multi-thread")]
pub use crate::runtime::block_in_place::block_in_place;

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
