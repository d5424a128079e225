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

#![cfg_attr(docsrs, feature(doc_cfg))]
#![deny(unsafe_code)]
#![cfg_attr(
    not(all(
        unix,
        feature = "internals",
        feature = "macros",
        feature = "net",
        feature = "sim"
    )),
    allow(
        dead_code,
        unused_imports,
        reason = "seams stay, with no layer to fill them"
    )
)]
#![warn(missing_docs, missing_debug_implementations, unnameable_types)]

#[cfg(feature = "internals")]
#[doc(hidden)]
#[path = "internal/mod.rs"]
pub mod __internal;
#[cfg(feature = "macros")]
#[doc(hidden)]
#[path = "macros/mod.rs"]
pub mod __macros;
mod blocking;
mod choice;
pub mod diagnostics;
mod dice;
mod executor;
#[cfg(all(feature = "net", unix))]
pub mod fs;
pub mod group;
#[cfg(all(feature = "hyper", unix))]
pub mod hyper;
#[cfg(all(feature = "net", unix))]
pub mod io;
#[cfg(all(feature = "net", unix))]
pub mod net;
pub mod pool;
#[cfg(all(feature = "net", unix))]
pub mod process;
#[cfg_attr(not(all(feature = "net", unix)), path = "reactor/absent.rs")]
mod reactor;
mod runq;
mod scope;
#[cfg(all(feature = "net", unix))]
pub mod signal;
#[cfg(feature = "sim")]
pub mod sim;
mod spawning;
mod sync;
pub mod tag;
pub mod task;
pub mod time;
mod unwind;

pub use executor::{
    Budget, EnterGuard, Executor, ExecutorBuilder, Handle, Spawner, Tick, UnhandledPanic, block_on,
    dump, next_tick, spawn,
};
pub use group::Group;
pub use runq::{NotUnderstood, Reply, Runq, Strip, StripFuture, Turn};
#[cfg(feature = "macros")]
pub use runq_exec_macros::{main, test};
pub use scope::scope;
pub use task::{JoinError, JoinHandle, consume_budget, spawn_blocking, yield_now};
