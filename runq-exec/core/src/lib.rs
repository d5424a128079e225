//! The executor of [runq-exec](https://docs.rs/runq-exec), which is the crate to depend on.
//!
//! Work is cut into [`Strip`]s. Running a strip may return the next one, and a [`Runq`] decides
//! where that goes. A future is a strip whose step is one poll. An [`Executor`] is a root runq and
//! an idle step. A blocked strip waits on a waker, and a [tag] names a set of wakers.
//!
//! The project's other crates reach the executor's insides through [`seam`] alone.

#![cfg_attr(docsrs, feature(doc_cfg))]
#![deny(unsafe_code)]
// Modules whose types are public only for the seam are exempt.
#![warn(missing_docs, missing_debug_implementations, unnameable_types)]

#[cfg(feature = "macros")]
#[doc(hidden)]
#[path = "macros/mod.rs"]
pub mod __macros;
mod blocking;
mod choice;
pub mod diagnostics;
mod executor;
#[cfg(all(feature = "net", unix))]
pub mod fs;
pub mod group;
#[cfg(all(feature = "net", unix))]
pub mod io;
#[cfg(all(feature = "net", unix))]
pub mod net;
pub mod pool;
#[cfg(all(feature = "net", unix))]
pub mod process;
#[cfg_attr(not(all(feature = "net", unix)), path = "reactor/absent.rs")]
#[allow(missing_docs, missing_debug_implementations)]
mod reactor;
mod rng;
#[allow(missing_docs, missing_debug_implementations, unnameable_types)]
mod runq;
mod scope;
pub mod seam;
#[cfg(all(feature = "net", unix))]
pub mod signal;
mod spawning;
mod sync;
#[cfg(all(feature = "net", unix))]
mod sys;
pub mod tag;
pub mod task;
pub mod time;
#[allow(missing_docs, missing_debug_implementations)]
mod unwind;

pub use executor::{
    Budget, EnterGuard, Executor, ExecutorBuilder, Handle, Spawner, Tick, UnhandledPanic, block_on,
    dump, next_tick, spawn,
};
pub use group::Group;
pub use runq::{NotUnderstood, Reply, Runq, Strip, StripFuture, Turn};
pub use scope::scope;
pub use task::{JoinError, JoinHandle, consume_budget, spawn_blocking, yield_now};
