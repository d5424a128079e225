//! Runtimes. A current-thread runtime is one executor, and a multi-thread runtime is in `workers`.

mod builder;
pub(crate) mod context;
mod counters;
mod executor;
mod handle;
mod id;
mod metrics;
pub(crate) mod movable_executor;
pub(crate) mod options;
mod owned;
mod pool;
mod primitives;
pub(crate) mod shared;
mod workers;

pub use builder::Builder;
pub use context::worker_index;
pub use handle::{EnterGuard, Handle, RuntimeFlavor, TryCurrentError, is_rt_shutdown_err};
#[allow(unused_imports, reason = "only some features have I/O")]
pub(crate) use handle::{IoToken, require_io, require_pool};
pub use id::Id;
pub use metrics::RuntimeMetrics;
pub use owned::{LocalOptions, LocalRuntime, Runtime};

pub(crate) const SHUTTING_DOWN: &str = "A Tokio 1.x context was found, but it is being shutdown.";
pub(crate) const CANNOT_PAUSE: &str = "`time::pause()` requires the `current_thread` Tokio runtime. \
    This is the default Runtime used by `#[tokio::test].";
