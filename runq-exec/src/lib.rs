//! A single-threaded async executor built on nested run queues.
//!
//! Work is cut into [`Strip`]s. Running a strip may return the next one, and a [`Runq`] decides
//! where that goes. A future is a strip whose step is one poll. An [`Executor`] is a root runq and
//! an idle step. A blocked strip waits on a waker, and a [tag] names a set of wakers.
//!
//! ```
//! let doubled = runq_exec::block_on(async {
//!     let task = runq_exec::spawn(async { 21 });
//!     task.await.unwrap() * 2
//! });
//! assert_eq!(doubled, 42);
//! ```
//!
//! # Features
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `macros` | yes | `#[main]`, `#[test]`, `select!`, `join!` and `try_join!` |
//! | `net` | yes | The modules `net`, `io`, `fs`, `process` and `signal`, and `Executor::work_fd`. Unix only |
//! | `sim` | yes | The module `sim`: tests that find, shrink and replay races |
//! | `hyper` | no | The module `hyper`, which serves axum and other tower services. Unix only |
//! | `tokio-io` | no | tokio's `AsyncRead` and `AsyncWrite` for sockets. Unix only |
//! | `tracing` | no | A `tracing` span for each task |
//!
//! To build faster, turn `sim` on only in `[dev-dependencies]`.
//!
//! # Coming from tokio
//!
//! Timers and sockets can be made outside an executor. `poll_recv` and its kin take slices, and a
//! Unix socket's address is std's. `task::Builder` returns the handle itself, not a `Result`, and
//! `JoinSet` has no `spawn_local_on` or `spawn_blocking_on`.
//!
//! # Spans
//!
//! With `tracing`, each spawned task has an `INFO` span named `task`, with the target
//! `runq_exec::task` and the fields `id`, `name` and `group`. It has no parent, and follows from
//! the span that was current at the spawn. The subscriber is asked only then, so install it first.
//! The future of a `block_on`, a bare strip and a blocking job get no span. A subscriber's panic
//! during a poll counts as the task's.

#![cfg_attr(docsrs, feature(doc_cfg))]
#![forbid(unsafe_code)]

#[cfg(feature = "sim")]
pub mod sim;
pub mod time;

#[doc(inline)]
pub use runq_exec_core::{
    Budget, EnterGuard, Executor, ExecutorBuilder, Group, Handle, JoinError, JoinHandle,
    NotUnderstood, Reply, Runq, Spawner, Strip, StripFuture, Tick, Turn, UnhandledPanic, block_on,
    consume_budget, diagnostics, dump, group, next_tick, pool, scope, spawn, spawn_blocking, tag,
    task, yield_now,
};
#[cfg(all(feature = "net", unix))]
#[doc(inline)]
pub use runq_exec_core::{fs, io, net, process, signal};
#[cfg(feature = "macros")]
#[doc(inline)]
pub use runq_exec_core::{join, select, try_join};
#[cfg(all(feature = "hyper", unix))]
#[doc(inline)]
pub use runq_exec_hyper as hyper;
#[cfg(feature = "macros")]
pub use runq_exec_macros::{main, test};

/// What the attributes expand to.
#[cfg(feature = "macros")]
#[doc(hidden)]
pub mod __macros {
    pub use runq_exec_core::__macros::Guarded;
    #[cfg(feature = "sim")]
    pub use runq_exec_sim::attribute::*;

    /// Without the simulation, every test is real.
    #[cfg(not(feature = "sim"))]
    pub fn require_real() {}
}
