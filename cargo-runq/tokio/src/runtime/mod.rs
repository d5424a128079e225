//! Runtimes. A current-thread runtime is one `executor`, and a multi-thread runtime is in `workers`.
//!
//! `state` has the data that a runtime's handles and threads share. What is done with it is in
//! `start`, `worker_threads`, `block_on`, `block_in_place` and `shutdown`. The methods that spawn are
//! in `task::spawning`, so nothing here imports from `task`.

#[cfg(feature = "rt-multi-thread")]
pub(crate) mod block_in_place;
mod block_on;
mod builder;
pub(crate) mod context;
mod counters;
mod executor;
mod handle;
mod id;
#[cfg(any(feature = "net", feature = "process", feature = "signal"))]
mod io;
mod metrics;
mod movable_executor;
pub(crate) mod options;
mod owned;
mod primitives;
mod shutdown;
mod start;
pub(crate) mod state;
mod worker_threads;
mod workers;

pub use builder::Builder;
pub use context::worker_index;
#[cfg(any(feature = "fs", feature = "io-std"))]
pub(crate) use handle::require_pool;
pub use handle::{EnterGuard, Handle, RuntimeFlavor, TryCurrentError};
pub use id::Id;
#[cfg(any(feature = "net", feature = "process", feature = "signal"))]
pub(crate) use io::*;
pub use metrics::RuntimeMetrics;
pub use owned::{LocalOptions, LocalRuntime, Runtime};
pub use shutdown::is_rt_shutdown_err;

pub(crate) const SHUTTING_DOWN: &str = "A Tokio 1.x context was found, but it is being shutdown.";
pub(crate) const CANNOT_PAUSE: &str = "`time::pause()` requires the `current_thread` Tokio runtime. \
    This is the default Runtime used by `#[tokio::test].";
